//! What a server's sandbox comes to on this machine, for `check` and the log.

use std::{
    collections::BTreeSet,
    env, fs,
    os::unix::fs::MetadataExt,
    path::{Path, PathBuf},
};

use serde::Serialize;

use super::{Launch, Level, home, kernel, layout::Layout, private::real};
use crate::transport::stdio::Program;

const MOVE_AWAY: &str = "Keep the config, its imports and `state_dir` outside that folder, \
                         or give the server another one, or set `sandbox = false`.";
const UPGRADE: &str = "Use Linux 6.2 or later, with Landlock enabled and allowed in the container.";

#[derive(Default, Serialize)]
pub struct SandboxReport {
    /// What the kernel holds the server to.
    pub enforced: Vec<&'static str>,
    /// Its own home, and which of `HOME`, `TMPDIR` and `cwd` lead there.
    pub home: Option<PathBuf>,
    pub moved: Vec<&'static str>,
    /// Each with its fix.
    #[serde(skip)]
    pub warnings: Vec<(String, &'static str)>,
}

impl SandboxReport {
    pub(crate) fn new(program: &Program) -> Self {
        let (launch, level) = (Launch::new(program), kernel::level());
        let memory = (cfg!(target_os = "linux"), "memory");
        let Some(sandbox) = launch.sandbox.as_ref().filter(|it| it.refusal(level).is_none()) else {
            return Self { enforced: those([memory]), ..Self::default() };
        };
        let layout = Layout::new(&launch, sandbox, level);
        let plan = home::Plan::new(&layout);
        let moved = those([
            (plan.moves_home, "HOME"),
            (plan.moves_temp, "TMPDIR"),
            (plan.moves_cwd, "cwd"),
        ]);
        let enforced = those([
            memory,
            (level >= Level::Files, "files"),
            (sandbox.paths.is_some(), "paths"),
            (level >= Level::Signals, "signals"),
            (level >= Level::NamedSockets, "sockets"),
            (!sandbox.network, "network"),
        ]);
        let gap = match level {
            Level::None => {
                Some("without Landlock, it can read and change the config and the state")
            }
            Level::Files => Some("this kernel's Landlock lets it empty the config and the state"),
            _ => None,
        };
        let mut warnings = Vec::from_iter(gap.map(|gap| (gap.into(), UPGRADE)));
        warnings.extend(obstacles(&layout, plan.moves_cwd).into_iter().map(|it| (it, MOVE_AWAY)));
        warnings.extend(layout.private.paths().filter(|it| has_other_names(it)).map(|file| {
            let warning = format!("{file:?} has another hard link, by which it may be reached");
            (warning, "Replace the file with a copy, and remove the other link.")
        }));
        Self { enforced, home: (!moved.is_empty()).then(|| sandbox.home.clone()), moved, warnings }
    }
}

fn those<const N: usize>(names: [(bool, &'static str); N]) -> Vec<&'static str> {
    names.into_iter().filter_map(|(holds, name)| holds.then_some(name)).collect()
}

fn has_other_names(path: &Path) -> bool {
    fs::metadata(path).is_ok_and(|it| it.is_file() && it.nlink() > 1)
}

/// Where the server's settings lead it into a sealed folder. They are not quoted: some are secret.
fn obstacles(layout: &Layout<'_>, moves_cwd: bool) -> BTreeSet<String> {
    let (launch, private) = (layout.launch, &layout.private);
    let cwd = launch.cwd.as_ref().map(PathBuf::from).or_else(|| env::current_dir().ok());
    let cwd = cwd.filter(|_| !moves_cwd);
    let values = launch.settings().filter_map(|text| text.rsplit('=').next()).map(PathBuf::from);
    let named = layout.sandbox.paths.iter().flat_map(|it| it.read.iter().chain(&it.write)).cloned();
    let obstacle = |path: PathBuf| {
        let path = real(&path);
        if layout.right(&path).is_none() {
            let closed = private.paths().find(|closed| path.starts_with(closed))?;
            return Some(format!("its settings lead to {closed:?}, which its sandbox closes"));
        }
        // A word such as `/mcp` is no file that it means to create.
        let to_create = path.parent().filter(|it| !path.exists() && *it != Path::new("/"));
        let folder = Some(to_create.unwrap_or(&path)).filter(|it| private.seals(it))?;
        let list = if private.forbids_listing(folder) { "list, " } else { "" };
        Some(format!(
            "it cannot {list}create or remove files directly in {folder:?}, nor open those added \
             after it starts, because the config or the state lies beneath"
        ))
    };
    values.filter(|it| it.is_absolute()).chain(named).chain(cwd).filter_map(obstacle).collect()
}
