//! Files of variables: the gateway's own `env_file`, and each server's.

use toml::Spanned;

use super::reader::{Reader, Result};
use crate::{
    apps::escape,
    env_file::{self, Variables},
    file::{ServerTable, Setting, kinds::Place},
    source::Source,
};

impl Reader<'_> {
    pub(super) fn variables(&mut self, setting: Option<&Setting<Place>>) -> Result<Variables> {
        match setting.map(|setting| self.named_file("env_file", setting)).transpose()?.flatten() {
            Some((path, text)) => env_file::parse(Source::new(&path, &text)),
            None => Ok(Variables::new()),
        }
    }

    /// Adds what a server's `env_file` sets to its `env`, which wins.
    pub(super) fn merge_env_file(&mut self, table: &mut ServerTable) -> Result<()> {
        let Some(setting) = table.env_file.as_ref().filter(|_| table.command.is_some()) else {
            return Ok(());
        };
        for (name, value) in self.variables(Some(setting))? {
            let value = Setting::new(setting.span(), escape(&value));
            let name = Spanned::new(setting.span(), name);
            table.env.get_or_insert_default().entry(name).or_insert(value);
        }
        Ok(())
    }
}
