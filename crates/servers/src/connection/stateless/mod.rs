//! The stateless era: results that ask for input, error codes, and the one stream of changes.

mod listen;
mod rounds;

use wire::{
    RpcError,
    call::{Call, Outcome, Round},
    code, method,
};

pub(super) use self::rounds::{Step, interpret};
use super::Connection;
use crate::{fault::Fault, transport::Inbox};

impl Connection {
    pub(super) fn stateless_error(&self, call: &Call, error: RpcError) -> Result<Outcome, Fault> {
        match error.code() {
            Some(code::INVALID_PARAMS) if call.method == method::READ_RESOURCE => {
                Ok(Outcome::Error(error.with_code(code::RESOURCE_NOT_FOUND)))
            }
            // The server was replaced by one of another revision, which a new connection finds out.
            Some(code::UNSUPPORTED_VERSION) => {
                self.peer.close(Fault::SessionGone);
                Err(Fault::SessionGone)
            }
            // The tool's schema may have changed the arguments that it wants in headers.
            Some(code::HEADER_MISMATCH) => {
                self.peer.mark_all_stale();
                Ok(Outcome::Error(error))
            }
            _ => Ok(Outcome::Error(error)),
        }
    }

    /// The round with our own answers added, if we owe any.
    pub(super) fn complete_round(&self, round: &Round) -> Option<Round> {
        rounds::complete(round, &self.peer.relay)
    }
}
