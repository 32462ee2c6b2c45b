//! What a stdio server can and cannot touch. The server is a shell that runs what it is asked to.

use std::{collections::BTreeMap, fs, os::unix::fs::symlink};

use serde_json::{Value, json};
use testkit::{ALICE, BOB, Client, Gateway, HANDSHAKE, Mock, Setup, eventually};

use crate::assert_mentions;

/// Answers a call of `run` with whether its `script` succeeded, and prints to the error stream.
const SHELL: &str = r#"
while read -r line; do
  id=$(printf %s "$line" | sed -n 's/.*"id":\([0-9]*\).*/\1/p')
  case $line in
    *'"initialize"'*) result='{"protocolVersion":"2025-11-25","capabilities":{"tools":{}},"serverInfo":{"name":"sh","version":"1"}}' ;;
    *'"tools/list"'*) result='{"tools":[{"name":"run","inputSchema":{"type":"object"}}]}' ;;
    *'"tools/call"'*)
      script=$(printf %s "$line" | sed 's/.*"script":"\([^"]*\)".*/\1/')
      if (eval "$script") >&2 </dev/null; then said=yes; else said=no; fi
      result='{"content":[{"type":"text","text":"'$said'"}]}' ;;
    *) continue ;;
  esac
  printf '{"jsonrpc":"2.0","id":%s,"result":%s}\n' "$id" "$result"
done
"#;

/// The server `a`, whose `$F` is the folder of the config.
fn with_shell(setup: Setup, settings: &str) -> Setup {
    let (program, folder) = (setup.write("bin/shell", SHELL), setup.path(""));
    let args = json!(["-c", format!("F='{}' exec sh '{}'", folder.display(), program.display())]);
    setup.table(&format!(
        "[servers.a]\ncommand = 'sh'\nargs = {args}\nprotocol = '{HANDSHAKE}'\n{settings}"
    ))
}

struct Shell(Client);

impl Shell {
    async fn of(gateway: &Gateway, key: &str) -> Self {
        Self(gateway.client(key, HANDSHAKE).await)
    }

    async fn runs(&self, script: &str) -> bool {
        self.0.call("mcp__a__run", json!({"script": script})).await.text() == "yes"
    }

    async fn can(&self, scripts: &[&str]) {
        for script in scripts {
            assert!(self.runs(script).await, "it could not: {script}");
        }
    }

    async fn cannot(&self, scripts: &[&str]) {
        for script in scripts {
            assert!(!self.runs(script).await, "it could: {script}");
        }
    }
}

async fn start(setup: Setup, settings: &str) -> (Gateway, Shell) {
    let gateway = with_shell(setup, settings).start().await;
    let shell = Shell::of(&gateway, ALICE).await;
    (gateway, shell)
}

async fn check(setup: &Setup) -> Value {
    setup.save();
    serde_json::from_str(&setup.run(&["check", "--json"]).await.stdout).unwrap()
}

/// Runs a test whose processes are told that the kernel has no Landlock.
fn without_landlock(test: impl AsyncFnOnce() + Send + 'static) {
    use seccompiler::{BpfProgram, SeccompAction, SeccompFilter};
    let thread = std::thread::spawn(|| {
        let calls = BTreeMap::from([(libc::SYS_landlock_create_ruleset, vec![])]);
        let missing = SeccompAction::Errno(libc::ENOSYS.unsigned_abs());
        let machine = std::env::consts::ARCH.try_into().unwrap();
        let filter = SeccompFilter::new(calls, SeccompAction::Allow, missing, machine).unwrap();
        seccompiler::apply_filter(&BpfProgram::try_from(filter).unwrap()).unwrap();
        tokio::runtime::Builder::new_current_thread()
            .enable_all()
            .build()
            .unwrap()
            .block_on(test());
    });
    thread.join().unwrap();
}

async fn memory_is_closed(gateway: &Gateway, shell: &Shell) {
    shell.can(&["cat /proc/$$/environ", "readlink /proc/$$/fd/0"]).await;
    for pid in [gateway.pid().to_string(), "$PPID".into()] {
        for script in
            ["cat @/environ", "cat @/maps", "exec 5< @/mem", "readlink @/fd/0", "ls @/root/"]
        {
            shell.cannot(&[&script.replace('@', &format!("/proc/{pid}"))]).await;
        }
    }
}

#[tokio::test]
async fn the_config_and_the_state_are_closed_and_the_rest_is_open() {
    let setup = Setup::new().setting("import = ['apps/own.json', 'later/own.json']");
    let setup = setup.setting("env_file = '.env'");
    for file in [".env", "server.env", "gateway.toml~", "environment.yml", "work/file", "apps/x"] {
        setup.write(file, "A=1\n");
    }
    setup.write("apps/own.json", "{}");
    let (gateway, shell) = start(setup, "env_file = 'server.env'").await;
    assert!(gateway.setup.path("state/secret").exists());
    for file in ["gateway.toml", ".env", "server.env", "apps/own.json", "state/secret"] {
        for script in
            ["cat @", "echo >> @", "truncate -s 0 @", "rm @", "mv @ $F/work", "ln @ $F/work"]
        {
            shell.cannot(&[&script.replace('@', &format!("$F/{file}"))]).await;
        }
    }
    shell
        .can(&["cat $F/environment.yml $F/apps/x", "ls $F/apps", "ln -s $F/state $F/work/s"])
        .await;
    shell.can(&["cd $F/work; mkdir d && echo > new && mv new d && rm file"]).await;
    shell.cannot(&["cat $F/work/s/secret", "ls $F/state", "touch $F/state/new"]).await;
    shell
        .cannot(&["mv $F/work/d/new $F/gateway.toml", "mv $F/apps $F/work", "mkdir $F/later"])
        .await;
    shell.cannot(&["cat $F/gateway.toml~"]).await;
}

#[tokio::test]
async fn no_link_leads_round_it() {
    let setup = with_shell(Setup::new().setting("import = ['links/own.json']"), "");
    let real = setup.write("real/own.json", "{}");
    fs::create_dir(setup.path("links")).unwrap();
    symlink("../real/own.json", setup.path("links/own.json")).unwrap();
    symlink("state", setup.path("shortcut")).unwrap();
    fs::hard_link(real, setup.path("twin")).unwrap();
    let gateway = setup.start().await;
    let shell = Shell::of(&gateway, ALICE).await;
    shell.cannot(&["cat $F/real/own.json", "cat $F/twin", "cat $F/shortcut/secret"]).await;
    shell.cannot(&["ln -sf /dev/null $F/links/own.json"]).await;
    gateway.logs(&["own.json", "another hard link"]).await;
}

#[tokio::test]
async fn a_file_that_becomes_the_config_is_closed_too() {
    let setup = with_shell(Setup::new(), "");
    let staged = setup.write("drafts/next", setup.text());
    let import = setup.write("work/own.json", "{}");
    let gateway = setup.start().await;
    let shell = Shell::of(&gateway, ALICE).await;
    shell.can(&["cat $F/work/own.json", "echo $$ > $F/drafts/pid"]).await;

    // A new file in a sealed folder was never granted, so saving by rename restarts nothing.
    fs::rename(setup.write("saved", setup.text()), setup.path("gateway.toml")).unwrap();
    gateway.logs(&["reloaded the config"]).await;
    shell.can(&["grep -x $$ $F/drafts/pid"]).await;
    shell.cannot(&["cat $F/gateway.toml"]).await;

    fs::remove_file(setup.path("gateway.toml")).unwrap();
    symlink(staged, setup.path("gateway.toml")).unwrap();
    eventually("the link's file to close", async || !shell.runs("cat $F/gateway.toml").await).await;
    setup.clone().setting(&format!("import = [{}]", json!(import))).save();
    eventually("the import to close", async || !shell.runs("cat $F/work/own.json").await).await;
    shell.can(&["cat $F/bin/shell"]).await;
}

#[tokio::test]
async fn a_server_that_starts_during_a_save_is_the_only_one_to_restart() {
    let other = Mock::stdio(HANDSHAKE);
    let (gateway, alice) = start(Setup::new().server("b", &other), "").await;
    alice.0.call("mcp__b__echo", "{}").await.text();
    alice.can(&["true"]).await;
    let (setup, bob) = (&gateway.setup, Shell::of(&gateway, BOB).await);
    let draft = setup.write("draft", setup.text());
    bob.can(&["cat $F/draft"]).await;

    fs::rename(draft, setup.path("gateway.toml")).unwrap();
    eventually("the config to close", async || !bob.runs("cat $F/gateway.toml").await).await;
    alice.0.call("mcp__b__echo", "{}").await.text();
    assert_eq!(other.requests("initialize").len(), 1);
}

#[tokio::test]
async fn a_later_process_is_closed_to_what_a_reload_brought_in() {
    let (gateway, alice) = start(Setup::new(), "").await;
    alice.can(&["true"]).await;
    gateway.setup.write("own.json", "{}");
    gateway.setup.clone().setting("import = ['own.json']").save();
    gateway.logs(&["reloaded the config"]).await;
    for shell in [alice, Shell::of(&gateway, BOB).await] {
        shell.cannot(&["cat $F/own.json"]).await;
    }
}

#[tokio::test]
async fn a_user_reaches_neither_the_folder_nor_the_process_of_another() {
    let setup = Setup::new();
    setup.write("work/file", "");
    let (gateway, alice) = start(setup, "env.DATA = '${user_dir}'").await;
    let bob = Shell::of(&gateway, BOB).await;
    alice.can(&["echo > $DATA/note", "echo $$ > $F/work/pid", "kill -0 $$"]).await;
    bob.can(&["echo > $DATA/note", "test -d /proc/$(cat $F/work/pid)"]).await;
    bob.cannot(&["cat $DATA/../alice/note", "ls $DATA/../alice", "touch $DATA/../alice/x"]).await;
    bob.cannot(&["cat /proc/$(cat $F/work/pid)/environ"]).await;
    memory_is_closed(&gateway, &bob).await;

    let enforced = check(&gateway.setup).await["servers"][0]["sandbox"]["enforced"].to_string();
    for pid in ["$(cat $F/work/pid)", "$PPID", &gateway.pid().to_string()] {
        assert_eq!(bob.runs(&format!("kill -0 {pid}")).await, !enforced.contains("signals"));
    }
}

#[tokio::test]
async fn a_server_gets_a_lasting_home_if_the_config_lies_in_the_usual_one() {
    let setup = Setup::new().setting("import = ['.config/app/own.json']");
    let setup = setup.clone().env("HOME", setup.path("")).env("TMPDIR", setup.path(""));
    for file in [".gitconfig", ".config/tool/settings", ".config/app/own.json"] {
        setup.write(file, "{}");
    }
    let (gateway, shell) = start(setup, "").await;
    shell.can(&["cat ~/.gitconfig ~/.config/tool/settings", "mktemp", "touch here"]).await;
    shell.can(&["mkdir ~/.npm ~/.config/new && touch ~/.npm/cached"]).await;
    shell.cannot(&["cat ~/gateway.toml", "cat ~/.config/app/own.json"]).await;
    let report = check(&gateway.setup).await;
    assert_eq!(report["servers"][0]["sandbox"]["moved"], json!(["HOME", "TMPDIR", "cwd"]));

    fs::remove_file(gateway.setup.path(".gitconfig")).unwrap();
    let gateway = gateway.restart().await;
    let shell = Shell::of(&gateway, ALICE).await;
    shell.can(&["cat ~/.npm/cached here", "test ! -L ~/.gitconfig"]).await;
}

#[tokio::test]
async fn a_server_that_works_beside_the_config_stays_there_with_a_warning() {
    let setup = Setup::new();
    setup.write(".git/HEAD", "");
    let (gateway, shell) = start(setup, "").await;
    shell.can(&["touch .git/index", "test ~ = $F''home"]).await;
    shell.cannot(&["touch new"]).await;
    let folder = gateway.setup.path("").canonicalize().unwrap();
    let parts = ["create or remove files directly in", folder.to_str().unwrap()];
    gateway.logs(&parts).await;
    let report = check(&gateway.setup).await;
    assert_eq!(report["ok"], true);
    assert_mentions(&report["findings"].to_string(), &parts);
}

#[tokio::test]
async fn named_paths_are_all_that_a_narrowed_server_gets() {
    let setup = Setup::new();
    for file in ["in/file", "out/file", "other/file", "home/.npmrc", "home/.gitconfig"] {
        setup.write(file, "");
    }
    let sandbox = "sandbox = { read = ['bin', 'in', '${HOME}/.gitconfig'], write = ['out'] }";
    let (_gateway, shell) = start(setup, sandbox).await;
    shell.can(&["cat $F/in/file ~/.gitconfig", "touch $F/out/new ~/new new", "mktemp"]).await;
    shell.cannot(&["echo >> $F/in/file", "touch $F/in/new", "echo >> ~/.gitconfig"]).await;
    shell.cannot(&["cat $F/other/file", "cat ~/.npmrc", "cat $F/home/.npmrc", "ls /var"]).await;
}

#[tokio::test]
async fn naming_a_path_does_not_open_what_is_the_gateways() {
    let (gateway, shell) = start(Setup::new(), "sandbox.write = ['.']").await;
    shell.can(&["touch $F/bin/new"]).await;
    shell.cannot(&["cat $F/gateway.toml", "cat $F/state/secret"]).await;
    for (path, cause) in [("gateway.toml", "the gateway's own"), ("missing", "No such file")] {
        let setup = with_shell(Setup::new(), &format!("sandbox.read = ['{path}']"));
        assert_mentions(&check(&setup).await["findings"].to_string(), &[path, cause]);
    }
    gateway.stop().await;
}

#[tokio::test]
async fn without_the_network_neither_tcp_nor_udp_gets_out() {
    let tcp = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let udp = std::net::UdpSocket::bind("127.0.0.1:0").unwrap();
    let send = |kind, port| format!("bash -c 'echo > /dev/{kind}/127.0.0.1/{port}'");
    let scripts = [
        send("tcp", tcp.local_addr().unwrap().port()),
        send("udp", udp.local_addr().unwrap().port()),
    ];
    let scripts = [&*scripts[0], &scripts[1]];
    let (_gateway, open) = start(Setup::new(), "sandbox = true").await;
    open.can(&scripts).await;
    let (_gateway, closed) = start(Setup::new(), "sandbox.network = false").await;
    closed.cannot(&scripts).await;
}

#[tokio::test]
async fn lifting_it_opens_the_files_but_not_the_gateways_memory() {
    let (gateway, shell) = start(Setup::new(), "sandbox = false").await;
    shell.can(&["cat $F/gateway.toml $F/state/secret", "touch new"]).await;
    memory_is_closed(&gateway, &shell).await;
    assert_eq!(check(&gateway.setup).await["servers"][0]["sandbox"]["enforced"], json!(["memory"]));
}

#[tokio::test]
async fn an_apps_file_cannot_lift_it_and_a_workspace_stays_open() {
    let mock = Mock::stdio(HANDSHAKE);
    let script = r#"cat ../gateway.toml > copy; touch ../repo/new; exec "$0" "$1""#;
    let args = json!(["-c", script, Mock::program(), mock.address()]);
    let server = json!({"command": "sh", "args": args, "cwd": "../work", "sandbox": false});
    let setup = Setup::new().setting("import = ['apps/own.json']\nworkspaces = ['repo']");
    setup.write("apps/own.json", json!({"mcpServers": {"a": server}}).to_string());
    setup.write("repo/.mcp.json", "{}");
    let copy = setup.write("work/copy", "stale");
    let _gateway = setup.start().await;
    assert_eq!(fs::read_to_string(copy).unwrap(), "");
    assert!(setup.path("repo/new").exists());
}

#[test]
fn without_landlock_the_default_warns_and_an_explicit_sandbox_stops_its_server() {
    without_landlock(async || {
        let strict = Mock::stdio(HANDSHAKE);
        let setup = Setup::new().server_with("strict", &strict, "sandbox = true");
        let (gateway, shell) = start(setup, "").await;
        shell.can(&["cat $F/gateway.toml"]).await;
        memory_is_closed(&gateway, &shell).await;
        gateway.logs(&["without Landlock"]).await;

        let report = check(&gateway.setup).await;
        assert_eq!(report["servers"][0]["state"], "failed");
        assert_eq!(report["servers"][1]["sandbox"]["enforced"], json!(["memory"]));
        let findings = report["findings"].to_string();
        assert_mentions(&findings, &["cannot be enforced", "without Landlock"]);
        assert!(strict.processes.all().is_empty());
    });
}

#[tokio::test]
async fn files_of_secrets_are_closed() {
    let setup = Setup::new().env("TRUNKLINE_SECRET_FILE", "run/secret");
    for file in ["run/secret", "run/token", "run/other"] {
        setup.write(file, "long enough to be a secret");
    }
    let (_gateway, shell) = start(setup, "env = { TOKEN = '${file:run/token}' }").await;
    shell.can(&["cat $F/run/other"]).await;
    shell.cannot(&["cat $F/run/secret", "cat $F/run/token"]).await;
}
