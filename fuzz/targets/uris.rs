//! URI templates, which must match whatever they expand to.

#![no_main]

// By path, so that fuzzing needs no build of the whole gateway.
#[path = "../../crates/gateway/src/catalogue/template.rs"]
mod template;

use template::Pattern;

libfuzzer_sys::fuzz_target!(|text: &str| {
    let (template, value) = text.split_once('\n').unwrap_or((text, ""));
    let pattern = Pattern::new(template);
    if pattern.matches(value) {
        assert!(value.starts_with(pattern.start()));
    }
    // Well formed: no brace but those of the expressions.
    if !template.replace("{x}", "").contains(['{', '}']) {
        let uri = template.replace("{x}", value);
        assert!(pattern.matches(&uri));
        assert!(pattern.overlaps(&Pattern::below(&uri)));
    }
    assert!(Pattern::below(template).matches(&format!("{template}/{value}")));
});
