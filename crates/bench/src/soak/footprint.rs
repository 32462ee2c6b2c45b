//! What the gateway holds of the machine.

use std::fmt;

use crate::{Result, machine};

/// What the allocator and the database's caches may keep, in each process. Readings at rest differ by up
/// to 15 MiB either way. Over a million calls this still finds a leak of 42 bytes a call.
const SPARE_MIB: f64 = 32.0;
/// A replica's pools of connections to PostgreSQL fill on demand.
const SPARE_DESCRIPTORS: usize = 16;

#[derive(Clone, Copy, Default)]
pub struct Footprint {
    gateways: u32,
    mib: f64,
    descriptors: usize,
    children: usize,
}

impl Footprint {
    pub fn of(pids: &[u32]) -> Result<Self> {
        let mut sum = Self::default();
        for &pid in pids {
            sum.gateways += 1;
            sum.mib += machine::resident_mib(pid)?;
            sum.descriptors += machine::descriptors(pid)?;
            sum.children += machine::descendants(pid)?;
        }
        Ok(sum)
    }

    pub fn has_no_more_open_than(&self, start: &Self) -> bool {
        let replicas = if self.gateways > 1 { self.gateways as usize } else { 0 };
        self.descriptors <= start.descriptors + replicas * SPARE_DESCRIPTORS
            && self.children <= start.children
    }

    pub fn has_no_more_memory_than(&self, warm: &Self) -> bool {
        self.mib <= warm.mib + SPARE_MIB * f64::from(self.gateways)
    }
}

impl fmt::Display for Footprint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { mib, descriptors, children, .. } = self;
        write!(f, "{mib:.1} MiB, {descriptors} descriptors, {children} child processes")
    }
}

#[cfg(test)]
mod tests {
    use std::process::{Command, Stdio};

    use super::*;

    #[test]
    fn one_descriptor_or_process_more_fails_and_so_does_memory_past_the_spare() {
        let start = Footprint { gateways: 1, mib: 30.0, descriptors: 40, children: 16 };
        assert!(start.has_no_more_open_than(&start) && start.has_no_more_memory_than(&start));
        assert!(!Footprint { descriptors: 41, ..start }.has_no_more_open_than(&start));
        assert!(!Footprint { children: 17, ..start }.has_no_more_open_than(&start));
        assert!(!Footprint { mib: 31.0 + SPARE_MIB, ..start }.has_no_more_memory_than(&start));
    }

    #[test]
    fn it_sees_a_child_and_its_pipe() {
        let mut child = Command::new("cat").stdin(Stdio::piped()).spawn().unwrap();
        let own = Footprint::of(&[std::process::id()]).unwrap();
        child.wait().unwrap();
        assert!(own.children >= 1 && own.descriptors > 3 && own.mib > 0.0, "{own}");
    }
}
