//! Scriptable servers, a raw client and a gateway harness. They share no code with the gateway, so
//! a mistake there cannot cancel out here.
//!
//! ```no_run
//! # use trunkline_testkit as testkit;
//! use testkit::{ALICE, HANDSHAKE, Mock, Reply, STATELESS, Setup};
//!
//! # async fn example() {
//! let mock = Mock::stdio(HANDSHAKE).tool("greet", |_| async { Reply::text("hello") });
//! let gateway = Setup::new().server("a", &mock).start().await;
//! let alice = gateway.client(ALICE, STATELESS).await;
//! assert_eq!(alice.call("mcp__a__greet", "{}").await.text(), "hello");
//! assert_eq!(mock.calls()[0]["params"]["name"], "greet");
//! # }
//! ```
//!
//! Wherever JSON goes in, it is `impl Display`: a `json!` value, or text that is sent as written.
//! Every wait panics after [`PATIENCE`], and a failing test prints its gateway's log.

mod browser;
mod client;
mod gateway;
mod issuer;
mod message;
pub mod mock;
mod postgres;
mod proxy;
mod revision;
mod wait;

pub use browser::{Browser, Page};
pub use client::{Client, Event, Request, Response, SseClient};
pub use gateway::{ADMIN, ALICE, Api, BOB, Gateway, Output, Setup};
pub use issuer::Issuer;
pub use message::Message;
pub use mock::{Call, HttpReply, List, Mock, Reply, Transport};
pub use postgres::Postgres;
pub use proxy::{ClosedPort, PROXIED_HOST, Proxy};
pub use revision::{ERAS, HANDSHAKE, REVISIONS, Revision, STATELESS};
pub use rustix::process::Signal;
pub use wait::{Gate, Journal, PATIENCE, eventually, within};

/// The path of one of the test package's binaries.
fn binary(name: &str) -> String {
    std::env::var(format!("CARGO_BIN_EXE_{name}"))
        .unwrap_or_else(|_| panic!("{name} is found only under `cargo test -p trunkline-tests`"))
}
