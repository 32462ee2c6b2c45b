//! Strings with `${...}` in them.
//!
//! Variables are expanded once, when the file is read. What is left is kept as parts, so that a
//! variable's value is never mistaken for a placeholder.

use std::{
    collections::BTreeMap,
    fmt,
    path::{MAIN_SEPARATOR, Path},
};

/// A setting in which only `${user}` and `${user_dir}` are still to be filled in.
#[derive(Clone, PartialEq, Eq)]
pub struct Template {
    written: String,
    parts: Vec<Part>,
}

#[derive(Clone, PartialEq, Eq)]
enum Part {
    Text(String),
    Variable {
        name: String,
        value: String,
    },
    User,
    UserDir,
    /// `${secret:NAME}`, which each person enters for themselves.
    Secret(String),
}

#[derive(Debug, PartialEq, thiserror::Error)]
pub(crate) enum TemplateError {
    #[error("{}", missing(.0))]
    Unset(String),
    #[error("{0}")]
    Unreadable(String),
    #[error(
        "expected `${{NAME}}`, `${{NAME:-default}}` or `${{file:PATH}}`; write `$${{` for a literal `${{`"
    )]
    Malformed,
    #[error("defaults are nested more than {MAX_NESTING} deep")]
    TooDeep,
}

const MAX_NESTING: usize = 16;

/// `${file:PATH}` is looked up as a variable whose name starts with this.
pub(crate) const FILE: &str = "file:";

pub(crate) fn missing(variable: &str) -> String {
    match variable.strip_prefix(FILE) {
        Some(path) => format!("the file {path} does not exist"),
        None => format!("the variable {variable} is not set"),
    }
}

pub(crate) type Env<'a> = &'a dyn Fn(&str) -> Option<String>;

impl Template {
    /// Text in which nothing is expanded.
    pub fn literal(text: &str) -> Self {
        Self { written: text.into(), parts: vec![Part::Text(text.into())] }
    }

    pub(crate) fn parse(written: &str, env: Env<'_>) -> Result<Self, TemplateError> {
        let parts = Parser { rest: written, env }.parts(0)?.map_err(TemplateError::Unset)?;
        Ok(Self { written: written.into(), parts })
    }

    pub fn render(&self, user: &str, user_dir: &Path) -> String {
        let user_dir = user_dir.to_string_lossy();
        let texts = self.parts.iter().map(|part| match part {
            Part::Text(text) | Part::Variable { value: text, .. } => text,
            Part::User => user,
            Part::Secret(name) => name,
            Part::UserDir => &user_dir,
        });
        texts.collect()
    }

    pub fn secret_names(&self) -> impl Iterator<Item = &str> {
        self.parts.iter().filter_map(|part| {
            if let Part::Secret(name) = part { Some(name.as_str()) } else { None }
        })
    }

    /// Fills in one person's secrets.
    pub fn with_secrets(&self, secrets: &BTreeMap<String, String>) -> Self {
        let fill = |part: &Part| match part {
            Part::Secret(name) => Part::Text(secrets.get(name).cloned().unwrap_or_default()),
            other => other.clone(),
        };
        Self { written: self.written.clone(), parts: self.parts.iter().map(fill).collect() }
    }

    pub fn is_per_user(&self) -> bool {
        self.parts.iter().any(|part| matches!(part, Part::User | Part::UserDir | Part::Secret(_)))
    }

    pub fn uses_user_dir(&self) -> bool {
        self.parts.contains(&Part::UserDir)
    }

    /// As it stands in the file, without the values of variables.
    pub fn as_written(&self) -> &str {
        &self.written
    }

    /// The variables that went into it, each with its value.
    pub(crate) fn variables(&self) -> impl Iterator<Item = (&str, &str)> {
        self.parts.iter().filter_map(|part| match part {
            Part::Variable { name, value } => Some((name.as_str(), value.as_str())),
            _ => None,
        })
    }

    /// What it would be for some user, to be validated.
    pub(crate) fn sample(&self) -> String {
        self.render("user", Path::new("/user"))
    }

    /// Makes a relative path start at `folder`.
    pub(crate) fn under(mut self, folder: &Path) -> Self {
        if Path::new(&self.sample()).is_relative() {
            let is_folder = self.sample() == ".";
            if let Some(Part::Text(text) | Part::Variable { value: text, .. }) =
                self.parts.first_mut()
                && (is_folder || text.starts_with("./"))
            {
                text.drain(..text.len().min(2));
            }
            let mut start = folder.to_string_lossy().into_owned();
            if !self.sample().is_empty() && !start.ends_with(MAIN_SEPARATOR) {
                start.push(MAIN_SEPARATOR);
            }
            self.parts.insert(0, Part::Text(start));
        }
        self
    }
}

impl fmt::Debug for Template {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.written.fmt(f)
    }
}

/// The parts, or the first variable that is missing for them.
type Expansion = Result<Vec<Part>, String>;

struct Parser<'a> {
    rest: &'a str,
    env: Env<'a>,
}

impl Parser<'_> {
    fn take(&mut self, prefix: &str) -> bool {
        self.rest.strip_prefix(prefix).map(|rest| self.rest = rest).is_some()
    }

    /// Reads to the end of the text or, inside a default, to its closing brace.
    fn parts(&mut self, depth: usize) -> Result<Expansion, TemplateError> {
        if depth > MAX_NESTING {
            return Err(TemplateError::TooDeep);
        }
        let mut parts = Vec::new();
        let mut unset = None;
        let mut open_braces = 0_usize;
        loop {
            if self.take("$${") {
                open_braces += 1;
                push_text(&mut parts, "${");
            } else if self.take("${") {
                match self.placeholder(depth)? {
                    Ok(more) => parts.extend(more),
                    Err(variable) => unset = unset.or(Some(variable)),
                }
            } else if depth > 0 && open_braces == 0 && self.take("}") {
                break;
            } else if let Some(next) = self.rest.chars().next() {
                open_braces += usize::from(next == '{');
                open_braces = open_braces.saturating_sub(usize::from(next == '}'));
                let (text, rest) = self.rest.split_at(next.len_utf8());
                push_text(&mut parts, text);
                self.rest = rest;
            } else if depth > 0 {
                return Err(TemplateError::Malformed);
            } else {
                break;
            }
        }
        Ok(unset.map_or(Ok(parts), Err))
    }

    fn placeholder(&mut self, depth: usize) -> Result<Expansion, TemplateError> {
        let is_secret = !self.rest.starts_with("secret:-") && self.take("secret:");
        let end = if !is_secret && self.rest.starts_with(FILE) {
            ["}", ":-", "${"].iter().filter_map(|end| self.rest.find(end)).min()
        } else {
            self.rest.find(|c: char| !c.is_ascii_alphanumeric() && c != '_')
        };
        let (name, rest) = self.rest.split_at(end.unwrap_or(self.rest.len()));
        self.rest = rest;
        let default = if self.take(":-") { Some(self.parts(depth + 1)?) } else { None };
        if name.is_empty() || name == FILE || (default.is_none() && !self.take("}")) {
            return Err(TemplateError::Malformed);
        }
        Ok(match name {
            _ if is_secret && default.is_some() => return Err(TemplateError::Malformed),
            _ if is_secret => Ok(vec![Part::Secret(name.into())]),
            "user" => Ok(vec![Part::User]),
            "user_dir" => Ok(vec![Part::UserDir]),
            // As in a shell, a default also stands in for an empty value.
            _ => match (self.env)(name).filter(|value| !value.is_empty() || default.is_none()) {
                Some(value) => Ok(vec![Part::Variable { name: name.into(), value }]),
                None => default.unwrap_or_else(|| Err(name.into())),
            },
        })
    }
}

fn push_text(parts: &mut Vec<Part>, more: &str) {
    match parts.last_mut() {
        Some(Part::Text(text)) => text.push_str(more),
        _ => parts.push(Part::Text(more.into())),
    }
}
