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

/// A credential that another replica has added, changed or removed.
pub struct Replaced {
    pub key: AccountKey,
    pub old: Option<Json>,
    pub new: Option<Json>,
}

impl Vault {
    /// Seals anew what a previous secret sealed. Also returns how many credentials no secret could open.
    /// They stay in the store, since the right one may come back.
    pub async fn load(store: Store, sealer: Sealer) -> Result<(Self, usize), StoreError> {
        let current = sealer.clone().with_previous([]);
        let (mut open, mut unreadable) = (BTreeMap::new(), 0);
        for (key, sealed) in store.accounts().await? {
            let read = |sealer| unseal(sealer, &key, &sealed);
            if let Some(plain) = read(&current) {
                open.insert(key, plain);
            } else if let Some(plain) = read(&sealer) {
                let anew = current.seal(PURPOSE, &binding(&key), plain.as_bytes());
                store.reseal_account(&key, &sealed, &anew).await?;
                open.insert(key, plain);
            } else {
                unreadable += 1;
            }
        }
        Ok((Self { store, sealer, open: open.into(), writing: Default::default() }, unreadable))
    }

    /// Takes in what other replicas have stored: of one holder at one place, or all of it.
    pub async fn reread(&self, only: Option<(&str, &str)>) -> Result<Vec<Replaced>, StoreError> {
        let _turn = self.writing.lock().await;
        let (stored, held) = match only {
            Some((holder, place)) => {
                (self.store.accounts_at(holder, place).await?, self.at(holder, place))
            }
            None => (self.store.accounts().await?, self.all()),
        };
        let mut both = BTreeMap::<_, (Option<Json>, Option<Json>)>::new();
        both.extend(held.into_iter().map(|(key, old)| (key, (Some(old), None))));
        for (key, sealed) in stored {
            let new = unseal(&self.sealer, &key, &sealed);
            both.entry(key).or_default().1 = new;
        }
        both.retain(|_, (old, new)| old.as_ref().map(Json::text) != new.as_ref().map(Json::text));
        let replace = |(key, (old, new)): (AccountKey, (_, Option<Json>))| {
            self.remember(key.clone(), new.clone());
            Replaced { key, old, new }
        };
        Ok(both.into_iter().map(replace).collect())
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
        self.write(key, credential).await
    }

    /// Returns `false`, and stores nothing, if it has been removed meanwhile.
    pub async fn update(&self, key: AccountKey, credential: Json) -> Result<bool, StoreError> {
        let _turn = self.writing.lock().await;
        if self.get(&key).is_none() {
            return Ok(false);
        }
        self.write(key, Some(credential)).await.map(|()| true)
    }

    async fn write(&self, key: AccountKey, credential: Option<Json>) -> Result<(), StoreError> {
        match &credential {
            Some(plain) => {
                self.store
                    .put_account(&key, &self.sealer.seal(PURPOSE, &binding(&key), plain.as_bytes()))
                    .await?
            }
            None => self.store.remove_account(&key).await?,
        }
        self.remember(key, credential);
        Ok(())
    }

    fn remember(&self, key: AccountKey, credential: Option<Json>) {
        if let Ok(mut open) = self.open.write() {
            match credential {
                Some(credential) => open.insert(key, credential),
                None => open.remove(&key),
            };
        }
    }
}

fn unseal(sealer: &Sealer, key: &AccountKey, sealed: &str) -> Option<Json> {
    Json::parse(sealer.open(PURPOSE, &binding(key), sealed.as_bytes())?).ok()
}

/// A row that is moved to another user, server or issuer no longer opens.
fn binding(key: &AccountKey) -> User {
    User::new(Json::of(&[&key.holder, &key.place, &key.issuer]).text())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn an_update_does_not_bring_back_what_is_being_removed() {
        let state = tempfile::tempdir().unwrap();
        let store = Store::open(state.path()).await.unwrap();
        let (vault, _) = Vault::load(store.clone(), Sealer::new(b"a secret")).await.unwrap();
        let key = AccountKey { holder: "ann".into(), place: "a".into(), issuer: String::new() };
        vault.set(key.clone(), Some(Json::from("first"))).await.unwrap();
        assert!(vault.update(key.clone(), Json::from("second")).await.unwrap());

        let late = vault.update(key.clone(), Json::from("third"));
        let (removed, updated) = tokio::join!(vault.set(key.clone(), None), late);
        removed.unwrap();
        assert!(!updated.unwrap() && vault.get(&key).is_none());
        assert!(store.accounts().await.unwrap().is_empty());
    }
}
