//! The metrics of the gateway's own tools.

use std::time::Duration;

use policy::OwnTool;
use store::audit::Outcome;
use telemetry::metrics::{Histogram, Scrape};

use super::Outcomes;
use crate::Gateway;

const TOOLS: [OwnTool; 4] =
    [OwnTool::Find, OwnTool::Call, OwnTool::CallReadOnly, OwnTool::ReadResult];
const BOUNDS: &[Duration] = &[
    Duration::from_millis(1),
    Duration::from_millis(5),
    Duration::from_millis(25),
    Duration::from_millis(100),
    Duration::from_millis(500),
    Duration::from_secs(2),
];

#[derive(Default)]
pub struct OwnTallies([Tally; TOOLS.len()]);

struct Tally {
    outcomes: Outcomes,
    duration: Histogram,
}

impl Default for Tally {
    fn default() -> Self {
        Self { outcomes: Default::default(), duration: Histogram::new(BOUNDS) }
    }
}

impl OwnTallies {
    pub fn add(&self, tool: OwnTool, outcome: Outcome, took: Duration) {
        let tally = &self.0[tool as usize];
        tally.outcomes.add(outcome);
        tally.duration.observe(took);
    }
}

impl Gateway {
    pub(super) fn scrape_own_tools(&self, scrape: &mut Scrape) {
        let tallies =
            TOOLS.map(|it| (("tool", it.name().to_owned()), &self.tallies.own.0[it as usize]));
        let calls = tallies.iter().flat_map(|(tool, tally)| {
            Outcome::ALL.map(|it| {
                let labels = vec![tool.clone(), ("outcome", it.as_str().into())];
                (labels, tally.outcomes.get(it))
            })
        });
        scrape.counters("own_calls", "Calls that the gateway answered itself.", calls);
        scrape.histograms(
            "own_call_duration_seconds",
            "How long the gateway's own tools took.",
            tallies.map(|(tool, tally)| (vec![tool], &tally.duration)),
        );
        let (is_hybrid, room) = (self.search_status().is_hybrid, self.config().limits.kept_results);
        scrape.gauge("search_hybrid", "1 while search uses its model.", is_hybrid.into());
        scrape.gauge("kept_results_bytes", "Text behind handles.", self.results.bytes());
        scrape.gauge("kept_results_limit_bytes", "limits.kept_results", room);
    }
}
