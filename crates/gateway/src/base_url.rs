//! Where the gateway is, as others see it. Each URL here ends in a slash.

use config::Config;
use http::{HeaderMap, header};
use url::Url;

use crate::Gateway;

/// `public_url`, or else this machine.
pub fn base_url(config: &Config, local_url: &Url) -> Url {
    let mut url = config.public_url.clone().unwrap_or_else(|| {
        let mut local = local_url.clone();
        // A URL leaves out its scheme's usual port, which is not the other scheme's.
        let port = local.port_or_known_default();
        let _ = local.set_scheme(config.scheme()).and_then(|()| local.set_port(port));
        local
    });
    if let Ok(mut path) = url.path_segments_mut() {
        path.pop_if_empty().push("");
    }
    url
}

impl Gateway {
    pub fn base_url(&self) -> Url {
        base_url(&self.config(), &self.local_url)
    }

    /// As the sender of a request typed it, for a request whose `Host` the door has passed.
    pub fn base_url_for(&self, headers: &HeaderMap) -> Url {
        // A proxy may send any `Host`, so a public URL is always believed.
        let config = self.config();
        let host = headers.get(header::HOST).filter(|_| config.public_url.is_none());
        let typed = host.and_then(|host| {
            let authority: http::uri::Authority = host.as_bytes().try_into().ok()?;
            Url::parse(&format!("{}://{authority}/", config.scheme())).ok()
        });
        typed.unwrap_or_else(|| self.base_url())
    }
}
