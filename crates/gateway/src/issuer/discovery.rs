//! What the issuer publishes: its endpoints and its keys.

use std::{sync::Arc, time::Duration};

use arc_swap::ArcSwapOption;
use auth::{IssuerError, SigningKeys};
use serde::{Deserialize, de::DeserializeOwned};
use servers::Reach;
use tokio::{sync::Mutex, time::Instant};
use url::Url;

/// After this, keys are fetched again.
pub(super) const FRESH: Duration = Duration::from_mins(5);
/// How long keys serve while the issuer cannot be reached.
const USABLE: Duration = Duration::from_hours(1);
/// Between fetches, so that made-up key ids cannot flood the issuer.
const PAUSE: Duration = Duration::from_secs(2);
pub(super) const MAX_ANSWER: usize = 1 << 20;

#[derive(Deserialize)]
pub(super) struct Metadata {
    issuer: String,
    jwks_uri: Url,
    pub authorization_endpoint: Option<Url>,
    pub token_endpoint: Option<Url>,
    pub userinfo_endpoint: Option<Url>,
    #[serde(default)]
    pub token_endpoint_auth_methods_supported: Vec<String>,
    #[serde(default)]
    pub authorization_response_iss_parameter_supported: bool,
}

pub(super) struct Published {
    pub metadata: Metadata,
    pub keys: SigningKeys,
    asked_at: Instant,
}

#[derive(Default)]
pub(crate) struct Discovery {
    known: ArcSwapOption<Published>,
    /// Held by the one who fetches.
    attempts: Mutex<Attempts>,
}

#[derive(Default)]
struct Attempts {
    began_at: Option<Instant>,
    failed_at: Option<Instant>,
}

impl Discovery {
    /// What does not `suffice` is fetched again, after the pause. So a new key works at its first use.
    pub(super) async fn get(
        &self,
        issuer: &str,
        suffices: impl Fn(&Published) -> bool,
    ) -> Result<Arc<Published>, IssuerError> {
        let arrived = Instant::now();
        let known = || self.known.load_full().filter(|it| it.metadata.issuer == issuer);
        let usable = known().filter(|it| it.asked_at.elapsed() < USABLE && suffices(it));
        let mut attempts = match (&usable, self.attempts.try_lock()) {
            (Some(usable), turn) if turn.is_err() || usable.asked_at.elapsed() < FRESH => {
                return Ok(usable.clone());
            }
            (_, turn) => turn.ok(),
        };
        let attempts = match &mut attempts {
            Some(attempts) => attempts,
            None => attempts.insert(self.attempts.lock().await),
        };
        let is_answer = |it: &Arc<Published>| {
            it.asked_at >= arrived || (it.asked_at.elapsed() < FRESH && suffices(it))
        };
        if let Some(fetched_meanwhile) = known().filter(is_answer) {
            return Ok(fetched_meanwhile);
        }
        if attempts.failed_at.is_none_or(|at| at + PAUSE <= arrived) {
            if let Some(began_at) = attempts.began_at {
                tokio::time::sleep_until(began_at + PAUSE).await;
            }
            attempts.began_at = Some(Instant::now());
            match fetch(issuer).await.map(Arc::new) {
                Ok(published) => {
                    self.known.store(Some(published.clone()));
                    return Ok(published);
                }
                Err(cause) => tracing::warn!(issuer, ?cause, "cannot read the issuer's keys"),
            }
            attempts.failed_at = Some(Instant::now());
        }
        usable.ok_or(IssuerError::Unavailable)
    }
}

async fn fetch(issuer: &str) -> Result<Published, String> {
    #[derive(Deserialize)]
    struct KeySet {
        keys: Vec<serde_json::Value>,
    }

    let asked_at = Instant::now();
    let url = format!("{}/.well-known/openid-configuration", issuer.trim_end_matches('/'));
    let url = Url::parse(&url).map_err(|error| error.to_string())?;
    let metadata: Metadata = read(&url).await?;
    if metadata.issuer != issuer {
        return Err(format!("it calls itself {}; `issuer` must match exactly", metadata.issuer));
    }
    let endpoints =
        [&metadata.authorization_endpoint, &metadata.token_endpoint, &metadata.userinfo_endpoint];
    let is_plain = |it: &&Url| ![url.scheme(), "https"].contains(&it.scheme());
    if let Some(plain) = endpoints.into_iter().flatten().chain([&metadata.jwks_uri]).find(is_plain)
    {
        return Err(format!("its endpoint {plain} is not https"));
    }
    let KeySet { keys } = read(&metadata.jwks_uri).await?;
    Ok(Published { metadata, keys: SigningKeys::new(keys), asked_at })
}

async fn read<T: DeserializeOwned>(url: &Url) -> Result<T, String> {
    match servers::get(url, Reach::Anywhere, MAX_ANSWER).await {
        Ok(answer) if !answer.status().is_success() => Err(answer.status().to_string()),
        Ok(answer) => serde_json::from_slice(answer.body()).map_err(|error| error.to_string()),
        Err(error) => Err(error.to_string()),
    }
    .map_err(|why| format!("{url}: {why}"))
}
