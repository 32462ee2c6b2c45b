//! A profile's `max_result`, and `read_result`.

use std::time::Duration;

use serde_json::{Value, json};
use testkit::{
    ALICE, BOB, Client, ERAS, Gateway, HANDSHAKE, Message, Mock, Reply, Revision, STATELESS, Setup,
    eventually,
};

use crate::{assert_mentions, metrics::shows};

pub const LEAN: &str = "[profiles.lean]\nmax_result = 1000";
const SAY: &str = "mcp__a__say";
const READ: &str = "read_result";

/// Its tool returns the result whose JSON text it is given.
pub fn sayer(era: Revision) -> Mock {
    Mock::http(era)
        .tool("say", |call| async move { Reply::result(call.arguments()["it"].as_str().unwrap()) })
}

async fn serve(limits: &str) -> Gateway {
    let setup = Setup::new().server_with("a", &sayer(HANDSHAKE), r"mask_patterns = ['pin-\d+']");
    let others = "[profiles.twin]\nmax_result = 1000\n[profiles.plain]";
    setup.table(LEAN).table(others).table(&format!("[limits]\n{limits}")).start().await
}

pub async fn at(gateway: &Gateway, profile: &str, key: &str, era: Revision) -> Client {
    Client::new(&gateway.url(&format!("/mcp/{profile}")), key, era).connect().await
}

pub fn lines(count: usize) -> String {
    (0..count).map(|n| format!("line {n}: \"é\"\t🦀\\\r\n")).collect()
}

pub fn of_text(text: &str) -> Value {
    json!({"content": [{"type": "text", "text": text}]})
}

pub async fn say(client: &Client, result: impl ToString) -> Message {
    client.call(SAY, json!({"it": result.to_string()})).await
}

/// The arguments that a result's note says to go on with.
pub fn onward(result: &Value) -> Option<Value> {
    let note = result["content"].as_array()?.last()?["text"].as_str()?;
    serde_json::from_str(&note[note.find('{')?..=note.find('}')?]).ok()
}

fn first(result: &Value) -> &str {
    result["content"][0]["text"].as_str().unwrap()
}

/// Follows the notes from a cut result to the end.
pub async fn parts(client: &Client, result: &Value) -> Vec<String> {
    let (mut parts, mut next) = (vec![first(result).to_owned()], onward(result));
    assert!(next.is_some(), "not cut: {result}");
    while let Some(arguments) = next {
        let page = client.call(READ, arguments).await;
        parts.push(first(page.result()).into());
        next = onward(page.result());
    }
    assert!(parts.iter().all(|part| part.len() <= 1000));
    parts
}

#[tokio::test]
async fn paging_gives_back_every_byte() {
    let gateway = serve("").await;
    for era in ERAS {
        let lean = at(&gateway, "lean", ALICE, era).await;
        assert!(lean.tool_names().await.contains(&READ.into()));
        for text in [lines(300), format!("a{}", "🦀".repeat(1500)), "x".repeat(1001)] {
            let parts = parts(&lean, say(&lean, of_text(&text)).await.result()).await;
            assert_eq!(parts.concat(), text);
            assert!(!text.contains('\n') || parts.iter().all(|part| part.ends_with('\n')));
        }
        // The size is that of the text, not of its escapes.
        let fits = "\"".repeat(1000);
        assert_eq!(say(&lean, of_text(&fits)).await.text(), fits);
    }
}

#[tokio::test]
async fn a_call_through_search_is_cut_too() {
    let setup = Setup::new().server("a", &sayer(HANDSHAKE)).table(LEAN).table("mode = 'search'");
    let gateway = setup.table("[search]\nmodel = false").start().await;
    for era in ERAS {
        let lean = at(&gateway, "lean", ALICE, era).await;
        let inner = json!({"name": SAY, "arguments": {"it": of_text(&lines(300)).to_string()}});
        let reply = lean.call("call_tool", inner).await;
        assert_eq!(parts(&lean, reply.result()).await.concat(), lines(300));
    }
}

#[tokio::test]
async fn it_is_off_by_default() {
    let gateway = serve("").await;
    for era in ERAS {
        for client in [gateway.client(ALICE, era).await, at(&gateway, "plain", ALICE, era).await] {
            assert!(!client.tool_names().await.contains(&READ.into()));
            assert_eq!(say(&client, of_text(&lines(300))).await.text(), lines(300));
            assert_eq!(client.call(READ, json!({"handle": "x"})).await.error_code(), -32602);
        }
    }
}

#[tokio::test]
async fn only_text_is_cut_and_its_blocks_share_the_size() {
    let (gateway, long) = (serve("").await, "x".repeat(2000));
    let image = json!({"type": "image", "mimeType": "image/png", "data": long});
    let content = json!([
        {"type": "text", "text": "head"},
        {"type": "text", "text": long, "odd": 1},
        image,
        {"type": "text", "text": "plain"},
        {"type": "text", "text": "marked", "annotations": {"priority": 1}},
    ]);
    let structured = format!(r#"{{"n":1.10,"long":"{long}"}}"#);
    let result = format!(
        r#"{{"content":{content},"structuredContent":{structured},"isError":true,"odd":1.50}}"#
    );
    for era in ERAS {
        let lean = at(&gateway, "lean", ALICE, era).await;
        let reply = say(&lean, &result).await;
        assert_eq!(reply.raw_at("/result/structuredContent"), structured);
        assert_eq!(reply.raw_at("/result/odd"), "1.50");
        assert_eq!(reply.result()["isError"], true);
        let shown = [
            content[0].clone(),
            json!({"type": "text", "text": long[..995], "odd": 1}),
            image.clone(),
            json!({"type": "text", "text": "[…]", "annotations": {"priority": 1}}),
        ];
        assert_eq!(reply.result()["content"].as_array().unwrap().split_last().unwrap().1, shown);
        let rest = parts(&lean, reply.result()).await[1..].concat();
        assert_eq!(rest, format!("{}\nplain\nmarked", &long[995..]));
    }
}

#[tokio::test]
async fn a_search_finds_every_line_in_bounded_replies() {
    let (gateway, text) = (serve("").await, lines(2000));
    for era in ERAS {
        let lean = at(&gateway, "lean", ALICE, era).await;
        let handle = onward(say(&lean, of_text(&text)).await.result()).unwrap()["handle"].clone();
        let (mut found, mut offset) = (Vec::new(), Some(0));
        while let Some(from) = offset {
            let arguments =
                json!({"handle": handle, "pattern": r"(?i)^LINE \d*7:", "offset": from});
            let reply = lean.call(READ, arguments).await;
            assert!(first(reply.result()).len() <= 1000);
            found.extend(first(reply.result()).lines().map(String::from));
            let said = reply.text();
            let next = said.split_once("\"offset\":").map(|it| it.1.trim_end_matches(".]"));
            offset = next.map(|next| next.parse::<usize>().unwrap());
        }
        assert_eq!(found.len(), 200);
        for (offset, line) in found.iter().map(|it| it.split_once(": ").unwrap()) {
            assert!(text[offset.parse::<usize>().unwrap()..].starts_with(line));
        }
        let none = lean.call(READ, json!({"handle": handle, "pattern": "(.*)*nowhere"})).await;
        assert_mentions(&none.text(), &["No match"]);
        for (key, value) in [
            ("pattern", json!("(")),
            ("pattern", json!(r"(\w{100}){100}")),
            ("pattern", json!("a".repeat(1001))),
            ("pattern", json!(1)),
            ("offset", json!(-1)),
            ("offset", json!(text.len() + 1)),
        ] {
            let reply = lean.call(READ, json!({"handle": handle, key: value})).await;
            assert_mentions(reply.failure().split("Usage").next().unwrap(), &[key]);
        }
    }
}

#[tokio::test]
async fn what_is_kept_is_masked_even_across_the_cut() {
    let gateway = serve("").await;
    let text = format!("{}pin-123456{}pin-7", "x".repeat(995), "y".repeat(2000));
    for era in ERAS {
        let lean = at(&gateway, "lean", ALICE, era).await;
        let read = parts(&lean, say(&lean, of_text(&text)).await.result()).await.concat();
        assert_eq!(read, text.replace("pin-123456", "[redacted]").replace("pin-7", "[redacted]"));
    }
}

#[tokio::test]
async fn a_handle_is_unknown_to_other_users_and_profiles() {
    let gateway = serve("").await;
    for era in ERAS {
        let lean = at(&gateway, "lean", ALICE, era).await;
        let arguments = onward(say(&lean, of_text(&lines(300))).await.result()).unwrap();
        let unknown = lean.call(READ, json!({"handle": "none"})).await.failure();
        for (profile, key) in [("lean", BOB), ("twin", ALICE)] {
            let other = at(&gateway, profile, key, era).await;
            say(&other, of_text(&lines(300))).await;
            assert_eq!(other.call(READ, &arguments).await.failure(), unknown);
        }
        lean.call(READ, &arguments).await.text();
    }
}

#[tokio::test]
async fn a_result_that_cannot_be_kept_passes_whole() {
    let gateway = serve("kept_results = 28000\nkept_results_per_user = 15000").await;
    let alice = at(&gateway, "lean", ALICE, HANDSHAKE).await;
    let bob = at(&gateway, "lean", BOB, STATELESS).await;
    let [a, b] = ["a", "b"].map(|letter| letter.repeat(14_000));
    let kept = say(&alice, of_text(&a)).await;
    assert_eq!(say(&alice, of_text(&b[..2000])).await.text(), b[..2000]);
    assert_eq!(say(&bob, of_text(&b)).await.text(), b);
    assert!(onward(say(&bob, of_text(&b[..2000])).await.result()).is_some());
    gateway.logs(&["passes whole", "limits.kept_results"]).await;
    // The same text takes no more room, and nothing was dropped to make any.
    assert_eq!(say(&alice, of_text(&a)).await.text(), kept.text());
    assert_eq!(parts(&alice, kept.result()).await.concat(), a);
}

#[tokio::test]
async fn a_handle_expires_and_gives_its_room_back() {
    let timeout = Duration::from_millis(300);
    let gateway = serve(&format!("kept_results = 3000\nkept_result_timeout = '{timeout:?}'")).await;
    let lean = at(&gateway, "lean", ALICE, STATELESS).await;
    let [a, b] = ["a", "b"].map(|letter| of_text(&letter.repeat(2000)));
    let began = std::time::Instant::now();
    let arguments = onward(say(&lean, a).await.result()).unwrap();
    eventually("room", async || onward(say(&lean, &b).await.result()).is_some()).await;
    assert!(began.elapsed() >= timeout);
    assert_mentions(&lean.call(READ, arguments).await.failure(), &["Unknown handle"]);
}

#[tokio::test]
async fn the_metrics_show_what_is_kept_and_read() {
    let gateway = serve("").await;
    let lean = at(&gateway, "lean", ALICE, STATELESS).await;
    parts(&lean, say(&lean, of_text(&"a".repeat(3000))).await.result()).await;
    shows(&gateway, r#"own_calls_total{tool="read_result",outcome="ok"}"#, 2).await;
    shows(&gateway, "kept_results_bytes", 3000 + 512).await;
}
