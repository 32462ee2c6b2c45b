//! People's credentials for servers: encrypted in the store, and open in memory.

use std::{collections::BTreeMap, sync::RwLock};

use store::{AccountKey, Store, StoreError};
use wire::{Json, User};

use crate::Sealer;

const PURPOSE: &str = "account";

pub struct Vault {
    store: Store,
    sealer: Sealer,
    open: RwLock<BTreeMap<AccountKey, Json>>,
    /// Held across a write, so that memory and the store agree on which came last.
    writing: tokio::sync::Mutex<()>,
}

impl Vault {
    /// Seals anew what a previous secret sealed. Also returns how many credentials no secret could open.
    /// They stay in the store, since the right one may come back.
    pub async fn load(store: Store, sealer: Sealer) -> Result<(Self, usize), StoreError> {
        let current = sealer.clone().with_previous([]);
        let (mut open, mut unreadable) = (BTreeMap::new(), 0);
        for (key, sealed) in store.accounts().await? {
            let read = |sealer: &Sealer| {
                Json::parse(sealer.open(PURPOSE, &binding(&key), sealed.as_bytes())?).ok()
            };
            if let Some(plain) = read(&current) {
                open.insert(key, plain);
            } else if let Some(plain) = read(&sealer) {
                let sealed = current.seal(PURPOSE, &binding(&key), plain.as_bytes());
                store.put_account(&key, &sealed).await?;
                open.insert(key, plain);
            } else {
                unreadable += 1;
            }
        }
        Ok((Self { store, sealer, open: open.into(), writing: Default::default() }, unreadable))
    }

    /// The keys of all that one holder has.
    pub fn held_by(&self, holder: &str) -> Vec<AccountKey> {
        let first =
            AccountKey { holder: holder.into(), place: String::new(), issuer: String::new() };
        let Ok(open) = self.open.read() else { return Vec::new() };
        let keys = open.range(first..).map(|(key, _)| key);
        keys.take_while(|key| key.holder == holder).cloned().collect()
    }

    pub fn get(&self, key: &AccountKey) -> Option<Json> {
        self.open.read().ok()?.get(key).cloned()
    }

    /// All that one holder has for one place, from any issuer.
    pub fn at(&self, holder: &str, place: &str) -> Vec<(AccountKey, Json)> {
        let first =
            AccountKey { holder: holder.into(), place: place.into(), issuer: String::new() };
        let Ok(open) = self.open.read() else { return Vec::new() };
        let own =
            open.range(first..).take_while(|(key, _)| key.holder == holder && key.place == place);
        own.map(|(key, credential)| (key.clone(), credential.clone())).collect()
    }

    pub fn all(&self) -> Vec<(AccountKey, Json)> {
        self.open.read().map(|open| open.clone().into_iter().collect()).unwrap_or_default()
    }

    /// It is stored before anyone can use it. `None` removes it.
    pub async fn set(&self, key: AccountKey, credential: Option<Json>) -> Result<(), StoreError> {
        let _turn = self.writing.lock().await;
        match &credential {
            Some(plain) => {
                self.store
                    .put_account(&key, &self.sealer.seal(PURPOSE, &binding(&key), plain.as_bytes()))
                    .await?
            }
            None => self.store.remove_account(&key).await?,
        }
        if let Ok(mut open) = self.open.write() {
            match credential {
                Some(credential) => open.insert(key, credential),
                None => open.remove(&key),
            };
        }
        Ok(())
    }
}

/// A row that is moved to another user, server or issuer no longer opens.
fn binding(key: &AccountKey) -> User {
    User::new(Json::of(&[&key.holder, &key.place, &key.issuer]).text())
}
