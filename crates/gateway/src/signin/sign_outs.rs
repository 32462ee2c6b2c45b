//! A session in the pages is a sealed cookie, which only a record of its sign-out can end early.

use std::collections::{BTreeSet, HashMap};

use auth::Proof;
use parking_lot::Mutex;
use store::{SignOut, Store, StoreError};

use crate::{Gateway, digest::digest_of, news::unless_hung};

/// For each key or person. With this many, all their older sessions count as ended too, so one that is
/// forgotten does not come back.
const KEPT: usize = 100;

pub struct PageSession<'a> {
    pub proof: Proof,
    pub secret: &'a str,
    pub ends_at: i64,
}

/// For each holder, the sessions in the order of their ends.
#[derive(Default)]
pub(crate) struct SignOuts(Mutex<HashMap<String, BTreeSet<(i64, String)>>>);

impl PageSession<'_> {
    fn sign_out(&self) -> SignOut {
        let holder = match &self.proof {
            Proof::Key(hash) => digest_of(hash),
            Proof::Issuer { issuer, subject, .. } => digest_of(format!("{issuer} {subject}")),
        };
        SignOut { holder, session: digest_of(self.secret), ends_at: self.ends_at }
    }
}

impl SignOuts {
    /// One holder's, or everyone's.
    pub async fn read(&self, store: &Store, holder: Option<&str>) -> Result<(), StoreError> {
        self.add(store.sign_outs(holder).await?);
        Ok(())
    }

    fn add(&self, more: impl IntoIterator<Item = SignOut>) {
        let (mut all, now) = (self.0.lock(), store::now_ms());
        all.retain(|_, own| own.last().is_some_and(|(ends_at, _)| now < *ends_at));
        for SignOut { holder, session, ends_at } in more {
            let own = all.entry(holder).or_default();
            own.insert((ends_at, session));
            if own.len() > KEPT {
                own.pop_first();
            }
        }
    }
}

impl Gateway {
    pub fn has_signed_out(&self, session: &PageSession<'_>) -> bool {
        let SignOut { holder, session, ends_at } = session.sign_out();
        self.sign_outs.0.lock().get(&holder).is_some_and(|own| {
            let is_older = own.first().is_some_and(|(first, _)| ends_at <= *first);
            (own.len() == KEPT && is_older) || own.contains(&(ends_at, session))
        })
    }

    /// Nobody is kept from signing out by a database that fails.
    pub async fn sign_out(&self, session: &PageSession<'_>) {
        let sign_out = session.sign_out();
        self.sign_outs.add([sign_out.clone()]);
        if let Err(error) = unless_hung(self.store.add_sign_out(&sign_out, KEPT)).await {
            tracing::error!("cannot store a sign-out, so it holds only in this process: {error}");
        }
    }
}
