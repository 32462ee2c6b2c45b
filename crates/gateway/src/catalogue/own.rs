//! How the gateway's own tools are listed.

use policy::OwnTool;
use wire::{Json, ListKind, Object};

use super::{Catalogue, Exposed};

const FIND_SCHEMA: &str = r#"{"type":"object","properties":{"query":{"type":"string","description":"What you want to do"},"limit":{"type":"integer","description":"Default 5, at most 50"},"server":{"type":"string"}},"required":["query"]}"#;
const CALL_SCHEMA: &str = r#"{"type":"object","properties":{"name":{"type":"string"},"arguments":{"type":"object","additionalProperties":true}},"required":["name"]}"#;
const READ_SCHEMA: &str = r#"{"type":"object","properties":{"handle":{"type":"string"},"offset":{"type":"integer","description":"The byte to start at"},"pattern":{"type":"string","description":"A regular expression; (?i) ignores case. Returns only the lines that match, each after its offset"}},"required":["handle"]}"#;
const READ_ONLY: Json = Json::from_static(r#"{"readOnlyHint":true}"#);
/// Or an MCP App could reach through a wrapper the tools that are for the model alone.
const NOT_FOR_APPS: Json = Json::from_static(r#"{"ui":{"visibility":["model"]}}"#);

impl Catalogue {
    /// The gateway's own tool that a call's params name, if the caller's profile has it.
    pub fn own_tool(&self, params: &Object) -> Option<OwnTool> {
        let (profile, name) = (self.profile.as_ref()?, params.str("name")?);
        profile.own_tools().find(|tool| tool.name() == name)
    }

    /// The size at which the caller's profile cuts a result's text.
    pub fn max_result(&self) -> Option<usize> {
        self.profile.as_ref()?.max_result
    }

    /// The entries that a client's list has. The others can still be called.
    pub(super) fn listed(&self, kind: ListKind) -> impl Iterator<Item = &Exposed> {
        self.entries(kind).iter().filter(move |it| kind != ListKind::Tools || self.lists(it))
    }

    pub(super) fn lists(&self, tool: &Exposed) -> bool {
        self.profile.as_ref().is_none_or(|it| it.lists(self.server_of(tool), &tool.entry.name))
    }

    /// What a list has before those.
    pub(super) fn own_definitions(&self, kind: ListKind) -> impl Iterator<Item = Object> {
        let profile = self.profile.iter().filter(move |_| kind == ListKind::Tools);
        profile.flat_map(|it| it.own_tools()).map(|tool| self.own_definition(tool))
    }

    pub fn own_definition(&self, tool: OwnTool) -> Object {
        let define = |description: &str, schema| {
            let named = Object::new().with("name", tool.name()).with("description", description);
            named.with("inputSchema", Json::from_static(schema))
        };
        match tool {
            OwnTool::Find => {
                let servers = self.servers_with_tools().join(", ");
                let description = format!(
                    "Finds tools for a task, with their arguments. Most tools are not listed, so search \
                     before you decide that there is none. Servers: {}.",
                    if servers.is_empty() { "none yet" } else { &servers }
                );
                define(&description, FIND_SCHEMA).with("annotations", READ_ONLY)
            }
            OwnTool::ReadResult => {
                define("Reads on in a result that was cut short, or searches it.", READ_SCHEMA)
                    .with("annotations", READ_ONLY)
            }
            OwnTool::Call => define("Calls a tool that find_tools returned.", CALL_SCHEMA)
                .with("_meta", NOT_FOR_APPS),
            OwnTool::CallReadOnly => {
                define("Calls a tool that find_tools marked read-only.", CALL_SCHEMA)
                    .with("annotations", READ_ONLY)
                    .with("_meta", NOT_FOR_APPS)
            }
        }
    }

    /// The tools that a model may be told of.
    pub fn findable(&self) -> impl Iterator<Item = &Exposed> {
        self.entries(ListKind::Tools).iter().filter(|tool| tool.entry.is_for_models)
    }

    pub fn servers_with_tools(&self) -> Vec<&str> {
        let mut servers: Vec<_> = self.findable().map(|tool| self.server_of(tool)).collect();
        servers.dedup();
        servers
    }

    pub fn server_of(&self, exposed: &Exposed) -> &str {
        &self.sources[exposed.source].server.config().name
    }
}
