//! What would become of a call, found by the steps that a real one takes. Nothing is sent.

use std::sync::Arc;

use auth::{Credential, Identity};
use policy::{Decision, Hold};
use servers::Server;
use store::{Store, StoreError};
use wire::{ListKind, Object, call::Call, method};

use super::{facts::facts, resolve::resolve};
use crate::{
    Caller, Gateway, Setup,
    catalogue::{Catalogue, Catalogues, Exposed, Hidden, Links},
    pins::Pins,
};

/// A call that someone might make.
pub struct Supposed {
    pub user: String,
    /// `None` for those of the user's keys.
    pub groups: Option<Vec<String>>,
    pub profile: Option<String>,
    /// As it is exposed, or as `<server>/<its own name>`.
    pub tool: String,
    pub arguments: Object,
}

pub struct Explanation {
    pub groups: Vec<String>,
    pub server: String,
    /// The server's own name for the tool.
    pub tool: String,
    pub exposed: String,
    pub definition: Object,
    /// The names of the arguments that the profile fixes.
    pub fixed: Vec<String>,
    pub verdict: Verdict,
}

pub enum Verdict {
    /// The tool is listed, and this becomes of the call.
    Decided(Decision),
    Hidden(Hidden),
    /// It waits for an admin to accept its definition.
    Withheld,
    /// The profile is for other people.
    NotAdmitted,
}

#[derive(Debug, thiserror::Error)]
pub enum ExplainError {
    #[error("there is no profile named {0:?}")]
    UnknownProfile(String),
    #[error("no running server has a tool {0:?}; name it as clients see it, or as SERVER/TOOL")]
    UnknownTool(String),
    #[error("the keys of {0:?} have different groups; say which groups are meant")]
    UnclearGroups(String),
    #[error("the call would be refused before any rule: {0}")]
    Invalid(String),
    #[error(transparent)]
    Store(#[from] StoreError),
}

impl Gateway {
    pub async fn explain(&self, supposed: Supposed) -> Result<Explanation, ExplainError> {
        let setup = self.setup();
        let caller = supposed.caller(&setup)?;
        supposed.explain(&setup, &*self.settled_catalogue(&caller).await, &caller)
    }
}

impl Supposed {
    /// For servers that run apart from any gateway.
    pub async fn explain_with(
        self,
        setup: Arc<Setup>,
        store: Option<&Store>,
        servers: &[Arc<Server>],
    ) -> Result<Explanation, ExplainError> {
        let caller = self.caller(&setup)?;
        let pins = match store {
            Some(store) => Pins::load(store).await?,
            None => Arc::default(),
        };
        let catalogues = Catalogues::new(setup.clone(), pins, None);
        catalogues.replace(servers, setup.clone());
        self.explain(&setup, &catalogues.for_caller(&caller), &caller)
    }

    fn caller(&self, setup: &Setup) -> Result<Caller, ExplainError> {
        if let Some(name) =
            self.profile.as_ref().filter(|name| setup.config.profile(name).is_none())
        {
            return Err(ExplainError::UnknownProfile(name.clone()));
        }
        let given = self.groups.clone().or_else(|| setup.door.members.groups_of(&self.user));
        let groups = match given {
            Some(groups) => groups,
            None => {
                let mut of_keys = setup.door.keys.groups_of(&self.user).into_iter();
                match (of_keys.next(), of_keys.next()) {
                    (only, None) => only.into_iter().flatten().collect(),
                    _ => return Err(ExplainError::UnclearGroups(self.user.clone())),
                }
            }
        };
        let identity = Identity::new(&self.user, groups);
        Ok(Caller::new(Credential::new(identity.into()), self.profile.as_deref().map(Arc::from)))
    }

    fn explain(
        self,
        setup: &Setup,
        catalogue: &Catalogue,
        caller: &Caller,
    ) -> Result<Explanation, ExplainError> {
        let (tool, hidden) = find(catalogue, &self.tool)
            .ok_or_else(|| ExplainError::UnknownTool(self.tool.clone()))?;
        let server = &catalogue.sources[tool.source].server.config().name;
        let verdict = match hidden {
            _ if !setup.admits(caller) => Verdict::NotAdmitted,
            Some(why) => Verdict::Hidden(why.clone()),
            None if tool.hold.is_some_and(|hold| hold != Hold::Unstored) => Verdict::Withheld,
            None => {
                let params = Object::new().with("name", tool.name.as_str());
                let mut call =
                    Call::new(method::CALL_TOOL, params.with("arguments", self.arguments));
                resolve(catalogue, &Links::default(), caller.user(), &mut call)
                    .map_err(|error| ExplainError::Invalid(error.to_string()))?;
                Verdict::Decided(
                    tool.plan.decide(|| facts(caller, server, &tool.entry.name, &call)),
                )
            }
        };
        let fixed = tool.changes.iter().flat_map(|changes| changes.arguments.keys());
        Ok(Explanation {
            groups: caller.identity.groups.clone(),
            server: server.clone(),
            tool: tool.entry.name.clone(),
            exposed: tool.name.clone(),
            definition: catalogue.definition(ListKind::Tools, tool),
            fixed: fixed.map(String::from).collect(),
            verdict,
        })
    }
}

fn find<'a>(catalogue: &'a Catalogue, name: &str) -> Option<(&'a Exposed, Option<&'a Hidden>)> {
    let hidden = |(tool, why): &'a (Exposed, Hidden)| (tool, Some(why));
    let all = || {
        let offered = catalogue.tools().map(|tool| (tool, None));
        offered.chain(catalogue.hidden_tools().map(hidden))
    };
    let is_it = |tool: &Exposed| {
        let server = catalogue.sources[tool.source].server.config().name.as_str();
        tool.name == name || name.split_once('/') == Some((server, &tool.entry.name))
    };
    (catalogue.find(ListKind::Tools, name).map(|tool| (tool, None)))
        .or_else(|| catalogue.hidden_tool(name).map(hidden))
        .or_else(|| all().find(|(tool, _)| is_it(tool)))
}
