use config::Config;

use super::*;

fn alice(secret: &str) -> config::Key {
    config::Key { user: "alice".into(), key: secret.into(), ..config::Key::default() }
}

fn credential(keys: &Keys, secret: &str) -> Credential {
    keys.identify(secret.as_bytes()).unwrap().unwrap()
}

#[test]
fn only_the_whole_key_identifies_its_user() {
    let keys = Keys::new(&[alice("secret")], &[], &Keys::default());
    assert_eq!(credential(&keys, "secret").identity().user.as_str(), "alice");
    for wrong in ["", "secre", "secret ", "Secret"] {
        assert!(keys.identify(wrong.as_bytes()).is_none());
    }
}

#[test]
fn a_key_that_passes_to_another_user_ends_for_the_first() {
    let old = Keys::new(&[alice("secret")], &[], &Keys::default());
    let new = Keys::new(&[config::Key { user: "bob".into(), ..alice("secret") }], &[], &old);
    let held = credential(&old, "secret");
    new.succeed(&old);
    assert_eq!(held.has_ended(), Some(Ended::Revoked));
    assert_eq!(credential(&new, "secret").has_ended(), None);
}

#[test]
fn a_line_of_minted_keys_follows_its_first_in_any_stored_order() {
    let (mut stored, mut secret, none) = (Vec::new(), "secret".to_owned(), Keys::default());
    for _ in 0..3 {
        let keys = Keys::new(&[alice("secret")], &stored, &none);
        let minted = keys.mint(Wish::default(), &credential(&keys, &secret), &Config::default());
        let minted = minted.unwrap();
        secret = minted.secret.expose_secret().into();
        stored.insert(0, minted.stored);
    }
    assert!(!format!("{stored:?}").contains(&secret[3..]));

    let (groups, profiles) = (vec!["eng".to_owned()], Some(vec!["lean".to_owned()]));
    let keys = Keys::new(&[config::Key { groups, profiles, ..alice("secret") }], &stored, &none);
    assert_eq!(credential(&keys, &secret).identity(), credential(&keys, "secret").identity());
    let orphan = Keys::new(&[], &stored, &none).identify(secret.as_bytes()).unwrap();
    assert_eq!(orphan.unwrap_err(), Ended::Revoked);
}

#[test]
fn one_user_cannot_fill_the_store() {
    let mint = |revoked_at| {
        let row = |_| StoredKey { revoked_at, ..Grants::default().mint("alice").1 };
        let stored: Vec<_> = (0..101).map(row).collect();
        let keys = Keys::new(&[alice("secret")], &stored, &Keys::default());
        (keys.mint(Wish::default(), &credential(&keys, "secret"), &Config::default()), stored)
    };
    assert!(matches!(mint(None).0, Err(KeyError::TooMany)));
    let (minted, stored) = mint(Some(1));
    assert_eq!(minted.unwrap().forgotten, [stored[0].id.clone()]);
}
