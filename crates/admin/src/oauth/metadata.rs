//! What an app reads first: the endpoint's metadata (RFC 9728), then its server's (RFC 8414).

use axum::{
    Json,
    http::{HeaderMap, Uri},
    routing::{MethodRouter, get},
};
use gateway::{METADATA_PATH, Resource};
use serde_json::{Value, json};

use super::{Error, Result, Routes, State};

const SERVER_PATH: &str = "/.well-known/oauth-authorization-server";

pub fn resource_routes() -> Routes {
    at_and_under(METADATA_PATH, get(resource))
}

pub fn server_routes() -> Routes {
    at_and_under(SERVER_PATH, get(server))
}

fn at_and_under(path: &str, handler: MethodRouter<std::sync::Arc<gateway::Gateway>>) -> Routes {
    Routes::new().route(path, handler.clone()).route(&format!("{path}/{{*rest}}"), handler)
}

/// The same for every profile, whether or not it exists.
async fn resource(gateway: State, uri: Uri, headers: HeaderMap) -> Result<Json<Value>> {
    let mut url = gateway.base_url_for(&headers);
    let base = url.clone();
    let issuer = gateway.authorization_server(&base).ok_or(Error::NoMetadata)?;
    match uri.path().strip_prefix(METADATA_PATH).unwrap_or_default() {
        "" => url = Resource::MCP.url(&base),
        path => url.set_path(path),
    }
    Resource::named(&url, &base).ok_or(Error::NoMetadata)?;
    let mut metadata = json!({
        "resource": url,
        "resource_name": "Trunkline",
        "authorization_servers": [issuer],
        "bearer_methods_supported": ["header"],
    });
    let config = gateway.config();
    // So that apps which sign in at the provider ask for the claims that let their person in.
    if let Some(oidc) = config.oidc.as_ref().filter(|_| !config.auth.oauth.enabled) {
        metadata["scopes_supported"] = json!(oidc.scopes);
    }
    Ok(Json(metadata))
}

async fn server(gateway: State, uri: Uri, headers: HeaderMap) -> Result<Json<Value>> {
    let base = gateway.base_url_for(&headers);
    let rest = uri.path().strip_prefix(SERVER_PATH).unwrap_or_default();
    if !rest.is_empty() && rest != base.path().trim_end_matches('/') {
        return Err(Error::NoMetadata);
    }
    Ok(Json(json!({
        "issuer": gateway.authorization_server(&base),
        "authorization_endpoint": format!("{base}oauth/authorize"),
        "token_endpoint": format!("{base}oauth/token"),
        "registration_endpoint": format!("{base}oauth/register"),
        "revocation_endpoint": format!("{base}oauth/revoke"),
        "response_types_supported": ["code"],
        "response_modes_supported": ["query"],
        "grant_types_supported": ["authorization_code", "refresh_token"],
        "code_challenge_methods_supported": ["S256"],
        "token_endpoint_auth_methods_supported": ["none"],
        "revocation_endpoint_auth_methods_supported": ["none"],
        "authorization_response_iss_parameter_supported": true,
        "client_id_metadata_document_supported": true,
    })))
}
