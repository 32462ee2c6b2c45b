//! A tool call that came through the API, served as if a stateless client had sent it.

use std::{future::ready, sync::Arc};

use auth::Credential;
use bytes::Bytes;
use http::{HeaderMap, HeaderValue, Method, Response, Uri};
use wire::{Json, ListKind, Message, Object, Payload, Revision, headers, meta, method};

use super::{Body, Endpoint, Line, Refusal, Route, Visit};

pub struct Trial<'a> {
    pub credential: Credential,
    pub profile: Option<&'a str>,
    pub name: &'a str,
    pub arguments: Json,
    /// With `headers` and `body`, the POST as it came. Another replica is sent that, and so checks
    /// the caller's key or cookie for itself.
    pub uri: Uri,
    pub headers: HeaderMap,
    pub body: Bytes,
}

impl Endpoint {
    /// Answers as `/mcp` does. Dropping the future or the response cancels the call.
    pub async fn try_tool(self: &Arc<Self>, trial: Trial<'_>) -> Response<Body> {
        self.serve_trial(trial).await.unwrap_or_else(Response::from)
    }

    async fn serve_trial(self: &Arc<Self>, trial: Trial<'_>) -> Result<Response<Body>, Refusal> {
        let Trial { credential, profile, name, arguments, uri, headers, body } = trial;
        let line = Line { route: Route::Mcp, method: &Method::POST, uri: &uri };
        let mut visit = self.admit(credential, profile, line, headers)?;
        self.add_headers(&mut visit, name, &arguments).await;
        let payload = Payload::parse(request(name, arguments))?;
        let Some(cluster) = &self.gateway.cluster else {
            return self.serve_here(&visit, line, ready(Ok(payload))).await;
        };
        let hop = cluster.hop_of(visit.caller.user(), &visit.headers);
        Box::pin(self.take_to_venue(cluster, hop, visit, line, body, Some(payload))).await
    }

    async fn add_headers(&self, visit: &mut Visit, name: &str, arguments: &Json) {
        let own = &mut visit.headers;
        own.insert(headers::PROTOCOL_VERSION, HeaderValue::from_static(Revision::LATEST.as_str()));
        own.insert(headers::METHOD, HeaderValue::from_static(method::CALL_TOOL));
        own.insert(headers::NAME, headers::encode(name));
        let catalogue = self.gateway.settled_catalogue(&visit.caller).await;
        let tool = catalogue.find(ListKind::Tools, name);
        for header in tool.and_then(|it| it.entry.param_headers.as_deref()).unwrap_or_default() {
            if let Some(value) = header.value(arguments) {
                own.insert(&header.name, value);
            }
        }
    }
}

/// From a client that can answer no question, so that approvals go to the queue.
fn request(name: &str, arguments: Json) -> Bytes {
    let client = wire::implementation().object().unwrap_or_default();
    let meta = Object::new()
        .with(meta::PROTOCOL_VERSION, Revision::LATEST.to_json())
        .with(meta::CLIENT_CAPABILITIES, Json::EMPTY_OBJECT)
        .with(meta::CLIENT_INFO, client.with("name", "trunkline-console"))
        .with(meta::PROGRESS_TOKEN, 1_u64);
    let params =
        Object::new().with("name", name).with("arguments", arguments).with(meta::META, meta);
    Message::encode_request(Some(&Json::from(1_u64)), method::CALL_TOOL, &params).into_bytes()
}
