use std::{fs, io, path::Path};

use sqlx::any::{AnyPoolOptions, install_default_drivers};
use url::Url;

use crate::{Result, Store, StoreError, migrations};

pub(crate) const FILE: &str = "trunkline.db";

/// In write-ahead mode readers never wait. The file remembers it.
const WRITE_AHEAD: &str = "PRAGMA journal_mode = WAL";

impl Store {
    /// Creates the database if need be, and brings it to the current format.
    pub async fn open(state_dir: &Path) -> Result<Self> {
        let path = state_dir.join(FILE);
        let url = create_privately(state_dir, &path)
            .map_err(|source| StoreError::Create { path: path.clone(), source })?;
        Self::connect(&url).await.map_err(|source| StoreError::Open { path, source: source.into() })
    }

    /// Looks at a database that a gateway may be using, and changes nothing. `None` if there is none.
    pub async fn read_only(state_dir: &Path) -> Result<Option<Self>> {
        let path = state_dir.join(FILE);
        let Some(url) = url_of(&path).ok().filter(|_| path.exists()) else { return Ok(None) };
        install_default_drivers();
        match AnyPoolOptions::new().connect(&format!("{url}?mode=ro")).await {
            Ok(pool) => Ok(Some(Self { pool, postgres: None })),
            Err(source) => Err(StoreError::Open { path, source: Box::new(source.into()) }),
        }
    }

    async fn connect(url: &str) -> Result<Self> {
        install_default_drivers();
        let options = AnyPoolOptions::new().max_connections(4).test_before_acquire(false);
        // Connections are kept, so that the store works on when descriptors run out.
        let pool = options.idle_timeout(None).max_lifetime(None).connect(url).await?;
        sqlx::raw_sql(WRITE_AHEAD).execute(&pool).await?;
        let store = Self { pool, postgres: None };
        migrations::apply(&store).await?;
        Ok(store)
    }

    /// Waits for queries under way, and folds the write-ahead log into the file.
    pub async fn close(&self) {
        match &self.postgres {
            Some(postgres) => postgres.close(&self.pool).await,
            None => self.pool.close().await,
        }
    }
}

/// SQLite gives its other files the permissions of this one. Returns its URL.
fn create_privately(folder: &Path, path: &Path) -> io::Result<String> {
    use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt};

    fs::DirBuilder::new().recursive(true).mode(0o700).create(folder)?;
    // Closing a descriptor of an existing file would drop this process's locks on it.
    match fs::File::options().write(true).create_new(true).mode(0o600).open(path) {
        Err(error) if error.kind() != io::ErrorKind::AlreadyExists => return Err(error),
        _ => {}
    }
    url_of(path)
}

pub(crate) fn url_of(path: &Path) -> io::Result<String> {
    let url = Url::from_file_path(std::path::absolute(path)?)
        .map_err(|()| io::ErrorKind::InvalidInput)?;
    Ok(format!("sqlite://{}", url.path()))
}
