//! The accounts that one person can connect, and how each stands.

use std::{collections::HashSet, sync::Arc};

use auth::Credential;
use config::SignIn;
use servers::{Accounts as _, Server};
use store::AccountKey;
use wire::{User, call::FailureKind};

use crate::{AccountError, Caller, Gateway, catalogue::Lens};

pub struct Account {
    pub server: Arc<config::Server>,
    pub state: AccountState,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum AccountState {
    NotConnected,
    Connected,
    /// The server has turned the credential down.
    Refused,
    /// With why the connection is down.
    Failing(String),
}

impl Account {
    pub fn is_shared(&self) -> bool {
        self.server.sign_in() == SignIn::Shared
    }
}

impl Gateway {
    /// The servers that take an account, and that this caller may use or still has an account on.
    pub fn accounts_of(&self, credential: &Credential) -> Vec<Account> {
        let (setup, identity) = (self.setup(), credential.identity());
        let profiles =
            setup.config.profiles.iter().map(|profile| Some(profile.name.as_str().into()));
        let lens = |profile| Lens::of(&setup, &Caller::new(credential.clone(), profile), None);
        let lenses: Vec<_> = [None].into_iter().chain(profiles).map(lens).collect();
        let account = |server: Arc<Server>| {
            let config = server.config();
            if config.sign_in() == SignIn::None && config.secret_names().is_empty() {
                return None;
            }
            let state = self.account_state(&server, &identity.user);
            let account = Account { server: config.clone(), state };
            let mut views = lenses.iter().map(|lens| lens.on(&setup));
            let may_use = views.any(|it| it.is_on(&server) && it.is_worth_connecting(&config.name));
            let is_theirs = match account.is_shared() {
                true => identity.admin,
                false => account.state != AccountState::NotConnected,
            };
            (may_use || (is_theirs && identity.may_use(None))).then_some(account)
        };
        self.fleet.servers().into_iter().filter_map(account).collect()
    }

    /// One of [`accounts_of`](Self::accounts_of).
    pub fn account_of(&self, credential: &Credential, name: &str) -> Result<Account, AccountError> {
        let found = self.accounts_of(credential).into_iter().find(|it| it.server.name == name);
        found.ok_or_else(|| AccountError::NoSuchServer(name.into()))
    }

    fn account_state(&self, server: &Server, user: &User) -> AccountState {
        if self.accounts.access(server.config(), Some(user)).is_none() {
            return AccountState::NotConnected;
        }
        if self.accounts.lapsed.lock().contains(&(user.clone(), server.name().clone())) {
            return AccountState::Refused;
        }
        match server.trouble_of(user) {
            Some(failure) if failure.kind == FailureKind::Unauthorized => AccountState::Refused,
            Some(failure) => AccountState::Failing(failure.cause),
            None => AccountState::Connected,
        }
    }

    /// A person's credentials for servers that have moved or left. They are kept in case those come back.
    pub fn stray_credentials(&self, user: &User) -> Vec<AccountKey> {
        let servers = self.fleet.servers();
        let wanting = servers.iter().map(|it| it.config()).filter(|it| it.needs_own_account());
        let places: HashSet<_> = wanting.map(|server| server.place()).collect();
        let mut held = self.accounts.vault.held_by(user.as_str());
        held.retain(|key| !places.contains(&key.place));
        held
    }

    pub async fn forget_stray_credentials(&self, user: &User) -> Result<(), AccountError> {
        for key in self.stray_credentials(user) {
            self.accounts.vault.set(key, None).await?;
        }
        Ok(())
    }
}
