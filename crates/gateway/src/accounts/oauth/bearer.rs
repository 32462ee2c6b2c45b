//! The tokens of one connection. A call reads the current one, and takes no lock.

use std::sync::{Arc, Weak};

use arc_swap::ArcSwapOption;
use futures_util::future::BoxFuture;
use http::{HeaderValue, StatusCode};
use servers::{Bearer, NoToken, Refused};

use super::{
    challenge::Challenge,
    renew::{Purse, Rejected},
};
use crate::Gateway;

pub struct Source {
    account: Arc<Account>,
    /// With the time at which to renew it.
    current: ArcSwapOption<(HeaderValue, i64)>,
}

struct Account {
    gateway: Weak<Gateway>,
    server: config::Server,
    holder: String,
    purse: Arc<Purse>,
}

impl Source {
    pub fn new(
        gateway: Weak<Gateway>,
        server: config::Server,
        holder: &str,
        purse: Arc<Purse>,
    ) -> Arc<Self> {
        let account = Arc::new(Account { gateway, server, holder: holder.into(), purse });
        Arc::new(Self { account, current: ArcSwapOption::empty() })
    }

    async fn renew(&self, rejected: Option<Rejected>) -> Result<HeaderValue, NoToken> {
        let stopping = || NoToken::Unavailable("the gateway is shutting down".into());
        let gateway = self.account.gateway.upgrade().ok_or_else(stopping)?;
        // Neither a cancelled call nor a shutdown may lose a refresh token that has just been rotated.
        let renewal = gateway.calls.spawn(self.account.clone().renew(gateway.clone(), rejected));
        let current = renewal.await.map_err(|_| stopping())??;
        self.current.store(Some(current.clone().into()));
        Ok(current.0)
    }
}

impl Account {
    async fn renew(
        self: Arc<Self>,
        gateway: Arc<Gateway>,
        rejected: Option<Rejected>,
    ) -> Result<(HeaderValue, i64), NoToken> {
        let Self { server, holder, purse, .. } = &*self;
        let tokens = gateway.renew(server, holder, purse, rejected).await?;
        let secrets =
            [Some(&tokens.access), tokens.refresh.as_ref(), tokens.counter.client.secret.as_ref()];
        let owner = format!("tokens {holder} {}", server.place());
        telemetry::secrets::hold_for(owner, secrets.into_iter().flatten().cloned());
        Ok((tokens.header().ok_or(NoToken::SignIn)?, tokens.renew_at))
    }
}

impl Bearer for Source {
    fn fresh(&self) -> Option<HeaderValue> {
        let current = self.current.load();
        let (token, renew_at) = current.as_deref()?;
        (store::now_ms() < *renew_at).then(|| token.clone())
    }

    fn obtain(&self) -> BoxFuture<'_, Result<HeaderValue, NoToken>> {
        Box::pin(self.renew(None))
    }

    fn refused(&self, refusal: Refused) -> BoxFuture<'_, Result<(), NoToken>> {
        let Refused { token, status, challenge, is_first } = refusal;
        let challenge = Challenge::parse(&challenge);
        Box::pin(async move {
            if status == StatusCode::FORBIDDEN && !challenge.lacks_scope {
                return Err(NoToken::Denied(format!("it answered with HTTP {status}")));
            }
            self.renew(Some(Rejected { token, challenge, is_first })).await.map(drop)
        })
    }
}
