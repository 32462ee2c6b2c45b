//! Extractors that refuse with the API's own errors.

use std::time::Duration;

use axum::{
    Json,
    extract::{FromRequest, FromRequestParts, Request},
    http::request::Parts,
};
use serde::de::DeserializeOwned;
use serde_json::value::RawValue;

use crate::{
    error::{Error, Result},
    record::Record,
};

/// A route that needs more sets its own `DefaultBodyLimit`.
pub const MAX_BODY: usize = 64 << 10;
pub const READ_WITHIN: Duration = Duration::from_secs(30);

/// A JSON body. Every change takes one, since a page of another site cannot send it unasked.
pub struct Body<T>(pub T);

pub struct Path<T>(pub T);

pub struct Query<T>(pub T);

impl<T: DeserializeOwned, S: Send + Sync> FromRequest<S> for Body<T> {
    type Rejection = Error;

    async fn from_request(request: Request, state: &S) -> Result<Self> {
        let record = Record::of(&request);
        let read = tokio::time::timeout(READ_WITHIN, Json::from_request(request, state));
        let Json::<Box<RawValue>>(body) = read.await.map_err(|_| Error::SlowBody)??;
        record.inspect(|record| record.set_body(body.get()));
        Ok(Self(Json::from_bytes(body.get().as_bytes())?.0))
    }
}

impl<T: DeserializeOwned + Send, S: Send + Sync> FromRequestParts<S> for Path<T> {
    type Rejection = Error;

    async fn from_request_parts(parts: &mut Parts, state: &S) -> Result<Self> {
        Ok(Self(axum::extract::Path::from_request_parts(parts, state).await?.0))
    }
}

impl<T: DeserializeOwned, S: Sync> FromRequestParts<S> for Query<T> {
    type Rejection = Error;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self> {
        Ok(Self(axum::extract::Query::try_from_uri(&parts.uri)?.0))
    }
}
