//! What must last: one database behind [`Store`], with a module of queries for each subject.
//!
//! Queries keep to the SQL that SQLite and PostgreSQL share. Times are milliseconds since 1970.

mod accounts;
mod approvals;
pub mod audit;
mod copy;
mod error;
mod grants;
mod keys;
mod limits;
mod members;
mod migrations;
mod news;
mod open;
mod pins;
mod postgres;
mod replicas;
mod restarts;
mod sessions;
mod sign_outs;
mod switches;
#[cfg(test)]
mod tests;
mod workspaces;

pub use accounts::AccountKey;
pub use approvals::StoredApproval;
pub use error::StoreError;
pub use grants::Grant;
pub use keys::StoredKey;
pub use limits::{CountKey, Spending};
pub use members::StoredMember;
pub use news::{Listener, News};
pub use pins::{PinSet, StoredPin};
pub use postgres::Lock;
pub use replicas::{LEASE, Lease};
pub use sessions::{SESSION_ENDED, SessionChange};
pub use sign_outs::SignOut;
pub use switches::{Scope, Switch};

/// Cheap to clone.
#[derive(Clone)]
pub struct Store {
    pool: sqlx::AnyPool,
    /// `None` for SQLite.
    postgres: Option<std::sync::Arc<postgres::Postgres>>,
}

type Result<T> = std::result::Result<T, StoreError>;

pub fn now_ms() -> i64 {
    let since_1970 = std::time::SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
    i64::try_from(since_1970.as_millis()).unwrap_or(i64::MAX)
}

/// PostgreSQL takes no NUL in text, so text from outside is stored and looked up in this form.
fn storable(text: &str) -> String {
    text.replace('\0', "\u{fffd}")
}
