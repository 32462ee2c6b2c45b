//! Reading and accepting what pins withhold.

use axum::Json;
use gateway::PinChange;
use policy::{Hold, Item, Pinning};

use super::{Routes, State};
use crate::{
    access::Admin,
    error::Result,
    input::{Body, Path},
    types::pins::{Accept, Accepted, Change, Pins, ServerPins},
};

pub fn routes() -> Routes {
    Routes::new()
        .get("/pins", "List what pins withhold", list)
        .get("/pins/{name}", "Show one server's pins, with diffs", show)
        .post("/pins/{name}/accept", "Accept changed definitions", accept)
}

async fn list(gateway: State, _: Admin) -> Json<Pins> {
    let config = gateway.config();
    let all = config.servers.iter().filter_map(|server| gateway.pins_of(&server.name).ok());
    Json(Pins { servers: all.map(|pins| server(pins, change)).collect() })
}

async fn show(gateway: State, _: Admin, Path(name): Path<String>) -> Result<Json<ServerPins>> {
    let pins = gateway.pins_of(&name)?;
    let with_diff = |held: &PinChange| Change {
        diff: policy::diff(held.pinned.as_deref(), &held.offered),
        ..change(held)
    };
    Ok(Json(tokio::task::spawn_blocking(move || server(pins, with_diff)).await?))
}

async fn accept(
    gateway: State,
    _: Admin,
    Path(name): Path<String>,
    Body(Accept { digest }): Body<Accept>,
) -> Result<Json<Accepted>> {
    let accepted = gateway.accept_pins(&name, &digest).await?;
    Ok(Json(Accepted { accepted: accepted.iter().map(change).collect() }))
}

fn server(pins: gateway::ServerPins, change: impl Fn(&PinChange) -> Change) -> ServerPins {
    let mode = match pins.mode {
        Pinning::Off => "off",
        Pinning::On => "on",
        Pinning::HoldNew => "hold_new",
    };
    ServerPins {
        mode: mode.into(),
        pinned: pins.pinned,
        digest: pins.digest(),
        changes: pins.changes.iter().map(change).collect(),
        server: pins.server,
    }
}

pub fn change(held: &PinChange) -> Change {
    let reason = match held.hold {
        Hold::Changed => "changed",
        Hold::New => "new",
        Hold::NoRoom => "no_room",
        Hold::Unstored => "unstored",
    };
    let users = held.users.iter().map(|user| Some(user.as_ref()?.as_str().to_owned()));
    Change {
        tool: match &held.offered.item {
            Item::Tool(name) => Some(name.to_string()),
            Item::Instructions => None,
        },
        reason: reason.into(),
        users: users.collect::<Option<_>>().unwrap_or_default(),
        digest: held.offered.digest.clone(),
        diff: Vec::new(),
    }
}
