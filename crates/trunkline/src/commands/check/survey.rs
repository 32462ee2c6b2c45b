//! Starts each server that the gateway would, on the side: no port is opened and no state written.

use std::{sync::Arc, time::Duration};

use config::Config;
use futures_util::future::join_all;
use servers::{Desired, Offer, SandboxReport, Settings};

use crate::{
    error::Error,
    process::StopSignals,
    trial::{self, Failure, Trial},
};

pub struct Survey {
    pub config: Config,
    /// In config order.
    pub servers: Vec<Checked>,
}

pub struct Checked {
    pub config: Arc<config::Server>,
    pub condition: Condition,
    /// Set for a program that the gateway would start.
    pub sandbox: Option<SandboxReport>,
}

pub enum Condition {
    Ready {
        offer: Arc<Offer>,
        time_to_start: Option<Duration>,
    },
    Failed(Failure),
    Disabled,
    AwaitingApproval,
    /// It can be tried only with an account, or with tokens that a gateway gets.
    AwaitingAccounts,
}

impl Survey {
    pub async fn take(config: Config) -> Result<Self, Error> {
        let mut signals = StopSignals::catch().map_err(Error::io("catch signals"))?;
        let wanted = wanted(&config).await?;
        let enabled = wanted.iter().filter(|(_, desired)| *desired == Desired::Enabled);
        let trial = Trial::start(&config, enabled.map(|(server, _)| server.clone()).collect())?;
        let settings = Settings::new(&config, Arc::new(drop));
        let check = async |(config, desired): (Arc<config::Server>, Desired)| {
            let condition = match desired {
                Desired::Disabled => Condition::Disabled,
                Desired::AwaitingApproval => Condition::AwaitingApproval,
                Desired::Enabled if config.needs_own_account() || config.oauth.is_some() => {
                    Condition::AwaitingAccounts
                }
                Desired::Enabled => match trial.outcome(&config.name).await {
                    Ok((server, offer)) => {
                        Condition::Ready { offer, time_to_start: server.status().time_to_start }
                    }
                    Err(failure)
                        if failure.is_unauthorized() && gateway::asks_for_oauth(&config).await =>
                    {
                        Condition::AwaitingAccounts
                    }
                    Err(failure) => Condition::Failed(failure),
                },
            };
            let sandbox = servers::sandbox_report(&config, &settings);
            Checked { config, condition, sandbox: sandbox.filter(|_| desired == Desired::Enabled) }
        };
        let servers = signals.unless_stopped(join_all(wanted.into_iter().map(check))).await;
        trial.stop().await;
        Ok(Self { config, servers: servers? })
    }
}

async fn wanted(config: &Config) -> Result<Vec<(Arc<config::Server>, Desired)>, Error> {
    let setup = trial::foresee(config).await?;
    Ok(config.servers.iter().map(|server| (server.clone(), setup.desired(server))).collect())
}
