//! Trying a tool. The MCP endpoint serves the call, so it takes the one road.

use std::sync::Arc;

use axum::{
    Extension,
    body::HttpBody,
    http::{HeaderMap, Method, Uri, header},
    response::{IntoResponse, Response},
};
use gateway::{Endpoint, ShutOut, Trial};
use http_body_util::BodyExt;
use wire::{Json, Rope};

use super::{Routes, State};
use crate::{
    access::User,
    error::{Error, Result},
    input::Body,
    types::tools::ToolCall,
};

pub const PATH: &str = "/call";
const MAX_BODY: usize = 1 << 20;

pub fn routes() -> Routes {
    Routes::new().post(PATH, "Call a tool", call).taking_up_to(MAX_BODY)
}

/// What `/mcp` would answer.
pub struct McpAnswer(Response<gateway::Body>);

impl IntoResponse for McpAnswer {
    fn into_response(self) -> Response {
        let (mut head, body) = self.0.into_parts();
        // A replica that relays the answer tells it from a stream by this.
        if let Some(size) = body.size_hint().exact() {
            head.headers.insert(header::CONTENT_LENGTH, size.into());
        }
        let body = body.map_frame(|frame| frame.map_data(Rope::into_bytes));
        Response::from_parts(head, axum::body::Body::new(body))
    }
}

async fn call(
    gateway: State,
    Extension(endpoint): Extension<Arc<Endpoint>>,
    user: User,
    headers: HeaderMap,
    Body(call): Body<ToolCall>,
) -> Result<McpAnswer> {
    let (profile, uri) = (call.profile.as_deref(), Uri::from_static("/api/call"));
    let caller = user.caller_in(&gateway, profile).inspect_err(|why| {
        let (user, method, path) = (user.name(), &Method::POST, uri.path());
        gateway.record_refusal(&ShutOut { user, profile, method, path, headers: &headers }, why);
    })?;
    let arguments = Json::parse(call.arguments.get().to_owned()).ok().filter(Json::is_object);
    let trial = Trial {
        credential: caller.credential,
        profile,
        name: &call.name,
        arguments: arguments.ok_or(Error::Invalid(
            "the arguments must be a JSON object, nested no deeper than a message may be",
        ))?,
        uri,
        headers,
        body: Json::of(&call).into_bytes(),
    };
    Ok(McpAnswer(endpoint.try_tool(trial).await))
}
