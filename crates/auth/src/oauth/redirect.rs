//! Where a code may be sent.

use url::Url;

/// HTTPS, loopback, or one of the operator's `schemes`.
pub(super) fn parse(text: &str, schemes: &[String]) -> Option<Url> {
    let url = Url::parse(text).ok()?;
    let is_plain =
        url.fragment().is_none() && url.username().is_empty() && url.password().is_none();
    let is_safe =
        url.scheme() == "https" || is_loopback(&url) || schemes.iter().any(|it| it == url.scheme());
    (is_plain && is_safe).then_some(url)
}

/// Letter for letter, but for the port on loopback, which an app learns only when it listens.
pub(super) fn matches(registered: &str, asked: &str) -> bool {
    let portless = |text| {
        let mut url = Url::parse(text).ok().filter(is_loopback)?;
        url.set_port(None).ok().map(|()| url)
    };
    registered == asked || portless(registered).is_some_and(|url| Some(url) == portless(asked))
}

fn is_loopback(url: &Url) -> bool {
    url.scheme() == "http" && matches!(url.host_str(), Some("localhost" | "127.0.0.1" | "[::1]"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_https_loopback_and_named_schemes_are_usable() {
        let usable = |text| parse(text, &["cursor".into()]).is_some();
        for text in ["https://a.example/cb?x=1", "http://[::1]:9/", "cursor://app/cb"] {
            assert!(usable(text), "{text}");
        }
        let refused = "http://a.example/ http://localhost.a.example/ https://a.example/#x other://cb \
                       https://trusted.example@a.example/ javascript:alert(1) /cb";
        for text in refused.split(' ') {
            assert!(!usable(text), "{text}");
        }
    }

    #[test]
    fn only_a_loopback_port_may_differ() {
        assert!(matches("http://localhost/cb", "http://localhost:4711/cb"));
        assert!(!matches("http://localhost/cb", "http://127.0.0.1/cb"));
        assert!(!matches("http://localhost/cb", "http://localhost:4711/cb?x"));
        assert!(!matches("https://a.example/cb", "https://a.example:444/cb"));
        assert!(!matches("https://a.example/cb", "https://a.example/cb/"));
    }
}
