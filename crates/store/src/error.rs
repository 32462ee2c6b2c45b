use std::path::PathBuf;

#[derive(Debug, thiserror::Error)]
pub enum StoreError {
    #[error("cannot create {path}: {source}")]
    Create { path: PathBuf, source: std::io::Error },
    #[error("cannot open {path}: {source}")]
    Open { path: PathBuf, source: Box<StoreError> },
    #[error("cannot open the PostgreSQL database: {0}")]
    Postgres(Box<StoreError>),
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
    /// The cause, if it is one that an operator can remove. Anyone may see it: it has no path or data.
    pub fn trouble(&self) -> Option<&'static str> {
        let error = match self {
            Self::Database(error) => error.as_database_error()?,
            Self::DamagedAudit(_) => return Some("some rows of the audit trail are damaged"),
            _ => return None,
        };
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
