//! The HTTP headers of MCP, and the arguments that 2026-07-28 mirrors into them.

use std::borrow::Cow;

use base64::{Engine, prelude::BASE64_STANDARD};
use http::{HeaderMap, HeaderName, HeaderValue};

use crate::{Json, Object, method};

pub const SESSION_ID: HeaderName = HeaderName::from_static("mcp-session-id");
pub const PROTOCOL_VERSION: HeaderName = HeaderName::from_static("mcp-protocol-version");
pub const METHOD: HeaderName = HeaderName::from_static("mcp-method");
pub const NAME: HeaderName = HeaderName::from_static("mcp-name");
pub const LAST_EVENT_ID: HeaderName = HeaderName::from_static("last-event-id");

const ANNOTATION: &str = "x-mcp-header";
const ENCODED_START: &str = "=?base64?";
const ENCODED_END: &str = "?=";

/// The member of a method's params that `Mcp-Name` mirrors.
pub fn name_member(method: &str) -> Option<&'static str> {
    match method {
        method::CALL_TOOL | method::GET_PROMPT => Some("name"),
        method::READ_RESOURCE => Some("uri"),
        method::GET_TASK | method::UPDATE_TASK | method::CANCEL_TASK => Some("taskId"),
        _ => None,
    }
}

/// Any text as a header value: as it is where that is safe, otherwise in base64.
pub fn encode(text: &str) -> HeaderValue {
    let plain = text.bytes().all(|byte| matches!(byte, b' '..=b'~'))
        && text.trim_ascii().len() == text.len()
        && encoded_part(text).is_none();
    let value = if plain {
        Cow::Borrowed(text)
    } else {
        format!("{ENCODED_START}{}{ENCODED_END}", BASE64_STANDARD.encode(text)).into()
    };
    HeaderValue::from_str(&value).expect("printable ASCII is a valid header value")
}

pub fn decode(value: &HeaderValue) -> Option<Cow<'_, str>> {
    let text = value.to_str().ok()?;
    match encoded_part(text) {
        Some(encoded) => {
            String::from_utf8(BASE64_STANDARD.decode(encoded).ok()?).ok().map(Cow::Owned)
        }
        None => Some(text.into()),
    }
}

fn encoded_part(text: &str) -> Option<&str> {
    text.strip_prefix(ENCODED_START)?.strip_suffix(ENCODED_END)
}

#[derive(Debug, thiserror::Error)]
pub enum HeaderMismatch {
    #[error("the header {0} is missing")]
    Missing(HeaderName),
    #[error("the header {0} does not match the body")]
    Differs(HeaderName),
}

/// Checks that a header is there, and that every copy of it says `expected`.
pub fn expect(
    headers: &HeaderMap,
    name: &HeaderName,
    expected: &str,
) -> Result<(), HeaderMismatch> {
    expect_with(headers, name, |said| said == expected)
}

fn expect_with(
    headers: &HeaderMap,
    name: &HeaderName,
    agrees: impl Fn(&str) -> bool,
) -> Result<(), HeaderMismatch> {
    let mut values = headers.get_all(name).iter().peekable();
    if values.peek().is_none() {
        return Err(HeaderMismatch::Missing(name.clone()));
    }
    let all_agree = values.all(|value| decode(value).is_some_and(|said| agrees(&said)));
    if all_agree { Ok(()) } else { Err(HeaderMismatch::Differs(name.clone())) }
}

/// An argument that its tool wants mirrored in an `Mcp-Param-*` header.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ParamHeader {
    pub name: HeaderName,
    pub path: Vec<String>,
}

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum BadParamHeader {
    #[error("its x-mcp-header {0} is not a valid header name")]
    Name(Json),
    #[error("its x-mcp-header {0} is used twice")]
    Repeated(Json),
    #[error("its x-mcp-header {0} is not on a string, integer or boolean property")]
    Type(Json),
    #[error("its x-mcp-header {0} is not reachable through `properties` alone")]
    Unreachable(Json),
}

impl ParamHeader {
    /// Reads the `x-mcp-header` annotations of a tool's `inputSchema`.
    pub fn of_schema(schema: &Json) -> Result<Vec<Self>, BadParamHeader> {
        let mut found = Vec::new();
        collect(schema, Some(&[]), &mut found)?;
        Ok(found)
    }

    /// The header for these arguments; `None` if the argument is absent or null.
    pub fn value(&self, arguments: &Json) -> Option<HeaderValue> {
        let argument = self.argument(arguments)?;
        Some(encode(&argument.as_str().unwrap_or_else(|| argument.text().into())))
    }

    pub fn check(&self, headers: &HeaderMap, arguments: &Json) -> Result<(), HeaderMismatch> {
        let Some(argument) = self.argument(arguments) else {
            let unfounded = headers.contains_key(&self.name);
            return if unfounded {
                Err(HeaderMismatch::Differs(self.name.clone()))
            } else {
                Ok(())
            };
        };
        expect_with(headers, &self.name, |said| match (argument.as_str(), argument.as_f64()) {
            (Some(text), _) => said == text,
            (_, Some(number)) => said.parse() == Ok(number),
            _ => said == argument.text(),
        })
    }

    fn argument(&self, arguments: &Json) -> Option<Json> {
        arguments
            .at(&self.path)
            .filter(|value| !(value.is_null() || value.is_object() || value.is_array()))
    }

    fn new(
        annotation: Json,
        schema: &Object,
        path: Option<&[String]>,
    ) -> Result<Self, BadParamHeader> {
        let Some(path) = path.filter(|path| !path.is_empty()) else {
            return Err(BadParamHeader::Unreachable(annotation));
        };
        let types = schema
            .get("type")
            .map(|one| one.items().unwrap_or_else(|| vec![one]))
            .unwrap_or_default();
        let mut types = types.iter().map(Json::text).filter(|name| *name != r#""null""#).peekable();
        if types.peek().is_none()
            || !types.all(|name| matches!(name, r#""string""# | r#""integer""# | r#""boolean""#))
        {
            return Err(BadParamHeader::Type(annotation));
        }
        let suffix = annotation.as_str().filter(|suffix| !suffix.is_empty());
        match suffix.and_then(|suffix| format!("mcp-param-{suffix}").parse().ok()) {
            Some(name) => Ok(Self { name, path: path.to_vec() }),
            None => Err(BadParamHeader::Name(annotation)),
        }
    }
}

/// `path` is `None` once the walk has left the chain of `properties`.
fn collect(
    schema: &Json,
    path: Option<&[String]>,
    found: &mut Vec<ParamHeader>,
) -> Result<(), BadParamHeader> {
    if memchr::memmem::find(schema.as_bytes(), ANNOTATION.as_bytes()).is_none() {
        return Ok(());
    }
    let Some(schema) = schema.object() else {
        return schema
            .items()
            .unwrap_or_default()
            .iter()
            .try_for_each(|item| collect(item, None, found));
    };
    for (keyword, value) in schema.iter() {
        match keyword {
            ANNOTATION => {
                let header = ParamHeader::new(value.clone(), &schema, path)?;
                if found.iter().any(|earlier| earlier.name == header.name) {
                    return Err(BadParamHeader::Repeated(value));
                }
                found.push(header);
            }
            "properties" | "patternProperties" | "dependentSchemas" | "$defs" | "definitions" => {
                for (name, inner) in value.object().unwrap_or_default().iter() {
                    let path = path
                        .filter(|_| keyword == "properties")
                        .map(|path| [path, &[name.into()]].concat());
                    collect(&inner, path.as_deref(), found)?;
                }
            }
            // These hold data, not schemas.
            "const" | "default" | "enum" | "examples" => {}
            _ => collect(&value, None, found)?,
        }
    }
    Ok(())
}
