//! Who descends from whom, according to `/proc`. Not every kernel has its `children` files.

use std::{collections::HashMap, fs};

use rustix::process::{Pid, Signal, getpid, kill_process};

#[derive(Debug, PartialEq)]
pub(super) struct Entry {
    pub pid: Pid,
    parent: Pid,
    /// `None` if its leader is outside our PID namespace.
    pub session: Option<Pid>,
    /// In clock ticks since boot.
    pub started: u64,
}

impl Entry {
    pub fn read(pid: Pid) -> Option<Self> {
        Self::parse(pid, &fs::read(format!("/proc/{}/stat", pid.as_raw_pid())).ok()?)
    }

    fn parse(pid: Pid, stat: &[u8]) -> Option<Self> {
        // The name before it, in brackets, may hold any bytes.
        let after_name = str::from_utf8(stat.rsplit(|byte| *byte == b')').next()?).ok()?;
        let field = |index| after_name.split_ascii_whitespace().nth(index);
        let (parent, session) = (parse_pid(field(1)?)?, parse_pid(field(3)?));
        Some(Self { pid, parent, session, started: field(19)?.parse().ok()? })
    }
}

fn parse_pid(text: &str) -> Option<Pid> {
    Pid::from_raw(text.parse().ok().filter(|id| *id > 0)?)
}

/// False if `/proc` is missing, or is that of another PID namespace, whose ids are not ours.
pub(super) fn is_visible() -> bool {
    fs::read_link("/proc/self").is_ok_and(|own| own.to_str().and_then(parse_pid) == Some(getpid()))
}

/// Every process, under its parent.
pub(super) struct Tree(HashMap<Pid, Vec<Entry>>);

impl Tree {
    pub fn read() -> Self {
        let mut tree = HashMap::<_, Vec<_>>::new();
        let files = fs::read_dir("/proc").into_iter().flatten().flatten();
        for entry in files.filter_map(|file| Entry::read(parse_pid(file.file_name().to_str()?)?)) {
            tree.entry(entry.parent).or_default().push(entry);
        }
        Self(tree)
    }

    pub fn children(&self, parent: Pid) -> impl Iterator<Item = &Entry> {
        self.0.get(&parent).into_iter().flatten()
    }

    /// Signals `roots` and all that descends from them.
    pub fn signal(&self, roots: impl IntoIterator<Item = Pid>, signal: Signal) {
        let mut due = Vec::from_iter(roots);
        while let Some(pid) = due.pop() {
            let _ = kill_process(pid, signal);
            due.extend(self.children(pid).map(|child| child.pid));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_cannot_hide_a_process() {
        let pid = |id| Pid::from_raw(id).unwrap();
        let stat = b"9 (\xff) S 1\n(x) S 7 9 8 0 -1 4194304 1 0 0 0 0 0 0 0 20 0 1 0 555 10 2\n";
        let entry = Entry { pid: pid(9), parent: pid(7), session: Some(pid(8)), started: 555 };
        assert_eq!(Entry::parse(pid(9), stat), Some(entry));
    }
}
