//! Spells a call so that what a person reads is what the server gets.

use wire::Json;

/// Deeper levels share this indentation, or the text would grow with the square of the depth.
const MAX_INDENT: usize = 6;

/// The same JSON in one layout, with numbers as they were written. Escapes are decoded, so that none
/// disguises a plain letter, and all that cannot be seen is escaped.
pub fn json(value: &Json) -> String {
    let (mut rest, mut out, mut depth) = (value.text(), String::new(), 0_usize);
    let mut previous = ' ';
    while let Some(next) = rest.chars().next() {
        let mut length = next.len_utf8();
        if !next.is_ascii_whitespace() {
            let (has_opened, closes) = (matches!(previous, '{' | '['), matches!(next, '}' | ']'));
            depth = (depth + usize::from(has_opened)).saturating_sub(usize::from(closes));
            if has_opened != closes || previous == ',' {
                out.push('\n');
                out.extend(std::iter::repeat_n("  ", depth.min(MAX_INDENT)));
            }
            match next {
                '"' if let Some((string, end)) = leading_string(rest) => {
                    out.extend(["\"", &text(&string), "\""]);
                    length = end;
                }
                ':' => out.push_str(": "),
                _ => out.push(next),
            }
            previous = next;
        }
        rest = &rest[length..];
    }
    out
}

fn leading_string(json: &str) -> Option<(String, usize)> {
    let mut values = serde_json::Deserializer::from_str(json).into_iter();
    Some((values.next()?.ok()?, values.byte_offset()))
}

/// The inside of a JSON string.
pub fn text(text: &str) -> String {
    let mut out = String::with_capacity(text.len());
    for character in text.chars() {
        match character {
            '"' | '\\' | '\n' | '\r' | '\t' => out.extend(character.escape_default()),
            _ if is_hidden(character) => {
                let mut units = [0; 2];
                let units = character.encode_utf16(&mut units).iter();
                out.extend(units.map(|unit| format!("\\u{unit:04x}")));
            }
            _ => out.push(character),
        }
    }
    out
}

fn is_hidden(character: char) -> bool {
    match character {
        ' '..='~' => false,
        // Letters, marks and symbols that draw nothing.
        '\u{34f}' | '\u{115f}' | '\u{1160}' | '\u{17b4}' | '\u{17b5}' | '\u{2800}' | '\u{3164}' => {
            true
        }
        '\u{180b}'..='\u{180f}' | '\u{fe00}'..='\u{fe0f}' | '\u{ffa0}' | '\u{e0000}'.. => true,
        // Controls, formats, odd spaces and unassigned points. After a letter, an accent is not escaped.
        _ => String::from_iter(['a', character]).escape_debug().nth(1) == Some('\\'),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn layout_and_escapes_disguise_nothing_and_numbers_stay() {
        let sent = "{\"a\":\n\n\n\"\\u0072m \\\"{,\",\"b\":[ ],\"c\":[1.0,{\"d\":12345678901234567890123}]}";
        let shown = "{\n  \"a\": \"rm \\\"{,\",\n  \"b\": [],\n  \"c\": [\n    1.0,\n    {\n      \
                     \"d\": 12345678901234567890123\n    }\n  ]\n}";
        assert_eq!(json(&Json::from_static(sent)), shown);
    }

    #[test]
    fn what_cannot_be_seen_is_spelt_out_and_other_scripts_are_not() {
        let hidden = "\u{202e}\u{200b}\u{a0}\u{1b}\u{3164}\u{fe0f}\u{e0041}\n";
        assert_eq!(text(hidden), r"\u202e\u200b\u00a0\u001b\u3164\ufe0f\udb40\udc41\n");
        assert_eq!(text("it's हिन्दी, 日本語, é 🙂"), "it's हिन्दी, 日本語, é 🙂");
    }
}
