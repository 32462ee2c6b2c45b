//! The retries that servers have asked for, which are not new calls.
//!
//! A client's word is not enough: it can make up answers, and send one `requestState` many times.
//! So each `input_required` pays for one retry.

use std::{collections::VecDeque, sync::Arc};

use config::Limits;
use dashmap::DashMap;
use tokio::time::Instant;
use wire::User;

/// A user, a server, and the tool if it is one.
pub type Key = (User, Arc<str>, Option<String>);

#[derive(Default)]
pub struct Retries(DashMap<Key, VecDeque<Retry>>);

#[derive(Clone, Copy)]
pub struct Retry {
    until: Instant,
    /// How many its call has had, this one included.
    number: usize,
}

impl Retries {
    /// `after` is the retry that got this answer, if it was one.
    pub fn expect(&self, key: Key, after: Option<Retry>, limits: &Limits) {
        let number = after.map_or(1, |retry| retry.number + 1);
        if number > limits.question_rounds {
            return;
        }
        let mut expected = self.0.entry(key).or_default();
        if expected.len() >= limits.parked_calls_per_user {
            expected.pop_front();
        }
        expected.push_back(Retry { until: Instant::now() + limits.question_timeout, number });
    }

    pub fn take(&self, key: &Key) -> Option<Retry> {
        self.0.get_mut(key)?.pop_back()
    }

    pub fn give_back(&self, key: Key, retry: Retry) {
        self.0.entry(key).or_default().push_back(retry);
    }

    pub fn sweep(&self) {
        let now = Instant::now();
        self.0.retain(|_, expected| {
            expected.retain(|retry| retry.until > now);
            !expected.is_empty()
        });
    }
}
