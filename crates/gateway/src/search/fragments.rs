//! Finds parts of words, for a person who has not finished typing. The ranking knows only whole ones.

use crate::catalogue::Exposed;

/// The places of the tools whose text holds every word of the query, those whose name does first. There
/// are none if the words are whole in one of them.
pub fn holders(tools: &[Exposed], query: &str, allow: impl Fn(usize) -> bool) -> Vec<usize> {
    let query = query.to_lowercase();
    let typed: Vec<_> = words(&query).collect();
    let holds = |text: &str| typed.iter().all(|part| text.contains(part));
    let (mut by_name, mut by_description) = (Vec::new(), Vec::new());
    for (at, tool) in tools.iter().enumerate().filter(|(at, _)| allow(*at)) {
        let given = tool.changes.as_ref().and_then(|it| Some(it.description.as_deref()?.into()));
        let description = given.or_else(|| tool.entry.definition.str("description"));
        let name = tool.name.to_lowercase();
        let text = format!("{name} {}", description.unwrap_or_default().to_lowercase());
        if !holds(&text) {
            continue;
        }
        if typed.iter().all(|part| words(&text).any(|word| word == *part)) {
            return Vec::new();
        }
        if holds(&name) { &mut by_name } else { &mut by_description }.push(at);
    }
    [by_name, by_description].concat()
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|letter: char| !letter.is_alphanumeric()).filter(|word| !word.is_empty())
}
