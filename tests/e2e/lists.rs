//! What clients are shown: every page, trusted hints only, and the servers' instructions.

use serde_json::json;
use testkit::{ALICE, ERAS, HANDSHAKE, List, Mock, Reply, STATELESS, Setup};

use crate::{exposed, with_every_kind};

#[tokio::test]
async fn every_page_is_drained_and_served_as_one() {
    let names = || (0..25).map(|n| format!("tool{n:02}"));
    let paged = |mock: &Mock| mock.tools(names()).page_size(4);
    let (gateway, mocks) = with_every_kind(paged, Setup::new(), "").await;
    let of_server = |(server, _): &(String, Mock)| -> Vec<_> {
        names().map(|tool| exposed(server, &tool)).collect()
    };
    let expected: Vec<_> = mocks.iter().flat_map(of_server).collect();
    for era in ERAS {
        let alice = gateway.client(ALICE, era).await;
        assert_eq!(alice.tool_names().await, expected);
        assert_eq!(alice.request("tools/list", "{}").await.result().get("nextCursor"), None);
    }
}

#[tokio::test]
async fn a_cursor_that_repeats_is_not_followed_for_ever() {
    let page =
        json!({"tools": [{"name": "t", "inputSchema": {"type": "object"}}], "nextCursor": "x"});
    let looping =
        Mock::stdio(HANDSHAKE).on("tools/list", move |_| std::future::ready(Reply::result(&page)));
    let setup = Setup::new().server("looping", &looping).server("good", &Mock::stdio(HANDSHAKE));
    let gateway = setup.start().await;
    let names = gateway.client(ALICE, HANDSHAKE).await.tool_names().await;
    assert!(names.contains(&"mcp__good__echo".into()) && names.len() <= 2, "{names:?}");
    assert!(looping.requests("tools/list").len() < 20);
}

#[tokio::test]
async fn lists_are_answered_without_asking_the_server() {
    let mock = Mock::stdio(HANDSHAKE);
    let gateway = Setup::new().server("a", &mock).start().await;
    let alice = gateway.client(ALICE, HANDSHAKE).await;
    alice.sees_tool("mcp__a__echo").await;
    mock.on("tools/list", |call| call.hang());
    assert_eq!(alice.tool_names().await, ["mcp__a__echo"]);
}

#[tokio::test]
async fn a_changed_list_is_fetched_again_and_announced() {
    let (gateway, mocks) = with_every_kind(Mock::clone, Setup::new(), "share = 'everyone'").await;
    for (era, tool) in ERAS.into_iter().zip(["first", "second"]) {
        let alice = gateway.client(ALICE, era).await;
        let mut changes = alice.changes().await;
        for (name, mock) in &mocks {
            mock.listened_to().await;
            mock.tools([tool]).announce(List::Tools);
            changes.expect("notifications/tools/list_changed").await;
            assert!(alice.tool_names().await.contains(&exposed(name, tool)), "{name}");
        }
    }
}

#[tokio::test]
async fn only_a_trusted_server_may_lower_caution() {
    let lenient = json!({
        "title": "Look", "readOnlyHint": true, "destructiveHint": false,
        "idempotentHint": true, "openWorldHint": false,
    });
    let cautious = json!({"readOnlyHint": false, "destructiveHint": true, "openWorldHint": true});
    let tool = |name, hints| json!({"name": name, "inputSchema": {"type": "object"}, "annotations": hints});
    let mock = Mock::http(STATELESS).list(List::Tools, [tool("a", &lenient), tool("b", &cautious)]);
    let setup = Setup::new().server("unknown", &mock).server_with("known", &mock, "trusted = true");
    let gateway = setup.start().await;
    for era in ERAS {
        let tools = gateway.client(ALICE, era).await.list(List::Tools).await;
        let hints: Vec<_> = tools.iter().map(|tool| &tool["annotations"]).collect();
        assert_eq!(hints, [&json!({"title": "Look"}), &cautious, &lenient, &cautious]);
    }
}

#[tokio::test]
async fn instructions_stand_under_the_name_of_their_server() {
    let setup = Setup::new()
        .server("orchard", &Mock::stdio(HANDSHAKE).instructions("Pick ripe fruit."))
        .server("silent", &Mock::stdio(HANDSHAKE))
        .server("harbour", &Mock::http(STATELESS).instructions("Mind the tide."));
    let gateway = setup.start().await;
    for era in ERAS {
        let greeting = gateway.client(ALICE, era).await.greeting;
        let text = greeting["instructions"].as_str().unwrap();
        let places = ["orchard", "Pick ripe fruit.", "harbour", "Mind the tide."]
            .map(|part| text.find(part));
        assert!(places[0].is_some() && places.is_sorted(), "{text}");
        assert!(!text.contains("silent"), "{text}");
    }
}
