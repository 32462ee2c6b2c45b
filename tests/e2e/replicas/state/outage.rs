//! A database that goes away.

use sqlx::{Connection, PgConnection};

use super::*;

#[tokio::test]
async fn calls_flow_for_the_stated_time_and_each_gets_one_row_afterwards() {
    let (postgres, mock) = (Postgres::start(), Mock::http(STATELESS));
    let patient = replica(&postgres).server("a", &mock).start().await;
    let strict = replica(&postgres).server("a", &mock).table("[limits]\ndatabase_outage = '5s'");
    let strict = strict.start().await;
    postgres.stop();
    patient.logs(&["lost contact with the database"]).await;
    eventually("/ready to say no", async || strict.get("/ready").send().await.status == 503).await;
    let refused = strict.unconnected(ALICE, STATELESS).prepare_call(ECHO, "{}").send().await;
    assert_eq!((refused.status, refused.header("retry-after")), (503, Some("1")));
    assert_eq!(strict.admin().prepare_get("/servers").refusal().await, "503 no_database");
    for _ in 0..20 {
        assert_eq!(status_at(&patient, ALICE, "/mcp").await, 200);
    }
    patient.logs(&["cannot write the audit trail", "cannot be reached"]).await;

    postgres.resume();
    strict.ready().await;
    assert_eq!(status_at(&strict, ALICE, "/mcp").await, 200);
    patient.logs(&["the audit trail is being written again"]).await;
    assert_eq!((audit::rows(&strict, "user=alice").await.len(), mock.calls().len()), (21, 21));
}

#[tokio::test]
async fn what_changed_while_a_replica_was_not_listening_is_read_afterwards() {
    let (postgres, mock) = (Postgres::start(), Mock::http(STATELESS));
    let gateway = replica(&postgres).server("a", &mock).start().await;
    let (key, _) = mint(&gateway, ALICE, json!({})).await;
    let mut database = PgConnection::connect(&postgres.url()).await.unwrap();
    let unannounced = "SET session_replication_role = replica; UPDATE keys SET revoked_at = 1";
    let cut = "SELECT pg_terminate_backend(pid) FROM pg_stat_activity
               WHERE pid <> pg_backend_pid() AND backend_type = 'client backend'";
    for sql in [unannounced, cut] {
        sqlx::raw_sql(sql).execute(&mut database).await.unwrap();
    }
    gateway.logs(&["in contact with the database again"]).await;
    assert_eq!(status_at(&gateway, &key, "/mcp").await, 401);
}
