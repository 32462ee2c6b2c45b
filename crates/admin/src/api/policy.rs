//! Asking what the rules would say.

use axum::Json;

use super::{Routes, State};
use crate::{
    access::Admin,
    error::{Error, Result},
    input::Body,
    types::policy::{Explain, Explanation},
};

pub fn routes() -> Routes {
    Routes::new().post("/policy/explain", "Ask what the rules say about a call", explain)
}

/// For admins only, since it tells of hidden tools.
async fn explain(
    gateway: State,
    _: Admin,
    Body(asked): Body<Explain>,
) -> Result<Json<Explanation>> {
    let supposed = asked.supposed().ok_or(Error::Invalid("the arguments must be an object"))?;
    Ok(Json(gateway.explain(supposed).await?.into()))
}
