//! How the gateway signs in to a server with OAuth.

use std::fmt;

use url::Url;

use crate::{Launch, Server, Share};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct OAuth {
    pub grant: Grant,
    /// The only authorization server to deal with, as written.
    pub issuer: Option<String>,
    pub client_id: Option<String>,
    pub client_proof: Option<ClientProof>,
    pub client_metadata_url: Option<Url>,
    /// Without these, the server says which.
    pub scopes: Option<Vec<String>>,
    pub audience: Option<String>,
}

/// Where its tokens come from.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Grant {
    #[default]
    User,
    Shared,
    ClientCredentials,
    TokenExchange,
}

#[derive(Clone, PartialEq)]
pub enum ClientProof {
    Secret(String),
    /// In PEM.
    PrivateKey(String),
}

impl fmt::Debug for ClientProof {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("[redacted]")
    }
}

/// Who signs in to a server in a browser.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SignIn {
    None,
    /// Each person, with their own account.
    Own,
    /// An admin, with one account for everyone.
    Shared,
}

impl Server {
    pub fn grant(&self) -> Option<Grant> {
        self.oauth.as_ref().map(|oauth| oauth.grant)
    }

    pub fn sign_in(&self) -> SignIn {
        match self.grant() {
            Some(Grant::User) => SignIn::Own,
            Some(Grant::Shared) => SignIn::Shared,
            Some(Grant::ClientCredentials | Grant::TokenExchange) | None => SignIn::None,
        }
    }

    /// Whether each person has a token of their own.
    pub fn has_own_tokens(&self) -> bool {
        matches!(self.grant(), Some(Grant::User | Grant::TokenExchange))
    }

    /// The same server once it has asked for OAuth. `None` if its settings say how it is let in.
    pub fn with_detected_oauth(&self) -> Option<Self> {
        let Ok(Launch::Http(http)) = &self.launch else { return None };
        let is_open = self.detects_oauth
            && self.oauth.is_none()
            && !http.has_authorization()
            && !http.url.is_per_user()
            && self.secret_names().is_empty();
        let grant = if self.share == Share::Everyone { Grant::Shared } else { Grant::User };
        is_open.then(|| Self { oauth: Some(OAuth { grant, ..OAuth::default() }), ..self.clone() })
    }
}
