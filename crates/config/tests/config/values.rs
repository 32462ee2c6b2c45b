use std::{fs, path::Path, time::Duration};

use secrecy::ExposeSecret;
use trunkline_config::{Config, HttpTransport, Launch, Relay, Server, Share, Stdio, Template};

use crate::{in_repository, parse};

fn server(settings: &str, env: &[(&str, &str)]) -> Server {
    let config = parse(&format!("[servers.s]\n{settings}"), env).expect("a valid server");
    Server::clone(&config.servers[0])
}

fn stdio(settings: &str, env: &[(&str, &str)]) -> Stdio {
    match server(settings, env).launch {
        Ok(Launch::Stdio(stdio)) => stdio,
        other => panic!("{other:?}"),
    }
}

fn rendered<'a>(templates: impl IntoIterator<Item = &'a Template>) -> Vec<String> {
    templates.into_iter().map(|text| text.render("alice", Path::new("/u/alice"))).collect()
}

#[test]
fn the_example_loads_however_it_is_saved() {
    let text = fs::read_to_string(in_repository("gateway.toml.example")).unwrap();
    let env = [("ALICE_KEY", "hunter2-a"), ("CI_KEY", "hunter2-b"), ("DOCS_TOKEN", "hunter2-c")];
    let config = parse(&text, &env).unwrap();
    let servers = config.servers.iter().map(|s| (&*s.name, s.launch.is_ok(), s.uses_user_dir()));
    assert!(servers.eq([
        ("git", true, false),
        ("files", true, true),
        ("docs", true, false),
        ("tracker", true, false)
    ]));
    assert_eq!(config.servers[0].share, Share::Everyone);
    assert_eq!(config.keys[0].key.expose_secret(), "hunter2-a");
    assert!(config.keys[0].admin && !config.keys[1].admin && config.warnings.is_empty());

    let shown = format!("{config:?}");
    assert!(!shown.contains("hunter2"), "{shown}");
    let windows = parse(&format!("\u{feff}{}", text.replace('\n', "\r\n")), &env).unwrap();
    assert_eq!(format!("{windows:?}"), shown);
}

#[test]
fn an_empty_file_gives_the_defaults() {
    let config = parse("", &[]).unwrap();
    assert_eq!(config.listen.to_string(), "127.0.0.1:8808");
    assert_eq!(config.state_dir, Path::new("/etc/tl/state"));
    assert_eq!((config.max_message, config.name_limit), (32 << 20, 64));
    assert!(!config.auth.anonymous && config.secret.is_none());
}

#[test]
fn a_missing_file_is_named() {
    let folder = tempfile::tempdir().unwrap();
    let error = Config::load(&folder.path().join("absent.toml")).unwrap_err().to_string();
    assert!(error.starts_with("cannot read") && error.contains("absent.toml"), "{error}");
}

#[test]
fn variables_expand_in_every_kind_of_value() {
    let text = r#"
        listen = "localhost:${PORT}"
        max_message = "${SIZE:-2 MiB}"
        allowed_hosts = ["${HOST}:81"]
        allowed_origins = ["https://${HOST}:443/", "vscode-webview://abc"]
        auth.anonymous = "${OPEN:-true}"
        limits = { list_pages = "${PORT}", list_entries = 20_000, shutdown_grace = "${PORT}s" }"#;
    let config = parse(text, &[("PORT", "9"), ("HOST", "A.example")]).unwrap();
    assert_eq!((config.listen.port(), config.max_message), (9, 2 << 20));
    assert_eq!(config.allowed_hosts, ["a.example:81"]);
    assert_eq!(config.allowed_origins, ["https://a.example", "vscode-webview://abc"]);
    let limits = config.limits;
    assert_eq!((limits.list_pages, limits.list_entries), (9, 20_000));
    assert!(config.auth.anonymous && limits.shutdown_grace == Duration::from_secs(9));
}

#[test]
fn text_expands_once() {
    let env = [("A", "${user}${B}"), ("EMPTY", "")];
    for (written, expected) in [
        ("${A}", "${user}${B}"),
        ("$${A} $A $$ $", "${A} $A $$ $"),
        ("${EMPTY}|${EMPTY:-d}|${NO:-}", "|d|"),
        ("${NO:-${NOR:-é${user}}}", "éalice"),
        ("${A:-${NO}}", "${user}${B}"),
        (r#"${NO:-{"a":{}}}!"#, r#"{"a":{}}!"#),
        ("${user_dir}/x", "/u/alice/x"),
    ] {
        let stdio = stdio(&format!("command = 'c'\nargs = ['{written}']"), &env);
        assert_eq!(rendered(&stdio.args), [expected]);
        assert_eq!(stdio.args[0].as_written(), written);
    }
}

#[test]
fn bare_values_are_taken_as_spelt() {
    let args = "args = [80, 3.10, true, 2025-01-02, 12345678901234567890]";
    let stdio = stdio(&format!("command = 'c'\n{args}\nenv.PORT = 1"), &[]);
    assert_eq!(rendered(&stdio.args), ["80", "3.10", "true", "2025-01-02", "12345678901234567890"]);
    assert_eq!(stdio.env, [("PORT".into(), Template::literal("1"))]);
}

#[test]
fn relative_paths_start_at_the_file() {
    let local = stdio("command = './bin/s'\ncwd = '.'\nargs = ['./x']", &[]);
    let paths = rendered([&local.command, &local.cwd.unwrap(), &local.args[0]]);
    assert_eq!(paths, ["/etc/tl/bin/s", "/etc/tl", "./x"]);
    assert_eq!(rendered([&stdio("command = 'npx'", &[]).command]), ["npx"]);
    let roots = "command = 'c'\nroots = ['${user_dir}', '${user}', '/srv', '${R}', '.${user}']";
    assert_eq!(
        rendered(&server(roots, &[("R", "../r")]).roots),
        ["/u/alice", "/etc/tl/alice", "/srv", "/etc/tl/../r", "/etc/tl/.alice"]
    );
}

#[test]
fn a_url_server_takes_its_settings() {
    let settings = "url = 'http://${user}.example/'\ntransport = 'sse'\nprotocol = 2024-11-05\n\
                    relay = ['roots']\nprefix = false\nenabled = false\nidle_timeout = '1h 30m'";
    let server = server(settings, &[]);
    assert!(server.is_per_user() && !server.uses_user_dir() && !server.prefix && !server.enabled);
    assert_eq!(server.protocol, Some(wire::Revision::V2024_11_05));
    assert_eq!(server.relay, Relay { elicitation: false, sampling: false, roots: true });
    assert_eq!(server.idle_timeout, Duration::from_mins(90));
    let sse = Some(HttpTransport::Sse);
    assert!(matches!(server.launch, Ok(Launch::Http(http)) if http.transport == sse));
}

#[test]
fn the_cap_is_never_below_the_timeout() {
    for (setting, minutes) in
        [("", [5, 60]), ("timeout = '2h'", [120, 120]), ("max_timeout = '1m'", [1, 1])]
    {
        let server = server(&format!("command = 'c'\n{setting}"), &[]);
        assert_eq!([server.timeout, server.max_timeout], minutes.map(Duration::from_mins));
    }
}

#[test]
fn an_unset_variable_stops_only_its_server() {
    let text = "[servers.b]\ncommand = 'c'\ntimeout = '${T}'\n[servers.a]\ncommand = 'c'";
    let config = parse(text, &[]).unwrap();
    assert_eq!(
        config.servers[0].launch.as_ref().unwrap_err().to_string(),
        "the variable T is not set; `servers.b.timeout` needs it (/etc/tl/gateway.toml:3)"
    );
    assert!(config.servers[1].launch.is_ok());
}

#[test]
fn the_environment_overrides_the_file() {
    let env = [
        ("TRUNKLINE_LISTEN", "[::]:1"),
        ("TRUNKLINE_STATE_DIR", "/data"),
        ("TRUNKLINE_SECRET", "from outside"),
    ];
    let config = parse("listen = '${NO}'\nstate_dir = 's'\nsecret = '${NO}'", &env).unwrap();
    assert_eq!((config.listen.port(), &*config.state_dir), (1, Path::new("/data")));
    assert_eq!(config.secret.unwrap().expose_secret(), "from outside");
}

#[test]
fn likely_mistakes_are_warned_of_with_their_line() {
    let text = "public_url = 'https://a.example'\nauth.anonymous = true\n\
                servers.a.command = 'npx -y s'\n\
                servers.b = { url = 'http://b.example', headers.X = 'y' }";
    let warnings = parse(text, &[]).unwrap().warnings;
    let lines: Vec<_> = warnings.iter().filter_map(|text| text.split(':').nth(1)).collect();
    assert_eq!(lines, ["2", "3", "4"]);
}
