use std::sync::atomic::{AtomicBool, Ordering};

use wire::{ListKind, Object};

/// The lists that some client has been told of. One whose last server has gone is empty, while one
/// that never was is an unknown method.
#[derive(Default)]
pub struct Promised([AtomicBool; ListKind::ALL.len()]);

impl Promised {
    pub(super) fn advertise(&self, capabilities: &Object) {
        self.add(|kind| kind.is_offered(capabilities));
    }

    /// Resources and templates share a notification, after which a client may read either.
    pub(super) fn announce(&self, changed: ListKind) {
        self.add(|kind| kind != ListKind::Skills && kind.changed() == changed.changed());
    }

    pub(super) fn has(&self, kind: ListKind) -> bool {
        self.0[kind as usize].load(Ordering::Relaxed)
    }

    fn add(&self, is_promised: impl Fn(ListKind) -> bool) {
        for kind in ListKind::ALL.into_iter().filter(|kind| !self.has(*kind) && is_promised(*kind))
        {
            self.0[kind as usize].store(true, Ordering::Relaxed);
        }
    }
}
