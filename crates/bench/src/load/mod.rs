//! The load generator: each client sends its next request as soon as the last reply has passed.

pub mod check;
pub mod client;
mod sign_in;
pub mod template;

use std::time::{Duration, Instant};

use http_body_util::BodyExt;
use serde_json::json;
use tokio::task::JoinSet;

use self::{
    check::{Checker, Expected},
    client::{Client, Prepared},
    template::Id,
};
use crate::{
    Result,
    server::CATALOGUE_TOOLS,
    workloads::{Ask, Workload},
};
pub use client::Target;

pub struct Load(Vec<Caller>);

struct Caller {
    client: Client,
    request: Prepared,
    checker: Checker,
}

impl Load {
    /// Connects the workload's clients, and has each check one reply.
    pub async fn connect(target: &Target, workload: &Workload) -> Result<Self> {
        let (method, params, expected) = match workload.ask {
            Ask::List => {
                ("tools/list", json!({}), Expected::Tools(workload.servers() * CATALOGUE_TOOLS))
            }
            Ask::Call(tool) => {
                let name = exposed_name(target, workload, tool.name()).await?;
                let params = json!({"name": name, "arguments": {"text": Id::PLACEHOLDER.text()}});
                ("tools/call", params, Expected::Result(tool))
            }
        };
        let mut callers = Vec::new();
        for _ in 0..workload.clients {
            let client = Client::connect(target, workload.profile.revision).await?;
            let request = client.prepare(method, params.clone());
            let mut caller = Caller { client, request, checker: Checker::new(expected) };
            caller.call().await?;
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
        let (id, start) = (Id::next(), Instant::now());
        let reply = self.client.ask(&self.request, id).await?;
        let trip = start.elapsed();
        self.checker.check(&reply, id)?;
        Ok(trip.as_secs_f64() * 1e6)
    }
}

/// Each gateway has its own way to prefix a tool's name.
async fn exposed_name(target: &Target, workload: &Workload, tool: &str) -> Result<String> {
    let mut client = Client::connect(target, workload.profile.revision).await?;
    let (request, id) = (client.prepare("tools/list", json!({})), Id::next());
    let list = check::result_of(&client.ask(&request, id).await?, id)?;
    let names = check::tool_names(&list);
    match names.iter().filter(|name| name.ends_with(tool)).collect::<Vec<_>>()[..] {
        [name] => Ok((*name).into()),
        _ => Err(format!("expected one tool that ends in {tool:?}, among {names:?}").into()),
    }
}
