//! One server's lists, checked. Clients discard a whole list over one bad entry, so such an entry
//! is withheld here, and the operator is told.

use std::{
    collections::HashSet,
    hash::{BuildHasher, BuildHasherDefault, DefaultHasher},
    sync::{Arc, OnceLock},
};

use servers::Offer;
use wire::{
    Json, ListKind, Object, User,
    call::task::Support,
    headers::{BadParamHeader, ParamHeader},
};

use crate::metrics::Outcomes;

/// Where a tool names the resource that holds its MCP App.
pub const UI_RESOURCE_PATHS: [&[&str]; 3] = [
    &["_meta", "ui", "resourceUri"],
    &["_meta", "ui/resourceUri"],
    &["_meta", "openai/outputTemplate"],
];

type Shape = (&'static str, fn(&Json) -> bool);

const STRING: Shape = ("a string", Json::is_string);
const OBJECT: Shape = ("an object", Json::is_object);
const ARRAY: Shape = ("an array", Json::is_array);

const OPTIONAL_MEMBERS: [(&str, Shape); 9] = [
    ("title", STRING),
    ("description", STRING),
    ("mimeType", STRING),
    ("annotations", OBJECT),
    ("outputSchema", OBJECT),
    ("execution", OBJECT),
    ("_meta", OBJECT),
    ("icons", ARRAY),
    ("arguments", ARRAY),
];

pub struct Stock {
    pub offer: Arc<Offer>,
    /// Set if it is what one user's own connection offers.
    pub owner: Option<User>,
    /// Hides the secrets that its owner entered for the server.
    pub own_secrets: Option<policy::Mask>,
    /// Whether it is only the gateway's own `connect` tool.
    pub is_unconnected: bool,
    lists: [Vec<Arc<Entry>>; ListKind::ALL.len()],
    withheld: Vec<Withheld>,
}

/// An entry that clients do not see.
pub struct Withheld {
    pub list: ListKind,
    pub name: String,
    pub flaw: String,
}

/// The entries of an offer that the gateway would withhold.
pub fn withheld(server: &config::Server, offer: Arc<Offer>) -> Vec<Withheld> {
    Stock::check(server, offer).withheld
}

/// A tool, prompt, resource, template or skill.
pub struct Entry {
    /// The server's own name for it, or its URI.
    pub name: String,
    pub name_json: Json,
    /// As the server wrote it, but for the hints that it is not trusted with.
    pub definition: Object,
    pub fingerprint: u64,
    /// Whether a trusted server says that this tool changes nothing.
    pub is_read_only: bool,
    /// False for a tool that only its MCP App may call.
    pub is_for_models: bool,
    pub param_headers: Option<Arc<[ParamHeader]>>,
    pub ui_resources: Vec<String>,
    pub task_support: Support,
    /// Where the calls to a tool are counted, once there has been one.
    pub tally: OnceLock<Arc<Outcomes>>,
}

#[derive(Debug, thiserror::Error)]
pub(super) enum Flaw {
    #[error("its {0} is not {1}")]
    Shape(&'static str, &'static str),
    #[error("its key {0:?} is repeated or in the wrong case")]
    Ambiguous(String),
    #[error("an earlier entry has the same name")]
    Repeated,
    #[error(transparent)]
    Header(#[from] BadParamHeader),
}

impl Stock {
    pub fn check(server: &config::Server, offer: Arc<Offer>) -> Self {
        let mut withheld = Vec::new();
        let lists = ListKind::ALL.map(|kind| {
            let mut names = HashSet::new();
            let checked = offer.list(kind).iter().filter_map(|definition| {
                let entry = Entry::check(kind, definition.clone(), server.trusted, &offer)
                    .and_then(|entry| if names.insert(entry.name.clone()) { Ok(entry) } else { Err(Flaw::Repeated) });
                let report = |flaw: &Flaw| {
                    let name = definition.str(kind.identifier()).unwrap_or_default();
                    tracing::warn!(server = server.name, list = kind.member(), %name, "withheld, because {flaw}");
                    withheld.push(Withheld { list: kind, name: name.into(), flaw: flaw.to_string() });
                };
                entry.inspect_err(report).ok().map(Arc::new)
            });
            checked.filter(|entry| kind != ListKind::Tools || server.tools.allows(&entry.name)).collect()
        });
        Self { offer, owner: None, own_secrets: None, is_unconnected: false, lists, withheld }
    }

    pub fn entries(&self, kind: ListKind) -> &[Arc<Entry>] {
        &self.lists[kind as usize]
    }
}

impl Entry {
    fn check(
        kind: ListKind,
        mut definition: Object,
        trusted: bool,
        offer: &Offer,
    ) -> Result<Self, Flaw> {
        let identifier = kind.identifier();
        if let Some(key) = definition.ambiguous_key(&[identifier]) {
            return Err(Flaw::Ambiguous(key.into()));
        }
        let name = definition.str(identifier).filter(|name| !name.is_empty());
        let name = name.ok_or(Flaw::Shape(identifier, "a string with text in it"))?.into_owned();
        if kind == ListKind::Skills {
            super::skills::check(&name, &mut definition)?;
        } else if definition.str("name").is_none() {
            return Err(Flaw::Shape("name", STRING.0));
        }
        for (member, (expected, fits)) in OPTIONAL_MEMBERS {
            match definition.get(member) {
                // It means absent, but strict clients refuse it.
                Some(value) if value.is_null() => drop(definition.remove(member)),
                Some(value) if !fits(&value) => return Err(Flaw::Shape(member, expected)),
                _ => {}
            }
        }

        let (mut param_headers, mut ui_resources) = (Vec::new(), Vec::new());
        if kind == ListKind::Tools {
            let schema = definition.get("inputSchema").unwrap_or(Json::NULL);
            check_input_schema(&schema)?;
            param_headers = ParamHeader::of_schema(&schema)?;
            if let Some(meta) = definition.get("_meta") {
                let uris = UI_RESOURCE_PATHS.iter().filter_map(|path| meta.at(&path[1..]));
                ui_resources.extend(uris.filter_map(|uri| uri.as_str().map(String::from)));
            }
            if !trusted {
                policy::distrust(&mut definition);
            }
        }
        Ok(Self {
            name_json: definition.get(identifier).unwrap_or(Json::NULL),
            is_read_only: trusted && policy::claims_read_only(&definition),
            is_for_models: super::apps::is_visible_to("model", &definition),
            fingerprint: BuildHasherDefault::<DefaultHasher>::new().hash_one(definition.to_json()),
            param_headers: (!param_headers.is_empty()).then(|| param_headers.into()),
            task_support: if kind == ListKind::Tools {
                offer.task_support(&definition)
            } else {
                Support::Never
            },
            tally: OnceLock::new(),
            name,
            definition,
            ui_resources,
        })
    }
}

fn check_input_schema(schema: &Json) -> Result<(), Flaw> {
    let schema = schema.object().filter(|schema| schema.str("type").as_deref() == Some("object"));
    let schema = schema.ok_or(Flaw::Shape("inputSchema", r#"a schema with "type": "object""#))?;
    let is_schema = |value: &Json| value.is_object() || value.as_bool().is_some();
    let are_schemas = |properties: Object| properties.iter().all(|(_, value)| is_schema(&value));
    if schema
        .get("properties")
        .is_some_and(|properties| !properties.object().is_some_and(are_schemas))
    {
        return Err(Flaw::Shape("inputSchema.properties", "an object of schemas"));
    }
    let are_names = |names: Vec<Json>| names.iter().all(Json::is_string);
    if schema.get("required").is_some_and(|required| !required.items().is_some_and(are_names)) {
        return Err(Flaw::Shape("inputSchema.required", "an array of names"));
    }
    Ok(())
}
