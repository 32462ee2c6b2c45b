//! An app that knows only an endpoint's URL.

use serde_json::{Value, json};
use testkit::{Browser, Client, Gateway, Page, Request, STATELESS};
use url::Url;

/// The example of RFC 7636, appendix B.
pub const VERIFIER: &str = "dBjftJeZ4CVP-mB92K27uhbUJU1p1r_wW1gFWFOEjXk";
const CHALLENGE: &str = "E9Melhoa2OwvFrEMTJguCHaoeK1t8URWbuGJSstw-cM";
pub const REDIRECT: &str = "https://app.example/back?from=mcp";
pub const STATE: &str = "a b&c=é";

/// Each replaces the usual parameter of its name.
type Changes<'a> = &'a [(&'a str, &'a str)];

pub struct App {
    pub id: String,
    pub resource: String,
    /// The authorization server's metadata.
    pub server: Value,
}

/// The status and JSON body of a response.
pub async fn answer(request: Request) -> (u16, Value) {
    let mut response = request.send().await;
    (response.status, serde_json::from_str(&response.text().await).unwrap_or_default())
}

pub fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_else(|| panic!("expected a string: {value}"))
}

pub fn parameter(url: &Url, name: &str) -> Option<String> {
    url.query_pairs().find(|(key, _)| key == name).map(|(_, value)| value.into())
}

/// The status of a request to an endpoint with this token.
pub async fn status_at(url: &str, token: &Value) -> u16 {
    Client::new(url, text(token), STATELESS).opening().send().await.status
}

fn changed<'a>(usual: Changes<'a>, changes: Changes<'a>) -> Vec<(&'a str, &'a str)> {
    let kept = usual.iter().filter(|(name, _)| changes.iter().all(|(other, _)| other != name));
    kept.chain(changes).copied().collect()
}

impl App {
    /// Follows the 401 to the metadata.
    pub async fn discover(gateway: &Gateway, path: &str, id: &str) -> Self {
        let refusal = gateway.get(path).send().await;
        assert_eq!(refusal.status, 401);
        let link = refusal.header("www-authenticate").unwrap().split('"').nth(1).unwrap();
        let metadata = Request::new("GET", link).json().await;
        assert_eq!(metadata["resource"], gateway.url(path));
        let issuer = text(&metadata["authorization_servers"][0]);
        let link = format!("{issuer}/.well-known/oauth-authorization-server");
        let server = Request::new("GET", &link).json().await;
        assert_eq!(server["issuer"], issuer);
        Self { id: id.into(), resource: gateway.url(path), server }
    }

    pub async fn registered(gateway: &Gateway, path: &str) -> Self {
        let mut app = Self::discover(gateway, path, "").await;
        let metadata = json!({"client_name": "Notes", "redirect_uris": [REDIRECT]});
        assert_eq!(app.register(metadata).await.0, 201);
        app
    }

    pub async fn register(&mut self, metadata: Value) -> (u16, Value) {
        let request = Request::new("POST", text(&self.server["registration_endpoint"]));
        let (status, body) = answer(request.body(metadata.to_string())).await;
        self.id = body["client_id"].as_str().unwrap_or_default().into();
        (status, body)
    }

    pub async fn ask(&self, browser: &Browser, changes: Changes<'_>) -> Page {
        let usual = [
            ("response_type", "code"),
            ("client_id", &self.id),
            ("redirect_uri", REDIRECT),
            ("code_challenge", CHALLENGE),
            ("code_challenge_method", "S256"),
            ("state", STATE),
            ("resource", &self.resource),
        ];
        let page = text(&self.server["authorization_endpoint"]);
        browser.get(Url::parse_with_params(page, changed(&usual, changes)).unwrap().as_str()).await
    }

    pub async fn allow(&self, browser: &Browser, consent: &Page) -> String {
        let back = browser.submit_once(consent, "Allow", &[]).await.location().unwrap();
        assert_eq!(parameter(&back, "state").unwrap(), STATE);
        assert_eq!(parameter(&back, "iss").unwrap(), self.server["issuer"]);
        parameter(&back, "code").unwrap()
    }

    pub async fn code(&self, browser: &Browser) -> String {
        self.allow(browser, &self.ask(browser, &[]).await).await
    }

    pub async fn redeem(&self, code: &str, changes: Changes<'_>) -> Value {
        let usual = [
            ("grant_type", "authorization_code"),
            ("code", code),
            ("code_verifier", VERIFIER),
            ("redirect_uri", REDIRECT),
        ];
        self.token(&changed(&usual, changes)).await
    }

    pub async fn refresh(&self, tokens: &Value) -> Value {
        let token = text(&tokens["refresh_token"]);
        self.token(&[("grant_type", "refresh_token"), ("refresh_token", token)]).await
    }

    async fn token(&self, fields: Changes<'_>) -> Value {
        let usual = [("client_id", &*self.id), ("resource", &*self.resource)];
        let request = Request::form(text(&self.server["token_endpoint"]), &changed(&usual, fields));
        let (status, body) = answer(request).await;
        assert_eq!(status, if body["error"].is_null() { 200 } else { 400 }, "{body}");
        body
    }

    /// The tokens, after the holder of `key` has let it in.
    pub async fn sign_in(&self, gateway: &Gateway, key: &str) -> Value {
        self.redeem(&self.code(&Browser::signed_in(gateway, key).await).await, &[]).await
    }

    pub async fn status(&self, tokens: &Value) -> u16 {
        status_at(&self.resource, &tokens["access_token"]).await
    }
}
