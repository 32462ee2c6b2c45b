use testkit::{HttpReply, eventually};

use super::*;

const FOLDER: &str = "state/models/sentence-transformers/all-MiniLM-L6-v2";

/// Redirects to another origin, as Hugging Face does, whose files have this status.
fn hub(status: u16) -> (Mock, Mock) {
    let files = Mock::http(HANDSHAKE)
        .on_http(move |_| async move { Some(HttpReply::json(status, "no model")) });
    let url = files.url();
    let hub = Mock::http(HANDSHAKE).on_http(move |request| {
        let status = if request.uri.path().ends_with(".json") { 307 } else { 302 };
        std::future::ready(Some(HttpReply::status(status).header("location", &url)))
    });
    (hub, files)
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
    let (hub, _files) = hub(200);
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
    let (hub, _files) = hub(404);
    let gateway = using(&hub).table(PROFILE).start().await;
    stays_lexical(&gateway, "HTTP 404").await;
    assert!(!gateway.setup.path(FOLDER).exists());
    let client = lean(&gateway, ALICE, STATELESS).await;
    assert_eq!(found(&client, json!({"query": "push"})).await, [PUSH]);
}

#[tokio::test]
async fn a_model_is_downloaded_once() {
    let (hub, _files) = hub(200);
    let gateway = using(&hub).table(PROFILE).start().await;
    stays_lexical(&gateway, "cannot load").await;
    let config = gateway.setup.path(FOLDER).join("config.json");
    assert_eq!(std::fs::read_to_string(config).unwrap(), "no model");
    let asked = hub.http_requests.all().len();
    stays_lexical(&gateway.restart().await, "cannot load").await;
    assert_eq!(hub.http_requests.all().len(), asked);
}
