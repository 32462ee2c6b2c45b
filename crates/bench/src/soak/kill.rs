//! The killing of a replica, and which calls may suffer from it.

use std::{
    net::SocketAddr,
    sync::OnceLock,
    time::{Duration, Instant},
};

use super::{
    check::{Fate, Record},
    roster::QUESTION_TIMEOUT,
};

/// For the others to read the end of their connections to it.
const NOTICED_WITHIN: Duration = Duration::from_millis(100);
/// Audit rows wait in memory for 0.1 seconds, but far longer on a machine that the soak saturates.
pub const LAST_MOMENTS: Duration = Duration::from_secs(10);

#[derive(Default)]
pub struct Kill {
    victim: OnceLock<Victim>,
    over: OnceLock<Instant>,
}

struct Victim {
    port: u16,
    /// Those whose connections it had.
    users: Vec<usize>,
    at: Instant,
}

impl Kill {
    pub fn begins(&self, address: SocketAddr, users: Vec<usize>) {
        self.victim.get_or_init(|| Victim { port: address.port(), users, at: Instant::now() });
    }

    pub fn is_over(&self, at: Instant) {
        self.over.get_or_init(|| at);
    }

    /// Whether the replica had this call when it died.
    pub fn held(&self, call: &Record) -> bool {
        self.had_within(call, Duration::ZERO)
    }

    pub fn may_have_lost_rows(&self, call: &Record, of_last: Duration) -> bool {
        // A call outlives a client that has vanished.
        let outlived = if call.fate == Fate::Vanished { QUESTION_TIMEOUT } else { Duration::ZERO };
        self.had_within(call, of_last + outlived)
    }

    fn had_within(&self, call: &Record, before: Duration) -> bool {
        self.victim.get().is_some_and(|victim| {
            let is_owned = call.server.has_owner() && victim.users.contains(&call.user);
            (is_owned || call.entries.contains(&victim.port))
                && call.ended + before >= victim.at
                && self.over.get().is_none_or(|over| call.began <= *over + NOTICED_WITHIN)
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::soak::{check::tests::record, roster::Server};

    #[test]
    fn it_held_only_calls_that_were_then_passing_through_it_or_running_on_it() {
        let (kill, before) = (Kill::default(), record(0, Fate::Succeeded));
        assert!(!kill.held(&before));
        kill.begins(([127, 0, 0, 1], 7).into(), vec![0]);
        kill.is_over(Instant::now());
        let call = Record { ended: Instant::now(), ..before };
        let (other_user, stateless) =
            (Record { user: 1, ..call }, Record { server: Server(5), ..call });
        assert!(kill.held(&call) && !kill.held(&other_user) && !kill.held(&stateless));
        assert!(kill.held(&Record { entries: [0, 7, 0], ..other_user }));
        assert!(!kill.held(&Record { began: call.ended + LAST_MOMENTS, ..call }));

        let ended = |ago| Record { ended: before.ended.checked_sub(ago).unwrap(), ..call };
        assert!(
            !kill.held(&ended(NOTICED_WITHIN))
                && kill.may_have_lost_rows(&ended(NOTICED_WITHIN), LAST_MOMENTS)
        );
        assert!(!kill.may_have_lost_rows(&ended(2 * LAST_MOMENTS), LAST_MOMENTS));
    }
}
