//! What commands print. Text from servers and users is escaped, so that it cannot act on a terminal.

use std::io::{self, IsTerminal, Write};

use comfy_table::{ContentArrangement, Table, presets};
use serde::Serialize;

use crate::error::Error;

/// The `--json` flag of every command that prints data.
#[derive(clap::Args, Clone, Copy)]
pub struct Format {
    /// Print JSON
    #[arg(long)]
    pub json: bool,
}

/// Controls, and the invisible characters that hide or reorder what stands beside them.
fn acts(character: char) -> bool {
    character.is_control()
        || matches!(
            character,
            '\u{61c}' | '\u{200b}' | '\u{200e}' | '\u{200f}' | '\u{2028}'..='\u{202e}'
                | '\u{2060}'..='\u{2069}' | '\u{feff}' | '\u{e0000}'..='\u{e007f}'
        )
}

fn replace(text: &str, kept: &[char], spell: impl Fn(char, &mut String)) -> String {
    let mut out = String::with_capacity(text.len());
    for character in text.chars() {
        if acts(character) && !kept.contains(&character) {
            spell(character, &mut out);
        } else {
            out.push(character);
        }
    }
    out
}

/// For text that must stay on one line.
pub fn escape(text: &str) -> String {
    replace(text, &[], |character, out| out.extend(character.escape_default()))
}

/// As [`escape`], but keeps line breaks and tabs.
pub fn escape_lines(text: &str) -> String {
    let text = text.replace("\r\n", "\n");
    replace(&text, &['\n', '\t'], |character, out| out.extend(character.escape_default()))
}

/// Writes to stdout as it is. A reader that has left ends the command quietly.
pub fn raw(bytes: &[u8]) -> Result<(), Error> {
    let mut stdout = io::stdout().lock();
    stdout.write_all(bytes).and_then(|()| stdout.flush()).map_err(|error| match error.kind() {
        io::ErrorKind::BrokenPipe => Error::ClosedPipe,
        _ => Error::io("write the output")(error),
    })
}

/// Prints lines, escaped.
pub fn print(text: &str) -> Result<(), Error> {
    raw((escape_lines(text) + "\n").as_bytes())
}

/// Prints lines to stderr, escaped.
pub fn note(text: &str) {
    let _ = writeln!(io::stderr(), "{}", escape_lines(text));
}

/// Asks whether to do what `verb` says.
pub fn confirm(verb: &str) -> Result<bool, Error> {
    if !io::stdin().is_terminal() || !io::stderr().is_terminal() {
        let verb = verb.to_lowercase();
        return Err(Error::Usage(format!("there is no terminal to ask on; {verb} with --yes")));
    }
    let mut answer = String::new();
    write!(io::stderr(), "{verb}? [y/N] ")
        .and_then(|()| io::stdin().read_line(&mut answer))
        .map_err(Error::io("ask"))?;
    Ok(matches!(answer.trim().to_lowercase().as_str(), "y" | "yes"))
}

/// Prints one value on one line.
pub fn json(value: &impl Serialize) -> Result<(), Error> {
    json_text(&wire::Json::of(value))
}

/// As [`json`], keeping the order of members and the spelling of numbers.
pub fn json_text(value: &wire::Json) -> Result<(), Error> {
    // In valid JSON these three stand only between tokens, and all the others only in strings.
    let line = value.text().replace(['\n', '\r', '\t'], " ");
    let line = replace(&line, &[], |character, out| {
        let mut units = [0; 2];
        out.extend(character.encode_utf16(&mut units).iter().map(|unit| format!("\\u{unit:04x}")));
    });
    raw((line + "\n").as_bytes())
}

/// Prints a table, each cell escaped. It is wrapped to fit a terminal, but never in a pipe.
pub fn table<const N: usize>(
    header: [&str; N],
    rows: impl IntoIterator<Item = [String; N]>,
) -> Result<(), Error> {
    let mut table = Table::new();
    table.load_preset(presets::NOTHING).set_header(header);
    table.set_content_arrangement(ContentArrangement::Dynamic);
    table.add_rows(rows.into_iter().map(|row| row.map(|cell| escape(&cell))));
    for column in table.column_iter_mut() {
        column.set_padding((0, 2));
    }
    print(&table.trim_fmt())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn controls_and_reordering_marks_are_spelled_out() {
        assert_eq!(escape("é\x1b[2J\u{9b}\u{202e}\r\n"), r"é\u{1b}[2J\u{9b}\u{202e}\r\n");
    }

    #[test]
    fn lines_keep_their_breaks_but_cannot_overwrite_each_other() {
        assert_eq!(escape_lines("a\r\n\tb\rc"), "a\n\tb\\rc");
    }
}
