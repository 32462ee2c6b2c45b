//! Folders whose `.mcp.json` others can write. Nothing in one may stop the gateway, reach a variable
//! that the operator did not list, or pass for another server.

use std::{path::Path, sync::Arc};

use super::{
    imports::Found,
    reader::{Reader, Result},
    unreadable,
};
use crate::{
    ConfigError, Server, disk,
    file::{Setting, kinds::Place},
    source::{Source, printable},
};

impl Reader<'_> {
    pub(super) fn workspaces(
        &mut self,
        folders: &[Setting<Place>],
        listed: &[String],
        servers: &mut Vec<Arc<Server>>,
    ) -> Result<()> {
        let mut stems: Vec<_> = servers.iter().map(|server| policy::stem(&server.name)).collect();
        for setting in folders {
            let Some(folder) = self.place("workspaces", setting)? else { continue };
            if !folder.is_dir() {
                self.warn(&setting.span(), &format!("{} is not a folder", folder.display()));
            }
            let found = self.workspace(&folder, listed).unwrap_or_else(|error| {
                let why = match error {
                    ConfigError::Invalid { path, line, report } => {
                        let cause = report.lines().next().unwrap_or_default();
                        format!(
                            "{}:{line}: {}",
                            path.display(),
                            cause.trim_start_matches("error: ")
                        )
                    }
                    other => other.to_string(),
                };
                self.warnings.push(printable(&format!("{why}; the workspace is skipped")));
                Vec::new()
            });
            for Found { server, line, .. } in found {
                let mut warn = |why: String| {
                    let place = server.source.display();
                    let name = &server.name;
                    self.warnings
                        .push(printable(&format!("{place}:{line}: the server `{name}` {why}")));
                };
                // `git__x` could offer a name that reads as one of `git`'s.
                let stem = policy::stem(&server.name);
                let overlaps = |other: &String| stem.starts_with(other) || other.starts_with(&stem);
                if let Some(other) = stems.iter().position(overlaps) {
                    warn(format!("is left out, as it could pass for `{}`", servers[other].name));
                    continue;
                }
                if let Err(unset) = &server.launch
                    && !listed.contains(&unset.variable)
                {
                    warn(format!(
                        "needs {}, which `workspace_variables` does not list",
                        unset.variable
                    ));
                }
                stems.push(stem);
                servers.push(Arc::new(server));
            }
        }
        Ok(())
    }

    fn workspace(&mut self, folder: &Path, listed: &[String]) -> Result<Vec<Found>> {
        let path = folder.join(".mcp.json");
        self.inputs.push(path.clone());
        let text = disk::read_if_there(&path, Some(folder)).map_err(|it| unreadable(&path, it))?;
        let Some(text) = text else { return Ok(Vec::new()) };
        let all = self.env;
        let env = |name: &str| listed.iter().any(|it| it == name).then(|| all(name))?;
        self.app_file(Source::new(&path, &text), Some(folder), &env)
    }
}
