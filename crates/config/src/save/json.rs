use crate::apps::tree::{Node, Value};

/// Sets `key` in `object`. A new key goes first, where no comma or comment is in its way.
pub(super) fn set(text: &str, object: &Node, key: &str, value: bool) -> Option<String> {
    let Value::Table(members) = &object.value else { return None };
    let mut edited = text.to_owned();
    if let Some(old) = members.get(key) {
        edited.replace_range(old.span.clone(), &value.to_string());
        return Some(edited);
    }
    let first = members.values().map(|member| member.key.start).min()?;
    let before = &text[object.span.start + 1..first];
    let space = &before[..before.len() - before.trim_start().len()];
    let space = match before.rsplit_once('\n') {
        Some((_, line)) => {
            let indent = &line[..line.len() - line.trim_start().len()];
            format!("{}{indent}", super::line_end(text))
        }
        None => space.into(),
    };
    edited.insert_str(object.span.start + 1, &format!("{space}\"{key}\": {value},"));
    Some(edited)
}
