//! Recognises a stateless request, and checks its `_meta` and its headers.

use std::sync::Arc;

use http::HeaderMap;
use wire::{
    ClientCapabilities, Era, Json, Message, Object, Revision, RpcError,
    call::Client,
    code,
    headers::{self, HeaderMismatch},
    meta, method,
};

use crate::endpoint::exchange::{self, Audience};

pub fn is_stateless(headers: &HeaderMap, message: &Message) -> bool {
    let named = headers.get(headers::PROTOCOL_VERSION);
    if named.is_some_and(|version| version == Revision::LATEST.as_str()) {
        // Some clients open a session while naming the newest revision they know.
        return !matches!(message, Message::Request { method, params, .. }
            if method == method::INITIALIZE && params.contains("protocolVersion"));
    }
    match message {
        Message::Request { method, params, .. } if !headers.contains_key(headers::SESSION_ID) => {
            method == method::DISCOVER
                || params
                    .object(meta::META)
                    .is_some_and(|meta| meta.contains(meta::PROTOCOL_VERSION))
        }
        _ => false,
    }
}

pub struct Request {
    /// Without `_meta`.
    pub params: Object,
    pub meta: Object,
    pub client: Arc<Client>,
    pub audience: Audience,
}

impl Request {
    pub fn check(headers: &HeaderMap, method: &str, mut params: Object) -> Result<Self, RpcError> {
        let meta = exchange::take_meta(&mut params);
        let missing = |key| exchange::invalid_params(format!("_meta lacks {key}"));
        let version =
            meta.str(meta::PROTOCOL_VERSION).ok_or_else(|| missing(meta::PROTOCOL_VERSION))?;
        let capabilities = meta.get(meta::CLIENT_CAPABILITIES).filter(Json::is_object);
        let capabilities =
            ClientCapabilities(capabilities.ok_or_else(|| missing(meta::CLIENT_CAPABILITIES))?);

        headers::expect(headers, &headers::PROTOCOL_VERSION, &version).map_err(mismatch)?;
        if !version.parse().is_ok_and(|revision: Revision| revision.era() == Era::Stateless) {
            return Err(unsupported(&version));
        }
        headers::expect(headers, &headers::METHOD, method).map_err(mismatch)?;
        if let Some(name) = headers::name_member(method).and_then(|member| params.str(member)) {
            headers::expect(headers, &headers::NAME, &name).map_err(mismatch)?;
        }

        let log_level = meta.get(meta::LOG_LEVEL).filter(|level| !level.is_null());
        let audience =
            Audience::new(&meta, log_level.as_ref().map(exchange::log_level).transpose()?);
        let client = Arc::new(Client {
            id: Client::sessionless_id(fastrand::u64(..)),
            info: meta.get(meta::CLIENT_INFO),
            capabilities,
        });
        Ok(Self { params, meta, client, audience })
    }
}

pub fn mismatch(mismatch: HeaderMismatch) -> RpcError {
    RpcError::new(code::HEADER_MISMATCH, format!("Header mismatch: {mismatch}"))
}

fn unsupported(requested: &str) -> RpcError {
    // Earlier revisions are spoken too, but only after `initialize`.
    let supported =
        Revision::ALL.into_iter().rev().filter(|revision| revision.as_str() != requested);
    let data = Object::new()
        .with("supported", Json::array(supported.map(Revision::to_json)))
        .with("requested", requested);
    RpcError::new(code::UNSUPPORTED_VERSION, "Unsupported protocol version").with_data(data)
}
