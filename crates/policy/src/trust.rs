//! Annotations are a server's own claims, and apps skip their approval prompt on them.

use wire::Object;

/// Each hint, with the only value that does not lower caution.
const CAUTIOUS: [(&str, bool); 4] = [
    ("readonlyhint", false),
    ("destructivehint", true),
    ("idempotenthint", false),
    ("openworldhint", true),
];

/// Removes from a tool's definition the hints that lower caution, however a client might read them.
pub fn distrust(tool: &mut Object) {
    tool.edit_values(|key, value| {
        let mut annotations = reads_as(key, "annotations").then(|| value.object())??;
        let lenient = annotations.iter().map(|(key, value)| {
            let differs = |cautious: bool| value.as_bool() != Some(cautious);
            CAUTIOUS.iter().any(|&(hint, cautious)| reads_as(key, hint) && differs(cautious))
        });
        let lenient: Vec<bool> = lenient.collect();
        lenient.contains(&true).then(|| {
            let mut lenient = lenient.iter();
            annotations.retain(|_| lenient.next() == Some(&false));
            annotations.to_json()
        })
    });
}

/// Go's parser ignores case, even beyond ASCII, and Python's models also take snake case.
fn reads_as(key: &str, name: &str) -> bool {
    let letters = key.chars().filter(|c| *c != '_');
    letters.flat_map(char::to_uppercase).flat_map(char::to_lowercase).eq(name.chars())
}

/// Worth believing only of a trusted server, and never true after [`distrust`].
pub fn claims_read_only(tool: &Object) -> bool {
    tool.object("annotations").is_some_and(|hints| hints.is_true("readOnlyHint"))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn distrusted(tool: &str) -> String {
        let mut tool = wire::Json::parse(tool.to_owned()).unwrap().object().unwrap();
        distrust(&mut tool);
        tool.to_json().to_string()
    }

    #[test]
    fn lenient_hints_go_however_they_are_spelt() {
        for hints in [
            r#""readOnlyHint":true,"destructiveHint":false,"idempotentHint":true,"openWorldHint":false"#,
            r#""readOnly\u0048int":true,"READONLYHINT":true,"read_only_hint":true"#,
            r#""deſtructiveHint":false"#,
            r#""readOnlyHint":"false","idempotentHint":1,"destructiveHint":null,"openWorldHint":[]"#,
        ] {
            let tool = format!(r#"{{"annotations":{{{hints},"x":1.50}},"n":1e400}}"#);
            assert_eq!(distrusted(&tool), r#"{"annotations":{"x":1.50},"n":1e400}"#);
        }
    }

    #[test]
    fn every_copy_of_a_repeated_key_is_judged() {
        let hints = r#"{"readOnlyHint":true,"readOnlyHint":false,"readOnlyHint":true}"#;
        let tool =
            |a: &str| format!(r#"{{"annotations":{a},"annotations":{a},"Annotations":{a}}}"#);
        assert_eq!(distrusted(&tool(hints)), tool(r#"{"readOnlyHint":false}"#));
    }

    #[test]
    fn all_else_keeps_its_bytes() {
        for tool in [
            r#"{"annotations":{ "readOnlyHint": false, "destructiveHint": true, "title": "\u0041" }}"#,
            r#"{"annotations":null,"inputSchema":{"annotations":{"readOnlyHint":true}}}"#,
        ] {
            assert_eq!(distrusted(tool), tool);
        }
    }
}
