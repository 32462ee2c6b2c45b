//! `serve --demo`: an ordinary config whose two servers are this very binary.

mod notes;
mod units;

use std::{
    env, io,
    net::{Ipv4Addr, Ipv6Addr, SocketAddr},
};

use config::Config;
use secrecy::{ExposeSecret, SecretString};
use tempfile::TempDir;

use crate::error::Error;
pub use {notes::Notes, units::Units};

/// Its folder is deleted when it is dropped.
pub struct Demo {
    folder: TempDir,
    key: SecretString,
}

impl Demo {
    pub fn new() -> Result<Self, Error> {
        let folder = tempfile::Builder::new()
            .prefix("trunkline-demo-")
            .permissions(std::os::unix::fs::PermissionsExt::from_mode(0o700))
            .tempdir()
            .map_err(Error::io("make a temporary folder"))?;
        std::fs::create_dir(folder.path().join("notes")).map_err(Error::io("make a folder"))?;
        Ok(Self { folder, key: auth::mint_key() })
    }

    pub fn config(&self) -> Result<Config, Error> {
        let binary = own_path().map_err(Error::io("find this program's own file"))?;
        // No other override applies: a demo must not touch a real gateway's state.
        let variable = |name: &str| match name {
            "DEMO_BINARY" => Some(binary.clone()),
            "DEMO_KEY" => Some(self.key.expose_secret().into()),
            "TRUNKLINE_LISTEN" => env::var(name).ok(),
            _ => None,
        };
        let path = self.folder.path().join("demo.toml");
        Ok(Config::parse(include_str!("demo.toml"), &path, &variable)?)
    }

    pub fn instructions(&self, mut address: SocketAddr) -> String {
        if address.ip().is_unspecified() {
            address.set_ip(match address {
                SocketAddr::V4(_) => Ipv4Addr::LOCALHOST.into(),
                SocketAddr::V6(_) => Ipv6Addr::LOCALHOST.into(),
            });
        }
        let (url, key) = (format!("http://{address}/mcp"), self.key.expose_secret());
        // Shells read the brackets of an IPv6 address as a pattern.
        let quoted = if address.is_ipv6() { format!("'{url}'") } else { url.clone() };
        format!(
            r#"
This demo has two servers, notes and units. It keeps nothing after Ctrl-C.

  URL: {url}
  Key: {key}

Give an AI app that URL and the header "Authorization: Bearer <key>". For Claude Code:

  claude mcp add --transport http gw {quoted} --header "Authorization: Bearer {key}"

Then ask: "Convert 26.2 miles to km and save the answer as a note."
Or sign in to the console with that key, and try a tool there.
"#
        )
    }
}

fn own_path() -> io::Result<String> {
    let path = env::current_exe()?.into_os_string();
    path.into_string().map_err(|path| io::Error::other(format!("{path:?} is not UTF-8")))
}
