//! Log lines on stderr. They carry servers' and clients' text, which must stay text.

mod json;

use std::{
    env,
    fmt::{self, Write},
    io::{self, IsTerminal},
};

use tracing::{Dispatch, field::Field};
use tracing_subscriber::{
    EnvFilter,
    field::MakeExt,
    fmt::{
        MakeWriter,
        format::{Writer, debug_fn},
    },
};

use self::json::JsonLines;
use crate::SettingError;

const FORMAT: &str = "TRUNKLINE_LOG_FORMAT";

#[derive(Clone, Copy)]
enum Format {
    Text { colour: bool },
    Json,
}

/// Starts logging as `TRUNKLINE_LOG` says: a level, or directives such as `trunkline_servers=debug`.
/// A second call does nothing.
pub fn init_logs() -> Result<(), SettingError> {
    let directives = env::var("TRUNKLINE_LOG").unwrap_or_default();
    let colour = io::stderr().is_terminal() && env::var_os("NO_COLOR").is_none_or(|v| v.is_empty());
    let format = match env::var(FORMAT).unwrap_or_default().as_str() {
        "" | "text" => Format::Text { colour },
        "json" => Format::Json,
        other => {
            let (name, value, wanted) = (FORMAT.into(), other.into(), "text or json".into());
            return Err(SettingError::Unsupported { name, value, wanted });
        }
    };
    let _ = tracing::dispatcher::set_global_default(dispatch(&directives, format, io::stderr));
    Ok(())
}

fn dispatch<W>(directives: &str, format: Format, writer: W) -> Dispatch
where
    W: for<'a> MakeWriter<'a> + Send + Sync + 'static,
{
    let lines = tracing_subscriber::fmt()
        // Reporting a failed write on a closed stderr would panic.
        .log_internal_errors(false)
        .with_env_filter(EnvFilter::builder().parse_lossy(format!("info,rmcp=off,{directives}")))
        .with_writer(writer);
    match format {
        Format::Text { colour } => {
            let fields = debug_fn(write_field).delimited(" ");
            lines.with_ansi(colour).with_target(false).fmt_fields(fields).finish().into()
        }
        Format::Json => lines.fmt_fields(JsonLines).event_format(JsonLines).finish().into(),
    }
}

/// Control characters, Unicode's own line breaks, and the marks that reorder a line.
fn is_unruly(c: char) -> bool {
    c.is_control() || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

fn write_field(out: &mut Writer<'_>, field: &Field, value: &dyn fmt::Debug) -> fmt::Result {
    let value = format!("{value:?}");
    let value = crate::secrets::redact(&value);
    match field.name() {
        "message" => write!(Escaped(out), "{value}"),
        name => write!(Escaped(out), "{name}={value}"),
    }
}

struct Escaped<W>(W);

impl<W: Write> Write for Escaped<W> {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        text.chars().try_for_each(|c| {
            if is_unruly(c) {
                write!(self.0, "{}", c.escape_default())
            } else {
                self.0.write_char(c)
            }
        })
    }
}

#[cfg(test)]
mod tests {
    use std::{io::Read, sync::Mutex};

    use tracing::{debug, error, info, info_span};

    use super::*;

    fn logged(directives: &str, log: impl FnOnce()) -> String {
        logged_as(Format::Text { colour: false }, directives, log)
    }

    fn logged_as(format: Format, directives: &str, log: impl FnOnce()) -> String {
        let (mut reader, writer) = io::pipe().unwrap();
        tracing::dispatcher::with_default(&dispatch(directives, format, Mutex::new(writer)), log);
        let mut text = String::new();
        reader.read_to_string(&mut text).unwrap();
        text
    }

    #[test]
    fn outside_text_cannot_forge_a_line_or_act_on_a_terminal() {
        let text = "é\r\n\u{1b}[2J\u{9b}\u{202e}";
        let line = logged("", || info_span!("call", %text).in_scope(|| info!(%text, "{text}")));
        assert_eq!(line.matches(r"é\r\n\u{1b}[2J\u{9b}\u{202e}").count(), 3, "{line}");
        assert!(!line.trim_end().contains(char::is_control), "{line}");
    }

    #[test]
    fn a_json_line_is_flat_typed_redacted_and_harmless() {
        crate::secrets::hold([r#"op"en\sesame"#.to_owned(), "86753090".to_owned()]);
        let (text, secret) = ("é\"\r\n\u{1b}[2J\u{9b}\u{202e}", r#"op"en\sesame"#);
        let line = logged_as(Format::Json, "", || {
            let _span = info_span!("server", name = "git", outer = secret).entered();
            info!(text, count = 3, pin = 86_753_090, secret, quoted = ?secret, "saw {secret}");
        });
        assert!(!line.trim_end().contains(is_unruly), "{line}");
        let line = wire::Json::parse(line).unwrap().object().unwrap();
        for (key, value) in [
            ("level", "info"),
            ("message", "saw [redacted]"),
            ("server", "git"),
            ("text", text),
            ("outer", "[redacted]"),
            ("secret", "[redacted]"),
            ("pin", "[redacted]"),
            ("quoted", "\"[redacted]\""),
        ] {
            assert_eq!(line.str(key).as_deref(), Some(value), "{key}");
        }
        assert_eq!(line.get("count").unwrap().as_i64(), Some(3));
    }

    #[test]
    fn the_level_is_info_and_rmcp_is_quiet_unless_asked() {
        let log = || {
            debug!("one");
            info!("two");
            error!(target: "rmcp::service", "three");
        };
        for (directives, lines) in [("", 1), ("warn", 0), ("debug", 2), ("debug,rmcp=info", 3)] {
            assert_eq!(logged(directives, log).lines().count(), lines, "{directives}");
        }
    }
}
