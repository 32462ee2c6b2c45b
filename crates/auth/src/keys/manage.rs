//! Who may see, mint and revoke which keys.

use std::{
    collections::{BTreeSet, HashMap},
    sync::Arc,
};

use config::Config;
use secrecy::SecretString;
use store::StoredKey;

use super::{Grants, Key, Keys, encode};
use crate::{Credential, Identity};

/// The most valid keys that a user may mint for themselves, and the most ended ones that are kept.
const KEYS_PER_USER: usize = 100;
const MAX_TEXT: usize = 200;

/// A key that someone asks for. What is `None` is taken from the key that they present, except
/// that an admin's lends only its user.
#[derive(Debug, Default)]
pub struct Wish {
    pub user: Option<String>,
    pub groups: Option<Vec<String>>,
    pub admin: bool,
    pub profiles: Option<Vec<String>>,
    pub label: Option<String>,
    pub expires_at: Option<i64>,
}

pub struct Minted {
    pub secret: SecretString,
    pub stored: StoredKey,
    /// The ids of its user's oldest ended keys, which make room for it.
    pub forgotten: Vec<String>,
}

#[derive(Debug, thiserror::Error)]
pub enum KeyError {
    #[error(
        "keys are managed only with a valid key, or by an admin who signed in through the provider"
    )]
    NoKey,
    #[error("only an admin may mint a key {0}")]
    Wider(&'static str),
    #[error("{0:?} cannot be used; expected {expected}", expected = config::USER_NAME)]
    UserName(String),
    #[error("the user {0} differs only in case from {1}, who has a key")]
    Clash(String, String),
    #[error("{0}")]
    Invalid(&'static str),
    #[error("there is no profile named {0:?}")]
    UnknownProfile(String),
    #[error("you have {KEYS_PER_USER} valid keys already; revoke one first")]
    TooMany,
    #[error("there is no key with that id; `trunkline keys list` shows the ids")]
    Unknown,
    #[error("that key is in the config file; remove its [[keys]] entry there")]
    Configured,
}

impl Keys {
    pub fn seen_by(&self, by: &Credential) -> Result<impl Iterator<Item = &Key>, KeyError> {
        let (own, _) = self.behind(by)?;
        Ok(self.all.iter().filter(move |key| own.oversees(&key.identity)))
    }

    /// Another person's key is as unknown as one that never was.
    pub fn check_revocable(&self, id: &str, by: &Credential) -> Result<(), KeyError> {
        let key = self.seen_by(by)?.find(|key| key.id == id).ok_or(KeyError::Unknown)?;
        if key.is_configured() { Err(KeyError::Configured) } else { Ok(()) }
    }

    pub fn mint(&self, wish: Wish, by: &Credential, config: &Config) -> Result<Minted, KeyError> {
        let (identity, own) = self.behind(by)?;
        let parent = own.filter(|_| !identity.admin);
        let user = wish.user.as_deref().unwrap_or(identity.user.as_str());
        let (ended, valid): (Vec<_>, Vec<_>) = (self.all.iter())
            .filter(|key| key.identity.user.as_str() == user && !key.is_configured())
            .partition(|key| key.has_ended().is_some());
        if let Some(parent) = parent {
            check_within(&wish, parent)?;
            if valid.len() >= KEYS_PER_USER {
                return Err(KeyError::TooMany);
            }
        }
        check_form(user, &wish, config)?;
        self.check_spelling([user])?;

        let grants = Grants {
            groups: wish.groups.unwrap_or_default(),
            admin: wish.admin,
            profiles: wish.profiles.or_else(|| identity.profiles.clone()),
            label: wish.label,
            parent: parent.map(|parent| encode(&parent.hash)),
        };
        let (secret, stored) = grants.mint(user);
        Ok(Minted {
            secret,
            stored: StoredKey { expires_at: wish.expires_at, ..stored },
            forgotten: ended.iter().rev().skip(KEYS_PER_USER).map(|key| key.id.clone()).collect(),
        })
    }

    /// Refuses a config whose users clash with those of the stored keys.
    pub fn check_config(config: &Config, stored: &[StoredKey]) -> Result<(), KeyError> {
        let none = Self::default();
        let users = config.keys.iter().map(|key| key.user.as_str());
        Self::new(&config.keys, stored, &none).check_spelling(users)
    }

    /// Some file systems would give both spellings the same folder.
    fn check_spelling<'a>(&self, users: impl IntoIterator<Item = &'a str>) -> Result<(), KeyError> {
        let users: HashMap<_, _> = users.into_iter().map(|it| (it.to_lowercase(), it)).collect();
        for key in self.all.iter().filter(|key| key.is_configured() || key.has_ended().is_none()) {
            let holder = key.identity.user.as_str();
            if let Some(user) = users.get(&holder.to_lowercase()).filter(|user| **user != holder) {
                return Err(KeyError::Clash((*user).into(), holder.into()));
            }
        }
        Ok(())
    }

    /// As it stands now, which may not be how it stood when the request was let in. Only an
    /// admin who signed in through the provider, whose name no key can have, does without a key.
    fn behind(&self, credential: &Credential) -> Result<(Arc<Identity>, Option<&Key>), KeyError> {
        let identity = credential.identity();
        let needs_none = identity.admin && !config::is_user_name(identity.user.as_str());
        match self.all.iter().find(|key| key.is_behind(credential)) {
            Some(key) if key.has_ended().is_none() => Ok((key.identity.clone(), Some(key))),
            None if needs_none && credential.has_ended().is_none() => Ok((identity, None)),
            _ => Err(KeyError::NoKey),
        }
    }
}

fn check_within(wish: &Wish, own: &Key) -> Result<(), KeyError> {
    let identity = &own.identity;
    // Fewer groups are not fewer rights: a rule may deny a group, and a limit may bind one.
    let differ = |groups: &Vec<_>| BTreeSet::from_iter(groups) != identity.groups.iter().collect();
    let wider = if wish.user.as_ref().is_some_and(|user| user != identity.user.as_str()) {
        "for another user"
    } else if wish.admin {
        "that is an admin's"
    } else if wish.groups.as_ref().is_some_and(differ) {
        "with other groups than their own"
    } else if wish.profiles.is_some() && !identity.reaches(&wish.profiles) {
        "for a profile that their own cannot use"
    } else if wish.expires_at.zip(own.expires_at).is_some_and(|(wished, own)| wished > own) {
        "that outlives their own"
    } else {
        return Ok(());
    };
    Err(KeyError::Wider(wider))
}

fn check_form(user: &str, wish: &Wish, config: &Config) -> Result<(), KeyError> {
    if !config::is_user_name(user) {
        return Err(KeyError::UserName(user.into()));
    }
    if let Some(name) = wish.profiles.iter().flatten().find(|name| config.profile(name).is_none()) {
        return Err(KeyError::UnknownProfile(name.clone()));
    }
    let is_bad = |text: &String| {
        text.trim().is_empty() || text.chars().count() > MAX_TEXT || text.contains(char::is_control)
    };
    let why = if user.eq_ignore_ascii_case(config::ANONYMOUS) {
        "anonymous is the name of callers without a key"
    } else if wish.profiles.as_ref().is_some_and(Vec::is_empty) {
        "`profiles` is empty, which could mean none or all; fill it, or leave it out"
    } else if wish.admin && wish.profiles.is_some() {
        "an admin's key cannot be confined to profiles, since it could mint one that is not"
    } else if wish.label.iter().chain(wish.groups.iter().flatten()).any(is_bad) {
        "a label or a group is 1 to 200 characters on one line"
    } else if wish.expires_at.is_some_and(|at| at <= store::now_ms()) {
        "the expiry is in the past"
    } else {
        return Ok(());
    };
    Err(KeyError::Invalid(why))
}
