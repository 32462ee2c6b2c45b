//! How the gateway is run: one process that clients reach directly, or replicas behind nginx.

use std::{
    path::{Path, PathBuf},
    time::{Duration, Instant},
};

use futures_util::future::try_join_all;
use rustix::process::Signal;
use store::Store;
use testkit::Postgres;
use tokio::time::sleep;

use super::{
    kill::Kill,
    roster::{self, ADMIN_KEY, USERS},
};
use crate::{
    Result,
    load::Target,
    subjects::{Started, gateway, nginx},
};

/// As long as a supervisor might take to notice.
const DEAD_FOR: Duration = Duration::from_secs(1);

pub struct Deployment {
    binary: PathBuf,
    /// The next to be replaced comes first.
    replicas: Vec<Started>,
    /// How many have yet to be replaced.
    originals: usize,
    cluster: Option<Cluster>,
}

struct Cluster {
    balancer: Started,
    postgres: Postgres,
}

impl Deployment {
    pub async fn start(binary: &Path, tables: &str, count: usize) -> Result<Self> {
        let postgres = (count > 1).then(Postgres::start);
        let config = with_database(postgres.as_ref(), tables);
        let launch = |_| gateway::launch(binary, &config, Some(ADMIN_KEY.into()), None);
        let replicas = try_join_all((0..count).map(launch)).await?;
        let mut deployment = Self { binary: binary.into(), replicas, originals: 0, cluster: None };
        if let Some(postgres) = postgres {
            let balancer = nginx::balance(&deployment.replicas().collect::<Vec<_>>()).await?;
            (deployment.originals, deployment.cluster) =
                (count, Some(Cluster { balancer, postgres }));
        }
        Ok(deployment)
    }

    /// Where clients connect, with the admin's key.
    pub fn target(&self) -> &Target {
        &self.cluster.as_ref().map_or(&self.replicas[0], |it| &it.balancer).subject.target
    }

    pub fn replicas(&self) -> impl Iterator<Item = &Target> {
        self.replicas.iter().map(|replica| &replica.subject.target)
    }

    /// The gateway's own processes.
    pub fn pids(&self) -> Vec<u32> {
        self.replicas.iter().map(|replica| replica.subject.pid).collect()
    }

    /// Returns once this config is in force.
    pub async fn reload(&self, tables: &str) -> Result<()> {
        let config = self.config(tables);
        try_join_all(self.replicas.iter().map(|it| gateway::reload(it, &config))).await.map(drop)
    }

    /// Kills the replica with the most users, or later stops one, and starts another with no files
    /// in its place. Returns false once all have had their turn.
    pub async fn replace_next(&mut self, tables: &str, kill: &Kill) -> Result<bool> {
        if self.originals == 0 {
            return Ok(false);
        }
        let is_first = self.originals == self.replicas.len();
        if is_first {
            let mut users = try_join_all(self.replicas().map(|it| self.users_of(it))).await?;
            let busiest = (0..users.len()).max_by_key(|&at| users[at].len()).unwrap_or(0);
            self.replicas.swap(0, busiest);
            kill.begins(self.replicas[0].subject.target.address, users.swap_remove(busiest));
            self.replicas[0].end(Signal::KILL).await?;
            kill.is_over(Instant::now());
            sleep(DEAD_FOR).await;
        } else {
            let status = self.replicas[0].end(Signal::TERM).await?;
            if !status.success() {
                return Err(format!("a replica stopped with {status}").into());
            }
        }
        let target = self.replicas[0].subject.target.clone();
        let next =
            gateway::launch_at(&self.binary, &self.config(tables), target.clone(), &[]).await?;
        self.replicas.remove(0);
        self.replicas.push(next);
        self.originals -= 1;
        gateway::ready(&target).await;
        Ok(true)
    }

    async fn users_of(&self, replica: &Target) -> Result<Vec<usize>> {
        let Some(Cluster { postgres, .. }) = &self.cluster else { return Ok(Vec::new()) };
        let status = replica.get("/api/servers").await?;
        let id = status["replicas"]["id"].as_str().ok_or("a status without the replica's id")?;
        let store = Store::open_postgres(&postgres.url()).await?;
        let owned = store.owned_by(id).await?;
        // The empty name stands for everyone.
        let is_owned =
            |&user: &usize| owned.iter().any(|it| it.is_empty() || *it == roster::user(user));
        Ok((0..USERS).filter(is_owned).collect())
    }

    /// The last lines of each.
    pub fn log(&self) -> String {
        let all = self.replicas.iter().chain(self.cluster.as_ref().map(|it| &it.balancer));
        all.map(|it| format!("--- {}\n{}\n", it.subject.target.address, it.log())).collect()
    }

    fn config(&self, tables: &str) -> String {
        with_database(self.cluster.as_ref().map(|cluster| &cluster.postgres), tables)
    }
}

fn with_database(postgres: Option<&Postgres>, tables: &str) -> String {
    format!("{}\n{tables}", postgres.map(Postgres::toml).unwrap_or_default())
}
