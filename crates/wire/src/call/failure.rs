use std::fmt;

/// Why the gateway itself could not finish a call. Its text is written for the model: what
/// happened, whether the call may have run, and what to do next.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Failure {
    pub kind: FailureKind,
    pub ran: Ran,
    /// What happened, as a sentence without its full stop. It reaches the client, so it holds no secret.
    pub cause: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FailureKind {
    /// The server is down, starting or unreachable.
    Unavailable,
    Timeout,
    TooLarge,
    /// A limit on load was reached.
    Busy,
    /// One of the operator's limits refused the call. The cause says when to retry.
    Limited,
    /// The server's answer broke the protocol.
    BadReply,
    /// The server refused the gateway's credentials.
    Unauthorized,
    /// The person must connect their own account on the server.
    NotConnected,
    /// The gateway will not make this call.
    Refused,
}

/// Whether the server acted on the call.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ran {
    No,
    Maybe,
    Yes,
}

impl Failure {
    pub fn new(kind: FailureKind, ran: Ran, cause: impl Into<String>) -> Self {
        Self { kind, ran, cause: cause.into() }
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let ran = match self.ran {
            Ran::No => "The call did not run.",
            Ran::Maybe => "The call may have run, so check its effect before you repeat it.",
            Ran::Yes => "The call did run.",
        };
        let next = match self.kind {
            FailureKind::Unavailable => "Try again shortly; if it keeps failing, tell the user.",
            FailureKind::Timeout => "Ask for less work in one call, or try again later.",
            FailureKind::TooLarge => "Send or ask for less data in one call.",
            FailureKind::Busy => "Wait a moment, then try again.",
            FailureKind::Limited => "Do not retry sooner or work around it.",
            FailureKind::BadReply => {
                "If it happens again, tell the user that the server is faulty."
            }
            FailureKind::Unauthorized => "Trying again will not help; tell the user.",
            FailureKind::NotConnected => {
                "Give the user that link, and try again when they are done."
            }
            FailureKind::Refused => "Do not try again or work around it; tell the user.",
        };
        write!(f, "{}. {ran} {next}", self.cause)
    }
}

impl std::error::Error for Failure {}
