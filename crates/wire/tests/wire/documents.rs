//! JSON as text, in all the spellings that a serialiser would never choose.

use proptest::{
    collection::vec,
    prelude::{Strategy, any, prop_oneof},
    sample::{Index, select},
};

fn padded(text: impl Strategy<Value = String>) -> impl Strategy<Value = String> {
    let space = || select(&["", "", "", " ", "\n", "\r\n\t"][..]);
    (space(), text, space()).prop_map(|(before, text, after)| format!("{before}{text}{after}"))
}

/// Drawn from few pieces, so that keys repeat, also under different spellings.
pub fn string() -> impl Strategy<Value = String> {
    const PIECES: &[&str] = &[
        "a",
        r"\u0061",
        "b",
        "é",
        "😀",
        r"\ud83d\ude00",
        r#"\""#,
        r"\\",
        r"\/",
        r"\n",
        "}",
        "]",
        ",",
        ":",
        "\u{7f}",
        "eight ch",
    ];
    let pieces = prop_oneof![vec(select(PIECES), 0..2), vec(select(PIECES), 0..8)];
    pieces.prop_map(|pieces| format!("\"{}\"", pieces.concat()))
}

fn object_of(value: impl Strategy<Value = String>) -> impl Strategy<Value = String> {
    let member = (padded(string()), value).prop_map(|(key, value)| format!("{key}:{value}"));
    vec(member, 0..5).prop_map(|members| format!("{{{}}}", members.join(",")))
}

pub fn value() -> impl Strategy<Value = String> {
    const ATOMS: &[&str] = &[
        "null",
        "true",
        "false",
        "0",
        "-0",
        "12",
        "1.50",
        "-1e+2",
        "0.1E-7",
        "[ ]",
        "{ }",
        "123456789012345678901234567890",
    ];
    let leaf = padded(prop_oneof![select(ATOMS).prop_map(String::from), string()]);
    leaf.prop_recursive(4, 24, 4, |inner| {
        let array = vec(inner.clone(), 0..4).prop_map(|items| format!("[{}]", items.join(",")));
        padded(prop_oneof![array, object_of(inner)])
    })
}

pub fn object() -> impl Strategy<Value = String> {
    object_of(value())
}

/// Long enough for the scanner's vector path, with escapes across the edges of its blocks.
fn long_string() -> impl Strategy<Value = String> {
    let piece = (string(), 1..12_usize).prop_map(|(text, n)| text[1..text.len() - 1].repeat(n));
    vec(piece, 4..24).prop_map(|pieces| format!("\"{}\"", pieces.concat()))
}

/// A document with a few bytes added, removed or replaced.
pub fn damaged() -> impl Strategy<Value = Vec<u8>> {
    let byte = prop_oneof![select(&b"\"\\{}[],:.-+eE0u \n\x0c\0"[..]), any::<u8>()];
    let edit = (any::<Index>(), 0..2_usize, vec(byte, 0..2));
    (prop_oneof![value(), long_string()], vec(edit, 0..3)).prop_map(|(text, edits)| {
        let mut text = text.into_bytes();
        for (place, removed, added) in edits {
            let start = place.index(text.len() + 1);
            text.splice(start..text.len().min(start + removed), added);
        }
        text
    })
}
