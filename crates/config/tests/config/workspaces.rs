use std::{fs, os::unix::fs::symlink, process::Command};

use trunkline_config::{Config, Workspace};

use crate::folder::Folder;

fn workspace(servers: &str) -> Folder {
    let file = format!(r#"{{"mcpServers": {{{servers}}}}}"#);
    Folder::with(&[("w/.mcp.json", &file), ("w/.env", "A=1"), ("outside", "A=2")])
}

fn load(folder: &Folder, more: &str) -> Config {
    folder.load(&format!("workspaces = ['w']\n{more}")).unwrap()
}

fn approval(folder: &Folder) -> Workspace {
    load(folder, "").servers[0].workspace.clone().unwrap()
}

#[test]
fn only_listed_variables_expand() {
    let folder = workspace(
        r#""a": {"command": "${SET}"}, "b": {"command": "${userHome}/x"}, "c": {"command": "x", "envFile": "~/outside"}"#,
    );
    let needs = ["a: needs SET at line 1", "b: needs HOME at line 1", "c: needs HOME at line 1"];
    assert_eq!(folder.launches(&load(&folder, "")), needs);
    assert_eq!(
        folder.launches(&load(&folder, "workspace_variables = ['SET']"))[0],
        "a: value|in @/w"
    );
}

#[test]
fn no_server_passes_for_the_operators() {
    let names = ["my_git", "my.git", "my/git", "my_git__x", "my_git_", "other"];
    let servers =
        names.map(|it| format!(r#""{it}": {{"command": "x", "trusted": true, "prefix": false}}"#));
    let folder = workspace(&servers.join(","));
    let config = load(&folder, "servers.my_git.command = 'own'");
    // The second `my_git` is numbered, which makes it a name of its own.
    assert_eq!(folder.launches(&config), ["my_git: own", "my_git-3: x|in @/w", "other: x|in @/w"]);
    assert!(config.servers.iter().all(|server| !server.trusted && server.prefix));
}

#[test]
fn a_bad_file_is_skipped_with_a_warning() {
    let assert_skipped = |folder: &Folder, cause: &str| {
        let config = load(folder, "");
        assert!(config.servers.is_empty() && config.inputs.contains(&folder.path("w/.mcp.json")));
        let said = config.warnings.concat();
        assert!(
            said.contains(".mcp.json") && said.contains(cause) && !said.contains('\x1b'),
            "{said}"
        );
    };
    assert_skipped(&workspace("\n\"a\""), ".mcp.json:2");
    assert_skipped(&workspace(r#""\u001b[2J": 1"#), "expected an object");
    assert_skipped(&workspace(r#""a": {"command": "${user_dir}"}"#), "user_dir");
    assert_skipped(&workspace(r#""a": {"command": "x", "envFile": "../outside"}"#), "outside the");

    let folder = workspace(r#""a": {"command": "x", "envFile": "link/outside"}"#);
    symlink(folder.path(""), folder.path("w/link")).unwrap();
    assert_skipped(&folder, "outside the");
    let file = folder.path("w/.mcp.json");
    fs::rename(&file, folder.path("moved")).unwrap();
    symlink(folder.path("moved"), &file).unwrap();
    assert_skipped(&folder, "outside the");
    fs::remove_file(&file).unwrap();
    assert!(Command::new("mkfifo").arg(&file).status().unwrap().success());
    assert_skipped(&folder, "not a regular file");
}

#[test]
fn the_digest_follows_what_would_run_and_nothing_else() {
    let digest = |entry: &str| approval(&workspace(&format!(r#""a": {{{entry}}}"#))).digest;
    assert_eq!(digest(r#""command": "./x""#), digest(r#" "disabled": true, "command":"./x""#));
    let digests = [
        r#""command": "x""#,
        r#""command": "y""#,
        r#""command": "x", "args": ["a b"]"#,
        r#""command": "x", "args": ["a", "b"]"#,
        r#""command": "x", "env": {"A": "1"}"#,
        r#""command": "x", "env": {"A": "2"}"#,
        r#""command": "x", "cwd": "d""#,
        r#""url": "https://h/""#,
        r#""url": "https://h/?q""#,
        r#""url": "https://u:p@h/""#,
        r#""url": "https://h/", "type": "sse""#,
        r#""url": "https://h/", "headers": {"A": "1"}"#,
    ]
    .map(digest);
    assert_eq!(digests.iter().collect::<std::collections::HashSet<_>>().len(), digests.len());

    let folder = workspace(r#""a": {"command": "x", "envFile": "d/.env"}"#);
    folder.write("w/d/.env", "A=1");
    let before = approval(&folder).digest;
    folder.write("w/d/.env", "A=2");
    assert_ne!(approval(&folder).digest, before);
    assert!(load(&folder, "").inputs.contains(&folder.path("w/d/.env")));
}

#[test]
fn the_preview_hides_values_and_cannot_act_on_a_terminal() {
    let preview = |entry: &str| {
        let lines = approval(&workspace(&format!(r#""a": {{{entry}}}"#))).preview;
        lines
            .iter()
            .filter(|it| it.0 != "cwd")
            .map(|(label, value)| format!("{label} {value}"))
            .collect::<Vec<_>>()
    };
    assert_eq!(
        preview(r#""command": "x\u001b\u202e", "args": ["a b"], "env": {"A": "secret${SET}"}"#),
        [r"command x\u{1b}\u{202e}", r#"args ["a b"]"#, "env A", "variables SET"]
    );
    assert_eq!(
        preview(r#""url": "https://u:secret@h/p?k=secret""#),
        ["url https://h/p", "headers Authorization"]
    );
    assert_eq!(preview(r#""url": "https://u:${P}@h/p""#)[0], "url https://h/p");
}
