//! A home of its own, for a server whose usual home, temporary or working folder takes no new files.

use std::{
    env,
    ffi::OsString,
    fs::{self, DirBuilder},
    io,
    os::unix::fs::{DirBuilderExt, symlink},
    path::{Path, PathBuf},
    process::Command,
};

use super::{layout::Layout, private::real};

/// Installers must write in these, so a link to one that is read-only would stop them.
const CACHES: &[&str] = &[".cache", ".local", ".npm"];

/// Programs look for these in their working folder without being told.
const PROJECT_FILES: &[&str] = &[".git", "Cargo.toml", "go.mod", "package.json", "pyproject.toml"];

/// Which of the server's folders move to its own home.
pub(super) struct Plan<'a> {
    own: &'a Path,
    pub moves_home: bool,
    pub moves_temp: bool,
    pub moves_cwd: bool,
    usual_home: Option<PathBuf>,
    /// Folders of the usual home, outermost first, each with the names in it to link to.
    links: Vec<(PathBuf, Vec<OsString>)>,
}

impl<'a> Plan<'a> {
    pub fn new(layout: &'a Layout<'_>) -> Self {
        let launch = layout.launch;
        let usual_home = launch.variable("HOME").map(|home| real(home.as_ref()));
        let temp = launch.variable("TMPDIR").unwrap_or("/tmp".as_ref());
        let mut plan = Self {
            own: &layout.sandbox.home,
            moves_home: !launch.sets("HOME")
                && !usual_home.as_ref().is_some_and(|home| layout.takes_new_files(home)),
            moves_temp: !launch.sets("TMPDIR") && !layout.takes_new_files(temp.as_ref()),
            moves_cwd: launch.cwd.is_none()
                && !env::current_dir().is_ok_and(|cwd| suits(layout, &cwd)),
            usual_home: usual_home.clone(),
            links: Vec::new(),
        };
        if let Some(home) = usual_home.filter(|_| plan.moves_home) {
            plan.find_links(layout, &home, PathBuf::new());
        }
        plan
    }

    fn find_links(&mut self, layout: &Layout<'_>, home: &Path, folder: PathBuf) {
        let (mut names, mut deeper) = (Vec::new(), Vec::new());
        for entry in fs::read_dir(home.join(&folder)).into_iter().flatten().flatten() {
            let (inner, target) = (folder.join(entry.file_name()), real(&entry.path()));
            let is_open = layout.right(&target).is_some();
            let is_partly_open = if is_open {
                layout.private.seals(&target)
            } else {
                layout.grants_beneath(&target)
            };
            let is_for_settings = inner.as_os_str().as_encoded_bytes().starts_with(b".");
            let is_cache = CACHES.iter().any(|cache| inner == Path::new(cache));
            if is_partly_open && is_for_settings && target == entry.path() {
                deeper.push(inner);
            } else if is_open && (!is_cache || layout.takes_new_files(&target)) {
                names.push(entry.file_name());
            }
        }
        self.links.push((folder, names));
        deeper.into_iter().for_each(|inner| self.find_links(layout, home, inner));
    }

    pub fn create(&self) -> io::Result<()> {
        if !(self.moves_home || self.moves_temp || self.moves_cwd) {
            return Ok(());
        }
        let created = DirBuilder::new().recursive(true).mode(0o700).create(self.own);
        created.map_err(|error| io::Error::other(format!("cannot create {:?}: {error}", self.own)))
    }

    /// Whatever the server has put in the place of a link or folder stays, so errors are no news.
    pub fn furnish(&self, command: &mut Command) {
        for (folder, names) in &self.links {
            let Some(usual) = self.usual_home.as_ref().map(|home| home.join(folder)) else { break };
            let own = self.own.join(folder);
            let _ = fs::create_dir(&own);
            for entry in fs::read_dir(&own).into_iter().flatten().flatten() {
                let name = entry.file_name();
                let is_ours = fs::read_link(entry.path()).is_ok_and(|to| to == usual.join(&name));
                if is_ours && !names.contains(&name) {
                    let _ = fs::remove_file(entry.path());
                }
            }
            for name in names {
                let _ = symlink(usual.join(name), own.join(name));
            }
        }
        if self.moves_home {
            command.env("HOME", self.own);
        }
        if self.moves_temp {
            let temp = self.own.join(".tmp");
            let _ = fs::create_dir(&temp);
            command.envs(["TMPDIR", "TMP", "TEMP"].map(|name| (name, &temp)));
        }
        if self.moves_cwd {
            command.current_dir(self.own);
        }
    }
}

/// Whether the server can write in the gateway's working folder, or may need what is there.
fn suits(layout: &Layout<'_>, cwd: &Path) -> bool {
    let is_there = |name: &str| cwd.join(name).exists();
    // As in `./run`, `data/a.db`, `--root=.`, `sh -c 'node a.js'` and `python -m tool.main`.
    let names_an_entry = |word: &str| {
        let first = word.split('/').next().unwrap_or_default();
        let module = first.split('.').next().unwrap_or_default();
        [first, module].iter().any(|name| !name.is_empty() && is_there(name))
            || is_there(&format!("{module}.py"))
    };
    let mut words = layout.launch.settings().flat_map(|text| text.split([' ', '=', '"', '\'']));
    layout.takes_new_files(cwd)
        || words.any(names_an_entry)
        || (layout.right(cwd).is_some() && PROJECT_FILES.iter().any(|name| is_there(name)))
}
