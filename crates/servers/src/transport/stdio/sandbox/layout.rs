//! Which files one server gets.

use std::{
    fs, io,
    path::{Path, PathBuf},
};

use super::{
    Launch, Level, Private, Sandbox,
    private::real,
    system::{self, DEVICES, KERNEL_SETTINGS},
};

/// Each includes those before it, and reaches all beneath a folder.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Right {
    List,
    Read,
    Write,
}

pub(super) struct Layout<'a> {
    pub launch: &'a Launch,
    pub sandbox: &'a Sandbox,
    pub private: Private,
    /// Granted, but for what is private.
    roots: Vec<(PathBuf, Right)>,
    /// Granted, though they lie in `state_dir`.
    own: Vec<PathBuf>,
}

impl<'a> Layout<'a> {
    pub fn new(launch: &'a Launch, sandbox: &'a Sandbox, level: Level) -> Self {
        let with = |right| move |path: &PathBuf| (real(path), right);
        let roots = match &sandbox.paths {
            None => vec![("/".into(), Right::Write)],
            Some(paths) => {
                let software = system::software(launch);
                let read = software.iter().chain(&paths.read).map(with(Right::Read));
                let devices = DEVICES.iter().map(|device| (device.into(), Right::Write));
                read.chain(devices).chain(paths.write.iter().map(with(Right::Write))).collect()
            }
        };
        let private = match level {
            Level::None => Private::default(),
            _ => Private::survey(sandbox.private.iter().chain(&system::disks())),
        };
        let own = sandbox.user_dir.iter().chain([&sandbox.home]).map(|it| real(it)).collect();
        Self { launch, sandbox, private, roots, own }
    }

    /// What the server may do at a path, leaving aside that it may be a sealed folder.
    pub fn right(&self, real: &Path) -> Option<Right> {
        if self.owns(real) {
            return Some(Right::Write);
        }
        let above = self.roots.iter().filter(|(root, _)| real.starts_with(root));
        above.map(|(_, right)| *right).max().filter(|_| !self.private.holds(real))
    }

    fn owns(&self, real: &Path) -> bool {
        self.own.iter().any(|own| real.starts_with(own))
    }

    pub fn grants_beneath(&self, folder: &Path) -> bool {
        self.roots.iter().any(|(root, _)| root.starts_with(folder))
    }

    pub fn takes_new_files(&self, folder: &Path) -> bool {
        let folder = real(folder);
        self.right(&folder) == Some(Right::Write)
            && !self.private.seals(&folder)
            && system::is_writable(&folder)
    }

    pub fn grants(&self) -> io::Result<Vec<(PathBuf, Right)>> {
        let named = self.sandbox.paths.iter().flat_map(|it| it.read.iter().chain(&it.write));
        for path in named.filter(|path| !self.owns(&real(path))) {
            let cause = match fs::metadata(path) {
                Err(error) => error.to_string(),
                Ok(_) if self.private.holds(&real(path)) => "it is the gateway's own".into(),
                Ok(_) => continue,
            };
            return Err(io::Error::other(format!("{path:?} cannot be granted: {cause}")));
        }
        let mut grants = Vec::new();
        for (root, right) in self.roots.iter().filter(|(root, _)| !self.private.holds(root)) {
            self.carve(root, *right, &mut grants);
        }
        for own in &self.own {
            self.carve(own, Right::Write, &mut grants);
        }
        Ok(grants)
    }

    /// Grants all at `path` that is not private.
    fn carve(&self, path: &Path, right: Right, grants: &mut Vec<(PathBuf, Right)>) {
        // A link needs no grant: what counts is where it leads.
        let Ok(metadata) = fs::symlink_metadata(path) else { return };
        if metadata.is_symlink() || self.private.covers(path, &metadata) {
            return;
        }
        if !self.private.seals(path) {
            let is_frozen = KERNEL_SETTINGS.iter().any(|it| path == Path::new(it))
                && rustix::process::geteuid().is_root();
            return grants.push((path.into(), if is_frozen { Right::Read } else { right }));
        }
        if metadata.is_dir() && !self.private.forbids_listing(path) {
            grants.push((path.into(), Right::List));
        }
        match fs::read_dir(path) {
            Ok(entries) => entries.flatten().for_each(|it| self.carve(&it.path(), right, grants)),
            // A folder such as /home may be open only to those who know a name in it.
            Err(_) => self.private.sealed_in(path).for_each(|it| self.carve(it, right, grants)),
        }
    }
}
