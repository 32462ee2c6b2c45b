//! What each type in a handler's signature says about its route.

use axum::Json;
use schemars::{JsonSchema, SchemaGenerator, generate::SchemaSettings};
use serde_json::{Value, json};

use crate::{
    access::{Admin, User},
    api::call::McpAnswer,
    csv::Csv,
    error::Result,
    events::Events,
    input::{Body, Path, Query},
    types::ErrorBody,
};

/// A member with a default is optional in a request and always there in an answer, so each direction
/// has its own schemas. Those of requests are written in place.
pub struct Schemas {
    requests: SchemaGenerator,
    answers: SchemaGenerator,
}

impl Schemas {
    pub fn new() -> Self {
        let settings = SchemaSettings::draft2020_12;
        let requests = settings().with(|it| it.inline_subschemas = true);
        let answers = settings().with(|it| it.definitions_path = "/components/schemas".into());
        Self { requests: requests.into(), answers: answers.for_serialize().into() }
    }

    pub fn into_components(mut self) -> Value {
        let content =
            json!({"application/json": {"schema": self.answers.subschema_for::<ErrorBody>()}});
        json!({
            "responses": {"Error": {"description": "Refused or failed.", "content": content}},
            "schemas": self.answers.take_definitions(true),
        })
    }
}

pub struct Operation<'a> {
    pub json: Value,
    schemas: &'a mut Schemas,
}

impl<'a> Operation<'a> {
    pub fn new(method: &str, path: &str, summary: &str, schemas: &'a mut Schemas) -> Self {
        let words = path.split(|it: char| !it.is_alphanumeric()).filter(|it| !it.is_empty());
        let words: Vec<_> = words.collect();
        let json = json!({
            "operationId": format!("{method}_{}", words.join("_")),
            "tags": words.iter().take(1).collect::<Vec<_>>(),
            "summary": summary,
            "responses": {"default": {"$ref": "#/components/responses/Error"}},
        });
        let mut operation = Self { json, schemas };
        for name in path.split('/').filter_map(|it| it.strip_prefix('{')?.strip_suffix('}')) {
            operation.parameter(name, "path", true, &json!({"type": "string"}));
        }
        operation
    }

    fn parameter(&mut self, name: &str, place: &str, required: bool, schema: &Value) {
        let parameter = json!({"name": name, "in": place, "required": required, "schema": schema});
        match &mut self.json["parameters"] {
            Value::Array(parameters) => parameters.push(parameter),
            none => *none = json!([parameter]),
        }
    }

    fn answer<T: JsonSchema>(&mut self, media_type: &str, description: &str) {
        let content = json!({media_type: {"schema": self.schemas.answers.subschema_for::<T>()}});
        self.json["responses"]["200"] = json!({"description": description, "content": content});
    }
}

/// A type that a handler takes or returns. A handler with any other does not compile as a route.
pub trait Part {
    fn describe(_: &mut Operation<'_>) {}
}

impl<S> Part for axum::extract::State<S> {}
impl<T> Part for axum::Extension<T> {}
impl Part for axum::http::HeaderMap {}
impl<T> Part for Path<T> {}
impl Part for User {}

impl Part for Admin {
    fn describe(operation: &mut Operation<'_>) {
        operation.json["security"] = json!([{"key": ["admin"]}]);
        operation.json["description"] = "For admins only.".into();
    }
}

impl<T: JsonSchema> Part for Query<T> {
    fn describe(operation: &mut Operation<'_>) {
        let schema = operation.schemas.requests.subschema_for::<T>().to_value();
        for (name, member) in schema["properties"].as_object().into_iter().flatten() {
            let required =
                schema["required"].as_array().is_some_and(|it| it.contains(&json!(name)));
            operation.parameter(name, "query", required, member);
        }
    }
}

impl<T: JsonSchema> Part for Body<T> {
    fn describe(operation: &mut Operation<'_>) {
        let schema = operation.schemas.requests.subschema_for::<T>();
        operation.json["requestBody"] =
            json!({"required": true, "content": {"application/json": {"schema": schema}}});
    }
}

impl<T: JsonSchema> Part for Json<T> {
    fn describe(operation: &mut Operation<'_>) {
        operation.answer::<T>("application/json", "Done.");
    }
}

impl<T: JsonSchema> Part for Events<T> {
    fn describe(operation: &mut Operation<'_>) {
        operation.answer::<T>("text/event-stream", "The schema is that of each event's data.");
    }
}

impl Part for McpAnswer {
    fn describe(operation: &mut Operation<'_>) {
        let message = json!({"schema": {"type": "object"}});
        operation.json["responses"]["200"] = json!({
            "description": "A JSON-RPC response or, if accepted, a stream that ends in one.",
            "content": {"application/json": message, "text/event-stream": message},
        });
    }
}

impl Part for Csv {
    fn describe(operation: &mut Operation<'_>) {
        operation.answer::<String>("text/csv", "A heading, then one line for each row.");
    }
}

impl<T: Part> Part for Result<T> {
    fn describe(operation: &mut Operation<'_>) {
        T::describe(operation);
    }
}

/// A handler whose arguments and answer are all [`Part`]s.
pub trait Signature<Arguments> {
    fn describe(operation: &mut Operation<'_>);
}

macro_rules! signatures {
    ($(($($argument:ident),+))+) => {$(
        impl<H, F, $($argument: Part),+> Signature<($($argument,)+)> for H
        where
            H: Fn($($argument),+) -> F,
            F: Future<Output: Part>,
        {
            fn describe(operation: &mut Operation<'_>) {
                $($argument::describe(operation);)+
                F::Output::describe(operation);
            }
        }
    )+};
}

signatures!((A)(A, B)(A, B, C)(A, B, C, D)(A, B, C, D, E));
