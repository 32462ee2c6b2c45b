//! Files in the state folder that are written once and that only their owner can read.

use std::{
    fs::{self, DirBuilder},
    io::{self, ErrorKind, Write},
    path::Path,
};

/// Reads `folder/name`, first filling it with `fresh` if it does not exist. Of several processes
/// that race, one wins and all read the same text.
pub(crate) fn read_or_create<T>(
    folder: &Path,
    name: &str,
    fresh: &str,
    parse: impl FnOnce(&str) -> Option<T>,
) -> io::Result<T> {
    let path = folder.join(name);
    let text = match fs::read_to_string(&path) {
        Err(error) if error.kind() == ErrorKind::NotFound => {
            create(folder, &path, fresh).and_then(|()| fs::read_to_string(&path))
        }
        read => read,
    };
    let damaged = || {
        io::Error::new(ErrorKind::InvalidData, "damaged; restore it, or delete it to get a new one")
    };
    text.and_then(|text| parse(&text).ok_or_else(damaged))
        .map_err(|error| io::Error::new(error.kind(), format!("{}: {error}", path.display())))
}

fn create(folder: &Path, path: &Path, text: &str) -> io::Result<()> {
    let mut builder = DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    builder.recursive(true).create(folder)?;

    // A temporary file is born with mode 0600.
    let mut file = tempfile::NamedTempFile::new_in(folder)?;
    file.write_all(text.as_bytes())?;
    file.as_file().sync_all()?;
    match file.persist_noclobber(path) {
        Err(lost) if lost.error.kind() != ErrorKind::AlreadyExists => Err(lost.error),
        _ => fs::File::open(folder)?.sync_all(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn racing_starts_agree_on_one_text() {
        let folder = tempfile::tempdir().unwrap();
        let start = |n: u8| read_or_create(folder.path(), "f", &n.to_string(), |t| t.parse().ok());
        let read: Vec<u8> = std::thread::scope(|scope| {
            let starts: Vec<_> = (0..8).map(|n| scope.spawn(move || start(n))).collect();
            starts.into_iter().map(|start| start.join().unwrap().unwrap()).collect()
        });
        assert_eq!(read, [read[0]; 8]);
        assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 1);
    }

    #[cfg(unix)]
    #[test]
    fn only_the_owner_can_read() {
        use std::os::unix::fs::PermissionsExt;
        let root = tempfile::tempdir().unwrap();
        let folder = root.path().join("state");
        read_or_create(&folder, "f", "text", |_| Some(())).unwrap();
        let mode = |path: &Path| path.metadata().unwrap().permissions().mode() & 0o777;
        assert_eq!((mode(&folder), mode(&folder.join("f"))), (0o700, 0o600));
    }
}
