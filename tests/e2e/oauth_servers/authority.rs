//! A strict authorization server, and servers that take its tokens.

use std::{
    collections::HashMap,
    sync::{Arc, Mutex, MutexGuard},
};

use aws_lc_rs::digest::{SHA256, digest};
use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD};
use serde_json::{Value, json};
use testkit::{HANDSHAKE, HttpReply, Mock, Reply, mock::HttpRequest};
use url::{Url, form_urlencoded};

pub type Form = HashMap<String, String>;

#[derive(Clone)]
pub struct Authority {
    pub mock: Mock,
    state: Arc<Mutex<State>>,
}

#[derive(Default)]
pub struct State {
    /// Who the next person to sign in is.
    pub person: String,
    /// Of each token, in seconds.
    pub life: Option<f64>,
    pub is_down: bool,
    /// Scopes that nobody is given.
    pub withheld: String,
    /// Members that replace those of its metadata.
    pub metadata: Value,
    pub sign_ins: Vec<Form>,
    /// Each request for a token, with its `authorization` header.
    pub grants: Vec<Form>,
    pub registrations: usize,
    pub access: HashMap<String, Form>,
    /// Codes and refresh tokens, which work once.
    pub single_use: HashMap<String, Form>,
    issued: usize,
}

impl Authority {
    pub fn new() -> Self {
        let authority = Self { mock: Mock::http(HANDSHAKE), state: Arc::default() };
        let (state, issuer) = (authority.state.clone(), authority.issuer());
        authority.mock.on_http(move |request| {
            std::future::ready(Some(state.lock().unwrap().answer(&issuer, &request)))
        });
        authority
    }

    pub fn issuer(&self) -> String {
        format!("http://{}", self.mock.address())
    }

    pub fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap()
    }

    pub fn grants(&self, kind: &str) -> Vec<Form> {
        self.state().grants.iter().filter(|it| it["grant_type"].ends_with(kind)).cloned().collect()
    }

    /// The tool `whoami` names a token's owner, and `write` needs the scope of that name.
    pub fn guard(&self, server: &Mock) -> Mock {
        self.guard_only(server, |_| true)
    }

    pub fn guard_only(&self, server: &Mock, is_guarded: fn(&HttpRequest) -> bool) -> Mock {
        let (this, url) = (self.clone(), server.url());
        server.on_http(move |request| {
            let is_metadata = request.uri.path().starts_with("/.well-known/");
            std::future::ready(match is_metadata {
                true => Some(ok(json!({
                    "resource": url, "authorization_servers": [this.issuer()], "scopes_supported": ["read"],
                }))),
                false => this.challenge(&url, &request).filter(|_| is_guarded(&request)),
            })
        });
        let this = self.clone();
        server.tool("write", |_| async { Reply::text("written") }).tool("whoami", move |call| {
            let grant = this.grant_of(call.request.header("authorization"));
            std::future::ready(Reply::text(
                grant.map(|it| it["person"].clone()).unwrap_or_default(),
            ))
        })
    }

    fn grant_of(&self, header: Option<&str>) -> Option<Form> {
        self.state().access.get(header?.strip_prefix("Bearer ")?).cloned()
    }

    fn challenge(&self, url: &str, request: &HttpRequest) -> Option<HttpReply> {
        let refuse = |status, why| Some(HttpReply::status(status).header("www-authenticate", why));
        match self.grant_of(request.header("authorization")).filter(|it| it["resource"] == url) {
            None => refuse(401, r#"Bearer error="invalid_token""#),
            Some(grant)
                if request.body["params"]["name"] == "write"
                    && !grant["scope"].contains("write") =>
            {
                refuse(403, r#"Bearer error="insufficient_scope", scope="write""#)
            }
            Some(_) => None,
        }
    }
}

impl State {
    fn answer(&mut self, issuer: &str, request: &HttpRequest) -> HttpReply {
        let form =
            |text: &str| form_urlencoded::parse(text.as_bytes()).into_owned().collect::<Form>();
        match request.uri.path() {
            _ if self.is_down => HttpReply::status(503),
            "/.well-known/oauth-authorization-server" => {
                let mut metadata = json!({
                    "issuer": issuer,
                    "authorization_endpoint": format!("{issuer}/authorize"),
                    "token_endpoint": format!("{issuer}/token"),
                    "registration_endpoint": format!("{issuer}/register"),
                    "code_challenge_methods_supported": ["S256"],
                    "authorization_response_iss_parameter_supported": true,
                });
                for (name, value) in self.metadata.as_object().into_iter().flatten() {
                    metadata[name] = value.clone();
                }
                ok(metadata)
            }
            "/register" => {
                self.registrations += 1;
                ok(json!({ "client_id": self.mint("client") }))
            }
            "/authorize" => {
                let (mut grant, code) = (form(request.uri.query().unwrap()), self.mint("code"));
                grant.insert("person".into(), self.person.clone());
                let query = [("code", &*code), ("state", &grant["state"]), ("iss", issuer)];
                let back = Url::parse_with_params(&grant["redirect_uri"], query).unwrap();
                self.sign_ins.push(grant.clone());
                self.single_use.insert(code, grant);
                HttpReply::status(302).header("location", back.as_str())
            }
            "/token" => {
                let mut asked = form(request.body.raw());
                asked.extend(
                    request.header("authorization").map(|it| ("authorization".into(), it.into())),
                );
                self.grants.push(asked.clone());
                self.token(asked)
                    .unwrap_or_else(|| HttpReply::json(400, r#"{"error":"invalid_grant"}"#))
            }
            _ => HttpReply::status(404),
        }
    }

    fn token(&mut self, asked: Form) -> Option<HttpReply> {
        let mut grant = match &*asked["grant_type"] {
            "authorization_code" => {
                let proof = BASE64_URL_SAFE_NO_PAD
                    .encode(digest(&SHA256, asked["code_verifier"].as_bytes()));
                self.single_use.remove(&asked["code"]).filter(|it| it["code_challenge"] == proof)?
            }
            "refresh_token" => self.single_use.remove(&asked["refresh_token"])?,
            _ => {
                asked.clone().into_iter().chain([("person".into(), self.person.clone())]).collect()
            }
        };
        (asked.get("resource") == grant.get("resource")).then_some(())?;
        grant.insert("scope".into(), grant["scope"].replace(&self.withheld, ""));
        let (access, refresh) = (self.mint("access"), self.mint("refresh"));
        self.access.insert(access.clone(), grant.clone());
        self.single_use.insert(refresh.clone(), grant);
        Some(ok(json!({
            "access_token": access, "refresh_token": refresh, "token_type": "Bearer", "expires_in": self.life,
        })))
    }

    fn mint(&mut self, kind: &str) -> String {
        self.issued += 1;
        format!("minted-{kind}-{}", self.issued)
    }
}

fn ok(body: Value) -> HttpReply {
    HttpReply::json(200, body.to_string())
}
