//! Signing in to a server with OAuth: the way there, the way back, and who the gateway says it is.

use axum::{
    Json, Router,
    extract::Query,
    http::StatusCode,
    response::Redirect,
    routing::{get, post},
};
use gateway::OAuthCallback;
use serde_json::Value;

use super::{
    Person, Result, Routes, Site,
    connect::{Owner, back, change, path_of},
};

pub fn routes() -> Routes {
    Router::new()
        .route("/connect/{server}/oauth", post(begin).get(back))
        .route("/oauth/callback", get(finish))
        .route("/oauth/client.json", get(client_metadata))
}

async fn begin(site: Site, Owner(person, server): Owner) -> Result<Redirect> {
    site.gateway.account_of(&person.credential, &server)?;
    let page = site.gateway.begin_oauth(&person.identity, &server, &site.url("/")).await?;
    Ok(Redirect::to(page.as_str()))
}

async fn finish(
    site: Site,
    person: Person,
    Query(callback): Query<OAuthCallback>,
) -> Result<Redirect> {
    let (gateway, identity) = (site.gateway.clone(), person.identity.clone());
    let flow = gateway.oauth_flow(&identity, callback)?;
    let server = flow.server().to_owned();
    let finishing = async move { gateway.finish_oauth(&identity, flow).await };
    change(&site, &person, &server, &format!("{}/oauth", path_of(&server)), finishing).await?;
    Ok(Redirect::to(&site.path(&path_of(&server))))
}

async fn client_metadata(site: Site) -> Result<Json<Value>, StatusCode> {
    site.gateway.client_metadata().map(Json).ok_or(StatusCode::NOT_FOUND)
}
