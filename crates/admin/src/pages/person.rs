//! Whoever may hold accounts on servers.

use std::sync::Arc;

use auth::{Credential, Identity};
use axum::{
    extract::FromRequestParts,
    http::{HeaderMap, request::Parts},
    response::Response,
};

use super::{Site, Visitor};

/// A [`Visitor`] or, where `auth.anonymous` lets them in, the anonymous user.
pub struct Person {
    pub identity: Arc<Identity>,
    pub credential: Credential,
}

impl<S: Sync> FromRequestParts<S> for Person {
    type Rejection = Response;

    async fn from_request_parts(parts: &mut Parts, state: &S) -> Result<Self, Response> {
        let credential = match Visitor::from_request_parts(parts, state).await {
            Ok(visitor) => visitor.credential,
            Err(onward) => (parts.extensions.get::<Site>())
                .filter(|site| !Visitor::has_only_cookie(site))
                .and_then(|site| site.gateway.setup().door.identify(&HeaderMap::new()).ok())
                .ok_or(onward)?,
        };
        Ok(Self { identity: credential.identity(), credential })
    }
}
