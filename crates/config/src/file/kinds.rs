//! The kinds of value: how each is read, and how errors and the schema describe it.

use std::{net::SocketAddr, num::NonZeroUsize, time::Duration};

use schemars::{Schema, json_schema};
use secrecy::SecretString;
use serde_json::{Value, json};
use url::Url;
use wire::Revision;

use crate::{HttpTransport, Share, source::Quote};

pub(crate) trait Kind: Sized {
    /// What the reference calls it.
    const NAME: &str;
    /// Completes "expected ...".
    const EXPECTED: &str;
    const QUOTE: Quote = Quote::Shown;

    fn parse(text: &str) -> Option<Self>;

    fn schema() -> Schema {
        json_schema!({ "title": Self::NAME, "type": "string" })
    }
}

fn or_variable(name: &str, schema: Value) -> Schema {
    json_schema!({ "title": name, "anyOf": [schema, { "type": "string", "pattern": r"\$\{" }] })
}

pub(super) fn one_of(words: &[&str]) -> Schema {
    let quoted: Vec<_> = words.iter().map(|word| format!("`{word}`")).collect();
    or_variable(&quoted.join(", "), json!({ "enum": words }))
}

impl Kind for String {
    const NAME: &str = "string";
    const EXPECTED: &str = "a string, without NUL";
    const QUOTE: Quote = Quote::Masked;

    fn parse(text: &str) -> Option<Self> {
        (!text.contains('\0')).then(|| text.into())
    }

    fn schema() -> Schema {
        json_schema!({ "title": Self::NAME, "type": ["string", "number", "boolean"] })
    }
}

impl Kind for bool {
    const NAME: &str = "boolean";
    const EXPECTED: &str = "true or false";

    fn parse(text: &str) -> Option<Self> {
        text.trim().to_lowercase().parse().ok()
    }

    fn schema() -> Schema {
        or_variable(Self::NAME, json!({ "type": "boolean" }))
    }
}

/// A whole number of at least `min`, and small enough to size a semaphore.
fn count(text: &str, min: u32) -> Option<usize> {
    let number = text.trim().replace('_', "").parse::<u32>().ok()?;
    (number >= min).then(|| number.try_into().ok())?
}

impl Kind for NonZeroUsize {
    const NAME: &str = "number";
    const EXPECTED: &str = "a whole number from 1 to 4294967295";

    fn parse(text: &str) -> Option<Self> {
        Self::new(count(text, 1)?)
    }

    fn schema() -> Schema {
        or_variable(Self::NAME, json!({ "type": "integer", "minimum": 1 }))
    }
}

pub(crate) struct NameLimit(pub usize);

impl Kind for NameLimit {
    const NAME: &str = "number";
    const EXPECTED: &str = "a whole number, at least 16";

    fn parse(text: &str) -> Option<Self> {
        count(text, 16).map(Self)
    }

    fn schema() -> Schema {
        or_variable(Self::NAME, json!({ "type": "integer", "minimum": 16 }))
    }
}

impl Kind for Duration {
    const NAME: &str = "duration";
    const EXPECTED: &str = r#"a duration with its unit, such as "30s" or "5m", from 1ms to 1year"#;

    fn parse(text: &str) -> Option<Self> {
        let allowed = Self::from_millis(1)..=Self::from_hours(366 * 24);
        crate::parse_duration(text).filter(|duration| allowed.contains(duration))
    }
}

/// How long records are kept. A law may ask for years, and `6m`, typed for months, would erase them.
pub(crate) struct Age(pub Duration);

impl Kind for Age {
    const NAME: &str = "duration";
    const EXPECTED: &str = r#"a duration such as "90days" or "6months", from 1day to 100years"#;

    fn parse(text: &str) -> Option<Self> {
        let allowed = Duration::from_hours(24)..=Duration::from_hours(100 * 366 * 24);
        crate::parse_duration(text).filter(|age| allowed.contains(age)).map(Self)
    }
}

pub(crate) struct Size(pub usize);

impl Kind for Size {
    const NAME: &str = "size";
    const EXPECTED: &str = r#"a size of at least 1KB, such as "32MiB""#;

    fn parse(text: &str) -> Option<Self> {
        let size: bytesize::ByteSize = text.trim().replace('_', "").parse().ok()?;
        let bytes = isize::try_from(size.as_u64()).ok()?;
        (bytes >= 1000).then_some(Self(bytes.unsigned_abs()))
    }

    fn schema() -> Schema {
        json_schema!({ "title": Self::NAME, "type": ["string", "integer"] })
    }
}

impl Kind for SocketAddr {
    const NAME: &str = "address";
    const EXPECTED: &str = r#"an IP address and a port, such as "127.0.0.1:8808" or "[::]:8808""#;

    fn parse(text: &str) -> Option<Self> {
        text.trim().replacen("localhost:", "127.0.0.1:", 1).parse().ok()
    }
}

impl Kind for Url {
    const NAME: &str = "URL";
    const EXPECTED: &str = "an http:// or https:// URL, without a user name or password";
    const QUOTE: Quote = Quote::Masked;

    fn parse(text: &str) -> Option<Self> {
        Url::parse(text).ok().filter(|url| {
            matches!(url.scheme(), "http" | "https") && !url.authority().contains('@')
        })
    }
}

pub(crate) struct Host(pub String);

impl Kind for Host {
    const NAME: &str = "host";
    const EXPECTED: &str = r#"a host with or without a port, such as "mcp.example.com"; no `*`"#;

    fn parse(text: &str) -> Option<Self> {
        let host: http::uri::Authority = text.trim().parse().ok()?;
        let is_plain = host.as_str() == host.host() || host.port().is_some();
        (is_plain && !text.contains(['*', '@'])).then(|| Self(host.as_str().to_lowercase()))
    }
}

pub(crate) struct Origin(pub String);

impl Kind for Origin {
    const NAME: &str = "origin";
    const EXPECTED: &str = r#"an origin, such as "https://app.example.com"; no path and no `*`"#;

    fn parse(text: &str) -> Option<Self> {
        // Not `Url::origin`, which has no text for an editor's or an extension's own scheme.
        let url = Url::parse(text).ok().filter(Url::has_host)?;
        let origin = format!("{}://{}", url.scheme(), url.authority());
        let is_bare = url.as_str().trim_end_matches('/') == origin;
        (is_bare && !origin.contains(['*', '@'])).then_some(Self(origin))
    }
}

pub(crate) struct FilePath(pub String);

impl Kind for FilePath {
    const NAME: &str = "path";
    const EXPECTED: &str = "a path that is not empty or a URL; write ${HOME} for `~`";
    const QUOTE: Quote = Quote::Masked;

    fn parse(text: &str) -> Option<Self> {
        let is_path = !text.starts_with('~') && !text.starts_with("file:") && !text.contains('\0');
        (is_path && !text.trim().is_empty()).then(|| Self(text.into()))
    }
}

/// A file or folder that the gateway itself reads. It may start with `~`.
pub(crate) struct Place(pub String);

impl Kind for Place {
    const NAME: &str = "path";
    const EXPECTED: &str = "a path that is not empty";

    fn parse(text: &str) -> Option<Self> {
        (!text.trim().is_empty() && !text.contains('\0')).then(|| Self(text.into()))
    }
}

/// A host, and perhaps a port.
pub(crate) struct Address(pub Url);

impl Kind for Address {
    const NAME: &str = "address";
    const EXPECTED: &str = "a host or host:port, such as 10.0.0.7:8080";

    fn parse(text: &str) -> Option<Self> {
        let text = text.parse::<std::net::Ipv6Addr>().map_or(text.into(), |ip| format!("[{ip}]"));
        let url = Url::parse(&format!("tcp://{text}")).ok()?;
        (url.has_host() && !text.contains(['/', '@', '?', '#'])).then_some(Self(url))
    }
}

pub(crate) struct Database(pub SecretString);

impl Kind for Database {
    const NAME: &str = "URL";
    const EXPECTED: &str = "a URL that starts with postgres://";
    const QUOTE: Quote = Quote::Masked;

    fn parse(text: &str) -> Option<Self> {
        let url = Url::parse(text).ok()?;
        matches!(url.scheme(), "postgres" | "postgresql").then(|| Self(url.as_str().into()))
    }
}

impl Kind for SecretString {
    const NAME: &str = "secret";
    const EXPECTED: &str = "at least 8 bytes, with no space or line break at either end";
    const QUOTE: Quote = Quote::Masked;

    fn parse(text: &str) -> Option<Self> {
        (text.len() >= 8 && text.trim() == text).then(|| text.into())
    }
}

pub(crate) struct UserName(pub String);

impl Kind for UserName {
    const NAME: &str = "string";
    const EXPECTED: &str = crate::USER_NAME;

    fn parse(text: &str) -> Option<Self> {
        crate::is_user_name(text).then(|| Self(text.into()))
    }
}

/// In milliseconds since 1970.
pub(crate) struct Time(pub i64);

impl Kind for Time {
    const NAME: &str = "time";
    const EXPECTED: &str =
        r#"a date or a time in UTC, such as "2030-01-31" or "2030-01-31T12:00:00Z""#;

    fn parse(text: &str) -> Option<Self> {
        crate::parse_time(text).map(Self)
    }
}

impl Kind for http::HeaderValue {
    const NAME: &str = "string";
    const EXPECTED: &str =
        "a header value in ASCII, without line breaks or other control characters";
    const QUOTE: Quote = Quote::Masked;

    fn parse(text: &str) -> Option<Self> {
        text.parse().ok()
    }

    fn schema() -> Schema {
        <String as Kind>::schema()
    }
}

impl Kind for Revision {
    const NAME: &str = "revision";
    const EXPECTED: &str = "2024-11-05, 2025-03-26, 2025-06-18, 2025-11-25 or 2026-07-28";

    fn parse(text: &str) -> Option<Self> {
        text.parse().ok()
    }

    fn schema() -> Schema {
        one_of(&Self::ALL.map(Self::as_str))
    }
}

/// A kind that is one of a few words.
pub(crate) trait Word: Copy + 'static {
    const WORDS: &[(&str, Self)];
    const LISTED: &str;
}

impl<W: Word> Kind for W {
    const NAME: &str = "word";
    const EXPECTED: &str = W::LISTED;

    fn parse(text: &str) -> Option<Self> {
        W::WORDS.iter().find(|(word, _)| word.eq_ignore_ascii_case(text.trim())).map(|word| word.1)
    }

    fn schema() -> Schema {
        one_of(&W::WORDS.iter().map(|word| word.0).collect::<Vec<_>>())
    }
}

impl Word for Share {
    const WORDS: &[(&str, Self)] = &[("user", Self::User), ("everyone", Self::Everyone)];
    const LISTED: &str = r#""user" or "everyone""#;
}

impl Word for policy::Pinning {
    const WORDS: &[(&str, Self)] =
        &[("on", Self::On), ("off", Self::Off), ("hold_new", Self::HoldNew)];
    const LISTED: &str = r#""on", "off" or "hold_new""#;
}

impl Word for HttpTransport {
    const WORDS: &[(&str, Self)] = &[("http", Self::Streamable), ("sse", Self::Sse)];
    const LISTED: &str = r#""http" or "sse""#;
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Question {
    Elicitation,
    Sampling,
    Roots,
}

impl Word for Question {
    const WORDS: &[(&str, Self)] =
        &[("elicitation", Self::Elicitation), ("sampling", Self::Sampling), ("roots", Self::Roots)];
    const LISTED: &str = r#""elicitation", "sampling" or "roots""#;
}

impl Kind for policy::TextPattern {
    const NAME: &str = "regular expression";
    const EXPECTED: &str =
        "a regular expression that does not match empty text, without look-around";

    fn parse(text: &str) -> Option<Self> {
        Self::parse(text)
    }
}
