//! Fits an elicitation form to a client from before 2025-11-25.

use wire::{Json, Object, Revision};

/// Such a client has no field for a choice of several. An optional one is left out; for a required
/// one, the error is its name.
pub fn fit(client: Revision, params: &mut Object) -> Result<(), String> {
    let schema = params.object("requestedSchema").filter(|_| client < Revision::V2025_11_25);
    let Some(schema) = schema else { return Ok(()) };
    let required = schema.get("required").and_then(|names| names.items()).unwrap_or_default();
    let mut fields = Vec::new();
    for (name, json) in schema.object("properties").unwrap_or_default().iter() {
        let field = json.object().unwrap_or_default();
        if field.str("type").as_deref() != Some("array") {
            fields.push((name.to_owned(), with_enum_names(field).unwrap_or(json)));
        } else if required.iter().any(|required| required.as_str().as_deref() == Some(name)) {
            return Err(name.to_owned());
        }
    }
    params.set("requestedSchema", schema.with("properties", Object::from_iter(fields)));
    Ok(())
}

/// The older spelling of a choice whose options have titles.
fn with_enum_names(mut field: Object) -> Option<Json> {
    let options = field.remove("oneOf")?.items()?;
    let column = |key| options.iter().map(|option| option.at(&[key])).collect::<Option<Vec<_>>>();
    field.set("enum", Json::array(column("const")?));
    if let Some(titles) = column("title") {
        field.set("enumNames", Json::array(titles));
    }
    Some(field.into())
}
