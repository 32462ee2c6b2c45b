//! Resources, templates and links: every URI leads back to the server that gave it.

use serde_json::{Value, json};
use testkit::{
    ALICE, BOB, Client, ERAS, Gateway, HANDSHAKE, List, Mock, Reply, Revision, STATELESS, Setup,
};

/// Every pairing of a client's era with a server's.
pub const PAIRINGS: [(Revision, Revision); 4] = [
    (HANDSHAKE, HANDSHAKE),
    (HANDSHAKE, STATELESS),
    (STATELESS, HANDSHAKE),
    (STATELESS, STATELESS),
];

/// A server that lists `uris`, and answers every read with its name and the URI it was asked for.
pub fn library(name: &'static str, era: Revision, uris: &[&str]) -> Mock {
    let listed = uris.iter().map(|uri| json!({"uri": uri, "name": "n"}));
    let mock = Mock::http(era).list(List::Resources, listed);
    linking(&mock).on("resources/read", move |call| async move {
        let uri = call.params()["uri"].as_str().unwrap();
        Reply::result(json!({"contents": [{"uri": uri, "text": format!("{name} {uri}")}]}))
    })
}

/// Adds the tool `give`, whose result is its arguments.
pub fn linking(mock: &Mock) -> Mock {
    mock.tool("give", |call| async move { Reply::result(call.arguments()) })
}

pub fn template(uri: &str) -> Value {
    json!({"uriTemplate": uri, "name": "t"})
}

pub async fn before(a: &Mock, b: &Mock) -> Gateway {
    Setup::new().server("a", a).server("b", b).start().await
}

/// The text at a URI, which must come back under that URI.
pub async fn read(client: &Client, uri: &str) -> String {
    let reply = client.request("resources/read", json!({"uri": uri})).await;
    let content = &reply.result()["contents"][0];
    assert_eq!(content["uri"], uri);
    content["text"].as_str().unwrap().into()
}

/// One member of each item of an array.
pub fn each<'a>(items: &'a Value, member: &str) -> Vec<&'a str> {
    items.as_array().unwrap().iter().map(|item| item[member].as_str().unwrap()).collect()
}

/// The form in which a server's link reaches the client.
async fn link(client: &Client, server: &str, uri: &str) -> String {
    let result = json!({"content": [{"type": "resource_link", "uri": uri, "name": "n"}]});
    let reply = client.call(&crate::exposed(server, "give"), result).await;
    each(&reply.result()["content"], "uri")[0].into()
}

async fn assert_missing(client: &Client, uri: &str) {
    let reply = client.request("resources/read", json!({"uri": uri})).await;
    let code = if client.revision == STATELESS { -32602 } else { -32002 };
    assert_eq!((reply.error_code(), &reply["error"]["data"]["uri"]), (code, &json!(uri)));
}

#[tokio::test]
async fn the_first_server_keeps_a_listed_uri_and_a_later_ones_clash_is_marked() {
    for (client, server) in PAIRINGS {
        let b = library("b", server, &["file:///notes", "file:///b"]);
        let gateway = before(&library("a", server, &["file:///notes"]), &b).await;
        let client = gateway.client(ALICE, client).await;
        let listed = client.list(List::Resources).await.into();
        assert_eq!(each(&listed, "uri"), ["file:///notes", "file://mcp--b//notes", "file:///b"]);
        assert_eq!(read(&client, "file:///notes").await, "a file:///notes");
        assert_eq!(read(&client, "file://mcp--b//notes").await, "b file:///notes");
        assert_eq!(read(&client, "file:///b").await, "b file:///b");
    }
}

#[tokio::test]
async fn templates_that_overlap_each_expand_to_their_own_server() {
    for (client, server) in PAIRINGS {
        let a = library("a", server, &[]).add(List::Templates, template("db://{table}"));
        let b = library("b", server, &["db://listed"]);
        b.list(List::Templates, ["db://{name}", "log://{day}", "{+any}"].map(template));
        let gateway = before(&a, &b).await;
        let client = gateway.client(ALICE, client).await;
        assert_eq!(
            each(&client.list(List::Templates).await.into(), "uriTemplate"),
            ["db://{table}", "db://mcp--b/{name}", "log://{day}", "mcp--b/{+any}"]
        );
        assert_eq!(client.list(List::Resources).await[0]["uri"], "db://mcp--b/listed");
        assert_eq!(read(&client, "db://users").await, "a db://users");
        assert_eq!(read(&client, "db://mcp--b/users").await, "b db://users");
        assert_eq!(read(&client, "log://monday").await, "b log://monday");
        assert_eq!(read(&client, "mcp--b/db://users").await, "b db://users");
    }
}

#[tokio::test]
async fn a_marked_template_still_claims_the_uris_that_no_earlier_server_does() {
    let b = library("b", HANDSHAKE, &[]).add(List::Templates, template("db://{table}"));
    let gateway = before(&library("a", HANDSHAKE, &["db://users"]), &b).await;
    let client = gateway.client(ALICE, HANDSHAKE).await;
    assert_eq!(read(&client, "db://users").await, "a db://users");
    assert_eq!(read(&client, "db://orders").await, "b db://orders");
}

#[tokio::test]
async fn an_unlisted_link_leads_back_to_its_giver_for_each_user() {
    for (client, server) in PAIRINGS {
        let gateway = before(&library("a", server, &[]), &library("b", server, &[])).await;
        let (alice, bob) = (gateway.client(ALICE, client).await, gateway.client(BOB, client).await);
        assert_eq!(link(&alice, "b", "job://1").await, "job://1");
        assert_missing(&bob, "job://1").await;
        assert_eq!(link(&bob, "a", "job://1").await, "job://1");
        assert_eq!(link(&alice, "a", "job://1").await, "job://mcp--a/1");
        assert_eq!(read(&alice, "job://1").await, "b job://1");
        assert_eq!(read(&alice, "job://mcp--a/1").await, "a job://1");
        assert_eq!(read(&bob, "job://1").await, "a job://1");
    }
}

#[tokio::test]
async fn an_embedded_resource_that_clashes_is_marked_and_its_text_is_not() {
    for (client, server) in PAIRINGS {
        let gateway = before(&library("a", server, &["x://1"]), &library("b", server, &[])).await;
        let client = gateway.client(ALICE, client).await;
        let block = |uri| json!([{"type": "resource", "resource": {"uri": uri, "text": "x://1"}}]);
        let reply = client.call("mcp__b__give", json!({"content": block("x://1")})).await;
        assert_eq!(reply.result()["content"], block("x://mcp--b/1"));
    }
}

#[tokio::test]
async fn a_link_that_imitates_a_mark_or_is_too_long_to_remember_leads_back() {
    let gateway = before(&library("a", STATELESS, &[]), &library("b", HANDSHAKE, &[])).await;
    let client = gateway.client(ALICE, HANDSHAKE).await;
    for uri in ["x://mcp--a/secret".into(), format!("x://{}", "y".repeat(9000))] {
        assert_eq!(read(&client, &link(&client, "b", &uri).await).await, format!("b {uri}"));
    }
}

#[tokio::test]
async fn links_that_a_client_opens_by_itself_are_left_alone() {
    let a = library("a", HANDSHAKE, &[]).add(List::Templates, template("{+any}"));
    let gateway = before(&a, &linking(&Mock::http(HANDSHAKE))).await;
    let client = gateway.client(ALICE, HANDSHAKE).await;
    for uri in ["https://example.com/page", "data:text/plain,hi"] {
        assert_eq!(link(&client, "b", uri).await, uri);
    }
}

#[tokio::test]
async fn a_link_from_a_server_without_resources_is_not_read_from_another() {
    let a = library("a", HANDSHAKE, &[]);
    let b = linking(&Mock::http(HANDSHAKE));
    b.on("resources/read", |_| async { Reply::error(-32601, "method not found") });
    let gateway = before(&a, &b).await;
    for era in ERAS {
        let client = gateway.client(ALICE, era).await;
        assert_missing(&client, &link(&client, "b", "file:///report").await).await;
    }
    assert!(a.requests("resources/read").is_empty());
}

#[tokio::test]
async fn an_unclaimed_uri_goes_only_to_a_server_whose_own_scheme_it_has() {
    let a = library("a", HANDSHAKE, &["file:///a", "both://a", "mine://a"]);
    let b = library("b", STATELESS, &["both://b"]);
    let gateway = before(&a, &b).await;
    for era in ERAS {
        let client = gateway.client(ALICE, era).await;
        for uri in ["file:///forgotten-link", "both://c", "nobody://c", "x://mcp--gone/c"] {
            assert_missing(&client, uri).await;
        }
    }
    assert!(a.requests("resources/read").is_empty() && b.requests("resources/read").is_empty());
    assert_eq!(read(&gateway.client(ALICE, STATELESS).await, "mine://c").await, "a mine://c");
}

#[tokio::test]
async fn a_missing_resource_has_the_clients_code_and_is_not_sought_elsewhere() {
    for (client, server) in PAIRINGS {
        let a = library("a", server, &["x://1"]);
        let b = library("b", server, &["x://1", "x://2"]).on(
            "resources/read",
            move |call| async move {
                let code = if server == STATELESS { -32602 } else { -32002 };
                let data = json!({"uri": call.params()["uri"]});
                Reply::Error(json!({"code": code, "message": "gone", "data": data}).to_string())
            },
        );
        let gateway = before(&a, &b).await;
        let client = gateway.client(ALICE, client).await;
        assert_missing(&client, "x://mcp--b/1").await;
        assert_missing(&client, "x://2").await;
        assert!(a.requests("resources/read").is_empty());
    }
}

#[tokio::test]
async fn only_what_some_server_can_do_is_advertised() {
    let plain = Mock::http(HANDSHAKE).capabilities(json!({"tools": {}}));
    let other = json!({"resources": {}, "completions": {}, "extensions": {"example/unknown": {}}});
    let gateway = before(&plain, &Mock::http(STATELESS).capabilities(other)).await;
    for era in ERAS {
        let list = json!({"listChanged": true});
        assert_eq!(
            gateway.client(ALICE, era).await.greeting["capabilities"],
            json!({"tools": list, "resources": list, "completions": {}})
        );
    }
}
