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
