//! The parameters of a `Bearer` challenge (RFC 6750).

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Challenge {
    pub metadata: Option<String>,
    pub scopes: Vec<String>,
    pub lacks_scope: bool,
}

impl Challenge {
    pub fn parse(mut text: &str) -> Self {
        let mut challenge = Self::default();
        while let Some((before, after)) = text.split_once('=') {
            let name = before.trim_end().rsplit([' ', ',']).next().unwrap_or_default();
            let value;
            (value, text) = take_value(after.trim_start());
            match &*name.to_ascii_lowercase() {
                "resource_metadata" => challenge.metadata = Some(value),
                "scope" => challenge.scopes = value.split_whitespace().map(Into::into).collect(),
                "error" => challenge.lacks_scope = value == "insufficient_scope",
                _ => {}
            }
        }
        challenge
    }
}

/// A quoted string or a bare word, and what follows it.
fn take_value(text: &str) -> (String, &str) {
    let Some(quoted) = text.strip_prefix('"') else {
        let (value, rest) = text.split_once([',', ' ']).unwrap_or((text, ""));
        return (value.into(), rest);
    };
    let (mut value, mut chars) = (String::new(), quoted.chars());
    while let Some(next) = chars.next().filter(|next| *next != '"') {
        value.extend(if next == '\\' { chars.next() } else { Some(next) });
    }
    (value, chars.as_str())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_parameter_inside_another_is_text() {
        let text = r#"error=insufficient_scope,Scope="a b", error_description="say \"scope=c\"", resource_metadata = "https://x.test/m?a=b""#;
        let (metadata, scopes) =
            (Some("https://x.test/m?a=b".into()), vec!["a".into(), "b".into()]);
        assert_eq!(Challenge::parse(text), Challenge { metadata, scopes, lacks_scope: true });
    }
}
