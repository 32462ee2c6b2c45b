use std::path::PathBuf;

const UNREACHABLE: &str = "the database cannot be reached, or does not answer";

#[derive(Debug, thiserror::Error)]
pub enum StoreError {
    #[error("cannot create {path}: {source}")]
    Create { path: PathBuf, source: std::io::Error },
    #[error("cannot open {path}: {source}")]
    Open { path: PathBuf, source: Box<StoreError> },
    #[error("cannot open the PostgreSQL database: {0}")]
    Postgres(Box<StoreError>),
    #[error("{UNREACHABLE}")]
    Unreachable,
    #[error("there is no database at {0}")]
    Missing(PathBuf),
    #[error(
        "it is empty though it has been in use, so it is damaged. Restore it from a backup or, to start with nothing, delete {0}"
    )]
    Emptied(PathBuf),
    #[error("a gateway or another program has {0} open; stop it first")]
    InUse(PathBuf),
    #[error("the PostgreSQL database has data already, in the table {0}; name an empty one")]
    NotEmpty(String),
    #[error("the table {table} has {rows} rows, and {copied} arrived; nothing was moved")]
    Miscounted { table: String, rows: i64, copied: i64 },
    #[error("it has format {found}, and this release reads up to {known}; run a newer release")]
    TooNew { found: i64, known: usize },
    #[error("the audit rows from id {0} are damaged")]
    DamagedAudit(i64),
    #[error("cannot pack audit rows: {0}")]
    Pack(#[from] postcard::Error),
    #[error("{why}: {0}", why = self.trouble().unwrap_or("the database failed"))]
    Database(#[from] sqlx::Error),
}

impl StoreError {
    pub(crate) fn opening_postgres(self) -> Self {
        Self::Postgres(self.into())
    }

    /// Whether a row was refused because another has a value that must be unique.
    pub fn is_clash(&self) -> bool {
        matches!(self, Self::Database(sqlx::Error::Database(error)) if error.is_unique_violation())
    }

    /// The cause, if it is one that an operator can remove. Anyone may see it: it has no path or data.
    pub fn trouble(&self) -> Option<&'static str> {
        let error = match self {
            Self::Unreachable | Self::Database(sqlx::Error::Io(_) | sqlx::Error::PoolTimedOut) => {
                return Some(UNREACHABLE);
            }
            Self::Database(error) => error.as_database_error()?,
            Self::DamagedAudit(_) => return Some("some rows of the audit trail are damaged"),
            _ => return None,
        };
        if let Some(error) = error.try_downcast_ref::<sqlx::postgres::PgDatabaseError>() {
            return postgres_trouble(error.code());
        }
        // The low byte is the primary code: https://sqlite.org/rescode.html
        Some(match error.code()?.parse::<u32>().ok()? & 0xff {
            5 => "another program has locked the database",
            8 => "the database or its folder is read-only",
            10 => "the database's disk is full or failing",
            11 | 26 => "the database is damaged, and must be restored from a backup",
            13 => "the database's disk is full",
            14 => "the gateway is out of descriptors, or may not open the database's files",
            _ => return None,
        })
    }
}

/// <https://www.postgresql.org/docs/current/errcodes-appendix.html>
fn postgres_trouble(code: &str) -> Option<&'static str> {
    Some(match code {
        "25006" => "the database is read-only, as a standby is",
        "28000" | "28P01" => "the database refuses the gateway's user or password",
        "42501" => "the gateway's user lacks a privilege in the database",
        "53100" => "the database's disk is full",
        "53300" => "the database has too many connections",
        "55P03" | "57014" | "25P03" => "the database is too slow, or another program has locked it",
        "57P01" | "57P02" | "57P03" => UNREACHABLE,
        "XX001" | "XX002" => "the database is damaged, and must be restored from a backup",
        _ => return None,
    })
}

#[cfg(test)]
mod tests {
    use crate::{Store, StoreError};

    #[tokio::test]
    async fn a_database_with_no_room_says_so() {
        let state = tempfile::tempdir().unwrap();
        let store = Store::open(state.path()).await.unwrap();
        let grow = sqlx::raw_sql("PRAGMA max_page_count = 1; CREATE TABLE more (n BIGINT)");
        let error = StoreError::from(grow.execute(&store.pool).await.unwrap_err());
        assert!(error.to_string().starts_with("the database's disk is full: "), "{error}");
    }
}
