//! Where a person connects their own accounts on servers, and removes them.

use std::collections::BTreeMap;

use askama::Template;
use axum::{
    Form, RequestPartsExt, Router,
    extract::{FromRequestParts, Path, Query},
    http::{StatusCode, request::Parts},
    response::{Html, IntoResponse, Redirect, Response},
    routing::{get, post},
};
use gateway::AccountError;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde::Deserialize;
use store::audit::Outcome;
use wire::User;

use super::{PageError, Person, Result, Routes, Site};
use crate::{
    api::accounts::shown,
    error::account_kind,
    types::accounts::{Account, AccountState},
};

const UNSAFE: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_');

pub fn routes() -> Routes {
    Router::new()
        .route("/connect", get(list).post(forget_strays))
        .route("/connect/{server}", get(show).post(save))
        .route("/connect/{server}/disconnect", post(disconnect).get(back))
}

#[derive(Template)]
#[template(path = "accounts.html")]
struct ListPage<'a> {
    site: &'a Site,
    accounts: Vec<Account>,
    has_strays: bool,
}

#[derive(Template)]
#[template(path = "account.html")]
struct AccountPage<'a> {
    site: &'a Site,
    account: Account,
    may_change: bool,
    /// The query that ties its forms to this person.
    made_for: String,
    /// What is wrong with what was typed.
    mistake: Option<String>,
}

#[derive(Template)]
#[template(path = "other_link.html")]
struct OtherLinkPage<'a> {
    site: &'a Site,
    user: &'a User,
    link: String,
}

#[derive(Deserialize)]
struct Link {
    #[serde(rename = "for")]
    made_for: Option<String>,
}

/// The person and the server of a link or a form. It is refused to anyone but the one it was made for:
/// who is signed in can change while a page is open, and the anonymous user is everyone.
pub(super) struct Owner(pub Person, pub String);

impl<S: Sync> FromRequestParts<S> for Owner {
    type Rejection = Response;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self, Response> {
        let site: Site = parts.extract().await.map_err(IntoResponse::into_response)?;
        let person: Person = parts.extract().await?;
        let Path::<String>(server) = parts.extract().await.map_err(IntoResponse::into_response)?;
        let Query(Link { made_for }) =
            parts.extract().await.map_err(IntoResponse::into_response)?;
        let user = &person.identity.user;
        let Some(other) = made_for.filter(|it| !site.gateway.is_connect_link(user, &server, it))
        else {
            return Ok(Self(person, server));
        };
        let link = format!("{}?for={}", path_of(&server), utf8_percent_encode(&other, UNSAFE));
        let page = OtherLinkPage { site: &site, user, link }.render().map_err(PageError::from);
        Err(page.map(|page| (StatusCode::FORBIDDEN, Html(page))).into_response())
    }
}

pub(super) fn path_of(server: &str) -> String {
    format!("/connect/{}", utf8_percent_encode(server, UNSAFE))
}

async fn list(site: Site, person: Person) -> Result<Html<String>> {
    let (gateway, user) = (&site.gateway, &person.identity.user);
    let accounts = gateway.accounts_of(&person.credential).into_iter();
    let accounts = accounts.map(|account| shown(gateway, user, account)).collect();
    let has_strays = !gateway.stray_credentials(user).is_empty() && person.identity.may_use(None);
    Ok(Html(ListPage { site: &site, accounts, has_strays }.render()?))
}

async fn show(site: Site, Owner(person, server): Owner) -> Result<Response> {
    account_page(&site, &person, &server, None)
}

/// For a person whose session ended before they pressed a button, and who has signed in again.
pub(super) async fn back(site: Site, Owner(_, server): Owner) -> Redirect {
    Redirect::to(&site.path(&path_of(&server)))
}

fn account_page(
    site: &Site,
    person: &Person,
    server: &str,
    mistake: Option<String>,
) -> Result<Response> {
    let account = site.gateway.account_of(&person.credential, server)?;
    let may_change = !account.is_shared() || person.identity.admin;
    let account = shown(&site.gateway, &person.identity.user, account);
    let status = if mistake.is_some() { StatusCode::BAD_REQUEST } else { StatusCode::OK };
    let made_for = site.gateway.connect_link(&person.identity.user, server);
    let made_for = made_for.query().unwrap_or_default().into();
    let page = AccountPage { site, account, may_change, made_for, mistake };
    Ok((status, Html(page.render()?)).into_response())
}

async fn save(
    site: Site,
    Owner(person, server): Owner,
    Form(typed): Form<BTreeMap<String, String>>,
) -> Result<Response> {
    let (gateway, credential, name) =
        (site.gateway.clone(), person.credential.clone(), server.clone());
    let saving = async move {
        gateway.account_of(&credential, &name)?;
        gateway.set_secrets(&credential.identity().user, &name, &typed).await
    };
    match change(&site, &person, &server, &path_of(&server), saving).await {
        Ok(()) => Ok(Redirect::to(&site.path(&path_of(&server))).into_response()),
        Err(PageError::Account(mistake @ AccountError::BadSecret(_))) => {
            account_page(&site, &person, &server, Some(mistake.to_string()))
        }
        Err(error) => Err(error),
    }
}

async fn disconnect(site: Site, Owner(person, server): Owner) -> Result<Redirect> {
    let (gateway, credential, name) =
        (site.gateway.clone(), person.credential.clone(), server.clone());
    let removing = async move { gateway.disconnect(&credential, &name).await };
    change(&site, &person, &server, &format!("{}/disconnect", path_of(&server)), removing).await?;
    Ok(Redirect::to(&site.path("/connect")))
}

async fn forget_strays(site: Site, person: Person) -> Result<Redirect> {
    let (gateway, user) = (site.gateway.clone(), person.identity.user.clone());
    // A confined key reaches only the servers of its profiles.
    if person.identity.may_use(None) {
        let forgetting = async move { gateway.forget_stray_credentials(&user).await };
        change(&site, &person, "", "/connect", forgetting).await?;
    }
    Ok(Redirect::to(&site.path("/connect")))
}

/// Carries a change through even if the browser hangs up, and gives it an audit row with nothing typed.
pub(super) async fn change(
    site: &Site,
    person: &Person,
    server: &str,
    path: &str,
    work: impl Future<Output = Result<(), AccountError>> + Send + 'static,
) -> Result<()> {
    let mut action = site.gateway.begin_action("POST", path);
    (action.user, action.server) = (person.identity.user.to_string(), server.into());
    let recorded = tokio::spawn(async move {
        let (done, mut action) = (work.await, action);
        (action.outcome, action.detail) = match &done {
            Ok(()) => (Outcome::Ok, String::new()),
            Err(error) => (Outcome::Failed, account_kind(error).1.into()),
        };
        done
    });
    Ok(recorded.await.map_err(|error| PageError::Internal(error.to_string()))??)
}
