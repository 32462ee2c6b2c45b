//! The keys of a gateway that was given none.

use std::{io, path::Path};

use base64::{Engine, engine::general_purpose::URL_SAFE_NO_PAD};
use secrecy::{ExposeSecret, SecretString};
use wire::User;

use crate::{
    Identity, Keys,
    keys::{KeyHash, hash},
    mint_key, private_file,
};

const FILE: &str = "key-hashes";

pub struct FirstKeys {
    pub keys: Keys,
    /// Present on the first start only: the keys themselves are not stored.
    pub minted: Option<Minted>,
}

#[derive(Debug)]
pub struct Minted {
    /// For the user `admin`.
    pub admin: SecretString,
    /// For the user `app`, who is no admin.
    pub app: SecretString,
}

pub fn first_start_keys(state_dir: &Path) -> io::Result<FirstKeys> {
    let minted = Minted { admin: mint_key(), app: mint_key() };
    let fresh = [&minted.admin, &minted.app].map(|key| hash(key.expose_secret().as_bytes()));
    let text = fresh.map(|hash| URL_SAFE_NO_PAD.encode(hash) + "\n").concat();
    let stored = private_file::read_or_create(state_dir, FILE, &text, parse)?;

    let identities = [("admin", true), ("app", false)].map(|(user, admin)| Identity {
        user: User::new(user),
        groups: Vec::new(),
        admin,
    });
    let keys = Keys::of_hashes(stored.into_iter().zip(identities));
    Ok(FirstKeys { keys, minted: (stored == fresh).then_some(minted) })
}

fn parse(text: &str) -> Option<[KeyHash; 2]> {
    let hashes = text.lines().map(|line| URL_SAFE_NO_PAD.decode(line).ok()?.try_into().ok());
    hashes.collect::<Option<Vec<_>>>()?.try_into().ok()
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;

    #[test]
    fn keys_are_shown_once_and_work_after_a_restart() {
        let state = tempfile::tempdir().unwrap();
        let minted = first_start_keys(state.path()).unwrap().minted.unwrap();
        let again = first_start_keys(state.path()).unwrap();
        assert!(again.minted.is_none());
        let stored = fs::read_to_string(state.path().join(FILE)).unwrap();
        for (key, admin) in [(minted.admin, true), (minted.app, false)] {
            assert_eq!(again.keys.identify(key.expose_secret().as_bytes()).unwrap().admin, admin);
            assert!(!stored.contains(&key.expose_secret()[3..]));
        }
    }

    #[test]
    fn a_damaged_file_is_named_and_kept() {
        let state = tempfile::tempdir().unwrap();
        fs::write(state.path().join(FILE), "half").unwrap();
        let error = first_start_keys(state.path()).err().unwrap().to_string();
        assert!(error.contains("key-hashes: damaged"), "{error}");
        assert_eq!(fs::read_to_string(state.path().join(FILE)).unwrap(), "half");
    }
}
