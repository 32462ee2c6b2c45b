//! Replaces a result's text with its first part and a handle.

use wire::{Json, Object};

use super::page;
use crate::content::text_block;

/// Stands in a block whose text is all behind the handle, but which has more to say.
const ELSEWHERE: &str = "[…]";

/// A result's text is that of its text blocks, with a line feed between each two. `keep` is given all
/// of it. If that returns no handle, the result stays whole.
pub fn cut(result: &mut Object, size: usize, keep: impl FnOnce(&str) -> Option<String>) {
    if result.raw("content").is_some_and(|content| content.len() > size)
        && let Some(content) = result.get("content").and_then(|it| shortened(&it, size, keep))
    {
        result.set("content", content);
    }
}

fn shortened(
    content: &Json,
    size: usize,
    keep: impl FnOnce(&str) -> Option<String>,
) -> Option<Json> {
    let blocks = content.items()?;
    let (mut text, mut places) = (String::new(), Vec::with_capacity(blocks.len()));
    for block in &blocks {
        let start = text.len();
        let block = block.object().filter(|it| it.str("type").as_deref() == Some("text"));
        let own = block.and_then(|block| block.get("text")).filter(Json::is_string);
        if let Some(own) = &own {
            // Half a surrogate pair could not be given back as it came.
            text.push_str(&own.as_str()?);
            text.push('\n');
        }
        places.push(own.map(|_| start..text.len() - 1));
    }
    text.pop();
    if text.len() <= size {
        return None;
    }
    let (handle, end) = (keep(&text)?, page::end(&text, 0, size));
    let shown = blocks.into_iter().zip(places).filter_map(|(block, place)| {
        let Some(place) = place.filter(|place| place.end > end) else { return Some(block) };
        let block = block.object()?;
        match place.start < end {
            true => Some(block.with("text", &text[place.start..end]).into()),
            false => (block.len() > 2).then(|| block.with("text", ELSEWHERE).into()),
        }
    });
    let note = page::note(&handle, 0, end, text.len());
    Some(Json::array(shown.chain([text_block(note).into()])))
}
