use std::future::ready;

use testkit::{HttpReply, eventually};

use super::*;

const FOLDER: &str = "state/models/sentence-transformers/all-MiniLM-L6-v2";

/// Redirects to another origin, as Hugging Face does, which answers for each file's path.
fn hub(answer: fn(&str) -> HttpReply) -> (Mock, Mock) {
    let files =
        Mock::http(HANDSHAKE).on_http(move |request| ready(Some(answer(&request.uri.path()[1..]))));
    let address = files.address();
    let hub = Mock::http(HANDSHAKE).on_http(move |request| {
        let (_, file) = request.uri.path().split_once("/all-MiniLM-L6-v2/resolve/main/").unwrap();
        let status = if file.ends_with(".json") { 307 } else { 302 };
        let location = format!("http://{address}/{file}");
        ready(Some(HttpReply::status(status).header("location", &location)))
    });
    (hub, files)
}

fn tiny_file(path: &str) -> HttpReply {
    let (_, bytes) = tiny::files().into_iter().find(|(file, _)| *file == path).unwrap();
    HttpReply::status(200).chunk(bytes)
}

/// A query that finds the model busy goes by words, so this asks until one does not.
async fn finds_by_meaning(client: &Client, query: &str, tool: &str) -> Vec<Value> {
    let mut names = Vec::new();
    eventually(tool, async || {
        names = found(client, json!({"query": query})).await;
        names.first().is_some_and(|first| first == tool)
    })
    .await;
    names
}

async fn becomes_hybrid(gateway: &Gateway) {
    gateway.admin().sees("the model", |status| status["search"]["mode"] == "hybrid").await;
}

fn using(hub: &Mock) -> Setup {
    Setup::new().server("git", &git(HANDSHAKE)).env("HF_ENDPOINT", hub.url())
}

async fn stays_lexical(gateway: &Gateway, why: &str) {
    eventually(why, async || {
        let search = gateway.admin().get("/servers").await["search"].clone();
        assert_eq!(search["mode"], "lexical");
        search["detail"].as_str().unwrap().contains(why)
    })
    .await;
}

#[tokio::test]
async fn the_hub_is_left_alone_until_a_profile_uses_search() {
    let (hub, _files) = hub(tiny_file);
    let gateway = using(&hub).start().await;
    assert_eq!(gateway.api(ALICE).get("/tools?search=push").await["total"], 1);
    stays_lexical(&gateway, "no profile uses search").await;
    assert!(hub.http_requests.all().is_empty());
    let unused = Setup::new().env("HF_ENDPOINT", "no URL");
    unused.start().await;
    assert_mentions(&unused.table(PROFILE).refusal().await, &["HF_ENDPOINT"]);
}

#[tokio::test]
async fn a_failed_download_leaves_nothing_and_search_goes_by_words() {
    let (hub, _files) = hub(|path| match path.ends_with(".json") {
        true => tiny_file(path),
        false => HttpReply::status(404),
    });
    let gateway = using(&hub).table(PROFILE).start().await;
    stays_lexical(&gateway, "HTTP 404").await;
    assert!(!gateway.setup.path(FOLDER).exists());
    let client = lean(&gateway, ALICE, STATELESS).await;
    assert_eq!(found(&client, json!({"query": "push"})).await, [PUSH]);
}

#[tokio::test]
async fn a_model_is_downloaded_once() {
    let (hub, _files) = hub(tiny_file);
    let gateway = using(&hub).table(PROFILE).start().await;
    becomes_hybrid(&gateway).await;
    finds_by_meaning(&lean(&gateway, ALICE, HANDSHAKE).await, "publish", PUSH).await;
    becomes_hybrid(&gateway.restart().await).await;
    assert_eq!(hub.http_requests.all().len(), tiny::files().len());
}

#[tokio::test]
async fn a_download_that_is_no_model_is_reported() {
    let (hub, _files) = hub(|_| HttpReply::json(200, "no model"));
    stays_lexical(&using(&hub).table(PROFILE).start().await, "cannot load").await;
}

#[tokio::test]
async fn a_model_in_a_folder_finds_by_meaning_what_the_caller_may_call() {
    let git = git(HANDSHAKE);
    let rule = "[[policy.rules]]\ntools = ['git/push']\nusers = ['bob']\naction = 'deny'";
    let setup = Setup::new().server("git", &git).table(PROFILE).table(rule);
    for (path, bytes) in tiny::files() {
        setup.write(&format!("tiny/{path}"), bytes);
    }
    let gateway = setup.clone().table("[search]\nmodel = './tiny'").start().await;
    becomes_hybrid(&gateway).await;
    crate::metrics::shows(&gateway, "search_hybrid", 1).await;
    for era in ERAS {
        finds_by_meaning(&lean(&gateway, ALICE, era).await, "publish", PUSH).await;
        let bob = lean(&gateway, BOB, era).await;
        assert_eq!(finds_by_meaning(&bob, "publish health", STATUS).await, [STATUS]);
    }
    eventually("the console", async || {
        gateway.api(ALICE).get("/tools?search=health").await["tools"][0]["name"] == STATUS
    })
    .await;

    let alice = lean(&gateway, ALICE, STATELESS).await;
    git.listened_to().await;
    git.add(List::Tools, read_only("log")).announce(List::Tools);
    finds_by_meaning(&alice, "history", "mcp__git__log").await;

    setup.table(NO_MODEL).save();
    gateway.admin().post("/reload", "{}").await;
    stays_lexical(&gateway, "is false").await;
    assert!(found(&alice, json!({"query": "history"})).await.is_empty());
}
