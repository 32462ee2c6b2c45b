//! Fetches a model from Hugging Face, once.

use std::{
    io,
    path::{Path, PathBuf},
    time::Duration,
};

use http::{HeaderMap, Method, StatusCode, header};
use search::Model;
use servers::{HttpError, Origin};
use tokio::{
    fs,
    io::AsyncWriteExt,
    time::{error::Elapsed, timeout},
};
use url::Url;
use wire::Rope;

const MAX_REDIRECTS: usize = 5;
const MAX_FILE: usize = 1 << 30;
const MAX_SILENCE: Duration = Duration::from_mins(1);
const MAX_TIME: Duration = Duration::from_hours(1);

#[derive(Debug, thiserror::Error)]
pub enum DownloadError {
    #[error("the hub {0}")]
    Http(#[from] HttpError),
    #[error("the hub answered with HTTP {1} for {0}")]
    Status(&'static str, StatusCode),
    #[error("the redirects for {0} lead nowhere, or away from HTTPS")]
    Redirects(&'static str),
    #[error("{0} is larger than 1 GiB")]
    TooLarge(&'static str),
    #[error("the hub took too long")]
    Timeout(#[from] Elapsed),
    #[error("cannot write to `state_dir`: {0}")]
    Disk(#[from] io::Error),
}

/// The model's folder under `models`, which appears only once it is whole.
pub async fn model(endpoint: &Url, name: &str, models: &Path) -> Result<PathBuf, DownloadError> {
    let folder = models.join(name);
    if fs::try_exists(&folder).await? {
        return Ok(folder);
    }
    tracing::info!(model = name, "downloading the model for search");
    fs::create_dir_all(folder.parent().unwrap_or(models)).await?;
    let partial = tempfile::tempdir_in(models)?;
    for file in Model::FILES {
        let mut url = endpoint.clone();
        let root = endpoint.path().trim_end_matches('/');
        url.set_path(&format!("{root}/{name}/resolve/main/{file}"));
        timeout(MAX_TIME, fetch(url, file, &partial.path().join(file))).await??;
    }
    match fs::rename(partial.path(), &folder).await {
        // Another replica with the same `state_dir` may have been quicker.
        Err(error) if !fs::try_exists(&folder).await? => Err(error.into()),
        _ => Ok(folder),
    }
}

async fn fetch(mut url: Url, file: &'static str, to: &Path) -> Result<(), DownloadError> {
    for _ in 0..=MAX_REDIRECTS {
        let origin = Origin::new(url.clone(), HeaderMap::new(), MAX_FILE)?.without_redirects();
        let sent = origin.send(Method::GET, &url, HeaderMap::new(), Rope::new());
        let mut response = timeout(MAX_SILENCE, sent).await??;
        if response.status().is_redirection() {
            let location = response.headers().get(header::LOCATION);
            let next = location.and_then(|it| url.join(it.to_str().ok()?).ok());
            let is_safe = |next: &Url| [url.scheme(), "https"].contains(&next.scheme());
            url = next.filter(is_safe).ok_or(DownloadError::Redirects(file))?;
            continue;
        }
        if response.status() != StatusCode::OK {
            return Err(DownloadError::Status(file, response.status()));
        }
        fs::create_dir_all(to.parent().unwrap_or(to)).await?;
        let (mut out, mut size) = (fs::File::create(to).await?, 0);
        while let Some(chunk) = timeout(MAX_SILENCE, response.chunk()).await?? {
            size += chunk.len();
            if size > MAX_FILE {
                return Err(DownloadError::TooLarge(file));
            }
            out.write_all(&chunk).await?;
        }
        out.flush().await?;
        return Ok(out.sync_all().await?);
    }
    Err(DownloadError::Redirects(file))
}
