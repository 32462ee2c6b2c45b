//! Connected apps: everyone's for an admin, else one's own.

use auth::oauth::App;
use axum::Json;
use gateway::{Cause, ControlError};

use super::{Routes, State, status::time_of_ms};
use crate::{
    access::User,
    error::{Error, Result},
    input::{Body, Path},
    types::{
        Empty,
        grants::{Grant, Grants},
    },
};

pub fn routes() -> Routes {
    Routes::new().get("/grants", "List one's own connected apps, or as an admin all", list).post(
        "/grants/{id}/revoke",
        "Revoke a connected app",
        revoke,
    )
}

async fn list(gateway: State, user: User) -> Result<Json<Grants>> {
    let only = (!user.is_admin()).then(|| user.name());
    let grants = gateway.grants(only).await.map_err(ControlError::from)?.into_iter();
    let grants = grants.map(|grant| shown(gateway.vouch_for_grant(&grant).is_ok(), grant));
    Ok(Json(Grants { grants: grants.collect() }))
}

async fn revoke(
    gateway: State,
    user: User,
    Path(id): Path<String>,
    _: Body<Empty>,
) -> Result<Json<Grant>> {
    let grant = gateway.grant(&id).await.map_err(ControlError::from)?;
    let grant = grant.filter(|grant| user.is_admin() || grant.user == user.name());
    let grant = grant.ok_or(Error::UnknownGrant)?;
    gateway.revoke_grant(&id, Cause::Person).await.map_err(ControlError::from)?;
    Ok(Json(shown(false, grant)))
}

fn shown(active: bool, grant: store::Grant) -> Grant {
    Grant {
        id: grant.id,
        user: grant.user,
        app: grant.app,
        document: App::document_url(&grant.client_id).map(Into::into),
        returns_to: grant.returns_to,
        endpoint: grant.endpoint,
        active,
        created_at: time_of_ms(grant.created_at),
        refreshed_at: time_of_ms(grant.refreshed_at),
        expires_at: time_of_ms(grant.expires_at),
    }
}
