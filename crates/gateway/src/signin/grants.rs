//! The life of a grant: a person's leave for one app to call one endpoint.

use std::{sync::Arc, time::Duration};

use auth::{Ended, Source};
use serde_json::json;
use store::{Grant, StoreError, audit::Outcome};

use crate::{Gateway, TurnedAway, digest::digest_of, news::unless_hung};

const SWEEP_EVERY: Duration = Duration::from_mins(1);

#[derive(Debug, thiserror::Error)]
pub enum GrantError {
    #[error("it was used before, so the app's access is now revoked")]
    Reused,
    #[error("the sign-in behind it no longer holds: {0}")]
    Lapsed(#[from] TurnedAway),
    #[error(transparent)]
    Store(#[from] StoreError),
}

/// Why a grant was revoked.
#[derive(Clone, Copy)]
pub enum Cause {
    Person,
    App,
    Reuse,
    TooMany,
}

pub(super) fn source(grant: &Grant) -> Result<Source, TurnedAway> {
    let proof = serde_json::from_str(&grant.proof).map_err(|_| Ended::Withdrawn)?;
    Ok(Source { proof, grant: Some(grant.id.clone()), doubts_groups: false })
}

impl Gateway {
    pub async fn add_grant(self: &Arc<Self>, grant: &Grant) -> Result<(), StoreError> {
        self.store.add_grant(grant).await?;
        self.record_grant("GRANT", grant, "");
        let keep = self.config().auth.oauth.grants_per_user;
        for oldest in self.store.trim_grants(&grant.user, keep).await? {
            self.end_grant(&oldest, Cause::TooMany).await;
        }
        Ok(())
    }

    pub async fn grant(&self, id: &str) -> Result<Option<Grant>, StoreError> {
        self.store.grant(id).await
    }

    /// One user's, or everyone's.
    pub async fn grants(&self, user: Option<&str>) -> Result<Vec<Grant>, StoreError> {
        self.store.grants(user).await
    }

    /// Whether the sign-in behind it still holds.
    pub fn vouch_for_grant(&self, grant: &Grant) -> Result<(), TurnedAway> {
        // The config can hand a key to another user.
        let is_theirs = self.setup().vouch(&source(grant)?)?.user.as_str() == grant.user;
        if is_theirs { Ok(()) } else { Err(Ended::Withdrawn.into()) }
    }

    /// Uses up the code or refresh token of this generation. Two holders of one mean that it was
    /// stolen, and nothing tells the app from the thief, so both lose the grant.
    ///
    /// Some apps refresh from two windows at once, or repeat a refresh whose answer was lost. Within
    /// `refresh_grace` the last refresh token passes again, and earns a token of the same next generation.
    /// Only one of those can then be used, or two holders who keep in step would never be found out.
    pub async fn renew_grant(
        self: &Arc<Self>,
        grant: &Grant,
        generation: i64,
        token: &str,
        expires_at: i64,
    ) -> Result<(), GrantError> {
        self.vouch_for_grant(grant)?;
        let (store, id, is_code) = (&self.store, &grant.id, generation == 0);
        let is_forgiven = async || match self.config().auth.oauth.refresh_grace {
            Some(grace) if !is_code => {
                let since = store::now_ms() - grace.as_millis() as i64;
                store.has_just_advanced(id, generation, since).await
            }
            _ => Ok(false),
        };
        if store.use_token(id, generation, &digest_of(token)).await?
            && (store.advance_grant(id, generation, expires_at).await? || is_forgiven().await?)
        {
            return Ok(());
        }
        self.revoke_grant(&grant.id, Cause::Reuse).await?;
        Err(GrantError::Reused)
    }

    /// Also ends its streams and calls. A second time changes nothing.
    pub async fn revoke_grant(self: &Arc<Self>, id: &str, cause: Cause) -> Result<(), StoreError> {
        if let Some(grant) = self.store.remove_grant(id).await? {
            self.end_grant(&grant, cause).await;
        }
        Ok(())
    }

    async fn end_grant(self: &Arc<Self>, grant: &Grant, cause: Cause) {
        let _no_lookup = self.revoking.write().await;
        self.tokens.end_grants(|id| id == grant.id);
        let detail = match cause {
            Cause::Person => "by_person",
            Cause::App => "by_app",
            Cause::Reuse => "reused",
            Cause::TooMany => "too_many_grants",
        };
        self.record_grant("REVOKE", grant, detail);
    }

    /// Ends the tokens, streams and calls of each grant that has left the store, whoever removed it.
    pub async fn recheck_grants(&self) -> Result<(), StoreError> {
        // A lookup under way may have read a grant just before it went.
        drop(self.revoking.write().await);
        // Taken first, so that a grant made meanwhile is not mistaken for one that is gone.
        let in_use = self.tokens.grants_in_use();
        if !in_use.is_empty() {
            let stored = self.store.grant_ids().await?;
            self.tokens.end_grants(|id| in_use.contains(id) && !stored.contains(id));
        }
        Ok(())
    }

    pub(crate) async fn sweep_grants(self: Arc<Self>) {
        loop {
            tokio::time::sleep(SWEEP_EVERY).await;
            self.tokens.forget_expired();
            let rechecked = unless_hung(self.recheck_grants()).await;
            if let Err(error) = rechecked.and(unless_hung(self.store.remove_expired_grants()).await)
            {
                tracing::warn!("cannot sweep grants: {error}");
            }
        }
    }

    fn record_grant(self: &Arc<Self>, method: &str, grant: &Grant, detail: &str) {
        let mut action = self.begin_action(method, &grant.endpoint);
        action.user.clone_from(&grant.user);
        action.app.clone_from(&grant.app);
        action.arguments = json!({"id": grant.id, "returns_to": grant.returns_to}).to_string();
        action.outcome = Outcome::Ok;
        action.detail = detail.into();
    }
}
