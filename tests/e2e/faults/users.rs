//! What must not pass from one user, or one hop, to another.

use serde_json::json;
use testkit::{ALICE, BOB, ERAS, HANDSHAKE, HttpReply, Mock, STATELESS, Setup};

use super::{DONE, ECHO, assert_done, assert_echoes, before, on_call};
use crate::assert_mentions;

#[tokio::test]
async fn a_cursor_is_unknown_even_if_a_server_would_take_it() {
    let mock = Mock::stdio(HANDSHAKE).tools(["one", "two"]).page_size(1);
    let (gateway, _) = before(&mock).await;
    for era in ERAS {
        let bob = gateway.client(BOB, era).await;
        assert_eq!(
            bob.request("tools/list", json!({"cursor": "from-1"})).await.error_code(),
            -32602
        );
    }
    assert_eq!(mock.requests("tools/list").len(), 2);
}

#[tokio::test]
async fn a_session_carries_on_under_its_users_new_key() {
    const NEW: &str = "alice-new-0123456789abcdef0123456789";
    let setup = Setup::new().table(&format!("[[keys]]\nuser = 'alice'\nkey = '{NEW}'"));
    let mock = Mock::stdio(HANDSHAKE);
    let gateway = setup.server("a", &mock).start().await;
    let mut alice = gateway.client(ALICE, HANDSHAKE).await;
    assert_echoes(&alice).await;
    alice.key = NEW.into();
    assert_echoes(&alice).await;
    assert_eq!(mock.processes.all().len(), 1);
}

#[tokio::test]
async fn a_tool_that_is_hidden_from_one_user_is_unknown_to_them_under_any_name() {
    let mock = Mock::http(STATELESS);
    let rule = "[[policy.rules]]\ntools = ['a/echo']\nusers = ['bob']\naction = 'deny'";
    let gateway = Setup::new().server("a", &mock).table(rule).start().await;
    assert_echoes(&gateway.client(ALICE, HANDSHAKE).await).await;
    for era in ERAS {
        let bob = gateway.client(BOB, era).await;
        for name in [ECHO, "echo", "a/echo", "mcp__A__Echo"] {
            assert_eq!(bob.call(name, "{}").await.error_code(), -32602);
        }
    }
    assert_eq!(mock.calls().len(), 1);
}

#[tokio::test]
async fn a_servers_401_fails_the_call_and_is_never_the_gateways() {
    for (era, status) in ERAS.into_iter().zip([401, 403]).chain([(STATELESS, 401)]) {
        let mock = on_call(&Mock::http(era), move |_| {
            HttpReply::status(status).header("www-authenticate", "Bearer realm=\"theirs\"")
        });
        let (gateway, _) = before(&mock).await;
        let mut response = gateway.client(ALICE, era).await.prepare_call(ECHO, "{}").send().await;
        assert_eq!((response.status, response.header("www-authenticate")), (200, None));
        assert_mentions(&response.reply().await.failure(), &["\"a\"", "operator", "credentials"]);
    }
}

#[tokio::test]
async fn a_servers_cookie_reaches_no_client_and_no_later_call() {
    let mock = on_call(&Mock::http(STATELESS), |call| {
        HttpReply::json(200, call.response(DONE)).header("set-cookie", "user=alice")
    });
    let (gateway, alice) = before(&mock).await;
    assert_eq!(alice.prepare_call(ECHO, "{}").send().await.header("set-cookie"), None);
    assert_done(&gateway.client(BOB, HANDSHAKE).await).await;
    assert!(mock.http_requests.all().iter().all(|request| request.header("cookie").is_none()));
}
