//! The fleet in this process, where its clock can be run forward.

use std::{sync::Arc, time::Duration};

use config::{Launch, Share, Stdio, Template};
use serde_json::json;
use servers::{Action, Desired, Fleet, Server, Settings, State};
use testkit::{Gate, HANDSHAKE, List, Mock, Reply, eventually, within};
use tokio::{task::JoinHandle, time};
use wire::{
    Object, User,
    call::{Call, Events, Outcome},
    method,
};

/// Adds the tool `slow`, which finishes once the gate opens.
pub fn with_slow_tool(mock: Mock, gate: &Gate) -> Mock {
    let gate = gate.clone();
    mock.tool("slow", move |_| {
        let opened = gate.opened();
        async {
            opened.await;
            Reply::text("finished")
        }
    })
}

fn config_of(mock: &Mock) -> config::Server {
    let command = Template::literal(&Mock::program());
    let args = vec![Template::literal(&mock.address().to_string())];
    let launch = Launch::Stdio(Stdio { command, args, env: vec![], cwd: None });
    config::Server { sandbox: config::Sandbox::Off, ..config::Server::new("a", launch) }
}

fn apply(fleet: &Fleet, wanted: Option<(config::Server, Desired)>) {
    let (state_dir, private, limits) = Default::default();
    let settings = Settings {
        unread: Arc::new(|_| wire::Account::part(1).into()),
        state_dir,
        private,
        max_message: 1 << 20,
        limits,
        accounts: Arc::new(servers::NoAccounts),
        notices: Arc::new(drop),
    };
    fleet.apply(settings, wanted.into_iter().map(|(it, desired)| (it.into(), desired)).collect());
}

async fn enable(fleet: &Fleet, config: config::Server) -> Arc<Server> {
    apply(fleet, Some((config, Desired::Enabled)));
    within("the server to settle", fleet.applied("a")).await;
    fleet.servers().remove(0)
}

/// Gives the cause if the gateway failed the call.
fn call(server: &Arc<Server>, tool: &str) -> JoinHandle<Option<String>> {
    let call = Call::new(method::CALL_TOOL, Object::new().with("name", tool));
    let server = server.clone();
    tokio::spawn(async move {
        match server.call(&User::new("ann"), &call, &Events::ignored()).await {
            Outcome::Failed(failure) => Some(failure.cause.to_string()),
            _ => None,
        }
    })
}

async fn skip(duration: Duration) {
    time::pause();
    time::advance(duration).await;
    time::resume();
}

/// Runs the clock in small steps, so that real input and output are not outrun.
async fn hurry_until(holds: impl Fn() -> bool) {
    for _ in 0..1000 {
        if holds() {
            return;
        }
        skip(Duration::from_secs(1)).await;
        time::sleep(Duration::from_millis(2)).await;
    }
    panic!("it did not happen in a thousand seconds");
}

#[tokio::test]
async fn a_restart_lets_calls_finish_and_ends_the_old_process_first() {
    let (gate, fleet) = (Gate::new(), Fleet::default());
    let mock = with_slow_tool(Mock::stdio(HANDSHAKE), &gate);
    mock.on_start(|process| process.ignore_end_of_input());
    let server = enable(&fleet, config_of(&mock)).await;
    let slow = call(&server, "slow");
    let old = mock.receives("tools/call").await.connection;

    fleet.restart("a");
    fleet.restart("a");
    let status = server.status();
    assert_eq!((status.pending, status.calls), (Some(Action::Restart), 1));
    let waiting = call(&server, "echo");
    gate.open();
    assert_eq!(slow.await.unwrap(), None);
    mock.processes.nth(1, "the new process", |_| true).await;
    assert!(!old.process().is_running());
    assert_eq!(waiting.await.unwrap(), None);
    assert_eq!((server.status().state, mock.processes.all().len()), (State::Ready, 2));
    fleet.stop().await;
}

#[tokio::test]
async fn a_new_call_does_not_wait_long_for_a_restart_and_a_stop_waits_for_nothing() {
    let fleet = Fleet::default();
    let mock = with_slow_tool(Mock::stdio(HANDSHAKE), &Gate::new());
    let server = enable(&fleet, config_of(&mock)).await;
    let stuck = call(&server, "slow");
    let process = mock.receives("tools/call").await.connection.process().clone();
    fleet.restart("a");
    time::pause();
    assert!(call(&server, "echo").await.unwrap().unwrap().ends_with("it is restarting"));
    time::resume();

    apply(&fleet, None);
    within("the stop", fleet.stop()).await;
    assert!(stuck.await.unwrap().is_some() && !process.is_running());
}

#[tokio::test]
async fn a_disable_revokes_a_connect_and_reaps_its_process() {
    let (mock, fleet) = (Mock::stdio(HANDSHAKE).held_by(&Gate::new()), Fleet::default());
    apply(&fleet, Some((config_of(&mock), Desired::Enabled)));
    let waiting = call(&fleet.servers()[0], "echo");
    let process = mock.processes.first("the process", |_| true).await;
    apply(&fleet, Some((config_of(&mock), Desired::Disabled)));
    within("the disable", fleet.applied("a")).await;
    assert!(!process.is_running());
    assert!(waiting.await.unwrap().unwrap().ends_with("it is disabled"));
}

#[tokio::test]
async fn a_subscription_holds_nothing_up_and_is_renewed_under_new_settings() {
    let mock = Mock::stdio(HANDSHAKE).add(List::Resources, json!({"uri": "x://1", "name": "n"}));
    mock.on_start(|process| process.write_stderr("hello\n"));
    let fleet = Fleet::default();
    let server = enable(&fleet, config_of(&mock)).await;
    let subscription = server.subscribe(&User::new("ann"), "x://1").await.unwrap();

    let trusted = enable(&fleet, config::Server { trusted: true, ..config_of(&mock) }).await;
    assert!(trusted.config().trusted && mock.processes.all().len() == 1);

    enable(&fleet, config::Server { share: Share::Everyone, ..config_of(&mock) }).await;
    eventually("the renewal", async || mock.requests("resources/subscribe").len() == 2).await;
    eventually("both greetings", async || server.stderr() == "hello\nhello").await;
    drop(subscription);
    let ended = mock.receives("resources/unsubscribe").await;
    assert_eq!(ended.connection, mock.connections.all()[1]);
    fleet.stop().await;
}

#[tokio::test]
async fn a_long_outage_unlists_a_server_but_keeps_its_offer() {
    let (mock, fleet) = (Mock::stdio(HANDSHAKE), Fleet::default());
    let server = enable(&fleet, config_of(&mock)).await;
    mock.go_down();
    eventually("the outage", async || server.status().state.is_down()).await;
    assert!(server.is_listed());
    skip(Duration::from_mins(5)).await;
    eventually("the unlisting", async || !server.is_listed()).await;
    assert!(server.offer().is_some());
    mock.come_up();
    eventually("the listing", async || server.is_listed()).await;
    fleet.stop().await;
}

#[tokio::test]
async fn a_hung_process_is_replaced_but_one_that_only_ignores_pings_is_not() {
    let (mock, fleet) = (Mock::stdio(HANDSHAKE).on("ping", |call| call.hang()), Fleet::default());
    let server = enable(&fleet, config_of(&mock)).await;
    hurry_until(|| mock.requests("ping").len() == 4).await;
    assert_eq!(server.status().last_error, None);

    let hung = mock.processes.all().remove(0);
    hung.stop_reading();
    hurry_until(|| server.status().last_error.is_some()).await;
    assert_eq!(server.status().last_error.unwrap().message, "it has stopped answering");
    assert_eq!(call(&server, "echo").await.unwrap(), None);
    assert!(!hung.is_running());
    fleet.stop().await;
}

#[tokio::test]
async fn a_server_that_never_announces_changes_is_polled() {
    let (mock, fleet) =
        (Mock::stdio(HANDSHAKE).capabilities(json!({"tools": {}})), Fleet::default());
    let server = enable(&fleet, config_of(&mock)).await;
    mock.tools(["one", "two"]);
    hurry_until(|| server.offer().unwrap().list(wire::ListKind::Tools).len() == 2).await;
    fleet.stop().await;
}

#[tokio::test]
async fn a_refused_ping_proves_life() {
    let refuse = |_| async { Reply::error(-32601, "method not found") };
    let (mock, fleet) = (Mock::stdio(HANDSHAKE).on("ping", refuse), Fleet::default());
    let server = enable(&fleet, config_of(&mock)).await;
    hurry_until(|| mock.requests("ping").len() == 3).await;
    assert_eq!((server.status().last_error, mock.processes.all().len()), (None, 1));
    fleet.stop().await;
}
