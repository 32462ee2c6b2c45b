//! Getting a new token without the person: by refresh, client credentials or token exchange.

use std::time::Duration;

use config::SignIn;
use http::HeaderValue;
use servers::NoToken;
use tokio::{sync::Mutex, time::Instant};
use wire::{Json, User};

use super::{
    OAuthError,
    challenge::Challenge,
    discovery::discover,
    grant::{self, Counter, Tokens},
};
use crate::Gateway;

/// For this long a failure also answers those who waited behind it.
const FAILURE_LASTS: Duration = Duration::from_secs(1);
/// For this long a new token that was refused at once is not replaced by yet another.
const SPURNED_LASTS: Duration = Duration::from_mins(1);

/// What all connections of one holder to one place share.
#[derive(Default)]
pub struct Purse {
    /// Held while its tokens change, since a refresh token may work only once.
    pub turn: Mutex<Turn>,
}

#[derive(Default)]
pub struct Turn {
    /// Tokens that need no sign-in are not stored, and last as long as the settings that made them.
    minted: Option<(Option<config::OAuth>, Tokens)>,
    failed: Option<(Instant, NoToken)>,
    spurned: Option<(Instant, HeaderValue)>,
}

/// A token that a server did not take.
pub struct Rejected {
    pub token: HeaderValue,
    pub challenge: Challenge,
    pub is_first: bool,
}

impl Gateway {
    /// Tokens that are neither due nor `rejected`. Every renewal happens here, one at a time.
    pub(super) async fn renew(
        &self,
        server: &config::Server,
        holder: &str,
        purse: &Purse,
        rejected: Option<Rejected>,
    ) -> Result<Tokens, NoToken> {
        let mut turn = purse.turn.lock().await;
        let is_minted = server.sign_in() == SignIn::None;
        let now = store::now_ms();
        let is_due = |it: &Tokens| it.refresh.is_some() && it.renew_at <= now;
        let stored = if is_minted { None } else { self.accounts.tokens(holder, server) };
        // Another replica may be refreshing them, or may have done so.
        let _lock = match stored.filter(|it| rejected.is_some() || is_due(it)) {
            Some(tokens) => match self.lock_account(holder, server).await {
                Ok(lock) => Some(lock),
                Err(_) if rejected.is_none() && now < tokens.ends_at => return Ok(tokens),
                Err(error) => return Err(no_token(error.into())),
            },
            None => None,
        };
        let mut held = match &turn.minted {
            _ if !is_minted => Some(self.accounts.tokens(holder, server).ok_or(NoToken::SignIn)?),
            Some((settings, tokens)) if *settings == server.oauth => Some(tokens.clone()),
            _ => None,
        };
        // Whoever had the turn before may have replaced it.
        let rejected = rejected
            .filter(|it| held.as_ref().and_then(Tokens::header).as_ref() == Some(&it.token));
        match (&mut held, &rejected) {
            (Some(tokens), Some(rejected)) => {
                let is_news =
                    tokens.challenge.replace(rejected.challenge.clone()) != tokens.challenge;
                if is_news && !is_minted {
                    self.update_tokens(server, holder, tokens).await?;
                }
                turn.judge(tokens, rejected, is_minted)?;
            }
            (Some(tokens), None)
                if now < tokens.renew_at || !(is_minted || tokens.refresh.is_some()) =>
            {
                return Ok(tokens.clone());
            }
            _ => {}
        }
        let renewed = match (&turn.failed, &held) {
            (Some((at, why)), _) if at.elapsed() < FAILURE_LASTS => Err(why.clone()),
            (_, held) => {
                let renewed = match held {
                    Some(tokens) if !is_minted => self.refresh_tokens(server, holder, tokens).await,
                    _ => self.mint(server, holder, held.as_ref()).await,
                };
                turn.failed = renewed.as_ref().err().map(|why| (Instant::now(), why.clone()));
                renewed
            }
        };
        if let (Ok(tokens), true) = (&renewed, is_minted) {
            turn.minted = Some((server.oauth.clone(), tokens.clone()));
        }
        renewed.or_else(|why| held.filter(|it| rejected.is_none() && now < it.ends_at).ok_or(why))
    }

    async fn refresh_tokens(
        &self,
        server: &config::Server,
        holder: &str,
        old: &Tokens,
    ) -> Result<Tokens, NoToken> {
        let token = old.refresh.as_ref().ok_or(NoToken::SignIn)?;
        let grant = [("grant_type", "refresh_token"), ("refresh_token", token)];
        let (new, outcome) = match self
            .redeem(server, old.counter.clone(), &grant, old.scopes.clone())
            .await
        {
            Ok(mut new) => {
                new.refresh = new.refresh.or_else(|| old.refresh.clone());
                // What the server found lacking is still to be asked for.
                new.challenge = old.challenge.clone();
                new.is_second_try = old.is_second_try;
                new.signed_in_at = old.signed_in_at;
                (new, Ok(()))
            }
            Err(error) if error.is_passing() => return Err(no_token(error)),
            Err(error) => {
                tracing::info!(server = server.name, user = holder, %error, "cannot refresh a token");
                // After any other refusal it may work again, as when the operator mends a secret.
                if !matches!(&error, OAuthError::Refused { code, .. } if code == "invalid_grant") {
                    return Err(NoToken::SignIn);
                }
                (Tokens { refresh: None, ..old.clone() }, Err(NoToken::SignIn))
            }
        };
        self.update_tokens(server, holder, &new).await?;
        outcome.map(|()| new)
    }

    async fn mint(
        &self,
        server: &config::Server,
        holder: &str,
        earlier: Option<&Tokens>,
    ) -> Result<Tokens, NoToken> {
        let found = discover(server, earlier.and_then(|it| it.challenge.clone()))
            .await
            .map_err(no_token)?;
        let client = self.configured_client(server, &found).await.map_err(no_token)?;
        let counter = Counter::new(&found, client.ok_or(NoToken::SignIn)?);
        let scopes = grant::scopes(server, &found, earlier);
        let (scope, subject) = (scopes.join(" "), self.subject_token(server, holder)?);
        let audience = server.oauth.as_ref().and_then(|oauth| oauth.audience.as_deref());
        let grant = match &subject {
            None => vec![("grant_type", "client_credentials"), ("scope", &scope)],
            Some(subject) => vec![
                ("grant_type", "urn:ietf:params:oauth:grant-type:token-exchange"),
                ("subject_token", subject),
                ("subject_token_type", "urn:ietf:params:oauth:token-type:access_token"),
                ("audience", audience.unwrap_or_default()),
                ("scope", &scope),
            ],
        };
        let tokens = self.redeem(server, counter, &grant, scopes).await.map_err(no_token)?;
        if subject.as_ref() == Some(&tokens.access) {
            return Err(NoToken::Denied("the exchange gave back the caller's own token".into()));
        }
        Ok(tokens)
    }

    fn subject_token(
        &self,
        server: &config::Server,
        holder: &str,
    ) -> Result<Option<String>, NoToken> {
        if !server.has_own_tokens() {
            return Ok(None);
        }
        let token =
            self.accounts.oauth.subjects.get(&User::new(holder)).ok_or(NoToken::SignIn)?.clone();
        telemetry::secrets::hold_for(format!("subject {holder}"), [token.clone()]);
        Ok(Some(token))
    }

    pub(super) async fn redeem(
        &self,
        server: &config::Server,
        counter: Counter,
        grant: &[(&str, &str)],
        scopes: Vec<String>,
    ) -> Result<Tokens, OAuthError> {
        let outcome = counter.clone().ask(server, grant, scopes).await;
        if matches!(&outcome, Err(OAuthError::Refused { code, .. }) if code == "invalid_client") {
            self.forget_client(&counter.issuer, &counter.client).await?;
        }
        outcome
    }

    /// Unless the holder has disconnected meanwhile.
    async fn update_tokens(
        &self,
        server: &config::Server,
        holder: &str,
        tokens: &Tokens,
    ) -> Result<(), NoToken> {
        let stored = self.accounts.vault.update(tokens.key(holder, server), Json::of(tokens)).await;
        stored.map_err(|error| no_token(error.into()))?.then_some(()).ok_or(NoToken::SignIn)
    }
}

impl Turn {
    /// `Ok` if a renewed token might fare better than this rejected one.
    fn judge(
        &mut self,
        tokens: &Tokens,
        rejected: &Rejected,
        is_minted: bool,
    ) -> Result<(), NoToken> {
        let Rejected { token, challenge, is_first } = rejected;
        if challenge.lacks_scope {
            let is_futile = tokens.cover(challenge) && (is_minted || tokens.is_second_try);
            return match (is_futile, is_minted) {
                (false, true) if *is_first => Ok(()),
                (false, false) => Err(NoToken::SignIn),
                _ => Err(NoToken::Denied(format!(
                    "it wants the scopes {:.200?}, and asking for them has not helped",
                    challenge.scopes.join(" ")
                ))),
            };
        }
        if !is_first {
            self.spurned = Some((Instant::now(), token.clone()));
        }
        match &self.spurned {
            Some((at, spurned)) if spurned == token && at.elapsed() < SPURNED_LASTS => {
                Err(match is_minted {
                    true => {
                        NoToken::Denied("it does not take its authorization server's tokens".into())
                    }
                    false => NoToken::SignIn,
                })
            }
            _ => Ok(()),
        }
    }
}

fn no_token(error: OAuthError) -> NoToken {
    let cause = format!("no token could be had: {error}");
    if error.is_passing() { NoToken::Unavailable(cause) } else { NoToken::Denied(cause) }
}
