//! What the road tells a call's trace.

use servers::Transport;
use store::audit;
use telemetry::otlp::{Operation, Verdict};

use super::Routed;
use crate::audit::{MAX_NAME, cut};

impl Routed {
    /// Begins the side of the call that faces the server, if it is traced and goes to one.
    pub(super) fn trace_sending(&mut self) -> Option<Box<Operation>> {
        let received = self.record.trace.as_ref()?;
        if self.target.task.is_none() && self.source().is_unconnected() {
            return None;
        }
        let mut sent = received.send(&mut self.call.meta);
        let name = self.call.params.str("name");
        sent.aim(self.server_name(), name.as_deref().map(|name| cut(name, MAX_NAME)));
        if let Some(stock) = &self.source().stock {
            sent.speaks(stock.offer.revision, stock.offer.transport == Transport::Stdio);
        }
        Some(sent)
    }
}

/// For a call that was settled without an outcome to judge.
pub(super) fn verdict_of(outcome: Option<audit::Outcome>) -> Verdict {
    match outcome {
        Some(audit::Outcome::Ok) => Verdict::Fine,
        Some(audit::Outcome::ToolError) => Verdict::Error("tool_error"),
        Some(audit::Outcome::Denied) => Verdict::Error("refused"),
        Some(audit::Outcome::Cancelled) | None => Verdict::Error("cancelled"),
        Some(audit::Outcome::Failed) => Verdict::Error("_OTHER"),
    }
}
