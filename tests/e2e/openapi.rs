//! The API's OpenAPI document.

use std::{env, fs};

use serde_json::{Value, json};
use testkit::{ALICE, Setup};

const COMMITTED: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../docs/openapi.json");

#[tokio::test]
async fn the_committed_document_is_the_one_that_is_served() {
    let gateway = Setup::new().start().await;
    let served = format!("{:#}\n", gateway.api(ALICE).get("/openapi.json").await);
    if env::var_os("UPDATE_DOCS").is_some() {
        fs::write(COMMITTED, &served).unwrap();
    }
    let committed = fs::read_to_string(COMMITTED).unwrap();
    assert!(committed == served, "docs/openapi.json is stale; run this test with UPDATE_DOCS=1");
}

#[tokio::test]
async fn every_reference_resolves_and_routes_for_admins_refuse_others() {
    let gateway = Setup::new().start().await;
    let alice = gateway.api(ALICE);
    let document = alice.get("/openapi.json").await;
    for rest in document.to_string().split(r##""$ref":"#"##).skip(1) {
        let pointer = rest.split('"').next().unwrap();
        assert!(document.pointer(pointer).is_some(), "{pointer} leads nowhere");
    }
    let mut refused = 0;
    for (path, methods) in document["paths"].as_object().unwrap() {
        let path = path.strip_prefix("/api").unwrap().replace(['{', '}'], "");
        let is_for_admins = |(_, it): &(_, &Value)| it["security"] == json!([{"key": ["admin"]}]);
        for (method, _) in methods.as_object().unwrap().iter().filter(is_for_admins) {
            let request = match method.as_str() {
                "get" => alice.prepare_get(&path),
                _ => alice.prepare_post(&path, "{}"),
            };
            assert_eq!(request.refusal().await, "403 not_admin", "{method} {path}");
            refused += 1;
        }
    }
    assert!(refused >= 8);
}
