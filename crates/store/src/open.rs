use std::{fs, io, path::Path};

use sqlx::{
    AnyPool,
    any::{AnyPoolOptions, install_default_drivers},
};
use url::Url;

use crate::{Result, Store, StoreError, migrations};

pub(crate) const FILE: &str = "trunkline.db";
/// Made once the database has its tables. Until then an empty file is a new database: one that an
/// operator made to mount, or whose first start was cut short.
const MARK: &str = "trunkline.db.used";

/// In write-ahead mode readers never wait. The file remembers it.
const WRITE_AHEAD: &str = "PRAGMA journal_mode = WAL";

/// The smallest page. SQLite would take a shorter file for a new one, and delete its write-ahead log.
const SHORTEST: u64 = 512;

impl Store {
    /// Creates the database if need be, and brings it to the current format.
    pub async fn open(state_dir: &Path) -> Result<Self> {
        let (path, mark) = (state_dir.join(FILE), state_dir.join(MARK));
        let url = create_privately(state_dir, &path)
            .map_err(|source| StoreError::Create { path: path.clone(), source })?;
        let store = Self::connect(state_dir, &url).await;
        let store = store.map_err(|source| StoreError::Open { path, source: source.into() })?;
        if !mark.exists() {
            fs::write(&mark, "").map_err(|source| StoreError::Create { path: mark, source })?;
        }
        Ok(store)
    }

    /// Looks at a database that a gateway may be using, and changes nothing. `None` if there is none.
    pub async fn read_only(state_dir: &Path) -> Result<Option<Self>> {
        let path = state_dir.join(FILE);
        let Some(url) = url_of(&path).ok().filter(|_| path.exists()) else { return Ok(None) };
        let url = format!("{url}?mode=ro");
        match existing(state_dir, AnyPoolOptions::new(), &url).await {
            Ok(pool) => Ok(pool.map(|pool| Self { pool, postgres: None })),
            Err(source) => Err(StoreError::Open { path, source: source.into() }),
        }
    }

    async fn connect(state_dir: &Path, url: &str) -> Result<Self> {
        let options = AnyPoolOptions::new().max_connections(4).test_before_acquire(false);
        // Connections are kept, so that the store works on when descriptors run out.
        let options = options.idle_timeout(None).max_lifetime(None);
        let pool = match existing(state_dir, options.clone(), url).await? {
            Some(pool) => pool,
            None => options.connect(url).await?,
        };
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

/// `None` if the file has no tables yet, and an error if it has none any more.
async fn existing(state_dir: &Path, options: AnyPoolOptions, url: &str) -> Result<Option<AnyPool>> {
    install_default_drivers();
    if !state_dir.join(FILE).metadata().is_ok_and(|file| file.len() < SHORTEST) {
        let pool = options.connect(url).await?;
        let tables = sqlx::query_scalar::<_, i64>("SELECT COUNT(*) FROM sqlite_schema");
        if tables.fetch_one(&pool).await? > 0 {
            return Ok(Some(pool));
        }
        pool.close().await;
    }
    let mark = state_dir.join(MARK);
    if mark.exists() { Err(StoreError::Emptied(mark)) } else { Ok(None) }
}

/// SQLite gives its other files the permissions of this one. Returns its URL.
fn create_privately(folder: &Path, path: &Path) -> io::Result<String> {
    use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt};

    fs::DirBuilder::new().recursive(true).mode(0o700).create(folder)?;
    // Whoever removes the database asks for a new one.
    if !path.exists() && folder.join(MARK).exists() {
        fs::remove_file(folder.join(MARK))?;
    }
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
