//! What can go wrong between us and a server, and the one place where it becomes a [`Failure`].

use std::{error::Error, time::Duration};

use http::StatusCode;
use policy::Mask;
use telemetry::secrets::redact;
use wire::{
    Overflow,
    call::{Failure, FailureKind, Ran},
};

/// Each text follows the server's name. It reaches clients, so it holds no URL, header or variable.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub(crate) enum Fault {
    /// Nothing was sent.
    #[error("is unavailable: {0}")]
    Unavailable(String),
    /// The request was sent, or may have been.
    #[error("did not answer: {0}")]
    Lost(String),
    /// The connection had ended, or the server had forgotten it. A new one may take the request.
    #[error("is unavailable: its session has ended")]
    SessionGone,
    #[error("needs an account, and none that it accepts is connected")]
    NotConnected,
    /// Another sign-in would not help.
    #[error("did not let the gateway in: {0}")]
    Denied(String),
    #[error("answered with HTTP {0}")]
    Status(StatusCode),
    #[error("sent a message larger than max_message ({0} bytes)")]
    TooLarge(usize),
    #[error(
        "sent a large message while others filled limits.bytes_in_flight, or its share of that"
    )]
    NoRoom,
    #[error(
        "sent a reply that was dropped: your unread messages fill your share of limits.bytes_in_flight"
    )]
    Unread,
    #[error("broke the protocol: {0}")]
    BadReply(String),
    #[error("did not answer within its {setting} of {limit:?}")]
    Timeout { setting: &'static str, limit: Duration },
    #[error("is busy: {0}")]
    Busy(&'static str),
    #[error("asked for {0:?}, which its relay setting does not allow")]
    NotRelayed(String),
    #[error("needed input that it did not get: {0}")]
    Unanswered(String),
}

impl Fault {
    pub fn failure(&self, server: &str) -> Failure {
        use FailureKind as Kind;
        let (kind, ran) = match self {
            Self::Unavailable(_) | Self::SessionGone => (Kind::Unavailable, Ran::No),
            Self::NotConnected => (Kind::Unauthorized, Ran::No),
            Self::Denied(_) => (Kind::Refused, Ran::No),
            Self::Lost(_) => (Kind::Unavailable, Ran::Maybe),
            Self::Status(status) => match status.as_u16() {
                401 | 403 => (Kind::Unauthorized, Ran::No),
                413 => (Kind::TooLarge, Ran::No),
                429 => (Kind::Busy, Ran::No),
                300..500 => (Kind::BadReply, Ran::No),
                _ => (Kind::Unavailable, Ran::Maybe),
            },
            Self::TooLarge(_) => (Kind::TooLarge, Ran::Maybe),
            Self::NoRoom | Self::Unread => (Kind::Busy, Ran::Maybe),
            Self::BadReply(_) => (Kind::BadReply, Ran::Maybe),
            Self::Timeout { .. } => (Kind::Timeout, Ran::Maybe),
            Self::Busy(_) => (Kind::Busy, Ran::No),
            Self::NotRelayed(_) | Self::Unanswered(_) => (Kind::Refused, Ran::Maybe),
        };
        let advice = match kind {
            Kind::Unauthorized => "; the gateway's operator must renew its credentials",
            _ => "",
        };
        Failure::new(kind, ran, redact(&format!("The server {server:?} {self}{advice}")))
    }

    /// Without what the server may have quoted of a person's secrets.
    pub fn masked(mut self, mask: Option<&Mask>) -> Self {
        use Fault::{BadReply, Lost, NotRelayed, Unanswered, Unavailable};
        if let (
            Unavailable(text) | Lost(text) | BadReply(text) | NotRelayed(text) | Unanswered(text),
            Some(mask),
        ) = (&mut self, mask)
        {
            *text = mask.text(text).into_owned();
        }
        self
    }

    pub fn overflow(why: Overflow, limit: usize) -> Self {
        match why {
            Overflow::Size => Self::TooLarge(limit),
            Overflow::Memory => Self::NoRoom,
        }
    }

    pub fn unanswering() -> Self {
        Self::Unavailable("it has stopped answering".into())
    }

    /// Whether it leaves open that the server is gone. A 5xx may be its proxy's.
    pub fn is_silence(&self) -> bool {
        match self {
            Self::Unavailable(_) | Self::Lost(_) | Self::Timeout { .. } => true,
            Self::Status(status) => status.is_server_error(),
            _ => false,
        }
    }

    /// For the operator.
    pub fn cause(&self) -> String {
        match self {
            Self::Unavailable(cause) | Self::Lost(cause) => redact(cause).into(),
            Self::SessionGone => "its session has ended".into(),
            other => redact(&format!("it {other}")).into(),
        }
    }

    /// What a call is told while this fault keeps the server down: whatever it was, the call did not run.
    pub fn as_outage(&self) -> Self {
        match self {
            Self::Status(StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN)
            | Self::NotConnected
            | Self::Denied(_)
            | Self::SessionGone => self.clone(),
            other => Self::Unavailable(other.cause()),
        }
    }
}

/// The innermost cause, which is the one that says what happened.
pub(crate) fn root_cause(error: &(dyn Error + 'static)) -> String {
    let chain = std::iter::successors(Some(error), |error| (*error).source());
    chain.last().unwrap_or(error).to_string()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_call_during_an_outage_did_not_run() {
        let crash = Fault::Lost("its process ended".into());
        assert_eq!(crash.failure("git").ran, Ran::Maybe);
        let failure = crash.as_outage().failure("git");
        assert_eq!(failure.ran, Ran::No);
        assert_eq!(failure.cause, r#"The server "git" is unavailable: its process ended"#);
    }

    #[test]
    fn refused_credentials_stay_unauthorized_through_an_outage() {
        let failure = Fault::Status(StatusCode::UNAUTHORIZED).as_outage().failure("docs");
        assert_eq!(failure.kind, FailureKind::Unauthorized);
    }
}
