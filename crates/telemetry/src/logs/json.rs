//! One flat JSON object a line.

use std::fmt::{self, Write};

use tracing::{
    Event, Subscriber,
    field::{Field, Visit},
};
use tracing_subscriber::{
    field::RecordFields,
    fmt::{
        FmtContext, FormatEvent, FormatFields, FormattedFields,
        format::Writer,
        time::{FormatTime, SystemTime},
    },
    registry::{LookupSpan, Scope},
};
use wire::{Json, Object};

use crate::secrets::redact;

pub(super) struct JsonLines;

impl<S: Subscriber + for<'a> LookupSpan<'a>> FormatEvent<S, Self> for JsonLines {
    fn format_event(
        &self,
        context: &FmtContext<'_, S, Self>,
        mut out: Writer<'_>,
        event: &Event<'_>,
    ) -> fmt::Result {
        let mut time = String::new();
        SystemTime.format_time(&mut Writer::new(&mut time))?;
        let level = event.metadata().level().as_str().to_lowercase();
        let mut line = Members(Object::new().with("time", time).with("level", level));
        for span in context.event_scope().into_iter().flat_map(Scope::from_root) {
            let extensions = span.extensions();
            let stored = extensions.get::<FormattedFields<Self>>();
            let fields = stored.and_then(|it| Json::parse(it.fields.clone()).ok()?.object());
            for (key, value) in fields.iter().flat_map(Object::iter) {
                // `server{name=git}` reads as `"server":"git"`, like the lines outside a span.
                line.0.insert(if key == "name" { span.name() } else { key }, value);
            }
        }
        event.record(&mut line);
        // JSON lets some characters stand that act on a terminal.
        for c in line.0.to_json().text().chars() {
            match super::is_unruly(c) {
                true => write!(out, "\\u{:04x}", u32::from(c))?,
                false => out.write_char(c)?,
            }
        }
        writeln!(out)
    }
}

/// Keeps a span's fields, for the lines within it.
impl<'w> FormatFields<'w> for JsonLines {
    fn format_fields<R: RecordFields>(&self, mut out: Writer<'w>, fields: R) -> fmt::Result {
        let mut members = Members(Object::new());
        fields.record(&mut members);
        Write::write_str(&mut out, members.0.to_json().text())
    }
}

struct Members(Object);

impl Members {
    /// Keeps its type, unless it is a secret.
    fn add_plain(&mut self, field: &Field, value: Json) {
        let redacted = redact(value.text());
        let kept = if redacted == value.text() { value.clone() } else { Json::from(&*redacted) };
        self.0.set(field.name(), kept);
    }
}

impl Visit for Members {
    fn record_str(&mut self, field: &Field, value: &str) {
        self.0.set(field.name(), &*redact(value));
    }

    fn record_debug(&mut self, field: &Field, value: &dyn fmt::Debug) {
        self.record_str(field, &format!("{value:?}"));
    }

    fn record_bool(&mut self, field: &Field, value: bool) {
        self.add_plain(field, Json::of(&value));
    }

    fn record_i64(&mut self, field: &Field, value: i64) {
        self.add_plain(field, Json::of(&value));
    }

    fn record_u64(&mut self, field: &Field, value: u64) {
        self.add_plain(field, Json::of(&value));
    }
}
