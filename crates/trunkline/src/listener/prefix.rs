//! The path of `public_url`, which a proxy may or may not have taken off a request.

use gateway::Gateway;
use http::Uri;

/// The first segments of the gateway's own paths. They matter only if a prefix starts with one too.
#[rustfmt::skip]
const OWN: &[&str] = &[
    ".well-known", "api", "assets", "connect", "console", "health", "mcp", "message", "metrics",
    "oauth", "ready", "signin", "signout", "sse",
];

pub fn remove(uri: &mut Uri, gateway: &Gateway) {
    // Most calls come here, and need no look at the config.
    if uri.path() == "/mcp" {
        return;
    }
    let config = gateway.config();
    if let Some(shorter) = config.public_url.as_ref().and_then(|url| below(uri, url.path())) {
        *uri = shorter;
    }
}

fn below(uri: &Uri, prefix: &str) -> Option<Uri> {
    let prefix = Some(prefix.trim_end_matches('/')).filter(|prefix| !prefix.is_empty())?;
    let rest = match uri.path().strip_prefix(prefix)? {
        "" => "/",
        rest => Some(rest).filter(|rest| rest.starts_with('/'))?,
    };
    if is_own(prefix) && !is_own(rest) {
        return None;
    }
    uri.query().map_or(rest.into(), |query| format!("{rest}?{query}")).parse().ok()
}

fn is_own(path: &str) -> bool {
    path.split('/').nth(1).is_some_and(|first| OWN.contains(&first))
}
