//! The gateway as the provider's client: the code flow of OpenID Connect, with PKCE.

use std::sync::Arc;

use auth::{
    Claims, IssuerError, Occasion, Proof,
    oauth::{Code, basic_authorization},
    random_id,
};
use config::Oidc;
use http::{Request, header};
use secrecy::ExposeSecret;
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use servers::Reach;
use url::{Url, form_urlencoded};

use super::discovery::{MAX_ANSWER, Metadata};
use crate::Gateway;

type Result<T> = std::result::Result<T, IssuerError>;

/// A sign-in under way. The browser that began it keeps this, sealed.
#[derive(Serialize, Deserialize)]
pub struct SignIn {
    issuer: String,
    redirect_uri: Url,
    state: String,
    nonce: String,
    verifier: String,
}

/// The query with which the provider sends a person back.
#[derive(Deserialize)]
pub struct Callback {
    state: Option<String>,
    iss: Option<String>,
    code: Option<String>,
    error: Option<String>,
}

#[derive(Deserialize)]
struct Tokens {
    id_token: String,
    access_token: String,
}

impl Gateway {
    /// Also returns where to send the browser.
    pub async fn begin_sign_in(&self, redirect_uri: Url) -> Result<(SignIn, Url)> {
        let (oidc, client_id) = self.oidc_client()?;
        let published = self.discovery.get(&oidc.issuer, |_| true).await?;
        let mut url = offered(&published.metadata.authorization_endpoint)?.clone();
        let random = || format!("{:032x}{:032x}", random_id(), random_id());
        let (state, nonce, verifier) = (random(), random(), random());
        url.query_pairs_mut().extend_pairs([
            ("response_type", "code"),
            ("client_id", &client_id),
            ("redirect_uri", redirect_uri.as_str()),
            ("scope", &oidc.scopes.join(" ")),
            ("state", &state),
            ("nonce", &nonce),
            ("code_challenge", &Code::challenge_of(&verifier)),
            ("code_challenge_method", "S256"),
        ]);
        Ok((SignIn { issuer: oidc.issuer.clone(), redirect_uri, state, nonce, verifier }, url))
    }

    pub async fn finish_sign_in(&self, begun: &SignIn, callback: Callback) -> Result<Proof> {
        let (oidc, client_id) = self.oidc_client()?;
        if callback.state.as_ref() != Some(&begun.state) || begun.issuer != oidc.issuer {
            return Err(failed("it is not the one that this browser began last"));
        }
        let published = self.discovery.get(&oidc.issuer, |_| true).await?;
        let metadata = &published.metadata;
        let must_name_itself = metadata.authorization_response_iss_parameter_supported;
        if callback.iss.map_or(must_name_itself, |iss| iss != oidc.issuer) {
            return Err(failed("the answer is not from the team's provider"));
        }
        let code = callback.code.ok_or_else(|| refused(callback.error.as_deref()))?;
        let tokens = redeem(&oidc, &client_id, metadata, begun, &code).await?;

        let mut claims = self.verified_claims(&oidc, &tokens.id_token, &[&client_id]).await?;
        let is_ours = claims.text("azp").is_none_or(|party| party == client_id);
        if !is_ours || claims.text("nonce") != Some(&begun.nonce) {
            return Err(failed("the ID token is for another sign-in"));
        }
        if let Some(url) = metadata.userinfo_endpoint.as_ref().filter(|_| claims.is_partial(&oidc))
        {
            let bearer = format!("Bearer {}", tokens.access_token);
            let request = Request::get(url.as_str()).header(header::AUTHORIZATION, bearer);
            let more: Claims = ask(request, String::new()).await?;
            if more.subject() != claims.subject() {
                return Err(failed("the provider described another person"));
            }
            claims.complete(more);
        }
        self.admit_member(&oidc, &claims, Occasion::SignIn).await
    }

    fn oidc_client(&self) -> Result<(Arc<Oidc>, String)> {
        let client =
            self.config().oidc.clone().and_then(|it| Some((it.clone(), it.client_id.clone()?)));
        client.ok_or_else(|| failed("this gateway has no provider to sign in with"))
    }
}

async fn redeem(
    oidc: &Oidc,
    client_id: &str,
    metadata: &Metadata,
    begun: &SignIn,
    code: &str,
) -> Result<Tokens> {
    let mut request = Request::post(offered(&metadata.token_endpoint)?.as_str())
        .header(header::CONTENT_TYPE, "application/x-www-form-urlencoded");
    let mut fields = vec![
        ("grant_type", "authorization_code"),
        ("code", code),
        ("redirect_uri", begun.redirect_uri.as_str()),
        ("code_verifier", &begun.verifier),
    ];
    let methods = &metadata.token_endpoint_auth_methods_supported;
    let takes_basic = methods.is_empty() || methods.iter().any(|it| it == "client_secret_basic");
    match oidc.client_secret.as_ref().map(ExposeSecret::expose_secret) {
        Some(secret) if takes_basic => {
            request = request.header(header::AUTHORIZATION, basic_authorization(client_id, secret));
        }
        Some(secret) => fields.extend([("client_id", client_id), ("client_secret", secret)]),
        None => fields.push(("client_id", client_id)),
    }
    let body = form_urlencoded::Serializer::new(String::new()).extend_pairs(fields).finish();
    ask(request, body).await
}

async fn ask<T: DeserializeOwned>(request: http::request::Builder, body: String) -> Result<T> {
    let unavailable = |cause: String| {
        tracing::warn!(?cause, "the issuer did not finish a sign-in");
        IssuerError::Unavailable
    };
    let request = request.body(body.into_bytes()).map_err(|it| unavailable(it.to_string()))?;
    let answer = servers::fetch(request, Reach::Anywhere, MAX_ANSWER).await;
    let answer = answer.map_err(|it| unavailable(it.to_string()))?;
    match answer.status() {
        // The parser's own words could quote a token.
        status if status.is_success() => serde_json::from_slice(answer.body())
            .map_err(|_| failed("the provider's answer is not what OpenID Connect prescribes")),
        status if status.is_server_error() => Err(unavailable(status.to_string())),
        _ => {
            let body: serde_json::Value = serde_json::from_slice(answer.body()).unwrap_or_default();
            Err(refused(body["error"].as_str()))
        }
    }
}

fn offered(endpoint: &Option<Url>) -> Result<&Url> {
    endpoint.as_ref().ok_or_else(|| failed("the provider does not offer the code flow"))
}

fn refused(error: Option<&str>) -> IssuerError {
    failed(&format!("the provider refused it ({:.64})", error.unwrap_or("without a reason")))
}

fn failed(why: &str) -> IssuerError {
    IssuerError::SignIn(why.into())
}
