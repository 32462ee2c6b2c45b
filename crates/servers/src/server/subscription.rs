use super::slot::Lease;

/// One subscriber's interest in a resource. It keeps the connection from idling, is renewed after
/// a reconnect, and ends when dropped.
pub struct Subscription {
    lease: Lease,
    uri: String,
}

impl Subscription {
    pub(super) fn new(lease: Lease, uri: &str) -> Self {
        lease.wanted.send_modify(|wanted| *wanted.entry(uri.into()).or_default() += 1);
        Self { lease, uri: uri.into() }
    }
}

impl Drop for Subscription {
    fn drop(&mut self) {
        self.lease.wanted.send_modify(|wanted| match wanted.get_mut(&self.uri) {
            Some(count @ 2..) => *count -= 1,
            _ => drop(wanted.remove(&self.uri)),
        });
    }
}

impl std::fmt::Debug for Subscription {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_tuple("Subscription").field(&self.uri).finish()
    }
}
