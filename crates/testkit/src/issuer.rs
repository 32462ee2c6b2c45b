//! An OpenID provider that signs whatever a test asks, and signs in whoever a test says.

use std::{collections::HashMap, sync::Arc, time::UNIX_EPOCH};

use aws_lc_rs::{
    digest::{SHA256, digest},
    rand::SystemRandom,
    signature::{ECDSA_P256_SHA256_FIXED_SIGNING, EcdsaKeyPair, KeyPair},
};
use base64::{Engine, engine::general_purpose::URL_SAFE_NO_PAD};
use parking_lot::Mutex;
use serde_json::{Value, json};
use url::form_urlencoded;

use crate::{HttpReply, Mock, STATELESS, mock::HttpRequest};

pub struct Issuer {
    pub url: String,
    pub mock: Mock,
    state: Arc<Mutex<State>>,
}

struct State {
    key: EcdsaKeyPair,
    key_id: u32,
    id_token: Value,
    userinfo: Value,
    asked: HashMap<String, String>,
}

impl Default for Issuer {
    fn default() -> Self {
        let mock = Mock::http(STATELESS);
        let url = format!("http://{}", mock.address());
        let (id_token, userinfo, asked) = Default::default();
        let state = State { key: new_key(), key_id: 1, id_token, userinfo, asked };
        let state = Arc::new(Mutex::new(state));
        let (shared, issuer) = (state.clone(), url.clone());
        mock.on_http(move |request| {
            std::future::ready(Some(shared.lock().answer(&issuer, &request)))
        });
        Self { url, mock, state }
    }
}

impl Issuer {
    /// The `[auth.oidc]` that names it, with more settings.
    pub fn toml(&self, more: &str) -> String {
        format!("[auth.oidc]\nissuer = '{}'\nclient_id = 'gateway'\n{more}", self.url)
    }

    /// Has `iss`, `iat` and `exp` unless the claims say otherwise. A null leaves one out.
    pub fn token(&self, claims: &Value) -> String {
        self.state.lock().sign(&self.url, claims)
    }

    /// The claims of a token under another header, signed by `sign` from the public key and the message.
    pub fn forged(
        &self,
        claims: &Value,
        alg: &str,
        sign: impl Fn(&[u8], &[u8]) -> Vec<u8>,
    ) -> String {
        let state = self.state.lock();
        state.encode(&self.url, claims, alg, |message| {
            sign(state.key.public_key().as_ref(), message)
        })
    }

    /// Replaces its key, and publishes only the new one.
    pub fn rotate(&self) {
        let mut state = self.state.lock();
        (state.key, state.key_id) = (new_key(), state.key_id + 1);
    }

    /// What it says of whoever signs in next.
    pub fn signs_in(&self, id_token: Value, userinfo: Value) {
        let mut state = self.state.lock();
        (state.id_token, state.userinfo) = (id_token, userinfo);
    }

    pub fn key_fetches(&self) -> usize {
        self.mock.http_requests.matching(|request| request.uri.path() == "/keys").len()
    }

    /// Seconds since 1970.
    pub fn now() -> u64 {
        UNIX_EPOCH.elapsed().expect("a clock").as_secs()
    }

    /// `base` with the members of `changes`.
    pub fn with(mut base: Value, changes: &Value) -> Value {
        let members = base.as_object_mut().expect("an object");
        members.extend(changes.as_object().expect("an object").clone());
        base
    }
}

impl State {
    fn answer(&mut self, issuer: &str, request: &HttpRequest) -> HttpReply {
        let fields = |text: &str| form_urlencoded::parse(text.as_bytes()).into_owned().collect();
        let body = match request.uri.path() {
            "/.well-known/openid-configuration" => json!({
                "issuer": issuer,
                "jwks_uri": format!("{issuer}/keys"),
                "authorization_endpoint": format!("{issuer}/authorize"),
                "token_endpoint": format!("{issuer}/token"),
                "userinfo_endpoint": format!("{issuer}/userinfo"),
                "authorization_response_iss_parameter_supported": true,
            }),
            "/keys" => {
                let (x, y) = self.key.public_key().as_ref()[1..].split_at(32);
                let (x, y, kid) = (base64(x), base64(y), self.key_id.to_string());
                json!({"keys": [{"kty": "new"}, {"kty": "EC", "crv": "P-256", "x": x, "y": y, "kid": kid}]})
            }
            "/authorize" => {
                self.asked = fields(request.uri.query().unwrap_or_default());
                let (back, state) = (&self.asked["redirect_uri"], &self.asked["state"]);
                let back = format!("{back}?code=c&state={state}&iss={issuer}");
                return HttpReply::status(303).header("location", &back);
            }
            "/token" => {
                let (sent, asked): (HashMap<_, _>, _) =
                    (fields(request.body.raw()), std::mem::take(&mut self.asked));
                let challenge = base64(digest(&SHA256, sent["code_verifier"].as_bytes()));
                if asked.get("code_challenge") != Some(&challenge) {
                    return HttpReply::json(400, r#"{"error": "invalid_grant"}"#);
                }
                let claims = Issuer::with(
                    json!({"aud": "gateway", "nonce": asked["nonce"]}),
                    &self.id_token,
                );
                json!({"id_token": self.sign(issuer, &claims), "access_token": "opaque"})
            }
            _ => self.userinfo.clone(),
        };
        HttpReply::json(200, body.to_string())
    }

    fn sign(&self, issuer: &str, claims: &Value) -> String {
        self.encode(issuer, claims, "ES256", |message| {
            self.key.sign(&SystemRandom::new(), message).expect("a signature").as_ref().into()
        })
    }

    fn encode(
        &self,
        issuer: &str,
        claims: &Value,
        alg: &str,
        sign: impl Fn(&[u8]) -> Vec<u8>,
    ) -> String {
        let usual = json!({"iss": issuer, "iat": Issuer::now(), "exp": Issuer::now() + 600});
        let mut claims = Issuer::with(usual, claims);
        claims.as_object_mut().expect("an object").retain(|_, value| !value.is_null());
        let header = json!({"alg": alg, "kid": self.key_id.to_string()});
        let message = format!("{}.{}", base64(header.to_string()), base64(claims.to_string()));
        format!("{message}.{}", base64(sign(message.as_bytes())))
    }
}

fn new_key() -> EcdsaKeyPair {
    EcdsaKeyPair::generate(&ECDSA_P256_SHA256_FIXED_SIGNING).expect("a key")
}

fn base64(bytes: impl AsRef<[u8]>) -> String {
    URL_SAFE_NO_PAD.encode(bytes)
}
