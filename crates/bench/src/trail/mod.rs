//! How long searches, charts and an export take over a long audit trail. Each answer is checked
//! against the calls that were stored.

mod calls;

use std::{
    fmt::Write,
    path::Path,
    time::{Duration, Instant, SystemTime},
};

use bytes::Bytes;
use serde_json::{Value, json};
use store::audit::Outcome;

use crate::{
    Result,
    load::Target,
    machine::{self, Cores},
    measure::median,
    subjects::gateway,
};
use calls::{Call, DAY, TOOLS, USERS};

const HOUR: i64 = DAY / 24;
const ROUNDS: usize = 5;
const PAGE: usize = 100;
const EXPORTED: usize = 100_000;

#[derive(clap::Args)]
pub struct Options {
    /// The length of the trail
    #[arg(long, default_value_t = 10_000_000, value_parser = clap::value_parser!(u32).range(1..=50_000_000))]
    rows: u32,
}

#[derive(Clone, Copy, Default)]
struct Filter {
    user: Option<usize>,
    tool: Option<usize>,
    outcome: Option<Outcome>,
    since: Option<i64>,
    until: Option<i64>,
}

impl Filter {
    fn query(self) -> String {
        let time = |ms: i64| {
            let time = SystemTime::UNIX_EPOCH + Duration::from_millis(ms.unsigned_abs());
            humantime::format_rfc3339_millis(time).to_string()
        };
        let parameters = [
            ("user", self.user.map(calls::user)),
            ("tool", self.tool.map(calls::tool)),
            ("outcome", self.outcome.map(|outcome| outcome.as_str().into())),
            ("since", self.since.map(time)),
            ("until", self.until.map(time)),
        ];
        let given = parameters.into_iter().filter_map(|(name, it)| Some(format!("{name}={}", it?)));
        Vec::from_iter(given).join("&")
    }

    /// Each with its id, oldest first.
    fn find(self, calls: &[Call]) -> impl DoubleEndedIterator<Item = (usize, &Call)> {
        let numbered = calls.iter().enumerate().map(|(place, call)| (place + 1, call));
        numbered.filter(move |(_, call)| {
            self.user.is_none_or(|user| user == usize::from(call.user))
                && self.tool.is_none_or(|tool| tool == usize::from(call.tool))
                && self.outcome.is_none_or(|outcome| outcome == call.outcome)
                && (self.since.unwrap_or(0)..self.until.unwrap_or(i64::MAX)).contains(&call.at)
        })
    }
}

pub fn run(options: &Options, binary: &Path) -> Result<()> {
    let (cores, now) = (Cores::pick()?, store::now_ms());
    machine::pin_this_thread(cores.load)?;
    let (calls, folder) = (calls::month(options.rows as usize, now), tempfile::tempdir()?);
    crate::runtime()?.block_on(async {
        let (state, began) = (folder.path().join("state"), Instant::now());
        let weight = calls::store(&calls, &state).await?;
        let (took, file) = (began.elapsed(), state.join("trunkline.db").metadata()?.len());
        let each = |amount: f64| amount / calls.len() as f64;
        println!(
            "{}. Each of {} rows took {:.2} µs to store and {:.1} bytes, estimated as {:.1}.\n",
            machine::describe(),
            calls.len(),
            each(took.as_secs_f64() * 1e6),
            each(file as f64),
            each(weight as f64),
        );

        let mut keys = String::new();
        for (user, admin) in [("admin".into(), true), (calls::user(0), false)] {
            writeln!(keys, "[[keys]]\nuser = '{user}'\nkey = '{}'\nadmin = {admin}", key(&user))?;
        }
        let admin = gateway::fresh_target(Some(key("admin")))?;
        let core = Some(cores.subject);
        let gateway =
            gateway::launch_in(folder, binary, &keys, admin.clone(), core.as_slice()).await?;
        println!("| Request | Rows | Time, ms |\n|---|---:|---:|");
        pages(&admin, &calls, now).await?;
        activity(&admin, &calls, now).await?;
        export(&admin, &calls).await?;
        let peak = machine::peak_mib(gateway.subject.pid)?;
        println!("\nThe gateway's memory peaked at {peak:.0} MiB.");
        Ok(())
    })
}

fn key(user: &str) -> String {
    format!("the-benchmark-key-of-{user}")
}

async fn pages(admin: &Target, calls: &[Call], now: i64) -> Result<()> {
    let all = Filter::default();
    let (since, until) = (Some(now - 29 * DAY), Some(now - 29 * DAY + HOUR));
    let (cancelled, user) = (Some(Outcome::Cancelled), Some(USERS / 2));
    for (name, filter) in [
        ("the newest", all),
        ("a common user", Filter { user: Some(0), ..all }),
        ("a rare user", Filter { user: Some(USERS - 1), ..all }),
        ("a common tool", Filter { tool: Some(0), ..all }),
        ("a rare tool", Filter { tool: Some(TOOLS - 1), ..all }),
        ("a common outcome", Filter { outcome: Some(Outcome::ToolError), ..all }),
        ("a rare outcome", Filter { outcome: cancelled, ..all }),
        ("an hour, 29 days ago", Filter { since, until, ..all }),
        ("a user without calls", Filter { user: Some(USERS), ..all }),
        // Nearly every block has both names, so every line is read.
        ("filters that seldom meet", Filter { user, tool: Some(20), outcome: cancelled, ..all }),
    ] {
        let row = |(id, call): (_, &Call)| json!([id, calls::tool(call.tool.into())]);
        let expected = Vec::from_iter(filter.find(calls).rev().take(PAGE).map(row));
        let is_right = |body: Bytes| {
            let page: Value = serde_json::from_slice(&body)?;
            let rows = page["rows"].as_array().ok_or("no rows")?.iter();
            Ok(Vec::from_iter(rows.map(|row| json!([row["id"], row["tool"]]))) == expected)
        };
        let path = format!("/api/audit?{}", filter.query());
        time(&format!("Page: {name}"), expected.len(), admin, &path, is_right).await?;
    }
    Ok(())
}

async fn activity(admin: &Target, calls: &[Call], now: i64) -> Result<()> {
    let member = admin.with_key(key(&calls::user(0)));
    for (whose, target, user) in [("everyone", admin, None), ("the busiest user", &member, Some(0))]
    {
        for (name, period, step) in [
            ("an hour", HOUR, HOUR / 60),
            ("a day", DAY, HOUR / 4),
            ("30 days", 30 * DAY, 12 * HOUR),
        ] {
            let asked = Filter { since: Some(now - period), until: Some(now), ..Filter::default() };
            let counted = Filter { user, since: Some((now - period) / step * step), ..asked };
            let (mut count, mut failed, mut of_first_tool) = (0, 0, 0);
            for (_, call) in counted.find(calls) {
                count += 1;
                failed += usize::from(call.outcome == Outcome::Failed);
                of_first_tool += usize::from(call.tool == 0);
            }
            let is_right = |body: Bytes| {
                let sums: Value = serde_json::from_slice(&body)?;
                let mut tools = sums["tools"].as_array().ok_or("no tools")?.iter();
                let first_tool = tools.find(|it| it["name"] == calls::tool(0));
                Ok(sums["total"]["calls"] == count
                    && sums["total"]["failed"] == failed
                    && first_tool.map_or(&json!(0), |it| &it["calls"]) == of_first_tool)
            };
            let path = format!("/api/activity?{}", asked.query());
            time(&format!("Activity: {name}, {whose}"), count, target, &path, is_right).await?;
        }
    }
    Ok(())
}

async fn export(admin: &Target, calls: &[Call]) -> Result<()> {
    let since = Some(calls[calls.len().saturating_sub(EXPORTED)].at);
    let filter = Filter { since, ..Filter::default() };
    let expected = Vec::from_iter(filter.find(calls).map(|(id, _)| id));
    let is_right = |body: Bytes| {
        let rows = csv::Reader::from_reader(&*body).into_records();
        let ids = rows.map(|row| Ok(row?[0].parse()?)).collect::<Result<Vec<usize>>>()?;
        Ok(ids == expected)
    };
    let path = format!("/api/audit.csv?{}", filter.query());
    time("Export as CSV", expected.len(), admin, &path, is_right).await
}

/// Prints a line of the table, with the median time.
async fn time(
    name: &str,
    rows: usize,
    target: &Target,
    path: &str,
    is_right: impl Fn(Bytes) -> Result<bool>,
) -> Result<()> {
    let mut times = Vec::new();
    for _ in 0..ROUNDS {
        let began = Instant::now();
        let body = target.download(path).await.map_err(|error| format!("{path}: {error}"))?;
        times.push(began.elapsed().as_secs_f64() * 1e3);
        if !is_right(body)? {
            return Err(format!("{path}: a wrong answer").into());
        }
    }
    println!("| {name} | {rows} | {:.1} |", median(times).unwrap_or_default());
    Ok(())
}
