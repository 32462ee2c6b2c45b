//! Who the provider's people are here.
//!
//! A person is an issuer and a subject. They get a readable name when first let in, and keep it whatever
//! their claims say later. Their groups are kept here too, so a proof is small and follows the newest.

use std::{
    collections::{HashMap, HashSet},
    sync::Arc,
};

use config::Oidc;
use parking_lot::{Mutex, RwLock};
use store::{Store, StoreError, StoredMember, now_ms};
use wire::{Json, User};

use super::{
    Claims, IssuerError,
    claims::{Standing, VERIFIED_EMAIL},
};
use crate::{Credential, Ended, Identity, Proof};

const NAMING_TRIES: usize = 4;
/// How often in `max_age` the store is told that a person's groups still hold.
const CONFIRMATIONS: u32 = 10;

/// Where claims come from.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Occasion {
    /// The gateway asked for all that it needs, so a claim that is missing is not there.
    SignIn,
    /// An app chose the scopes, and with them the claims.
    AccessToken,
}

#[derive(Default)]
pub struct Members {
    state: RwLock<State>,
    /// Held while someone is named and stored.
    writing: tokio::sync::Mutex<()>,
}

#[derive(Default)]
struct State {
    oidc: Option<Arc<Oidc>>,
    /// By issuer, then by subject.
    all: HashMap<String, HashMap<String, Member>>,
    /// In lower case, as some file systems would give two spellings the same folder.
    names: HashSet<String>,
}

struct Member {
    user: User,
    standing: Standing,
    said_at: i64,
    /// The `said_at` that the store has.
    stored_at: i64,
    /// Their one credential, and when the newest proof that was shown for it was made.
    present: Mutex<Option<(Credential, i64)>>,
}

impl Members {
    /// Nobody gets in until [`apply`](Self::apply).
    pub async fn load(store: &Store) -> Result<Self, StoreError> {
        let mut state = State::default();
        for row in store.members().await? {
            state.put(row);
        }
        Ok(Self { state: state.into(), writing: Default::default() })
    }

    /// Ends the credentials of those who are no longer let in, and updates the others'.
    pub fn apply(&self, oidc: Option<Arc<Oidc>>) {
        let mut state = self.state.write();
        for (issuer, members) in &state.all {
            let oidc = oidc.as_deref().filter(|oidc| oidc.issuer == *issuer);
            members.values().for_each(|member| member.review(oidc));
        }
        state.oidc = oidc;
    }

    /// Ends the credentials whose time is up. Called now and then, so that no call needs a timer.
    pub fn expire(&self) {
        let state = self.state.read();
        let Some(oidc) = &state.oidc else { return };
        for member in state.all.values().flat_map(HashMap::values) {
            if let Some((credential, _)) = member.present.lock().take_if(|it| is_old(it.1, oidc)) {
                credential.end(Ended::SignInExpired);
            }
        }
    }

    /// Takes in claims that were verified under `oidc`. `on_change` hears of a user whose rights may
    /// have changed.
    pub async fn admit(
        &self,
        oidc: &Oidc,
        claims: &Claims,
        occasion: Occasion,
        store: &Store,
        on_change: impl Fn(&User),
    ) -> Result<Proof, IssuerError> {
        let (issuer, subject, now) = (&oidc.issuer, claims.subject(), now_ms());
        let mut standing = claims.standing(oidc)?;
        let mut said_at = claims.time("iat").unwrap_or(now).min(now);
        let _turn = self.writing.lock().await;
        if occasion == Occasion::AccessToken
            && claims.get(&oidc.groups_claim).is_none()
            && let Some(known) = self.state.read().get(issuer, subject)
        {
            known.lend_groups(oidc, &mut standing, &mut said_at)?;
        }
        let row = |name| StoredMember {
            issuer: issuer.clone(),
            subject: subject.into(),
            name,
            standing: Json::of(&standing).to_string(),
            said_at,
        };
        for tries_left in (0..NAMING_TRIES).rev() {
            let Some(name) = self.state.write().hear(oidc, claims, &standing, said_at)? else {
                break;
            };
            let row = row(name);
            let stored = match store.put_member(&row).await {
                Ok(()) => {
                    self.take_in(store, Some((issuer, subject)), &on_change).await.map(|()| true)
                }
                // Another replica has just given the name away.
                Err(error) if error.is_clash() && tries_left > 0 => {
                    self.take_in(store, None, &on_change).await.map(|()| false)
                }
                Err(error) => Err(error),
            };
            let is_stored = stored.map_err(|error| {
                tracing::error!(user = row.name, %error, "cannot store a person's sign-in");
                IssuerError::Unavailable
            })?;
            if is_stored {
                break;
            }
        }
        let confirmed = self.state.write().confirm(oidc, subject, said_at);
        if let Some(row) = confirmed.map(row)
            && let Err(error) = store.put_member(&row).await
        {
            tracing::warn!(user = row.name, %error, "cannot store that a person's groups hold");
        }
        self.vouch(issuer, subject, now)?;
        Ok(Proof::Issuer { issuer: issuer.clone(), subject: subject.into(), at: now })
    }

    /// Takes in what other replicas have stored: of one issuer's subject, or of everyone.
    pub async fn reread(
        &self,
        store: &Store,
        only: Option<(&str, &str)>,
        on_change: impl Fn(&User),
    ) -> Result<(), StoreError> {
        let _turn = self.writing.lock().await;
        self.take_in(store, only, on_change).await
    }

    async fn take_in(
        &self,
        store: &Store,
        only: Option<(&str, &str)>,
        on_change: impl Fn(&User),
    ) -> Result<(), StoreError> {
        let rows = match only {
            Some((issuer, subject)) => Vec::from_iter(store.member(issuer, subject).await?),
            None => store.members().await?,
        };
        for row in rows {
            let differs = match self.state.read().get(&row.issuer, &row.subject) {
                Some(known) if row.said_at < known.said_at => continue,
                Some(known) => Json::of(&known.standing).text() != row.standing,
                None => true,
            };
            let user = self.state.write().put(row);
            if differs {
                on_change(&user);
            }
        }
        Ok(())
    }

    /// For the parts of a [`Proof::Issuer`].
    pub fn vouch(&self, issuer: &str, subject: &str, at: i64) -> Result<Credential, IssuerError> {
        let state = self.state.read();
        let oidc = state.oidc.as_ref().filter(|oidc| oidc.issuer == issuer && !is_old(at, oidc));
        let (oidc, member) = oidc.zip(state.get(issuer, subject)).ok_or(IssuerError::Lapsed)?;
        let mut present = member.present.lock();
        let (credential, newest) = match &mut *present {
            Some(present) => present,
            None => {
                let identity = identity(oidc, &member.user, &member.standing)?;
                present.insert((Credential::new(identity.into()), at))
            }
        };
        *newest = at.max(*newest);
        Ok(credential.clone())
    }

    /// As the provider last gave them.
    pub fn groups_of(&self, user: &str) -> Option<Vec<String>> {
        let state = self.state.read();
        let mut all = state.all.values().flat_map(HashMap::values);
        all.find(|member| member.user.as_str() == user).map(|it| it.standing.groups.clone())
    }
}

impl State {
    fn get(&self, issuer: &str, subject: &str) -> Option<&Member> {
        self.all.get(issuer)?.get(subject)
    }

    /// The person's name, if there is news of them to store.
    fn hear(
        &mut self,
        oidc: &Oidc,
        claims: &Claims,
        standing: &Standing,
        said_at: i64,
    ) -> Result<Option<String>, IssuerError> {
        match self.all.get_mut(&oidc.issuer).and_then(|all| all.get_mut(claims.subject())) {
            // An older token does not bring back a group that a newer one took away.
            Some(known) if said_at < known.said_at || known.standing == *standing => {
                known.said_at = said_at.max(known.said_at);
                Ok(None)
            }
            Some(known) => {
                // Access tokens often leave the address out, which does not say that it is gone.
                let with_domain =
                    Standing { domain: known.standing.domain.clone(), ..standing.clone() };
                let is_let_in = |standing| identity(oidc, &known.user, standing).is_ok();
                if !claims.speaks_of_email() && !is_let_in(standing) && is_let_in(&with_domain) {
                    return Err(IssuerError::Claim(VERIFIED_EMAIL.into()));
                }
                Ok(Some(known.user.to_string()))
            }
            None => {
                let name = self.free_name(&claims.name(oidc)?);
                // A stranger leaves no row, and takes no name.
                identity(oidc, &User::new(&name), standing)?;
                Ok(Some(name))
            }
        }
    }

    /// The person's name, if the store should hear that their groups were named again at this time.
    /// Otherwise they would seem too old to lend, after a restart or to another replica.
    fn confirm(&mut self, oidc: &Oidc, subject: &str, said_at: i64) -> Option<String> {
        let known = self.all.get_mut(&oidc.issuer)?.get_mut(subject)?;
        let due_at = known.stored_at + (oidc.max_age / CONFIRMATIONS).as_millis() as i64;
        if said_at != known.said_at || said_at <= due_at || known.standing.groups.is_empty() {
            return None;
        }
        known.stored_at = said_at;
        Some(known.user.to_string())
    }

    fn free_name(&self, wanted: &str) -> String {
        let (mut name, mut number) = (wanted.to_owned(), 1);
        while self.names.contains(&name.to_lowercase()) {
            number += 1;
            name = format!("{wanted}~{number}");
        }
        name
    }

    fn put(&mut self, row: StoredMember) -> User {
        self.names.insert(row.name.to_lowercase());
        let oidc = self.oidc.as_deref().filter(|oidc| oidc.issuer == row.issuer);
        let members = self.all.entry(row.issuer).or_default();
        let member = Member {
            user: User::new(&row.name),
            standing: serde_json::from_str(&row.standing).unwrap_or_default(),
            said_at: row.said_at,
            stored_at: row.said_at,
            present: members.remove(&row.subject).map(|old| old.present).unwrap_or_default(),
        };
        member.review(oidc);
        members.entry(row.subject).or_insert(member).user.clone()
    }
}

impl Member {
    /// For a token that is silent on groups. Some providers also leave the claim out for someone who has
    /// lost their last group, so such a token does not make the groups newer, nor get in by them.
    fn lend_groups(
        &self,
        oidc: &Oidc,
        standing: &mut Standing,
        said_at: &mut i64,
    ) -> Result<(), IssuerError> {
        if *said_at < self.said_at || self.standing.groups.is_empty() || is_old(self.said_at, oidc)
        {
            return Ok(());
        }
        let gets_in_alone = identity(oidc, &self.user, standing).is_ok();
        standing.groups.clone_from(&self.standing.groups);
        *said_at = self.said_at;
        if !gets_in_alone && identity(oidc, &self.user, standing).is_ok() {
            return Err(IssuerError::no_groups(oidc));
        }
        Ok(())
    }

    /// `None` if their issuer is not the gateway's.
    fn review(&self, oidc: Option<&Oidc>) {
        let mut present = self.present.lock();
        let Some((credential, _)) = &*present else { return };
        match oidc.and_then(|oidc| identity(oidc, &self.user, &self.standing).ok()) {
            Some(identity) => credential.update(&identity.into()),
            None => {
                credential.end(Ended::NotAdmitted);
                *present = None;
            }
        }
    }
}

fn identity(oidc: &Oidc, user: &User, standing: &Standing) -> Result<Identity, IssuerError> {
    let Standing { groups, domain } = standing;
    let admin = oidc.admins.include(user.as_str(), groups);
    let is_named = |domain: &String| oidc.domains.iter().any(|it| it.eq_ignore_ascii_case(domain));
    if admin || oidc.admitted.include(user.as_str(), groups) || domain.iter().any(is_named) {
        return Ok(Identity { admin, ..Identity::new(user.as_str(), groups.clone()) });
    }
    Err(IssuerError::NotAdmitted(user.to_string()))
}

fn is_old(proved_at: i64, oidc: &Oidc) -> bool {
    i128::from(now_ms() - proved_at) >= oidc.max_age.as_millis() as i128
}
