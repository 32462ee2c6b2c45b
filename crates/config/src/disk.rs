//! Opens the files that a config names. Some lie in folders that others can write to.

use std::{
    fs::{self, File},
    io::{self, ErrorKind, Read, Seek, Write},
    os::unix::fs::{MetadataExt, fchown},
    path::{Path, PathBuf},
};

use rustix::fs::{CWD, Mode, OFlags, openat};
use tempfile::NamedTempFile;

/// A regular file.
pub(crate) struct Opened {
    file: File,
    mebibytes: u64,
    /// Where it may be renamed over.
    place: Option<PathBuf>,
}

impl Opened {
    pub fn to_read(path: &Path, fence: Option<&Path>) -> io::Result<Self> {
        Self::new(path, fence, OFlags::RDONLY)
    }

    pub fn to_edit(path: &Path, fence: Option<&Path>) -> io::Result<Self> {
        Self::new(path, fence, OFlags::RDWR)
    }

    /// With a `fence`, the file must lie inside that folder, whatever links lead to it.
    fn new(path: &Path, fence: Option<&Path>, access: OFlags) -> io::Result<Self> {
        let real = fs::canonicalize(path)?;
        let start = fs::canonicalize(fence.or(real.parent()).unwrap_or(&real))?;
        let steps =
            real.strip_prefix(&start).map_err(|_| refusal("it leads outside the workspace"))?;
        // Asked before opening too, as opening a device may act on it.
        ensure_regular(&fs::metadata(&real)?)?;

        // Step by step, so that a link put there since is not followed.
        let flags = OFlags::NOFOLLOW | OFlags::NONBLOCK | OFlags::NOCTTY | OFlags::CLOEXEC;
        let mut folder = None;
        let mut next = start.clone();
        for step in steps.parent().into_iter().flatten() {
            next.push(step);
            let at = folder.as_ref().map_or(CWD, std::os::fd::AsFd::as_fd);
            folder = Some(openat(at, &next, flags | OFlags::DIRECTORY, Mode::empty())?);
            next.clear();
        }
        next.extend(steps.file_name());
        let at = folder.as_ref().map_or(CWD, std::os::fd::AsFd::as_fd);
        let file = File::from(openat(at, &next, flags | access, Mode::empty())?);
        ensure_regular(&file.metadata()?)?;

        // Claude Code keeps its history in the same file.
        let mebibytes = if path.ends_with(".claude.json") { 8 } else { 1 };
        Ok(Self { file, mebibytes, place: folder.is_none().then_some(real) })
    }

    pub fn text(&self) -> io::Result<String> {
        let limit = self.mebibytes << 20;
        let mut bytes = Vec::new();
        if (&self.file).take(limit + 1).read_to_end(&mut bytes)? as u64 > limit {
            return Err(refusal(&format!("it is larger than {} MiB", self.mebibytes)));
        }
        String::from_utf8(bytes).map_err(|_| refusal("it is not UTF-8; save it in that encoding"))
    }

    /// Atomic if the file can be renamed over. Links to it, its owner and its permissions stay.
    pub fn replace(mut self, text: &str) -> io::Result<()> {
        let old = self.file.metadata()?;
        if let Some(place) = self.place.filter(|_| old.nlink() == 1) {
            match rename_over(&place, &old, text) {
                // A bind mount, a folder that is not ours to write, or another user's file.
                Err(error)
                    if matches!(
                        error.kind(),
                        ErrorKind::ResourceBusy
                            | ErrorKind::CrossesDevices
                            | ErrorKind::PermissionDenied
                            | ErrorKind::ReadOnlyFilesystem
                    ) => {}
                done => return done,
            }
        }
        // The file grows first, so that a full disk stops the edit before it has overwritten anything.
        let end = self.file.seek(io::SeekFrom::End(0))?;
        let growth = text.as_bytes().get(end as usize..).unwrap_or_default();
        if let Err(error) = self.file.write_all(growth) {
            return self.file.set_len(end).and(Err(error));
        }
        self.file.rewind()?;
        self.file.write_all(text.as_bytes())?;
        self.file.set_len(text.len() as u64)?;
        self.file.sync_all()
    }
}

pub(crate) fn read(path: &Path, fence: Option<&Path>) -> io::Result<String> {
    Opened::to_read(path, fence)?.text()
}

/// `None` if there is no such file.
pub(crate) fn read_if_there(path: &Path, fence: Option<&Path>) -> io::Result<Option<String>> {
    match read(path, fence) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        text => text.map(Some),
    }
}

fn rename_over(path: &Path, old: &fs::Metadata, text: &str) -> io::Result<()> {
    let mut new = NamedTempFile::new_in(path.parent().unwrap_or(path))?;
    fchown(new.as_file(), Some(old.uid()), Some(old.gid()))?;
    new.as_file().set_permissions(old.permissions())?;
    new.write_all(text.as_bytes())?;
    new.as_file().sync_all()?;
    new.persist(path)?;
    Ok(())
}

fn ensure_regular(metadata: &fs::Metadata) -> io::Result<()> {
    if metadata.is_file() { Ok(()) } else { Err(refusal("it is not a regular file")) }
}

fn refusal(why: &str) -> io::Error {
    io::Error::new(ErrorKind::InvalidData, why)
}
