//! The team's OpenID provider.

mod groups;
mod people;
mod sign_in;
mod tokens;

use serde_json::{Value, json};
use testkit::{Gateway, Issuer, Mock, STATELESS, Setup};

use crate::assert_mentions;

const BY_DOMAIN: &str = "domains = ['example.com']";

struct Team {
    issuer: Issuer,
    gateway: Gateway,
    /// Without `[auth.oidc]`.
    bare: Setup,
}

impl Team {
    /// `settings` start in `[auth.oidc]`.
    async fn start(settings: &str) -> Self {
        let (issuer, bare) = (Issuer::default(), Setup::new().server("a", &Mock::http(STATELESS)));
        let gateway = bare.clone().table(&issuer.toml(settings)).start().await;
        Self { issuer, gateway, bare }
    }

    async fn reload(&self, settings: &str) {
        self.bare.clone().table(&self.issuer.toml(settings)).save();
        self.gateway.admin().post("/reload", "{}").await;
    }

    /// Those of Ann's access token, with changes.
    fn claims(&self, changes: Value) -> Value {
        Issuer::with(ann(json!({"aud": self.gateway.url("/mcp")})), &changes)
    }

    fn token(&self, changes: Value) -> String {
        self.issuer.token(&self.claims(changes))
    }

    /// The status and the body.
    async fn answer(&self, token: &str) -> String {
        let client = self.gateway.unconnected(token, STATELESS);
        let mut response = client.prepare("tools/list", "{}").send().await;
        let text = response.text().await;
        format!("{} {text}", response.status)
    }

    async fn expect(&self, token: &str, status: u16, words: &str) {
        let answer = self.answer(token).await;
        assert!(
            answer.starts_with(&status.to_string()) && answer.contains(words),
            "{words}: {answer}"
        );
    }
}

fn ann(changes: Value) -> Value {
    Issuer::with(json!({"sub": "1", "email": "Ann@example.com", "email_verified": true}), &changes)
}

#[tokio::test]
async fn an_unsafe_provider_is_refused_in_the_config() {
    for (listen, table, why) in [
        ("127.0.0.1:0", "issuer = 'https://id.example'\nusers = []", "nobody is let in"),
        ("127.0.0.1:0", "issuer = 'http://id.example'\nusers = ['a']", "https://"),
        ("127.0.0.1:0", "issuer = 'https://id.example'\ndomains = ['*']", "one whole domain"),
        ("0.0.0.0:0", "issuer = 'https://id.example'\nusers = ['a']", "public_url"),
    ] {
        let text = format!("listen = '{listen}'\n[auth.oidc]\n{table}");
        let refusal = config::Config::parse(&text, "gateway.toml".as_ref(), &|_| None).unwrap_err();
        assert_mentions(&refusal.to_string(), &["auth.oidc", why]);
    }
}
