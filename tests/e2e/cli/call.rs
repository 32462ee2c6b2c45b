use std::time::Duration;

use serde_json::json;
use testkit::{ERAS, HANDSHAKE, Journal, List, Mock, Reply, STATELESS, Setup, within};

use super::{as_alice, direct, succeeded, target, with};
use crate::assert_mentions;

fn typed(mock: &Mock) -> Mock {
    let properties = json!({
        "id": {"type": "string", "x-mcp-header": "Id"},
        "n": {"type": "integer"},
        "unit": {"enum": ["C", "F"]},
        "tags": {"type": "array", "items": {"type": "string"}},
    });
    let schema = json!({"type": "object", "properties": properties, "required": ["id"]});
    let mock = mock.add(List::Tools, json!({"name": "t", "inputSchema": schema}));
    mock.tool("t", |call| async move { call.echo() })
}

#[tokio::test]
async fn text_blocks_are_printed_byte_for_byte_from_every_kind_of_server() {
    let result = json!({"content": [
        {"type": "text", "text": " a\r\n\x1b[1m"},
        {"type": "image", "data": "", "mimeType": "image/png"},
        {"type": "text", "text": "é\n"},
    ]});
    for (name, mock) in Mock::of_every_kind() {
        let result = result.clone();
        mock.tool("say", move |_| std::future::ready(Reply::result(&result)));
        let output = direct(&mock, &["call", "say"]).await;
        assert_eq!(output.stderr, "", "{name}");
        assert_eq!(succeeded(output), " a\r\n\x1b[1m\né\n", "{name}");
    }
}

#[tokio::test]
async fn arguments_are_typed_by_the_schema_or_given_as_json() {
    let gateway = Setup::new().server("a", &typed(&Mock::stdio(HANDSHAKE))).start().await;
    for (words, sent) in [
        (
            &["id=12", "n=12345678901234567890123", r#"tags=["a"]"#, "x=true", "y=a=b"][..],
            r#"{"id":"12","n":12345678901234567890123,"tags":["a"],"x":true,"y":"a=b"}"#,
        ),
        (&[r#"{"n":1.50,"id":"a"}"#, "id=null"], r#"{"n":1.50,"id":"null"}"#),
    ] {
        let output = as_alice(&gateway).run(&[&["call", "mcp__a__t"], words].concat()).await;
        assert_eq!(succeeded(output), format!("{sent}\n"));
    }
    for (words, cause) in [
        (&["mcp__a__t", "id"][..], "NAME=VALUE"),
        (&["mcp__a__t", "{"], "cannot read"),
        (&["mcp__a__t", "n=1", "n=2"], "twice"),
        (&["echo"], "Did you mean mcp__a__echo?"),
    ] {
        let output = as_alice(&gateway).run(&[&["call"], words].concat()).await;
        assert_eq!((output.code, &*output.stdout), (Some(2), ""));
        assert_mentions(&output.stderr, &[cause]);
    }
}

#[tokio::test]
async fn the_shape_is_added_only_when_the_arguments_are_at_fault() {
    const SHAPE: &str = "usage: t(id*: string, n: integer, unit: C|F, tags: string[])\n";
    let failure = r#"{"isError":true,"content":[{"type":"text","text":"no"}]}"#;
    let mock =
        typed(&Mock::http(STATELESS)).tool("t", move |_| async move { Reply::result(failure) });
    for (argument, hint) in [("id=a", ""), ("unit=K", SHAPE)] {
        let output = direct(&mock, &["call", "t", argument]).await;
        assert_eq!((output.code, &*output.stdout, &*output.stderr), (Some(1), "no\n", hint));
    }
    mock.tool("t", |_| async { Reply::error(-32602, "bad") });
    let output = direct(&mock, &["call", "t", "id=a"]).await;
    assert_eq!(
        (output.code, output.stderr),
        (Some(2), format!("error: bad (error -32602)\n{SHAPE}"))
    );
}

#[tokio::test]
async fn the_timeout_is_renewed_by_progress() {
    let mock =
        Mock::http(STATELESS).tool("hang", |call| call.hang()).tool("slow", |call| async move {
            for step in 0..25 {
                call.progress(step, 25);
                tokio::time::sleep(Duration::from_millis(100)).await;
            }
            Reply::text("done")
        });
    let (hung, slow) = tokio::join!(
        direct(&mock, &["call", "hang", "--timeout", "2"]),
        direct(&mock, &["call", "slow", "--timeout", "2s"]),
    );
    assert_eq!(hung.code, Some(2));
    assert_mentions(&hung.stderr, &["timeout of 2s", "may have run"]);
    assert_eq!(succeeded(slow), "done\n");
}

#[tokio::test]
async fn ctrl_c_cancels_at_every_kind_of_server() {
    for (name, mock) in Mock::of_every_kind() {
        let ends = Journal::default();
        let journal = ends.clone();
        mock.tool("hang", move |call| {
            let ends = journal.clone();
            async move {
                let reply = call.hang().await;
                ends.record(());
                reply
            }
        });
        let setup = Setup::new();
        let command = setup.command(&with(&["call", "hang"], &target(&mock)));
        let mut child = tokio::process::Command::from(command).kill_on_drop(true).spawn().unwrap();
        mock.receives("tools/call").await;
        let pid = child.id().unwrap().to_string();
        std::process::Command::new("sh").args(["-c", "kill -INT $0", &pid]).status().unwrap();
        assert_eq!(within(&name, child.wait()).await.unwrap().code(), Some(130));
        ends.first(&name, |()| true).await;
        if mock.revision != STATELESS || mock.transport == testkit::Transport::Stdio {
            mock.receives("notifications/cancelled").await;
        }
    }
}

#[tokio::test]
async fn a_suffix_tells_callers_apart() {
    for era in ERAS {
        let mock = Mock::http(era);
        succeeded(direct(&mock, &["call", "echo", "--client-suffix", "ci"]).await);
        let named = mock.receives(if era == STATELESS { "tools/call" } else { "initialize" }).await;
        assert_mentions(named.raw(), &[r#""name":"trunkline-ci""#]);
    }
}
