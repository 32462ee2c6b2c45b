//! Fits what a newer server says to what an older client can parse.

use wire::{Json, Object, Revision, method};

use crate::content::text_block;

/// Before 2026-07-28 structured content is an object, so a schema for anything else cannot stay.
pub fn definition(definition: &mut Object) {
    if definition
        .object("outputSchema")
        .is_some_and(|schema| schema.str("type").as_deref() != Some("object"))
    {
        definition.remove("outputSchema");
    }
}

pub fn result(revision: Revision, method: &str, mut result: Object) -> Object {
    let blocks: &[_] = match method {
        method::CALL_TOOL => &["content"],
        method::GET_PROMPT => &["messages", "content"],
        _ => return result,
    };
    if result.raw("structuredContent").is_some_and(|value| !value.starts_with(b"{")) {
        match result.get("structuredContent").filter(|value| !value.is_null()) {
            Some(value) => result.set("structuredContent", Object::new().with("result", value)),
            None => drop(result.remove("structuredContent")),
        }
    }
    let has = |block_type: &[u8]| result.mentions(blocks[0], block_type);
    if revision < Revision::V2025_06_18 && (has(br#""resource_link""#) || has(br#""audio""#)) {
        result.edit_at(blocks, &mut |block| as_text(revision, &block.object()?));
    }
    result
}

fn as_text(revision: Revision, block: &Object) -> Option<Json> {
    let member = |key| block.str(key).unwrap_or_default();
    let text = match &*member("type") {
        "resource_link" => {
            let link = format!("Resource {:?}: {}", member("name"), member("uri"));
            block
                .str("description")
                .map_or(link.clone(), |description| format!("{link}\n{description}"))
        }
        "audio" if revision < Revision::V2025_03_26 => {
            format!(
                "[Audio ({}) left out: protocol revision {revision} cannot carry it]",
                member("mimeType")
            )
        }
        _ => return None,
    };
    let mut text = text_block(text);
    if let Some(annotations) = block.get("annotations") {
        text.set("annotations", annotations);
    }
    Some(text.into())
}
