use std::path::PathBuf;

#[derive(Debug, thiserror::Error)]
pub enum StoreError {
    #[error("cannot create {path}: {source}")]
    Create { path: PathBuf, source: std::io::Error },
    #[error("cannot open {path}: {source}")]
    Open { path: PathBuf, source: Box<StoreError> },
    #[error("it has format {found}, and this release reads up to {known}; run a newer release")]
    TooNew { found: i64, known: usize },
    #[error("the audit rows from id {0} are damaged")]
    DamagedAudit(i64),
    #[error("cannot pack audit rows: {0}")]
    Pack(#[from] postcard::Error),
    #[error("the database failed: {0}")]
    Database(#[from] sqlx::Error),
}
