//! A server that was found in an app's file, as it is written into `gateway.toml`.

use toml_edit::{Array, InlineTable, Table, Value};

use crate::{
    apps::{FOLDER, escape},
    file::{Named, Setting},
    read::Found,
};

pub(super) fn table(found: &Found) -> Table {
    let (writer, from) = (Writer(found), &found.table);
    let values = [
        ("command", from.command.as_ref().map(|it| writer.one(it))),
        ("args", from.args.as_ref().map(|it| writer.list(it))),
        ("env", from.env.as_ref().map(|it| writer.named(it))),
        ("env_file", from.env_file.as_ref().map(|it| writer.one(it))),
        ("cwd", from.cwd.as_ref().map(|it| writer.one(it))),
        ("url", from.url.as_ref().map(|it| writer.one(it))),
        ("headers", from.headers.as_ref().map(|it| writer.named(it))),
        ("transport", from.transport.as_ref().map(|it| writer.one(it))),
        ("timeout", from.timeout.as_ref().map(|it| writer.one(it))),
        ("start_timeout", from.start_timeout.as_ref().map(|it| writer.one(it))),
        ("include_tools", from.include_tools.as_ref().map(|it| writer.list(it))),
        ("exclude_tools", from.exclude_tools.as_ref().map(|it| writer.list(it))),
        ("enabled", (!found.server.enabled).then(|| false.into())),
    ];
    values.into_iter().filter_map(|(key, value)| Some((key, value?))).collect()
}

struct Writer<'a>(&'a Found);

impl Writer<'_> {
    fn one<K>(&self, setting: &Setting<K>) -> Value {
        let folder = escape(&self.0.folder.to_string_lossy());
        let name = folder.rsplit('/').next().unwrap_or_default();
        let text = setting.text().replace(&format!("${{{FOLDER}Basename}}"), name);
        text.replace(&format!("${{{FOLDER}}}"), &folder).into()
    }

    fn list<K>(&self, settings: &[Setting<K>]) -> Value {
        settings.iter().map(|setting| self.one(setting)).collect::<Array>().into()
    }

    fn named<K>(&self, settings: &Named<Setting<K>>) -> Value {
        let pairs = settings.iter().map(|(name, value)| (name.get_ref(), self.one(value)));
        pairs.collect::<InlineTable>().into()
    }
}
