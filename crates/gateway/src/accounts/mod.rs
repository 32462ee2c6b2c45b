//! Each person's own account on the servers that need one.

mod link;
mod list;
mod oauth;
mod replicas;

use std::{
    collections::{BTreeMap, HashSet},
    sync::Arc,
};

use auth::Credential;
use auth::Vault;
use futures_util::future::join_all;
pub use list::{Account, AccountState};
pub use oauth::{OAuthCallback, OAuthError, OAuthFlow, asks_for_oauth};
use parking_lot::Mutex;
use servers::Access;
use store::{AccountKey, StoreError};
use tokio::sync::broadcast;
use wire::{Json, User};

use crate::Gateway;

pub struct Accounts {
    vault: Vault,
    pub(crate) oauth: oauth::OAuth,
    /// Whose account which server has turned down since they connected it.
    lapsed: Mutex<HashSet<(User, Arc<str>)>>,
    /// Who has just connected which server.
    connected: broadcast::Sender<(User, Arc<str>)>,
}

#[derive(Debug, thiserror::Error)]
pub enum AccountError {
    #[error("there is no server named {0:?} that takes an account")]
    NoSuchServer(String),
    #[error("the secret {0:?} needs a value of one line, up to {LONGEST_SECRET} bytes")]
    BadSecret(String),
    #[error("only an admin can connect the account that everyone shares on {0:?}")]
    NeedsAdmin(String),
    #[error("Signing in failed: {0}.")]
    OAuth(#[from] OAuthError),
    #[error(transparent)]
    Store(#[from] StoreError),
}

const LONGEST_SECRET: usize = 16 << 10;

impl Accounts {
    pub(crate) async fn load(
        store: &store::Store,
        sealer: &auth::Sealer,
    ) -> Result<Arc<Self>, StoreError> {
        let (vault, unreadable) = Vault::load(store.clone(), sealer.clone()).await?;
        if unreadable > 0 {
            tracing::warn!(
                "{unreadable} stored credentials were encrypted with another `secret`; list it in `previous_secrets` to get them back"
            );
        }
        Ok(Arc::new(Self {
            vault,
            oauth: Default::default(),
            lapsed: Mutex::default(),
            connected: broadcast::Sender::new(256),
        }))
    }

    /// Whether the server can be used by this person as it is.
    pub fn is_connected(&self, server: &config::Server, user: &User) -> bool {
        !server.needs_own_account() || servers::Accounts::access(self, server, Some(user)).is_some()
    }

    pub(crate) fn lapse(&self, user: &User, server: &Arc<str>) {
        self.lapsed.lock().insert((user.clone(), server.clone()));
    }

    /// Resolves when the person next connects this server.
    pub(crate) fn next_connection(
        &self,
        user: &User,
        server: &Arc<str>,
    ) -> impl Future<Output = ()> + use<> {
        let (mut connected, wanted) = (self.connected.subscribe(), (user.clone(), server.clone()));
        // After a lag it may have happened, and a second look does no harm.
        async move { while connected.recv().await.is_ok_and(|happened| happened != wanted) {} }
    }
}

impl servers::Accounts for Accounts {
    fn access(&self, server: &config::Server, user: Option<&User>) -> Option<Access> {
        let mut access = Access::default();
        if !server.secret_names().is_empty() {
            access.secrets = typed_secrets(&self.vault.get(&secrets_key(server, user?))?);
            // The config may have come to ask for another.
            server
                .secret_names()
                .iter()
                .all(|name| access.secrets.contains_key(*name))
                .then_some(())?;
        }
        self.add_oauth(server, user, &mut access)?;
        Some(access)
    }
}

fn secrets_key(server: &config::Server, user: &User) -> AccountKey {
    AccountKey { holder: user.to_string(), place: server.place(), issuer: String::new() }
}

fn typed_secrets(credential: &Json) -> BTreeMap<String, String> {
    credential.decode().unwrap_or_default()
}

impl Gateway {
    pub fn accounts(&self) -> &Accounts {
        &self.accounts
    }

    /// Stores what a person typed for a server's `${secret:NAME}` settings, and connects with it.
    pub async fn set_secrets(
        &self,
        user: &User,
        name: &str,
        typed: &BTreeMap<String, String>,
    ) -> Result<(), AccountError> {
        let server = self.account_server(name)?;
        let key = secrets_key(&server, user);
        let lock = self.lock_account(user.as_str(), &server).await?;
        // Another server at the same place may ask for others.
        let mut secrets =
            self.accounts.vault.get(&key).as_ref().map(typed_secrets).unwrap_or_default();
        for name in server.secret_names() {
            // Pasted tokens come with spaces and line ends around them.
            let value = typed.get(name).map_or("", |value| value.trim());
            if value.is_empty() || value.len() > LONGEST_SECRET || value.contains(char::is_control)
            {
                return Err(AccountError::BadSecret(name.into()));
            }
            secrets.insert(name.into(), value.to_owned());
        }
        self.accounts.vault.set(key, Some(Json::of(&secrets))).await?;
        drop(lock);
        self.account_changed(user, &server).await;
        Ok(())
    }

    /// Forgets a person's credentials for a server, or those that everyone shares, and ends the connection.
    pub async fn disconnect(&self, by: &Credential, name: &str) -> Result<(), AccountError> {
        let identity = by.identity();
        if self.account_of(by, name)?.is_shared() {
            return self.disconnect_shared(&identity, name).await;
        }
        let (user, server) = (&identity.user, self.account_server(name)?);
        self.remove_account(user.as_str(), &server).await?;
        self.account_changed(user, &server).await;
        Ok(())
    }

    async fn remove_account(
        &self,
        holder: &str,
        server: &config::Server,
    ) -> Result<(), StoreError> {
        let _lock = self.lock_account(holder, server).await?;
        for (key, _) in self.accounts.vault.at(holder, &server.place()) {
            self.accounts.vault.set(key, None).await?;
        }
        Ok(())
    }

    fn account_server(&self, name: &str) -> Result<Arc<config::Server>, AccountError> {
        let server =
            self.config().server(name).filter(|server| server.needs_own_account()).cloned();
        server.ok_or_else(|| AccountError::NoSuchServer(name.into()))
    }

    /// Servers at one place share an account, so each of them starts afresh for this person.
    /// Returns those that the person can now use.
    fn start_afresh(&self, user: &User, place: &str) -> Vec<Arc<servers::Server>> {
        let mut affected = self.fleet.servers();
        affected.retain(|server| {
            server.config().needs_own_account() && server.config().place() == place
        });
        for server in &affected {
            server.forget(user);
            self.accounts.lapsed.lock().remove(&(user.clone(), server.name().clone()));
        }
        self.catalogues.invalidate(Some(user));
        affected.retain(|server| self.accounts.is_connected(server.config(), user));
        affected
    }

    async fn account_changed(&self, user: &User, changed: &config::Server) {
        let affected = self.start_afresh(user, &changed.place());
        let failures = join_all(affected.iter().map(|server| server.connect(user))).await;
        self.pins.sights.stored().await;
        for (server, _) in affected.iter().zip(failures).filter(|(_, failure)| failure.is_none()) {
            let _ = self.accounts.connected.send((user.clone(), server.name().clone()));
        }
    }
}
