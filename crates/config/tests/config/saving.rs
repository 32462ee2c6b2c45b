use std::{
    fs,
    os::unix::fs::{PermissionsExt, symlink},
};

use trunkline_config::{Config, save_enabled};

use crate::folder::Folder;

#[test]
fn saving_changes_one_setting_and_no_other_byte() {
    for (before, after) in [
        (
            "\u{feff}# hi\r\n[servers.a]\r\n  command = 'x' # c\r\n[servers.a.env]\r\nA = 'b'",
            "\u{feff}# hi\r\n[servers.a]\r\n  command = 'x' # c\r\n  enabled = false\r\n[servers.a.env]\r\nA = 'b'",
        ),
        ("[servers.a]\nenabled=true#c\ncommand='x'", "[servers.a]\nenabled=false#c\ncommand='x'"),
        ("servers.a = {command='x'}", "servers.a = {command='x', enabled = false}"),
        ("servers = {a.command='x'}", "servers = {a.command='x', a.enabled = false}"),
        ("servers.a.command='x'\n", "servers.a.command='x'\nservers.a.enabled = false\n"),
    ] {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("gateway.toml");
        fs::write(&path, before).unwrap();
        save_enabled(&Config::load(&path).unwrap().servers[0], false).unwrap();
        assert_eq!(fs::read_to_string(&path).unwrap(), after);
    }
}

#[test]
fn an_apps_file_keeps_its_own_spelling() {
    // `<` and `>` enclose what disabling adds.
    for (file, text) in [
        (
            "a.json",
            "\u{feff}{\"mcpServers\": {\"a\": {<\r\n\t\"disabled\": true,>\r\n\t\"command\": \"x\" // c\r\n}}}",
        ),
        ("a.json", r#"{"mcp": {"a": {< "enabled": false,> "command": ["x"] }}}"#),
        (
            "a.json",
            r#"{"projects": {"/p": {"mcpServers": {"o/a": {<"disabled": true,>"command": "x"}}}}}"#,
        ),
        ("a.toml", "[mcp_servers.a]\ncommand = 'x'<\nenabled = false>\n"),
    ] {
        let parts: Vec<_> = text.split(['<', '>']).collect();
        let folder = Folder::with(&[(file, &[parts[0], parts[2]].concat())]);
        save_enabled(&folder.import(file).servers[0], false).unwrap();
        assert_eq!(folder.read(file), parts.concat());
        assert!(!folder.import(file).servers[0].enabled);
        save_enabled(&folder.import(file).servers[0], true).unwrap();
        assert!(folder.import(file).servers[0].enabled);
    }
}

#[test]
fn links_and_permissions_stay_but_a_workspace_is_never_left() {
    let text = r#"{"servers": {"a": {"command": "x", "enabled": true}}}"#;
    let folder = Folder::with(&[("w/real", text), ("outside", text)]);
    let (link, real) = (folder.path("w/.mcp.json"), folder.path("w/real"));
    symlink(&real, &link).unwrap();
    fs::set_permissions(&real, fs::Permissions::from_mode(0o640)).unwrap();
    let server = &folder.load("workspaces = ['w']").unwrap().servers[0];
    save_enabled(server, false).unwrap();
    assert_eq!(folder.read("w/real"), text.replace("true", "false"));
    assert!(link.is_symlink());
    assert_eq!(fs::metadata(&real).unwrap().permissions().mode() & 0o777, 0o640);

    // A second name, like a bind mount, rules out a rename.
    fs::hard_link(&real, folder.path("twin")).unwrap();
    save_enabled(server, true).unwrap();
    assert_eq!(folder.read("twin"), text);

    fs::remove_file(&link).unwrap();
    symlink(folder.path("outside"), &link).unwrap();
    assert!(save_enabled(server, false).is_err());
    assert_eq!(folder.read("outside"), text);
}
