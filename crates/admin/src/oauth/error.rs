//! Why an app's request failed, and the one place where that becomes a response (RFC 6749, 5.2).

use auth::oauth::AppError;
use axum::{
    Json,
    http::StatusCode,
    response::{IntoResponse, Response},
};
use gateway::{GrantError, TurnedAway};
use serde_json::json;
use store::StoreError;

pub type Result<T> = std::result::Result<T, Error>;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    TurnedAway(#[from] TurnedAway),
    #[error("the built-in authorization server is off (auth.oauth.enabled)")]
    Off,
    #[error("there is no such metadata")]
    NoMetadata,
    #[error("{0}")]
    Request(String),
    #[error(transparent)]
    App(#[from] AppError),
    #[error("grant_type must be authorization_code or refresh_token")]
    GrantType,
    #[error("{0}")]
    Grant(&'static str),
    #[error("the code or refresh token does not work: {0}")]
    Renewal(#[from] GrantError),
    #[error("this grant is for the endpoint {0} alone")]
    Target(String),
    #[error(transparent)]
    Store(#[from] StoreError),
}

impl Error {
    fn kind(&self) -> (StatusCode, &'static str) {
        let code = match self {
            Self::TurnedAway(why) => return (why.status(), "invalid_request"),
            Self::Off | Self::NoMetadata => return (StatusCode::NOT_FOUND, "not_found"),
            Self::Store(_) | Self::Renewal(GrantError::Store(_)) => {
                return (StatusCode::SERVICE_UNAVAILABLE, "temporarily_unavailable");
            }
            Self::Request(_) => "invalid_request",
            Self::App(AppError::NoRedirect | AppError::LongRedirects) => "invalid_redirect_uri",
            Self::App(_) => "invalid_client_metadata",
            Self::GrantType => "unsupported_grant_type",
            Self::Grant(_) | Self::Renewal(_) => "invalid_grant",
            Self::Target(_) => "invalid_target",
        };
        (StatusCode::BAD_REQUEST, code)
    }
}

impl IntoResponse for Error {
    fn into_response(self) -> Response {
        let ((status, code), mut message) = (self.kind(), self.to_string());
        if status.is_server_error() {
            tracing::error!(cause = ?message, "an OAuth request failed");
            message = "the gateway failed; its log says why".into();
        }
        (status, Json(json!({"error": code, "error_description": message}))).into_response()
    }
}
