//! The HTTP API for people and the command line.
//!
//! A resource is two files of one name: its handlers in `api`, and in [`types`] what they read and
//! write, which the command line shares. A handler says who may call it by taking a `User` or an
//! `Admin`, reads its input with the extractors of `input`, and fails with the one `Error`. The
//! OpenAPI document is made from those signatures.

mod access;
mod api;
pub mod apps;
mod csv;
mod error;
mod events;
mod input;
mod metrics;
mod oauth;
mod openapi;
mod pages;
mod record;
pub mod types;

use std::sync::Arc;

use axum::{Extension, Router, routing::get};
use gateway::{Endpoint, Gateway};

/// Serves `/api`, `/metrics`, OAuth and the pages.
pub fn router(gateway: Arc<Gateway>, endpoint: Arc<Endpoint>) -> Router {
    Router::new()
        .nest("/api", api::routes(&gateway).layer(Extension(endpoint)))
        .route("/metrics", get(metrics::scrape))
        .merge(oauth::routes(&gateway))
        .merge(pages::routes(&gateway))
        .with_state(gateway)
}
