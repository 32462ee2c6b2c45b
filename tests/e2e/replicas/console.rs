use testkit::{ALICE, Browser};

use super::*;

#[tokio::test]
async fn a_call_by_cookie_reaches_its_users_process_through_any_replica() {
    let cluster = Cluster::of(2).await;
    let process = cluster.process(0, &cluster.replicas[0].client(ALICE, STATELESS).await).await;
    let browser = Browser::signed_in(&cluster.replicas[0], ALICE).await;
    for replica in &cluster.replicas {
        let call = json!({"name": "mcp__own__whose", "arguments": {}});
        let call = browser.own(replica.api("").prepare_post("/call", call));
        let reply = call.header("origin", &replica.url("")).json().await;
        assert_eq!(reply["result"]["content"][0]["text"], process);
    }
}

#[tokio::test]
async fn signing_out_at_one_replica_ends_the_session_at_all() {
    let cluster = Cluster::of(2).await;
    let browser = Browser::signed_in(&cluster.replicas[0], ALICE).await;
    let copy = browser.copy();
    let status = async |at: &Gateway| copy.own(at.get("/api/keys")).send().await.status;
    assert_eq!(status(&cluster.replicas[1]).await, 200);
    browser.post_once(&cluster.replicas[0].url("/signout"), &[]).await;
    assert_eq!(status(&cluster.replicas[0]).await, 401);
    testkit::eventually("the other to hear", async || status(&cluster.replicas[1]).await == 401)
        .await;
}
