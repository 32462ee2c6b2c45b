//! Both databases for a test to run on, and the tests of where they differ.

use tempfile::TempDir;
use testkit::Postgres;

use crate::*;

pub enum Database {
    Sqlite(TempDir),
    Postgres(Postgres),
}

impl Database {
    pub fn both() -> [Self; 2] {
        [Self::Sqlite(TempDir::new().unwrap()), Self::Postgres(Postgres::start())]
    }

    pub async fn open(&self) -> Result<Store> {
        match self {
            Self::Sqlite(folder) => Store::open(folder.path()).await,
            Self::Postgres(postgres) => Store::open_postgres(&postgres.url()).await,
        }
    }
}

fn key(id: &str, expires_at: Option<i64>) -> StoredKey {
    let (id, hash, user, grants) = (id.into(), id.into(), "ann".into(), "{}".into());
    StoredKey { id, hash, user, grants, created_at: 1, expires_at, revoked_at: None }
}

fn member(subject: &str, name: &str, said_at: i64) -> StoredMember {
    let (issuer, standing) = ("id".into(), said_at.to_string());
    StoredMember { issuer, subject: subject.into(), name: name.into(), standing, said_at }
}

fn pin_set(server: &str, digests: &[&str]) -> PinSet {
    let pin = |it: &&str| StoredPin {
        digest: (*it).into(),
        item: "null".into(),
        definition: "{}".into(),
    };
    PinSet { server: server.into(), pins: digests.iter().map(pin).collect(), ..PinSet::default() }
}

#[tokio::test]
async fn nulls_and_nul_characters_are_stored_and_looked_up() {
    for database in Database::both() {
        let store = database.open().await.unwrap();
        let keys = [key("a", None), key("b", Some(i64::MAX))];
        store.add_keys(&keys).await.unwrap();
        assert_eq!(store.keys().await.unwrap(), keys);

        let sql = "INSERT INTO grants VALUES ('g', 'ann', '', '', '', '', '', 0, 0, 0, $1)";
        sqlx::query(sql).bind(i64::MAX).execute(&store.pool).await.unwrap();
        let grant = store.grant("g").await.unwrap().unwrap();
        store.add_grant(&Grant { id: "h".into(), app: "a\0".into(), ..grant }).await.unwrap();
        assert_eq!(store.grants(None).await.unwrap()[1].app, "a\u{fffd}");
        assert_eq!(store.grants(Some("\0")).await.unwrap(), []);
        assert_eq!(store.grant("\0").await.unwrap(), None);
        assert_eq!(store.trim_grants("ann", 1).await.unwrap().len(), 1);

        store.change_pins(&pin_set("a", &["1", "2"]), &[]).await.unwrap();
        store.change_pins(&pin_set("a", &[]), &["1"]).await.unwrap();
        store.change_pins(&pin_set("b", &[]), &[]).await.unwrap();
        assert_eq!(store.pins(None).await.unwrap().len(), 2);
        assert_eq!(store.pins(Some("a")).await.unwrap(), [pin_set("a", &["2"])]);
    }
}

#[tokio::test]
async fn an_older_write_does_not_replace_a_newer() {
    for database in Database::both() {
        let store = database.open().await.unwrap();
        let key = AccountKey { holder: "ann".into(), place: "a".into(), issuer: String::new() };
        store.put_account(&key, "newer").await.unwrap();
        store.reseal_account(&key, "older", "older, sealed anew").await.unwrap();
        store.reseal_account(&key, "newer", "newer, sealed anew").await.unwrap();
        assert_eq!(store.accounts_at("ann", "a").await.unwrap()[0].1, "newer, sealed anew");

        store.put_member(&member("1", "ann", 2)).await.unwrap();
        store.put_member(&member("1", "other", 1)).await.unwrap();
        let stored = store.member("id", "1").await.unwrap().unwrap();
        assert_eq!((&*stored.name, &*stored.standing), ("ann", "2"));
        assert!(store.put_member(&member("2", "Ann", 3)).await.unwrap_err().is_clash());
    }
}

#[tokio::test]
async fn postgres_says_what_is_wrong() {
    let postgres = Postgres::start();
    let store = Store::open_postgres(&postgres.url()).await.unwrap();
    for (sql, trouble) in [
        ("SET LOCAL statement_timeout = 1; SELECT pg_sleep(9)", "too slow"),
        ("SET TRANSACTION READ ONLY; DELETE FROM keys", "read-only"),
    ] {
        let error = StoreError::from(sqlx::raw_sql(sql).execute(&store.pool).await.unwrap_err());
        assert!(error.trouble().unwrap().contains(trouble), "{error}");
    }
    let mut listener = store.listen().await.unwrap().unwrap();
    postgres.stop();
    listener.next().await.unwrap_err();
    assert!(store.keys().await.unwrap_err().trouble().unwrap().contains("cannot be reached"));
}

#[tokio::test(start_paused = true)]
async fn a_database_that_never_answers_is_given_up() {
    let silent = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("postgres://nobody@{}/none", silent.local_addr().unwrap());
    let error = Store::open_postgres(&url).await.err().unwrap();
    assert!(error.to_string().contains("does not answer"), "{error}");
}

#[tokio::test]
async fn a_move_takes_tables_that_it_has_never_heard_of_or_nothing() {
    let (folder, postgres) = (TempDir::new().unwrap(), Postgres::start());
    let source = Store::open(folder.path()).await.unwrap();
    let target = Store::open_postgres(&postgres.url()).await.unwrap();
    let keys = Vec::from_iter((100..300).map(|n| key(&n.to_string(), (n % 3 == 0).then_some(n))));
    source.add_keys(&keys).await.unwrap();
    let run = async |store: &Store, sql| sqlx::raw_sql(sql).execute(&store.pool).await.unwrap();
    run(&source, "CREATE TABLE later (n BIGINT, b BYTEA); INSERT INTO later VALUES (7, x'00ff'), (NULL, NULL)").await;
    run(&target, "CREATE TABLE later (n BIGINT NOT NULL, b BYTEA)").await;
    source.close().await;

    Store::move_to_postgres(folder.path(), &postgres.url()).await.unwrap_err();
    assert_eq!(target.keys().await.unwrap(), []);
    run(&target, "ALTER TABLE later ALTER n DROP NOT NULL").await;
    let moved = Store::move_to_postgres(folder.path(), &postgres.url()).await.unwrap();
    assert_eq!(moved.last(), Some(&("later".into(), 2)));
    assert_eq!(target.keys().await.unwrap(), keys);
    let bytes = sqlx::query_scalar::<_, Vec<u8>>("SELECT b FROM later WHERE n = 7");
    assert_eq!(bytes.fetch_one(&target.pool).await.unwrap(), [0, 255]);
}
