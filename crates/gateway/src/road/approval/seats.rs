//! Bounds the calls that one user has waiting, in their app or in the queue.

use std::collections::HashMap;

use parking_lot::Mutex;
use wire::{
    User,
    call::{Failure, FailureKind, Ran},
};

#[derive(Default)]
pub struct Seats(Mutex<HashMap<User, usize>>);

pub struct Seat<'a> {
    seats: &'a Seats,
    user: User,
}

impl Seats {
    pub fn taken(&self) -> usize {
        self.0.lock().values().sum()
    }

    pub fn take(&self, user: &User, limit: usize) -> Result<Seat<'_>, Failure> {
        let mut seats = self.0.lock();
        let taken = seats.entry(user.clone()).or_default();
        if *taken >= limit {
            let cause = format!(
                "{taken} of your calls are already waiting for approval (approvals.waiting_per_user)"
            );
            return Err(Failure::new(FailureKind::Busy, Ran::No, cause));
        }
        *taken += 1;
        Ok(Seat { seats: self, user: user.clone() })
    }
}

impl Drop for Seat<'_> {
    fn drop(&mut self) {
        let mut seats = self.seats.0.lock();
        if let Some(taken) = seats.remove(&self.user).filter(|taken| *taken > 1) {
            seats.insert(self.user.clone(), taken - 1);
        }
    }
}
