//! Joins the chunks of one message, within its own limit and the memory that all messages share.

use std::sync::{
    Arc,
    atomic::{AtomicUsize, Ordering::Relaxed},
};

use bytes::Bytes;

/// Messages up to this size are never short of memory, so large ones cannot starve them. The limits
/// on calls bound their sum.
pub(crate) const SMALL: usize = 64 << 10;

/// Memory is the process's, so its account is too.
static IN_FLIGHT: Account = Account::part(1);
static LIMIT: AtomicUsize = AtomicUsize::new(usize::MAX);

pub fn set_bytes_in_flight(limit: usize) {
    LIMIT.store(limit, Relaxed);
}

/// The bytes that large messages hold right now.
pub fn bytes_in_flight() -> usize {
    IN_FLIGHT.held.load(Relaxed)
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Overflow {
    /// The message is over its limit.
    Size,
    /// Other messages hold the memory that it needs. Later there may be room.
    Memory,
}

/// Counts the bytes of the messages that are charged to it, until they are dropped.
#[derive(Debug)]
pub struct Account {
    held: AtomicUsize,
    divisor: usize,
}

impl Account {
    /// One that may hold the limit on bytes in flight, divided by `divisor`.
    pub const fn part(divisor: usize) -> Self {
        Self { held: AtomicUsize::new(0), divisor }
    }

    /// Adds them even if they do not fit, so that a refund is always due.
    fn add(&self, bytes: usize) -> bool {
        self.held.fetch_add(bytes, Relaxed) + bytes <= LIMIT.load(Relaxed) / self.divisor
    }

    /// Counts a finished message here too, until its last slice is dropped.
    pub(crate) fn hold(self: Arc<Self>, message: Bytes) -> Result<Bytes, Overflow> {
        let fits = self.add(message.len());
        let held = Held { message, account: self };
        if fits { Ok(Bytes::from_owner(held)) } else { Err(Overflow::Memory) }
    }
}

struct Held {
    message: Bytes,
    account: Arc<Account>,
}

impl AsRef<[u8]> for Held {
    fn as_ref(&self) -> &[u8] {
        &self.message
    }
}

impl Drop for Held {
    fn drop(&mut self) {
        self.account.held.fetch_sub(self.message.len(), Relaxed);
    }
}

#[derive(Debug, Default)]
struct Charge {
    bytes: usize,
    /// Its sender's account.
    share: Option<Arc<Account>>,
}

impl Charge {
    fn raise_to(&mut self, bytes: usize) -> Result<(), Overflow> {
        let more = bytes - std::mem::replace(&mut self.bytes, bytes);
        // Both are charged whatever the answer, since both are refunded.
        let all_fit = IN_FLIGHT.add(more) & self.share.as_ref().is_none_or(|share| share.add(more));
        if all_fit { Ok(()) } else { Err(Overflow::Memory) }
    }
}

impl Drop for Charge {
    fn drop(&mut self) {
        if self.bytes > 0 {
            for account in [&IN_FLIGHT].into_iter().chain(self.share.as_deref()) {
                account.held.fetch_sub(self.bytes, Relaxed);
            }
        }
    }
}

/// A message in the making. One that arrives in a single chunk is not copied.
#[derive(Debug, Default)]
pub struct Gather {
    limit: usize,
    announced: usize,
    first: Bytes,
    joined: Vec<u8>,
    charge: Charge,
}

impl Gather {
    pub fn new(limit: usize) -> Self {
        Self { limit, ..Self::default() }
    }

    /// For a message whose size is known to be at least `announced`.
    pub fn expecting(limit: usize, announced: u64) -> Result<Self, Overflow> {
        let announced =
            usize::try_from(announced).ok().filter(|size| *size <= limit).ok_or(Overflow::Size)?;
        Ok(Self { limit, announced, ..Self::default() })
    }

    /// Charges it to its sender too. `share` is called only for a message that may be large.
    pub fn sent_by(mut self, share: impl FnOnce() -> Arc<Account>) -> Self {
        self.charge.share = (self.announced == 0 || self.announced > SMALL).then(share);
        self
    }

    pub fn as_bytes(&self) -> &[u8] {
        if self.joined.is_empty() { &self.first } else { &self.joined }
    }

    /// After an error the chunk has not been added, and the message should be dropped.
    pub fn push(&mut self, chunk: Bytes) -> Result<(), Overflow> {
        let held = self.as_bytes().len();
        let size = held + chunk.len();
        if size > self.limit {
            return Err(Overflow::Size);
        }
        if size > SMALL {
            self.charge.raise_to(size)?;
        }
        if held == 0 {
            self.first = chunk;
        } else if !chunk.is_empty() {
            self.joined.reserve(self.announced.max(size) - self.joined.len());
            self.joined.extend_from_slice(&std::mem::take(&mut self.first));
            self.joined.extend_from_slice(&chunk);
        }
        Ok(())
    }

    /// As [`push`](Self::push), for a part of a finished message, which is charged already.
    pub(crate) fn push_charged(&mut self, part: Bytes) -> Result<(), Overflow> {
        if !self.as_bytes().is_empty() || part.len() > self.limit {
            return self.push(part);
        }
        self.first = part;
        Ok(())
    }

    /// Its memory counts until the last slice of it is dropped.
    pub fn finish(self) -> Bytes {
        match self {
            Self { charge: Charge { bytes: 1.., .. }, .. } => Bytes::from_owner(self),
            Self { joined, .. } if !joined.is_empty() => joined.into(),
            Self { first, .. } => first,
        }
    }
}

impl AsRef<[u8]> for Gather {
    fn as_ref(&self) -> &[u8] {
        self.as_bytes()
    }
}
