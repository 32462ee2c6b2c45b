//! The calls of the audit trail, summed up for charts.

use axum::Json;
use gateway::ControlError;
use store::audit::{Filter, Kind, Slice, Sums};

use super::{Routes, State, audit, status::time_of_ms};
use crate::{
    access::User,
    error::{Error, Result},
    input::Query,
    types::{
        activity::{Activity, Figures, Period, Share, Span},
        audit::Filters,
    },
};

const MINUTE: i64 = 60_000;
const DAY: i64 = 24 * 60 * MINUTE;
const MOST_STEPS: i64 = 100;

pub fn routes() -> Routes {
    Routes::new().get("/activity", "Sum up one's own calls, or as an admin all", show)
}

async fn show(gateway: State, by: User, Query(period): Query<Period>) -> Result<Json<Activity>> {
    let Period { user, server, tool, since, until } = period;
    let asked =
        audit::filter(Filters { user, server, tool, since, until, ..Filters::default() }, &by)?;
    let until = asked.until.unwrap_or_else(|| store::now_ms() + 1);
    let since = asked.since.unwrap_or(until - DAY).max(0);
    if since >= until {
        return Err(Error::Invalid("`since` must come before `until`"));
    }
    let step = step(until - since);
    let since = since - since % step;
    let filter = Filter { kind: Some(Kind::Call), since: Some(since), until: Some(until), ..asked };

    gateway.flush_audit().await;
    let found = gateway.audit_activity(&filter, step).await.map_err(ControlError::Store)?;
    let starts = (0..).map(|n| since + n * step).take_while(|at| *at < until);
    let slices = &found.slices;
    let share = |(name, sums)| Share { name, server: None, figures: figures(sums) };
    let of_tool = |(server, name, sums): (String, _, _)| Share {
        server: Some(server).filter(|server| !server.is_empty()),
        ..share((name, sums))
    };
    Ok(Json(Activity {
        step_seconds: step / 1000,
        total: span(since, slices.iter().collect()),
        steps: starts
            .map(|at| span(at, slices.iter().filter(|it| it.at == at).collect()))
            .collect(),
        servers: found.servers.into_iter().map(share).collect(),
        tools: found.tools.into_iter().map(of_tool).collect(),
        users: found.users.into_iter().map(share).collect(),
    }))
}

/// The shortest round step that covers the period in few enough steps, however it is aligned.
fn step(period: i64) -> i64 {
    let least = period / (MOST_STEPS - 1) + 1;
    let round = [1, 5, 15, 60, 180, 720].map(|minutes| minutes * MINUTE);
    round.into_iter().find(|step| *step >= least).unwrap_or((least / DAY + 1) * DAY)
}

fn span(at: i64, mut slices: Vec<&Slice>) -> Span {
    slices.sort_by_key(|slice| slice.bucket);
    let sums: Sums = slices.iter().map(|slice| slice.sums).sum();
    let mut faster = 0;
    let p95 = slices.iter().find(|slice| {
        faster += slice.sums.calls;
        faster * 100 >= sums.calls * 95
    });
    let p95_under_ms = p95.map(|slice| (slice.bucket as f64).exp2());
    Span { time: time_of_ms(at), figures: figures(sums), p95_under_ms }
}

fn figures(Sums { calls, tool_errors, denied, failed, micros }: Sums) -> Figures {
    let mean_ms = (calls > 0).then(|| (micros / calls) as f64 / 1000.0);
    Figures { calls, tool_errors, denied, failed, mean_ms }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_slowest_twentieth_is_left_out_of_the_percentile() {
        let slice = |bucket, calls| Slice {
            at: 0,
            bucket,
            sums: Sums { calls, micros: calls * 1500, ..Sums::default() },
        };
        for (slow, bound) in [(5, 2.0), (6, 1024.0)] {
            let span = span(0, vec![&slice(10, slow), &slice(1, 100 - slow)]);
            assert_eq!((span.p95_under_ms, span.figures.mean_ms), (Some(bound), Some(1.5)));
        }
    }
}
