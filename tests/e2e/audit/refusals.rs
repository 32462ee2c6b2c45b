//! Valid keys that an endpoint does not admit.

use super::*;

const CAROL: &str = "the-confined-key-of-carol-0123456789";

async fn guarded() -> Gateway {
    let carol = format!("[[keys]]\nuser = 'carol'\nkey = '{CAROL}'\nprofiles = ['eng']");
    behind(&format!("[profiles.eng]\ngroups = ['eng']\n{carol}")).await.0
}

async fn knock(gateway: &Gateway, key: &str, path: &str) {
    let call = Client::new(&gateway.url(path), key, STATELESS).prepare_call(ECHO, "{}");
    assert_eq!(call.send().await.status, 403);
}

#[tokio::test]
async fn a_key_that_is_refused_at_an_endpoint_leaves_a_row() {
    let gateway = guarded().await;
    knock(&gateway, BOB, "/mcp/eng").await;
    knock(&gateway, CAROL, "/mcp").await;
    let call = json!({"profile": "eng", "name": ECHO, "arguments": {}});
    gateway.api(BOB).prepare_post("/call", call).refusal().await;
    let rows = rows(&gateway, "").await;
    assert_eq!(
        words(&rows, "kind user profile method target decision outcome"),
        [
            "call bob eng POST /mcp/eng deny denied",
            "call carol - POST /mcp deny denied",
            "call bob eng POST /api/call deny denied",
        ]
    );
    crate::assert_mentions(&words(&rows, "detail")[1], &["these profiles: eng"]);
}

#[tokio::test]
async fn one_users_refusals_neither_flood_the_trail_nor_hide_anothers() {
    let gateway = guarded().await;
    for _ in 0..130 {
        knock(&gateway, BOB, "/mcp/eng").await;
    }
    knock(&gateway, CAROL, "/mcp").await;
    // A new minute may have begun meanwhile.
    assert!((60..=120).contains(&rows(&gateway, "user=bob").await.len()));
    assert_eq!(rows(&gateway, "user=carol").await.len(), 1);
}
