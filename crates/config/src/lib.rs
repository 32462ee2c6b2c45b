//! The gateway's configuration, validated.
//!
//! `file` is the shape of `gateway.toml`, from which the reference and the JSON Schema are generated.
//! `read` turns that into a [`Config`], or into an error that points at its cause.

mod error;
mod file;
mod model;
mod read;
mod save;
mod server;
mod source;
mod template;

pub use error::ConfigError;
pub use file::json_schema;
pub use model::{Auth, Config, Key, Limits, Profile};
pub use save::save_enabled;
pub use server::{
    Http, HttpTransport, Launch, Relay, Server, Share, Stdio, UnsetVariable, Workspace,
};
pub use template::Template;
