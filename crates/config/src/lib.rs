//! The gateway's configuration, validated.
//!
//! `file` is the shape of `gateway.toml`, from which the reference and the JSON Schema are generated.
//! `read` turns that into a [`Config`], or into an error that points at its cause. `apps` puts other
//! apps' files into the same shape; `save` and `copy` write to files.

mod approvals;
mod apps;
mod auth_server;
mod copy;
mod disk;
mod env_file;
mod error;
mod file;
mod key;
mod limits;
mod model;
mod oauth;
mod oidc;
mod read;
mod save;
mod secrets;
mod server;
mod source;
mod template;
mod time;

pub use approvals::{Approvals, Webhook};
pub use apps::places::usual_files;
pub use auth_server::AuthServer;
pub use copy::{Import, Imported};
pub use error::ConfigError;
pub use file::json_schema;
pub use key::{ANONYMOUS, Key, USER_NAME, is_user_name};
pub use limits::Limits;
pub use model::{Audit, Auth, Config, SearchModel, Tls};
pub use oauth::{ClientProof, Grant, OAuth, SignIn};
pub use oidc::{OIDC_PREFIX, Oidc};
pub use save::save_enabled;
pub use server::{
    Http, HttpTransport, Launch, Masking, Relay, Sandbox, SandboxPaths, Server, Share, Stdio,
    ToolFilter, UnsetVariable, Workspace,
};
pub use template::Template;
pub use time::{parse_duration, parse_time};
