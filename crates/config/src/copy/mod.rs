//! Copies the servers in apps' files into `gateway.toml`, for `trunkline import`.

mod secrets;
mod table;

use std::{
    fs::File,
    io::{self, Write},
    os::unix::fs::OpenOptionsExt,
    path::{Path, PathBuf},
};

use indexmap::IndexMap;
use toml_edit::{Key, Table};

use self::secrets::Vault;
pub(crate) use self::secrets::{is_token, names_a_secret};
use crate::{
    Config, ConfigError,
    disk::{self, Opened},
    env_file,
    read::{Found, Reader, absolute, unreadable},
    save::line_end,
    source::{Source, printable},
    template::Env,
};

const ENV_FILE: &str = "gateway.env";

/// The servers of some apps' files, on their way into a `gateway.toml`.
pub struct Import<'a> {
    path: PathBuf,
    env: Env<'a>,
    found: IndexMap<String, Found>,
    pub warnings: Vec<String>,
}

/// What an [`Import`] wrote. It holds no secret.
pub struct Imported {
    pub added: Vec<String>,
    /// The servers that `gateway.toml` had already.
    pub kept: Vec<String>,
    /// The variables that secrets were moved to, in `env_file`.
    pub moved: Vec<String>,
    pub env_file: PathBuf,
    /// Each added server that still lacks a variable, and its name.
    pub unset: Vec<(String, String)>,
}

impl<'a> Import<'a> {
    pub fn new(config: &Path, env: Env<'a>) -> Result<Self, ConfigError> {
        Ok(Self { path: absolute(config)?, env, found: IndexMap::new(), warnings: Vec::new() })
    }

    /// Takes a file's servers, in place of earlier ones with their names, and returns those names.
    pub fn read(&mut self, file: &Path) -> Result<Vec<String>, ConfigError> {
        let file = absolute(file)?;
        let text = disk::read(&file, None).map_err(|cause| unreadable(&file, cause))?;
        let source = Source::new(&file, &text);
        let mut reader = Reader::new(source, &file, self.env);
        let found = reader.app_file(source, None, self.env)?;
        if !found.is_empty() {
            self.warnings.append(&mut reader.warnings);
        }
        let names = found.iter().map(|found| printable(&found.server.name)).collect();
        for found in found {
            if let Some(Found { server, line, .. }) =
                self.found.insert(found.server.name.clone(), found)
            {
                let (place, later) = (server.source.display(), file.display());
                let why = format!("the server `{}` gives way to the one in {later}", server.name);
                self.warnings.push(printable(&format!("{place}:{line}: {why}")));
            }
        }
        Ok(names)
    }

    /// Writes nothing unless the result is a valid config.
    pub fn write(self) -> Result<Imported, ConfigError> {
        let path = &self.path;
        let old = disk::read_if_there(path, None).map_err(|cause| unreadable(path, cause))?;
        let source = Source::new(path, old.as_deref().unwrap_or_default());
        let file = source.parse_toml()?;
        let folder = path.parent().unwrap_or(path);
        let mut reader = Reader::new(source, folder, self.env);
        let named =
            file.env_file.as_ref().map(|it| reader.place("env_file", it)).transpose()?.flatten();
        let env_path = named.clone().unwrap_or_else(|| folder.join(ENV_FILE));
        let stored =
            disk::read_if_there(&env_path, None).map_err(|it| unreadable(&env_path, it))?;
        let stored = stored.unwrap_or_default();

        let own = file.servers.unwrap_or_default();
        let (kept, added): (Vec<_>, Vec<_>) =
            self.found.iter().partition(|(name, _)| own.contains_key(name.as_str()));
        let tables: Vec<_> = added.iter().map(|(_, found)| table::table(found)).collect();
        let mut vault = Vault {
            kept: env_file::parse(Source::new(&env_path, &stored))?,
            moved: IndexMap::new(),
            env: self.env,
            settings: tables.iter().map(Table::to_string).chain([source.text.into()]).collect(),
            server: String::new(),
        };
        let mut more = String::new();
        for ((name, _), mut table) in added.iter().zip(tables) {
            vault.server.clone_from(name);
            vault.scrub_table(&mut table);
            more += &format!("\n[servers.{}]\n{table}", Key::new(*name));
        }

        let needs_line = named.is_none()
            && (!vault.moved.is_empty() || (!more.is_empty() && !vault.kept.is_empty()));
        let text = extended(old.as_deref().unwrap_or_default(), needs_line, &more);
        let value = |name: &str| {
            (self.env)(name).or(vault.moved.get(name).or(vault.kept.get(name)).cloned())
        };
        let servers = Config::own_servers(Source::new(path, &text), &value)?;

        // The secrets first, so that no config names a variable that is nowhere.
        if !vault.moved.is_empty() {
            let lines = vault.moved.iter().map(|(name, value)| env_file::line(name, value));
            let start = if stored.is_empty() || stored.ends_with('\n') { "" } else { "\n" };
            let lines = start.to_owned() + &lines.collect::<String>();
            append(&env_path, 0o600, &lines).map_err(unwritable(&env_path))?;
        }
        if !more.is_empty() {
            let written = match old {
                Some(_) => Opened::to_edit(path, None).and_then(|file| file.replace(&text)),
                None => append(path, 0o666, &text),
            };
            written.map_err(unwritable(path))?;
        }
        let new = servers.into_iter().skip(own.len()).filter(|server| server.enabled);
        let unset = new.filter_map(|it| Some((printable(&it.name), it.launch.err()?.variable)));
        let names = |servers: Vec<(&String, _)>| servers.iter().map(|it| printable(it.0)).collect();
        Ok(Imported {
            unset: unset.collect(),
            added: names(added),
            kept: names(kept),
            moved: vault.moved.into_keys().collect(),
            env_file: env_path,
        })
    }
}

/// `old` with `tables` at its end and, if asked, `env_file` below any comment that heads it.
fn extended(old: &str, name_env_file: bool, tables: &str) -> String {
    let end = line_end(old);
    let mut text = old.to_owned();
    if !text.is_empty() && !text.ends_with('\n') {
        text += end;
    }
    if name_env_file {
        let body = text.trim_start_matches('\u{feff}');
        let comments = body.split_inclusive('\n').take_while(|line| line.starts_with('#'));
        let heading = comments.map(str::len).sum::<usize>();
        let stands_apart =
            body.starts_with("#:") || !body[heading..].starts_with(|c: char| !c.is_whitespace());
        let at = text.len() - body.len() + if stands_apart { heading } else { 0 };
        text.insert_str(at, &format!("env_file = \"{ENV_FILE}\"{end}"));
    }
    let tables = if text.is_empty() { tables.trim_start() } else { tables };
    text + &tables.replace('\n', end)
}

fn append(path: &Path, mode: u32, text: &str) -> io::Result<()> {
    let mut file = File::options().append(true).create(true).mode(mode).open(path)?;
    file.write_all(text.as_bytes())?;
    file.sync_all()
}

fn unwritable(path: &Path) -> impl FnOnce(io::Error) -> ConfigError {
    |cause| ConfigError::Unwritable { path: path.into(), cause }
}
