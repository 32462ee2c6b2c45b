//! A server's errors pass whole; the gateway's own say what happened.

use std::future::ready;

use serde_json::json;
use testkit::{ALICE, ERAS, HANDSHAKE, Mock, Reply, STATELESS, Setup};

use crate::{assert_mentions, exposed, with_every_kind};

#[tokio::test]
async fn a_servers_errors_pass_whole() {
    const ERROR: &str = r#"{"message":"no","code":-31999,"data":{"n":1.50},"extra":true}"#;
    const FAILED: &str =
        r#"{"content":[{"type":"text","text":"bad"}],"isError":true,"extra":1.50}"#;
    let script = |mock: &Mock| {
        mock.tool("refuse", |_| ready(Reply::Error(ERROR.into())))
            .tool("fail", |_| ready(Reply::result(FAILED)))
    };
    let (gateway, mocks) = with_every_kind(script, Setup::new(), "").await;
    for era in ERAS {
        let alice = gateway.client(ALICE, era).await;
        for (name, _) in &mocks {
            assert_eq!(alice.call(&exposed(name, "refuse"), "{}").await.raw_at("/error"), ERROR);
            let failed = alice.call(&exposed(name, "fail"), "{}").await;
            assert_eq!((&failed.failure()[..], failed.raw_at("/result/extra")), ("bad", "1.50"));
        }
    }
}

#[tokio::test]
async fn an_unknown_tool_is_a_protocol_error_that_no_server_sees() {
    let mock = Mock::stdio(HANDSHAKE);
    let gateway = Setup::new().server("a", &mock).start().await;
    for era in ERAS {
        let alice = gateway.client(ALICE, era).await;
        for tool in ["mcp__a__missing", "mcp__b__echo", "echo"] {
            let reply = alice.call(tool, "{}").await;
            assert_eq!(reply.error_code(), -32602);
            assert_mentions(reply.raw(), &[tool]);
        }
    }
    assert!(mock.calls().is_empty());
}

#[tokio::test]
async fn a_call_cut_short_may_have_run_and_is_not_sent_again() {
    let script = |mock: &Mock| mock.tool("cut", |_| ready(Reply::Cut));
    let (gateway, mocks) = with_every_kind(script, Setup::new(), "").await;
    let alice = gateway.client(ALICE, HANDSHAKE).await;
    for (name, mock) in &mocks {
        let failure = alice.call(&exposed(name, "cut"), "{}").await.failure();
        assert_mentions(&failure, &[name, "may have run"]);
        assert_eq!(mock.calls().len(), 1, "{name}");
    }
}

#[tokio::test]
async fn a_response_that_holds_no_reply_fails_the_call() {
    let mock = Mock::http(STATELESS)
        .tool("empty", |_| ready(Reply::Nothing))
        .tool("garbled", |_| ready(Reply::Verbatim("<html>".into())));
    let gateway = Setup::new().server("shaky", &mock).start().await;
    let alice = gateway.client(ALICE, STATELESS).await;
    for tool in ["empty", "garbled"] {
        assert_mentions(&alice.call(&exposed("shaky", tool), "{}").await.failure(), &["shaky"]);
    }
}

#[tokio::test]
async fn a_malformed_request_gets_the_matching_error() {
    let gateway = Setup::new().start().await;
    let alice = gateway.client(ALICE, HANDSHAKE).await;
    for (body, code) in [("{", -32700), ("", -32700), ("7", -32600), (r#"{"id":1}"#, -32600)] {
        let mut response = alice.post(body).send().await;
        assert_eq!((response.status, response.reply().await.error_code()), (400, code), "{body}");
    }
    assert_eq!(alice.request("no/such", "{}").await.error_code(), -32601);
}

#[tokio::test]
async fn stateless_refusals_have_the_status_that_the_revision_requires() {
    let mock = Mock::http(STATELESS);
    let gateway = Setup::new().server("a", &mock).start().await;
    let alice = gateway.unconnected(ALICE, STATELESS);
    let call = || alice.prepare_call("mcp__a__echo", "{}");
    for (request, status, code) in [
        (call().header("mcp-name", "other"), 400, -32020),
        (call().without("mcp-method"), 400, -32020),
        (gateway.unconnected(ALICE, "2099-01-01").prepare("tools/list", "{}"), 400, -32022),
        (alice.post(json!({"jsonrpc": "2.0", "id": 1, "method": "tools/list"})), 400, -32602),
        (alice.prepare("no/such", "{}"), 404, -32601),
    ] {
        let mut response = request.send().await;
        assert_eq!((response.status, response.reply().await.error_code()), (status, code));
    }
    assert!(mock.calls().is_empty());
}

#[tokio::test]
async fn a_repeated_name_is_refused_rather_than_guessed_at() {
    let mock = Mock::stdio(HANDSHAKE).tools(["safe", "risky"]);
    let gateway = Setup::new().server("a", &mock).start().await;
    let alice = gateway.client(ALICE, HANDSHAKE).await;
    for twin in ["name", "Name", r"n\u0061me"] {
        let params = format!(r#"{{"{twin}":"risky","name":"mcp__a__safe","arguments":{{}}}}"#);
        let code = alice.request("tools/call", params).await.error_code();
        assert!(matches!(code, -32600 | -32602), "{twin}: {code}");
    }
    assert!(mock.calls().is_empty());
}
