//! A request as either era wants it, written straight from the call with no copy in between.

use http::{HeaderMap, HeaderValue};
use telemetry::otlp;
use wire::{
    Era, Json, Object, Revision, Rope,
    call::{Call, Round},
    headers, meta,
};

use crate::transport::Outgoing;

pub(super) struct Request<'a> {
    pub call: &'a Call,
    /// `None` in the handshake era.
    pub stamp: Option<Stamp<'a>>,
}

/// What a stateless request says in place of a session.
pub(super) struct Stamp<'a> {
    pub revision: Revision,
    pub client_info: &'a Json,
    pub capabilities: Json,
    pub round: Option<&'a Round>,
}

impl Outgoing for Request<'_> {
    fn method(&self) -> &'static str {
        self.call.method
    }

    fn era(&self) -> Era {
        if self.stamp.is_some() { Era::Stateless } else { Era::Handshake }
    }

    fn body(&self, id: u64) -> Rope {
        let Self { call, stamp } = self;
        let mut digits = itoa::Buffer::new();
        let id = digits.format(id).as_bytes();
        let mut out = Rope::new();
        for piece in [br#"{"jsonrpc":"2.0","id":"#, id, br#","method":""#, call.method.as_bytes()] {
            out.push(piece);
        }
        out.push(br#"","params":"#);
        let mut params = Members::open(&mut out, &call.params);
        if let Some(round) = stamp.as_ref().and_then(|stamp| stamp.round) {
            params.add("inputResponses", round.responses.as_ref());
            params.add("requestState", round.state.as_ref());
        }
        params.add("task", call.as_task.as_ref().filter(|_| stamp.is_none()));
        if stamp.is_some() || call.wants_progress || !call.meta.is_empty() {
            let mut members = Members::open(params.key(meta::META), &call.meta);
            if call.wants_progress {
                members.key(meta::PROGRESS_TOKEN).push(id);
            }
            if let Some(stamp) = stamp {
                let level = call.log_level.map(|level| Json::from(level.as_str()));
                members.add(meta::PROTOCOL_VERSION, Some(&stamp.revision.to_json()));
                members.add(meta::CLIENT_INFO, Some(stamp.client_info));
                members.add(meta::CLIENT_CAPABILITIES, Some(&stamp.capabilities));
                members.add(meta::LOG_LEVEL, level.as_ref());
            }
            out.push(b"}");
        }
        out.push(b"}}");
        out
    }

    fn add_headers(&self, map: &mut HeaderMap) {
        if otlp::is_tracing() {
            add_trace_context(&self.call.meta, map);
        }
        let Self { call, stamp: Some(stamp) } = self else { return };
        map.insert(headers::PROTOCOL_VERSION, HeaderValue::from_static(stamp.revision.as_str()));
        map.insert(headers::METHOD, HeaderValue::from_static(call.method));
        if let Some(name) = headers::name_member(call.method).and_then(|key| call.params.str(key)) {
            map.insert(headers::NAME, headers::encode(&name));
        }
        if let Some(mirrored) = &call.param_headers
            && let Some(arguments) = call.params.get("arguments")
        {
            let header =
                |one: &headers::ParamHeader| Some((one.name.clone(), one.value(&arguments)?));
            for (name, value) in mirrored.iter().filter_map(header) {
                // The operator's own header is not for an argument to replace.
                map.entry(name).or_insert(value);
            }
        }
    }
}

/// For proxies, and servers that trace HTTP and not MCP.
fn add_trace_context(meta: &Object, map: &mut HeaderMap) {
    for key in [otlp::TRACEPARENT, otlp::TRACESTATE] {
        let value =
            meta.str(key).filter(|it| it.is_ascii() && it.len() <= otlp::LONGEST_TRACESTATE);
        if let Some(value) = value.and_then(|value| HeaderValue::from_str(&value).ok()) {
            map.entry(key).or_insert(value);
        }
    }
}

/// An object that is still open for more members.
struct Members<'a> {
    out: &'a mut Rope,
    is_empty: bool,
}

impl<'a> Members<'a> {
    fn open(out: &'a mut Rope, first: &Object) -> Self {
        out.push(b"{");
        first.write_members(out);
        Self { out, is_empty: first.is_empty() }
    }

    fn key(&mut self, key: &str) -> &mut Rope {
        self.out.push(if std::mem::take(&mut self.is_empty) { b"\"" } else { b",\"" });
        self.out.push(key.as_bytes());
        self.out.push(b"\":");
        self.out
    }

    fn add(&mut self, key: &str, value: Option<&Json>) {
        if let Some(value) = value {
            value.write(self.key(key));
        }
    }
}

#[cfg(test)]
mod tests {
    use wire::{call::LogLevel, method};

    use super::*;

    fn body(request: &Request<'_>) -> Json {
        Json::parse(request.body(7).into_bytes()).unwrap()
    }

    #[test]
    fn a_handshake_request_adds_nothing_but_our_progress_token() {
        let mut call = Call::new(method::PING, Object::new());
        let start = r#"{"jsonrpc":"2.0","id":7,"method":"ping","params":"#;
        assert_eq!(body(&Request { call: &call, stamp: None }).text(), format!("{start}{{}}}}"));
        call.wants_progress = true;
        let params = body(&Request { call: &call, stamp: None }).at(&["params"]).unwrap();
        assert_eq!(params.text(), r#"{"_meta":{"progressToken":7}}"#);
    }

    #[test]
    fn a_stateless_request_is_stamped_in_body_and_headers() {
        let mut call = Call::new(method::CALL_TOOL, Object::new().with("name", "é"));
        call.meta.set("traceparent", "00");
        call.log_level = Some(LogLevel::Info);
        let round = Round { responses: None, state: Some("s".into()) };
        let (revision, capabilities) = (Revision::LATEST, Json::EMPTY_OBJECT);
        let stamp = Some(Stamp {
            revision,
            client_info: &Json::EMPTY_OBJECT,
            capabilities,
            round: Some(&round),
        });
        let request = Request { call: &call, stamp };

        let params = body(&request).at(&["params"]).unwrap();
        assert_eq!(params.at(&["requestState"]), round.state);
        assert_eq!(params.at(&[meta::META, "traceparent"]), Some("00".into()));
        assert_eq!(params.at(&[meta::META, meta::LOG_LEVEL]), Some("info".into()));
        assert_eq!(params.at(&[meta::META, meta::PROTOCOL_VERSION]), Some(revision.to_json()));
        let mut map = HeaderMap::new();
        request.add_headers(&mut map);
        assert_eq!(map[headers::METHOD], "tools/call");
        assert_eq!(map[headers::NAME], "=?base64?w6k=?=");
    }
}
