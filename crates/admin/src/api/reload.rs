//! Reading the config again.

use axum::Json;

use super::{Routes, State, status};
use crate::{
    access::Admin,
    error::Result,
    input::Body,
    types::{Empty, status::Status},
};

pub fn routes() -> Routes {
    Routes::new().post("/reload", "Read the config again", reload)
}

async fn reload(gateway: State, Admin(user): Admin, _: Body<Empty>) -> Result<Json<Status>> {
    gateway.reload().await?;
    Ok(Json(status::seen_by(&gateway, &user)))
}
