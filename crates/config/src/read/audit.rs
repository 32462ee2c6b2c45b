//! `[audit]`.

use super::{Reader, Result};
use crate::{Audit, file::AuditTable};

impl Reader<'_> {
    pub(super) fn audit(&mut self, table: AuditTable) -> Result<Audit> {
        let mut audit = Audit::default();
        for (key, setting, target) in [
            ("audit.enabled", table.enabled, &mut audit.enabled),
            ("audit.arguments", table.arguments, &mut audit.arguments),
            ("audit.results", table.results, &mut audit.results),
        ] {
            *target = self.value(key, setting.as_ref())?.unwrap_or(*target);
        }
        let max_age = self.value("audit.max_age", table.max_age.as_ref())?;
        let max_size = self.value("audit.max_size", table.max_size.as_ref())?;
        let queue = self.value("audit.queue", table.queue.as_ref())?;
        Ok(Audit {
            max_age: max_age.map_or(audit.max_age, |age| age.0),
            max_size: max_size.map_or(audit.max_size, |size| size.0 as u64),
            queue: queue.map_or(audit.queue, |size| size.0),
            ..audit
        })
    }
}
