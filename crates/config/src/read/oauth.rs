//! A server's `oauth`. No app's file can set it.

use url::Url;

use super::reader::{Reader, Result};
use crate::{
    ClientProof, Grant, Launch, OAuth, Server, Share,
    file::{OAuthTable, kinds::Kind},
    source::Span,
};

impl Reader<'_> {
    pub(super) fn oauth(
        &mut self,
        name: &Span,
        table: &OAuthTable,
        server: &mut Server,
    ) -> Result<()> {
        let grant = self.value("oauth.grant", table.grant.as_ref())?;
        let Some(grant) = grant.unwrap_or(Some(Grant::User)) else {
            server.detects_oauth = false;
            return Ok(());
        };
        let issuer: Option<String> = self.value("oauth.issuer", table.issuer.as_ref())?;
        if let Some((text, setting)) = issuer.as_ref().zip(table.issuer.as_ref())
            && <Url as Kind>::parse(text).is_none()
        {
            return Err(self.refuse(
                "oauth.issuer",
                setting,
                &format!("expected {}", Url::EXPECTED),
            ));
        }
        let secret = self.value("oauth.client_secret", table.client_secret.as_ref())?;
        let key = self.value("oauth.private_key", table.private_key.as_ref())?;
        let scopes = table.scopes.as_deref().map(|list| self.values("oauth.scopes", Some(list)));
        server.oauth = Some(OAuth {
            scopes: scopes.transpose()?,
            grant,
            issuer,
            client_id: self.value("oauth.client_id", table.client_id.as_ref())?,
            client_proof: secret.map(ClientProof::Secret).or(key.map(ClientProof::PrivateKey)),
            client_metadata_url: self
                .value("oauth.client_metadata_url", table.client_metadata_url.as_ref())?,
            audience: self.value("oauth.audience", table.audience.as_ref())?,
        });
        match conflict(table, grant, server) {
            Some(why) => {
                Err(self.refuse_name(name, &format!("the server `{}` {why}", server.name)))
            }
            None => Ok(()),
        }
    }
}

fn conflict(table: &OAuthTable, grant: Grant, server: &Server) -> Option<&'static str> {
    let Ok(Launch::Http(http)) = &server.launch else { return None };
    let has_proof = table.client_secret.is_some() || table.private_key.is_some();
    Some(if http.has_authorization() {
        "has both `oauth` and an `Authorization` header; expected one of them"
    } else if http.url.is_per_user() {
        "has `oauth`, which needs one `url` for all users"
    } else if server.has_own_tokens() && server.share == Share::Everyone {
        r#"has a token for each user, so it cannot have `share = "everyone"`; see `oauth.grant`"#
    } else if table.client_secret.is_some() && table.private_key.is_some() {
        "has both `oauth.client_secret` and `oauth.private_key`; expected one of them"
    } else if table.client_id.is_none() && (has_proof || grant == Grant::TokenExchange) {
        "needs `oauth.client_id`"
    } else if grant == Grant::ClientCredentials && !has_proof {
        "needs `oauth.client_id`, with `oauth.client_secret` or `oauth.private_key`"
    } else if grant == Grant::TokenExchange && table.issuer.is_none() {
        "needs `oauth.issuer`: callers' tokens go only to an authorization server that you name"
    } else {
        return None;
    })
}
