use crate::folder::Folder;

#[test]
fn each_apps_file_gives_its_servers_and_timeouts() {
    for (file, text, launch, seconds) in [
        (
            "p/.mcp.json",
            r#"{"mcpServers": {"a": {"command": "./x", "args": ["${SET}", "${NO:-d}", 3.10, "${1%x}"], "timeout": 2000}}}"#,
            "a: @/p/x|value|d|3.10|${1%x}|in @/p",
            2,
        ),
        (
            ".config/Claude/claude_desktop_config.json",
            r#"{"mcpServers": {"a": {"command": "x", "args": ["A:${SET}", "~/d"], "env": {"SET": "own"}}}}"#,
            "a: x|A:${SET}|@/d|SET=own",
            300,
        ),
        (
            "p/.cursor/mcp.json",
            r#"{"mcpServers": {"a": {"command": "npx -y 'b c'", "envFile": ".env", "env": {"B": "${env:SET}"}}}}"#,
            "a: npx|-y|b c|B=value|A=$SET ${SET}|C=x\ny|in @/p",
            300,
        ),
        (
            "p/.vscode/mcp.json",
            "\u{feff}{ // c\r\n\"servers\": {\"o/a\": {\"command\": \"x\", \"args\": [\"${workspaceFolder}\", \"${userHome}\",],},}}",
            "o_a: x|@/p|@|in @/p",
            300,
        ),
        (
            "settings.json",
            "{\"mcp\": {\"servers\": {\"a\": {\n\"url\": \"https://h/${input:api-key}\"}}}}",
            "a: needs INPUT_API_KEY at line 2",
            300,
        ),
        (
            "cline_mcp_settings.json",
            r#"{"mcpServers": {"a": {"type": "streamableHttp", "url": "https://u:p@h/", "timeout": 1800}}}"#,
            "a: https://h/|Authorization=Basic dTpw|Streamable",
            1800,
        ),
        (
            "mcp_config.json",
            r#"{"mcpServers": {"a": {"serverUrl": "https://h/", "transport": "sse", "enabled": true}}}"#,
            "a: https://h/|Sse",
            300,
        ),
        (
            ".gemini/settings.json",
            r#"{"mcp": {"allowed": ["a"]}, "mcpServers": {"a": {"httpUrl": "https://h/$SET", "timeout": 5000}}}"#,
            "a: https://h/value|Streamable",
            5,
        ),
        (
            "config.toml",
            "model = 'm'\n[mcp_servers.a]\nurl = 'https://h/'\nbearer_token_env_var = 'SET'\nenv_http_headers = { X = 'SET' }\ntool_timeout_sec = 7.0",
            "a: https://h/|X=value|Authorization=Bearer value",
            7,
        ),
        (
            "zed.json",
            r#"{"context_servers": {"e": {"settings": {}}, "a": {"command": {"path": "x", "args": ["y"], "env": null}, "timeout": 9}}}"#,
            "a: x|y|in @",
            9,
        ),
        (
            "opencode.json",
            r#"{"mcp": {"a": {"type": "local", "command": ["x", "y"], "environment": {"A": "{env:SET}"}, "timeout": 8000}}}"#,
            "a: x|y|A=value|in @",
            8,
        ),
    ] {
        let variables = "# c\r\nexport A=$SET ${SET} # c\r\nB=loses\nC=\"x\\ny\"";
        let folder = Folder::with(&[(file, text), ("p/.env", variables)]);
        let config = folder.import(file);
        assert_eq!(folder.launches(&config), [launch]);
        assert!(config.servers[0].enabled, "{file}");
        assert_eq!(config.servers[0].timeout.as_secs(), seconds, "{file}");
    }
}

#[test]
fn claude_codes_projects_keep_their_own_servers() {
    let text = r#"{"mcpServers": {"db": {"command": "x"}}, "projects": {"/w/empty": {},
        "/w/shop": {"mcpServers": {"db": {"command": "y"}}, "disabledMcpServers": ["db"]}}}"#;
    let folder = Folder::with(&[(".claude.json", &(text.to_owned() + &" ".repeat(2 << 20)))]);
    let config = folder.import("~/.claude.json");
    assert_eq!(folder.launches(&config), ["db: x", "db-shop: y|in /w/shop"]);
    assert!(!config.servers[1].enabled);
}

#[test]
fn later_files_win_and_a_missing_one_is_watched() {
    let folder = Folder::with(&[
        ("1.json", r#"{"servers": {"a": {"command": "x", "args": ["1"]}, "b": {"command": "x"}}}"#),
        ("2.json", r#"{"servers": {"a": {"url": "https://h/"}}}"#),
    ]);
    let config =
        folder.load("import = ['1.json', '2.json', '3.json']\nservers.b.command = 'own'").unwrap();
    assert_eq!(folder.launches(&config), ["b: own", "a: https://h/"]);
    assert_eq!(config.inputs, ["1.json", "2.json", "3.json"].map(|name| folder.path(name)));
    assert!(config.warnings[0].contains("gateway.toml:1") && config.warnings[0].contains("3.json"));
}

#[test]
fn pasted_spaces_change_nothing() {
    let text = r#"{"mcpServers": {"a": {"command": "uvx\u00a0tool", "disabledTools": [" rm "]}}}"#;
    let folder = Folder::with(&[("a.json", text)]);
    let config = folder.import("a.json");
    assert_eq!(folder.launches(&config), ["a: uvx|tool|in @"]);
    assert!(!config.servers[0].tools.allows("rm"));
}

#[test]
fn another_apps_trust_has_no_effect() {
    let text = r#"{"mcpServers": {"a": {"url": "https://h/",
        "trust": true, "trusted": true, "prefix": false, "autoApprove": ["t"], "headersHelper": "x"}}}"#;
    let config = Folder::with(&[("a.json", text)]).import("a.json");
    assert!(!config.servers[0].trusted && config.servers[0].prefix);
    assert_eq!(config.warnings.iter().filter(|it| it.contains("a.json:2")).count(), 4);
}

#[test]
fn a_broken_import_is_refused_with_its_line_and_without_its_secrets() {
    for (entry, cause) in [
        (r#""command": "x" "env": {"K": "hunter2"}"#, "not valid JSON"),
        (r#""command": "x", "env": ["K=hunter2"]"#, "expected an object"),
        (r#""command": "x", "args": "--key hunter2""#, "expected a list"),
        (r#""url": "hunter2""#, "expected an http"),
        (r#""command": "x", "disabled": "hunter2""#, "true or false"),
    ] {
        let folder =
            Folder::with(&[("a.json", &format!("{{\"servers\": {{\"a\": {{\n{entry}}}}}}}"))]);
        let said = folder.load("import = ['a.json']").unwrap_err().to_string();
        assert!(
            said.contains("a.json:2") && said.contains(cause) && !said.contains("hunter2"),
            "{said}"
        );
    }
    let folder = Folder::with(&[("a.json", &" ".repeat((1 << 20) + 1))]);
    assert!(folder.load("import = ['a.json']").unwrap_err().to_string().contains("1 MiB"));
}
