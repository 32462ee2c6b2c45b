//! `[auth.oauth]`.

use super::{Reader, Result};
use crate::{AuthServer, file::AuthServerTable};

/// A browser handles these itself, so they lead to no app.
const BROWSER_SCHEMES: [&str; 6] = ["about", "blob", "data", "file", "http", "javascript"];

impl Reader<'_> {
    pub(super) fn auth_server(&mut self, table: AuthServerTable) -> Result<AuthServer> {
        let usual = AuthServer::default();
        let enabled = self.value("auth.oauth.enabled", table.enabled.as_ref())?;
        let access =
            self.value("auth.oauth.access_token_life", table.access_token_life.as_ref())?;
        let refresh =
            self.value("auth.oauth.refresh_token_life", table.refresh_token_life.as_ref())?;
        let grace = self.value("auth.oauth.refresh_grace", table.refresh_grace.as_ref())?;
        let grants = self.value("auth.oauth.grants_per_user", table.grants_per_user.as_ref())?;
        let private = self.value("auth.oauth.private_clients", table.private_clients.as_ref())?;
        let mut redirect_schemes = Vec::new();
        for setting in table.redirect_schemes.iter().flatten() {
            let key = "auth.oauth.redirect_schemes";
            let scheme = self.required(key, setting)?.to_ascii_lowercase();
            if scheme.contains([':', '/']) || BROWSER_SCHEMES.contains(&scheme.as_str()) {
                return Err(self.refuse(
                    key,
                    setting,
                    r#"expected an app's own scheme, such as "cursor""#,
                ));
            }
            redirect_schemes.push(scheme);
        }
        Ok(AuthServer {
            enabled: enabled.unwrap_or(usual.enabled),
            access_token_life: access.unwrap_or(usual.access_token_life),
            refresh_token_life: refresh.map_or(usual.refresh_token_life, |age| age.0),
            refresh_grace: grace,
            grants_per_user: grants.map_or(usual.grants_per_user, Into::into),
            private_clients: private.unwrap_or(usual.private_clients),
            redirect_schemes,
        })
    }
}
