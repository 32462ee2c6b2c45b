//! Each app's way to name a variable, turned into `${NAME}`.

use std::collections::{HashMap, HashSet};

use super::{App, tree::Node};

/// The variable that stands for the folder of the project.
pub(crate) const FOLDER: &str = "workspaceFolder";

const LONGEST_DEFAULT: usize = 256;

/// The defaults of a VS Code file's `inputs`, by id.
pub(super) fn input_defaults(root: &Node) -> HashMap<&str, &str> {
    let inputs = root.get("inputs").or(root.at(&["mcp", "inputs"]));
    let defaults = inputs.into_iter().flat_map(Node::items).filter_map(|input| {
        let default = input.get("default")?.text()?;
        let is_plain = default.len() <= LONGEST_DEFAULT && !default.contains(['{', '}']);
        is_plain.then_some((input.get("id")?.text()?, default))
    });
    defaults.collect()
}

pub(super) struct Placeholders<'a> {
    pub app: App,
    pub defaults: &'a HashMap<&'a str, &'a str>,
    /// Variables that the program is left to expand itself.
    pub kept: HashSet<&'a str>,
}

impl Placeholders<'_> {
    pub fn translate(&self, text: &str) -> String {
        let mut done = String::new();
        let mut rest = text;
        if let Some(after) =
            text.strip_prefix('~').filter(|it| it.is_empty() || it.starts_with('/'))
        {
            done += "${HOME}";
            rest = after;
        }
        while let Some(at) = rest.find(['$', '{']) {
            done += &rest[..at];
            let (ours, length) = self.next(&rest[at..]);
            done += &ours;
            rest = &rest[at + length..];
        }
        done + rest
    }

    /// What the start of `text` becomes, and how much of it that covers.
    fn next(&self, text: &str) -> (String, usize) {
        if text.starts_with("$${") {
            return ("$${".into(), 3);
        }
        if let Some(inner) = text.strip_prefix("${") {
            // Anything else, such as `${1%.txt}`, is meant for a shell.
            return self
                .braced(inner)
                .map_or(("$${".into(), 2), |(ours, length)| (ours, length + 2));
        }
        if self.app == App::OpenCode
            && let Some((body, true)) = text.strip_prefix('{').map(body)
        {
            match body.split_once(':') {
                Some(("env", name)) if is_name(name) => return (variable(name), body.len() + 2),
                Some(("file", _)) => return (variable(&shout(body)), body.len() + 2),
                _ => {}
            }
        }
        if self.app == App::Gemini
            && let Some(after) = text.strip_prefix('$')
            && let Some(name) = after.split(|c| !is_name_part(c)).next().filter(|it| is_name(it))
            && !name.contains(char::is_lowercase)
        {
            return (variable(name), name.len() + 1);
        }
        (text[..1].into(), 1)
    }

    fn braced(&self, inner: &str) -> Option<(String, usize)> {
        let (body, is_closed) = body(inner);
        if let Some((head, _)) = body.split_once(":-") {
            let name = Some(head.strip_prefix("env:").unwrap_or(head)).filter(|it| is_name(it))?;
            return Some((format!("${{{name}:-"), head.len() + 2));
        }
        let ours = match (body, body.split_once(':')) {
            _ if !is_closed || self.kept.contains(body) => return None,
            ("userHome", _) => variable("HOME"),
            ("workspaceRoot" | "CLAUDE_PROJECT_DIR", _) | (_, Some((FOLDER, _))) => {
                variable(FOLDER)
            }
            ("/" | "pathSeparator", _) => "/".into(),
            (_, Some(("env", name))) if is_name(name) => variable(name),
            (_, Some(("input", id))) => match self.defaults.get(id) {
                Some(default) => format!("${{{}:-{default}}}", shout(body)),
                None => variable(&shout(body)),
            },
            (_, Some(("config" | "command", _))) => variable(&shout(body)),
            _ if is_name(body) => variable(body),
            _ => return None,
        };
        Some((ours, body.len() + 1))
    }
}

/// What stands before the next brace, and whether that brace closes.
fn body(inner: &str) -> (&str, bool) {
    let (body, rest) = inner.split_at(inner.find(['{', '}']).unwrap_or(inner.len()));
    (body, rest.starts_with('}'))
}

fn is_name_part(c: char) -> bool {
    c.is_ascii_alphanumeric() || c == '_'
}

fn is_name(text: &str) -> bool {
    text.starts_with(|c: char| !c.is_ascii_digit()) && text.chars().all(is_name_part)
}

pub(super) fn variable(name: &str) -> String {
    format!("${{{name}}}")
}

/// A variable's name for any text: `input:api-key` gives `INPUT_API_KEY`.
pub(crate) fn shout(text: &str) -> String {
    let words = text.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
    words.collect::<Vec<_>>().join("_").to_ascii_uppercase()
}

/// A setting that expands to exactly `text`.
pub(crate) fn escape(text: &str) -> String {
    text.replace("${", "$${")
}
