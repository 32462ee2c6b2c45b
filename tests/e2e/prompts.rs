//! Prompts, completions, and content that older revisions cannot carry.

use serde_json::{Value, json};
use testkit::{ALICE, Client, ERAS, HANDSHAKE, List, Mock, REVISIONS, Reply, Revision};

use crate::resources::{PAIRINGS, before, each, library, template};

/// Has the prompt `re.view` and a template, and completes with its name and the reference it got.
fn author(name: &'static str, era: Revision) -> Mock {
    library(name, era, &[])
        .capabilities(json!({"tools": {}, "prompts": {}, "resources": {}, "completions": {}}))
        .add(List::Prompts, json!({"name": "re.view", "arguments": [{"name": "code"}]}))
        .add(List::Templates, template("db://{table}"))
        .on("completion/complete", move |call| async move {
            let reference = &call.params()["ref"];
            let own = reference.get("name").or(reference.get("uri"));
            Reply::result(json!({"completion": {"values": [name, own]}}))
        })
}

async fn complete(client: &Client, reference: Value) -> Value {
    let params = json!({"ref": reference, "argument": {"name": "code", "value": "f"}});
    client.request("completion/complete", params).await.result()["completion"]["values"].clone()
}

#[tokio::test]
async fn a_prompt_is_named_like_a_tool_and_fetched_by_its_own_name() {
    for (client, server) in PAIRINGS {
        let (a, b) = (author("a", server), author("b", server));
        let gateway = before(&a, &b).await;
        let client = gateway.client(ALICE, client).await;
        let listed = client.list(List::Prompts).await.into();
        assert_eq!(each(&listed, "name"), ["mcp__a__re_view", "mcp__b__re_view"]);

        let params = json!({"name": "mcp__b__re_view", "arguments": {"code": "f()"}});
        let reply = client.request("prompts/get", params).await;
        assert_eq!(reply.result()["messages"][0]["content"]["text"], "re.view");
        assert_eq!(b.requests("prompts/get")[0]["params"]["arguments"], json!({"code": "f()"}));
        let unknown = client.request("prompts/get", json!({"name": "re.view"})).await;
        assert_eq!(unknown.error_code(), -32602);
        assert!(a.requests("prompts/get").is_empty());
    }
}

#[tokio::test]
async fn a_completion_reaches_the_owner_of_its_prompt_or_template() {
    for (client, server) in PAIRINGS {
        let gateway = before(&author("a", server), &author("b", server)).await;
        let client = gateway.client(ALICE, client).await;
        let prompt = json!({"type": "ref/prompt", "name": "mcp__b__re_view"});
        assert_eq!(complete(&client, prompt).await, json!(["b", "re.view"]));
        for (uri, owner) in [("db://{table}", "a"), ("db://mcp--b/{table}", "b")] {
            let values = complete(&client, json!({"type": "ref/resource", "uri": uri})).await;
            assert_eq!(values, json!([owner, "db://{table}"]));
        }
    }
}

#[tokio::test]
async fn a_server_that_cannot_complete_suggests_nothing() {
    let unable = Mock::http(HANDSHAKE).add(List::Prompts, json!({"name": "p"}));
    let gateway = before(&author("a", HANDSHAKE), &unable).await;
    for era in ERAS {
        let prompt = json!({"type": "ref/prompt", "name": "mcp__b__p"});
        assert_eq!(complete(&gateway.client(ALICE, era).await, prompt).await, json!([]));
    }
}

#[tokio::test]
async fn blocks_are_marked_and_become_text_where_a_revision_lacks_them() {
    let blocks = [
        json!({"type": "resource_link", "uri": "db://users", "name": "Users"}),
        json!({"type": "audio", "data": "AAAA", "mimeType": "audio/wav"}),
        json!({"type": "resource", "resource": {"uri": "db://users", "text": "t"}}),
    ];
    for server in ERAS {
        let messages = blocks.clone().map(|block| json!({"role": "user", "content": block}));
        let prompt = Reply::result(json!({"messages": messages}));
        let b = author("b", server).on("prompts/get", move |_| std::future::ready(prompt.clone()));
        let gateway = before(&author("a", server), &b).await;
        for revision in REVISIONS {
            let client = gateway.client(ALICE, revision).await;
            let called = client.call("mcp__b__give", json!({"content": blocks})).await;
            let content = &called.result()["content"];
            let expected = match revision {
                "2024-11-05" => ["text", "text", "resource"],
                "2025-03-26" => ["text", "audio", "resource"],
                _ => ["resource_link", "audio", "resource"],
            };
            assert_eq!(each(content, "type"), expected);
            crate::assert_mentions(&content[0].to_string(), &["Users", "db://mcp--b/users"]);
            assert_eq!(content[2]["resource"]["uri"], "db://mcp--b/users");

            let got = client.request("prompts/get", json!({"name": "mcp__b__re_view"})).await;
            for index in 0..blocks.len() {
                assert_eq!(got.result()["messages"][index]["content"], content[index]);
            }
        }
    }
}
