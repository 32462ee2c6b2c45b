//! The gateway as a process, between mock servers and raw clients. One module for each topic.

#![allow(clippy::unwrap_used, reason = "a panic is how a test fails, in its helpers too")]

mod access;
mod accounts;
mod approvals;
mod apps;
mod audit;
mod batches;
mod cancellation;
mod cli;
mod config;
mod console;
mod demo;
mod deploy;
mod errors;
mod faults;
mod fleet;
mod headers;
mod imports;
mod isolation;
mod keys;
mod large_results;
mod lifecycle;
mod limits;
mod lists;
mod lossless;
mod metrics;
mod names;
mod network;
mod notifications;
mod oauth;
mod oauth_servers;
mod odd_values;
#[cfg(target_os = "linux")]
mod oidc;
mod openapi;
mod outages;
mod pairings;
mod pins;
#[cfg(target_os = "linux")]
mod processes;
mod profiles;
mod prompts;
mod questions;
mod rate_limits;
mod reload;
mod replicas;
mod resources;
mod rmcp_client;
mod rules;
#[cfg(target_os = "linux")]
mod sandbox;
mod search;
mod secrets;
mod sessions;
mod skills;
mod sse_clients;
mod startup;
mod steering;
mod subscriptions;
mod supervision;
mod tasks;
mod telemetry;
mod workspaces;

use testkit::{Gateway, Mock, Setup};

/// Checks that a message names each of these.
#[track_caller]
fn assert_mentions(text: &str, parts: &[&str]) {
    for part in parts {
        assert!(text.contains(part), "expected {part:?} in: {text}");
    }
}

/// The exposed name of a tool that needs no cleaning.
fn exposed(server: &str, tool: &str) -> String {
    format!("mcp__{server}__{tool}")
}

/// A gateway in front of one server of every kind, each prepared by `script`.
async fn with_every_kind(
    script: impl Fn(&Mock) -> Mock,
    setup: Setup,
    server_settings: &str,
) -> (Gateway, Vec<(String, Mock)>) {
    let kinds = Mock::of_every_kind().into_iter();
    let mocks: Vec<_> = kinds.map(|(name, mock)| (name, script(&mock))).collect();
    (setup.servers(&mocks, server_settings).start().await, mocks)
}

/// The last word of the line of output that holds `label`.
async fn printed(gateway: &Gateway, label: &str) -> String {
    gateway.logs(&[label]).await.rsplit(' ').next().unwrap().into()
}
