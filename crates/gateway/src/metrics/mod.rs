//! What `/metrics` says. Calls are counted as they end; all else is read when it is asked for.

mod own;
mod tally;

use servers::State;
use store::audit::Outcome;
pub use tally::{Outcomes, ServerTally, Tallies};
use telemetry::metrics::{Labels, Scrape};

use crate::Gateway;

impl Gateway {
    pub fn metrics_text(&self) -> String {
        let mut scrape = Scrape::default();
        self.scrape_calls(&mut scrape);
        self.scrape_own_tools(&mut scrape);
        self.scrape_servers(&mut scrape);
        self.scrape_load(&mut scrape);
        let version = vec![("version", env!("CARGO_PKG_VERSION").into())];
        scrape.gauges("build_info", "The gateway's version.", [(version, 1)]);
        scrape.into_text()
    }

    fn scrape_calls(&self, scrape: &mut Scrape) {
        let (config, servers) = (self.config(), self.fleet.servers());
        let tallies = servers.iter().map(|it| (it.name(), self.tallies.server(it.name(), &config)));
        let tallies: Vec<_> = tallies.collect();
        let mut calls = Vec::from(by_outcome("", "", &self.tallies.unrouted));
        for (server, tally) in &tallies {
            calls.extend(by_outcome(server, "", &tally.not_tools));
            calls.extend(tally.tools().iter().flat_map(|(tool, it)| by_outcome(server, tool, it)));
        }
        scrape.counters("calls", "Calls that have ended.", calls);
        scrape.histograms(
            "call_duration_seconds",
            "How long calls took.",
            tallies.iter().map(|(server, tally)| (labels(server, []), &tally.duration)),
        );
        scrape.histograms(
            "call_added_seconds",
            "A call's time, less what it spent waiting on its server or on a person.",
            tallies.iter().map(|(server, tally)| (labels(server, []), &tally.added)),
        );
    }

    fn scrape_servers(&self, scrape: &mut Scrape) {
        let servers = self.fleet.servers();
        let statuses: Vec<_> = servers.iter().map(|it| (it.name(), it.status())).collect();
        let states = statuses.iter().flat_map(|(server, status)| {
            State::ALL.map(|it| {
                (labels(server, [("state", it.as_str())]), usize::from(it == status.state))
            })
        });
        scrape.gauges("server_state", "1 for the state that a server is in.", states);
        scrape.gauges(
            "server_connections",
            "A server's live processes or sessions.",
            statuses.iter().map(|(server, status)| (labels(server, []), status.connections)),
        );
        scrape.gauges(
            "server_calls_in_flight",
            "Calls that a server has not answered yet.",
            statuses.iter().map(|(server, status)| (labels(server, []), status.calls)),
        );
    }

    fn scrape_load(&self, scrape: &mut Scrape) {
        let (load, config) = (&self.load, self.config());
        let (limits, replicas) = (&config.limits, self.replicas().map_or(1, |it| it.alive));
        for (name, help, value) in [
            ("client_connections", "Open connections of clients.", load.connections.get()),
            ("client_connections_limit", "limits.client_connections", limits.client_connections),
            ("client_streams", "Open streams of notifications.", load.streams()),
            ("calls_in_flight", "Calls that have not ended.", load.calls.get()),
            ("calls_in_flight_limit", "limits.calls", limits.calls),
            ("in_flight_bytes", "Memory that large messages hold.", wire::bytes_in_flight()),
            ("in_flight_limit_bytes", "limits.bytes_in_flight", limits.bytes_in_flight),
            ("audit_queue_bytes", "Audit rows that are not stored yet.", self.audit.backlog()),
            ("audit_queue_limit_bytes", "audit.queue", config.audit.queue),
            ("approvals_waiting", "Calls that wait for approval.", self.approvals.waiting()),
            ("parked_calls", "Calls that wait for a client's answers.", load.parked.get()),
            ("replicas_alive", "Gateways that take calls, as this one sees it.", replicas),
        ] {
            scrape.gauge(name, help, value);
        }
    }
}

fn labels<const N: usize>(server: &str, more: [(&'static str, &str); N]) -> Labels {
    [("server", server)].into_iter().chain(more).map(|(name, it)| (name, it.into())).collect()
}

/// Zeros too: `rate` would miss the first failure of a series that began with it.
fn by_outcome(server: &str, tool: &str, counts: &Outcomes) -> [(Labels, u64); Outcome::ALL.len()] {
    Outcome::ALL
        .map(|it| (labels(server, [("tool", tool), ("outcome", it.as_str())]), counts.get(it)))
}
