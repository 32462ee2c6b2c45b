use std::{fs, os::unix::fs::PermissionsExt};

use trunkline_config::{Import, Imported};

use crate::folder::Folder;

fn copy(folder: &Folder, file: &str) -> Imported {
    let env = |name: &str| folder.env(name);
    let mut import = Import::new(&folder.path("gateway.toml"), &env).unwrap();
    import.read(&folder.path(file)).unwrap();
    import.write().unwrap()
}

#[test]
fn secrets_move_out_and_the_servers_stay_the_same() {
    let text = r#"{"mcpServers": {
        "a": {"command": "x", "env": {"API_KEY": "it's $HUSH \"\\\n", "LEVEL": "plain", "X": "ghp_HUSH56789012",
                                      "DB": "Server=h;Password=HUSH", "TOKEN": "${NO:-HUSH}"},
              "args": ["--token", "HUSH1", "--api-key=HUSH2", "-e", "PASSWORD=HUSH3", "postgres://u:HUSH/4@h/db",
                       "--header", "Authorization: Bearer HUSH5", "{\"apiKey\":\"HUSH\"}", "@scope/plain@1.2", "${workspaceFolder}"]},
        "b.c": {"url": "https://u:HUSH@h/HUSH1a2b3c4d5e6f7a8b9c0d/mcp?mode=plain&api_key=HUSH", "headers": {"X-Key": "HUSH"}},
        "d": {"url": "https://h/", "headers": {"Authorization": "Bearer ${A_API_KEY:-}"}}}}"#;
    let own = "# mine\r\n\r\nlisten = '127.0.0.1:1' # too\r\n";
    let folder = Folder::with(&[("a.json", text), ("gateway.toml", own)]);
    assert_eq!(copy(&folder, "a.json").added, ["a", "b.c", "d"]);

    let (written, secrets) = (folder.read("gateway.toml"), folder.read("gateway.env"));
    assert!(!written.contains("HUSH") && !secrets.contains("plain"), "{written}{secrets}");
    assert!(written.replace("env_file = \"gateway.env\"\r\n", "").starts_with(own), "{written}");
    assert_eq!(
        folder.launches(&folder.load(&written).unwrap()),
        folder.launches(&folder.import("a.json"))
    );
    assert_eq!(
        fs::metadata(folder.path("gateway.env")).unwrap().permissions().mode() & 0o777,
        0o600
    );

    assert_eq!(copy(&folder, "a.json").kept.len(), 3);
    assert_eq!((folder.read("gateway.toml"), folder.read("gateway.env")), (written, secrets));
}

#[test]
fn a_stored_secret_is_never_replaced() {
    let text = r#"{"mcpServers": {"a": {"command": "x", "env": {"KEY": "new"}}}}"#;
    let files = [("a.json", text), ("gateway.toml", "env_file = 'own'"), ("own", "A_KEY=old")];
    let folder = Folder::with(&files);
    copy(&folder, "a.json");
    assert_eq!(folder.read("own"), "A_KEY=old\nA_KEY_2='new'\n");
}
