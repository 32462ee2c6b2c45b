//! Why a page failed, and the one place where that becomes a page.

use askama::Template;
use axum::{
    Extension,
    http::StatusCode,
    response::{Html, IntoResponse, Response},
};
use gateway::{AccountError, TurnedAway};
use url::Url;

use super::Site;
use crate::input::MAX_BODY;

pub type Result<T, E = PageError> = std::result::Result<T, E>;

#[derive(Debug, thiserror::Error)]
pub enum PageError {
    #[error(transparent)]
    TurnedAway(#[from] TurnedAway),
    #[error("This form did not come from the gateway's own pages, which are at {0}.")]
    OtherSite(Url),
    #[error("The form is larger than {} KiB, or broke off.", MAX_BODY >> 10)]
    LargeForm,
    #[error("The form did not arrive in time.")]
    SlowForm,
    #[error(transparent)]
    Account(#[from] AccountError),
    #[error("The app cannot sign in: {0}.")]
    SignIn(String),
    /// Logged, and not shown.
    #[error("{0}")]
    Internal(String),
}

impl From<askama::Error> for PageError {
    fn from(error: askama::Error) -> Self {
        Self::Internal(error.to_string())
    }
}

impl PageError {
    pub(super) fn status(&self) -> StatusCode {
        match self {
            Self::TurnedAway(why) if why.status().is_server_error() => why.status(),
            Self::TurnedAway(_) | Self::OtherSite(_) => StatusCode::FORBIDDEN,
            Self::LargeForm => StatusCode::PAYLOAD_TOO_LARGE,
            Self::SlowForm => StatusCode::REQUEST_TIMEOUT,
            Self::Account(error) => crate::error::account_kind(error).0,
            Self::SignIn(_) => StatusCode::BAD_REQUEST,
            Self::Internal(_) => StatusCode::INTERNAL_SERVER_ERROR,
        }
    }
}

#[derive(Clone)]
struct Message(String);

impl IntoResponse for PageError {
    fn into_response(self) -> Response {
        let mut message = self.to_string();
        if self.status() == StatusCode::INTERNAL_SERVER_ERROR {
            tracing::error!(cause = ?message, "a page failed");
            message = "The gateway failed. Its log says why.".into();
        }
        (self.status(), Extension(Message(message.clone())), message).into_response()
    }
}

#[derive(Template)]
#[template(path = "error.html")]
struct ErrorPage<'a> {
    site: &'a Site,
    message: &'a str,
}

/// Lays out the response of a [`PageError`], which does not know the site.
pub fn dress(site: &Site, response: Response) -> Response {
    let page = response.extensions().get().map(|Message(message)| ErrorPage { site, message });
    match page.map(|page| page.render()) {
        Some(Ok(page)) => (response.status(), Html(page)).into_response(),
        _ => response,
    }
}
