//! A near-free MCP server: large results are made once, and a call only splices in its id.

pub mod http;
pub mod stdio;
mod tools;

use std::str::FromStr;

use bytes::Bytes;
use serde::Deserialize;
use serde_json::{Value, json, value::RawValue};
use wire::{Era, Revision, Rope};

pub use tools::{CATALOGUE_TOOLS, PROMPT, REPORTS, RESOURCE, Tool, prompt, resource};

/// One of the servers that the benchmark can play.
#[derive(Clone, Copy, PartialEq)]
pub struct Profile {
    pub name: &'static str,
    pub revision: Revision,
    /// Over HTTP, reply with an event stream.
    sse: bool,
    /// Lists this many tools instead of those that can be called.
    catalogue: Option<usize>,
}

impl Profile {
    pub const HANDSHAKE_JSON: Self = Self {
        name: "handshake-json",
        revision: Revision::LATEST_HANDSHAKE,
        sse: false,
        catalogue: None,
    };
    pub const HANDSHAKE_SSE: Self =
        Self { name: "handshake-sse", sse: true, ..Self::HANDSHAKE_JSON };
    pub const STATELESS_JSON: Self =
        Self { name: "stateless-json", revision: Revision::LATEST, ..Self::HANDSHAKE_JSON };
    pub const STATELESS_SSE: Self =
        Self { name: "stateless-sse", sse: true, ..Self::STATELESS_JSON };
    pub const CATALOGUE: Self = Self::listing("catalogue", CATALOGUE_TOOLS);
    pub const ALL: [Self; 7] = [
        Self::HANDSHAKE_JSON,
        Self::HANDSHAKE_SSE,
        Self::STATELESS_JSON,
        Self::STATELESS_SSE,
        Self::CATALOGUE,
        Self::listing("catalogue-1000", 1000),
        Self::listing("catalogue-10000", 10_000),
    ];

    const fn listing(name: &'static str, tools: usize) -> Self {
        Self { name, catalogue: Some(tools), ..Self::HANDSHAKE_JSON }
    }
}

impl FromStr for Profile {
    type Err = &'static str;

    fn from_str(name: &str) -> Result<Self, Self::Err> {
        Self::ALL.into_iter().find(|profile| profile.name == name).ok_or("no such profile")
    }
}

#[derive(Deserialize)]
struct Request<'a> {
    #[serde(borrow)]
    id: Option<&'a RawValue>,
    method: &'a str,
    #[serde(borrow, default)]
    params: Params<'a>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Params<'a> {
    name: &'a str,
    #[serde(borrow)]
    arguments: Arguments<'a>,
    #[serde(borrow, rename = "_meta")]
    meta: Meta<'a>,
}

#[derive(Default, Deserialize)]
struct Meta<'a> {
    #[serde(borrow, rename = "progressToken")]
    progress_token: Option<&'a RawValue>,
}

#[derive(Default, Deserialize)]
struct Arguments<'a> {
    #[serde(borrow)]
    text: Option<&'a RawValue>,
    times: Option<usize>,
}

struct Server {
    profile: Profile,
    /// By a method or a tool's name, the members of its result, without their braces.
    results: Vec<(&'static str, Bytes)>,
}

impl Server {
    fn new(profile: Profile) -> Self {
        let (revision, era) = (profile.revision.as_str(), profile.revision.era());
        let (tools, capabilities) = match profile.catalogue {
            Some(size) => (tools::catalogue(size), json!({"tools": {}})),
            None => (tools::callable(), json!({"tools": {}, "prompts": {}, "resources": {}})),
        };
        let mut cacheable = [
            match era {
                Era::Handshake => (
                    "initialize",
                    json!({"protocolVersion": revision, "capabilities": capabilities,
                           "serverInfo": {"name": "bench", "version": "1"}}),
                ),
                Era::Stateless => (
                    "server/discover",
                    json!({"supportedVersions": [revision], "capabilities": capabilities}),
                ),
            },
            ("tools/list", json!({"tools": tools})),
            ("prompts/list", json!({"prompts": [{"name": PROMPT}]})),
            ("resources/list", json!({"resources": [{"uri": RESOURCE, "name": "table.rs"}]})),
            ("resources/templates/list", json!({"resourceTemplates": []})),
            ("resources/read", resource()),
        ];
        for (_, result) in cacheable.iter_mut().filter(|_| era == Era::Stateless) {
            (result["ttlMs"], result["cacheScope"]) = (3_600_000.into(), "public".into());
        }
        let called = [Tool::Source, Tool::Rows, Tool::Image].map(|it| (it.name(), it.result("")));
        let results = cacheable.into_iter().chain(called).chain([("prompts/get", prompt())]);
        Self { profile, results: results.map(|(name, result)| (name, members(&result))).collect() }
    }

    /// Writes the events that come before the reply to `request`.
    fn report_progress(request: &Request, out: &mut Rope) {
        let Some(token) = request.params.meta.progress_token else { return };
        for step in 1..=REPORTS {
            let params =
                format!(r#"{{"progressToken":{token},"progress":{step},"total":{REPORTS}}}"#);
            out.push(b"event: message\ndata: ");
            out.push(br#"{"jsonrpc":"2.0","method":"notifications/progress","params":"#);
            out.push(params.as_bytes());
            out.push(b"}\n\n");
        }
    }

    /// Writes the reply to `request`, which has this `id`.
    fn reply(&self, id: &RawValue, request: &Request, out: &mut Rope) {
        out.push(br#"{"jsonrpc":"2.0","id":"#);
        out.push(id.get().as_bytes());
        let era = self.profile.revision.era();
        let start: &[u8] = match era {
            Era::Handshake => br#","result":{"#,
            Era::Stateless => br#","result":{"resultType":"complete","#,
        };
        let Params { name, arguments, .. } = &request.params;
        let wanted = match (request.method, era, *name, arguments.text) {
            ("tools/call", _, "echo" | "progress", Some(text)) => {
                out.push(start);
                out.push(br#""content":[{"type":"text","text":""#);
                let inside = text.get().get(1..text.get().len() - 1).unwrap_or_default();
                (0..arguments.times.unwrap_or(1)).for_each(|_| out.push(inside.as_bytes()));
                return out.push(br#""}]}}"#);
            }
            ("ping", Era::Handshake, ..) => return out.push(br#","result":{}}"#),
            ("tools/call", _, tool, _) => tool,
            (method, ..) => method,
        };
        let Some((_, result)) = self.results.iter().find(|(name, _)| *name == wanted) else {
            return out.push(br#","error":{"code":-32601,"message":"Method not found"}}"#);
        };
        out.push(start);
        out.share(result, result);
        out.push(b"}}");
    }
}

fn members(object: &Value) -> Bytes {
    let text = Bytes::from(object.to_string());
    text.slice(1..text.len() - 1)
}
