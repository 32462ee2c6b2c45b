//! `/metrics`, for Prometheus.

use std::sync::Arc;

use axum::{
    extract::State,
    http::{HeaderMap, header},
    response::IntoResponse,
};
use gateway::Gateway;

use crate::error::{Error, Result};

/// Takes no cookie and no anonymous caller, so it needs no Host check, and a scraper may use any name.
pub async fn scrape(gateway: State<Arc<Gateway>>, headers: HeaderMap) -> Result<impl IntoResponse> {
    let door = &gateway.setup().door;
    if !door.is_scraper(&headers) && !door.identify(&headers)?.identity().admin {
        return Err(Error::NotAdmin("read the metrics without `metrics_token`"));
    }
    let text = tokio::task::spawn_blocking(move || gateway.metrics_text()).await?;
    Ok(([(header::CONTENT_TYPE, gateway::METRICS_TYPE), (header::CACHE_CONTROL, "no-store")], text))
}
