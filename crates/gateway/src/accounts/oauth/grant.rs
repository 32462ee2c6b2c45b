//! The one request by which every kind of grant becomes tokens.

use auth::oauth::basic_authorization;
use bytes::Bytes;
use config::ClientProof;
use http::{HeaderValue, Request, Response, header};
use jsonwebtoken::{Algorithm, EncodingKey, Header};
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use serde_json::{Value, json};
use servers::Reach;
use store::AccountKey;
use url::form_urlencoded;

use super::{
    OAuthError,
    challenge::Challenge,
    client::Client,
    discovery::{self, Discovered},
};

const MOST_SCOPES: usize = 256;
/// A token is renewed when a tenth of its life is left, or this.
const MARGIN_MS: i64 = 60_000;

/// Where tokens for one server are asked for, and as whom.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Counter {
    pub issuer: String,
    url: String,
    is_public: bool,
    pub resource: String,
    pub client: Client,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Tokens {
    pub counter: Counter,
    pub access: String,
    pub refresh: Option<String>,
    pub renew_at: i64,
    pub ends_at: i64,
    /// As asked for.
    pub scopes: Vec<String>,
    /// How the server last refused them.
    pub challenge: Option<Challenge>,
    /// Whether they come from asking a second time for the same scopes.
    pub is_second_try: bool,
    /// A refresh keeps it.
    pub signed_in_at: i64,
}

#[derive(Deserialize)]
struct Issued {
    access_token: String,
    token_type: Option<String>,
    refresh_token: Option<String>,
    /// Some send it as text.
    expires_in: Option<Value>,
}

impl Counter {
    pub fn new(found: &Discovered, client: Client) -> Self {
        Self {
            issuer: found.provider.issuer.clone(),
            url: found.provider.token_endpoint.clone(),
            is_public: found.reach == Reach::Public,
            resource: found.resource.clone(),
            client,
        }
    }

    pub async fn ask(
        self,
        server: &config::Server,
        grant: &[(&str, &str)],
        scopes: Vec<String>,
    ) -> Result<Tokens, OAuthError> {
        let (request, form) = self.request(server, grant)?;
        let reach = if self.is_public { Reach::Public } else { Reach::Anywhere };
        let asked_at = store::now_ms();
        let issued: Issued =
            read(&discovery::send(request, form.into(), reach).await?, "access_token")?;
        let life =
            issued.expires_in.and_then(|it| it.as_f64().or_else(|| it.as_str()?.parse().ok()));
        let life = life.filter(|life| *life > 0.0).map_or(i64::MAX, |life| (life * 1000.0) as i64);
        let ends_at = asked_at.saturating_add(life);
        let tokens = Tokens {
            counter: self,
            access: issued.access_token,
            refresh: issued.refresh_token.filter(|token| !token.is_empty()),
            renew_at: ends_at - MARGIN_MS.min(life / 10),
            ends_at,
            scopes,
            challenge: None,
            is_second_try: false,
            signed_in_at: store::now_ms(),
        };
        let is_bound = issued.token_type.is_some_and(|kind| kind.eq_ignore_ascii_case("dpop"));
        if is_bound || tokens.access.is_empty() || tokens.header().is_none() {
            return Err(OAuthError::Lacks("bearer token"));
        }
        Ok(tokens)
    }

    fn request(
        &self,
        server: &config::Server,
        grant: &[(&str, &str)],
    ) -> Result<(http::request::Builder, String), OAuthError> {
        let Client { id, secret, posts } = &self.client;
        let own = server.oauth.as_ref().filter(|oauth| oauth.client_id.as_ref() == Some(id));
        let proof = secret.clone().map(ClientProof::Secret);
        let mut request = Request::post(&self.url)
            .header(header::CONTENT_TYPE, "application/x-www-form-urlencoded");
        let mut form = form_urlencoded::Serializer::new(String::new());
        form.extend_pairs(grant.iter().filter(|(_, value)| !value.is_empty()));
        form.append_pair("resource", &self.resource);
        match proof.as_ref().or(own.and_then(|oauth| oauth.client_proof.as_ref())) {
            Some(ClientProof::Secret(secret)) if !posts => {
                request = request.header(header::AUTHORIZATION, basic_authorization(id, secret));
                &mut form
            }
            Some(ClientProof::Secret(secret)) => {
                form.extend_pairs([("client_id", id), ("client_secret", secret)])
            }
            Some(ClientProof::PrivateKey(key)) => form.extend_pairs([
                ("client_id", id.as_str()),
                ("client_assertion_type", "urn:ietf:params:oauth:client-assertion-type:jwt-bearer"),
                ("client_assertion", &self.assertion(key).ok_or(OAuthError::BadKey)?),
            ]),
            None => form.append_pair("client_id", id),
        };
        Ok((request, form.finish()))
    }

    /// RFC 7523. The audience is the issuer: one server's metadata could name another's endpoint.
    fn assertion(&self, pem: &str) -> Option<String> {
        let (id, now) = (&self.client.id, store::now_ms() / 1000);
        let claims = json!({
            "iss": id, "sub": id, "aud": self.issuer, "iat": now, "exp": now + 300,
            "jti": format!("{:x}", auth::random_id()),
        });
        let (pem, curves) = (pem.as_bytes(), [Algorithm::ES256, Algorithm::ES384]);
        let sign =
            |algorithm, key: &_| jsonwebtoken::encode(&Header::new(algorithm), &claims, key).ok();
        match EncodingKey::from_ec_pem(pem) {
            Ok(key) => curves.into_iter().find_map(|curve| sign(curve, &key)),
            Err(_) => sign(Algorithm::RS256, &EncodingKey::from_rsa_pem(pem).ok()?),
        }
    }
}

impl Tokens {
    /// Where they are stored.
    pub fn key(&self, holder: &str, server: &config::Server) -> AccountKey {
        let issuer = self.counter.issuer.clone();
        AccountKey { holder: holder.into(), place: server.place(), issuer }
    }

    pub fn header(&self) -> Option<HeaderValue> {
        let mut header = HeaderValue::try_from(format!("Bearer {}", self.access)).ok()?;
        header.set_sensitive(true);
        Some(header)
    }

    /// Whether they were asked for with all that a challenge names.
    pub fn cover(&self, challenge: &Challenge) -> bool {
        challenge.scopes.iter().all(|scope| self.scopes.contains(scope))
    }
}

/// The scopes to ask for: the operator's or the server's, and all that `earlier` had or lacked.
pub fn scopes(
    server: &config::Server,
    found: &Discovered,
    earlier: Option<&Tokens>,
) -> Vec<String> {
    let own = server.oauth.as_ref().and_then(|oauth| oauth.scopes.as_ref());
    let earlier = earlier.filter(|tokens| tokens.counter.issuer == found.provider.issuer);
    let had = earlier.map(|tokens| &tokens.scopes[..]);
    let lacked = earlier.and_then(|tokens| Some(&tokens.challenge.as_ref()?.scopes[..]));
    union([own.unwrap_or(&found.scopes), had.unwrap_or_default(), lacked.unwrap_or_default()])
}

pub fn union<const N: usize>(lists: [&[String]; N]) -> Vec<String> {
    let mut all = Vec::new();
    for scope in lists.into_iter().flatten() {
        if all.len() < MOST_SCOPES && !all.contains(scope) {
            all.push(scope.clone());
        }
    }
    all
}

/// An endpoint's answer, or its error, which some send with a 200.
pub fn read<T: DeserializeOwned>(
    answer: &Response<Bytes>,
    needed: &'static str,
) -> Result<T, OAuthError> {
    let body: Value = serde_json::from_slice(answer.body()).unwrap_or_default();
    match body["error"].as_str() {
        Some(code) => {
            Err(OAuthError::refused(code, body["error_description"].as_str().unwrap_or_default()))
        }
        None if !answer.status().is_success() => {
            Err(OAuthError::refused(&format!("HTTP {}", answer.status()), ""))
        }
        None => serde_json::from_value(body).map_err(|_| OAuthError::Lacks(needed)),
    }
}
