//! OAuth as a client of servers.

use auth::Identity;
use url::Url;

use crate::{AccountError, Gateway};

impl Gateway {
    /// Where to send a person's browser to sign in. `base` is the gateway as that browser sees it.
    pub async fn begin_oauth(
        &self,
        _by: &Identity,
        server: &str,
        _base: &Url,
    ) -> Result<Url, AccountError> {
        Err(AccountError::NoSuchServer(server.into()))
    }
}
