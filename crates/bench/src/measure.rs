//! Short rounds take turns between nginx and the gateway, so that noise falls on both alike.

use std::{net::SocketAddr, path::PathBuf, time::Duration};

use testkit::Postgres;

use crate::{
    Result,
    load::{Load, Target},
    machine::{self, Cores, CpuTime},
    subjects::{self, Subject},
    workloads::{Metric, Twist, Workload},
};

const KEY: &str = "bench-0123456789abcdefghijklmnopqrstuvwxyz0123";
/// How long a workload may take beyond its rounds before it counts as hung.
const PATIENCE: Duration = Duration::from_secs(60);
/// The kernel brings a thread's CPU time up to date when it goes to sleep.
const SETTLE: Duration = Duration::from_millis(5);

pub struct Bench {
    pub cores: Cores,
    pub rounds: u32,
    pub round: Duration,
    pub binary: PathBuf,
    pub extra_config: String,
    /// Measured in place of `binary`.
    pub other: Option<Subject>,
    pub servers: SocketAddr,
}

/// Microseconds, or MiB for memory: one figure for each round.
#[derive(Default)]
pub struct Figures {
    pub gateway: Vec<f64>,
    /// nginx, or for calls with a token the gateway with a key.
    pub yardstick: Vec<f64>,
    pub direct: Vec<f64>,
}

impl Bench {
    pub async fn measure(&self, workload: &Workload) -> Result<Figures> {
        let limit = self.round * 3 * (self.rounds + 1) + PATIENCE;
        tokio::time::timeout(limit, self.start_and_measure(workload))
            .await
            .map_err(|_| format!("not finished after {limit:?}"))?
    }

    async fn start_and_measure(&self, workload: &Workload) -> Result<Figures> {
        if let Some(other) = &self.other {
            if workload.twist.is_some() || workload.uses_search() {
                return Err("it needs settings of its own, so it cannot measure --url".into());
            }
            return self.figures(other, &[other.pid], workload).await;
        }
        let server = self.server(workload)?;
        let postgres = workload.has(Twist::Hop).then(Postgres::start);
        let settings = postgres.as_ref().map(Postgres::toml).unwrap_or_default();
        let (binary, extra) = (&self.binary, &self.extra_config);
        let start =
            || subjects::start_gateway(binary, &settings, extra, workload, &server, self.cores);
        let mut owner = None;
        if workload.has(Twist::Hop) {
            // The replica that serves a user first owns them from then on.
            Load::connect(&owner.insert(start().await?).subject.target, workload).await?;
        }
        let gateway = start().await?;
        let pids: Vec<_> = owner.iter().chain([&gateway]).map(|it| it.subject.pid).collect();
        let figures = self.figures(&gateway.subject, &pids, workload).await;
        figures.map_err(|error| format!("{error}\nThe gateway's log:\n{}", gateway.log()).into())
    }

    /// The CPU of all of `pids` counts as the gateway's.
    async fn figures(
        &self,
        gateway: &Subject,
        pids: &[u32],
        workload: &Workload,
    ) -> Result<Figures> {
        let mut through_gateway = Load::connect(&gateway.target, workload).await?;
        let mut figures = Figures::default();
        if workload.metric == Metric::Memory {
            figures.gateway.push(memory(through_gateway, gateway.pid).await?);
            return Ok(figures);
        }

        if workload.has(Twist::Token) {
            let mut with_token =
                Load::connect(&gateway.target.signed_in().await?, workload).await?;
            with_token.run(self.round).await?;
            through_gateway.run(self.round).await?;
            for _ in 0..self.rounds {
                figures.yardstick.push(self.cpu(&mut through_gateway, pids).await?);
                figures.gateway.push(self.cpu(&mut with_token, pids).await?);
            }
            return Ok(figures);
        }

        let yardstick = workload.yardstick();
        let server = self.server(&yardstick)?;
        let nginx = subjects::start_nginx(&yardstick, &server, self.cores.subject).await?;
        let mut through_nginx = Load::connect(&nginx.subject.target, &yardstick).await?;
        through_nginx.run(self.round).await?;
        through_gateway.run(self.round).await?;

        if workload.metric == Metric::Cpu {
            for _ in 0..self.rounds {
                figures.yardstick.push(self.cpu(&mut through_nginx, &[nginx.subject.pid]).await?);
                figures.gateway.push(self.cpu(&mut through_gateway, pids).await?);
            }
        } else {
            let mut direct = Load::connect(&server, &yardstick).await?;
            for _ in 0..self.rounds {
                figures.direct.extend(median(direct.run(self.round).await?));
                figures.yardstick.extend(median(through_nginx.run(self.round).await?));
                figures.gateway.extend(median(through_gateway.run(self.round).await?));
            }
        }
        Ok(figures)
    }

    async fn cpu(&self, load: &mut Load, pids: &[u32]) -> Result<f64> {
        let before = CpuTime::of(pids)?;
        let replies = load.run(self.round).await?.len();
        tokio::time::sleep(SETTLE).await;
        Ok(CpuTime::of(pids)?.since(&before).as_secs_f64() * 1e6 / replies as f64)
    }

    fn server(&self, workload: &Workload) -> Result<Target> {
        let path = format!("/{}", workload.profile.name).parse()?;
        Ok(Target { address: self.servers, path, key: Some(KEY.into()), tls: None })
    }
}

async fn memory(load: Load, pid: u32) -> Result<f64> {
    let mut streams = load.listen().await?;
    let ended = tokio::time::timeout(Duration::from_millis(500), streams.join_next()).await;
    if ended.is_ok() {
        return Err("the gateway closed a stream that should have stayed open".into());
    }
    machine::resident_mib(pid)
}

pub fn median(mut samples: Vec<f64>) -> Option<f64> {
    samples.sort_by(f64::total_cmp);
    let low = samples.get(samples.len().checked_sub(1)? / 2)?;
    Some(low.midpoint(samples[samples.len() / 2]))
}
