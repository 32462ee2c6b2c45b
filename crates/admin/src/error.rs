//! Why a request failed, and the one place where that becomes a response.

use auth::KeyError;
use axum::{
    Extension, Json,
    extract::rejection::{JsonRejection, PathRejection, QueryRejection},
    http::{StatusCode, header},
    response::{AppendHeaders, IntoResponse, Response},
};
use config::ConfigError;
use gateway::{AccountError, ApprovalError, ControlError, ExplainError, Full, TurnedAway};

use crate::{
    record::ErrorCode,
    types::{ErrorBody, ErrorDetail},
};

pub type Result<T> = std::result::Result<T, Error>;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    TurnedAway(#[from] TurnedAway),
    #[error("a change by cookie must come from the gateway's own pages")]
    OtherSite,
    #[error("only an admin may {0}")]
    NotAdmin(&'static str),
    #[error(
        "a key that is confined to profiles may use only its keys, and the tools of those profiles"
    )]
    Confined,
    #[error("you can use no profile named {0:?}")]
    NoSuchProfile(String),
    #[error("you are offered no tool named {0:?}")]
    NoSuchTool(String),
    #[error("the API has no such path")]
    NoSuchPath,
    #[error("you have no connected app with this id")]
    UnknownGrant,
    #[error("this path does not take that method")]
    WrongMethod,
    #[error("{}", .0.body_text())]
    Path(#[from] PathRejection),
    #[error("{}", .0.body_text())]
    Query(#[from] QueryRejection),
    #[error("{}", .0.body_text())]
    Body(#[from] JsonRejection),
    #[error("the body did not arrive in time")]
    SlowBody,
    #[error(transparent)]
    Full(#[from] Full),
    #[error("{0}")]
    Invalid(&'static str),
    #[error(transparent)]
    Account(#[from] AccountError),
    #[error(transparent)]
    Approval(#[from] ApprovalError),
    #[error(transparent)]
    Control(#[from] ControlError),
    #[error(transparent)]
    Explain(#[from] ExplainError),
    #[error(transparent)]
    Panicked(#[from] tokio::task::JoinError),
}

impl Error {
    fn trouble(&self) -> Option<&'static str> {
        match self {
            Self::Approval(ApprovalError::Store(error))
            | Self::Account(AccountError::Store(error))
            | Self::Control(ControlError::Store(error))
            | Self::Explain(ExplainError::Store(error)) => error.trouble(),
            _ => None,
        }
    }

    fn kind(&self) -> (StatusCode, &'static str) {
        match self {
            Self::TurnedAway(why @ TurnedAway::Host(_)) => (why.status(), "wrong_host"),
            Self::TurnedAway(why @ TurnedAway::Origin(_)) => (why.status(), "wrong_origin"),
            Self::TurnedAway(why @ TurnedAway::CutOff) => (why.status(), "no_database"),
            Self::TurnedAway(why) => (why.status(), "unauthorized"),
            Self::OtherSite => (StatusCode::FORBIDDEN, "wrong_origin"),
            Self::NotAdmin(_) => (StatusCode::FORBIDDEN, "not_admin"),
            Self::Confined => (StatusCode::FORBIDDEN, "confined"),
            Self::NoSuchProfile(_) => (StatusCode::NOT_FOUND, "unknown_profile"),
            Self::NoSuchTool(_) => (StatusCode::NOT_FOUND, "unknown_tool"),
            Self::NoSuchPath => (StatusCode::NOT_FOUND, "not_found"),
            Self::UnknownGrant => (StatusCode::NOT_FOUND, "unknown_grant"),
            Self::WrongMethod => (StatusCode::METHOD_NOT_ALLOWED, "wrong_method"),
            Self::Body(why) if why.status() == StatusCode::PAYLOAD_TOO_LARGE => {
                (why.status(), "too_large")
            }
            Self::Body(why @ JsonRejection::MissingJsonContentType(_)) => {
                (why.status(), "not_json")
            }
            Self::Body(_) | Self::Path(_) | Self::Query(_) | Self::Invalid(_) => {
                (StatusCode::BAD_REQUEST, "bad_request")
            }
            Self::SlowBody => (StatusCode::REQUEST_TIMEOUT, "slow_body"),
            Self::Full(_) => (StatusCode::TOO_MANY_REQUESTS, "too_many_streams"),
            Self::Approval(ApprovalError::NotWaiting(_)) => (StatusCode::NOT_FOUND, "not_waiting"),
            Self::Approval(ApprovalError::NotApprover) => (StatusCode::FORBIDDEN, "not_approver"),
            Self::Approval(ApprovalError::Store(_)) => {
                (StatusCode::INTERNAL_SERVER_ERROR, "store_failed")
            }
            Self::Account(error) => account_kind(error),
            Self::Control(error) => control_kind(error),
            Self::Explain(ExplainError::UnknownProfile(_)) => {
                (StatusCode::NOT_FOUND, "unknown_profile")
            }
            Self::Explain(ExplainError::UnknownTool(_)) => (StatusCode::NOT_FOUND, "unknown_tool"),
            Self::Explain(ExplainError::Store(_)) => {
                (StatusCode::INTERNAL_SERVER_ERROR, "store_failed")
            }
            Self::Explain(_) => (StatusCode::BAD_REQUEST, "bad_request"),
            Self::Panicked(_) => (StatusCode::INTERNAL_SERVER_ERROR, "internal"),
        }
    }
}

pub fn account_kind(error: &AccountError) -> (StatusCode, &'static str) {
    match error {
        AccountError::NoSuchServer(_) => (StatusCode::NOT_FOUND, "unknown_server"),
        AccountError::NeedsAdmin(_) => (StatusCode::FORBIDDEN, "not_admin"),
        AccountError::Store(_) => (StatusCode::INTERNAL_SERVER_ERROR, "store_failed"),
        _ => (StatusCode::BAD_REQUEST, "bad_request"),
    }
}

fn control_kind(error: &ControlError) -> (StatusCode, &'static str) {
    match error {
        ControlError::UnknownServer(_) => (StatusCode::NOT_FOUND, "unknown_server"),
        ControlError::UnknownProfile(_) => (StatusCode::NOT_FOUND, "unknown_profile"),
        ControlError::Disabled(_) => (StatusCode::CONFLICT, "server_disabled"),
        ControlError::AwaitingApproval(_) => (StatusCode::CONFLICT, "awaiting_approval"),
        ControlError::NeedsNoApproval(_) => (StatusCode::CONFLICT, "needs_no_approval"),
        ControlError::ChangedSinceShown(_) | ControlError::NotWithheld(_) => {
            (StatusCode::CONFLICT, "changed_since_shown")
        }
        ControlError::NotSavable => (StatusCode::BAD_REQUEST, "not_savable"),
        ControlError::AnonymousOffLoopback => (StatusCode::CONFLICT, "anonymous_off_loopback"),
        ControlError::Config(ConfigError::Unwritable { .. } | ConfigError::Gone { .. }) => {
            (StatusCode::CONFLICT, "not_saved")
        }
        ControlError::Config(_) => (StatusCode::UNPROCESSABLE_ENTITY, "invalid_config"),
        ControlError::Key(error) => key_kind(error),
        ControlError::Store(_) => (StatusCode::INTERNAL_SERVER_ERROR, "store_failed"),
    }
}

fn key_kind(error: &KeyError) -> (StatusCode, &'static str) {
    match error {
        KeyError::NoKey => (StatusCode::FORBIDDEN, "needs_key"),
        KeyError::Wider(_) => (StatusCode::FORBIDDEN, "not_admin"),
        KeyError::UserName(_) | KeyError::Invalid(_) => (StatusCode::BAD_REQUEST, "bad_request"),
        KeyError::UnknownProfile(_) => (StatusCode::NOT_FOUND, "unknown_profile"),
        KeyError::Unknown => (StatusCode::NOT_FOUND, "unknown_key"),
        KeyError::Clash(..) => (StatusCode::CONFLICT, "user_clash"),
        KeyError::TooMany => (StatusCode::CONFLICT, "too_many_keys"),
        KeyError::Configured => (StatusCode::CONFLICT, "key_in_config"),
    }
}

impl IntoResponse for Error {
    fn into_response(self) -> Response {
        let (status, code) = self.kind();
        // The cause may name paths, and the caller need not be an admin.
        let message = if status == StatusCode::INTERNAL_SERVER_ERROR {
            tracing::error!(cause = ?self.to_string(), "an API request failed");
            self.trouble().unwrap_or("the gateway failed; its log says why").into()
        } else {
            self.to_string()
        };
        let headers = AppendHeaders(match &self {
            Self::TurnedAway(why) => why.challenge().map(|it| (header::WWW_AUTHENTICATE, it)),
            Self::Full(_) => Some((header::RETRY_AFTER, "1")),
            _ => None,
        });
        let error = ErrorDetail { code: code.into(), message };
        (status, headers, Extension(ErrorCode(code)), Json(ErrorBody { error })).into_response()
    }
}
