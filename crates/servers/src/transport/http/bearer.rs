//! Requests that carry an OAuth token, and the refusals that ask for one.

use futures_util::future::BoxFuture;
use http::{HeaderMap, HeaderValue, Method, StatusCode, header};
use wire::Rope;

use super::{Client, Response, Route};
use crate::{Bearer, NoToken, Refused, fault::Fault};

impl Client {
    /// A request whose token was refused did not run, so it may go once more with another.
    pub(super) async fn send_with_token(
        &self,
        bearer: &dyn Bearer,
        route: &Route,
        method: Method,
        fill: &impl Fn(&mut HeaderMap) -> Rope,
    ) -> Result<Response<'_>, Fault> {
        let mut is_first = true;
        loop {
            let token = match bearer.fresh() {
                Some(token) => token,
                None => bearer.obtain().await?,
            };
            let fill = |headers: &mut HeaderMap| {
                headers.insert(header::AUTHORIZATION, token.clone());
                fill(headers)
            };
            let response = self.send_as_filled(route, method.clone(), &fill).await?;
            let status = response.status;
            if !matches!(status, StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN) {
                return Ok(response);
            }
            let challenge = bearer_challenge(&response.headers).unwrap_or_default();
            match bearer.refused(Refused { token, status, challenge, is_first }).await {
                Ok(()) if is_first => is_first = false,
                Err(why) if !is_aside(route, &method) => return Err(why.into()),
                _ => return Ok(response),
            }
            response.release();
        }
    }

    /// Finds out whether a 401 makes this a server that people sign in to.
    pub(super) fn detection(
        &self,
        route: &Route,
        method: &Method,
        headers: &HeaderMap,
    ) -> Option<BoxFuture<'static, bool>> {
        let detect = self.detector.as_ref().filter(|_| !is_aside(route, method))?;
        Some(detect(bearer_challenge(headers)?))
    }
}

/// The stream or the end of an open session. A server may refuse these, and still serve calls.
fn is_aside(route: &Route, method: &Method) -> bool {
    method != Method::POST && route.has_header(&wire::headers::PROTOCOL_VERSION)
}

/// What follows `Bearer` in `WWW-Authenticate`.
pub fn bearer_challenge(headers: &HeaderMap) -> Option<String> {
    let of = |value: &HeaderValue| {
        let text = value.to_str().ok()?;
        let start = text.to_ascii_lowercase().find("bearer")? + "bearer".len();
        Some(text[start..].trim().chars().take(4096).collect())
    };
    headers.get_all(header::WWW_AUTHENTICATE).iter().find_map(of)
}

impl From<NoToken> for Fault {
    fn from(why: NoToken) -> Self {
        match why {
            NoToken::SignIn => Self::NotConnected,
            NoToken::Denied(cause) => Self::Denied(cause),
            NoToken::Unavailable(cause) => Self::Unavailable(cause),
        }
    }
}
