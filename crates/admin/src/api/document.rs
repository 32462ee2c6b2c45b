//! The API's description of itself.

use std::sync::LazyLock;

use axum::Json;
use serde_json::Value;

use super::Routes;
use crate::access::User;

static DOCUMENT: LazyLock<Value> = LazyLock::new(|| super::declared().into_document());

pub fn routes() -> Routes {
    Routes::new().get("/openapi.json", "This document", show)
}

async fn show(_: User) -> Json<&'static Value> {
    Json(&DOCUMENT)
}
