use toml_edit::{Document, Item, Key};

use super::line_end;
use crate::{
    ConfigError,
    source::{Quote, Source},
};

/// Sets `key` in the table at `path`. `None` if there is no such table with a value in it.
pub(super) fn set(
    source: Source<'_>,
    path: &[&str],
    key: &str,
    value: bool,
) -> Result<Option<String>, ConfigError> {
    let document = Document::parse(source.text).map_err(|error| {
        source.error(&error.span().unwrap_or_default(), Quote::Masked, error.message())
    })?;
    Ok(splice(source.text, document.as_item(), path, key, value))
}

fn splice(text: &str, mut item: &Item, path: &[&str], key: &str, value: bool) -> Option<String> {
    let mut dotted = String::new();
    for name in path {
        item = item.get(name)?;
        dotted =
            if is_dotted(item) { format!("{dotted}{}.", Key::new(*name)) } else { String::new() };
    }
    let table = item.as_table_like()?;
    let mut edited = text.to_owned();
    if let Some(old) = table.get(key) {
        edited.replace_range(old.span()?, &value.to_string());
        return Some(edited);
    }
    let values = table.iter().filter(|(_, item)| item.is_value() && !is_dotted(item));
    let last = values.filter_map(|(_, item)| item.span()).max_by_key(|span| span.end)?;
    if item.is_inline_table() {
        edited.insert_str(last.end, &format!(", {dotted}{key} = {value}"));
    } else {
        let line = text[..last.start].rsplit('\n').next()?;
        let indent = &line[..line.len() - line.trim_start().len()];
        let end = text[last.end..].find(['\r', '\n']).map_or(text.len(), |at| last.end + at);
        edited.insert_str(end, &format!("{}{indent}{dotted}{key} = {value}", line_end(text)));
    }
    Some(edited)
}

fn is_dotted(item: &Item) -> bool {
    item.as_table_like().is_some_and(|table| table.is_dotted())
}
