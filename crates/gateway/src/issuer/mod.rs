//! The team's OpenID provider: its access tokens, and signing in through it.

mod discovery;
mod sign_in;

use auth::{Claims, IssuerError, Jwt, Occasion, Proof, Source};
use config::Oidc;
pub(crate) use discovery::Discovery;
pub use sign_in::{Callback, SignIn};
use url::Url;

use crate::{Gateway, TurnedAway};

impl Gateway {
    /// Checks an access token of the issuer. Also returns until when, in milliseconds since 1970, the
    /// answer may be remembered: not past the token's end, and not so long that a removed key lives on.
    pub async fn verify_jwt(
        &self,
        token: &str,
        audience: &Url,
    ) -> Result<(Source, i64), TurnedAway> {
        let oidc = self
            .config()
            .oidc
            .clone()
            .filter(|_| token.split('.').count() == 3)
            .ok_or(TurnedAway::WrongKey)?;
        let mut audiences = vec![audience.as_str(), audience.as_str().trim_end_matches('/')];
        audiences.extend(oidc.audiences.iter().map(String::as_str));
        let claims = self.verified_claims(&oidc, token, &audiences).await?;
        if claims.get("cnf").is_some() {
            return Err(IssuerError::Token("it is bound to a key, so is no bearer token").into());
        }
        let recheck_at = store::now_ms() + discovery::FRESH.min(oidc.max_age).as_millis() as i64;
        let proof = self.admit_member(&oidc, &claims, Occasion::AccessToken).await?;
        let doubts_groups = claims.get(&oidc.groups_claim).is_none();
        Ok((Source { proof, grant: None, doubts_groups }, claims.expires_at().min(recheck_at)))
    }

    async fn verified_claims(
        &self,
        oidc: &Oidc,
        token: &str,
        audiences: &[&str],
    ) -> Result<Claims, IssuerError> {
        let jwt = Jwt::of(&oidc.issuer, token)?;
        let published = self.discovery.get(&oidc.issuer, |it| it.keys.has_key_for(&jwt)).await?;
        published.keys.verify(&jwt, audiences)
    }

    async fn admit_member(
        &self,
        oidc: &Oidc,
        claims: &Claims,
        occasion: Occasion,
    ) -> Result<Proof, IssuerError> {
        let members = self.setup().door.members.clone();
        members.admit(oidc, claims, occasion, &self.store, |user| self.member_changed(user)).await
    }

    pub(crate) async fn reread_members(
        &self,
        only: Option<(&str, &str)>,
    ) -> Result<(), store::StoreError> {
        let members = self.setup().door.members.clone();
        members.reread(&self.store, only, |user| self.member_changed(user)).await
    }

    fn member_changed(&self, user: &wire::User) {
        self.review_tokens();
        self.catalogues.invalidate(Some(user));
    }
}
