//! From the names in a call to its server and that server's own names.

use wire::{Json, ListKind, Object, RpcError, User, call::Call, code, method};

use super::tasks::{self, Ticket};
use crate::catalogue::{Catalogue, Links, Source};

/// The members of params that the gateway acts on, so that a server must read them as it does.
pub const DECIDING_KEYS: [&str; 8] =
    ["name", "arguments", "uri", "ref", "_meta", "task", "inputResponses", "requestState"];

#[derive(Default)]
pub struct Target {
    /// The place of the server in the catalogue.
    pub source: usize,
    /// The place of the tool among [`Catalogue::tools`].
    pub tool: Option<usize>,
    /// The URI that the client asked for, if the server knows it by another.
    pub asked_uri: Option<Json>,
    /// For a call about a task: that task, and the tool that it runs.
    pub task: Option<Box<Ticket>>,
}

#[derive(Debug, thiserror::Error)]
pub enum RouteError {
    #[error("Unknown tool: {0}")]
    UnknownTool(String),
    #[error("Unknown prompt: {0}")]
    UnknownPrompt(String),
    #[error("Resource not found: {0}")]
    UnknownResource(String),
    #[error("No server has a {0} at {1}")]
    UnknownInSkills(&'static str, String),
    #[error(
        "Several servers with MCP Apps have a tool named {0}; call it by its name in tools/list"
    )]
    SharedByApps(String),
    #[error("{}", wire::call::task::unknown().message())]
    UnknownTask,
    #[error("This tool does not run as a task")]
    NoTask,
    #[error("Invalid params: {0} must be {1}")]
    Shape(&'static str, &'static str),
    #[error("Invalid params: the key {0:?} is repeated or in the wrong case")]
    Ambiguous(String),
}

impl RouteError {
    pub(super) fn code(&self) -> i64 {
        match self {
            Self::UnknownResource(_) => code::RESOURCE_NOT_FOUND,
            Self::NoTask => code::METHOD_NOT_FOUND,
            _ => code::INVALID_PARAMS,
        }
    }

    pub(super) fn is_unknown(&self) -> bool {
        matches!(
            self,
            Self::UnknownTool(_)
                | Self::UnknownPrompt(_)
                | Self::UnknownResource(_)
                | Self::UnknownInSkills(..)
        )
    }
}

impl From<RouteError> for RpcError {
    fn from(error: RouteError) -> Self {
        let reply = Self::new(error.code(), &error);
        match &error {
            RouteError::UnknownResource(uri) => {
                reply.with_data(Object::new().with("uri", uri.as_str()))
            }
            _ => reply,
        }
    }
}

/// Rewrites the call only if it succeeds.
pub fn resolve(
    catalogue: &Catalogue,
    links: &Links,
    user: &User,
    call: &mut Call,
) -> Result<Target, RouteError> {
    unambiguous(&call.params, &DECIDING_KEYS)?;
    match call.method {
        method::CALL_TOOL => tool(catalogue, call),
        method::GET_PROMPT => prompt(catalogue, &mut call.params),
        method::COMPLETE => {
            let mut reference =
                call.params.object("ref").ok_or(RouteError::Shape("ref", "an object"))?;
            unambiguous(&reference, &["type", "name", "uri"])?;
            let target = match reference.str("type").as_deref() {
                Some("ref/prompt") => prompt(catalogue, &mut reference),
                Some("ref/resource") => template(catalogue, links, user, &mut reference),
                _ => Err(RouteError::Shape("ref.type", r#""ref/prompt" or "ref/resource""#)),
            }?;
            call.params.set("ref", reference);
            Ok(target)
        }
        method::GET_SKILL | method::READ_DIRECTORY => in_skills(catalogue, links, user, call),
        _ => resource(catalogue, links, user, &mut call.params),
    }
}

pub fn unambiguous(object: &Object, known: &[&str]) -> Result<(), RouteError> {
    object.ambiguous_key(known).map_or(Ok(()), |key| Err(RouteError::Ambiguous(key.into())))
}

fn tool(catalogue: &Catalogue, call: &mut Call) -> Result<Target, RouteError> {
    let name = call.params.str("name").ok_or(RouteError::Shape("name", "a string"))?;
    let at =
        catalogue.position(ListKind::Tools, &name).or_else(|| catalogue.withheld_position(&name));
    let (at, tool) = at.and_then(|at| Some((at, catalogue.tools().nth(at)?))).ok_or_else(|| {
        if catalogue.is_shared_by_apps(&name) {
            RouteError::SharedByApps(name.into_owned())
        } else {
            RouteError::UnknownTool(name.into_owned())
        }
    })?;
    match call.params.raw("arguments") {
        None | Some(b"null") => call.params.set("arguments", Json::EMPTY_OBJECT),
        Some([b'{', ..]) => {}
        Some(_) => return Err(RouteError::Shape("arguments", "an object")),
    }
    if tool.hold.is_none_or(|hold| hold == policy::Hold::Unstored) {
        tasks::plan(catalogue, tool.entry.task_support, call)?;
    }
    if let Some(changes) = tool.changes.as_ref().filter(|changes| !changes.arguments.is_empty()) {
        let mut arguments = call.params.object("arguments").unwrap_or_default();
        changes.fix(&mut arguments);
        call.params.set("arguments", arguments);
    }
    call.params.set("name", &tool.entry.name_json);
    call.param_headers = tool.entry.param_headers.clone();
    Ok(Target { source: tool.source, tool: Some(at), ..Target::default() })
}

fn prompt(catalogue: &Catalogue, holder: &mut Object) -> Result<Target, RouteError> {
    let name = holder.str("name").ok_or(RouteError::Shape("name", "a string"))?;
    let prompt = catalogue
        .find(ListKind::Prompts, &name)
        .ok_or_else(|| RouteError::UnknownPrompt(name.into_owned()))?;
    holder.set("name", &prompt.entry.name_json);
    Ok(Target { source: prompt.source, ..Target::default() })
}

fn template(
    catalogue: &Catalogue,
    links: &Links,
    user: &User,
    holder: &mut Object,
) -> Result<Target, RouteError> {
    let Some(template) =
        holder.str("uri").and_then(|uri| catalogue.find(ListKind::Templates, &uri))
    else {
        return resource(catalogue, links, user, holder);
    };
    holder.set("uri", &template.entry.name_json);
    Ok(Target { source: template.source, ..Target::default() })
}

/// Finds only a server that declared the method.
fn in_skills(
    catalogue: &Catalogue,
    links: &Links,
    user: &User,
    call: &mut Call,
) -> Result<Target, RouteError> {
    let (what, is_able): (_, fn(&Source) -> bool) = match call.method {
        method::GET_SKILL => ("skill", Source::has_skills),
        _ => ("readable directory", Source::reads_directories),
    };
    let mut params = call.params.clone();
    match resource(catalogue, links, user, &mut params) {
        Ok(target) if is_able(&catalogue.sources[target.source]) => {
            call.params = params;
            Ok(target)
        }
        Ok(_) | Err(RouteError::UnknownResource(_)) => Err(RouteError::UnknownInSkills(
            what,
            call.params.str("uri").unwrap_or_default().into(),
        )),
        Err(error) => Err(error),
    }
}

fn resource(
    catalogue: &Catalogue,
    links: &Links,
    user: &User,
    holder: &mut Object,
) -> Result<Target, RouteError> {
    let uri = holder.str("uri").ok_or(RouteError::Shape("uri", "a string"))?;
    let (source, own) = links
        .route(catalogue, user, &uri)
        .ok_or_else(|| RouteError::UnknownResource(uri.to_string()))?;
    if own == uri {
        return Ok(Target { source, ..Target::default() });
    }
    let (asked_uri, own) = (holder.get("uri"), Json::from(&*own));
    holder.set("uri", own);
    Ok(Target { source, asked_uri, ..Target::default() })
}
