use std::collections::HashMap;

use secrecy::ExposeSecret;

use super::reader::{Reader, Result};
use crate::{Auth, Key, file::KeyTable};

impl Reader<'_> {
    pub(super) fn keys(&mut self, tables: &[KeyTable], auth: Auth) -> Result<Vec<Key>> {
        let keys = tables.iter().map(|table| self.key(table)).collect::<Result<Vec<_>>>()?;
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
            if auth.anonymous && user.eq_ignore_ascii_case("anonymous") {
                let why = "this is the name of callers without a key";
                return Err(self.refuse("keys.user", &table.user, why));
            }
        }
        Ok(keys)
    }

    fn key(&mut self, table: &KeyTable) -> Result<Key> {
        let user = self.required("keys.user", &table.user)?.0;
        let key = self.required("keys.key", &table.key)?;
        if !key.expose_secret().bytes().all(|byte| matches!(byte, b' '..=b'~')) {
            let why = "expected printable ASCII, as clients send it in a header";
            return Err(self.refuse("keys.key", &table.key, why));
        }
        let groups = self.values("keys.groups", table.groups.as_deref())?;
        let admin = self.value("keys.admin", table.admin.as_ref())?.unwrap_or(false);
        Ok(Key { user, key, groups, admin })
    }
}
