//! What sandboxes must close now, and what each one that is in use has closed.

use std::{
    collections::BTreeSet,
    path::PathBuf,
    sync::{Arc, OnceLock, Weak},
    time::SystemTime,
};

use parking_lot::Mutex;

use super::{Private, Sandbox};

/// Both are under one lock, so a sandbox either gets the new paths or is checked against them.
#[derive(Default)]
pub struct Register(Mutex<(Vec<PathBuf>, Vec<Weak<Entry>>)>);

/// Counts for as long as it is held.
pub(crate) struct Entry {
    server: String,
    /// Surveyed before the sandbox was built.
    closed: Private,
    built: OnceLock<SystemTime>,
}

impl Entry {
    pub fn note_built(&self) {
        self.built.get_or_init(SystemTime::now);
    }
}

impl Register {
    pub(crate) fn new(paths: Vec<PathBuf>) -> Self {
        Self(Mutex::new((paths, Vec::new())))
    }

    pub(crate) fn paths(&self) -> Vec<PathBuf> {
        self.0.lock().0.clone()
    }

    /// Brings a sandbox up to date just before it is built.
    pub(crate) fn enter(&self, server: &str, sandbox: &mut Sandbox) -> Arc<Entry> {
        let (paths, entries) = &mut *self.0.lock();
        sandbox.private.clone_from(paths);
        let closed = Private::survey(&*paths);
        let entry = Arc::new(Entry { server: server.into(), closed, built: OnceLock::new() });
        entries.retain(|entry| entry.strong_count() > 0);
        entries.push(Arc::downgrade(&entry));
        entry
    }

    /// Takes the paths to close from now on. Names the servers that may reach one, each time once.
    pub(crate) fn close(&self, new: Vec<PathBuf>) -> BTreeSet<String> {
        let (paths, entries) = &mut *self.0.lock();
        *paths = new;
        let (private, mut outgrown) = (Private::survey(&*paths), BTreeSet::new());
        entries.retain(|entry| {
            let Some(entry) = entry.upgrade() else { return false };
            let is_open = private.has_outgrown(&entry.closed, entry.built.get().copied());
            outgrown.extend(is_open.then(|| entry.server.clone()));
            !is_open
        });
        outgrown
    }
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;

    #[test]
    fn a_save_concerns_only_the_sandboxes_that_may_have_been_granted_the_new_file() {
        let folder = tempfile::tempdir().unwrap();
        let (config, draft) = (folder.path().join("gateway.toml"), folder.path().join("draft"));
        fs::write(&config, "").unwrap();
        let register = Register::new(vec![config.clone()]);
        let enter = |server| {
            let mut sandbox = Sandbox {
                is_required: false,
                private: Vec::new(),
                paths: None,
                network: true,
                home: PathBuf::new(),
                user_dir: None,
            };
            register.enter(server, &mut sandbox)
        };
        let [earlier, _starting, during, ended] =
            ["earlier", "starting", "during", "ended"].map(enter);
        earlier.built.set(SystemTime::UNIX_EPOCH).unwrap();
        drop(ended);
        fs::write(&draft, "").unwrap();
        during.note_built();
        fs::rename(&draft, &config).unwrap();
        let later = enter("later");
        later.note_built();

        assert_eq!(Vec::from_iter(register.close(register.paths())), ["during", "starting"]);
        assert!(register.close(register.paths()).is_empty());
    }
}
