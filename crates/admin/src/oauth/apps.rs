//! From a `client_id` to its app: a sealed registration, or the URL of a metadata document.

use std::{
    collections::HashMap,
    time::{Duration, Instant},
};

use auth::oauth::{App, AppError, Ticket};
use axum::http::{HeaderMap, StatusCode, header};
use config::AuthServer;
use gateway::Gateway;
use parking_lot::Mutex;
use servers::{HttpError, Reach};
use tokio::sync::Semaphore;
use url::Url;

const MAX_DOCUMENT: usize = 16 << 10;
const MAX_KEPT: usize = 256;
const MAX_FETCHES: usize = 32;
const USUAL_AGE: Duration = Duration::from_mins(5);
const MAX_AGE: Duration = Duration::from_hours(1);

#[derive(Debug, thiserror::Error)]
pub enum UnknownApp {
    #[error("the app is not registered here; remove the gateway from the app, and add it again")]
    Unregistered,
    #[error("too many apps' metadata is being fetched; try again shortly")]
    Busy,
    #[error(
        "the app's metadata cannot be fetched: {0}. A private address needs auth.oauth.private_clients"
    )]
    Unreachable(#[from] HttpError),
    #[error("the URL of the app's metadata answered {0}")]
    Status(StatusCode),
    #[error(transparent)]
    Invalid(#[from] AppError),
}

pub struct Apps {
    /// Each until it is stale.
    documents: Mutex<HashMap<Url, (App, Instant)>>,
    fetches: Semaphore,
}

impl Apps {
    pub fn new() -> Self {
        Self { documents: Mutex::default(), fetches: Semaphore::new(MAX_FETCHES) }
    }

    pub async fn find(&self, gateway: &Gateway, client_id: &str) -> Result<App, UnknownApp> {
        match App::document_url(client_id) {
            Some(url) => self.document(url, &gateway.config().auth.oauth).await,
            None => App::open(gateway.sealer(), client_id).ok_or(UnknownApp::Unregistered),
        }
    }

    async fn document(&self, url: Url, settings: &AuthServer) -> Result<App, UnknownApp> {
        if let Some((app, _)) = self.documents.lock().get(&url).filter(|it| Instant::now() < it.1) {
            return Ok(app.clone());
        }
        let _place = self.fetches.try_acquire().map_err(|_| UnknownApp::Busy)?;
        let reach = if settings.private_clients { Reach::Anywhere } else { Reach::Public };
        let response = servers::get(&url, reach, MAX_DOCUMENT).await?;
        if response.status() != StatusCode::OK {
            return Err(UnknownApp::Status(response.status()));
        }
        let app = App::from_document(&url, response.body(), &settings.redirect_schemes)?;

        let (mut documents, now) = (self.documents.lock(), Instant::now());
        documents.retain(|_, (_, stale_at)| now < *stale_at);
        if documents.len() < MAX_KEPT {
            documents.insert(url, (app.clone(), now + freshness(response.headers())));
        }
        Ok(app)
    }
}

fn freshness(headers: &HeaderMap) -> Duration {
    let lines = headers.get_all(header::CACHE_CONTROL).iter().filter_map(|it| it.to_str().ok());
    let ages = lines.flat_map(|line| line.split(',')).filter_map(|directive| {
        match directive.trim().to_ascii_lowercase().as_str() {
            "no-store" | "no-cache" => Some(Duration::ZERO),
            other => other.strip_prefix("max-age=")?.parse().ok().map(Duration::from_secs),
        }
    });
    ages.min().unwrap_or(USUAL_AGE).min(MAX_AGE)
}
