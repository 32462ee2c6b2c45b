//! People who come through the team's OpenID provider: its tokens, their claims, and who they are here.

mod claims;
mod members;
mod signing_keys;

pub use claims::Claims;
pub use members::{Members, Occasion};
pub use signing_keys::{Jwt, SigningKeys};

#[derive(Debug, thiserror::Error)]
pub enum IssuerError {
    #[error("The token is not valid: {0}.")]
    Token(&'static str),
    #[error("The sign-in failed: {0}.")]
    SignIn(String),
    #[error("The sign-in is no longer valid. Sign in again.")]
    Lapsed,
    #[error("{0} is not among the people whom this gateway lets in. Ask its admin.")]
    NotAdmitted(String),
    #[error("The provider gave no usable {0}. An admin can check [auth.oidc] against its claims.")]
    Claim(String),
    /// Its cause is in the log.
    #[error("Sign-ins through the provider cannot be checked just now. Try again shortly.")]
    Unavailable,
}

impl IssuerError {
    pub fn no_groups(oidc: &config::Oidc) -> Self {
        Self::Claim(format!("list in `{}`", oidc.groups_claim))
    }
}
