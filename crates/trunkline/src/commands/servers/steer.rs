//! Restart, enable and disable.

use std::time::Duration;

use admin::types::{
    servers::{self, Steered},
    status::{Scope, Server},
};
use http::Method;
use serde::Serialize;

use super::show;
use crate::{
    error::Error,
    remote::Api,
    terminal::{self, Format},
};

/// The server's own timeouts end a wait; this is for a gateway that has gone silent.
const LONGEST_WAIT: Duration = Duration::from_hours(2);

#[derive(clap::Args)]
pub struct Target {
    /// The server
    pub name: String,
    /// Return at once, without waiting for calls in flight or for the server to start
    #[arg(long)]
    no_wait: bool,
}

#[derive(clap::Args)]
pub struct Switch {
    #[command(flatten)]
    target: Target,
    /// Only at this profile's endpoint
    #[arg(long, value_name = "NAME", group = "scope")]
    profile: Option<String>,
    /// Only for this user
    #[arg(long, value_name = "NAME", group = "scope")]
    user: Option<String>,
    /// Only for yourself
    #[arg(long, group = "scope")]
    me: bool,
    /// Write `enabled` to the file that the server came from
    #[arg(long, group = "scope")]
    save: bool,
}

impl Target {
    pub fn waits(&self) -> bool {
        !self.no_wait
    }

    /// Takes an action that should leave the server running, and fails if it is down.
    pub async fn start(
        &self,
        api: Api,
        action: &str,
        body: &impl Serialize,
        format: Format,
    ) -> Result<(), Error> {
        match self.send(api, action, body, format).await? {
            Some(server) if self.waits() && server.state.is_down() => {
                show::last_error(&server).inspect(|cause| terminal::note(cause));
                Err(Error::Reported)
            }
            _ => Ok(()),
        }
    }

    async fn send(
        &self,
        api: Api,
        action: &str,
        body: &impl Serialize,
        format: Format,
    ) -> Result<Option<Server>, Error> {
        let api = if self.waits() { api.with_timeout(LONGEST_WAIT) } else { api };
        let url = api.url(&["api", "servers", &self.name, action]);
        let Steered { server } = api.send(Method::POST, &url, body).await?;
        match &server {
            _ if format.json => terminal::json(&server)?,
            Some(server) => terminal::print(&show::summary(server))?,
            None => terminal::print(&format!("{}: not configured", self.name))?,
        }
        Ok(server)
    }
}

impl Switch {
    pub async fn run(self, api: Api, enabled: bool, format: Format) -> Result<(), Error> {
        let named = self.profile.map(Scope::Profile).or(self.user.map(Scope::User));
        let scope = named.or(self.me.then_some(Scope::Me)).unwrap_or_default();
        let body = servers::Switch { scope, save: self.save, wait: self.target.waits() };
        let action = if enabled { "enable" } else { "disable" };
        if enabled && body.scope == Scope::Global {
            self.target.start(api, action, &body, format).await
        } else {
            self.target.send(api, action, &body, format).await.map(drop)
        }
    }
}
