//! Issuing tokens for a code or a refresh token, and taking them back (RFC 7009).

use std::time::Duration;

use auth::oauth::{AccessToken, Code, RefreshToken, Ticket};
use axum::{Form, Json, extract::Request};
use gateway::{Cause, Gateway, Resource};
use serde::Deserialize;
use serde_json::{Value, json};
use url::Url;

use super::{Error, Result, State, read};

#[derive(Deserialize)]
struct Asked {
    grant_type: String,
    client_id: Option<String>,
    code: Option<String>,
    code_verifier: Option<String>,
    redirect_uri: Option<Url>,
    refresh_token: Option<String>,
    resource: Option<Url>,
}

fn required<'a>(name: &str, value: &'a Option<String>) -> Result<&'a str> {
    value.as_deref().ok_or_else(|| Error::Request(format!("{name} is missing")))
}

impl Asked {
    /// The grant and generation that it proves to hold, and the code or token that proves it.
    fn claim(&self, gateway: &Gateway) -> Result<(RefreshToken, &str)> {
        match self.grant_type.as_str() {
            "authorization_code" => {
                let sealed = required("code", &self.code)?;
                let code = Code::open(gateway.sealer(), sealed)
                    .ok_or(Error::Grant("the code is not valid"))?;
                if !code.is_verified_by(required("code_verifier", &self.code_verifier)?) {
                    return Err(Error::Grant("the code_verifier does not match the challenge"));
                }
                if self.redirect_uri.as_ref().is_some_and(|uri| *uri != code.redirect_uri) {
                    return Err(Error::Grant("the code was sent to another redirect_uri"));
                }
                Ok((RefreshToken { grant: code.grant, generation: 0 }, sealed))
            }
            "refresh_token" => {
                let token = required("refresh_token", &self.refresh_token)?;
                let opened = RefreshToken::open(gateway.sealer(), token);
                Ok((opened.ok_or(Error::Grant("the refresh token is not valid"))?, token))
            }
            _ => Err(Error::GrantType),
        }
    }
}

pub async fn issue(gateway: State, request: Request) -> Result<Json<Value>> {
    let base = gateway.base_url_for(request.headers());
    let Form::<Asked>(asked) = read(request).await?;
    let (RefreshToken { grant: id, generation }, token) = asked.claim(&gateway)?;
    let grant = gateway.grant(&id).await?;
    let grant = grant.ok_or(Error::Grant("the grant has expired or was revoked"))?;
    if required("client_id", &asked.client_id)? != grant.client_id {
        return Err(Error::Grant("the grant is another app's"));
    }
    if let Some(url) = &asked.resource
        && Resource::named(url, &base) != Resource::at(&grant.endpoint)
    {
        return Err(Error::Target(grant.endpoint));
    }

    let settings = &gateway.config().auth.oauth;
    let life = settings.access_token_life.min(settings.refresh_token_life);
    let after = |life: Duration| store::now_ms() + life.as_millis() as i64;
    gateway.renew_grant(&grant, generation, token, after(settings.refresh_token_life)).await?;
    let access = AccessToken { grant: id.clone(), expires_at: after(life) };
    let refresh = RefreshToken { grant: id, generation: generation + 1 };
    Ok(Json(json!({
        "access_token": access.seal(gateway.sealer()),
        "token_type": "Bearer",
        "expires_in": life.as_secs(),
        "refresh_token": refresh.seal(gateway.sealer()),
    })))
}

#[derive(Deserialize)]
struct Revocation {
    token: String,
}

/// Either token ends the whole grant. One that is not ours is no error.
pub async fn revoke(gateway: State, request: Request) -> Result<()> {
    let Form(Revocation { token }) = read(request).await?;
    let access = AccessToken::open(gateway.sealer(), &token);
    // One that has leaked from an old log must be good for nothing.
    let access = access.filter(|it| store::now_ms() < it.expires_at).map(|it| it.grant);
    let refresh = RefreshToken::open(gateway.sealer(), &token).map(|it| it.grant);
    if let Some(grant) = access.or(refresh) {
        gateway.revoke_grant(&grant, Cause::App).await?;
    }
    Ok(())
}
