//! Every way in which the endpoint turns a request away, and the response for each.

use http::{HeaderValue, Response, StatusCode, header};
use wire::{Json, Message, MessageError, RpcError, code};

use super::{Body, reply::json};
use crate::{TurnedAway, load::Full};

#[derive(Debug, thiserror::Error)]
pub enum Refusal {
    #[error(transparent)]
    Door(#[from] TurnedAway),
    #[error("There is no such endpoint.")]
    NoSuchEndpoint,
    #[error("This key may not use this endpoint.")]
    NotAdmitted,
    #[error("This key works only at /mcp/<profile>, for these profiles: {0}.")]
    Confined(String),
    #[error("This endpoint takes only {0}.")]
    Method(&'static str),
    #[error("The message is larger than max_message ({limit} bytes). The call did not run.")]
    TooLarge { limit: usize },
    #[error(
        "Other large messages fill limits.bytes_in_flight, or your share of it. The call did not run; try again shortly."
    )]
    NoRoom,
    #[error("{0}. Try again shortly.")]
    Full(#[from] Full),
    #[error("The gateway has too many connections (limits.client_connections). Try again shortly.")]
    Crowded,
    #[error("The URL and headers are larger than limits.header_size ({limit} bytes).")]
    LargeHeaders { limit: usize },
    #[error("The body is compressed. Send it without a Content-Encoding.")]
    Encoded,
    #[error("The body did not arrive within limits.client_timeout.")]
    SlowBody,
    #[error("The body was cut off.")]
    BrokenBody,
    #[error(transparent)]
    Malformed(#[from] MessageError),
    #[error(
        "The header Mcp-Session-Id is missing. Send initialize first, or use revision 2026-07-28."
    )]
    NoSession { id: Option<Json> },
    #[error("The session is unknown or has ended. Send initialize again.")]
    UnknownSession { id: Option<Json> },
    #[error("MCP-Protocol-Version names a revision that this gateway does not speak.")]
    UnknownRevision { id: Option<Json> },
    #[error("Only revisions up to 2025-03-26 have batches.")]
    Batch,
    #[error("The header Trunkline-Hop is for replicas only.")]
    ForgedHop,
    #[error("No replica can serve this now. Try again shortly.")]
    NoReplica,
}

impl Refusal {
    fn status(&self) -> StatusCode {
        match self {
            Self::Door(turned_away) => turned_away.status(),
            Self::NoSuchEndpoint | Self::UnknownSession { .. } => StatusCode::NOT_FOUND,
            Self::NotAdmitted | Self::Confined(_) | Self::ForgedHop => StatusCode::FORBIDDEN,
            Self::Method(_) => StatusCode::METHOD_NOT_ALLOWED,
            Self::TooLarge { .. } | Self::Malformed(MessageError::LongBatch) => {
                StatusCode::PAYLOAD_TOO_LARGE
            }
            Self::NoRoom | Self::Crowded | Self::NoReplica => StatusCode::SERVICE_UNAVAILABLE,
            Self::Full(_) => StatusCode::TOO_MANY_REQUESTS,
            Self::LargeHeaders { .. } => StatusCode::REQUEST_HEADER_FIELDS_TOO_LARGE,
            Self::Encoded => StatusCode::UNSUPPORTED_MEDIA_TYPE,
            Self::SlowBody => StatusCode::REQUEST_TIMEOUT,
            Self::BrokenBody
            | Self::Malformed(_)
            | Self::NoSession { .. }
            | Self::UnknownRevision { .. }
            | Self::Batch => StatusCode::BAD_REQUEST,
        }
    }

    fn id(&self) -> Option<&Json> {
        match self {
            Self::Malformed(error) => error.id(),
            Self::NoSession { id } | Self::UnknownSession { id } | Self::UnknownRevision { id } => {
                id.as_ref()
            }
            _ => None,
        }
    }
}

impl From<Refusal> for Response<Body> {
    fn from(refusal: Refusal) -> Self {
        let error = match &refusal {
            Refusal::Malformed(error) => error.into(),
            other => RpcError::new(code::INVALID_REQUEST, other),
        };
        let message = Message::encode_response(refusal.id().unwrap_or(&Json::NULL), &Err(error));
        let mut response = json(refusal.status(), message);
        let (name, value) = match refusal {
            Refusal::Door(TurnedAway::CutOff) => (header::RETRY_AFTER, "1"),
            Refusal::Door(turned_away) => match turned_away.challenge() {
                Some(challenge) => (header::WWW_AUTHENTICATE, challenge),
                None => return response,
            },
            Refusal::NoRoom | Refusal::Crowded | Refusal::NoReplica | Refusal::Full(_) => {
                (header::RETRY_AFTER, "1")
            }
            Refusal::Method(allowed) => (header::ALLOW, allowed),
            _ => return response,
        };
        response.headers_mut().insert(name, HeaderValue::from_static(value));
        response
    }
}
