//! Dynamic registration (RFC 7591). The id is the registration itself, sealed, so strangers store nothing.

use auth::oauth::{App, Ticket};
use axum::{Json, body::Bytes, extract::Request, http::StatusCode};
use serde_json::{Value, json};

use super::{Result, State, read};

pub async fn register(gateway: State, request: Request) -> Result<(StatusCode, Json<Value>)> {
    let body: Bytes = read(request).await?;
    let app = App::from_registration(&body, &gateway.config().auth.oauth.redirect_schemes)?;
    let registration = json!({
        "client_id": app.seal(gateway.sealer()),
        "client_id_issued_at": store::now_ms() / 1000,
        "client_name": app.name,
        "redirect_uris": app.redirect_uris,
        "grant_types": ["authorization_code", "refresh_token"],
        "response_types": ["code"],
        "token_endpoint_auth_method": "none",
    });
    Ok((StatusCode::CREATED, Json(registration)))
}
