//! Copying a SQLite database whole: into a backup, or into PostgreSQL.

use std::{fs::File, io, path::Path};

use sqlx::{AnyConnection, AssertSqlSafe, Connection, Row};
use tempfile::NamedTempFile;

use crate::{
    Result, Store, StoreError,
    open::{FILE, url_of},
};

const ROWS_AT_ONCE: usize = 64;
/// The tables that have a row in a new database.
const NEVER_EMPTY: [&str; 1] = ["audit_head"];

impl Store {
    /// Writes the database as it is at one moment to a new file, while a gateway may be using it.
    pub async fn back_up(state_dir: &Path, to: &Path) -> Result<()> {
        let store = Self::read_only(state_dir).await?;
        let store = store.ok_or_else(|| StoreError::Missing(state_dir.join(FILE)))?;
        let failed = |source: io::Error| StoreError::Create { path: to.into(), source };
        let path = std::path::absolute(to).map_err(failed)?;
        let folder = path.parent().unwrap_or(&path);
        // Only its owner can read it, and it gets its name only when it is whole.
        let file = NamedTempFile::new_in(folder).map_err(failed)?;
        let name =
            file.path().to_str().ok_or_else(|| failed(io::ErrorKind::InvalidFilename.into()))?;
        sqlx::query("VACUUM INTO $1").bind(name).execute(&store.pool).await?;
        store.close().await;
        file.as_file().sync_all().map_err(failed)?;
        file.persist_noclobber(&path).map_err(|lost| failed(lost.error))?;
        File::open(folder).and_then(|folder| folder.sync_all()).map_err(failed)
    }

    /// Copies all of it or none into an empty PostgreSQL database. Returns each table's count of rows.
    pub async fn move_to_postgres(state_dir: &Path, url: &str) -> Result<Vec<(String, i64)>> {
        let mut source = open_alone(state_dir).await?;
        let target = Self::open_postgres(url).await?;
        let mut transaction = target.pool.begin().await?;
        let sql = "SELECT name FROM sqlite_schema
                   WHERE type = 'table' AND name <> 'migrations' AND name NOT GLOB 'sqlite_*' ORDER BY rowid";
        let tables: Vec<String> = sqlx::query_scalar(sql).fetch_all(&mut source).await?;
        for table in &tables {
            run(&mut transaction, format!("LOCK TABLE {}", quoted(table))).await?;
            if NEVER_EMPTY.contains(&table.as_str()) {
                run(&mut transaction, format!("DELETE FROM {}", quoted(table))).await?;
            } else if count(&mut transaction, table).await? > 0 {
                return Err(StoreError::NotEmpty(table.clone()));
            }
        }
        let mut moved = Vec::new();
        for table in tables {
            copy(&mut source, &mut transaction, &table).await?;
            let rows = count(&mut source, &table).await?;
            let copied = count(&mut transaction, &table).await?;
            if rows != copied {
                return Err(StoreError::Miscounted { table, rows, copied });
            }
            moved.push((table, rows));
        }
        transaction.commit().await?;
        target.close().await;
        Ok(moved)
    }
}

/// In the current format. What a running gateway went on to store would be left behind.
async fn open_alone(state_dir: &Path) -> Result<AnyConnection> {
    let path = state_dir.join(FILE);
    let Some(url) = url_of(&path).ok().filter(|_| path.exists()) else {
        return Err(StoreError::Missing(path));
    };
    Store::open(state_dir).await?.close().await;
    let mut connection = AnyConnection::connect(&url).await?;
    let sql = "PRAGMA busy_timeout = 500; PRAGMA locking_mode = EXCLUSIVE; BEGIN EXCLUSIVE";
    match sqlx::raw_sql(sql).execute(&mut connection).await {
        Err(sqlx::Error::Database(error)) if error.code().as_deref() == Some("5") => {
            Err(StoreError::InUse(path))
        }
        locked => Ok(locked.map(|_| connection)?),
    }
}

async fn copy(source: &mut AnyConnection, target: &mut AnyConnection, table: &str) -> Result<()> {
    let columns = sqlx::query_as("SELECT name, type FROM pragma_table_info($1)").bind(table);
    let columns: Vec<(String, String)> = columns.fetch_all(&mut *source).await?;
    let names = Vec::from_iter(columns.iter().map(|(name, _)| quoted(name))).join(", ");
    let (table, mut last) = (quoted(table), i64::MIN);
    loop {
        let sql = format!(
            "SELECT rowid, {names} FROM {table} WHERE rowid > $1 ORDER BY rowid LIMIT {ROWS_AT_ONCE}"
        );
        let rows = sqlx::query(AssertSqlSafe(sql)).bind(last).fetch_all(&mut *source).await?;
        let Some(last_row) = rows.last() else { return Ok(()) };
        last = last_row.try_get(0)?;

        let places = |row| {
            let places = (1..=columns.len()).map(|at| format!("${}", row * columns.len() + at));
            format!("({})", Vec::from_iter(places).join(", "))
        };
        let values = Vec::from_iter((0..rows.len()).map(places)).join(", ");
        let sql = format!("INSERT INTO {table} ({names}) VALUES {values}");
        let mut insert = sqlx::query(AssertSqlSafe(sql));
        for row in &rows {
            // By the column's type, since PostgreSQL wants one for a null too.
            for (at, (_, kind)) in (1_usize..).zip(&columns) {
                insert = match kind.as_str() {
                    "BIGINT" => insert.bind(row.try_get::<Option<i64>, _>(at)?),
                    "BYTEA" => insert.bind(row.try_get::<Option<Vec<u8>>, _>(at)?),
                    _ => insert.bind(row.try_get::<Option<String>, _>(at)?),
                };
            }
        }
        insert.execute(&mut *target).await?;
    }
}

async fn count(connection: &mut AnyConnection, table: &str) -> Result<i64> {
    let sql = format!("SELECT COUNT(*) FROM {}", quoted(table));
    Ok(sqlx::query_scalar(AssertSqlSafe(sql)).fetch_one(connection).await?)
}

async fn run(connection: &mut AnyConnection, sql: String) -> Result<()> {
    sqlx::raw_sql(AssertSqlSafe(sql)).execute(connection).await?;
    Ok(())
}

fn quoted(name: &str) -> String {
    format!("\"{}\"", name.replace('"', "\"\""))
}
