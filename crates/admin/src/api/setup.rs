//! Where the caller's apps may connect, and how.

use axum::{Json, http::HeaderMap};
use clap::ValueEnum;
use gateway::Resource;

use super::{Routes, State};
use crate::{
    access::User,
    apps::App,
    error::Result,
    input::Query,
    types::setup::{AppSetup, AppSetups, InProfile, Profiles},
};

/// The gateway cannot know where it is on the caller's machine.
const PROGRAM: &str = "/path/to/trunkline";

pub fn routes() -> Routes {
    Routes::new().get("/profiles", "List the profiles that one may use", profiles).get(
        "/setup",
        "Show how to connect each app",
        setup,
    )
}

async fn profiles(gateway: State, user: User) -> Json<Profiles> {
    let config = gateway.config();
    let names = config.profiles.iter().map(|profile| profile.name.clone());
    Json(Profiles {
        confined: !user.identity.may_use(None),
        profiles: names.filter(|name| user.caller_in(&gateway, Some(name)).is_ok()).collect(),
    })
}

async fn setup(
    gateway: State,
    user: User,
    headers: HeaderMap,
    Query(query): Query<InProfile>,
) -> Result<Json<AppSetups>> {
    let caller = user.caller_in(&gateway, query.profile.as_deref())?;
    let (base, mut resource) = (gateway.base_url_for(&headers), Resource::MCP);
    resource.profile = caller.profile.as_deref();
    let (url, can_sign_in) = (resource.url(&base), gateway.authorization_server(&base).is_some());
    let apps = App::value_variants().iter().map(|app| AppSetup {
        name: app.title().into(),
        by_key: app.by_key(&url, PROGRAM),
        by_sign_in: can_sign_in.then(|| app.by_sign_in(&url)),
    });
    Ok(Json(AppSetups { apps: apps.collect(), url: url.into() }))
}
