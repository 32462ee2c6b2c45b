//! Config files on disk.

use std::{
    fs,
    path::{Path, PathBuf},
};

use trunkline_config::{Config, ConfigError, Launch, Server, Template};

pub struct Folder(tempfile::TempDir);

impl Folder {
    pub fn with(files: &[(&str, &str)]) -> Self {
        let folder = Self(tempfile::tempdir().unwrap());
        files.iter().for_each(|(name, text)| folder.write(name, text));
        folder
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, text: &str) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), text).unwrap();
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    /// The folder is home, and `SET` is `value`.
    pub fn env(&self, name: &str) -> Option<String> {
        match name {
            "HOME" => Some(self.0.path().display().to_string()),
            "SET" => Some("value".into()),
            _ => None,
        }
    }

    pub fn load(&self, toml: &str) -> Result<Config, ConfigError> {
        Config::parse(toml, &self.path("gateway.toml"), &|name| self.env(name))
    }

    pub fn import(&self, file: &str) -> Config {
        self.load(&format!("import = ['{file}']")).unwrap()
    }

    /// How each server is reached, with `@` for this folder.
    pub fn launches(&self, config: &Config) -> Vec<String> {
        let home = self.0.path().to_str().unwrap();
        config
            .servers
            .iter()
            .map(|it| format!("{}: {}", it.name, launch(it)).replace(home, "@"))
            .collect()
    }
}

fn launch(server: &Server) -> String {
    let text = |template: &Template| template.render("", Path::new(""));
    let pair = |(name, value): &(String, Template)| format!("{name}={}", text(value));
    let words: Vec<_> = match &server.launch {
        Ok(Launch::Stdio(it)) => {
            let words = [&it.command].into_iter().chain(&it.args).map(text);
            let cwd = it.cwd.as_ref().map(|cwd| format!("in {}", text(cwd)));
            words.chain(it.env.iter().map(pair)).chain(cwd).collect()
        }
        Ok(Launch::Http(it)) => {
            let transport = it.transport.map(|transport| format!("{transport:?}"));
            [text(&it.url)]
                .into_iter()
                .chain(it.headers.iter().map(pair))
                .chain(transport)
                .collect()
        }
        Err(unset) => vec![format!("needs {} at line {}", unset.variable, unset.line)],
    };
    words.join("|")
}
