//! From a server's URL to its authorization server (RFC 9728, RFC 8414 and OpenID discovery).

use bytes::Bytes;
use http::{Request, Response, StatusCode, header, request};
use serde::{Deserialize, de::DeserializeOwned};
use servers::Reach;
use url::{Position, Url};

use super::{OAuthError, challenge::Challenge};

const LONGEST_ANSWER: usize = 256 << 10;

pub struct Discovered {
    /// What tokens are asked for.
    pub resource: String,
    /// Those that the server asks for.
    pub scopes: Vec<String>,
    pub provider: Provider,
    /// Where the provider's endpoints may be.
    pub reach: Reach,
}

#[derive(Deserialize)]
struct Resource {
    resource: String,
    authorization_servers: Vec<String>,
    scopes_supported: Option<Vec<String>>,
}

/// An authorization server's metadata.
#[derive(Deserialize)]
pub struct Provider {
    pub issuer: String,
    pub authorization_endpoint: Option<String>,
    pub token_endpoint: String,
    pub registration_endpoint: Option<String>,
    pub scopes_supported: Option<Vec<String>>,
    pub code_challenge_methods_supported: Option<Vec<String>>,
    pub token_endpoint_auth_methods_supported: Option<Vec<String>>,
    pub client_id_metadata_document_supported: Option<bool>,
    pub authorization_response_iss_parameter_supported: Option<bool>,
}

pub fn lists(list: &Option<Vec<String>>, word: &str) -> bool {
    list.iter().flatten().any(|listed| listed == word)
}

/// `heard` is an earlier challenge, for a server that makes none until a tool is called.
pub async fn discover(
    server: &config::Server,
    heard: Option<Challenge>,
) -> Result<Discovered, OAuthError> {
    let url = url_of(server).ok_or(OAuthError::NoMetadata)?;
    let reach = Reach::granted_to(&url).await;
    let challenge = probe(&url).await.or(heard).unwrap_or_default();
    let described = resource(&url, &challenge, reach).await?;
    let named = described.as_ref().and_then(|it| it.authorization_servers.first());
    let (provider, reach) = match (server.oauth.as_ref().and_then(|it| it.issuer.as_ref()), named) {
        (Some(own), _) => (provider(own, true, Reach::Anywhere).await?, Reach::Anywhere),
        (None, Some(named)) => (provider(named, url.scheme() == "http", reach).await?, reach),
        // In 2025-03-26 a server was its own authorization server.
        (None, None) => {
            let itself = url.origin().ascii_serialization();
            let found = provider(&itself, true, reach).await.map_err(|error| match error {
                OAuthError::NoIssuerMetadata(_) => OAuthError::NoMetadata,
                other => other,
            });
            (found?, reach)
        }
    };
    let (resource, supported) = match described {
        Some(described) => (described.resource, described.scopes_supported),
        // The query may hold a secret.
        None => (url[..Position::AfterPath].into(), None),
    };
    let scopes = Some(challenge.scopes).filter(|scopes| !scopes.is_empty()).or(supported);
    Ok(Discovered { resource, scopes: scopes.unwrap_or_default(), provider, reach })
}

fn url_of(server: &config::Server) -> Option<Url> {
    let Ok(config::Launch::Http(http)) = &server.launch else { return None };
    http.url.render("", "".as_ref()).parse().ok()
}

/// The challenge with which a server meets a request that has no token.
async fn probe(url: &Url) -> Option<Challenge> {
    let request = Request::post(url.as_str())
        .header(header::ACCEPT, "application/json, text/event-stream")
        .header(header::CONTENT_TYPE, "application/json");
    let ping = br#"{"jsonrpc":"2.0","id":0,"method":"ping"}"#;
    let answer = send(request, ping.into(), Reach::Anywhere).await.ok()?;
    let challenge = servers::bearer_challenge(answer.headers())?;
    (answer.status() == StatusCode::UNAUTHORIZED).then(|| Challenge::parse(&challenge))
}

async fn resource(
    url: &Url,
    challenge: &Challenge,
    reach: Reach,
) -> Result<Option<Resource>, OAuthError> {
    let root =
        format!("{}/.well-known/oauth-protected-resource", url.origin().ascii_serialization());
    let named = challenge.metadata.as_ref().and_then(|named| url.join(named).ok());
    let named = named.map(|named| secure(named.as_str(), url.scheme() == "http")).transpose()?;
    let usual = [format!("{root}{}", url.path().trim_end_matches('/')), root];
    match first_found::<Resource>(named.map(String::from).into_iter().chain(usual), reach).await? {
        Some(found) if !covers(&found.resource, url) => {
            Err(OAuthError::OtherResource(found.resource))
        }
        found => Ok(found),
    }
}

/// Or one server could have itself sent a token that is meant for another.
fn covers(resource: &str, url: &Url) -> bool {
    let folder = |url: &Url| format!("{}/", url.path().trim_end_matches('/'));
    Url::parse(resource)
        .is_ok_and(|it| it.origin() == url.origin() && folder(url).starts_with(&folder(&it)))
}

async fn provider(issuer: &str, allows_http: bool, reach: Reach) -> Result<Provider, OAuthError> {
    let url = secure(issuer, allows_http)?;
    let (origin, path) = (url.origin().ascii_serialization(), url.path().trim_end_matches('/'));
    let places = [
        format!("{origin}/.well-known/oauth-authorization-server{path}"),
        format!("{origin}/.well-known/openid-configuration{path}"),
        format!("{origin}{path}/.well-known/openid-configuration"),
    ];
    let found: Option<Provider> = first_found(places, reach).await?;
    let found = found.ok_or_else(|| OAuthError::NoIssuerMetadata(issuer.into()))?;
    if !is_same_issuer(issuer, &found.issuer) {
        return Err(OAuthError::OtherIssuer { expected: issuer.into(), got: found.issuer });
    }
    let optional = found.authorization_endpoint.iter().chain(&found.registration_endpoint);
    for endpoint in optional.chain([&found.token_endpoint]) {
        secure(endpoint, url.scheme() == "http")?;
    }
    Ok(found)
}

/// Libraries add a slash to a bare origin, and both spellings lead to the same metadata.
pub fn is_same_issuer(one: &str, other: &str) -> bool {
    one.trim_end_matches('/') == other.trim_end_matches('/')
}

/// Plain HTTP only follows from a URL that the operator gave as plain HTTP.
fn secure(text: &str, allows_http: bool) -> Result<Url, OAuthError> {
    let is_secure = |url: &Url| url.scheme() == "https" || (allows_http && url.scheme() == "http");
    Url::parse(text).ok().filter(is_secure).ok_or_else(|| OAuthError::Insecure(text.into()))
}

async fn first_found<T: DeserializeOwned>(
    places: impl IntoIterator<Item = String>,
    reach: Reach,
) -> Result<Option<T>, OAuthError> {
    let mut places: Vec<_> = places.into_iter().collect();
    places.dedup();
    for place in places {
        let answer = send(Request::get(place), Vec::new(), reach).await?;
        if let (StatusCode::OK, Ok(found)) =
            (answer.status(), serde_json::from_slice(answer.body()))
        {
            return Ok(Some(found));
        }
    }
    Ok(None)
}

/// An answer that says only "not now" is an error too.
pub async fn send(
    request: request::Builder,
    body: Vec<u8>,
    reach: Reach,
) -> Result<Response<Bytes>, OAuthError> {
    let host = request.uri_ref().and_then(|uri| uri.host()).unwrap_or("an endpoint").to_owned();
    let failed = |cause: String| OAuthError::Unreachable { host: host.clone(), cause };
    let request = request.body(body).map_err(|_| failed("has no valid URL".into()))?;
    let answer = servers::fetch(request, reach, LONGEST_ANSWER).await;
    let answer = answer.map_err(|error| failed(error.to_string()))?;
    match answer.status().as_u16() {
        408 | 429 | 500.. => Err(failed(format!("answered with HTTP {}", answer.status()))),
        _ => Ok(answer),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_resource_covers_only_what_lies_under_it() {
        let url = Url::parse("https://a.test/team/mcp?key=1").unwrap();
        for resource in ["https://a.test", "https://a.test/team", "https://a.test/team/mcp/"] {
            assert!(covers(resource, &url), "{resource}");
        }
        for resource in ["https://b.test/team/mcp", "http://a.test", "https://a.test/te", "team"] {
            assert!(!covers(resource, &url), "{resource}");
        }
    }

    #[test]
    fn an_endpoint_is_https_unless_the_operator_chose_http() {
        assert!(secure("http://a.test", true).is_ok() && secure("https://a.test", false).is_ok());
        assert!(secure("http://a.test", false).is_err() && secure("javascript:1", true).is_err());
    }
}
