//! The gateway's own files, and the folders that are sealed to keep them closed.

use std::{
    collections::BTreeSet,
    fs::{self, Metadata},
    os::unix::fs::MetadataExt,
    path::{Component, Path, PathBuf},
    time::SystemTime,
};

/// The kernel's limit on links in one path.
const MOST_LINKS: usize = 40;

/// A file, whatever its name. Inode numbers are used again, so its birth counts too.
type Identity = (u64, u64, Option<SystemTime>);

/// No path in it passes through a link.
#[derive(Default)]
pub(crate) struct Private {
    /// They need not exist.
    paths: BTreeSet<PathBuf>,
    identities: BTreeSet<Identity>,
    /// Every folder in which a name is looked up on the way to one of `paths`.
    sealed: BTreeSet<PathBuf>,
}

impl Private {
    pub fn survey<'a>(paths: impl IntoIterator<Item = &'a PathBuf>) -> Self {
        let mut private = Self::default();
        for path in paths {
            let real = resolve(path, &mut |folder| _ = private.sealed.insert(folder.into()));
            private.identities.extend(fs::metadata(&real).as_ref().map(identity));
            private.paths.insert(real);
        }
        private
    }

    pub(super) fn paths(&self) -> impl Iterator<Item = &PathBuf> {
        self.paths.iter()
    }

    pub(super) fn holds(&self, real: &Path) -> bool {
        real.ancestors().any(|folder| self.paths.contains(folder))
    }

    pub(super) fn seals(&self, real: &Path) -> bool {
        self.sealed.contains(real)
    }

    pub(super) fn sealed_in(&self, folder: &Path) -> impl Iterator<Item = &PathBuf> {
        self.sealed.iter().filter(move |inner| inner.parent() == Some(folder))
    }

    /// The right to list a folder reaches all beneath it. What is missing may become a folder.
    pub(super) fn forbids_listing(&self, folder: &Path) -> bool {
        let may_be_folder = |path: &PathBuf| fs::metadata(path).map_or(true, |it| it.is_dir());
        self.paths.iter().any(|path| path.starts_with(folder) && may_be_folder(path))
    }

    /// Whether an entry of a sealed folder is private, is a hard link to what is, or is an editor's
    /// copy of it, such as `gateway.toml~` or `.gateway.toml.swp`.
    pub(super) fn covers(&self, entry: &Path, metadata: &Metadata) -> bool {
        let name =
            |path: &Path| path.file_name().unwrap_or_default().to_string_lossy().into_owned();
        let is_copy = |path: &PathBuf| {
            let (copy, original) = (name(entry), name(path));
            let bare = copy.strip_prefix(['.', '#']).and_then(|it| it.strip_prefix(&original));
            let suffix = copy.strip_prefix(&original).or(bare);
            suffix.is_some_and(|suffix| suffix.starts_with(['.', '~', '#']))
                && path.parent() == entry.parent()
                && path.is_file()
        };
        self.paths.contains(entry)
            || self.identities.contains(&identity(metadata))
            || (metadata.is_file() && self.paths.iter().any(is_copy))
    }

    /// Whether a sandbox that closed `before` may let its server reach what is private now. `built` is
    /// when it was finished, if it is. A grant follows a file that is renamed, but none covers what was
    /// born later in a sealed folder.
    pub(super) fn has_outgrown(&self, before: &Self, built: Option<SystemTime>) -> bool {
        let was_granted = |path: &PathBuf| {
            let top = path.ancestors().take_while(|it| !before.seals(it)).last();
            top.and_then(|top| fs::metadata(top).ok()).is_some_and(|metadata| {
                let file @ (.., born) = identity(&metadata);
                !before.identities.contains(&file) && (built.is_none() || born <= built)
            })
        };
        self.paths.iter().chain(&self.sealed).any(was_granted)
    }
}

fn identity(metadata: &Metadata) -> Identity {
    (metadata.dev(), metadata.ino(), metadata.created().ok())
}

/// Where a path leads, or would if it existed.
pub(super) fn real(path: &Path) -> PathBuf {
    resolve(path, &mut |_| {})
}

fn resolve(path: &Path, looks_in: &mut dyn FnMut(&Path)) -> PathBuf {
    let mut rest = std::path::absolute(path).unwrap_or_else(|_| path.into());
    let (mut real, mut links) = (PathBuf::new(), 0);
    loop {
        let mut steps = rest.components();
        let Some(step) = steps.next() else { return real };
        let mut next = steps.as_path().to_owned();
        match step {
            Component::CurDir => {}
            Component::ParentDir => _ = real.pop(),
            Component::RootDir | Component::Prefix(_) => real.push(step),
            Component::Normal(name) => {
                looks_in(&real);
                match fs::read_link(real.join(name)) {
                    Ok(target) if links < MOST_LINKS => {
                        (next, links) = (target.join(next), links + 1)
                    }
                    _ => real.push(name),
                }
            }
        }
        rest = next;
    }
}
