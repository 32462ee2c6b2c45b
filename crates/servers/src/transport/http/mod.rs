//! A small HTTP/1.1 client for one origin. Requests are built from nothing but the server's settings.

mod bearer;
mod dial;
mod fetch;
mod gzip;
mod origin;
mod pool;
mod reach;
mod response;
mod socket;

use std::sync::Arc;

use arc_swap::ArcSwap;
use base64::{Engine, prelude::BASE64_STANDARD};
use http::{HeaderMap, HeaderValue, Method, Request, StatusCode, Uri, header};
use http_body_util::Full;
use percent_encoding::percent_decode_str;
use url::{Position, Url};
use wire::Rope;

pub(super) use self::response::Response;
pub use self::{
    bearer::bearer_challenge,
    fetch::{fetch, get},
    origin::{HttpError, HttpResponse, Origin},
    reach::Reach,
};
use self::{dial::Dialer, pool::Pool, socket::SendError};
use crate::{
    Bearer, Detector,
    fault::{Fault, root_cause},
};

const MAX_REDIRECTS: usize = 4;

pub(super) const EVENT_STREAM: HeaderValue = HeaderValue::from_static("text/event-stream");

/// Where a server is, with every variable expanded.
pub(crate) struct Endpoint {
    pub url: Url,
    pub headers: HeaderMap,
    pub bearer: Option<Arc<dyn Bearer>>,
    pub detector: Option<Detector>,
}

impl Endpoint {
    fn new(url: Url, headers: HeaderMap) -> Self {
        Self { url, headers, bearer: None, detector: None }
    }
}

pub(super) struct Client {
    dialer: Dialer,
    pool: Pool,
    bearer: Option<Arc<dyn Bearer>>,
    detector: Option<Detector>,
    follows_redirects: bool,
}

/// Where requests go and the headers that they all carry, prebuilt.
pub(super) struct Route(ArcSwap<Target>);

#[derive(Clone)]
struct Target {
    url: Url,
    uri: Uri,
    headers: HeaderMap,
}

impl Route {
    pub fn set_header(&self, name: header::HeaderName, value: &HeaderValue) {
        self.0.rcu(|target| {
            let mut target = Target::clone(target);
            target.headers.insert(name.clone(), value.clone());
            target
        });
    }

    pub fn has_header(&self, name: &header::HeaderName) -> bool {
        self.0.load().headers.contains_key(name)
    }
}

impl Client {
    pub fn new(endpoint: &Endpoint) -> Result<(Self, Route), Fault> {
        let client = Self {
            dialer: Dialer::new(&endpoint.url)?,
            pool: Pool::default(),
            bearer: endpoint.bearer.clone(),
            detector: endpoint.detector.clone(),
            follows_redirects: true,
        };
        let mut headers = common_headers(endpoint);
        if let Some(credentials) = client.dialer.proxy_authorization() {
            headers.insert(header::PROXY_AUTHORIZATION, credentials.clone());
        }
        let target = client.target(endpoint.url.clone(), headers)?;
        Ok((client, Route(ArcSwap::from_pointee(target))))
    }

    /// Points `route` at another place, which is relative to the `response` that named it, if any.
    pub fn reroute(
        &self,
        route: &Route,
        response: Option<&Response<'_>>,
        reference: &[u8],
    ) -> Result<(), Fault> {
        let from = response.map_or_else(|| route.0.load_full(), |it| it.source.clone());
        route.0.store(self.resolve(route, &from, reference)?);
        Ok(())
    }

    /// Credentials never reach another origin.
    fn resolve(
        &self,
        route: &Route,
        from: &Target,
        reference: &[u8],
    ) -> Result<Arc<Target>, Fault> {
        let url = str::from_utf8(reference.trim_ascii())
            .ok()
            .and_then(|reference| from.url.join(reference).ok())
            .filter(|url| url.origin() == from.url.origin())
            .ok_or_else(|| Fault::Unavailable("it points to another origin than its url".into()))?;
        Ok(Arc::new(self.target(url, route.0.load().headers.clone())?))
    }

    fn target(&self, url: Url, headers: HeaderMap) -> Result<Target, Fault> {
        let path = &url[Position::BeforePath..Position::AfterQuery];
        let uri = match self.dialer.is_forwarded() {
            true => format!("http://{}{path}", authority(&url)).parse(),
            false => path.parse(),
        };
        Ok(Target { uri: uri.map_err(|_| invalid_url())?, url, headers })
    }

    /// `fill` adds headers and returns the body. It runs again only for a request that provably
    /// was not acted on: one never written, redirected, or turned away for its token.
    pub async fn send(
        &self,
        route: &Route,
        method: Method,
        fill: impl Fn(&mut HeaderMap) -> Rope,
    ) -> Result<Response<'_>, Fault> {
        if let Some(bearer) = &self.bearer {
            return Box::pin(self.send_with_token(&**bearer, route, method, &fill)).await;
        }
        let response = self.send_as_filled(route, method.clone(), &fill).await?;
        if response.status == StatusCode::UNAUTHORIZED
            && let Some(detection) = self.detection(route, &method, &response.headers)
            && detection.await
        {
            return Err(Fault::NotConnected);
        }
        Ok(response)
    }

    async fn send_as_filled(
        &self,
        route: &Route,
        method: Method,
        fill: &impl Fn(&mut HeaderMap) -> Rope,
    ) -> Result<Response<'_>, Fault> {
        let (mut redirects, mut is_lasting, mut detour) = (0, true, None);
        loop {
            let (mut socket, reused) = match self.pool.take() {
                Some(socket) => (socket, true),
                None => (Box::pin(self.dialer.dial()).await?, false),
            };
            let target = detour.clone().unwrap_or_else(|| route.0.load_full());
            let answer = socket.send(target.request(method.clone(), fill));
            let response = match answer.await {
                Ok(response) => Response::new(response, target, socket, &self.pool),
                Err(SendError { unsent: true, .. }) if reused => continue,
                Err(SendError { unsent: true, error }) => {
                    return Err(Fault::Unavailable(root_cause(&error)));
                }
                Err(SendError { error, .. }) => return Err(Fault::Lost(root_cause(&error))),
            };
            if !self.follows_redirects
                || !matches!(
                    response.status,
                    StatusCode::TEMPORARY_REDIRECT | StatusCode::PERMANENT_REDIRECT
                )
            {
                return Ok(response);
            }
            redirects += 1;
            match response.headers.get(header::LOCATION) {
                Some(location) if redirects <= MAX_REDIRECTS => {
                    let next = self.resolve(route, &response.source, location.as_bytes())?;
                    // Frameworks add or drop a last slash with a 307. Any other 307 may be over soon.
                    is_lasting &= response.status == StatusCode::PERMANENT_REDIRECT
                        || next.is_but_for_a_slash(&response.source);
                    if is_lasting {
                        route.0.store(next.clone());
                    }
                    detour = Some(next);
                }
                _ => return Err(Fault::Unavailable("its redirects lead nowhere".into())),
            }
            response.release();
        }
    }

    /// Asks for an event stream, from its start or after the event `last_id`.
    pub async fn get_events(
        &self,
        route: &Route,
        last_id: Option<&HeaderValue>,
    ) -> Result<Response<'_>, Fault> {
        let fill = |headers: &mut HeaderMap| {
            headers.remove(header::CONTENT_TYPE);
            headers.insert(header::ACCEPT, EVENT_STREAM);
            headers.extend(last_id.map(|id| (wire::headers::LAST_EVENT_ID, id.clone())));
            Rope::default()
        };
        self.send(route, Method::GET, fill).await
    }

    /// Posts a message whose answer, if it has one, comes another way.
    pub async fn post(&self, route: &Route, message: Rope) -> Result<(), Fault> {
        let response = self.send(route, Method::POST, |_| message.clone()).await?;
        let status = response.status;
        response.release();
        if status.is_success() { Ok(()) } else { Err(Fault::Status(status)) }
    }

    pub fn sweep(&self) {
        self.pool.sweep();
    }
}

impl Target {
    fn is_but_for_a_slash(&self, other: &Self) -> bool {
        self.url.path().trim_end_matches('/') == other.url.path().trim_end_matches('/')
            && self.url.query() == other.url.query()
    }

    fn request(
        &self,
        method: Method,
        fill: impl Fn(&mut HeaderMap) -> Rope,
    ) -> Request<Full<Rope>> {
        let mut headers = self.headers.clone();
        let mut request = Request::new(Full::new(fill(&mut headers)));
        *request.method_mut() = method;
        *request.uri_mut() = self.uri.clone();
        *request.headers_mut() = headers;
        request
    }
}

fn common_headers(Endpoint { url, headers, .. }: &Endpoint) -> HeaderMap {
    let mut headers = headers.clone();
    if let Ok(host) = HeaderValue::from_str(authority(url)) {
        headers.entry(header::HOST).or_insert(host);
    }
    if let Some(credentials) = basic_credentials(url) {
        headers.entry(header::AUTHORIZATION).or_insert(credentials);
    }
    let agent = HeaderValue::from_static(concat!("trunkline/", env!("CARGO_PKG_VERSION")));
    headers.entry(header::USER_AGENT).or_insert(agent);
    for (name, value) in [
        (header::ACCEPT, "application/json, text/event-stream"),
        (header::ACCEPT_ENCODING, "identity"),
        (header::CONTENT_TYPE, "application/json"),
    ] {
        headers.insert(name, HeaderValue::from_static(value));
    }
    headers
}

fn basic_credentials(url: &Url) -> Option<HeaderValue> {
    if url.username().is_empty() && url.password().is_none() {
        return None;
    }
    let pair = format!("{}:{}", url.username(), url.password().unwrap_or_default());
    let pair: Vec<u8> = percent_decode_str(&pair).collect();
    format!("Basic {}", BASE64_STANDARD.encode(pair)).parse().ok()
}

/// Host and port, without user and password.
fn authority(url: &Url) -> &str {
    &url[Position::BeforeHost..Position::AfterPort]
}

fn invalid_url() -> Fault {
    Fault::Unavailable("its url is not a valid HTTP address".into())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn client(url: &str) -> (Client, Route) {
        Client::new(&Endpoint::new(url.parse().unwrap(), HeaderMap::new())).unwrap()
    }

    #[test]
    fn a_password_in_the_url_becomes_a_header() {
        let target = client("http://ann:p%40ss@127.0.0.1:1/mcp?a=1#top").1.0.load_full();
        assert_eq!(target.uri, "/mcp?a=1");
        assert_eq!(target.headers[header::HOST], "127.0.0.1:1");
        assert_eq!(target.headers[header::AUTHORIZATION], "Basic YW5uOnBAc3M=");
    }

    #[test]
    fn a_route_moves_only_within_its_origin() {
        let (client, route) = client("http://127.0.0.1:1/mcp");
        let resolve = |to: &str| client.resolve(&route, &route.0.load(), to.as_bytes());
        for elsewhere in ["http://127.0.0.1:2/mcp", "https://127.0.0.1:1/mcp", "//localhost:1/"] {
            assert!(resolve(elsewhere).is_err(), "{elsewhere}");
        }
        assert_eq!(resolve("/mcp/").unwrap().uri, "/mcp/");
    }
}
