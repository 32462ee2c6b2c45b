//! Who the gateway is to an authorization server: the operator's client, a metadata document's, or one
//! that it registers.

use http::{Request, header};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use url::{Host, Url};
use wire::Json;

use super::{
    OAuthError,
    discovery::{self, Discovered, lists},
    grant, note_key,
};
use crate::Gateway;

const METHODS: [&str; 3] = ["none", "client_secret_basic", POST];
const POST: &str = "client_secret_post";

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Client {
    pub id: String,
    /// One that registration gave. The operator's stays in the config.
    pub secret: Option<String>,
    /// Whether a secret goes in the form, and not in a header.
    pub posts: bool,
}

#[derive(Serialize, Deserialize)]
struct Registration {
    client: Client,
    redirect: String,
    scopes: Vec<String>,
    /// In seconds since 1970.
    ends_at: Option<i64>,
}

#[derive(Deserialize)]
struct Registered {
    client_id: String,
    client_secret: Option<String>,
    client_secret_expires_at: Option<i64>,
    token_endpoint_auth_method: Option<String>,
}

pub fn redirect_uri(base: &Url) -> String {
    format!("{base}oauth/callback")
}

impl Gateway {
    /// The Client ID Metadata Document, which only a gateway with an https `public_url` has.
    pub fn client_metadata(&self) -> Option<Value> {
        let mut document = description(&self.base_url(), "none");
        document["client_id"] = self.client_metadata_url()?.into();
        Some(document)
    }

    fn client_metadata_url(&self) -> Option<String> {
        let is_public =
            self.config().public_url.as_ref().is_some_and(|url| url.scheme() == "https");
        is_public.then(|| format!("{}oauth/client.json", self.base_url()))
    }

    /// The operator's client. Its secret goes to no other issuer than the first, or the one they name.
    pub(super) async fn configured_client(
        &self,
        server: &config::Server,
        found: &Discovered,
    ) -> Result<Option<Client>, OAuthError> {
        let Some(config::OAuth { client_id: Some(id), issuer, .. }) = &server.oauth else {
            return Ok(None);
        };
        let (vault, now) = (&self.accounts.vault, &found.provider.issuer);
        let key = note_key("issuer", &policy::digest_of([&*server.place(), id]));
        match vault.get(&key).and_then(|first| first.decode::<String>().ok()) {
            Some(first) if first == *now => {}
            Some(first) if issuer.is_none() => return Err(OAuthError::IssuerChanged(first)),
            _ => vault.set(key, Some(Json::of(now))).await?,
        }
        let methods = &found.provider.token_endpoint_auth_methods_supported;
        let posts = lists(methods, POST) && !lists(methods, "client_secret_basic");
        Ok(Some(Client { id: id.clone(), secret: None, posts }))
    }

    pub(super) async fn client_for_sign_in(
        &self,
        server: &config::Server,
        found: &Discovered,
        base: &Url,
        scopes: &[String],
    ) -> Result<Client, OAuthError> {
        if let Some(client) = self.configured_client(server, found).await? {
            return Ok(client);
        }
        let copy = server.oauth.as_ref().and_then(|oauth| oauth.client_metadata_url.clone());
        if found.provider.client_id_metadata_document_supported == Some(true)
            && let Some(id) = copy.map(String::from).or_else(|| self.client_metadata_url())
        {
            return Ok(Client { id, secret: None, posts: false });
        }
        let (mut scopes, redirect) = (scopes.to_vec(), redirect_uri(base));
        if let Some(known) = self.registration(&found.provider.issuer) {
            if known.redirect == redirect
                && scopes.iter().all(|scope| known.scopes.contains(scope))
                && known.ends_at.is_none_or(|end| store::now_ms() / 1000 < end)
            {
                return Ok(known.client);
            }
            // Servers that share an issuer would else take turns to replace its registration.
            scopes = grant::union([&known.scopes[..], &scopes]);
        }
        let registration = register(found, base, scopes).await?;
        let key = note_key("client", &found.provider.issuer);
        self.accounts.vault.set(key, Some(Json::of(&registration))).await?;
        Ok(registration.client)
    }

    fn registration(&self, issuer: &str) -> Option<Registration> {
        self.accounts.vault.get(&note_key("client", issuer))?.decode().ok()
    }

    /// For a client that its issuer no longer knows, so that the next sign-in registers anew.
    pub(super) async fn forget_client(
        &self,
        issuer: &str,
        client: &Client,
    ) -> Result<(), OAuthError> {
        if self.registration(issuer).is_some_and(|known| known.client == *client) {
            self.accounts.vault.set(note_key("client", issuer), None).await?;
        }
        Ok(())
    }
}

/// RFC 7591.
async fn register(
    found: &Discovered,
    base: &Url,
    scopes: Vec<String>,
) -> Result<Registration, OAuthError> {
    let endpoint =
        found.provider.registration_endpoint.as_ref().ok_or(OAuthError::NoRegistration)?;
    let offered = &found.provider.token_endpoint_auth_methods_supported;
    let method = METHODS.into_iter().find(|method| lists(offered, method)).unwrap_or("none");
    let mut wish = description(base, method);
    if !scopes.is_empty() {
        wish["scope"] = scopes.join(" ").into();
    }
    let request = Request::post(endpoint).header(header::CONTENT_TYPE, "application/json");
    let answer = discovery::send(request, wish.to_string().into(), found.reach).await?;
    let given: Registered = grant::read(&answer, "client_id")?;
    let granted = given.token_endpoint_auth_method.as_deref();
    let method = granted.or(Some(method).filter(|method| lists(offered, method)));
    let secret = given.client_secret.filter(|it| !it.is_empty() && method != Some("none"));
    Ok(Registration {
        client: Client { id: given.client_id, secret, posts: method == Some(POST) },
        redirect: redirect_uri(base),
        scopes,
        ends_at: given.client_secret_expires_at.filter(|end| *end > 0),
    })
}

fn description(base: &Url, method: &str) -> Value {
    let is_local = match base.host() {
        Some(Host::Ipv4(address)) => address.is_loopback(),
        Some(Host::Ipv6(address)) => address.is_loopback(),
        name => name == Some(Host::Domain("localhost")),
    };
    json!({
        "client_name": "Trunkline",
        "application_type": if is_local { "native" } else { "web" },
        "redirect_uris": [redirect_uri(base)],
        "grant_types": ["authorization_code", "refresh_token"],
        "response_types": ["code"],
        "token_endpoint_auth_method": method,
    })
}
