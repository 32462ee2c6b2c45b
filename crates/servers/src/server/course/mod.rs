//! The state machine of one server: what is wanted, what runs, and the state that follows. No I/O.
//!
//! Actions are not queued. Each only edits what is wanted, and [`Course::next`] takes one step
//! towards that, so they are serial and idempotent, and those made during a drain become one.

use std::{
    sync::Arc,
    time::{Duration, SystemTime},
};

use tokio::time::Instant;

use super::run::{Run, Spec};
use crate::{Action, Desired, LastError, State, fault::Fault};

/// How long a server's tools stay listed while it is down.
const LONG_OUTAGE: Duration = Duration::from_mins(5);

pub(super) struct Course {
    pub spec: Spec,
    pub desired: Desired,
    pub wants_restart: bool,
    pub last_error: Option<LastError>,
    /// When it last came up, and how long that took.
    pub started: Option<(SystemTime, Duration)>,
    pub changed_at: SystemTime,
    applied: Desired,
    phase: Phase,
    /// The state while no connection works, or `None` if none is known to have trouble.
    trouble: Option<State>,
    down_since: Option<Instant>,
    shown: Shown,
}

enum Phase {
    /// With the action that a start would now complete.
    Off(Option<Action>),
    /// Until the first attempt to connect has ended.
    Opening(Arc<Run>, Option<Action>),
    Open(Arc<Run>),
    Draining,
}

pub(super) enum Step {
    Start(Arc<Run>),
    /// To be followed by [`Course::drained`].
    Drain(Arc<Run>),
}

/// What others are told when it changes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Shown {
    pub state: State,
    pub desired: Desired,
    pub applied: Desired,
    pub pending: Option<Action>,
    pub connections: usize,
    pub is_listed: bool,
    pub is_settled: bool,
}

impl Course {
    pub fn new(spec: Spec, desired: Desired) -> Self {
        let is_enabled = desired == Desired::Enabled;
        Self {
            spec,
            desired,
            wants_restart: false,
            last_error: None,
            started: None,
            changed_at: SystemTime::now(),
            applied: desired,
            phase: Phase::Off(None),
            trouble: None,
            down_since: None,
            shown: Shown {
                state: at_rest(desired),
                desired,
                applied: desired,
                pending: None,
                connections: 0,
                is_listed: is_enabled,
                is_settled: !is_enabled,
            },
        }
    }

    pub fn next(&mut self) -> Option<Step> {
        let wants_restart = std::mem::take(&mut self.wants_restart);
        let is_enabled = self.desired == Desired::Enabled;
        match &self.phase {
            Phase::Draining => None,
            Phase::Off(action) if is_enabled => {
                let run = Run::new(self.spec.clone());
                self.phase = Phase::Opening(run.clone(), *action);
                (self.applied, self.trouble) = (self.desired, None);
                Some(Step::Start(run))
            }
            Phase::Off(_) => {
                self.phase = Phase::Off(Some(Action::Enable));
                (self.applied, self.started, self.down_since) = (self.desired, None, None);
                None
            }
            Phase::Opening(run, _) | Phase::Open(run) => {
                if is_enabled && !wants_restart && run.spec.connects_like(&self.spec) {
                    return None;
                }
                let step = Step::Drain(run.clone());
                self.phase = Phase::Draining;
                Some(step)
            }
        }
    }

    pub fn drained(&mut self) {
        self.phase = Phase::Off(Some(Action::Restart));
    }

    /// A connection works. `took` is how long it took to open, if it is a new one.
    pub fn came_up(&mut self, took: Option<Duration>) {
        if let Some(took) = took.filter(|_| self.shown.state != State::Ready) {
            self.started = Some((SystemTime::now(), took));
        }
        self.attempt_ended(None);
    }

    pub fn went_down(&mut self, state: State) {
        self.attempt_ended(Some(state));
    }

    pub fn is_troubled(&self) -> bool {
        self.trouble.is_some()
    }

    fn attempt_ended(&mut self, trouble: Option<State>) {
        self.trouble = trouble;
        if let Phase::Opening(run, _) = &self.phase {
            self.phase = Phase::Open(run.clone());
        }
    }

    /// The run that takes calls, or why there is none. `Ok(None)` if a call should wait for one.
    pub fn admission(&self) -> Result<Option<&Arc<Run>>, Fault> {
        let cause = match (self.desired, &self.phase, &self.spec.config.launch) {
            (Desired::Disabled, ..) => "it is disabled".into(),
            (Desired::AwaitingApproval, ..) => "it is waiting for an admin's approval".into(),
            (_, _, Err(unset)) => format!("the variable {} is not set", unset.variable),
            (_, Phase::Off(_) | Phase::Draining | Phase::Opening(_, Some(Action::Restart)), _) => {
                return Ok(None);
            }
            (_, Phase::Opening(run, _) | Phase::Open(run), _) => return Ok(Some(run)),
        };
        Err(Fault::Unavailable(cause))
    }

    pub fn shown(&self) -> Shown {
        self.shown
    }

    /// Brings what is shown up to date, given how many connections work.
    pub fn show(&mut self, connections: usize) {
        if connections > 0 {
            self.trouble = None;
        }
        let is_enabled = self.desired == Desired::Enabled;
        let (state, pending) = match self.phase {
            Phase::Off(_) => (at_rest(self.desired), None),
            Phase::Draining if !is_enabled => (State::Disabling, Some(Action::Disable)),
            Phase::Draining | Phase::Opening(_, Some(Action::Restart)) => {
                (State::Restarting, Some(Action::Restart))
            }
            Phase::Opening(_, action) => (State::Starting, action),
            Phase::Open(_) => (self.trouble.unwrap_or(State::Ready), None),
        };
        if state != self.shown.state {
            self.changed_at = SystemTime::now();
        }
        if state.is_down() {
            self.down_since.get_or_insert_with(Instant::now);
        } else if state == State::Ready {
            self.down_since = None;
        }
        self.shown = Shown {
            state,
            desired: self.desired,
            applied: self.applied,
            pending,
            connections,
            is_listed: is_enabled && self.unlisted_at().is_none_or(|at| Instant::now() < at),
            is_settled: pending.is_none() && state != State::Starting,
        };
    }

    /// When the present outage becomes a long one.
    pub fn unlisted_at(&self) -> Option<Instant> {
        self.down_since.map(|since| since + LONG_OUTAGE)
    }
}

fn at_rest(desired: Desired) -> State {
    match desired {
        Desired::Enabled => State::Starting,
        Desired::Disabled => State::Disabled,
        Desired::AwaitingApproval => State::AwaitingApproval,
    }
}

#[cfg(test)]
mod tests;
