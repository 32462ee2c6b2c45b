//! Who is calling.

use std::sync::Arc;

use auth::{Credential, Identity};
use axum::{
    body::Body,
    extract::{FromRequestParts, Request, State},
    http::{HeaderMap, Method, header, request::Parts},
    middleware::Next,
    response::Response,
};
use futures_util::StreamExt;
use gateway::{Caller, Gateway, TurnedAway};

use crate::{
    error::{Error, Result},
    pages::{Site, Visitor},
    record::Record,
};

/// Every other resource looks or acts beyond one profile.
const FOR_CONFINED: [&str; 6] = ["call", "keys", "offer", "profiles", "setup", "tools"];

/// Anyone whom the MCP endpoint would let in.
#[derive(Clone)]
pub struct User {
    pub identity: Arc<Identity>,
    pub credential: Credential,
    /// To check again while a stream is open.
    headers: HeaderMap,
}

/// A user whose key says `admin`.
pub struct Admin(pub User);

impl User {
    /// By their key, or else by their session in the pages.
    fn admit(gateway: &Arc<Gateway>, method: &Method, headers: &HeaderMap) -> Result<Self> {
        let door = &gateway.setup().door;
        door.check_site(headers)?;
        gateway.check_contact()?;
        let site = Site::new(gateway.clone(), headers);
        let credential = if site.secret().is_none() || headers.contains_key(header::AUTHORIZATION) {
            door.identify(headers)?
        } else if site.is_own_page(method) {
            // A console whose session has ended must not carry on as the anonymous user.
            Visitor::of(&site).ok_or(TurnedAway::NoKey)?.credential
        } else {
            return Err(Error::OtherSite);
        };
        Ok(Self { identity: credential.identity(), credential, headers: headers.clone() })
    }

    pub fn name(&self) -> &str {
        self.identity.user.as_str()
    }

    pub fn is_admin(&self) -> bool {
        self.identity.admin
    }

    /// This user at `/mcp`.
    pub fn caller(&self) -> Caller {
        Caller::new(self.credential.clone(), None)
    }

    /// This user at the endpoint of a profile, if it lets them in.
    pub fn caller_in(&self, gateway: &Gateway, profile: Option<&str>) -> Result<Caller> {
        let caller = Caller::new(self.credential.clone(), profile.map(Arc::from));
        match profile {
            _ if gateway.setup().admits(&caller) => Ok(caller),
            Some(name) if self.identity.may_use(profile) => Err(Error::NoSuchProfile(name.into())),
            _ => Err(Error::Confined),
        }
    }

    /// False once the credential is no longer valid, or grants anything other than it did.
    pub fn is_current(&self, gateway: &Arc<Gateway>) -> bool {
        Self::admit(gateway, &Method::GET, &self.headers)
            .is_ok_and(|now| now.identity == self.identity)
    }
}

/// Stands before every route, so that none is open by oversight.
pub async fn admit(
    State(gateway): State<Arc<Gateway>>,
    mut request: Request,
    next: Next,
) -> Result<Response> {
    let user = User::admit(&gateway, request.method(), request.headers())?;
    Record::of(&request).inspect(|record| record.set_user(user.name()));
    let resource = request.uri().path().split('/').nth(1).unwrap_or_default();
    if !user.identity.may_use(None) && !FOR_CONFINED.contains(&resource) {
        return Err(Error::Confined);
    }
    let (credential, is_read) = (user.credential.clone(), request.method().is_safe());
    request.extensions_mut().insert(user);
    let response = next.run(request).await;
    if response.headers().get(header::CONTENT_TYPE).is_none_or(|it| it != "text/event-stream") {
        return Ok(response);
    }
    // The stream of a POST is that of a call, which has its own limits.
    let place = is_read.then(|| gateway.stream_place(&credential.identity().user)).transpose()?;
    let ended = async move { (credential.ended().await, drop(place)) };
    Ok(response.map(|body| Body::from_stream(body.into_data_stream().take_until(ended))))
}

impl<S: Sync> FromRequestParts<S> for User {
    type Rejection = Error;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self> {
        Ok(parts.extensions.get().cloned().ok_or(TurnedAway::NoKey)?)
    }
}

impl<S: Sync> FromRequestParts<S> for Admin {
    type Rejection = Error;

    async fn from_request_parts(parts: &mut Parts, state: &S) -> Result<Self> {
        let user = User::from_request_parts(parts, state).await?;
        if user.is_admin() { Ok(Self(user)) } else { Err(Error::NotAdmin("do this")) }
    }
}
