//! Files of `NAME=value` lines. Values are literal: the libraries for this format expand `$NAME` from
//! the process, which would hand a workspace the gateway's secrets.

use indexmap::IndexMap;

use crate::{
    ConfigError,
    source::{Quote, Source},
};

pub(crate) type Variables = IndexMap<String, String>;

pub(crate) fn parse(source: Source<'_>) -> Result<Variables, ConfigError> {
    let mut variables = Variables::new();
    let mut rest = source.text.trim_start();
    while !rest.is_empty() {
        let at = source.text.len() - rest.len();
        if !rest.starts_with('#') {
            let why = "expected NAME=value, with any quote closed";
            let (name, value) =
                assignment(&mut rest).ok_or_else(|| source.error(&(at..at), Quote::Masked, why))?;
            variables.insert(name.into(), value);
        }
        rest = rest.split_once('\n').unwrap_or_default().1.trim_start();
    }
    Ok(variables)
}

fn assignment<'a>(rest: &mut &'a str) -> Option<(&'a str, String)> {
    let (name, value) = rest.strip_prefix("export ").unwrap_or(rest).split_once('=')?;
    let name = name.trim_matches([' ', '\t']);
    if name.is_empty() || !name.chars().all(|c| c.is_ascii_alphanumeric() || "_.-".contains(c)) {
        return None;
    }
    let mut chars = value.trim_start_matches([' ', '\t']).chars();
    let Some(quote @ ('"' | '\'')) = chars.next() else {
        *rest = value;
        let line = value.lines().next().unwrap_or_default();
        return Some((name, line.split(" #").next()?.split("\t#").next()?.trim().into()));
    };
    let mut value = String::new();
    loop {
        match chars.next()? {
            end if end == quote => break,
            '\\' if quote == '"' => match chars.next()? {
                'n' => value.push('\n'),
                escaped @ ('"' | '\\' | '$' | '`') => value.push(escaped),
                other => value.extend(['\\', other]),
            },
            other => value.push(other),
        }
    }
    *rest = chars.as_str();
    let after = rest.lines().next().unwrap_or_default().trim();
    (after.is_empty() || after.starts_with('#')).then_some((name, value))
}

/// A line that a shell reads the same.
pub(crate) fn line(name: &str, value: &str) -> String {
    if !value.contains('\'') {
        return format!("{name}='{value}'\n");
    }
    let escape = |text: String, special| text.replace(special, &format!("\\{special}"));
    format!("{name}=\"{}\"\n", ['\\', '"', '$', '`'].into_iter().fold(value.into(), escape))
}
