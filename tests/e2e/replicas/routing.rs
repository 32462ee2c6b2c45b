//! Where requests go while every replica is well.

use serde_json::json;
use testkit::{
    ALICE, BOB, Client, ERAS, HANDSHAKE, List, Mock, Reply, STATELESS, Signal, SseClient,
    eventually,
};

use super::{Cluster, asking, begin};
use crate::audit::rows;

#[tokio::test]
async fn a_user_has_one_process_and_each_call_one_row_whichever_replica_is_called() {
    let cluster = Cluster::of(3).await;
    let bob = cluster.replicas[1].client(BOB, STATELESS).await;
    let bobs = cluster.process(0, &bob).await;
    let mut alices = Vec::new();
    for era in ERAS {
        let alice = cluster.replicas[0].client(ALICE, era).await;
        for replica in 0..3 {
            alices.push(cluster.process(replica, &alice).await);
        }
    }
    assert!(alices.iter().all(|it| *it == alices[0] && *it != bobs), "{alices:?} {bobs}");

    let arguments = format!(r#"{{"z":1.10,"a":"{}"}}"#, "x".repeat(1 << 20));
    assert_eq!(cluster.at(2, &bob).call("mcp__own__echo", &arguments).await.text(), arguments);

    cluster.replicas[0].stop().await;
    cluster.replicas[2].stop().await;
    let count = async || rows(&cluster.replicas[1], "server=own").await.len();
    eventually("the rows", async || count().await >= 8).await;
    assert_eq!(count().await, 8);
}

#[tokio::test]
async fn a_call_to_a_stateless_server_needs_neither_the_owner_nor_the_database() {
    let cluster = Cluster::of(2).await;
    let mut clients = Vec::new();
    for era in ERAS {
        clients.push(cluster.replicas[0].client(ALICE, era).await);
    }
    cluster.postgres.stop();
    cluster.replicas[0].signal(Signal::STOP);
    for alice in clients {
        assert_eq!(cluster.at(1, &alice).call("mcp__web__echo", "{}").await.text(), "{}");
    }
}

#[tokio::test]
async fn a_cancellation_or_a_disconnect_reaches_the_replica_that_holds_the_call() {
    let cluster = Cluster::of(3).await;
    let alice = cluster.replicas[0].client(ALICE, HANDSHAKE).await;
    for tool in ["mcp__web__hang", "mcp__own__hang"] {
        let mut call = begin(&cluster.at(1, &alice), tool).await;
        let cancel = json!({"requestId": 77});
        assert_eq!(
            cluster.at(2, &alice).notify("notifications/cancelled", cancel).await.status,
            202
        );
        assert!(call.rest().await.is_empty());
    }
    drop(begin(&cluster.replicas[1].unconnected(ALICE, STATELESS), "mcp__own__hang").await);
    eventually("both", async || cluster.own.requests("notifications/cancelled").len() == 2).await;
}

#[tokio::test]
async fn an_answer_finds_the_call_that_asked() {
    let cluster = Cluster::of(3).await;
    let alice = cluster.replicas[0].unconnected(ALICE, HANDSHAKE).capable_of(asking());
    let alice = alice.connect().await;
    for tool in ["mcp__web__ask", "mcp__own__ask"] {
        let mut call = cluster.at(1, &alice).prepare_call(tool, "{}").send().await;
        let question = call.expect("elicitation/create").await;
        cluster.at(2, &alice).answer(&question, json!({"action": "decline"})).await;
        assert_eq!(call.reply().await.text(), "decline");
    }
}

#[tokio::test]
async fn a_parked_call_is_continued_through_any_replica_even_while_its_own_stops() {
    let cluster = Cluster::of(3).await;
    let alice = cluster.replicas[0].client(ALICE, STATELESS).await.capable_of(asking());
    let parked = cluster.at(1, &alice).call("mcp__own__ask", "{}").await;
    cluster.replicas[0].signal(Signal::TERM);
    cluster.replicas[2].admin().sees("it leave", |status| status["replicas"]["alive"] == 2).await;
    let retry = json!({
        "name": "mcp__own__ask",
        "requestState": parked.result()["requestState"],
        "inputResponses": {"question-1": {"action": "decline"}},
    });
    assert_eq!(cluster.at(2, &alice).request("tools/call", retry).await.text(), "decline");
}

#[tokio::test]
async fn a_pipe_takes_messages_through_any_replica() {
    let cluster = Cluster::of(3).await;
    cluster.replicas[0].client(ALICE, STATELESS).await;
    let mut pipe = SseClient::open(&cluster.replicas[1].url("/sse"), ALICE).await;
    pipe.endpoint =
        pipe.endpoint.replace(&cluster.replicas[1].url(""), &cluster.replicas[2].url(""));
    let params = json!({"name": "mcp__own__echo", "arguments": {"a": 1}});
    let call = json!({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params});
    assert_eq!(pipe.post(call).await.status, 202);
    assert_eq!(pipe.stream.reply().await.text(), r#"{"a":1}"#);
}

#[tokio::test]
async fn a_link_leads_back_to_its_server_through_any_replica() {
    let mut cluster = Cluster::of(0).await;
    let linker = Mock::http(STATELESS)
        .add(List::Resources, json!({"uri": "y://1", "name": "n"}))
        .tool("link", |_| async {
            Reply::result(
                json!({"content": [{"type": "resource_link", "uri": "z://2", "name": "n"}]}),
            )
        })
        .on("resources/read", |_| async {
            Reply::result(json!({"contents": [{"uri": "z://2", "text": "found"}]}))
        });
    for _ in 0..2 {
        let replica = cluster.setup().server("linker", &linker).start().await;
        replica.admin().sees_state("linker", "ready").await;
        cluster.replicas.push(replica);
    }
    cluster.replicas[0].admin().sees("the other", |status| status["replicas"]["alive"] == 2).await;
    let alice = cluster.replicas[0].client(ALICE, STATELESS).await;
    let link = cluster.at(1, &alice).call("mcp__linker__link", "{}").await;
    assert_eq!(link.result()["content"][0]["uri"], "z://2");
    let read = alice.request("resources/read", json!({"uri": "z://2"})).await;
    assert_eq!(read.result()["contents"][0]["text"], "found");
}

#[tokio::test]
async fn a_process_that_everyone_shares_gets_all_their_calls() {
    let cluster = Cluster::with(2, r#"share = "everyone""#).await;
    let alice = cluster.replicas[0].client(ALICE, STATELESS).await;
    let bob = cluster.replicas[1].client(BOB, HANDSHAKE).await;
    assert_eq!(cluster.process(0, &alice).await, cluster.process(1, &bob).await);
}

#[tokio::test]
async fn a_hop_header_is_refused_if_forged_or_another_users_and_works_at_one_replica_only() {
    let mut cluster = Cluster::of(1).await;
    // It gives a mock's address as its own, so the mock sees what a replica would.
    let (seen, spy) = (testkit::Journal::default(), Mock::http(STATELESS));
    let journal = seen.clone();
    spy.on_http(move |request| {
        journal.record(request.header("trunkline-hop").unwrap().to_owned());
        async { None }
    });
    let owner = cluster.setup().env("TRUNKLINE_ADVERTISE", spy.address().to_string()).start().await;
    let alice = owner.client(ALICE, STATELESS).await;
    cluster.replicas.push(owner);
    cluster.at(0, &alice).prepare("tools/list", "{}").send().await;
    let sealed = seen.first("the hop", |_| true).await;

    for (replica, key, header, status) in
        [(1, ALICE, "forged", 403), (1, BOB, &sealed, 403), (0, ALICE, &sealed, 421)]
    {
        let client = cluster.replicas[replica].unconnected(key, STATELESS);
        let call = client.prepare_call("mcp__own__echo", "{}").header("trunkline-hop", header);
        assert_eq!(call.send().await.status, status);
    }
    assert!(cluster.own.calls().is_empty());
    let call = alice.prepare_call("mcp__own__echo", "{}").header("trunkline-hop", &sealed);
    assert_eq!(call.clone().without("authorization").send().await.status, 401);
    assert_eq!(call.send().await.reply().await.text(), "{}");
}

#[tokio::test]
async fn the_hop_trusts_the_certificate_that_a_replica_has_leased_whatever_its_name() {
    let cluster = Cluster::of(0).await;
    let mut replicas = Vec::new();
    for _ in 0..2 {
        let issued = rcgen::generate_simple_self_signed(["mcp.test".into()]).unwrap();
        let setup = cluster.setup().table("[tls]\ncertificate = 'cert.pem'\nkey = 'key.pem'");
        setup.write("cert.pem", issued.cert.pem());
        setup.write("key.pem", issued.signing_key.serialize_pem());
        replicas.push(setup.launch().await);
    }
    let mut processes = Vec::new();
    for replica in &replicas {
        let alice = Client::new(&replica.url("/mcp").replace("https", "http"), ALICE, STATELESS);
        alice.sees_tool("mcp__own__whose").await;
        processes.push(alice.call("mcp__own__whose", "{}").await.text());
    }
    assert_eq!(processes[0], processes[1]);
}
