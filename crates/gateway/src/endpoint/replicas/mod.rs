//! Takes each admitted request to the replica where it belongs.

mod relay;
mod unanswered;
mod venue;

use std::{future::ready, sync::Arc, time::Duration};

use ::http::{HeaderValue, Method, Response, header};
use bytes::Bytes;
use hyper::body::Incoming;
use tokio::time::{Instant, sleep};
use tokio_util::sync::CancellationToken;
use wire::Payload;

use self::{unanswered::Unanswered, venue::Venue};
use super::{
    Body, Endpoint, Line, Refusal, Route, Visit,
    http::{read_text, until},
};
use crate::{
    cluster::{Cluster, Errand, Hop, Outbound, Owner, Peer, ReplicaId, Undelivered, misdirected},
    news::unless_hung,
};

/// Long enough for a dead owner's lease to end, even just after an outage of the database.
const FIND_WITHIN: Duration = store::LEASE.saturating_mul(3);
const LOOK_EVERY: Duration = Duration::from_millis(200);
const FOLLOW_EVERY: Duration = Duration::from_secs(1);
/// Covers slow commits and clocks that differ.
const FOLLOW_OVERLAP_MS: i64 = 10_000;

type Served = Result<Response<Body>, Refusal>;

/// An admitted request, read whole.
struct Arrival<'a> {
    endpoint: &'a Arc<Endpoint>,
    cluster: &'a Cluster,
    visit: Visit,
    line: Line<'a>,
    text: Bytes,
    /// `None` unless it is a POST.
    payload: Option<Payload>,
}

impl Endpoint {
    pub(super) async fn serve_as_replica(
        self: &Arc<Self>,
        cluster: &Cluster,
        visit: Visit,
        line: Line<'_>,
        body: Incoming,
    ) -> Served {
        let hop = cluster.hop_of(visit.caller.user(), &visit.headers);
        let is_post = line.method == Method::POST && !matches!(line.route, Route::Sse);
        let text =
            if is_post { read_text(&self.gateway, &visit, body).await? } else { Bytes::new() };
        let payload = is_post.then(|| Payload::parse(text.clone())).transpose()?;
        self.take_to_venue(cluster, hop, visit, line, text, payload).await
    }

    /// `text` is what another replica would be sent, and `payload` what it means.
    pub(super) async fn take_to_venue(
        self: &Arc<Self>,
        cluster: &Cluster,
        hop: Hop,
        visit: Visit,
        line: Line<'_>,
        text: Bytes,
        payload: Option<Payload>,
    ) -> Served {
        let venue = self.venue(&visit, line, payload.as_ref());
        let arrival = Arrival { endpoint: self, cluster, visit, line, text, payload };
        let mut response = match hop {
            Hop::Direct => arrival.place(venue).await?,
            Hop::Forwarded(errand) => arrival.take_or_refuse(venue, errand).await?,
            Hop::Stale => misdirected(),
            Hop::Forged => return Err(Refusal::ForgedHop),
        };
        // So that a balancer has no idle connection left to race with when the port closes.
        if cluster.is_leaving() {
            response.headers_mut().insert(header::CONNECTION, HeaderValue::from_static("close"));
        }
        Ok(response)
    }

    /// Learns from the store what it was not told, having been out of reach.
    pub(super) async fn follow_sessions(self: Arc<Self>) {
        let (records, mut since) = (&self.gateway.sessions, store::now_ms());
        while !self.gateway.stopping.is_cancelled() {
            let now = store::now_ms();
            if let Ok(changed) = unless_hung(records.catch_up(since - FOLLOW_OVERLAP_MS)).await {
                since = now;
                if !changed.is_empty() {
                    self.sessions.refresh(records, &changed);
                }
            }
            sleep(FOLLOW_EVERY).await;
        }
    }
}

impl Arrival<'_> {
    /// A request that was forwarded is never forwarded again.
    async fn take_or_refuse(self, venue: Venue, errand: Errand) -> Served {
        let _in_flight = self.endpoint.gateway.calls.token();
        match venue {
            _ if errand == Errand::Note => self.here().await,
            Venue::Replica(id) if id == self.cluster.id => self.here().await,
            Venue::Replica(_) | Venue::Everywhere => Ok(misdirected()),
            _ if self.cluster.is_leaving() => Ok(misdirected()),
            Venue::Anywhere => self.here().await,
            Venue::Linker if errand == Errand::Recognise => Ok(misdirected()),
            Venue::Owner | Venue::Linker => {
                // The sender may know better than we do.
                let all: Vec<_> = self.cluster.peers().iter().map(|peer| peer.id).collect();
                match self.owner(&all).await {
                    Owner::Here(tenure) => self.here_as_owner(tenure).await,
                    Owner::Peer(_) | Owner::Missing => Ok(misdirected()),
                }
            }
        }
    }

    async fn place(self, venue: Venue) -> Served {
        match venue {
            Venue::Everywhere => return self.everywhere().await,
            Venue::Replica(id) => {
                let peer = if id == self.cluster.id { None } else { self.cluster.peer(id).await };
                if let Some(peer) = peer
                    && let Ok(served) = self.forward(&peer, Errand::Serve).await
                {
                    return served;
                }
                // If its replica is gone, it is as unknown here as anywhere.
                return self.here().await;
            }
            Venue::Linker => {
                for peer in self.cluster.peers().iter() {
                    if let Ok(served) = self.forward(peer, Errand::Recognise).await {
                        return served;
                    }
                }
            }
            Venue::Anywhere | Venue::Owner => self.spread_members().await,
        }
        self.find_server(venue).await
    }

    /// Keeps looking for as long as the request provably has not run.
    async fn find_server(self, venue: Venue) -> Served {
        let (gateway, deadline) = (&self.endpoint.gateway, Instant::now() + FIND_WITHIN);
        let mut failed = Vec::new();
        while Instant::now() < deadline {
            let peer = if self.cluster.is_leaving() {
                let user = self.visit.caller.user();
                let Some(peer) = self.cluster.successor(&gateway.config(), user, &failed) else {
                    return self.unanswered().not_run("The gateway is shutting down").await;
                };
                Some(peer)
            } else {
                // Taken before the last look, so that a stop which begins after it waits for us.
                let _in_flight = gateway.calls.token();
                if venue == Venue::Anywhere && !self.cluster.is_leaving() {
                    return self.here().await;
                }
                match self.owner(&failed).await {
                    _ if self.cluster.is_leaving() => continue,
                    Owner::Here(tenure) => return self.here_as_owner(tenure).await,
                    Owner::Peer(peer) => Some(peer),
                    Owner::Missing => None,
                }
            };
            if let Some(peer) = &peer
                && let Ok(served) = self.forward(peer, Errand::Serve).await
            {
                return served;
            }
            if peer.as_ref().is_none_or(|peer| failed.contains(&peer.id)) {
                sleep(LOOK_EVERY).await;
            }
            failed.extend(peer.map(|peer| peer.id));
        }
        tracing::warn!("cannot reach a user's replica; check `advertise` and the network");
        self.unanswered().not_run("The replica that serves you cannot be reached").await
    }

    async fn owner(&self, failed: &[ReplicaId]) -> Owner {
        self.cluster.owner(&self.endpoint.gateway.config(), self.visit.caller.user(), failed).await
    }

    async fn here_as_owner(mut self, tenure: CancellationToken) -> Served {
        let is_open_ended = self.is_open_ended();
        self.visit.tenure = Some(tenure.clone());
        let response = self.here().await?;
        Ok(if is_open_ended { until(tenure.cancelled_owned(), response) } else { response })
    }

    async fn here(mut self) -> Served {
        let payload = self.payload.take();
        self.serve(payload).await
    }

    async fn serve(&self, payload: Option<Payload>) -> Served {
        let payload = ready(payload.ok_or(Refusal::BrokenBody));
        self.endpoint.serve_here(&self.visit, self.line, payload).await
    }

    async fn everywhere(mut self) -> Served {
        let payload = self.payload.take();
        let response = self.serve(payload).await?;
        self.cluster.tell_all(&self.outbound()).await;
        Ok(response)
    }

    /// A batch goes to the owner, but a cancellation or an answer in it may be for any replica.
    async fn spread_members(&self) {
        let Some(Payload::Batch(members)) = &self.payload else { return };
        let members = members.iter().flatten().filter(|member| venue::is_for_all(member));
        let bodies: Vec<_> = members.map(|member| member.encode().into_bytes()).collect();
        for body in bodies {
            if self.serve(Payload::parse(body.clone()).ok()).await.is_ok() {
                self.cluster.tell_all(&Outbound { body, ..self.outbound() }).await;
            }
        }
    }

    /// `Err` if it is safe to try elsewhere.
    async fn forward(&self, peer: &Peer, errand: Errand) -> Result<Served, Undelivered> {
        let relayed = match self.cluster.send(peer, errand, &self.outbound()).await {
            Ok(response) => self.relay(peer, response).await,
            Err(why) => Err(why),
        };
        // As `Load::bunch_up`, which does not count these calls.
        tokio::task::yield_now().await;
        match relayed {
            Ok(response) => Ok(Ok(response)),
            Err(Undelivered::Lost) if !self.is_repeatable() => Ok(self.unanswered().lost(peer)),
            Err(why) => Err(why),
        }
    }

    fn outbound(&self) -> Outbound<'_> {
        let (Line { method, uri, .. }, visit) = (self.line, &self.visit);
        let body = self.text.clone();
        Outbound { user: visit.caller.user(), method, uri, headers: &visit.headers, body }
    }

    fn unanswered(&self) -> Unanswered {
        Unanswered::of(self)
    }

    /// Whether it asks for a stream that no response ends.
    fn is_open_ended(&self) -> bool {
        self.line.method == Method::GET || self.method() == Some(wire::method::LISTEN)
    }

    /// Whether it starts no work at a server.
    fn is_repeatable(&self) -> bool {
        let is_work = |method| {
            crate::road::forwarded(method).is_some() || wire::method::is_about_task(method)
        };
        self.is_open_ended()
            || (matches!(self.line.route, Route::Mcp)
                && self.method().is_some_and(|it| !is_work(it)))
    }

    fn method(&self) -> Option<&str> {
        match &self.payload {
            Some(Payload::One(wire::Message::Request { method, .. })) => Some(method),
            _ => None,
        }
    }
}
