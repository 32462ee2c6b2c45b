//! The soak test: many users call many servers while both fail, and every call is accounted for.
//! `docs/performance.md` has the method.

mod check;
mod client;
mod deployment;
mod footprint;
mod kill;
mod ledger;
mod load;
mod roster;
mod server;
mod verdict;

use std::{
    collections::BTreeMap,
    path::Path,
    sync::{Arc, atomic::Ordering::Relaxed},
    time::{Duration, Instant},
};

use tokio::time::{sleep, timeout};

pub use self::server::serve_stdio;
use self::{
    check::Record,
    deployment::Deployment,
    footprint::Footprint,
    kill::Kill,
    ledger::Ledger,
    load::{History, Load},
    roster::Config,
    server::http::HttpServers,
};
use crate::{Result, load::Target, machine};

const REST_WITHIN: Duration = Duration::from_mins(1);
const POLL: Duration = Duration::from_millis(250);

#[derive(clap::Args)]
pub struct Options {
    /// Make at least this many calls
    #[arg(long, value_parser = clap::value_parser!(u32).range(1000..=100_000_000))]
    calls: u32,
    /// Above 1, they share PostgreSQL behind nginx; one is killed and the others are restarted
    #[arg(long, default_value_t = 1, value_parser = clap::value_parser!(u8).range(1..=9))]
    replicas: u8,
    /// With replicas, keep the processes that all users share, which give them all one owner
    #[arg(long)]
    one_owner: bool,
    /// Choose calls and faults as an earlier run did
    #[arg(long)]
    seed: Option<u64>,
    /// Fail if the run takes longer than this
    #[arg(long, default_value_t = 15, value_parser = clap::value_parser!(u64).range(1..=1440))]
    minutes: u64,
}

/// What stands behind the gateway.
struct Backdrop {
    ledger: Arc<Ledger>,
    servers: HttpServers,
}

pub fn run(options: &Options, binary: &Path) -> Result<()> {
    machine::raise_descriptor_limit()?;
    let folder = tempfile::tempdir()?;
    let ledger = Arc::new(Ledger::open(folder.path())?);
    let backdrop = Backdrop { servers: HttpServers::start(&ledger)?, ledger };
    let shares_processes = options.replicas == 1 || options.one_owner;
    let config = Config::new(&backdrop.servers.addresses, folder.path(), shares_processes)?;
    let soak = async {
        let mut gateway =
            Deployment::start(binary, &config.tables()?, options.replicas.into()).await?;
        let outcome = soak(&mut gateway, &backdrop, config, options).await;
        // Before the error, so that the end of the output names the cause.
        outcome.inspect_err(|_| eprintln!("The gateway's log ends:\n{}", gateway.log()))
    };
    let limit = Duration::from_mins(options.minutes);
    let outcome = crate::runtime()?.block_on(async { timeout(limit, soak).await });
    outcome.map_err(|_| format!("not finished after {} minutes", options.minutes))?
}

async fn soak(
    gateway: &mut Deployment,
    backdrop: &Backdrop,
    config: Config,
    options: &Options,
) -> Result<()> {
    let (seed, began) = (options.seed.unwrap_or_else(|| fastrand::u64(..)), Instant::now());
    println!("Seed {seed}");
    while !is_idle(gateway).await? {
        sleep(POLL).await;
    }
    let start = Footprint::of(&gateway.pids())?;
    println!("At the start: {start}");

    let history = Arc::new(History::default());
    let rng = fastrand::Rng::with_seed(seed);
    // Or a long run on a slow machine would do little but start processes that had idled out.
    let streak = (options.calls / 500).min(200);
    let mut load = Load { gateway, config, history: history.clone(), rng, streak };
    load.run_until(options.calls / 5).await?;
    let warm = rest(load.gateway, backdrop, &start, None).await?;
    println!("After the warm-up: {warm}");
    load.run_until(options.calls).await?;
    println!("At the end: {}", rest(gateway, backdrop, &start, Some(&warm)).await?);

    let cpu = gateway.pids().into_iter().map(machine::lifetime_cpu).sum::<Result<Duration>>()?;
    let calls = std::mem::take(&mut *history.calls.lock());
    let rows = settled_rows(gateway, &calls, &history.kill).await?;
    let runs = backdrop.ledger.runs()?;
    let mut fates = BTreeMap::<_, usize>::new();
    calls.iter().for_each(|call| *fates.entry(call.fate).or_default() += 1);
    println!("{} calls in {:.0?}: {fates:?}", calls.len(), began.elapsed());
    println!("{cpu:.1?} of the gateway's CPU");
    let owed = calls.iter().map(|call| u64::from(call.rows)).sum::<u64>();
    println!("{} runs, {} audit rows of {owed}", runs.len(), rows.values().sum::<i64>());
    let mut events = verdict::events(&calls);
    events.push(("restarts", history.restarts.load(Relaxed) as usize));
    events.push(("reloads", history.reloads.load(Relaxed) as usize));
    if options.replicas > 1 {
        events.push(("replicas replaced", history.replacements.load(Relaxed) as usize));
        if let Some(last) = verdict::rows_lost_of(&calls, &rows, &history.kill) {
            println!("The rows that are missing fit in the killed replica's last {last:?}");
        }
        let held = calls.iter().filter(|call| history.kill.held(call));
        events.push(("calls that the killed replica held", held.count()));
        println!(
            "{} calls failed with the killed replica",
            calls.iter().filter(|call| call.is_lost).count()
        );
    }
    events.iter().for_each(|(what, count)| println!("{count} {what}"));

    let wrong = [
        verdict::substance(&calls, &events),
        backdrop.ledger.complaints()?,
        verdict::runs(&calls, &runs),
        verdict::audit(&calls, rows, &history.kill),
    ]
    .concat();
    if !wrong.is_empty() {
        let first = wrong[..wrong.len().min(20)].join("\n");
        return Err(format!("{} checks failed:\n{first}", wrong.len()).into());
    }
    println!("Every check passed.");
    Ok(())
}

/// Every server is ready, and has no call in flight.
async fn is_idle(gateway: &Deployment) -> Result<bool> {
    for replica in gateway.replicas() {
        let status = replica.get("/api/servers").await?;
        let servers = status["servers"].as_array().ok_or("a status without servers")?;
        if !servers.iter().all(|it| it["state"] == "ready" && it["details"]["calls"] == 0) {
            return Ok(false);
        }
    }
    Ok(true)
}

/// Waits for the gateway to let go of what the calls made it hold.
async fn rest(
    gateway: &Deployment,
    backdrop: &Backdrop,
    start: &Footprint,
    warm: Option<&Footprint>,
) -> Result<Footprint> {
    let began = Instant::now();
    loop {
        backdrop.servers.close_idle_connections();
        sleep(POLL).await;
        let (now, is_idle) = (Footprint::of(&gateway.pids())?, is_idle(gateway).await?);
        if is_idle
            && now.has_no_more_open_than(start)
            && warm.is_none_or(|warm| now.has_no_more_memory_than(warm))
        {
            return Ok(now);
        }
        if began.elapsed() > REST_WITHIN {
            let busy = if is_idle { "" } else { ", and a server that is busy or down" };
            return Err(
                format!("{REST_WITHIN:?} after the last call the gateway has {now}{busy}").into()
            );
        }
    }
}

/// A search waits only for the rows of the replica that answers it, and not for long.
async fn settled_rows(
    gateway: &Deployment,
    calls: &[Record],
    kill: &Kill,
) -> Result<verdict::Rows> {
    let began = Instant::now();
    loop {
        for replica in gateway.replicas() {
            replica.get("/api/audit?limit=1").await?;
        }
        let rows = audit_rows(gateway.target()).await?;
        if verdict::audit(calls, rows.clone(), kill).is_empty() || began.elapsed() > REST_WITHIN {
            return Ok(rows);
        }
        sleep(POLL).await;
    }
}

async fn audit_rows(gateway: &Target) -> Result<verdict::Rows> {
    let (mut rows, mut after) = (verdict::Rows::new(), Some(0));
    while let Some(id) = after {
        let page = gateway.get(&format!("/api/audit?kind=call&limit=10000&after={id}")).await?;
        for row in page["rows"].as_array().into_iter().flatten() {
            let text = |name: &str| row[name].as_str().unwrap_or_default().to_owned();
            *rows.entry((text("user"), text("server"))).or_default() += 1;
        }
        after = page["next"].as_i64();
    }
    Ok(rows)
}
