//! What an app says of itself, when it registers or in its metadata document.

use serde::{Deserialize, Serialize};
use url::Url;

use super::{Ticket, redirect};

const MAX_NAME: usize = 80;
/// Of all redirect URIs together. They travel in a registered app's id, and so in URLs.
const MAX_REDIRECT_BYTES: usize = 2000;

/// Sealed, it is the `client_id` of a registered app.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct App {
    pub name: String,
    pub redirect_uris: Vec<String>,
}

impl Ticket for App {
    const PREFIX: &str = "tlapp_";
}

#[derive(Debug, thiserror::Error)]
pub enum AppError {
    #[error("the app's metadata is not valid: {0}")]
    Malformed(#[from] serde_json::Error),
    #[error(
        "none of the app's redirect_uris is HTTPS, loopback, or of a scheme in auth.oauth.redirect_schemes"
    )]
    NoRedirect,
    #[error("the app's redirect_uris are longer than {MAX_REDIRECT_BYTES} bytes in all")]
    LongRedirects,
    #[error("the client_id in the app's metadata is not the URL of that metadata")]
    OtherId,
    #[error("the app's metadata rules out the token_endpoint_auth_method none")]
    NotPublic,
}

#[derive(Deserialize)]
struct Metadata {
    client_id: Option<String>,
    client_name: Option<String>,
    redirect_uris: Vec<String>,
    token_endpoint_auth_method: Option<String>,
    token_endpoint_auth_methods_supported: Option<Vec<String>>,
}

impl App {
    /// RFC 7591. Redirect URIs that cannot be used are left out, since apps offer several kinds.
    pub fn from_registration(json: &[u8], schemes: &[String]) -> Result<Self, AppError> {
        Self::new(serde_json::from_slice(json)?, schemes)
    }

    /// The URL of its metadata document, if a `client_id` is one.
    pub fn document_url(client_id: &str) -> Option<Url> {
        let url = redirect::parse(client_id, &[])?;
        (url.scheme() == "https" && url.path() != "/" && url.as_str() == client_id).then_some(url)
    }

    pub fn from_document(url: &Url, json: &[u8], schemes: &[String]) -> Result<Self, AppError> {
        let metadata: Metadata = serde_json::from_slice(json)?;
        if metadata.client_id.as_deref() != Some(url.as_str()) {
            return Err(AppError::OtherId);
        }
        let mut methods = metadata.token_endpoint_auth_methods_supported.iter().flatten();
        if metadata.token_endpoint_auth_method.as_ref().is_some_and(|method| method != "none")
            && !methods.any(|method| method == "none")
        {
            return Err(AppError::NotPublic);
        }
        Self::new(metadata, schemes)
    }

    fn new(metadata: Metadata, schemes: &[String]) -> Result<Self, AppError> {
        let Metadata { client_name, mut redirect_uris, .. } = metadata;
        redirect_uris.retain(|uri| redirect::parse(uri, schemes).is_some());
        if redirect_uris.is_empty() {
            return Err(AppError::NoRedirect);
        }
        if redirect_uris.iter().map(String::len).sum::<usize>() > MAX_REDIRECT_BYTES {
            return Err(AppError::LongRedirects);
        }
        // Nothing that hides text, reorders it or steers a terminal.
        let is_plain = |it: &char| it.is_alphanumeric() || matches!(it, ' '..='~');
        let name = client_name.unwrap_or_default();
        let name: String = name.chars().filter(is_plain).take(MAX_NAME).collect();
        let name = if name.trim().is_empty() { "An app with no name" } else { name.trim() };
        Ok(Self { name: name.into(), redirect_uris })
    }

    /// Where to send the code, if the app has registered what is `asked` for.
    pub fn redirect(&self, asked: &str, schemes: &[String]) -> Option<Url> {
        let is_known = self.redirect_uris.iter().any(|own| redirect::matches(own, asked));
        redirect::parse(asked, schemes).filter(|_| is_known)
    }
}
