//! Values that the gateway hands out and later takes back, instead of storing them.
//!
//! Each seal has its own AES-256-GCM key, derived by HKDF from the secret and 192 random bits. One
//! key with random nonces would be safe for only about four billion seals.

use std::{io, path::Path};

use aws_lc_rs::{
    aead::{AES_256_GCM, Aad, LessSafeKey, NONCE_LEN, Nonce},
    hkdf::{HKDF_SHA256, Prk, Salt},
};
use base64::{Engine, engine::general_purpose::URL_SAFE_NO_PAD};
use wire::User;

use crate::{private_file, random};

const FILE: &str = "secret";
const SALT_LEN: usize = 24;

#[derive(Clone)]
pub struct Sealer {
    current: Prk,
    /// These only open.
    previous: Vec<Prk>,
}

impl Sealer {
    pub fn new(secret: &[u8]) -> Self {
        let current = Salt::new(HKDF_SHA256, b"trunkline seal 1").extract(secret);
        Self { current, previous: Vec::new() }
    }

    /// Also opens what these secrets sealed.
    pub fn with_previous<'a>(self, secrets: impl IntoIterator<Item = &'a [u8]>) -> Self {
        Self { previous: secrets.into_iter().map(|it| Self::new(it).current).collect(), ..self }
    }

    /// Uses the secret in `state_dir`, generated on first use. The file's text also works as the
    /// `secret` setting.
    pub fn load_or_create(state_dir: &Path) -> io::Result<Self> {
        let fresh = URL_SAFE_NO_PAD.encode(random::bytes::<32>());
        private_file::read_or_create(state_dir, FILE, &format!("{fresh}\n"), |text| {
            let secret = text.trim();
            (secret.len() >= fresh.len()).then(|| Self::new(secret.as_bytes()))
        })
    }

    /// URL-safe text that opens only for the same purpose and user.
    pub fn seal(&self, purpose: &'static str, user: &User, plain: &[u8]) -> String {
        let salt = random::bytes::<SALT_LEN>();
        let mut sealed = Vec::with_capacity(SALT_LEN + plain.len() + AES_256_GCM.tag_len());
        sealed.extend(salt);
        sealed.extend(plain);
        let (key, nonce) = single_use_key(&self.current, purpose, &salt);
        let tag = key
            .seal_in_place_separate_tag(nonce, Aad::from(user.as_str()), &mut sealed[SALT_LEN..])
            .expect("no sealed value comes near AES-GCM's limit of 64 GiB");
        sealed.extend(tag.as_ref());
        URL_SAFE_NO_PAD.encode(sealed)
    }

    /// A value has one spelling that opens, so the sealed text can serve as its id.
    pub fn open(&self, purpose: &'static str, user: &User, sealed: &[u8]) -> Option<Vec<u8>> {
        let mut secrets = [&self.current].into_iter().chain(&self.previous);
        secrets.find_map(|secret| open(secret, purpose, user, sealed))
    }
}

fn open(secret: &Prk, purpose: &str, user: &User, sealed: &[u8]) -> Option<Vec<u8>> {
    let mut bytes = URL_SAFE_NO_PAD.decode(sealed).ok()?;
    let (key, nonce) = single_use_key(secret, purpose, bytes.first_chunk()?);
    let plain = key.open_within(nonce, Aad::from(user.as_str()), &mut bytes, SALT_LEN..);
    let length = plain.ok()?.len();
    bytes.truncate(length);
    Some(bytes)
}

fn single_use_key(secret: &Prk, purpose: &str, salt: &[u8; SALT_LEN]) -> (LessSafeKey, Nonce) {
    let info = [salt, purpose.as_bytes()];
    let key = secret.expand(&info, &AES_256_GCM).expect("one key is within HKDF's limit");
    (LessSafeKey::new(key.into()), Nonce::assume_unique_for_key([0; NONCE_LEN]))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_seal_opens_only_for_its_secret_purpose_and_user() {
        let (sealer, alice) = (Sealer::new(b"one secret"), User::new("alice"));
        let sealed = sealer.seal("session", &alice, b"plain");
        assert_ne!(sealed, sealer.seal("session", &alice, b"plain"));
        let sealed = sealed.as_bytes();
        assert_eq!(sealer.open("session", &alice, sealed).unwrap(), b"plain");
        assert_eq!(sealer.open("cursor", &alice, sealed), None);
        assert_eq!(sealer.open("session", &User::new("bob"), sealed), None);
        assert_eq!(sealer.open("sessiona", &User::new("lice"), sealed), None);
        assert_eq!(Sealer::new(b"another").open("session", &alice, sealed), None);
    }

    #[test]
    fn a_changed_cut_or_padded_seal_does_not_open() {
        let (sealer, alice) = (Sealer::new(b"one secret"), User::new("alice"));
        let sealed = sealer.seal("session", &alice, b"").into_bytes();
        let open = |text: &[u8]| sealer.open("session", &alice, text);
        assert_eq!(open(&sealed), Some(Vec::new()));
        assert_eq!(open(&[&sealed, &b"=="[..]].concat()), None);
        for index in 0..sealed.len() {
            let mut changed = sealed.clone();
            changed[index] += 1;
            assert_eq!((open(&changed), open(&sealed[..index])), (None, None));
        }
    }

    #[test]
    fn the_generated_secret_outlasts_a_restart_and_an_emptied_one_is_refused() {
        let (state, alice) = (tempfile::tempdir().unwrap(), User::new("alice"));
        let start = || Sealer::load_or_create(state.path());
        let sealed = start().unwrap().seal("session", &alice, b"plain");
        assert_eq!(start().unwrap().open("session", &alice, sealed.as_bytes()).unwrap(), b"plain");
        std::fs::write(state.path().join(FILE), "").unwrap();
        assert_eq!(start().err().unwrap().kind(), io::ErrorKind::InvalidData);
    }
}
