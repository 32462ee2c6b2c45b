//! `trunkline state`.

use std::{fs, os::unix::fs::PermissionsExt};

use super::*;
use crate::accounts::{self, own_account, telling};

const SECRET: &str = "violet-ladder-8841";

/// A gateway on SQLite with a minted key, an account and a call.
async fn lived_in() -> (Gateway, Mock, String) {
    let mock = telling(&Mock::http(STATELESS));
    let gateway = Setup::new().server_with("a", &mock, own_account(&mock)).start().await;
    let (key, _) = mint(&gateway, ALICE, json!({})).await;
    accounts::connect(&gateway, ALICE, SECRET).await;
    assert_usable(&gateway, &key).await;
    (gateway, mock, key)
}

async fn assert_usable(gateway: &Gateway, key: &str) {
    let client = gateway.client(key, STATELESS).await;
    client.sees_tool("mcp__a__token").await;
    assert_eq!(client.call("mcp__a__token", "{}").await.text(), SECRET);
}

#[tokio::test]
async fn a_move_takes_everything_once_and_only_from_a_stopped_gateway() {
    let (postgres, (old, mock, key)) = (Postgres::start(), lived_in().await);
    let rows = audit::rows(&old, "").await;
    assert_mentions(&old.run(&["state", "move"]).await.stderr, &["no `database`"]);
    let setup = old.setup.clone().setting(&postgres.toml());
    setup.save();
    assert_mentions(&setup.run(&["state", "move"]).await.stderr, &["stop it first"]);
    old.stop().await;
    setup.write("state/users/alice/notes", "");
    let moved = setup.run(&["state", "move"]).await;
    assert_mentions(&format!("{moved:?}"), &["Moved", "previous_secrets", "state/users"]);
    assert_mentions(&setup.run(&["state", "move"]).await.stderr, &["has data already"]);

    let generated = fs::read_to_string(setup.path("state/secret")).unwrap();
    let (one, other) = pair(&postgres, |setup| {
        let setup = setup.env("TRUNKLINE_PREVIOUS_SECRETS", generated.trim());
        setup.server_with("a", &mock, own_account(&mock))
    })
    .await;
    assert_eq!(audit::rows(&one, "").await[..rows.len()], rows);
    assert_usable(&one, &key).await;
    assert_usable(&other, &key).await;
    assert_mentions(&one.run(&["state", "backup", "copy"]).await.stderr, &["pg_dump"]);
}

#[tokio::test]
async fn a_backup_of_a_running_gateway_restores_and_overwrites_nothing() {
    let (gateway, mock, key) = lived_in().await;
    let said = gateway.run(&["state", "backup", "it's.db"]).await;
    assert_mentions(&format!("{said:?}"), &["Wrote", "state/secret"]);
    let again = gateway.run(&["state", "backup", "gateway.toml"]).await;
    assert_mentions(&again.stderr, &["gateway.toml", "exists"]);
    assert_eq!(gateway.setup.path("it's.db").metadata().unwrap().permissions().mode() & 0o77, 0);

    let restored = Setup::new().server_with("a", &mock, own_account(&mock));
    for (from, to) in [("it's.db", "state/trunkline.db"), ("state/secret", "state/secret")] {
        restored.write(to, fs::read(gateway.setup.path(from)).unwrap());
    }
    assert_usable(&restored.start().await, &key).await;
}
