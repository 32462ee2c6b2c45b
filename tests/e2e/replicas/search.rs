use serde_json::json;
use testkit::{ALICE, Client, ERAS, Signal};

use super::Cluster;
use crate::search::{found, lean};

const SEARCH: &str = "[search]\nmodel = false\n[profiles.lean]\nmode = 'search'";

fn at(cluster: &Cluster, replica: usize, client: &Client) -> Client {
    let mut client = client.clone();
    client.url = cluster.replicas[replica].url("/mcp/lean");
    client
}

#[tokio::test]
async fn a_wrapped_call_runs_where_a_direct_one_would() {
    let cluster = Cluster::with(2, SEARCH).await;
    let mut clients = Vec::new();
    for era in ERAS {
        let alice = lean(&cluster.replicas[0], ALICE, era).await;
        let process = alice.call("mcp__own__whose", "{}").await.text();
        for replica in 0..2 {
            let alice = at(&cluster, replica, &alice);
            let names = found(&alice, json!({"query": "whose", "server": "own"})).await;
            assert_eq!(alice.call("call_tool", json!({"name": names[0]})).await.text(), process);
            let params = json!({"name": "call_tool", "arguments": {"name": "mcp__own__ask"}});
            let decline = |_: &_| json!({"action": "decline"});
            assert_eq!(
                alice.request_answering("tools/call", params, decline).await.text(),
                "decline"
            );
        }
        clients.push(at(&cluster, 1, &alice));
    }
    // A stateless server needs no owner.
    cluster.postgres.stop();
    cluster.replicas[0].signal(Signal::STOP);
    for alice in clients {
        assert_eq!(alice.call("call_tool", json!({"name": "mcp__web__echo"})).await.text(), "{}");
    }
}
