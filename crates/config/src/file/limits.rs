use std::{num::NonZeroUsize, time::Duration};

use schemars::JsonSchema;
use serde::Deserialize;

use super::{Setting, kinds::Size, shown};
use crate::Limits;

/// Bounds on what one server or user can make the gateway hold. See [limits.md](limits.md).
#[derive(Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, expecting = "a table, headed [limits]")]
pub(crate) struct LimitsTable {
    /// The most entries in one list of one server.
    #[schemars(extend("default" = Limits::default().list_entries))]
    pub list_entries: Option<Setting<NonZeroUsize>>,
    /// The most pages in one list of one server.
    #[schemars(extend("default" = Limits::default().list_pages))]
    pub list_pages: Option<Setting<NonZeroUsize>>,
    /// The most memory that one list of one server may take.
    #[schemars(extend("default" = format!("{}MiB", Limits::default().list_size >> 20)))]
    pub list_size: Option<Setting<Size>>,
    /// The most processes or sessions of one server, over all users.
    #[schemars(extend("default" = Limits::default().connections_per_server))]
    pub connections_per_server: Option<Setting<NonZeroUsize>>,
    /// The most calls of one user that wait for the answer to a server's question.
    #[schemars(extend("default" = Limits::default().parked_calls_per_user))]
    pub parked_calls_per_user: Option<Setting<NonZeroUsize>>,
    /// How long a server's question waits for its answer.
    #[schemars(extend("default" = shown(Limits::default().question_timeout)))]
    pub question_timeout: Option<Setting<Duration>>,
    /// The most rounds of questions in one call.
    #[schemars(extend("default" = Limits::default().question_rounds))]
    pub question_rounds: Option<Setting<NonZeroUsize>>,
    /// How long running calls get to finish when the gateway stops.
    #[schemars(extend("default" = shown(Limits::default().shutdown_grace)))]
    pub shutdown_grace: Option<Setting<Duration>>,
    /// How long a replica goes on serving after it last heard from its PostgreSQL database. At least 5s.
    #[schemars(extend("default" = shown(Limits::default().database_outage)))]
    pub database_outage: Option<Setting<Duration>>,
    /// The most calls in flight, over all users and servers.
    #[schemars(extend("default" = Limits::default().calls))]
    pub calls: Option<Setting<NonZeroUsize>>,
    /// The most calls in flight to one server.
    #[schemars(extend("default" = Limits::default().calls_per_server))]
    pub calls_per_server: Option<Setting<NonZeroUsize>>,
    /// The most calls that one user has in flight.
    #[schemars(extend("default" = Limits::default().calls_per_user))]
    pub calls_per_user: Option<Setting<NonZeroUsize>>,
    /// The most calls that one user has in flight to one server.
    #[schemars(extend("default" = Limits::default().calls_per_user_and_server))]
    pub calls_per_user_and_server: Option<Setting<NonZeroUsize>>,
    /// The most streams on which one user listens for changes.
    #[schemars(extend("default" = Limits::default().streams_per_user))]
    pub streams_per_user: Option<Setting<NonZeroUsize>>,
    /// The most resources that one user is subscribed to.
    #[schemars(extend("default" = Limits::default().subscriptions_per_user))]
    pub subscriptions_per_user: Option<Setting<NonZeroUsize>>,
    /// The most idle sessions of one user that stay in memory. The others go on working.
    #[schemars(extend("default" = Limits::default().idle_sessions_per_user))]
    pub idle_sessions_per_user: Option<Setting<NonZeroUsize>>,
    /// The most open connections from clients.
    #[schemars(extend("default" = Limits::default().client_connections))]
    pub client_connections: Option<Setting<NonZeroUsize>>,
    /// How long a client may idle, dawdle over a request, or leave a reply unread.
    #[schemars(extend("default" = shown(Limits::default().client_timeout)))]
    pub client_timeout: Option<Setting<Duration>>,
    /// The most that the URL and headers of one request may take, up to 256 KiB.
    #[schemars(extend("default" = format!("{}KiB", Limits::default().header_size >> 10)))]
    pub header_size: Option<Setting<Size>>,
    /// How deeply the arrays and objects of a message may nest, from 16 to 512.
    #[schemars(extend("default" = Limits::default().nesting))]
    pub nesting: Option<Setting<NonZeroUsize>>,
    /// The memory that messages over 64 KiB may hold together. Each user and server has a share.
    /// The default rises to 8 times `max_message`.
    #[schemars(extend("default" = format!("{}GiB", Limits::default().bytes_in_flight >> 30)))]
    pub bytes_in_flight: Option<Setting<Size>>,
    /// The memory for the text of results that a profile's `max_result` has cut.
    #[schemars(extend("default" = format!("{}MiB", Limits::default().kept_results >> 20)))]
    pub kept_results: Option<Setting<Size>>,
    /// One user's part of `kept_results`.
    #[schemars(extend("default" = format!("{}MiB", Limits::default().kept_results_per_user >> 20)))]
    pub kept_results_per_user: Option<Setting<Size>>,
    /// How long the text of a cut result is kept after it was last read.
    #[schemars(extend("default" = shown(Limits::default().kept_result_timeout)))]
    pub kept_result_timeout: Option<Setting<Duration>>,
}
