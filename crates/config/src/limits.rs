//! Bounds on all that input can grow.

use std::time::Duration;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Limits {
    /// Per server and list.
    pub list_entries: usize,
    pub list_pages: usize,
    pub list_size: usize,
    pub connections_per_server: usize,
    pub parked_calls_per_user: usize,
    pub question_timeout: Duration,
    pub question_rounds: usize,
    pub shutdown_grace: Duration,
    pub database_outage: Duration,
    pub calls: usize,
    pub calls_per_server: usize,
    pub calls_per_user: usize,
    pub calls_per_user_and_server: usize,
    pub streams_per_user: usize,
    pub subscriptions_per_user: usize,
    pub idle_sessions_per_user: usize,
    pub client_connections: usize,
    pub client_timeout: Duration,
    pub header_size: usize,
    pub nesting: usize,
    pub bytes_in_flight: usize,
    pub kept_results: usize,
    pub kept_results_per_user: usize,
    pub kept_result_timeout: Duration,
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            list_entries: 10_000,
            list_pages: 1_000,
            list_size: 64 << 20,
            connections_per_server: 100,
            parked_calls_per_user: 100,
            question_timeout: Duration::from_mins(10),
            question_rounds: 16,
            shutdown_grace: Duration::from_secs(20),
            database_outage: Duration::from_mins(5),
            calls: 20_000,
            calls_per_server: 5_000,
            calls_per_user: 2_500,
            calls_per_user_and_server: 1_000,
            streams_per_user: 10_000,
            subscriptions_per_user: 10_000,
            idle_sessions_per_user: 10_000,
            client_connections: 40_000,
            // It also ends idle connections, so it outlasts the 60 s for which balancers keep theirs.
            client_timeout: Duration::from_secs(75),
            header_size: 64 << 10,
            nesting: 256,
            bytes_in_flight: 1 << 30,
            kept_results: 512 << 20,
            kept_results_per_user: 64 << 20,
            kept_result_timeout: Duration::from_mins(30),
        }
    }
}
