use crate::parse;

#[track_caller]
fn refused(text: &str, line: usize, expected: &str) {
    let error = parse(text, &[("TOKEN", "hunter2\n")]).expect_err(text).to_string();
    let place = format!("/etc/tl/gateway.toml:{line}:");
    assert!(error.contains(expected) && error.contains(&place), "{error}");
    assert!(!error.contains("hunter2"), "{error}");
}

#[test]
fn a_misspelt_key_is_shown_with_the_nearest() {
    let error = parse("[servers.git]\r\ncomand = \"uvx\"\r\n", &[]).unwrap_err().to_string();
    let expected = "unknown key `comand`; did you mean `command`?
 --> /etc/tl/gateway.toml:2:1
  |
2 | comand = \"***\"
  | ^^^^^^";
    assert_eq!(error, expected);
    refused("[server.git]", 1, "did you mean `servers`");
    refused("[auth]\nzzz = 1", 2, "`anonymous`");
}

#[test]
fn beside_a_provider_an_address_must_say_whose_it_is() {
    let with = |line: &str| {
        format!(
            "auth.oidc = {{ issuer = 'https://id.example.com', client_id = 'a', groups = ['eng'] }}\n\
             [[policy.rules]]\naction = 'ask'\n{line}"
        )
    };
    for list in ["users", "approvers"] {
        refused(&with(&format!("{list} = ['bo@example.com']")), 4, r#""oidc:" or "key:""#);
    }
    let config =
        parse(&with("users = ['key:bo@example.com', 'oidc:bo@example.com']"), &[]).unwrap();
    let people = config.policy.rules[0].people.as_ref().unwrap();
    assert_eq!(people.users, ["bo@example.com", "oidc:bo@example.com"]);
}

#[test]
fn a_bad_value_says_what_was_expected() {
    for (text, expected) in [
        ("listen = 8808", "an IP address and a port"),
        ("max_message = 32", "a size"),
        ("state_dir =\u{a0}'s'", "a plain space"),
        ("state_dir = “s”", "a straight quote"),
        ("state_dir = ''", "not empty"),
        ("name_limit = 8", "at least 16"),
        ("public_url = 'mcp.example.com'", "https://"),
        ("allowed_hosts = ['https://a.example']", "a host"),
        ("allowed_origins = ['*']", "an origin"),
        ("allowed_origins = ['https://a.example/app']", "an origin"),
        ("state_dir = '~/state'", "${HOME}"),
        ("state_dir = '${user}'", "expand only in a server's"),
        ("secret = '${NO}'", "`secret`: the variable NO is not set"),
        ("limits.list_pages = 0", "from 1"),
        ("servers.a.trusted = true", "needs a `command`"),
        ("servers.'a/b'.command = 'c'", "without slashes"),
        ("servers.a = { command = 'c', url = 'http://a' }", "both"),
        ("servers.a = { url = 'http://a', args = [] }", "goes with `command`"),
        ("servers.a = { url = 'http://a', headers = { A = '1', a = '2' } }", "twice"),
        ("servers.a = { url = 'http://a', headers.Content-Length = 1 }", "itself"),
    ] {
        refused(&format!("# é\n{text}"), 2, expected);
    }
    for (setting, expected) in [
        ("timeout = 30", "`servers.a.timeout`: expected a duration with its unit"),
        ("timeout = '500years'", "a duration"),
        ("max_timeout = '1s'\ntimeout = '2s'", "no less than `timeout`"),
        ("trusted = 'yes'", "true or false"),
        ("share = 'all'", r#""user" or "everyone""#),
        ("protocol = '2025'", "2025-11-25"),
        ("args = ['${env:A}']", "`$${`"),
        ("args = ['${A:-b']", "${NAME:-default}"),
        ("args = ['${user}']\nshare = 'everyone'", "no value with"),
        (&format!("args = ['{}']", "${A:-".repeat(10_000)), "nested"),
    ] {
        refused(&format!("[servers.a]\ncommand = '${{NO}}'\n{setting}"), 3, expected);
    }
}

#[test]
fn a_sandbox_that_could_mislead_is_refused() {
    refused("[servers.a]\ncommand = 'c'\nsandbox = 'off'", 3, "true or false");
    refused("[servers.a]\ncommand = 'c'\nsandbox = ['/srv']", 3, "or a table");
    refused("[servers.a]\ncommand = 'c'\nsandbox.netwrok = false", 3, "network");
    refused("[servers.a]\nurl = 'http://h'\nsandbox = true", 1, "goes with `command`");
}

#[test]
fn weak_shared_and_unsafe_keys_are_refused() {
    let key = |user: &str, key: &str| format!("[[keys]]\nuser = '{user}'\nkey = '{key}'\n");
    for weak in ["", "hunter2", "${TOKEN}"] {
        refused(&key("a", weak), 3, "at least 8 bytes");
    }
    for user in ["", "..", "a/b", "-a", "a b"] {
        refused(&key(user, "hunter2-a"), 2, "a user name");
    }
    refused(&key("a", "hunter2-é"), 3, "ASCII");
    refused(&(key("a", "hunter2-a") + &key("b", "hunter2-a")), 6, "a already has this key");
    refused(&(key("a", "hunter2-a") + &key("A", "hunter2-b")), 5, "only in case");
    refused(&(key("anonymous", "hunter2-a") + "[auth]\nanonymous = true"), 2, "without a key");
    refused("[[keys]]\nuser = 'a'", 1, "missing key `key`");
}

#[test]
fn no_error_repeats_a_secret() {
    for (text, expected) in [
        ("secret = hunter2", "quoted"),
        ("secret = \"hunter2", "string"),
        ("hunter2==", ""),
        ("secret = ['hunter2']", "at least 8 bytes"),
        ("secrt = 'hunter2'", "did you mean `secret`"),
        ("keys = ['hunter2']", "[[keys]]"),
        ("keys = [{ key = 'hunter2-a', user = '..' }]", "a user name"),
        ("servers.a.env = 'A=hunter2'", "expected a table"),
        ("servers.a.args = '--token hunter2, expected x'", "expected a list"),
        ("servers.a.url = 'https://me:hunter2@a.example'", "password"),
        ("servers.a = { url = 'http://a', headers.A = '${TOKEN}' }", "line breaks"),
        ("servers.a = { url = 'http://a', headers.'A: hunter2' = '' }", "a header's name"),
        ("name_limit = 'x' # hunter2", "a whole number"),
    ] {
        refused(text, 1, expected);
    }
}

#[test]
fn anonymous_is_refused_off_loopback() {
    refused("listen = '0.0.0.0:1'\n[auth]\nanonymous = true", 3, "refused off loopback");
    assert!(parse("auth.anonymous = true", &[("TRUNKLINE_LISTEN", "[::]:1")]).is_err());
    assert!(parse("auth.anonymous = true", &[("TRUNKLINE_LISTEN", "[::1]:1")]).is_ok());
}

#[test]
fn a_bad_override_is_named() {
    let error = parse("", &[("TRUNKLINE_SECRET", "")]).unwrap_err().to_string();
    assert!(error.starts_with("TRUNKLINE_SECRET: expected at least 8 bytes"), "{error}");
}

#[test]
fn a_file_cut_anywhere_loads_or_names_a_line() {
    let text =
        "secret = \"é-é-é-é\"\r\n[servers.\"ü\"]\r\ncommand = '''\r\nç'''\r\nargs = [\"${A:-ß}\"]";
    for (end, _) in text.char_indices() {
        if let Err(error) = parse(&text[..end], &[]) {
            assert!(error.to_string().contains("gateway.toml:"), "{error}");
        }
    }
}
