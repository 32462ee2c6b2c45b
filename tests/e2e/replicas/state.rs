//! What one replica is told reaches the others.

use testkit::{ALICE, Mock, Postgres, STATELESS, Setup};

#[tokio::test]
async fn a_gateway_with_an_empty_folder_finds_its_state_in_the_database() {
    let (postgres, mock) = (Postgres::start(), Mock::http(STATELESS));
    let replica = || Setup::new().setting(&postgres.toml()).server("a", &mock);
    let first = replica().start().await;
    let minted = first.api(ALICE).post("/keys", "{}").await;
    first.stop().await;

    let second = replica().start().await;
    let client = second.client(minted["key"].as_str().unwrap(), STATELESS).await;
    assert_eq!(client.call("mcp__a__echo", "{}").await.text(), "{}");
    let rows = second.admin().get("/audit").await["rows"].take();
    assert_eq!(rows.as_array().unwrap().len(), 2, "{rows}");
    assert!(!second.setup.path("state/trunkline.db").exists());
}
