//! Each person's own account on a server, with secrets that they type in.

mod links;
mod pages;
mod secrecy;

use serde_json::{Value, json};
use testkit::{
    ALICE, BOB, Browser, ERAS, Gateway, HANDSHAKE, HttpReply, List, Mock, Page, Reply, STATELESS,
    Setup, Transport, eventually,
};

use crate::assert_mentions;

const ALICES: &str = "violet-ladder-8841";
const BOBS: &str = "orange-kettle-1902";
const CONNECT: &str = "mcp__a__connect";
const ECHO: &str = "mcp__a__echo";

pub fn own_account(mock: &Mock) -> &'static str {
    match mock.transport {
        Transport::Stdio => r#"env = { TOKEN = "${secret:TOKEN}" }"#,
        _ => r#"headers = { X-Token = "${secret:TOKEN}" }"#,
    }
}

fn setup_for(mock: &Mock) -> Setup {
    Setup::new().server_with("a", mock, own_account(mock))
}

async fn enter(gateway: &Gateway, key: &str, server: &str, secret: &str) -> Page {
    let browser = Browser::signed_in(gateway, key).await;
    let page = browser.get(&gateway.url(&format!("/connect/{server}"))).await;
    browser.submit(&page, "Save", &[("TOKEN", secret)]).await
}

pub async fn connect(gateway: &Gateway, key: &str, secret: &str) {
    assert_mentions(&enter(gateway, key, "a", secret).await.text(), &["Connected."]);
}

async fn account(gateway: &Gateway, key: &str) -> Value {
    gateway.api(key).get("/accounts").await["accounts"][0].clone()
}

async fn tools(gateway: &Gateway, key: &str) -> Vec<String> {
    gateway.client(key, STATELESS).await.tool_names().await
}

fn refuse(mock: &Mock, secret: &'static str) {
    mock.on_http(move |request| async move {
        (request.header("x-token") == Some(secret)).then(|| HttpReply::status(401))
    });
}

/// Its tool `token` says which secret the server was given.
pub fn telling(mock: &Mock) -> Mock {
    mock.tool("token", |call| async move {
        Reply::text(match call.request.header("x-token") {
            Some(token) => token.to_owned(),
            None => call.request.connection.process().env["TOKEN"].clone(),
        })
    })
}

#[tokio::test]
async fn every_kind_of_server_sees_each_users_own_secret_before_and_after_a_restart() {
    let mocks = Mock::of_every_kind();
    let add = |setup: Setup, (name, mock): &(String, Mock)| {
        setup.server_with(name, &telling(mock), own_account(mock))
    };
    let mut gateway = mocks.iter().fold(Setup::new(), add).start().await;
    let people = [(ALICE, ALICES), (BOB, BOBS)];
    for (name, mock) in &mocks {
        assert!(mock.http_requests.all().is_empty() && mock.processes.all().is_empty(), "{name}");
        for (key, secret) in people {
            assert_mentions(&enter(&gateway, key, name, secret).await.text(), &["Connected."]);
        }
    }
    for has_restarted in [false, true] {
        if has_restarted {
            gateway = gateway.restart().await;
        }
        for (era, (key, secret)) in ERAS.into_iter().flat_map(|era| people.map(|it| (era, it))) {
            let client = gateway.client(key, era).await;
            for (name, _) in &mocks {
                let tool = crate::exposed(name, "token");
                client.sees_tool(&tool).await;
                assert_eq!(client.call(&tool, "{}").await.text(), secret, "{name}");
            }
        }
    }
    for (name, mock) in &mocks {
        let environments: Vec<_> = mock.processes.all().iter().map(|it| it.env.clone()).collect();
        let seen = format!("{:?} {environments:?}", mock.http_requests.all());
        assert!(seen.contains(ALICES) && !seen.contains(ALICE) && !seen.contains(BOB), "{name}");
    }
}

#[tokio::test]
async fn connecting_changes_the_list_of_that_person_alone() {
    for era in ERAS {
        let gateway = setup_for(&Mock::http(STATELESS)).start().await;
        let (alice, bob) = (gateway.client(ALICE, era).await, gateway.client(BOB, era).await);
        assert_eq!(alice.tool_names().await, [CONNECT]);
        let mut changes = alice.changes().await;
        connect(&gateway, ALICE, ALICES).await;
        changes.expect("notifications/tools/list_changed").await;
        assert_eq!(alice.tool_names().await, [ECHO]);
        assert_eq!(bob.tool_names().await, [CONNECT]);
        assert_eq!(bob.call(ECHO, "{}").await.error_code(), -32602);
    }
}

#[tokio::test]
async fn the_connect_tool_and_page_are_only_for_those_who_could_use_the_server() {
    let gateway = setup_for(&Mock::http(HANDSHAKE))
        .server("b", &Mock::http(HANDSHAKE))
        .table("[policy]\ndefault = 'deny'")
        .table("[[policy.rules]]\ntools = ['a/echo']\ngroups = ['eng']\naction = 'allow'")
        .table("[profiles.other]\nservers = ['b']")
        .start()
        .await;
    assert_eq!(tools(&gateway, ALICE).await, [CONNECT]);
    assert_eq!(tools(&gateway, BOB).await, [""; 0]);
    let elsewhere = testkit::Client::new(&gateway.url("/mcp/other"), ALICE, STATELESS);
    assert_eq!(elsewhere.tool_names().await, [""; 0]);

    let bob = Browser::signed_in(&gateway, BOB).await;
    assert_eq!(bob.post_once(&gateway.url("/connect/a"), &[("TOKEN", BOBS)]).await.status, 404);
    assert_eq!(account(&gateway, BOB).await, Value::Null);
    let confined = gateway.api(ALICE).post("/keys", json!({"profiles": ["other"]})).await;
    let confined = Browser::signed_in(&gateway, confined["key"].as_str().unwrap()).await;
    assert_eq!(confined.get(&gateway.url("/connect/a")).await.status, 404);
}

#[tokio::test]
async fn disconnecting_ends_that_persons_process_and_outlasts_a_restart() {
    let mock = Mock::stdio(HANDSHAKE);
    let gateway = setup_for(&mock).start().await;
    connect(&gateway, ALICE, ALICES).await;
    connect(&gateway, BOB, BOBS).await;
    let removed = gateway.api(ALICE).post("/accounts/a/disconnect", "{}").await;
    assert_eq!(removed["state"], "not_connected");
    let process = |secret| mock.processes.matching(|it| it.env["TOKEN"] == secret).pop().unwrap();
    process(ALICES).ended().await;
    assert!(process(BOBS).is_running());
    assert_eq!(tools(&gateway, ALICE).await, [CONNECT]);

    let gateway = gateway.restart().await;
    assert_eq!(account(&gateway, ALICE).await["state"], "not_connected");
    assert_eq!(account(&gateway, BOB).await["state"], "connected");
    let unknown = gateway.api(ALICE).prepare_post("/accounts/b/disconnect", "{}");
    assert_eq!(unknown.refusal().await, "404 unknown_server");
}

#[tokio::test]
async fn a_secret_does_not_follow_a_server_to_another_url_and_can_still_be_removed() {
    let (old, new) = (Mock::http(STATELESS), Mock::http(STATELESS));
    let gateway = setup_for(&old).start().await;
    connect(&gateway, ALICE, ALICES).await;
    let move_to = async |mock: &Mock| {
        gateway.setup.write("gateway.toml", setup_for(mock).text());
        gateway.admin().post("/reload", "{}").await;
        gateway.admin().sees_state("a", "ready").await;
    };
    move_to(&new).await;
    assert_eq!(tools(&gateway, ALICE).await, [CONNECT]);
    move_to(&old).await;
    assert_eq!(tools(&gateway, ALICE).await, [ECHO]);

    move_to(&new).await;
    let browser = Browser::signed_in(&gateway, ALICE).await;
    browser.submit(&browser.get(&gateway.url("/connect")).await, "Forget", &[]).await;
    move_to(&old).await;
    assert_eq!(tools(&gateway, ALICE).await, [CONNECT]);
    assert!(new.http_requests.all().is_empty());
}

#[tokio::test]
async fn programs_that_differ_only_in_their_environment_do_not_share_a_secret() {
    let mock = Mock::stdio(HANDSHAKE);
    let env = |host| format!("env = {{ HOST = '{host}', TOKEN = '${{secret:TOKEN}}' }}");
    let setup = Setup::new().server_with("a", &mock, &env("x")).server_with("b", &mock, &env("y"));
    let gateway = setup.start().await;
    connect(&gateway, ALICE, ALICES).await;
    assert_eq!(tools(&gateway, ALICE).await, [ECHO, "mcp__b__connect"]);
}

#[tokio::test]
async fn a_changed_tool_is_withheld_and_can_be_accepted_after_the_connection_has_idled() {
    let mock = Mock::stdio(HANDSHAKE);
    let settings = format!("{}\nidle_timeout = '200ms'", own_account(&mock));
    let gateway = Setup::new().server_with("a", &mock, &settings).start().await;
    connect(&gateway, ALICE, ALICES).await;
    mock.processes.all()[0].ended().await;
    assert_eq!(tools(&gateway, ALICE).await, [ECHO]);

    let changed = json!({"name": "echo", "description": "New", "inputSchema": {"type": "object"}});
    mock.list(List::Tools, [changed]);
    let alice = gateway.client(ALICE, HANDSHAKE).await;
    assert_mentions(&alice.call(ECHO, "{}").await.failure(), &["withheld"]);
    eventually("it to idle", async || mock.processes.all().iter().all(|it| !it.is_running())).await;
    let pins = gateway.admin().get("/pins/a").await;
    assert_eq!(pins["changes"][0]["users"], json!(["alice"]));
    gateway.admin().post("/pins/a/accept", json!({"digest": pins["digest"]})).await;
    assert_eq!(alice.call(ECHO, "{}").await.text(), "{}");
}

#[tokio::test]
async fn the_command_line_shows_accounts_and_that_a_server_waits_for_them() {
    let gateway = setup_for(&Mock::http(HANDSHAKE)).start().await;
    let said = async |args: &[&str]| {
        let output = gateway.run(args).await;
        assert_eq!(output.code, Some(0), "{output:?}");
        output.stdout
    };
    assert_mentions(&said(&["check"]).await, &["awaiting accounts", "Nothing is wrong"]);
    assert_mentions(&said(&["servers"]).await, &["ready", "connects their own account"]);
    assert_mentions(&said(&["accounts"]).await, &["not connected", "/connect/a?for="]);
    connect(&gateway, testkit::ADMIN, ALICES).await;
    assert_mentions(&said(&["accounts", "--json"]).await, &[r#""connected""#]);
    assert_mentions(&said(&["accounts", "disconnect", "a"]).await, &["Disconnected"]);
    assert_mentions(&said(&["accounts"]).await, &["not connected"]);
}
