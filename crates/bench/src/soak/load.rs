//! The calls, and the faults that befall the servers meanwhile.

use std::{
    sync::{
        Arc,
        atomic::{AtomicBool, AtomicU32, Ordering::Relaxed},
    },
    time::Duration,
};

use fastrand::Rng;
use futures_util::{TryStreamExt, stream::FuturesUnordered};
use parking_lot::Mutex;
use serde_json::json;
use tokio::time::sleep;
use tokio_util::task::AbortOnDropHandle;
use wire::Revision;

use super::{
    check::{Fate, Record},
    client::Caller,
    deployment::Deployment,
    kill::Kill,
    roster::{self, Config, SERVERS, Server, USERS},
    server::Act,
};
use crate::{Result, load::Target};

const PAUSE: Duration = Duration::from_millis(250);
const REPORT_EVERY: u32 = 100_000;

/// What has happened so far.
#[derive(Default)]
pub struct History {
    pub calls: Mutex<Vec<Record>>,
    pub restarts: AtomicU32,
    pub reloads: AtomicU32,
    pub replacements: AtomicU32,
    pub kill: Kill,
    begun: AtomicU32,
    /// Clients call these servers less, or one that hangs would soon hold them all.
    shunned: [AtomicBool; SERVERS],
}

impl History {
    async fn call(
        &self,
        caller: &mut Caller,
        server: Server,
        act: Act,
        vanish: bool,
    ) -> Result<Fate> {
        let call = self.begun.fetch_add(1, Relaxed);
        if call > 0 && call.is_multiple_of(REPORT_EVERY) {
            println!("{call} calls so far");
        }
        let record = caller.call(call, server, act, vanish, &self.kill).await?;
        self.shunned[server.0]
            .store(record.fate == Fate::DidNotRun || record.fate == Fate::TimedOut, Relaxed);
        self.calls.lock().push(record);
        Ok(record.fate)
    }

    /// Goes on until the server takes a call, and returns how that one ended.
    async fn insist(
        &self,
        gateway: &Target,
        user: usize,
        server: Server,
        act: Act,
    ) -> Result<Fate> {
        let mut caller = Caller::connect(gateway, user, Revision::LATEST_HANDSHAKE).await?;
        loop {
            match self.call(&mut caller, server, act, false).await? {
                Fate::DidNotRun => sleep(PAUSE).await,
                fate => return Ok(fate),
            }
        }
    }
}

pub struct Load<'a> {
    pub gateway: &'a mut Deployment,
    pub config: Config,
    pub history: Arc<History>,
    pub rng: Rng,
    /// The most calls that a client makes to one server before it picks another.
    pub streak: u32,
}

impl Load<'_> {
    /// Ends after the round of faults in which the calls so far come to `calls`, once every server
    /// has recovered. Between rounds it replaces a replica, until all have been.
    pub async fn run_until(&mut self, calls: u32) -> Result<()> {
        let (target, stop) = (&self.gateway.target().clone(), Arc::new(AtomicBool::new(false)));
        let mut clients = Vec::new();
        for user in 0..USERS {
            // So that every user has an owner before one is killed.
            self.history.insist(target, user, Server::WITH_SESSIONS, Act::Echo).await?;
            for revision in [Revision::LATEST_HANDSHAKE, Revision::LATEST] {
                let caller = Caller::connect(target, user, revision).await?;
                clients.push(keep_calling(
                    caller,
                    self.history.clone(),
                    self.rng.fork(),
                    self.streak,
                    stop.clone(),
                ));
            }
        }
        let clients =
            clients.into_iter().map(|it| async { AbortOnDropHandle::new(tokio::spawn(it)).await? });
        let history = self.history.clone();
        let faults = async {
            while !stop.load(Relaxed) {
                sleep(PAUSE).await;
                self.round_of_faults().await?;
                if self.gateway.replace_next(&self.config.tables()?, &history.kill).await? {
                    history.replacements.fetch_add(1, Relaxed);
                } else {
                    stop.store(history.begun.load(Relaxed) >= calls, Relaxed);
                }
            }
            Ok(())
        };
        // Unordered, so that the first error ends the run while the logs still show why.
        tokio::try_join!(clients.collect::<FuturesUnordered<_>>().try_collect::<()>(), faults)?;
        for server in Server::all() {
            while history.insist(target, 0, server, Act::Echo).await? != Fate::Succeeded {}
        }
        Ok(())
    }

    async fn round_of_faults(&mut self) -> Result<()> {
        let mut victims: Vec<_> = Server::all().filter(|server| server.is_troubled()).collect();
        self.rng.shuffle(&mut victims);
        let (gateway, history, user) = (&*self.gateway, &self.history, self.rng.usize(..USERS));
        let target = gateway.target();
        self.config.edit(victims[0]);
        let reload = async {
            gateway.reload(&self.config.tables()?).await?;
            for replica in gateway.replicas() {
                replica.with_key(roster::key(&self.config.witness())).get("/api/servers").await?;
            }
            history.reloads.fetch_add(1, Relaxed);
            Result::Ok(())
        };
        let restart = async {
            let path = format!("/api/servers/{}/restart", victims[1].name());
            let status = target.post(&path, &json!({"wait": true})).await?;
            history.restarts.fetch_add((status["server"]["state"] == "ready").into(), Relaxed);
            Ok(())
        };
        history.shunned[victims[2].0].store(true, Relaxed);
        let hang = history.insist(target, user, victims[2], Act::Hang);
        let kill = history.insist(target, user, victims[3], Act::Die);
        tokio::try_join!(reload, restart, hang, kill).map(drop)
    }
}

async fn keep_calling(
    mut caller: Caller,
    history: Arc<History>,
    mut rng: Rng,
    streak: u32,
    stop: Arc<AtomicBool>,
) -> Result<()> {
    let (mut server, mut left) = (Server(0), 0);
    while !stop.load(Relaxed) {
        if left == 0 {
            (server, left) = (Server(rng.usize(..SERVERS)), rng.u32(1..=streak));
        }
        left -= 1;
        if history.shunned[server.0].load(Relaxed) && rng.u8(..16) > 0 {
            left = 0;
            continue;
        }
        let (act, vanish) = match rng.u16(..1000) {
            0..8 => (Act::Slow, true),
            8..10 => (Act::Ask, true),
            10..40 => (Act::Ask, false),
            40..200 => (Act::Progress, false),
            _ => (Act::Echo, false),
        };
        history.call(&mut caller, server, act, vanish).await?;
    }
    Ok(())
}
