//! What an admin is shown of a workspace's server, and what the approval is pinned to.

use std::{
    collections::{BTreeMap, BTreeSet},
    path::Path,
};

use aws_lc_rs::digest::{SHA256, digest};
use serde_json::json;

use crate::{
    Workspace,
    apps::FOLDER,
    file::{Named, ServerTable, Setting},
    source::printable,
};

/// `table` was translated from an app's file, and its `env` holds what its `env_file` sets.
pub(super) fn describe(table: &ServerTable, folder: &Path) -> Workspace {
    let args: Vec<_> = table.args.iter().flatten().map(Setting::text).collect();
    let (env, headers) = (pairs(table.env.as_ref()), pairs(table.headers.as_ref()));
    let (command, cwd, env_file) = (text(&table.command), text(&table.cwd), text(&table.env_file));
    let (url, transport) = (text(&table.url), text(&table.transport));
    let all = json!([transport, command, args, env, env_file, cwd, url, headers]).to_string();
    let digest = digest(&SHA256, all.as_bytes());

    let list = |names: Vec<&str>| (!names.is_empty()).then(|| names.join(", "));
    let lines = [
        ("command", command.map(String::from)),
        ("args", (!args.is_empty()).then(|| json!(args).to_string())),
        ("cwd", cwd.map(String::from)),
        ("env file", env_file.map(String::from)),
        ("env", list(env.into_keys().collect())),
        ("url", url.map(without_query)),
        ("transport", transport.map(String::from)),
        ("headers", list(headers.into_keys().collect())),
        ("variables", list(variables(&all).into_iter().collect())),
    ];
    let (placeholder, folder) = (format!("${{{FOLDER}}}"), folder.to_string_lossy());
    let preview = lines.into_iter().filter_map(|(label, value)| {
        Some((label.into(), printable(&value?.replace(&placeholder, &folder))))
    });
    Workspace {
        digest: digest.as_ref().iter().map(|byte| format!("{byte:02x}")).collect(),
        preview: preview.collect(),
    }
}

fn text<K>(setting: &Option<Setting<K>>) -> Option<&str> {
    setting.as_ref().map(Setting::text)
}

fn pairs<K>(named: Option<&Named<Setting<K>>>) -> BTreeMap<&str, &str> {
    named.into_iter().flatten().map(|(name, value)| (&name.get_ref()[..], value.text())).collect()
}

/// The gateway's variables that it asks for, as hidden values may hold them too.
fn variables(text: &str) -> BTreeSet<&str> {
    let starts = text.match_indices("${").filter(|(at, _)| !text[..*at].ends_with('$'));
    let names = starts.filter_map(|(at, _)| text[at + 2..].split([':', '}']).next());
    names.filter(|name| !name.starts_with(FOLDER)).collect()
}

/// A `?` in a variable's default hides only the rest of that default.
fn without_query(url: &str) -> String {
    let mut shown = String::new();
    let (mut depth, mut hidden_at) = (0_usize, None);
    for c in url.chars() {
        depth = (depth + usize::from(c == '{')).saturating_sub(usize::from(c == '}'));
        hidden_at = hidden_at.filter(|at| *at <= depth).or("?#".contains(c).then_some(depth));
        shown.extend(hidden_at.is_none().then_some(c));
    }
    // A password beside a variable, which was not moved to a header.
    let (scheme, rest) = shown.split_once("://").unwrap_or_default();
    let authority = rest.split(['/', '\\']).next().unwrap_or_default();
    match authority
        .rfind('@')
        .filter(|at| authority[..*at].matches('{').count() == authority[..*at].matches('}').count())
    {
        Some(at) => format!("{scheme}://{}", &rest[at + 1..]),
        None => shown,
    }
}
