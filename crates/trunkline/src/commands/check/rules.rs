//! Holds the rules and profiles against the tools that the servers really have.

use policy::{KnownServer, KnownTool};
use wire::{ListKind, Object, schema};

use super::survey::{Checked, Condition, Survey};

pub fn warnings(survey: &Survey) -> Vec<String> {
    let servers: Vec<_> = survey.servers.iter().map(known).collect();
    let profiles: Vec<_> = survey.config.profiles.iter().map(|profile| &**profile).collect();
    policy::lint(&survey.config.policy, &profiles, &servers)
}

fn known(server: &Checked) -> KnownServer<'_> {
    let config = &server.config;
    let tool = |tool: &Object| {
        Some(KnownTool {
            name: tool.str("name").filter(|name| config.tools.allows(name))?.into(),
            is_read_only: config.trusted && policy::claims_read_only(tool),
            parameters: schema::parameters(tool).into_iter().map(|one| one.name).collect(),
        })
    };
    let tools = match &server.condition {
        Condition::Ready { offer, .. } => {
            Some(offer.list(ListKind::Tools).iter().filter_map(tool).collect())
        }
        _ => None,
    };
    KnownServer { name: &config.name, tools }
}
