//! The texts behind handles. None gives way to a newer one, so a handle works until it expires.

use std::{collections::HashMap, sync::Arc};

use aws_lc_rs::digest::{Context, SHA256};
use config::Limits;
use parking_lot::Mutex;
use tokio::time::{Instant, sleep_until};
use wire::User;

use crate::Caller;

/// What a text costs beyond its bytes: its entry, and the task that ends it.
const OVERHEAD: usize = 512;

#[derive(Default)]
pub struct Results(Arc<Mutex<Shelves>>);

#[derive(Default)]
struct Shelves {
    by_user: HashMap<User, Shelf>,
    bytes: usize,
}

#[derive(Default)]
struct Shelf {
    by_handle: HashMap<String, Kept>,
    bytes: usize,
    turn: Turn,
}

/// Held during a search, so that one user's patterns occupy one thread.
type Turn = Arc<tokio::sync::Mutex<()>>;

struct Kept {
    text: Arc<str>,
    /// A key may be good for one profile only.
    profile: Option<Arc<str>>,
    expiry: Instant,
}

impl Results {
    /// Returns the handle, or `None` if there is no room.
    pub fn keep(&self, caller: &Caller, text: &str, limits: &Limits) -> Option<String> {
        let (handle, cost) = (handle_of(caller, text), text.len() + OVERHEAD);
        if self.find(caller, &handle, limits).is_some() {
            return Some(handle);
        }
        let expiry = Instant::now() + limits.kept_result_timeout;
        let kept = Kept { text: text.into(), profile: caller.profile.clone(), expiry };
        let Shelves { by_user, bytes } = &mut *self.0.lock();
        let own = by_user.get(caller.user()).map_or(0, |shelf| shelf.bytes);
        if own + cost > limits.kept_results_per_user || *bytes + cost > limits.kept_results {
            return None;
        }
        let shelf = by_user.entry(caller.user().clone()).or_default();
        if shelf.by_handle.insert(handle.clone(), kept).is_none() {
            shelf.bytes += cost;
            *bytes += cost;
            let (shelves, user, handle) = (self.0.clone(), caller.user().clone(), handle.clone());
            tokio::spawn(async move {
                let mut next = Some(expiry);
                while let Some(expiry) = next {
                    sleep_until(expiry).await;
                    next = shelves.lock().expire(&user, &handle);
                }
            });
        }
        Some(handle)
    }

    /// What counts against `limits.kept_results`.
    pub fn bytes(&self) -> usize {
        self.0.lock().bytes
    }

    /// Finding a text starts its time afresh.
    pub fn find(&self, caller: &Caller, handle: &str, limits: &Limits) -> Option<(Arc<str>, Turn)> {
        let mut shelves = self.0.lock();
        let shelf = shelves.by_user.get_mut(caller.user())?;
        let kept = shelf.by_handle.get_mut(handle).filter(|it| it.profile == caller.profile)?;
        kept.expiry = Instant::now() + limits.kept_result_timeout;
        Some((kept.text.clone(), shelf.turn.clone()))
    }
}

impl Shelves {
    /// Drops a text whose time is over, or else says when it will be.
    fn expire(&mut self, user: &User, handle: &str) -> Option<Instant> {
        let shelf = self.by_user.get_mut(user)?;
        let expiry = shelf.by_handle.get(handle)?.expiry;
        if expiry > Instant::now() {
            return Some(expiry);
        }
        let cost = shelf.by_handle.remove(handle)?.text.len() + OVERHEAD;
        shelf.bytes -= cost;
        self.bytes -= cost;
        if shelf.by_handle.is_empty() {
            self.by_user.remove(user);
        }
        None
    }
}

/// The same text gets the same handle, so a task's end is kept once however often it is polled.
fn handle_of(caller: &Caller, text: &str) -> String {
    let mut digest = Context::new(&SHA256);
    let profile = caller.profile.as_deref().unwrap_or_default();
    for part in [caller.user().as_str(), "\0", profile, "\0", text] {
        digest.update(part.as_bytes());
    }
    digest.finish().as_ref().iter().take(12).map(|byte| format!("{byte:02x}")).collect()
}
