//! Exposed names, times, variables in the config, and the files that it imports.

#![no_main]

use std::{collections::HashSet, fs, path::Path, sync::LazyLock};

use config::{Config, Launch};
use policy::{Namespace, assign_names};
use tempfile::TempDir;

/// It looks like a variable, and must never be taken for one.
const VALUE: &str = "${user}";

static FOLDER: LazyLock<TempDir> = LazyLock::new(|| TempDir::new().expect("a temporary folder"));

libfuzzer_sys::fuzz_target!(|text: &str| {
    names(text);
    assert!(config::parse_duration(text).is_none() || config::parse_time(text).is_none());
    if !text.contains(char::is_control) {
        variables(text);
    }
    // That member would have it read a file of the fuzzer's choosing.
    if text.trim_start().starts_with(['{', '/']) && !text.contains("File") {
        import(text);
    }
});

/// A line for each server: its name, then its tools. A space in front turns its prefix off.
fn names(text: &str) {
    let mut servers = HashSet::new();
    let offers = text.lines().filter_map(|line| {
        let mut words = line.trim_start().split(' ');
        let server = words.next().filter(|server| servers.insert(*server))?;
        Some(Namespace { server, prefix: !line.starts_with(' '), names: words.collect() })
    });
    let (offers, limit) = (offers.collect::<Vec<_>>(), 16 + text.len() % 49);
    let exposed = assign_names(&offers, limit, &["a"]);
    assert!(exposed.iter().map(Vec::len).eq(offers.iter().map(|offer| offer.names.len())));
    let mut taken = HashSet::from(["a"]);
    for name in exposed.iter().flatten() {
        assert!(name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_-".contains(&byte)));
        assert!((1..=limit).contains(&name.len()) && taken.insert(name), "{name}");
    }
}

fn load(toml: &str) -> Result<Config, String> {
    let env = |name: &str| (name == "SET").then(|| VALUE.into());
    Config::parse(toml, &FOLDER.path().join("gateway.toml"), &env).map_err(|it| it.to_string())
}

fn expanded(written: &str) -> Option<String> {
    let toml = format!("[servers.a]\ncommand = 'c'\nargs = [{}]", serde_json::json!(written));
    let config = load(&toml).ok()?;
    let Ok(Launch::Stdio(stdio)) = &config.servers.first()?.launch else { return None };
    Some(stdio.args[0].render("alice", Path::new("/alice")))
}

/// Text that is escaped stays as it is, and what expands alone expands alike after a variable.
fn variables(text: &str) {
    assert_eq!(expanded(&text.replace("${", "$${")).as_deref(), Some(text));
    let after_a_variable = expanded(text).map(|alone| format!("{VALUE}{alone}"));
    assert_eq!(expanded(&format!("${{SET}}{text}")), after_a_variable);
}

/// A byte order mark, which some editors add, changes nothing.
fn import(text: &str) {
    let servers = |text: &str| {
        fs::write(FOLDER.path().join("app.json"), text).expect("a writable folder");
        load("import = ['app.json']").ok().map(|config| config.servers)
    };
    assert_eq!(servers(text), servers(&format!("\u{feff}{text}")));
}
