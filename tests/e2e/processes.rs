//! What a stdio server's process is given, and that nothing it starts outlives it.

use std::{
    fs,
    path::{Path, PathBuf},
};

use rustix::process::{Pid, kill_process, kill_process_group};
use serde_json::json;
use testkit::{ALICE, BOB, Gate, Gateway, HANDSHAKE, Mock, Reply, Setup, Signal, eventually};

use crate::assert_mentions;

/// Leaves one descendant in the server's group, one in a session of its own, and one that is also
/// an orphan. All ignore `SIGTERM`.
const SCATTER: &str = r#"
    "$0" "$1" --grandchild &
    setsid "$0" "$1" --grandchild &
    (setsid "$0" "$1" --grandchild &)
"#;

/// The table of a server that runs `script`, and then becomes the mock.
fn scripted(name: &str, mock: &Mock, script: &str) -> String {
    let script = format!("{script}\nexec \"$0\" \"$1\"");
    let args = json!(["-c", script, Mock::program(), mock.address().to_string()]);
    format!("[servers.{name}]\ncommand = 'sh'\nargs = {args}\ncwd = 'home'")
}

/// A file in the working folder of a scripted server.
fn written(gateway: &Gateway, name: &str) -> PathBuf {
    gateway.setup.path("home").join(name)
}

/// Only root, or the owner of their user namespace, can look into the gateway and its keepers.
fn inspectable() -> Setup {
    let is_root = rustix::process::geteuid().is_root();
    Setup::new().under(if is_root { &[] } else { &["unshare", "--user", "--map-root-user"] })
}

fn greeter() -> Mock {
    Mock::stdio(HANDSHAKE).tool("greet", |_| async { Reply::text("hello") })
}

/// A server that ignores the end of its input and `SIGTERM`, and has scattered its descendants.
struct Stubborn {
    gateway: Gateway,
    mock: Mock,
    keeper: u32,
    family: Vec<u32>,
}

impl Stubborn {
    async fn start(setup: Setup) -> Self {
        let mock = greeter().on_start(|process| {
            process.ignore_end_of_input();
            process.ignore_term();
        });
        let gateway = setup.table(&scripted("a", &mock, SCATTER)).start().await;
        mock.processes.nth(3, "the whole family", |_| true).await;
        let keeper = parent(server(&mock).await.pid);
        assert_eq!(parent(keeper), gateway.pid());
        let family = mock.processes.all().iter().map(|process| process.pid).collect();
        Self { gateway, mock, keeper, family }
    }

    async fn ended(&self) {
        all_reaped(&self.family).await;
        // Once the gateway is dead, reaping the keeper is not up to us.
        let runs = || status(self.keeper, "State").is_some_and(|state| !state.starts_with('Z'));
        eventually("the keeper to end", async || !runs()).await;
    }
}

async fn server(mock: &Mock) -> testkit::mock::Process {
    mock.processes.first("the server", |process| !process.is_grandchild).await
}

fn status(pid: u32, field: &str) -> Option<String> {
    let status = fs::read_to_string(format!("/proc/{pid}/status")).ok()?;
    status.lines().find_map(|line| Some(line.strip_prefix(field)?.strip_prefix(":\t")?.into()))
}

fn parent(pid: u32) -> u32 {
    status(pid, "PPid").unwrap().parse().unwrap()
}

fn numbered(folder: &str) -> Vec<u32> {
    let names = fs::read_dir(folder).unwrap().flatten().map(|entry| entry.file_name());
    names.filter_map(|name| name.to_str()?.parse().ok()).collect()
}

/// Zombies too.
fn children(pid: u32) -> Vec<u32> {
    let is_child = |other: &u32| status(*other, "PPid") == Some(pid.to_string());
    numbered("/proc").into_iter().filter(is_child).collect()
}

/// A zombie still exists.
fn exists(pid: u32) -> bool {
    Path::new(&format!("/proc/{pid}")).exists()
}

async fn all_reaped(pids: &[u32]) {
    eventually(&format!("{pids:?} to be reaped"), async || !pids.iter().any(|pid| exists(*pid)))
        .await;
}

fn id(pid: u32) -> Pid {
    Pid::from_raw(pid.cast_signed()).unwrap()
}

#[tokio::test]
async fn a_clean_stop_waits_until_every_descendant_is_gone() {
    let it = Stubborn::start(Setup::new()).await;
    it.gateway.stop().await;
    assert!(!exists(it.keeper) && !it.family.into_iter().any(exists));
}

#[tokio::test]
async fn nothing_outlives_a_killed_gateway() {
    let it = Stubborn::start(Setup::new()).await;
    it.gateway.signal(Signal::KILL);
    it.ended().await;
}

#[tokio::test]
async fn nothing_outlives_a_kill_of_the_gateways_whole_group() {
    let it = Stubborn::start(Setup::new().under(&["setsid"])).await;
    kill_process_group(id(it.gateway.pid()), Signal::KILL).unwrap();
    it.ended().await;
}

#[tokio::test]
async fn nothing_outlives_a_server_that_exits_and_its_status_is_reported() {
    let it = Stubborn::start(Setup::new()).await;
    server(&it.mock).await.exit(7);
    it.gateway.logs(&["its process ended (exit status: 7)"]).await;
    it.ended().await;
}

#[tokio::test]
async fn nothing_outlives_a_killed_server_and_the_signal_is_reported() {
    let it = Stubborn::start(Setup::new()).await;
    kill_process(id(server(&it.mock).await.pid), Signal::KILL).unwrap();
    it.gateway.logs(&["its process ended (signal: 9"]).await;
    it.ended().await;
}

#[tokio::test]
async fn nothing_outlives_a_terminated_keeper() {
    let it = Stubborn::start(Setup::new()).await;
    kill_process(id(it.keeper), Signal::TERM).unwrap();
    it.ended().await;
}

#[tokio::test]
async fn nothing_outlives_a_killed_keeper_and_nothing_else_is_touched() {
    let other = greeter();
    // The gateway starts with a child that is no server's.
    let wrapper = ["sh", "-c", r#"tail --pid $$ -f /dev/null & echo "helper $!"; exec "$0" "$@""#];
    let it = Stubborn::start(Setup::new().under(&wrapper).server("b", &other)).await;
    let helper = crate::printed(&it.gateway, "helper ").await.parse().unwrap();

    kill_process(id(it.keeper), Signal::KILL).unwrap();
    it.gateway.logs(&["its keeper process was killed"]).await;
    it.ended().await;
    assert!(status(helper, "State").is_some_and(|state| !state.starts_with('Z')));
    assert!(server(&other).await.is_running());
    it.mock.processes.nth(1, "a restart", |process| !process.is_grandchild).await;
}

#[tokio::test]
async fn a_frozen_keeper_does_not_hold_up_a_stop() {
    let it = Stubborn::start(Setup::new()).await;
    kill_process(id(it.keeper), Signal::STOP).unwrap();
    it.gateway.stop().await;
    it.ended().await;
}

#[tokio::test]
async fn a_descendant_gets_sigterm_before_sigkill() {
    let script = r#"(setsid sh -c 'trap "touch told; exit" TERM; touch up; sleep 60 & wait' &)"#;
    let gateway = Setup::new().table(&scripted("a", &greeter(), script)).start().await;
    eventually("the descendant", async || written(&gateway, "up").exists()).await;
    gateway.stop().await;
    assert!(written(&gateway, "told").exists());
}

#[tokio::test]
async fn ctrl_c_does_not_reach_a_server_with_a_call_in_flight() {
    let gate = Gate::new();
    let held = gate.clone();
    let mock = Mock::stdio(HANDSHAKE).tool("slow", move |_| {
        futures_util::FutureExt::map(held.opened(), |()| Reply::text("finished"))
    });
    let gateway = Setup::new().under(&["setsid"]).server("a", &mock).start().await;
    let call = tokio::spawn(gateway.client(ALICE, HANDSHAKE).await.call("mcp__a__slow", "{}"));
    mock.receives("tools/call").await;

    // A terminal signals the whole foreground group.
    kill_process_group(id(gateway.pid()), Signal::INT).unwrap();
    gateway.logs(&["stopping"]).await;
    gate.open();
    assert_eq!(call.await.unwrap().text(), "finished");
    assert!(gateway.exited().await.success());
    assert!(!exists(server(&mock).await.pid));
}

#[tokio::test]
async fn orphans_are_reaped_while_their_server_runs() {
    let mock = greeter();
    let setup = Setup::new().table(&scripted("a", &mock, "(true &); (true &)"));
    let _gateway = setup.start().await;
    let server = server(&mock).await.pid;
    eventually("no zombies", async || children(parent(server)) == [server]).await;
}

#[tokio::test]
#[ignore = "needs user namespaces, which many containers forbid"]
async fn as_the_first_process_of_a_container_the_gateway_reaps_orphans() {
    let script = r#"(sleep 60 &); exec "$0" "$@""#;
    let container = ["unshare", "-Urp", "--kill-child", "--mount-proc", "sh", "-c", script];
    let gateway = Setup::new().under(&container).server("a", &greeter()).start().await;
    let init = children(gateway.pid())[0];
    let named = |name: &str| {
        children(init).into_iter().find(|pid| status(*pid, "Name").as_deref() == Some(name))
    };
    let doomed = [named("sleep").unwrap(), named("mcp-keeper").unwrap()];
    for pid in doomed {
        kill_process(id(pid), Signal::KILL).unwrap();
    }
    all_reaped(&doomed).await;
    eventually("a restart", async || named("mcp-keeper").is_some()).await;
    kill_process(id(init), Signal::TERM).unwrap();
    assert!(gateway.exited().await.success());
}

#[tokio::test]
async fn a_failure_to_start_names_its_cause() {
    let setup = Setup::new()
        .table("[servers.a]\ncommand = 'no-such-program'")
        .table("[servers.b]\ncommand = './gateway.toml'");
    let gateway = setup.launch().await;
    gateway.logs(&["cannot run", "no-such-program", "No such file"]).await;
    gateway.logs(&["cannot run", "gateway.toml", "Permission denied"]).await;
}

#[tokio::test]
async fn servers_still_start_after_the_gateways_file_is_replaced() {
    let setup = Setup::new().under(&["sh", "-c", r#"cp "$0" copy && exec ./copy "$@""#]);
    let mock = greeter();
    let gateway = setup.server("a", &mock).start().await;
    fs::rename(gateway.setup.write("upgrade", "not a program"), gateway.setup.path("copy"))
        .unwrap();
    for key in [ALICE, BOB] {
        let client = gateway.client(key, HANDSHAKE).await;
        assert_eq!(client.call("mcp__a__greet", "{}").await.text(), "hello");
    }
    assert_eq!(mock.processes.all().len(), 2);
}

#[tokio::test]
async fn a_server_inherits_no_descriptor_and_no_tuning() {
    let mock = greeter();
    let wrapper = ["sh", "-c", r#"ulimit -Sn 777; exec "$0" "$@" 7</dev/null"#];
    let script = "ls /proc/self/fd > open; ulimit -Sn > limit";
    let gateway = Setup::new().under(&wrapper).table(&scripted("a", &mock, script)).start().await;
    let server = server(&mock).await.pid;
    let read = |name| fs::read_to_string(written(&gateway, name)).unwrap();
    // The last is the folder that `ls` is reading.
    assert_eq!(read("open"), "0\n1\n2\n3\n");
    assert_eq!(read("limit"), "777\n");
    assert_eq!(status(gateway.pid(), "THP_enabled").unwrap(), "0");
    assert_eq!(status(server, "THP_enabled").unwrap(), "1");
}

#[tokio::test]
async fn a_keeper_shows_no_settings_and_holds_no_pipe_of_its_server() {
    let mock = greeter();
    let _gateway =
        inspectable().server_with("a", &mock, "env = { TOKEN = 'secret' }").start().await;
    let server = server(&mock).await;
    assert_eq!(server.env["TOKEN"], "secret");
    let keeper = parent(server.pid);
    let read = |file| fs::read_to_string(format!("/proc/{keeper}/{file}")).unwrap();
    assert_eq!(read("cmdline"), "mcp-keeper\0keep-server\0");
    assert_eq!(read("environ"), "");

    let target = |pid, fd| fs::read_link(format!("/proc/{pid}/fd/{fd}")).unwrap();
    let pipes = [0, 1, 2].map(|fd| target(server.pid, fd));
    for fd in numbered(&format!("/proc/{keeper}/fd")) {
        assert!(!pipes.contains(&target(keeper, fd)));
    }
}

#[tokio::test]
async fn the_keepers_subcommand_says_that_it_is_not_for_people() {
    let output = Setup::new().run(&["keep-server"]).await;
    assert_eq!(output.code, Some(1));
    assert_mentions(&output.stderr, &["only the gateway runs"]);
}

#[tokio::test]
async fn a_hundred_servers_start_reload_and_stop_with_nothing_left_over() {
    let mock = greeter();
    let gateway = inspectable().launch().await;
    // All but files, which the store opens as it needs them.
    let descriptors = || {
        let open = fs::read_dir(format!("/proc/{}/fd", gateway.pid())).unwrap().flatten();
        open.filter_map(|fd| fs::read_link(fd.path()).ok()).filter(|to| to.is_relative()).count()
    };
    let hundred = async |round: &str| {
        let mocks: Vec<_> = (0..100).map(|index| (format!("s{index}"), mock.clone())).collect();
        let settings = format!("protocol = '{HANDSHAKE}'\nenv.ROUND = '{round}'");
        gateway.setup.clone().servers(&mocks, &settings).save();
        if round == "signalled" {
            gateway.signal(Signal::HUP);
        }
        mock.processes.nth(99, "100 servers", |process| process.env["ROUND"] == round).await;
        let servers = mock.processes.matching(|process| process.env["ROUND"] == round);
        servers.iter().flat_map(|server| [server.pid, parent(server.pid)]).collect::<Vec<_>>()
    };
    gateway.signal(Signal::HUP);
    gateway.logs(&["reloaded the config"]).await;
    let at_rest = descriptors();

    let first = hundred("saved").await;
    assert!(descriptors() >= at_rest + 300);
    hundred("signalled").await;
    all_reaped(&first).await;
    assert_eq!(children(gateway.pid()).len(), 100);

    gateway.setup.save();
    eventually("no children", async || children(gateway.pid()).is_empty()).await;
    eventually("the descriptors to close", async || descriptors() == at_rest).await;

    let last = hundred("last").await;
    gateway.stop().await;
    assert!(!last.into_iter().any(exists));
    assert!(!mock.processes.all().iter().any(|process| exists(process.pid)));
}
