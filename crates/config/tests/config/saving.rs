use std::fs;

use trunkline_config::{Config, save_enabled};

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
