use std::{collections::HashMap, sync::Arc};

use policy::Profile;
use secrecy::{ExposeSecret, SecretString};

use super::reader::{Reader, Result};
use crate::{
    ANONYMOUS, Key,
    file::{KeyTable, Setting},
};

impl Reader<'_> {
    pub(super) fn keys(
        &mut self,
        tables: &[KeyTable],
        profiles: &[Arc<Profile>],
    ) -> Result<Vec<Key>> {
        let keys =
            tables.iter().map(|table| self.key(table, profiles)).collect::<Result<Vec<_>>>()?;
        let mut holders = HashMap::new();
        let mut spellings = HashMap::new();
        for (Key { user, key, .. }, table) in keys.iter().zip(tables) {
            if let Some(holder) = holders.insert(key.expose_secret(), user) {
                let why = format!("{holder} already has this key; each entry needs its own");
                return Err(self.refuse("keys.key", &table.key, &why));
            }
            // Some file systems would give both the same folder.
            if let Some(other) = spellings.insert(user.to_lowercase(), user)
                && other != user
            {
                let why = format!("differs from the user {other} only in case");
                return Err(self.refuse("keys.user", &table.user, &why));
            }
            if user.eq_ignore_ascii_case(ANONYMOUS) {
                let why = "this is the name of callers without a key";
                return Err(self.refuse("keys.user", &table.user, why));
            }
        }
        Ok(keys)
    }

    pub(super) fn metrics_token(
        &mut self,
        setting: &Setting<SecretString>,
        keys: &[Key],
    ) -> Result<SecretString> {
        let token = self.bearer("metrics_token", setting)?;
        if keys.iter().any(|key| key.key.expose_secret() == token.expose_secret()) {
            let why = "this is also a key, so a scraper could do all that its user can";
            return Err(self.refuse("metrics_token", setting, why));
        }
        Ok(token)
    }

    fn bearer(&mut self, name: &str, setting: &Setting<SecretString>) -> Result<SecretString> {
        let token = self.required(name, setting)?;
        if !token.expose_secret().bytes().all(|byte| matches!(byte, b' '..=b'~')) {
            let why = "expected printable ASCII, as clients send it in a header";
            return Err(self.refuse(name, setting, why));
        }
        Ok(token)
    }

    fn key(&mut self, table: &KeyTable, known: &[Arc<Profile>]) -> Result<Key> {
        let user = self.required("keys.user", &table.user)?.0;
        let key = self.bearer("keys.key", &table.key)?;
        let groups = self.values("keys.groups", table.groups.as_deref())?;
        let admin = self.value("keys.admin", table.admin.as_ref())?.unwrap_or(false);
        let profiles = self.optional_values("keys.profiles", &table.profiles)?;
        self.refuse_empty(
            "key",
            &table.user.span(),
            &[("profiles", profiles.as_ref().map(Vec::len))],
        )?;
        for (name, setting) in profiles.iter().flatten().zip(table.profiles.iter().flatten()) {
            if admin {
                let why = "an admin's key cannot be confined, since it could mint one that is not";
                return Err(self.refuse("keys.profiles", setting, why));
            }
            if known.iter().all(|profile| profile.name != *name) {
                return Err(self.refuse("keys.profiles", setting, "there is no such profile"));
            }
        }
        let label = self.value("keys.label", table.label.as_ref())?;
        let expires_at = self.value("keys.expires", table.expires.as_ref())?.map(|time| time.0);
        Ok(Key { user, key, groups, admin, profiles, label, expires_at })
    }
}
