//! A client's request on its way from one replica to another. It keeps the client's credential, and
//! is admitted again where it arrives.

use std::time::Duration;

use bytes::Bytes;
use futures_util::future::join_all;
use http::{HeaderMap, HeaderName, Method, Request, Response, StatusCode, Uri, header};
use http_body_util::Full;
use hyper::body::Incoming;
use hyper_rustls::HttpsConnector;
use hyper_util::{
    client::legacy::{self, connect::HttpConnector},
    rt::{TokioExecutor, TokioTimer},
};
use tokio::time::{sleep, timeout};
use tokio_util::sync::CancellationToken;
use wire::User;

use super::{Cluster, Peer};

const HEADER: HeaderName = HeaderName::from_static("trunkline-hop");
const PURPOSE: &str = "hop";
/// Long enough for clocks that differ.
const LIFE_MS: i64 = 60_000;
const CONNECT_TIMEOUT: Duration = Duration::from_secs(2);
/// Far below `limits.client_timeout`: a request that crossed the peer's hanging up could not be resent.
const IDLE_TIMEOUT: Duration = Duration::from_secs(2);
/// Past any attempt to connect.
const LAST_CHANCE: Duration = CONNECT_TIMEOUT.saturating_add(Duration::from_millis(500));
const TELL_TIMEOUT: Duration = Duration::from_secs(2);

/// These belong to one connection.
const PER_CONNECTION: [HeaderName; 6] = [
    header::CONNECTION,
    header::CONTENT_LENGTH,
    header::EXPECT,
    header::TE,
    header::TRANSFER_ENCODING,
    header::UPGRADE,
];

pub type Client = legacy::Client<HttpsConnector<HttpConnector>, Full<Bytes>>;

pub fn client(tls: rustls::ClientConfig) -> Client {
    let mut tcp = HttpConnector::new();
    tcp.enforce_http(false);
    tcp.set_nodelay(true);
    tcp.set_connect_timeout(Some(CONNECT_TIMEOUT));
    let mut builder = legacy::Client::builder(TokioExecutor::new());
    builder.pool_timer(TokioTimer::new()).pool_idle_timeout(IDLE_TIMEOUT).build((tcp, tls).into())
}

/// What the sender wants of the receiver.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Errand {
    Serve,
    /// Serve it only if you know where its URI leads.
    Recognise,
    /// Every replica gets this one.
    Note,
}

/// How a request came.
pub enum Hop {
    Direct,
    Forwarded(Errand),
    /// Late, or meant for a replica that had this address before.
    Stale,
    Forged,
}

pub struct Outbound<'a> {
    pub user: &'a User,
    pub method: &'a Method,
    pub uri: &'a Uri,
    pub headers: &'a HeaderMap,
    pub body: Bytes,
}

#[derive(Debug, PartialEq, Eq)]
pub enum Undelivered {
    /// It did not run.
    Unreachable,
    /// It did not run.
    Misdirected,
    /// It may have run.
    Lost,
}

/// Says "not mine, and it did not run".
pub fn misdirected<B: Default>() -> Response<B> {
    let mut response = Response::default();
    *response.status_mut() = StatusCode::MISDIRECTED_REQUEST;
    response
}

impl Cluster {
    pub fn hop_of(&self, user: &User, headers: &HeaderMap) -> Hop {
        let Some(sealed) = headers.get(HEADER) else { return Hop::Direct };
        let open = || {
            let plain = self.sealer.open(PURPOSE, user, sealed.as_bytes())?;
            let (target, rest) = plain.split_first_chunk()?;
            let (until, errand) = rest.split_first_chunk()?;
            if *target != self.id.to_be_bytes() || i64::from_be_bytes(*until) < store::now_ms() {
                return Some(Hop::Stale);
            }
            let mut errands = [Errand::Serve, Errand::Recognise, Errand::Note].into_iter();
            errands.find(|it| errand == [*it as u8]).map(Hop::Forwarded)
        };
        open().unwrap_or(Hop::Forged)
    }

    /// Dropping the future or the response hangs up.
    pub async fn send(
        &self,
        peer: &Peer,
        errand: Errand,
        outbound: &Outbound<'_>,
    ) -> Result<Response<Incoming>, Undelivered> {
        let request = self.request(peer, errand, outbound).map_err(|_| Undelivered::Unreachable)?;
        match while_alive(&peer.gone, self.client.request(request)).await? {
            Ok(response) if response.status() == StatusCode::MISDIRECTED_REQUEST => {
                Err(Undelivered::Misdirected)
            }
            Ok(mut response) => {
                response.headers_mut().remove(header::CONNECTION);
                response.headers_mut().remove(header::TRANSFER_ENCODING);
                Ok(response)
            }
            Err(error) if error.is_connect() => {
                tracing::debug!(?error, address = &*peer.address, "cannot reach a replica");
                Err(Undelivered::Unreachable)
            }
            Err(_) => Err(Undelivered::Lost),
        }
    }

    /// Sends a message to all the others, those that are leaving too.
    pub async fn tell_all(&self, outbound: &Outbound<'_>) {
        let peers = self.peers();
        let telling = join_all(peers.iter().map(|peer| self.send(peer, Errand::Note, outbound)));
        let _ = timeout(TELL_TIMEOUT, telling).await;
    }

    fn request(
        &self,
        peer: &Peer,
        errand: Errand,
        Outbound { user, method, uri, headers, body }: &Outbound<'_>,
    ) -> http::Result<Request<Full<Bytes>>> {
        let path = uri.path_and_query().map_or("/", |path| path.as_str());
        let scheme = if peer.certificate.is_empty() { "http" } else { "https" };
        let url = format!("{scheme}://{}{path}", peer.address);
        let request = Request::builder().method(*method).uri(url);
        let mut request = request.body(Full::new(body.clone()))?;
        let until = store::now_ms() + LIFE_MS;
        let plain = [&peer.id.to_be_bytes()[..], &until.to_be_bytes(), &[errand as u8]].concat();
        let own = request.headers_mut();
        own.clone_from(headers);
        PER_CONNECTION.iter().for_each(|name| drop(own.remove(name)));
        own.insert(HEADER, self.sealer.seal(PURPOSE, user, &plain).try_into()?);
        Ok(request)
    }
}

/// A request that is under way as the lease ends may yet prove not to have run: its connection is
/// refused, or a successor at the same address turns it away.
async fn while_alive<T>(
    gone: &CancellationToken,
    sending: impl Future<Output = T>,
) -> Result<T, Undelivered> {
    if gone.is_cancelled() {
        return Err(Undelivered::Unreachable);
    }
    tokio::select! {
        biased;
        sent = sending => Ok(sent),
        () = async { gone.cancelled().await; sleep(LAST_CHANCE).await } => Err(Undelivered::Lost),
    }
}

#[cfg(test)]
mod tests {
    use std::future::pending;

    use super::*;

    #[tokio::test(start_paused = true)]
    async fn the_end_of_a_lease_loses_only_a_request_whose_fate_stays_unknown() {
        let gone = CancellationToken::new();
        let refused = async {
            gone.cancel();
            sleep(CONNECT_TIMEOUT).await;
            "refused"
        };
        let (silent, refused) =
            tokio::join!(biased; while_alive(&gone, pending::<()>()), while_alive(&gone, refused));
        assert_eq!((silent, refused), (Err(Undelivered::Lost), Ok("refused")));
        assert_eq!(while_alive(&gone, async { "sent" }).await, Err(Undelivered::Unreachable));
    }
}
