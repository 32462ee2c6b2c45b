//! The content of results that the gateway writes itself.

use wire::Object;

pub fn text_block(text: String) -> Object {
    Object::new().with("type", "text").with("text", text)
}
