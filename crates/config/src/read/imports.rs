//! Servers from other files: those that the operator imports, and any app's file.

use std::{
    path::{Path, PathBuf},
    sync::Arc,
};

use indexmap::IndexMap;
use toml::Spanned;

use super::{
    absolute,
    reader::{Reader, Result},
    unreadable,
};
use crate::{
    Server,
    apps::{FOLDER, Translator, places, tree::Tree},
    disk,
    file::{ServerTable, Setting, kinds::Place},
    source::{Quote, Source, Span},
    template::Env,
};

const MOST_WORKSPACE_SERVERS: usize = 256;

/// A server in an app's file.
pub(crate) struct Found {
    pub server: Server,
    pub table: ServerTable,
    /// What `${workspaceFolder}` is.
    pub folder: PathBuf,
    pub line: usize,
}

impl Reader<'_> {
    /// Adds the imported servers after those of `gateway.toml`, which win.
    pub(super) fn imports(
        &mut self,
        files: &[Setting<Place>],
        servers: &mut Vec<Arc<Server>>,
    ) -> Result<()> {
        let mut imported = IndexMap::new();
        for setting in files {
            let Some((path, text)) = self.named_file("import", setting)? else { continue };
            let found = self.app_file(Source::new(&path, &text), None, self.env)?;
            imported.extend(found.into_iter().map(|it| (it.server.name.clone(), it.server)));
        }
        for own in servers.iter() {
            imported.shift_remove(&own.name);
        }
        servers.extend(imported.into_values().map(Arc::new));
        Ok(())
    }

    /// The path and text of the file that a setting names. A missing one is a warning.
    pub(super) fn named_file(
        &mut self,
        key: &str,
        setting: &Setting<Place>,
    ) -> Result<Option<(PathBuf, String)>> {
        let Some(path) = self.place(key, setting)? else { return Ok(None) };
        self.inputs.push(path.clone());
        let text = disk::read_if_there(&path, self.fence)
            .map_err(|cause| self.refuse(key, setting, &unreadable(&path, cause).to_string()))?;
        if text.is_none() {
            self.warn(&setting.span(), &format!("{} does not exist", path.display()));
        }
        Ok(text.map(|text| (path, text)))
    }

    /// `None` if a server's setting lacks a variable.
    pub(crate) fn place(&mut self, key: &str, setting: &Setting<Place>) -> Result<Option<PathBuf>> {
        let Some(Place(path)) = self.value(key, Some(setting))? else { return Ok(None) };
        let path = match Path::new(&path).strip_prefix("~") {
            Ok(rest) => {
                let why = "the variable HOME is not set, and `~` needs it";
                let home = (self.env)("HOME").ok_or_else(|| self.refuse(key, setting, why))?;
                Path::new(&home).join(rest)
            }
            Err(_) => path.into(),
        };
        absolute(&self.folder.join(path)).map(Some)
    }

    /// With a `fence`, the file is that workspace's.
    pub(crate) fn app_file(
        &mut self,
        source: Source<'_>,
        fence: Option<&Path>,
        env: Env<'_>,
    ) -> Result<Vec<Found>> {
        let tree = Tree::parse(source)?;
        let mut entries = tree.entries(source)?;
        let mut warn = |span: &Span, why| self.warnings.push(source.warning(span, why));
        if let Some(key) = &tree.repeated {
            warn(key, "this key stands twice; the later one counts");
        }
        if entries.is_empty() {
            warn(&(0..0), "has no servers under a key such as `mcpServers`");
        }
        if fence.is_some() {
            entries.retain(|entry| entry.project.is_none());
            if let Some(extra) = entries.get(MOST_WORKSPACE_SERVERS) {
                let why = format!("a workspace may have {MOST_WORKSPACE_SERVERS} servers at most");
                return Err(source.error(&extra.node.key, Quote::Masked, &why));
            }
        }

        let is_personal = places::usual_files(self.env).iter().any(|usual| usual == source.path);
        let home = (self.env)("HOME").filter(|_| is_personal).map(PathBuf::from);
        let project = fence.or(home.as_deref()).unwrap_or(places::project_of(source.path));
        let translator = Translator::new(source, &tree, !is_personal);
        let mut found = Vec::new();
        for entry in &entries {
            let Some(table) = translator.table(entry, &mut self.warnings)? else { continue };
            let folder = entry.project.map_or(project, Path::new);
            let env = |name: &str| match name {
                FOLDER => Some(folder.to_string_lossy().into_owned()),
                "workspaceFolderBasename" => Some(folder.file_name()?.to_string_lossy().into()),
                _ => env(name),
            };
            let mut reader = Reader { fence, ..Reader::new(source, folder, &env) };
            let name = Spanned::new(entry.node.key.clone(), entry.name.clone());
            let server = reader.server(&name, table.clone(), source.path);
            self.inputs.append(&mut reader.inputs);
            self.warnings.append(&mut reader.warnings);
            let line = source.line(&entry.node.key);
            let server = Server { imported: true, ..server? };
            found.push(Found { server, table, folder: folder.into(), line });
        }
        Ok(found)
    }
}
