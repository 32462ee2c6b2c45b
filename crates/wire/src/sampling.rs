//! Fits sampling to a peer from before 2025-11-25, for which a message holds one block of text, image
//! or (from 2025-03-26) audio.

use crate::{Json, Object, Revision};

/// A message of several blocks becomes several messages of the same role.
pub fn fit_request(client: Revision, params: &mut Object) {
    if client >= Revision::V2025_11_25 {
        return;
    }
    let Some(messages) = params.get("messages").and_then(|messages| messages.items()) else {
        return;
    };
    let split = |json: Json| match json.object().filter(|message| message.contains("content")) {
        Some(message) => (blocks(client, &message).into_iter())
            .map(|block| message.clone().with("content", block).into())
            .collect(),
        None => vec![json],
    };
    params.set("messages", Json::array(messages.into_iter().flat_map(split)));
}

/// An answer is one message, so several blocks become one text.
pub fn fit_result(server: Revision, result: Object) -> Object {
    if server >= Revision::V2025_11_25 || !result.contains("content") {
        return result;
    }
    let content = match &blocks(server, &result)[..] {
        [only] => only.clone(),
        many => text(many.iter().map(in_words).collect::<Vec<_>>().join("\n")),
    };
    result.with("content", content)
}

fn blocks(revision: Revision, message: &Object) -> Vec<Json> {
    let content = message.get("content").unwrap_or(Json::NULL);
    let fit = |block: Json| match block.object().unwrap_or_default().str("type").as_deref() {
        Some("text" | "image") => block,
        Some("audio") if revision >= Revision::V2025_03_26 => block,
        _ => text(in_words(&block)),
    };
    content.items().unwrap_or_else(|| vec![content]).into_iter().map(fit).collect()
}

fn in_words(block: &Json) -> String {
    let members = block.object().unwrap_or_default();
    let member = |key| members.str(key).unwrap_or_default();
    match &*member("type") {
        "text" => member("text").into_owned(),
        "image" | "audio" => {
            format!("[{} left out: the protocol revision cannot carry it]", member("mimeType"))
        }
        _ => block.to_string(),
    }
}

fn text(text: String) -> Json {
    Object::new().with("type", "text").with("text", text).into()
}
