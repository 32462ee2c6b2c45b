//! Seeing and steering servers, through the API and the `servers` command.

mod actions;
mod api;
mod command;
mod scopes;
mod status;

use serde_json::Value;
use testkit::{Gate, HANDSHAKE, Mock, Reply};

pub const WAIT: &str = r#"{"wait":true}"#;

/// A server whose tool `slow` finishes when the gate opens.
pub fn slow_server() -> (Mock, Gate) {
    let gate = Gate::new();
    let held = gate.clone();
    let mock = Mock::stdio(HANDSHAKE).tool("slow", move |_| {
        let opened = held.opened();
        async {
            opened.await;
            Reply::text("finished")
        }
    });
    (mock, gate)
}

/// A server that says why on stderr, and exits.
fn crashing_server(stderr: &'static str) -> Mock {
    Mock::stdio(HANDSHAKE).on_start(move |process| {
        process.write_stderr(stderr);
        process.exit(3);
    })
}

pub fn names(status: &Value) -> Vec<&str> {
    let servers = status["servers"].as_array().unwrap().iter();
    servers.map(|server| server["name"].as_str().unwrap()).collect()
}

/// How many processes it has had, and how many of them still run.
pub fn processes(mock: &Mock) -> (usize, usize) {
    (mock.processes.all().len(), mock.processes.matching(|process| process.is_running()).len())
}
