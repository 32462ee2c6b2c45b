//! A definition in a form that is the same however its JSON was spelt.

use std::{collections::BTreeMap, fmt::Write, sync::Arc};

use aws_lc_rs::digest::{Context, SHA256};
use wire::{Json, Object};

/// Each level is scanned once for each above it, so what lies deeper is taken as it is spelt.
const DEEPEST: usize = 64;

#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Item {
    Instructions,
    /// By its server's own name.
    Tool(Arc<str>),
}

#[derive(Debug)]
pub struct Version {
    pub item: Item,
    /// JSON with sorted keys, no white space and one spelling of each string.
    pub text: String,
    pub digest: String,
}

/// A server's tools by their own names.
pub type Tools = BTreeMap<Arc<str>, Arc<Version>>;

impl Version {
    fn new(item: Item, value: &Json) -> Arc<Self> {
        let mut text = String::new();
        write(value, 0, false, &mut text);
        Arc::new(Self { item, digest: digest_of([text.as_str()]), text })
    }

    /// Having none is a version too, so that gaining some is a change.
    pub fn of_instructions(text: Option<&str>) -> Arc<Self> {
        let text = text.map(str::trim).filter(|text| !text.is_empty());
        Self::new(Item::Instructions, &text.map_or(Json::NULL, Json::from))
    }

    /// Every member counts, since an app may show a model any of them. Entries that share a name
    /// are one version, so that it does not matter which of them is served.
    pub fn of_tools(definitions: &[Object]) -> Tools {
        let mut by_name = BTreeMap::<Arc<str>, Vec<Json>>::new();
        for definition in definitions {
            if let Some(name) = definition.str("name") {
                by_name.entry(name.into()).or_default().push(definition.to_json());
            }
        }
        let version = |(name, copies): (Arc<str>, Vec<Json>)| {
            let value = if let [only] = &copies[..] { only.clone() } else { Json::array(copies) };
            (name.clone(), Self::new(Item::Tool(name), &value))
        };
        by_name.into_iter().map(version).collect()
    }

    /// The text of a version of instructions.
    pub fn instructions(&self) -> Option<String> {
        serde_json::from_str(&self.text).ok()
    }

    pub(super) fn size(&self) -> usize {
        self.text.len()
    }
}

/// SHA-256 in hex, over parts that cannot run into each other.
pub fn digest_of<'a>(parts: impl IntoIterator<Item = &'a str>) -> String {
    let mut context = Context::new(&SHA256);
    for part in parts {
        context.update(&(part.len() as u64).to_be_bytes());
        context.update(part.as_bytes());
    }
    context.finish().as_ref().iter().fold(String::with_capacity(64), |mut hex, byte| {
        let _ = write!(hex, "{byte:02x}");
        hex
    })
}

/// With `laid_out`, each member, item and line of a string gets a line of its own.
pub(super) fn write(value: &Json, depth: usize, laid_out: bool, out: &mut String) {
    let break_line = |depth: usize, out: &mut String| {
        if laid_out {
            out.push('\n');
            out.extend(std::iter::repeat_n("  ", depth));
        }
    };
    let (brackets, parts): (_, Vec<(Option<Json>, Json)>) = if depth > DEEPEST {
        return out.push_str(value.text());
    } else if let Some(object) = value.object() {
        let mut members: Vec<_> = object.iter().collect();
        // Stable, since the order of repeated keys decides which of them a parser reads.
        members.sort_by_key(|(key, _)| *key);
        (['{', '}'], members.into_iter().map(|(key, value)| (Some(key.into()), value)).collect())
    } else if let Some(items) = value.is_array().then(|| value.items()).flatten() {
        (['[', ']'], items.into_iter().map(|item| (None, item)).collect())
    } else if let Some(text) = value.as_str().filter(|text| !text.is_empty()) {
        for (at, line) in text.split_inclusive(|c| laid_out && c == '\n').enumerate() {
            if at > 0 {
                break_line(depth + 1, out);
            }
            out.push_str(Json::from(line).text());
        }
        return;
    } else {
        return out.push_str(value.text());
    };
    out.push(brackets[0]);
    for (at, (key, part)) in parts.iter().enumerate() {
        if at > 0 && !laid_out {
            out.push(',');
        }
        break_line(depth + 1, out);
        if let Some(key) = key {
            out.push_str(key.text());
            out.push_str(if laid_out { ": " } else { ":" });
        }
        write(part, depth + 1, laid_out, out);
    }
    if !parts.is_empty() {
        break_line(depth, out);
    }
    out.push(brackets[1]);
}
