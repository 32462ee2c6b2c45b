//! A month of a team's calls, as the gateway would have stored them.

use std::{mem, path::Path};

use store::{
    Store,
    audit::{Batch, Chunk, Facts, Label, Outcome, Row},
};

use crate::Result;

pub const DAY: i64 = 86_400_000;
pub const USERS: usize = 50;
pub const TOOLS: usize = 200;
const SERVERS: usize = 20;
/// About the calls of one minute, each of which is a block until the next merge.
const UNMERGED: usize = 200;

/// Users and tools are numbered from the busiest.
pub struct Call {
    pub at: i64,
    pub micros: u32,
    pub user: u8,
    pub tool: u8,
    pub outcome: Outcome,
}

pub fn user(n: usize) -> String {
    format!("user-{n:02}")
}

pub fn tool(n: usize) -> String {
    format!("look_up_thing_{n:03}")
}

/// The 30 days before `now`, the same in every run.
pub fn month(count: usize, now: i64) -> Vec<Call> {
    let mut random = fastrand::Rng::with_seed(11);
    let (users, tools) = (ranked(USERS), ranked(TOOLS));
    let gap = (30 * DAY) as f64 / count as f64;
    let call = |n| {
        let mut pick = |ranks: &[f64]| {
            let point = random.f64() * ranks[ranks.len() - 1];
            ranks.partition_point(|sum| *sum < point) as u8
        };
        let (user, tool) = (pick(&users), pick(&tools));
        let outcome = match random.u32(..10_000) {
            0 => Outcome::Cancelled,
            1..50 => Outcome::Failed,
            50..100 => Outcome::Denied,
            100..300 => Outcome::ToolError,
            _ => Outcome::Ok,
        };
        // From 1 ms to 16 s, most of them near 100 ms.
        let micros = (1000.0 * (7.0 * (random.f64() + random.f64())).exp2()) as u32;
        let at = now - 30 * DAY + ((n as f64 + random.f64()) * gap) as i64;
        Call { at, micros, user, tool, outcome }
    };
    (0..count).map(call).collect()
}

/// The running sums of shares by Zipf's law, with the last so rare that it has one call in 10,000.
fn ranked(count: usize) -> Vec<f64> {
    let mut sum = 0.0;
    let add = |rank| {
        sum += if rank == count { sum / 10_000.0 } else { 1.0 / rank as f64 };
        sum
    };
    (1..=count).map(add).collect()
}

/// In full blocks, as merging leaves them, but for the latest calls. Returns the trail's weight.
pub async fn store(calls: &[Call], state: &Path) -> Result<u64> {
    let (store, mut random) = (Store::open(state).await?, fastrand::Rng::with_seed(12));
    let (users, tools) =
        (Vec::from_iter((0..USERS).map(user)), Vec::from_iter((0..TOOLS).map(tool)));
    let servers = Vec::from_iter((0..SERVERS).map(|n| format!("server-{n:02}")));
    let (mut batch, mut chunks, mut chunk) = (Batch::default(), Vec::new(), Chunk::default());
    let mut weight = 0;
    for (left, call) in (0..calls.len()).rev().zip(calls) {
        let (user, tool) = (usize::from(call.user), usize::from(call.tool));
        let (decision, rule, detail) = match call.outcome {
            Outcome::Denied => ("deny", "no writing", "It is denied by the policy"),
            Outcome::Failed => ("allow", "", "The server did not answer in time"),
            _ => ("allow", ["", "developers"][tool % 2], ""),
        };
        let label = Label {
            outcome: call.outcome,
            user: &users[user],
            app: ["an-editor", "a-terminal-agent", "a-chat-app"][user % 3],
            method: "tools/call",
            server: &servers[tool % SERVERS],
            tool: &tools[tool],
            decision,
            rule,
            detail,
            ..Label::default()
        };
        let (request_bytes, result_bytes) = (random.u64(40..2000), random.u64(100..50_000));
        let (at, micros) = (call.at, call.micros.into());
        let facts = Facts { at, micros, request_bytes, result_bytes, ..Facts::default() };
        chunk.push(&Row { label, facts });
        if chunk.is_full() || left <= UNMERGED {
            chunks.push(mem::take(&mut chunk));
        }
        if chunks.len() == 32 || left == 0 {
            batch.refill(mem::take(&mut chunks));
            weight = store.append_audit(&batch).await?;
        }
    }
    store.close().await;
    Ok(weight)
}
