//! The link at which a person connects a server. It passes through the model, so it grants nothing: the
//! page wants them signed in, and the link only says whom it was made for.

use url::Url;
use wire::User;

use crate::Gateway;

const PURPOSE: &str = "connect link";

impl Gateway {
    pub fn connect_link(&self, user: &User, server: &str) -> Url {
        let mut link = self.base_url();
        if let Ok(mut path) = link.path_segments_mut() {
            path.pop_if_empty().extend(["connect", server]);
        }
        link.query_pairs_mut()
            .append_pair("for", &self.sealer.seal(PURPOSE, user, server.as_bytes()));
        link
    }

    /// Whether the `for` of a link was made for this person and server.
    pub fn is_connect_link(&self, user: &User, server: &str, made_for: &str) -> bool {
        self.sealer
            .open(PURPOSE, user, made_for.as_bytes())
            .is_some_and(|named| named == server.as_bytes())
    }
}
