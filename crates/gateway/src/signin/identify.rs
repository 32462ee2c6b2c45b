//! Who calls an MCP endpoint: a key, a token seen before, or a token to verify.

use std::sync::Arc;

use auth::{
    Credential, Ended, Identity, IssuerError, KeyHash, Source,
    oauth::{AccessToken, Ticket},
};
use config::Config;
use http::HeaderMap;

use super::Resource;
use crate::{Gateway, Setup, TurnedAway, door::bearer};

impl Gateway {
    /// Waits only for a token that it has not seen.
    pub(crate) async fn identify(
        &self,
        headers: &HeaderMap,
        resource: Resource<'_>,
    ) -> Result<Credential, TurnedAway> {
        self.check_contact()?;
        let Some(presented) = bearer(headers)? else { return self.setup.load().door.stranger() };
        let hash = auth::hash(presented);
        if let Some(key) = self.setup.load().door.keys.identify_hashed(&hash) {
            return Ok(key?);
        }
        match self.tokens.get(&hash, |audience| Resource::at(audience) == Some(resource)) {
            Some(credential) => Ok(credential),
            None => Box::pin(self.verify(presented, hash, resource, headers)).await,
        }
    }

    async fn verify(
        &self,
        presented: &[u8],
        hash: KeyHash,
        resource: Resource<'_>,
        headers: &HeaderMap,
    ) -> Result<Credential, TurnedAway> {
        let token = str::from_utf8(presented).map_err(|_| TurnedAway::WrongKey)?;
        let (credential, expires_at) = match AccessToken::open(&self.sealer, token) {
            Some(own) => (self.verify_own(&own, resource).await?, own.expires_at),
            None => {
                let audience = resource.url(&self.base_url_for(headers));
                let (source, expires_at) = self.verify_jwt(token, &audience).await?;
                (self.credential_of(source)?, expires_at)
            }
        };
        self.tokens.keep(hash, credential.clone(), resource.to_string(), expires_at);
        Ok(credential)
    }

    async fn verify_own(
        &self,
        token: &AccessToken,
        resource: Resource<'_>,
    ) -> Result<Credential, TurnedAway> {
        if token.expires_at <= store::now_ms() {
            return Err(TurnedAway::TokenExpired);
        }
        let _no_revocation = self.revoking.read().await;
        let grant = self.store.grant(&token.grant).await.map_err(|error| {
            tracing::error!("cannot look up a grant: {error}");
            TurnedAway::CannotCheck
        })?;
        let grant = grant.ok_or(Ended::Withdrawn)?;
        if Resource::at(&grant.endpoint) != Some(resource) {
            return Err(TurnedAway::OtherEndpoint(grant.endpoint));
        }
        self.vouch_for_grant(&grant)?;
        self.credential_of(super::grants::source(&grant)?)
    }

    fn credential_of(&self, source: Source) -> Result<Credential, TurnedAway> {
        self.tokens.credential(source, |source| self.setup.load().vouch(source))
    }

    /// Brings the holders of tokens up to date with the keys and config in force.
    pub(crate) fn review_tokens(&self) {
        self.tokens.review(|source| {
            self.setup.load().vouch(source).map_err(|why| match why {
                TurnedAway::Ended(ended) => ended,
                TurnedAway::Issuer(IssuerError::NotAdmitted(_) | IssuerError::Claim(_)) => {
                    Ended::NotAdmitted
                }
                TurnedAway::Issuer(_) => Ended::SignInExpired,
                _ => Ended::Withdrawn,
            })
        });
    }
}

impl Setup {
    pub(super) fn vouch(&self, source: &Source) -> Result<Arc<Identity>, TurnedAway> {
        if source.grant.is_some() && !self.config.auth.oauth.enabled {
            return Err(Ended::Withdrawn.into());
        }
        let person = self.door.vouch(&source.proof)?.identity();
        let Config { oidc, policy, profiles, .. } = &*self.config;
        let Some(oidc) = oidc.as_ref().filter(|_| source.doubts_groups) else { return Ok(person) };
        let groups = policy.groups_in_doubt(profiles, &person.groups);
        let groups = groups.ok_or_else(|| IssuerError::no_groups(oidc))?;
        let admin = oidc.admins.include(person.user.as_str(), &[]);
        Ok(Identity { groups, admin, ..Identity::clone(&person) }.into())
    }
}
