//! The commands' own MCP client. It is the gateway's client of a server, so it is as lossless and
//! speaks the same transports and revisions.

mod target;

use std::{sync::Arc, time::Duration};

use servers::{Offer, Server, Transport};
use tokio::time::timeout;
use wire::{
    ListKind, Object, User,
    call::{Call, Events, Outcome},
    method,
};

pub use self::target::Target;
use crate::{error::Error, process::StopSignals, trial::Trial};

const LAST_WORD: Duration = Duration::from_secs(1);

pub struct Session {
    server: Arc<Server>,
    pub offer: Arc<Offer>,
}

impl Session {
    pub fn tools(&self) -> &[Object] {
        self.offer.list(ListKind::Tools)
    }

    /// Dropping the future cancels the call at the server.
    pub async fn call(&self, call: &Call, events: &Events) -> Outcome {
        self.server.call(&User::new("cli"), call, events).await
    }
}

/// Connects, runs `work`, and ends the session or the process, also when a signal cuts it short.
pub async fn with_session<T>(
    target: &Target,
    work: impl AsyncFnOnce(&Session) -> Result<T, Error>,
) -> Result<T, Error> {
    let mut signals = StopSignals::catch().map_err(Error::io("catch signals"))?;
    // A command given here is the caller's own.
    let config = Arc::new(config::Server { sandbox: config::Sandbox::Off, ..target.server()? });
    // A gateway lists more than one server may, and a command must not show a part as the whole.
    let mut settings = config::Config::default();
    let config::Limits { list_entries, list_pages, list_size, .. } = &mut settings.limits;
    (*list_entries, *list_pages, *list_size) = (usize::MAX, usize::MAX, usize::MAX);
    let trial = Trial::start(&settings, vec![config.clone()])?;
    let outcome = async {
        let connected = signals.unless_stopped(trial.outcome(&config.name)).await?;
        let explain = |failure| Error::Mcp(target.explain(&config.name, &failure));
        let (server, offer) = connected.map_err(explain)?;
        let session = Session { server, offer };
        let outcome = signals.unless_stopped(work(&session)).await;
        if outcome.is_err() && session.offer.transport == Transport::Stdio {
            // A pipe keeps its order, so any answer shows that the cancellation has been read.
            let ping = Call::new(method::PING, Object::new());
            let _ = timeout(LAST_WORD, session.call(&ping, &Events::ignored())).await;
        }
        outcome?
    }
    .await;
    trial.stop().await;
    outcome
}
