//! The page on which a person lets an app in.
//!
//! Anyone can register any redirect, so only a person's answer leads there: a faulty request gets a
//! page. Signing in comes first, so that strangers cannot make the gateway fetch a URL.

use std::sync::Arc;

use askama::Template;
use auth::oauth::{App, Code, Ticket};
use axum::{
    Extension, Form,
    extract::{Query, rejection::QueryRejection},
    http::Uri,
    response::{Html, Redirect},
    routing::get,
};
use gateway::{Caller, Resource};
use serde::{Deserialize, Serialize};
use store::Grant;
use url::Url;
use wire::Json;

use super::{Routes, apps::Apps};
use crate::pages::{PageError, Result, Site, Visitor};

const ANSWER_WITHIN_MS: i64 = 30 * 60_000;
const CODE_LIFE_MS: i64 = 2 * 60_000;

pub fn routes() -> Routes {
    let page = get(ask).post(answer).layer(Extension(Arc::new(Apps::new())));
    Routes::new().route("/oauth/authorize", page)
}

#[derive(Deserialize)]
struct Asked {
    response_type: String,
    client_id: String,
    redirect_uri: String,
    code_challenge: String,
    code_challenge_method: String,
    state: Option<String>,
    resource: Option<Url>,
}

/// What the person was shown. It goes through the form sealed, so the answer is to just that.
#[derive(Serialize, Deserialize)]
struct Question {
    user: String,
    client_id: String,
    app: String,
    redirect: Url,
    challenge: String,
    state: Option<String>,
    endpoint: String,
    expires_at: i64,
}

impl Ticket for Question {
    const PREFIX: &str = "tlq_";
}

impl Question {
    /// The host, or the scheme that a desktop app has claimed.
    fn returns_to(&self) -> String {
        match (self.redirect.scheme(), self.redirect.host_str()) {
            ("http" | "https", Some(host)) => host.into(),
            (scheme, _) => format!("{scheme}:"),
        }
    }
}

#[derive(Template)]
#[template(path = "consent.html")]
struct Page<'a> {
    site: &'a Site,
    question: &'a Question,
    /// The host of the app's metadata document.
    publisher: Option<&'a str>,
    here: Uri,
}

fn faulty(why: impl ToString) -> PageError {
    PageError::SignIn(why.to_string())
}

fn check_enabled(site: &Site) -> Result<()> {
    if site.gateway.config().auth.oauth.enabled { Ok(()) } else { Err(faulty(super::Error::Off)) }
}

async fn ask(
    site: Site,
    visitor: Visitor,
    here: Uri,
    Extension(apps): Extension<Arc<Apps>>,
    asked: Result<Query<Asked>, QueryRejection>,
) -> Result<Html<String>> {
    check_enabled(&site)?;
    let Query(asked) = asked.map_err(faulty)?;
    if asked.response_type != "code" {
        return Err(faulty("response_type must be code"));
    }
    if asked.code_challenge_method != "S256" || !Code::is_challenge(&asked.code_challenge) {
        return Err(faulty("it must use PKCE with S256"));
    }
    let endpoint = endpoint(&site, &visitor, asked.resource.as_ref())?;
    let app = apps.find(&site.gateway, &asked.client_id).await.map_err(faulty)?;
    let redirect =
        app.redirect(&asked.redirect_uri, &site.gateway.config().auth.oauth.redirect_schemes);
    let document = App::document_url(&asked.client_id);
    let question = Question {
        user: visitor.identity.user.to_string(),
        client_id: asked.client_id,
        app: app.name,
        redirect: redirect.ok_or_else(|| faulty("it has not registered this redirect_uri"))?,
        challenge: asked.code_challenge,
        state: asked.state,
        endpoint,
        expires_at: store::now_ms() + ANSWER_WITHIN_MS,
    };
    let publisher = document.as_ref().and_then(Url::host_str);
    Ok(Html(Page { site: &site, question: &question, publisher, here }.render()?))
}

/// Apps of revision 2025-03-26 name no resource.
fn endpoint(site: &Site, visitor: &Visitor, named: Option<&Url>) -> Result<String> {
    let base = site.url("/");
    let resource = named.map_or(Some(Resource::MCP), |url| Resource::named(url, &base));
    let resource = resource
        .ok_or_else(|| faulty(format!("its resource is not an MCP endpoint under {base}")))?;
    let caller = Caller::new(visitor.credential.clone(), resource.profile.map(Arc::from));
    if !site.gateway.setup().admits(&caller) {
        let user = caller.user();
        return Err(faulty(format!("its resource is not an endpoint that {user} may use")));
    }
    Ok(resource.to_string())
}

#[derive(Deserialize)]
struct Answer {
    question: String,
    #[serde(default)]
    allow: bool,
}

async fn answer(site: Site, visitor: Visitor, Form(answer): Form<Answer>) -> Result<Redirect> {
    check_enabled(&site)?;
    let question = Question::open(site.gateway.sealer(), &answer.question)
        .filter(|it| it.user == visitor.identity.user.as_str() && store::now_ms() < it.expires_at)
        .ok_or_else(|| faulty("this page is out of date; start again from the app"))?;
    let outcome = match answer.allow {
        true => ("code", grant(&site, &visitor, &question).await?),
        false => ("error", "access_denied".into()),
    };
    let Question { mut redirect, state, .. } = question;
    let issuer = site.gateway.authorization_server(&site.url("/"));
    (redirect.query_pairs_mut().extend_pairs([outcome]))
        .extend_pairs(state.map(|state| ("state", state)))
        .extend_pairs(issuer.map(|issuer| ("iss", issuer)));
    Ok(Redirect::to(redirect.as_str()))
}

/// Returns its code.
async fn grant(site: &Site, visitor: &Visitor, question: &Question) -> Result<String> {
    let now = store::now_ms();
    let grant = Grant {
        id: format!("{:016x}", auth::random_id() >> 64),
        user: question.user.clone(),
        proof: Json::of(&visitor.proof).to_string(),
        client_id: question.client_id.clone(),
        app: question.app.clone(),
        returns_to: question.returns_to(),
        endpoint: question.endpoint.clone(),
        created_at: now,
        refreshed_at: now,
        expires_at: now + CODE_LIFE_MS,
    };
    site.gateway.add_grant(&grant).await.map_err(|error| PageError::Internal(error.to_string()))?;
    let (challenge, redirect_uri) = (question.challenge.clone(), question.redirect.clone());
    Ok(Code { grant: grant.id, challenge, redirect_uri }.seal(site.gateway.sealer()))
}
