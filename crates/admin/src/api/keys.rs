//! Keys: everyone's for an admin, else one's own.

use std::time::Duration;

use auth::{Ended, Wish};
use axum::Json;
use gateway::ControlError;
use secrecy::ExposeSecret;

use super::{Routes, State, status::time_of_ms};
use crate::{
    access::User,
    error::{Error, Result},
    input::{Body, Path},
    types::{
        Empty,
        keys::{Key, KeyState, Keys, Minted, NewKey},
    },
};

const LONGEST_LIFE: Duration = Duration::from_hours(100 * 366 * 24);

pub fn routes() -> Routes {
    Routes::new()
        .get("/keys", "List one's own keys, or as an admin all", list)
        .post("/keys", "Mint a key", add)
        .post("/keys/{id}/revoke", "Revoke a key", revoke)
}

async fn list(gateway: State, user: User) -> Result<Json<Keys>> {
    let setup = gateway.setup();
    let keys = setup.door.keys.seen_by(&user.credential).map_err(ControlError::from)?;
    Ok(Json(Keys { keys: keys.map(|key| shown(key, &user)).collect() }))
}

async fn add(gateway: State, by: User, Body(new): Body<NewKey>) -> Result<Json<Minted>> {
    let NewKey { user, groups, admin, profiles, label, expires } = new;
    let expires_at = expires.as_deref().map(expiry).transpose()?;
    let wish = Wish { user, groups, admin, profiles, label, expires_at };
    let (secret, key) = gateway.add_key(wish, &by.credential).await?;
    Ok(Json(Minted { key: secret.expose_secret().into(), about: shown(&key, &by) }))
}

async fn revoke(
    gateway: State,
    user: User,
    Path(id): Path<String>,
    _: Body<Empty>,
) -> Result<Json<Key>> {
    Ok(Json(shown(&gateway.revoke_key(&id, &user.credential).await?, &user)))
}

fn expiry(text: &str) -> Result<i64> {
    let life = config::parse_duration(text).filter(|life| *life <= LONGEST_LIFE);
    let after = life.and_then(|life| i64::try_from(life.as_millis()).ok());
    after.map(|after| store::now_ms() + after).or_else(|| config::parse_time(text)).ok_or(
        Error::Invalid(
            "the expiry must be a duration up to 100 years such as 30d, a date such as \
             2030-01-31, or a time in UTC such as 2030-01-31T12:00:00Z",
        ),
    )
}

fn shown(key: &auth::Key, to: &User) -> Key {
    Key {
        id: key.id.clone(),
        user: key.identity.user.as_str().into(),
        groups: key.identity.groups.clone(),
        admin: key.identity.admin,
        profiles: key.identity.profiles.clone(),
        label: key.label.clone(),
        state: match key.has_ended() {
            None => KeyState::Valid,
            Some(Ended::Expired) => KeyState::Expired,
            Some(_) => KeyState::Revoked,
        },
        in_config: key.is_configured(),
        current: key.is_behind(&to.credential),
        parent: key.parent.clone(),
        created_at: key.created_at.map(time_of_ms),
        expires_at: key.expires_at.map(time_of_ms),
        revoked_at: key.revoked_at.map(time_of_ms),
    }
}
