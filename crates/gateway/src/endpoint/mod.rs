//! The MCP endpoint: admits a request, finds its era, and hands it to that era's adapter.

mod exchange;
mod handshake;
mod http;
mod replicas;
mod stateless;
mod trace;
mod trial;

use std::{
    sync::{Arc, Weak},
    time::Duration,
};

use ::http::{HeaderMap, Method, Request, Response, Uri, header};
use auth::Credential;
use hyper::body::Incoming;
use tokio_util::sync::CancellationToken;
use wire::{Message, Payload};

use self::{
    handshake::{Pipes, Sessions},
    http::{Accepts, holding},
    stateless::{Parking, Promised},
};
pub use self::{
    http::{Body, Lasting, Refusal},
    trial::Trial,
};
use crate::{Caller, Gateway, Place, Resource, ShutOut, TurnedAway};

/// Also keeps a timer always due soon, so that a call's own timers never have to wake the runtime.
const SWEEP_EVERY: Duration = Duration::from_secs(1);

pub struct Endpoint {
    gateway: Arc<Gateway>,
    sessions: Sessions,
    pipes: Pipes,
    parking: Parking,
    promised: Arc<Promised>,
}

/// An admitted request, but for its body.
pub(crate) struct Visit {
    caller: Arc<Caller>,
    headers: HeaderMap,
    accepts: Accepts,
    /// Set where a replica serves it as the owner, and cancelled if it ceases to be.
    tenure: Option<CancellationToken>,
}

/// A request's first line.
#[derive(Clone, Copy)]
struct Line<'a> {
    route: Route,
    method: &'a Method,
    uri: &'a Uri,
}

#[derive(Clone, Copy)]
pub(crate) enum Route {
    Mcp,
    Sse,
    SseMessage,
}

impl Route {
    /// With the profile that the path names.
    pub(crate) fn of(path: &str) -> Option<(Self, Option<&str>)> {
        let path = path.strip_suffix('/').unwrap_or(path).strip_prefix('/')?;
        let (first, profile) =
            path.split_once('/').map_or((path, None), |(first, rest)| (first, Some(rest)));
        match first {
            "mcp" => Some((Self::Mcp, profile)),
            "sse" => Some((Self::Sse, profile)),
            "message" => Some((Self::SseMessage, profile)),
            _ => None,
        }
    }

    pub(crate) fn resource(self, profile: Option<&str>) -> Resource<'_> {
        Resource { is_sse: !matches!(self, Self::Mcp), profile }
    }
}

impl Endpoint {
    pub fn new(gateway: Arc<Gateway>) -> Arc<Self> {
        let (sessions, pipes, promised) = Default::default();
        let parking = Parking::new(gateway.load.parked.clone());
        let endpoint = Arc::new(Self { gateway, sessions, pipes, parking, promised });
        tokio::spawn(Self::sweep(Arc::downgrade(&endpoint)));
        if endpoint.gateway.cluster.is_some() {
            tokio::spawn(endpoint.clone().follow_sessions());
        }
        endpoint
    }

    pub fn serves(path: &str) -> bool {
        Route::of(path).is_some()
    }

    pub async fn handle(self: Arc<Self>, request: Request<Incoming>) -> Response<Body> {
        let site = self.gateway.setup.load().door.check_site(request.headers());
        let origin = match site {
            Ok(origin) => origin,
            Err(turned_away) => return Refusal::from(turned_away).into(),
        };
        let mut response = if request.method() == Method::OPTIONS {
            http::preflight(request.headers())
        } else {
            self.serve(request).await.unwrap_or_else(Response::from)
        };
        if let Some(origin) = origin {
            http::allow_origin(&mut response, origin);
        }
        self.gateway.load.bunch_up().await;
        response
    }

    fn turn_away(&self, why: TurnedAway, path: &str, headers: &HeaderMap) -> Response<Body> {
        let challenge = self.gateway.challenge(&why, path, headers);
        let mut response = Response::from(Refusal::from(why));
        if let Some(challenge) = challenge {
            response.headers_mut().insert(header::WWW_AUTHENTICATE, challenge);
        }
        response
    }

    fn admit(
        &self,
        credential: Credential,
        profile: Option<&str>,
        line: Line<'_>,
        headers: HeaderMap,
    ) -> Result<Visit, Refusal> {
        let setup = self.gateway.setup.load();
        if profile.is_some_and(|name| setup.config.profile(name).is_none()) {
            return Err(Refusal::NoSuchEndpoint);
        }
        let caller = Arc::new(Caller::new(credential, profile.map(Arc::from)));
        self.gateway.keep_subject_token(caller.user(), &headers);
        if !setup.admits(&caller) {
            let refusal = match &caller.identity.profiles {
                Some(own) if !caller.identity.may_use(profile) => Refusal::Confined(own.join(", ")),
                _ => Refusal::NotAdmitted,
            };
            let (user, method, path) = (caller.user().as_str(), line.method, line.uri.path());
            let request = ShutOut { user, profile, method, path, headers: &headers };
            self.gateway.record_refusal(&request, &refusal);
            return Err(refusal);
        }
        let accepts = Accepts::of(&headers);
        Ok(Visit { caller, headers, accepts, tenure: None })
    }

    async fn serve(
        self: &Arc<Self>,
        request: Request<Incoming>,
    ) -> Result<Response<Body>, Refusal> {
        let (head, body) = request.into_parts();
        let (route, profile) = Route::of(head.uri.path()).ok_or(Refusal::NoSuchEndpoint)?;
        let line = Line { route, method: &head.method, uri: &head.uri };
        let visit = match self.gateway.identify(&head.headers, route.resource(profile)).await {
            Ok(credential) => self.admit(credential, profile, line, head.headers)?,
            Err(why) => return Ok(self.turn_away(why, head.uri.path(), &head.headers)),
        };
        if let Some(cluster) = &self.gateway.cluster {
            return Box::pin(self.serve_as_replica(cluster, visit, line, body)).await;
        }
        let payload =
            async { Ok(Payload::parse(http::read_text(&self.gateway, &visit, body).await?)?) };
        self.serve_here(&visit, line, payload).await
    }

    async fn serve_here(
        self: &Arc<Self>,
        visit: &Visit,
        line: Line<'_>,
        payload: impl Future<Output = Result<Payload, Refusal>>,
    ) -> Result<Response<Body>, Refusal> {
        match (line.route, line.method.clone()) {
            (Route::Mcp, Method::POST) => match visit.traced(payload.await?) {
                Payload::One(message) if stateless::is_stateless(&visit.headers, &message) => {
                    match message {
                        Message::Request { id, method, params }
                            if method == wire::method::LISTEN =>
                        {
                            let place = self.stream_place(visit)?;
                            Ok(holding(
                                place,
                                Box::pin(self.stateless(visit, id, &method, params)).await,
                            ))
                        }
                        Message::Request { id, method, params } => {
                            Ok(self.stateless(visit, id, &method, params).await)
                        }
                        _ => Ok(http::accepted()),
                    }
                }
                payload => self.in_session(visit, payload).await,
            },
            (Route::Mcp, Method::GET) => {
                Ok(holding(self.stream_place(visit)?, Box::pin(self.open_stream(visit)).await?))
            }
            (Route::Mcp, Method::DELETE) => Box::pin(self.end_session(visit)).await,
            (Route::Mcp, _) => Err(Refusal::Method("GET, POST, DELETE")),
            (Route::Sse, Method::GET) => {
                Ok(holding(self.stream_place(visit)?, self.open_pipe(visit.caller.clone())))
            }
            (Route::Sse, _) => Err(Refusal::Method("GET")),
            (Route::SseMessage, Method::POST) => {
                Box::pin(self.post_to_pipe(visit, line.uri, payload)).await
            }
            (Route::SseMessage, _) => Err(Refusal::Method("POST")),
        }
    }

    fn stream_place(&self, visit: &Visit) -> Result<Place, Refusal> {
        Ok(self.gateway.stream_place(visit.caller.user())?)
    }

    async fn sweep(endpoint: Weak<Self>) {
        loop {
            tokio::time::sleep(SWEEP_EVERY).await;
            let Some(endpoint) = endpoint.upgrade() else { return };
            endpoint.gateway.setup.load().door.keys.expire();
            endpoint.gateway.setup.load().door.members.expire();
            endpoint.gateway.review_tokens();
            endpoint.gateway.throttle.sweep();
            endpoint.sessions.sweep(endpoint.gateway.config().limits.idle_sessions_per_user);
            // The other replicas bring a stopping one the answers to its questions.
            let is_alone = endpoint.gateway.cluster.as_ref().is_none_or(|it| it.alive() == 1);
            endpoint.parking.sweep(is_alone && endpoint.gateway.stopping.is_cancelled());
        }
    }
}
