//! Log lines on stderr. They carry servers' and clients' text, which must stay text.

use std::{
    env,
    fmt::{self, Write},
    io::{self, IsTerminal},
};

use tracing::{Subscriber, field::Field};
use tracing_subscriber::{
    EnvFilter,
    field::MakeExt,
    fmt::{
        MakeWriter,
        format::{Writer, debug_fn},
    },
};

/// Starts logging as `TRUNKLINE_LOG` says: a level, or directives such as `trunkline_servers=debug`.
/// A second call does nothing.
pub fn init_logs() {
    let directives = env::var("TRUNKLINE_LOG").unwrap_or_default();
    let colour = io::stderr().is_terminal() && env::var_os("NO_COLOR").is_none_or(|v| v.is_empty());
    let _ = tracing::subscriber::set_global_default(subscriber(&directives, colour, io::stderr));
}

fn subscriber<W>(directives: &str, colour: bool, writer: W) -> impl Subscriber + use<W>
where
    W: for<'a> MakeWriter<'a> + Send + Sync + 'static,
{
    tracing_subscriber::fmt()
        // Reporting a failed write on a closed stderr would panic.
        .log_internal_errors(false)
        .with_env_filter(EnvFilter::builder().parse_lossy(format!("info,rmcp=off,{directives}")))
        .with_writer(writer)
        .with_ansi(colour)
        .with_target(false)
        .fmt_fields(debug_fn(write_field).delimited(" "))
        .finish()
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
            // Unicode's own line breaks, and the marks that reorder a line.
            let rearranges = matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
            if c.is_control() || rearranges {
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
        let (mut reader, writer) = io::pipe().unwrap();
        tracing::subscriber::with_default(subscriber(directives, false, Mutex::new(writer)), log);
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
