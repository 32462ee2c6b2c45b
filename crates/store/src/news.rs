//! What has changed in a shared database. Triggers send it (see `migrations/news.sql`), so it is
//! committed with the change itself, and a replica hears of its own changes too.

use std::{collections::BTreeSet, time::Duration};

use serde::Deserialize;
use sqlx::postgres::PgListener;

use crate::{Result, Store, StoreError, postgres::promptly};

const CHANNEL: &str = "trunkline_news";
const LONGEST_SILENCE: Duration = Duration::from_secs(1);

/// Names what to read again. In the order of urgency.
#[derive(Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(tag = "about", rename_all = "snake_case")]
pub enum News {
    /// Keys, switches or workspace approvals.
    Setup,
    /// Some have gone.
    Grants,
    SignOuts {
        holder: String,
    },
    Member {
        issuer: String,
        subject: String,
    },
    Account {
        holder: String,
        place: String,
    },
    Approvals,
    Restarts,
    Pins {
        server: String,
    },
}

/// After an error it may have missed news: make another, and then read everything again.
pub struct Listener(PgListener);

impl Store {
    /// `None` on SQLite, which nobody else changes.
    pub async fn listen(&self) -> Result<Option<Listener>> {
        let Some(postgres) = &self.postgres else { return Ok(None) };
        let listen = async {
            let mut listener = PgListener::connect(&postgres.url).await?;
            listener.eager_reconnect(false);
            listener.listen(CHANNEL).await?;
            Ok(Some(Listener(listener)))
        };
        promptly(listen).await
    }
}

impl Listener {
    /// All the news up to now, which after a quiet second is none. Either way the database has answered.
    pub async fn next(&mut self) -> Result<BTreeSet<News>> {
        let first = match tokio::time::timeout(LONGEST_SILENCE, self.0.try_recv()).await {
            Ok(heard) => Some(heard?.ok_or(StoreError::Unreachable)?),
            Err(_quiet) => None,
        };
        promptly(sqlx::raw_sql("SELECT 1").execute(&mut self.0)).await?;
        let heard = first.into_iter().chain(std::iter::from_fn(|| self.0.next_buffered()));
        // A newer release may have news that means nothing to this one.
        Ok(heard.filter_map(|it| serde_json::from_str(it.payload()).ok()).collect())
    }
}
