//! The load generator: each client sends its next request as soon as the last reply has passed.

pub mod check;
pub mod client;
mod script;
mod sign_in;
pub mod template;
mod tls;

use std::time::{Duration, Instant};

use http_body_util::BodyExt;
use tokio::task::JoinSet;

use self::{
    check::Checker,
    client::{Client, Prepared},
    script::Script,
    template::Id,
};
use crate::{Result, workloads::Workload};
pub use {client::Target, tls::Tls};

pub struct Load(Vec<Caller>);

struct Caller {
    client: Client,
    /// Sent in turn.
    requests: Vec<Prepared>,
    sent: usize,
    checker: Checker,
}

impl Load {
    /// Connects the workload's clients, and has each check a reply to each of its requests.
    pub async fn connect(target: &Target, workload: &Workload) -> Result<Self> {
        let Script { method, params, expected } = Script::of(workload, target).await?;
        let mut target = target.clone();
        if workload.uses_search() {
            target.path = "/mcp/lean".parse()?;
        }
        let mut callers = Vec::new();
        for user in (0..workload.users()).cycle().take(workload.clients) {
            let client = Client::connect(&target.of_user(user), workload.client_revision()).await?;
            let requests = params.iter().map(|it| client.prepare(method, it.clone())).collect();
            let mut caller =
                Caller { client, requests, sent: user, checker: Checker::new(expected) };
            for _ in &params {
                caller.call().await?;
            }
            callers.push(caller);
        }
        Ok(Self(callers))
    }

    /// The round trip of every reply, in microseconds.
    pub async fn run(&mut self, length: Duration) -> Result<Vec<f64>> {
        let end = Instant::now() + length;
        let mut running = JoinSet::new();
        for mut caller in self.0.drain(..) {
            running.spawn(async move {
                let mut trips = vec![caller.call().await?];
                while Instant::now() < end {
                    trips.push(caller.call().await?);
                }
                Result::Ok((caller, trips))
            });
        }
        let mut all = Vec::new();
        while let Some(finished) = running.join_next().await {
            let (caller, trips) = finished??;
            self.0.push(caller);
            all.extend(trips);
        }
        Ok(all)
    }

    /// Opens every client's stream. Each task ends when its stream does.
    pub async fn listen(self) -> Result<JoinSet<()>> {
        let mut streams = JoinSet::new();
        for caller in self.0 {
            let mut stream = caller.client.listen().await?;
            streams.spawn(async move { while let Some(Ok(_)) = stream.frame().await {} });
        }
        Ok(streams)
    }
}

impl Caller {
    async fn call(&mut self) -> Result<f64> {
        self.sent += 1;
        let request = &self.requests[self.sent % self.requests.len()];
        let (id, start) = (Id::next(), Instant::now());
        let reply = self.client.ask(request, id).await?;
        let trip = start.elapsed();
        self.checker.check(&reply, id)?;
        Ok(trip.as_secs_f64() * 1e6)
    }
}
