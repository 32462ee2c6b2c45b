//! A message on a channel that calls share. One that cannot be held must be passed over, so that the
//! next can be read.

use std::sync::Arc;

use bytes::Bytes;

use crate::{Account, Gather, Overflow};

/// How much of each end of a discarded message is kept. A JSON-RPC id stands near one of them.
const KEPT: usize = 256;

/// What is left of a message that could not be held: its two ends.
#[derive(Debug, PartialEq, Eq)]
pub struct Discarded {
    pub why: Overflow,
    pub head: Bytes,
    pub tail: Bytes,
}

impl Discarded {
    /// `held` is what had been gathered, and `more` what did not fit.
    pub(crate) fn new(why: Overflow, held: &[u8], more: &[u8], limit: usize) -> Self {
        let head = held.iter().chain(more).copied().take(KEPT.min(limit)).collect();
        let mut discarded = Self { why, head, tail: Bytes::new() };
        discarded.extend(held);
        discarded.extend(more);
        discarded
    }

    pub(crate) fn extend(&mut self, more: &[u8]) {
        let last = |bytes: &[u8]| bytes[bytes.len().saturating_sub(KEPT)..].to_vec();
        self.tail = last(&[&self.tail[..], &last(more)].concat()).into();
    }
}

/// A message that is either still being gathered, or being discarded as it arrives.
#[derive(Debug)]
pub(crate) struct Partial {
    limit: usize,
    sender: Option<Arc<Account>>,
    held: Result<Gather, Discarded>,
}

impl Partial {
    pub fn new(limit: usize) -> Self {
        Self { limit, sender: None, held: Ok(Gather::new(limit)) }
    }

    /// Starts afresh, and charges each message to `sender` too.
    pub fn charge_to(&mut self, sender: &Arc<Account>) {
        self.sender = Some(sender.clone());
        self.held = Ok(self.fresh());
    }

    fn fresh(&self) -> Gather {
        match &self.sender {
            Some(sender) => Gather::new(self.limit).sent_by(|| sender.clone()),
            None => Gather::new(self.limit),
        }
    }

    pub fn overflow(&self) -> Option<Overflow> {
        self.held.as_ref().err().map(|discarded| discarded.why)
    }

    pub fn push(&mut self, chunk: Bytes) {
        self.add(chunk, Gather::push);
    }

    /// See [`Gather::push_charged`].
    pub fn push_charged(&mut self, part: Bytes) {
        self.add(part, Gather::push_charged);
    }

    fn add(&mut self, chunk: Bytes, push: impl Fn(&mut Gather, Bytes) -> Result<(), Overflow>) {
        if let Err(why) = self.held.as_mut().map_or(Ok(()), |gather| push(gather, chunk.clone())) {
            self.give_up(why, &chunk);
        } else if let Err(discarded) = &mut self.held {
            discarded.extend(&chunk);
        }
    }

    /// Adds `more` and holds nothing from here on.
    pub fn give_up(&mut self, why: Overflow, more: &[u8]) {
        match &mut self.held {
            Ok(gather) => self.held = Err(Discarded::new(why, gather.as_bytes(), more, self.limit)),
            Err(discarded) => discarded.extend(more),
        }
    }

    pub fn take(&mut self) -> Result<Bytes, Discarded> {
        let fresh = Ok(self.fresh());
        std::mem::replace(&mut self.held, fresh).map(Gather::finish)
    }
}
