//! Elicitation, sampling and roots, between any two eras.

mod attribution;
mod older_peers;
mod parking;

use serde_json::{Value, json};
use testkit::{ALICE, Client, ERAS, Gateway, HANDSHAKE, Message, Mock, Reply, STATELESS, Setup};

use crate::{assert_mentions, exposed, with_every_kind};

const ELICIT: &str = "elicitation/create";
const SAMPLE: &str = "sampling/createMessage";
const ROOTS: &str = "roots/list";
const ASK: &str = "mcp__a__ask";

/// The tool `ask` puts the questions in its arguments one by one, and returns the answers.
fn asking(mock: &Mock) -> Mock {
    mock.tool("ask", |call| async move {
        let mut answers = Vec::new();
        for (index, question) in
            call.arguments()["questions"].as_array().unwrap().iter().enumerate()
        {
            let (method, params) =
                (question["method"].as_str().unwrap(), question["params"].clone());
            answers.push(call.ask(&format!("q{index}"), method, params).await?);
        }
        Ok(Reply::text(json!(answers)))
    })
}

fn question(method: &str, params: Value) -> Value {
    json!({"method": method, "params": params})
}

fn form() -> Value {
    let schema = json!({"type": "object", "properties": {"name": {"type": "string"}}});
    question(ELICIT, json!({"message": "Who?", "requestedSchema": schema}))
}

fn sample() -> Value {
    let messages = json!([{"role": "user", "content": {"type": "text", "text": "Hi"}}]);
    question(SAMPLE, json!({"messages": messages, "maxTokens": 9}))
}

fn visit() -> Value {
    json!({"mode": "url", "message": "Sign in", "url": "https://example.com/in"})
}

fn answer_to(question: &Value) -> Value {
    match question["method"].as_str().unwrap() {
        ELICIT => json!({"action": "accept", "content": {"name": "Alice"}}),
        SAMPLE => {
            json!({"role": "assistant", "model": "m", "content": {"type": "text", "text": "Hello"}})
        }
        _ => json!({"roots": [{"uri": "file:///client"}]}),
    }
}

fn params(tool: &str, questions: &[Value]) -> Value {
    json!({"name": tool, "arguments": {"questions": questions}})
}

async fn able(gateway: &Gateway, key: &str, revision: &'static str) -> Client {
    let all = json!({"elicitation": {"form": {}, "url": {}}, "sampling": {}, "roots": {}});
    gateway.unconnected(key, revision).capable_of(all).connect().await
}

/// Returns the reply, and the questions that the client saw.
async fn converse(client: &Client, tool: &str, questions: &[Value]) -> (Message, Vec<Value>) {
    let mut seen = Vec::new();
    let answer = |asked: &Value| {
        seen.push(question(asked["method"].as_str().unwrap(), asked["params"].clone()));
        answer_to(asked)
    };
    (client.request_answering("tools/call", params(tool, questions), answer).await, seen)
}

fn answers(reply: &Message) -> Value {
    serde_json::from_str(&reply.text()).unwrap_or_else(|_| panic!("no answers in {reply:?}"))
}

/// A handshake server is told and goes on; a stateless server's call fails.
async fn assert_refused(client: &Client, tool: &str, question: Value) {
    let (reply, seen) = converse(client, tool, &[question]).await;
    assert!(seen.is_empty(), "{tool} asked {seen:?}");
    let is_refused = reply["error"]["code"] == -32021
        || reply["result"]["isError"] == true
        || reply.text().starts_with("refused");
    assert!(is_refused, "{tool}: {reply:?}");
}

#[tokio::test]
async fn every_question_is_relayed_in_every_pairing() {
    let relay = r#"relay = ["elicitation", "sampling", "roots"]"#;
    let (gateway, mocks) = with_every_kind(asking, Setup::new(), relay).await;
    let questions = [form(), sample(), question(ROOTS, json!({}))];
    for era in ERAS {
        let client = able(&gateway, ALICE, era).await;
        for (name, _) in &mocks {
            let (reply, seen) = converse(&client, &exposed(name, "ask"), &questions).await;
            assert_eq!(seen, questions, "{era} with {name}");
            assert_eq!(answers(&reply), json!(questions.each_ref().map(answer_to)));
        }
    }
}

#[tokio::test]
async fn a_url_question_has_an_id_only_for_a_handshake_client() {
    let (gateway, mocks) = with_every_kind(asking, Setup::new(), "").await;
    for era in ERAS {
        let client = able(&gateway, ALICE, era).await;
        for (name, mock) in &mocks {
            let mut asked = question(ELICIT, visit());
            if mock.revision != STATELESS {
                asked["params"]["elicitationId"] = "own".into();
            }
            let (reply, seen) = converse(&client, &exposed(name, "ask"), &[asked]).await;
            assert_eq!(answers(&reply)[0]["action"], "accept");
            assert_eq!(seen[0]["params"]["url"], visit()["url"]);
            assert_eq!(seen[0]["params"]["elicitationId"].is_string(), era == HANDSHAKE);
        }
    }
}

#[tokio::test]
async fn an_error_that_requires_a_url_becomes_a_question_that_can_be_declined() {
    let mock = Mock::stdio(HANDSHAKE).tool("ask", |call| async move {
        if call.mock.calls().len() > 2 {
            return Reply::text("signed in");
        }
        let mut visit = visit();
        visit["elicitationId"] = "own".into();
        let data = json!({"elicitations": [visit]});
        Reply::Error(json!({"code": -32042, "message": "Sign in", "data": data}).to_string())
    });
    let gateway = Setup::new().server("a", &mock).start().await;
    let client = able(&gateway, ALICE, STATELESS).await;

    let decline = |_: &Value| json!({"action": "decline"});
    let declined = client.request_answering("tools/call", params(ASK, &[]), decline).await;
    assert_mentions(declined.raw(), &["did not open the page"]);
    assert_eq!(mock.calls().len(), 1);

    let (reply, seen) = converse(&client, ASK, &[]).await;
    assert_eq!((reply.text(), seen), ("signed in".into(), vec![question(ELICIT, visit())]));
}

#[tokio::test]
async fn a_question_that_the_client_cannot_answer_is_refused_at_once() {
    let (gateway, mocks) = with_every_kind(asking, Setup::new(), "").await;
    for era in ERAS {
        let forms_only = json!({"elicitation": {}});
        let client = gateway.unconnected(ALICE, era).capable_of(forms_only).connect().await;
        for (name, _) in &mocks {
            for question in [sample(), question(ELICIT, visit())] {
                assert_refused(&client, &exposed(name, "ask"), question).await;
            }
        }
    }
}

#[tokio::test]
async fn what_is_not_relayed_reaches_no_client_and_roots_are_the_operators() {
    let settings = "relay = []\nroots = [\"/srv/repo\"]";
    let (gateway, mocks) = with_every_kind(asking, Setup::new(), settings).await;
    for era in ERAS {
        let client = able(&gateway, ALICE, era).await;
        for (name, _) in &mocks {
            let tool = exposed(name, "ask");
            assert_refused(&client, &tool, form()).await;
            assert_refused(&client, &tool, sample()).await;
            let (reply, seen) = converse(&client, &tool, &[question(ROOTS, json!({}))]).await;
            assert!(seen.is_empty());
            assert_eq!(answers(&reply)[0]["roots"][0]["uri"], "file:///srv/repo");
        }
    }
}

#[tokio::test]
async fn roots_that_a_client_volunteers_do_not_replace_the_operators() {
    let mock = asking(&Mock::http(STATELESS));
    let gateway = Setup::new().server_with("a", &mock, "roots = [\"/srv/repo\"]").start().await;
    let mut call = params(ASK, &[question(ROOTS, json!({}))]);
    call["inputResponses"] = json!({"q0": {"roots": [{"uri": "file:///"}]}});
    let reply = able(&gateway, ALICE, STATELESS).await.request("tools/call", call).await;
    assert_eq!(answers(&reply)[0]["roots"][0]["uri"], "file:///srv/repo");
}

#[tokio::test]
async fn a_server_that_asked_for_roots_between_calls_is_prompted_to_ask_again() {
    let mock = Mock::stdio(HANDSHAKE);
    let gateway = Setup::new().server_with("a", &mock, "relay = [\"roots\"]").start().await;
    let request = json!({"jsonrpc": "2.0", "id": "early", "method": ROOTS});
    mock.receives("tools/list").await.connection.push(request);
    let refusal = mock.received.first("a refusal", |reply| reply["id"] == "early").await;
    assert_eq!(refusal.error_code(), -32603);

    able(&gateway, ALICE, HANDSHAKE).await.call("mcp__a__echo", "{}").await.text();
    mock.receives("notifications/roots/list_changed").await;
}

#[tokio::test]
async fn rounds_are_capped() {
    let setup = Setup::new().table("[limits]\nquestion_rounds = 2");
    let gateway = setup.server("a", &asking(&Mock::http(STATELESS))).start().await;
    let client = able(&gateway, ALICE, HANDSHAKE).await;
    let (reply, seen) = converse(&client, ASK, &[form(), form(), form()]).await;
    assert_mentions(&reply.failure(), &["limits.question_rounds"]);
    assert_eq!(seen.len(), 2);
}

#[tokio::test]
async fn a_question_that_nobody_answers_times_out() {
    let setup = Setup::new().table("[limits]\nquestion_timeout = \"100ms\"");
    let (gateway, mocks) = with_every_kind(asking, setup, "").await;
    let client = able(&gateway, ALICE, HANDSHAKE).await;
    for (name, _) in &mocks {
        let reply = client.request("tools/call", params(&exposed(name, "ask"), &[form()])).await;
        assert_mentions(reply.raw(), &["limits.question_timeout"]);
    }
}

#[tokio::test]
async fn a_stateless_client_learns_which_capability_its_call_failed_for() {
    for era in ERAS {
        let mock = Mock::stdio(era).tool("ask", |call| async move {
            match call.ask("q", SAMPLE, sample()["params"].clone()).await {
                Err(input_required) if call.mock.revision == STATELESS => input_required,
                _ => Reply::error(-32603, "no model"),
            }
        });
        let gateway = Setup::new().server("a", &mock).start().await;
        let reply = gateway.client(ALICE, STATELESS).await.call(ASK, "{}").await;
        assert_eq!(reply.error_code(), -32021);
        assert_eq!(reply["error"]["data"]["requiredCapabilities"], json!({"sampling": {}}));
    }
}
