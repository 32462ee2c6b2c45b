//! Where a person connects their own accounts on servers, and removes them.

use std::collections::BTreeMap;

use askama::Template;
use axum::{
    Form, Router,
    extract::{Path, Query},
    http::StatusCode,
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
        .route("/connect/{server}/disconnect", post(disconnect))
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

async fn show(
    site: Site,
    person: Person,
    Path(server): Path<String>,
    Query(Link { made_for }): Query<Link>,
) -> Result<Response> {
    let user = &person.identity.user;
    if let Some(other) = made_for.filter(|it| !site.gateway.is_connect_link(user, &server, it)) {
        let link = format!("{}?for={}", path_of(&server), utf8_percent_encode(&other, UNSAFE));
        let page = OtherLinkPage { site: &site, user, link }.render()?;
        return Ok((StatusCode::FORBIDDEN, Html(page)).into_response());
    }
    account_page(&site, &person, &server, None)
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
    Ok((status, Html(AccountPage { site, account, may_change, mistake }.render()?)).into_response())
}

async fn save(
    site: Site,
    person: Person,
    Path(server): Path<String>,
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

async fn disconnect(site: Site, person: Person, Path(server): Path<String>) -> Result<Redirect> {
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
