//! Opening a connection, and finding out which transport and era a server speaks.

use std::{pin::pin, time::Duration};

use config::HttpTransport;
use tokio::time::timeout;
use tracing::Instrument;
use wire::{Era, Json, Message, Object, Revision, RpcError, call::Call, code, meta, method};

use super::{
    Connection, OwnedPeer,
    peer::{Patience, Peer},
    plan::{Address, Plan},
    request::{Request, Stamp},
};
use crate::{
    Offer, Transport,
    fault::Fault,
    transport::{Endpoint, Link, Streamable, sse::Poster, stdio},
};

/// How long `server/discover` has to itself, and `initialize` to show that it was served as well.
const SILENCE: Duration = Duration::from_millis(750);

/// The most that is kept of each thing that a server says about itself. Every connection holds a copy.
const GREETING_MEMBER: usize = 1 << 20;

/// What is remembered of a server, so that later connections skip the probe.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Dialect {
    pub transport: Transport,
    pub era: Era,
}

#[derive(Clone, Copy)]
enum Approach {
    Probe,
    Discover,
    Initialize(Revision),
}

/// What `server/discover` showed.
enum Discovery {
    Stateless(Box<Offer>),
    /// The newest revision that is worth asking for in `initialize`.
    Handshake(Revision),
}

/// The caller bounds how long this takes.
pub(crate) async fn open(plan: &Plan, known: Option<Dialect>) -> Result<Connection, Fault> {
    let approach = match (plan.config.protocol, known.map(|known| known.era)) {
        (Some(pinned), _) if pinned.era() == Era::Handshake => Approach::Initialize(pinned),
        (Some(_), _) | (None, Some(Era::Stateless)) => Approach::Discover,
        (None, Some(Era::Handshake)) => Approach::Initialize(Revision::LATEST_HANDSHAKE),
        (None, None) => Approach::Probe,
    };
    let (peer, greeting) = match plan.address()? {
        Address::Program(program) => open_stdio(plan, &program, approach).await?,
        Address::Endpoint(endpoint, pinned) => {
            let pinned = pinned.map(|pinned| match pinned {
                HttpTransport::Streamable => Transport::Http,
                HttpTransport::Sse => Transport::Sse,
            });
            let transport = pinned.or(known.map(|known| known.transport));
            open_http(plan, &endpoint, transport, approach).await?
        }
    };
    if greeting.revision.era() == Era::Handshake {
        if let Link::Http(http) = &peer.link {
            http.set_revision(greeting.revision);
        }
        peer.link.send(Message::encode_request(None, method::INITIALIZED, &Object::new())).await?;
    }
    Ok(Connection::new(peer, greeting, plan))
}

async fn open_stdio(
    plan: &Plan,
    program: &stdio::Program,
    mut approach: Approach,
) -> Result<(OwnedPeer, Offer), Fault> {
    loop {
        // An earlier process may be the only writer of its files.
        plan.tasks.wait().await;
        let (private, limit) = (&plan.settings.private, plan.settings.max_message);
        let (input, process) = stdio::spawn(&plan.config.name, program, private, limit)?;
        let peer = OwnedPeer(Peer::new(Link::Stdio(input), plan));
        let is_probe = matches!(approach, Approach::Probe);
        let running = process.run(peer.0.clone(), peer.ended.clone(), plan.stderr.clone());
        plan.tasks.spawn(running.in_current_span());
        approach = match greet(&peer, approach).await {
            Ok(Greeted::Once(greeting)) => return Ok((peer, *greeting)),
            // A process that served both openings may now be in either era.
            Ok(Greeted::Twice(_)) => Approach::Discover,
            // Some servers exit on a method that they do not know.
            Err(Fault::Lost(_) | Fault::SessionGone) if is_probe => {
                Approach::Initialize(Revision::LATEST_HANDSHAKE)
            }
            Err(Fault::SessionGone) => return Err(peer.closed().await),
            Err(fault) => return Err(fault),
        };
    }
}

async fn open_http(
    plan: &Plan,
    endpoint: &Endpoint,
    transport: Option<Transport>,
    approach: Approach,
) -> Result<(OwnedPeer, Offer), Fault> {
    if transport == Some(Transport::Sse) {
        return open_sse(plan, endpoint, approach).await;
    }
    let link = Link::Http(Streamable::new(endpoint, plan.settings.max_message)?.into());
    let peer = OwnedPeer(Peer::new(link, plan));
    let refusal = match greet(&peer, approach).await {
        Ok(Greeted::Once(greeting) | Greeted::Twice(greeting)) => return Ok((peer, *greeting)),
        Err(fault) => fault,
    };
    let may_be_sse = match &refusal {
        Fault::Status(status) => matches!(status.as_u16(), 400 | 404 | 405),
        other => *other == Fault::SessionGone,
    };
    if !may_be_sse || transport.is_some() || matches!(approach, Approach::Discover) {
        return Err(refusal);
    }
    open_sse(plan, endpoint, approach).await.map_err(|fault| match fault {
        Fault::Status(status) if matches!(status.as_u16(), 401 | 403) => fault,
        Fault::Status(_) => refusal,
        other => other,
    })
}

async fn open_sse(
    plan: &Plan,
    endpoint: &Endpoint,
    approach: Approach,
) -> Result<(OwnedPeer, Offer), Fault> {
    let poster = Poster::new(endpoint, plan.settings.max_message)?;
    let peer = OwnedPeer(Peer::new(Link::Sse(poster.clone()), plan));
    plan.tasks.spawn(poster.run(peer.0.clone(), peer.ended.clone()).in_current_span());
    let revision = match approach {
        Approach::Initialize(revision) => revision,
        Approach::Probe | Approach::Discover => Revision::LATEST_HANDSHAKE,
    };
    match initialize(&peer, revision).await {
        Err(Fault::SessionGone) => Err(peer.closed().await),
        greeting => Ok((peer, *greeting?)),
    }
}

enum Greeted {
    Once(Box<Offer>),
    /// It answered `server/discover`, which this is from, and `initialize` too.
    Twice(Box<Offer>),
}

async fn greet(peer: &Peer, approach: Approach) -> Result<Greeted, Fault> {
    let mut discovering = pin!(discover(peer));
    let discovery = match approach {
        Approach::Initialize(revision) => Discovery::Handshake(revision),
        Approach::Discover => match discovering.await? {
            Discovery::Handshake(_) => {
                return Err(Fault::Unavailable(format!("it does not speak {}", Revision::LATEST)));
            }
            stateless => stateless,
        },
        Approach::Probe => match timeout(SILENCE, &mut discovering).await {
            Ok(discovery) => discovery?,
            Err(_) => return race(peer, discovering).await,
        },
    };
    match discovery {
        Discovery::Stateless(greeting) => Ok(Greeted::Once(greeting)),
        Discovery::Handshake(revision) => initialize(peer, revision).await.map(Greeted::Once),
    }
}

/// Silence may mean an old server or one that is still starting, so both openings are left to run.
async fn race(
    peer: &Peer,
    discovering: impl Future<Output = Result<Discovery, Fault>>,
) -> Result<Greeted, Fault> {
    let mut discovering = pin!(discovering);
    let mut initializing = pin!(initialize(peer, Revision::LATEST_HANDSHAKE));
    tokio::select! {
        biased;
        discovery = &mut discovering => match discovery {
            Ok(Discovery::Stateless(greeting)) => match timeout(SILENCE, initializing).await {
                Ok(Ok(_)) => Ok(Greeted::Twice(greeting)),
                _ => Ok(Greeted::Once(greeting)),
            },
            _ => initializing.await.map(Greeted::Once),
        },
        initialized = &mut initializing => match initialized {
            Ok(greeting) => Ok(Greeted::Once(greeting)),
            Err(fault) => match timeout(SILENCE * 4, discovering).await {
                Ok(Ok(Discovery::Stateless(greeting))) => Ok(Greeted::Once(greeting)),
                _ => Err(fault),
            },
        },
    }
}

async fn discover(peer: &Peer) -> Result<Discovery, Fault> {
    let call = Call::new(method::DISCOVER, Object::new());
    let capabilities = peer.relay.for_lists();
    let stamp = Some(Stamp {
        revision: Revision::LATEST,
        client_info: &peer.client_info,
        capabilities,
        round: None,
    });
    let request = Request { call: &call, stamp };
    let mut answer = peer.request(&request, None, Patience::ENDLESS).await;
    let is_worth_repeating = match &answer {
        Ok(Err(error)) => matches!(newest(supported(error)), Ok(Some(Revision::LATEST))),
        Err(Fault::Status(status)) => status.is_server_error(),
        _ => false,
    };
    if is_worth_repeating {
        answer = peer.request(&request, None, Patience::ENDLESS).await;
    }
    let revision = match answer {
        Ok(Ok(result)) => match newest(result.get("supportedVersions"))? {
            Some(revision) if revision.era() == Era::Stateless => {
                return Ok(Discovery::Stateless(greeting(peer, revision, &result)));
            }
            older => older,
        },
        Ok(Err(error)) => newest(supported(&error))?,
        Err(fault) if proves_nothing(&fault, peer.link.transport()) => return Err(fault),
        Err(_) => None,
    };
    Ok(Discovery::Handshake(revision.unwrap_or(Revision::LATEST).min(Revision::LATEST_HANDSHAKE)))
}

/// Whether a failed probe says nothing about the era. A 500 that repeats is let through, since
/// that is how some servers meet a method that they do not know.
fn proves_nothing(fault: &Fault, transport: Transport) -> bool {
    match fault {
        Fault::Status(status) => matches!(status.as_u16(), 401 | 408 | 429 | 502..),
        Fault::Lost(_) => transport == Transport::Stdio,
        Fault::Unavailable(_) | Fault::NotConnected => true,
        _ => false,
    }
}

fn supported(error: &RpcError) -> Option<Json> {
    error.data().filter(|_| error.code() == Some(code::UNSUPPORTED_VERSION))?.at(&["supported"])
}

/// The newest revision that we share with a server, if it named any.
fn newest(versions: Option<Json>) -> Result<Option<Revision>, Fault> {
    let named = versions.and_then(|versions| versions.items()).unwrap_or_default();
    match named.iter().filter_map(|version| version.as_str()?.parse().ok()).max() {
        None if !named.is_empty() => Err(unknown_revision(&Json::array(named))),
        shared => Ok(shared),
    }
}

fn unknown_revision(named: &Json) -> Fault {
    Fault::Unavailable(format!("it speaks no revision that we know, only {:.200}", named.text()))
}

async fn initialize(peer: &Peer, revision: Revision) -> Result<Box<Offer>, Fault> {
    let params = Object::new()
        .with("protocolVersion", revision.to_json())
        .with("capabilities", peer.relay.for_session())
        .with("clientInfo", &peer.client_info);
    let request = Request { call: &Call::new(method::INITIALIZE, params), stamp: None };
    let result = peer.request(&request, None, Patience::ENDLESS).await?.map_err(|error| {
        // Its words may quote our settings, so they go to the operator alone.
        peer.stderr.push(format!("it refused to initialize: {error}\n").as_bytes());
        let code = error.code().unwrap_or_default();
        Fault::Unavailable(format!("it refused to initialize (error {code})"))
    })?;
    let named = result.get("protocolVersion").unwrap_or(revision.to_json());
    let agreed: Option<Revision> = named.as_str().and_then(|named| named.parse().ok());
    let agreed = agreed.ok_or_else(|| unknown_revision(&named))?;
    Ok(greeting(peer, agreed.min(Revision::LATEST_HANDSHAKE), &result))
}

fn greeting(peer: &Peer, revision: Revision, result: &Object) -> Box<Offer> {
    let kept = |member: &str, value: Option<Json>| {
        let value = value?;
        if value.as_bytes().len() > GREETING_MEMBER {
            tracing::warn!("left out its {member}: over {GREETING_MEMBER} bytes");
            return None;
        }
        Some(value.detached())
    };
    let member = |name| kept(name, result.get(name));
    let info = result.object(meta::META).and_then(|meta| meta.get(meta::SERVER_INFO));
    let info = kept("serverInfo", info.or_else(|| result.get("serverInfo")));
    Box::new(Offer {
        revision,
        transport: peer.link.transport(),
        capabilities: member("capabilities").and_then(|it| it.object()).unwrap_or_default(),
        info: info.filter(Json::is_object),
        instructions: member("instructions").and_then(|text| text.as_str().map(String::from)),
        origin: peer.origin.clone(),
        lists: Default::default(),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_newest_shared_revision_is_chosen() {
        let of = |versions| newest(Some(Json::from_static(versions)));
        let mixed = r#"["2025-03-26","2099-01-01","2025-06-18"]"#;
        assert_eq!(of(mixed), Ok(Some(Revision::V2025_06_18)));
        assert_eq!(of("[]"), Ok(None));
        assert!(of(r#"["2099-01-01"]"#).is_err());
    }
}
