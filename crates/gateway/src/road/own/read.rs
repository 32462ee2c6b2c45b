//! `read_result`.

use std::time::{Duration, Instant};

use wire::{Json, Object};

use super::{Mistake, OwnCall, text_block};
use crate::{
    control::on_disk,
    results::{Pattern, grep::grep, page},
};

/// How long one search may run.
const PATIENCE: Duration = Duration::from_secs(1);

impl OwnCall {
    pub(super) async fn read_result(&self, arguments: &Object) -> Result<Object, Mistake> {
        let wrong = |why: &str| Mistake::Arguments(why.into());
        let unknown = || {
            let why = "Unknown handle. If it has expired, the tool that gave it must run again.";
            Mistake::Other(why.into())
        };
        // Some models fill every optional argument.
        let given = |key| arguments.get(key).filter(|it| !it.is_null() && it.text() != r#""""#);
        let handle = arguments.str("handle").ok_or_else(|| wrong("handle must be a string"))?;
        let (gateway, caller) = (&self.gateway, &self.caller);
        let size = gateway.catalogue(caller).max_result().ok_or_else(unknown)?;
        let kept = gateway.results.find(caller, &handle, &gateway.config().limits);
        let (text, turn) = kept.ok_or_else(unknown)?;
        let total = text.len();
        let offset = given("offset").map_or(Some(0.0), |offset| offset.as_f64());
        let offset = (offset.filter(|it| (0.0..=total as f64).contains(it)))
            .ok_or_else(|| wrong(&format!("offset must be a number from 0 to {total}")))?;
        let start = text.floor_char_boundary(offset as usize);
        let Some(pattern) = given("pattern") else {
            let end = page::end(&text, start, size);
            return Ok(noted(text[start..end].into(), page::note(&handle, start, end, total)));
        };
        let pattern = pattern.as_str().map(String::from);
        let pattern = pattern.ok_or_else(|| wrong("pattern must be a string"))?;
        let turn = turn.lock_owned().await;
        let search = on_disk(move || {
            let _turn = turn;
            Pattern::new(&pattern)
                .map(|mut it| grep(&text, &mut it, start, size, Instant::now() + PATIENCE))
        });
        let found = search.await.map_err(Mistake::Other)?;
        let note = found.note(start, total);
        Ok(noted(found.lines, note))
    }
}

/// Some models' APIs refuse an empty block.
fn noted(text: String, note: String) -> Object {
    let texts = [text, note].into_iter().filter(|text| !text.is_empty());
    Object::new().with("content", Json::array(texts.map(text_block)))
}
