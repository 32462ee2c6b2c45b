//! Everything that opening one connection takes: a server's settings, filled in for one user.

use std::{
    fs::DirBuilder,
    os::unix::fs::DirBuilderExt,
    path::{Path, PathBuf},
    sync::Arc,
};

use config::{HttpTransport, Launch, Template};
use http::{HeaderName, HeaderValue};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use tokio_util::task::TaskTracker;
use url::Url;
use wire::{Account, Json, Object, User};

use crate::{
    Access, Settings,
    fault::Fault,
    transport::{
        Endpoint,
        stdio::{Paths, Program, Sandbox, Tail},
    },
};

/// Stand for `${user}` and the folder's name on a connection that is only there for its lists.
/// No user's folder starts with a dot.
const NOBODY: &str = "_trunkline";
const NOBODYS_FOLDER: &str = ".lists";

const UNSAFE_IN_SEGMENT: &AsciiSet =
    &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.').remove(b'@').remove(b'+');

/// Takes the notifications that belong to no call.
pub(crate) type Listener = Arc<dyn Fn(String, Object) + Send + Sync>;

pub(crate) struct Plan {
    pub config: Arc<config::Server>,
    pub settings: Arc<Settings>,
    /// Closed, so that waiting on it waits for the transports of earlier connections to end.
    pub tasks: TaskTracker,
    pub listener: Listener,
    pub stderr: Arc<Tail>,
    pub account: Arc<Account>,
    pub user: Option<User>,
    /// `None` if the user has not connected the account that the server needs.
    pub access: Option<Access>,
}

pub(super) enum Address {
    Program(Program),
    Endpoint(Endpoint, Option<HttpTransport>),
}

/// Fills in a server's settings for one user.
pub(crate) struct Filler<'a> {
    pub config: &'a config::Server,
    pub settings: &'a Settings,
    pub user: Option<&'a User>,
    pub access: Option<&'a Access>,
}

impl Plan {
    pub(super) fn address(&self) -> Result<Address, Fault> {
        self.filler().address()
    }

    /// The result of `roots/list`.
    pub(super) fn roots(&self) -> Object {
        self.filler().roots()
    }

    fn filler(&self) -> Filler<'_> {
        let (user, access) = (self.user.as_ref(), self.access.as_ref());
        Filler { config: &self.config, settings: &self.settings, user, access }
    }
}

impl Filler<'_> {
    fn address(&self) -> Result<Address, Fault> {
        let launch =
            self.config.launch.as_ref().map_err(|unset| Fault::Unavailable(unset.to_string()))?;
        self.access.ok_or(Fault::NotConnected)?;
        if self.config.uses_user_dir() {
            let created = DirBuilder::new().recursive(true).mode(0o700).create(self.user_dir());
            created.map_err(|error| {
                Fault::Unavailable(format!("cannot create the user's folder: {error}"))
            })?;
        }
        Ok(match launch {
            Launch::Stdio(stdio) => Address::Program(self.program(stdio)),
            Launch::Http(http) => Address::Endpoint(self.endpoint(http)?, http.transport),
        })
    }

    fn roots(&self) -> Object {
        let root = |template| {
            let path = PathBuf::from(self.render(template));
            let root = Object::new().with("uri", Url::from_file_path(&path).ok()?.as_str());
            Some(root.with("name", &*path.file_name().unwrap_or_default().to_string_lossy()))
        };
        Object::new().with("roots", Json::array(self.config.roots.iter().filter_map(root)))
    }

    pub fn program(&self, stdio: &config::Stdio) -> Program {
        Program {
            command: self.render(&stdio.command),
            args: stdio.args.iter().map(|arg| self.render(arg)).collect(),
            env: stdio.env.iter().map(|(name, value)| (name.clone(), self.render(value))).collect(),
            cwd: stdio.cwd.as_ref().map(|cwd| self.render(cwd).into()),
            sandbox: self.sandbox(),
        }
    }

    fn sandbox(&self) -> Option<Sandbox> {
        let (is_required, network) = match self.config.sandbox {
            config::Sandbox::Off => return None,
            config::Sandbox::Default => (false, true),
            config::Sandbox::Required { network, .. } => (true, network),
        };
        let render = |paths: &[Template]| paths.iter().map(|it| self.render(it).into()).collect();
        let paths = self.config.sandbox.paths();
        Some(Sandbox {
            is_required,
            private: self.settings.private.paths(),
            paths: paths.map(|it| Paths { read: render(&it.read), write: render(&it.write) }),
            network,
            home: self.in_state("homes", &segment(&self.config.name)),
            user_dir: self.config.uses_user_dir().then(|| self.user_dir()),
        })
    }

    fn endpoint(&self, http: &config::Http) -> Result<Endpoint, Fault> {
        let url = http.url.render(&segment(self.user_name()), &self.user_dir());
        let url = url
            .parse()
            .map_err(|error| Fault::Unavailable(format!("its url is wrong: {error}")))?;
        let header = |(name, value): &(String, Template)| {
            let parsed = HeaderName::try_from(name).ok();
            let value = HeaderValue::try_from(self.render(value).trim()).ok();
            parsed.zip(value).ok_or(Fault::Unavailable(format!("its header {name:?} is not valid")))
        };
        Ok(Endpoint {
            url,
            headers: http.headers.iter().map(header).collect::<Result<_, _>>()?,
            bearer: self.access.and_then(|access| access.bearer.clone()),
            detector: self.access.and_then(|access| access.detector.clone()),
        })
    }

    fn render(&self, template: &Template) -> String {
        let filled = self.access.map(|access| template.with_secrets(&access.secrets));
        filled.as_ref().unwrap_or(template).render(self.user_name(), &self.user_dir())
    }

    fn user_name(&self) -> &str {
        self.user.map_or(NOBODY, User::as_str)
    }

    fn user_dir(&self) -> PathBuf {
        let folder = self.user.map_or(NOBODYS_FOLDER.into(), |user| segment(user.as_str()));
        self.in_state("users", &folder)
    }

    fn in_state(&self, kind: &str, folder: &str) -> PathBuf {
        let path = Path::new(&self.settings.state_dir).join(kind).join(folder);
        // The child may run in another folder.
        std::path::absolute(&path).unwrap_or(path)
    }
}

/// A name as one segment of a path or URL, distinct for distinct names.
fn segment(name: &str) -> String {
    let encoded = utf8_percent_encode(name, UNSAFE_IN_SEGMENT).to_string();
    match encoded.strip_prefix('.') {
        Some(rest) => format!("%2E{rest}"),
        None => encoded,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_cannot_leave_its_folder() {
        assert_eq!(segment("ann.lee@example.com"), "ann.lee@example.com");
        assert_eq!(segment("../bob"), "%2E.%2Fbob");
        assert_ne!(segment(NOBODYS_FOLDER), NOBODYS_FOLDER);
    }
}
