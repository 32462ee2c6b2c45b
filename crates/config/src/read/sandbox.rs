//! A server's `sandbox`. No app's file can set it.

use toml::Spanned;

use super::reader::{Reader, Result};
use crate::{
    Sandbox, SandboxPaths, Template,
    file::{SandboxSetting, Setting, kinds::FilePath},
};

impl Reader<'_> {
    pub(super) fn sandbox(&mut self, setting: Option<&Spanned<SandboxSetting>>) -> Result<Sandbox> {
        let Some(setting) = setting else { return Ok(Sandbox::Default) };
        let table = match setting.get_ref() {
            SandboxSetting::Table(table) => table,
            SandboxSetting::Switch(text) => {
                let switch = Setting::<bool>::new(setting.span(), text.clone());
                return Ok(match self.value("sandbox", Some(&switch))? {
                    Some(false) => Sandbox::Off,
                    _ => Sandbox::Required { paths: None, network: true },
                });
            }
        };
        let paths = SandboxPaths {
            read: self.paths("sandbox.read", table.read.as_deref())?,
            write: self.paths("sandbox.write", table.write.as_deref())?,
        };
        Ok(Sandbox::Required {
            paths: (table.read.is_some() || table.write.is_some()).then_some(paths),
            network: self.value("sandbox.network", table.network.as_ref())?.unwrap_or(true),
        })
    }

    pub(super) fn paths(
        &mut self,
        key: &str,
        list: Option<&[Setting<FilePath>]>,
    ) -> Result<Vec<Template>> {
        let list = list.unwrap_or_default().iter();
        list.map(|path| Ok(self.template(key, path)?.under(self.folder))).collect()
    }
}
