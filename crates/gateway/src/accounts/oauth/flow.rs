//! Signing in with a browser. All that the callback needs is sealed in `state` for the person who
//! began, so nothing is kept meanwhile and nobody else can finish.

use std::sync::Arc;

use auth::{Identity, oauth::Code};
use config::SignIn;
use serde::{Deserialize, Serialize};
use servers::Desired;
use url::Url;
use wire::Json;

use super::{
    EVERYONE, OAuthError,
    client::redirect_uri,
    discovery::{discover, lists},
    grant::{self, Counter, Tokens},
};
use crate::{AccountError, Gateway};

const PURPOSE: &str = "oauth flow";
const LIFE_MS: i64 = 15 * 60_000;
const OFFLINE: &str = "offline_access";

#[derive(Serialize, Deserialize)]
struct Pending {
    server: String,
    place: String,
    verifier: String,
    redirect: String,
    counter: Counter,
    scopes: Vec<String>,
    needs_iss: bool,
    ends_at: i64,
}

/// The query with which an authorization server sends the browser back.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct OAuthCallback {
    state: String,
    code: String,
    iss: Option<String>,
    error: Option<String>,
    error_description: String,
}

/// A sign-in that has come back.
pub struct OAuthFlow {
    pending: Pending,
    callback: OAuthCallback,
}

impl OAuthFlow {
    pub fn server(&self) -> &str {
        &self.pending.server
    }
}

impl Gateway {
    /// Where to send a person's browser to sign in. `base` is the gateway as that browser sees it.
    pub async fn begin_oauth(
        &self,
        by: &Identity,
        server: &str,
        base: &Url,
    ) -> Result<Url, AccountError> {
        let (server, holder) = self.sign_in_at(by, server)?;
        let earlier = self.accounts.tokens(holder, &server);
        let heard = earlier.as_ref().and_then(|tokens| tokens.challenge.clone());
        let found = discover(&server, self.accounts.first_challenge(&server).or(heard)).await?;
        let provider = &found.provider;
        let page = provider.authorization_endpoint.as_ref().and_then(|page| Url::parse(page).ok());
        let mut page = page.ok_or(OAuthError::Lacks("authorization_endpoint"))?;
        if !lists(&provider.code_challenge_methods_supported, "S256") {
            return Err(OAuthError::NoPkce.into());
        }
        let mut scopes = grant::scopes(&server, &found, earlier.as_ref());
        // Alone, it would replace the scopes that are granted by default.
        if !scopes.is_empty() && lists(&provider.scopes_supported, OFFLINE) {
            scopes = grant::union([&scopes, &[OFFLINE.into()]]);
        }
        let client = self.client_for_sign_in(&server, &found, base, &scopes).await?;
        let pending = Pending {
            server: server.name.clone(),
            place: server.place(),
            verifier: format!("{:032x}{:032x}", auth::random_id(), auth::random_id()),
            redirect: redirect_uri(base),
            counter: Counter::new(&found, client),
            scopes,
            needs_iss: provider.authorization_response_iss_parameter_supported == Some(true),
            ends_at: store::now_ms() + LIFE_MS,
        };
        let proof = Code::challenge_of(&pending.verifier);
        let query = [
            ("response_type", "code"),
            ("client_id", &pending.counter.client.id),
            ("redirect_uri", &pending.redirect),
            ("resource", &pending.counter.resource),
            ("scope", &pending.scopes.join(" ")),
            ("code_challenge", &proof),
            ("code_challenge_method", "S256"),
            ("state", &self.sealer.seal(PURPOSE, &by.user, Json::of(&pending).as_bytes())),
        ];
        page.query_pairs_mut().extend_pairs(query.iter().filter(|(_, value)| !value.is_empty()));
        Ok(page)
    }

    /// The sign-in that this person began.
    pub fn oauth_flow(
        &self,
        by: &Identity,
        callback: OAuthCallback,
    ) -> Result<OAuthFlow, AccountError> {
        let plain = self.sealer.open(PURPOSE, &by.user, callback.state.as_bytes());
        let pending = plain.and_then(|plain| serde_json::from_slice::<Pending>(&plain).ok());
        let pending =
            pending.filter(|it| store::now_ms() < it.ends_at).ok_or(OAuthError::UnknownFlow)?;
        Ok(OAuthFlow { pending, callback })
    }

    /// Stores the tokens, and connects with them.
    pub async fn finish_oauth(&self, by: &Identity, flow: OAuthFlow) -> Result<(), AccountError> {
        let OAuthFlow { pending, callback } = flow;
        let (server, holder) = self.sign_in_at(by, &pending.server)?;
        if server.place() != pending.place {
            return Err(OAuthError::UnknownFlow.into());
        }
        pending.check(&callback)?;
        let grant = [
            ("grant_type", "authorization_code"),
            ("code", &callback.code),
            ("redirect_uri", &pending.redirect),
            ("code_verifier", &pending.verifier),
        ];
        let tokens = self.redeem(&server, pending.counter, &grant, pending.scopes).await?;
        self.keep_sign_in(&server, holder, tokens).await?;
        if holder == EVERYONE {
            self.shared_account_changed(&server).await;
        } else {
            self.account_changed(&by.user, &server).await;
        }
        Ok(())
    }

    /// Forgets the account that everyone shares.
    pub(crate) async fn disconnect_shared(
        &self,
        by: &Identity,
        server: &str,
    ) -> Result<(), AccountError> {
        let (server, holder) = self.sign_in_at(by, server)?;
        self.remove_account(holder, &server).await?;
        self.shared_account_changed(&server).await;
        Ok(())
    }

    /// The server, and whose account this person's sign-in would be.
    fn sign_in_at<'a>(
        &self,
        by: &'a Identity,
        name: &str,
    ) -> Result<(Arc<config::Server>, &'a str), AccountError> {
        let setup = self.setup();
        let server = setup.config.server(name).filter(|it| setup.desired(it) == Desired::Enabled);
        match server.map(|server| (server.clone(), server.sign_in())) {
            Some((server, SignIn::Own)) => Ok((server, by.user.as_str())),
            Some((server, SignIn::Shared)) if by.admin => Ok((server, EVERYONE)),
            Some((_, SignIn::Shared)) => Err(AccountError::NeedsAdmin(name.into())),
            Some((_, SignIn::None)) | None => Err(AccountError::NoSuchServer(name.into())),
        }
    }

    /// Replaces what the holder had for this server, from any issuer.
    async fn keep_sign_in(
        &self,
        server: &config::Server,
        holder: &str,
        mut tokens: Tokens,
    ) -> Result<(), OAuthError> {
        let purse = self.accounts.oauth.purse(holder, server);
        let mut turn = purse.turn.lock().await;
        let _lock = self.lock_account(holder, server).await?;
        tokens.is_second_try = self.accounts.tokens(holder, server).is_some_and(|earlier| {
            earlier.challenge.as_ref().is_some_and(|it| it.lacks_scope && earlier.cover(it))
        });
        self.accounts.vault.set(tokens.key(holder, server), Some(Json::of(&tokens))).await?;
        for (key, _) in self.accounts.vault.at(holder, &server.place()) {
            if !key.issuer.is_empty() && key.issuer != tokens.counter.issuer {
                self.accounts.vault.set(key, None).await?;
            }
        }
        *turn = Default::default();
        Ok(())
    }

    async fn shared_account_changed(&self, changed: &config::Server) {
        for server in self.restart_sharers(&changed.place()) {
            server.settled().await;
        }
    }

    /// Restarts and returns the servers that use the shared account at this place.
    pub(in crate::accounts) fn restart_sharers(&self, place: &str) -> Vec<Arc<servers::Server>> {
        let mut sharers = self.fleet.servers();
        sharers
            .retain(|it| it.config().sign_in() == SignIn::Shared && it.config().place() == place);
        for server in &sharers {
            self.fleet.restart(server.name());
        }
        sharers
    }
}

impl Pending {
    /// RFC 9207. An answer from another issuer is not believed, even about an error.
    fn check(&self, callback: &OAuthCallback) -> Result<(), OAuthError> {
        match (&callback.iss, &callback.error) {
            (Some(got), _) if *got != self.counter.issuer => Err(OAuthError::OtherIssuer {
                expected: self.counter.issuer.clone(),
                got: got.clone(),
            }),
            (None, _) if self.needs_iss => Err(OAuthError::Lacks("iss")),
            (_, Some(code)) => Err(OAuthError::refused(code, &callback.error_description)),
            _ if callback.code.is_empty() => Err(OAuthError::Lacks("code")),
            _ => Ok(()),
        }
    }
}
