//! How a server is reached: the command to run, or the URL to call.

use std::{collections::HashSet, path::is_separator};

use http::HeaderName;
use toml::Spanned;
use url::Url;

use super::{
    is_loopback,
    reader::{Reader, Result},
};
use crate::{
    Http, Launch, Stdio,
    file::{ServerTable, Setting, kinds::FilePath},
    source::{Quote, Span},
};

/// Headers that frame a request or carry its session.
const OWN_HEADERS: [&str; 6] = [
    "connection",
    "content-length",
    "transfer-encoding",
    "mcp-method",
    "mcp-name",
    "mcp-session-id",
];

impl Reader<'_> {
    pub(super) fn launch(
        &mut self,
        name: &str,
        span: &Span,
        table: &ServerTable,
    ) -> Result<Launch> {
        let for_command = [
            ("args", table.args.is_some()),
            ("env", table.env.is_some()),
            ("env_file", table.env_file.is_some()),
            ("cwd", table.cwd.is_some()),
            ("sandbox", table.sandbox.is_some()),
        ];
        let for_url = [
            ("headers", table.headers.is_some()),
            ("transport", table.transport.is_some()),
            ("oauth", table.oauth.is_some()),
        ];
        let set = |keys: &[(&'static str, bool)]| keys.iter().find(|key| key.1).map(|key| key.0);
        let why = match (&table.command, &table.url) {
            (Some(command), None) => match set(&for_url) {
                None => return self.stdio(command, table).map(Launch::Stdio),
                Some(key) => format!("has `{key}`, which goes with `url`, not with `command`"),
            },
            (None, Some(url)) => match set(&for_command) {
                None => return self.http(url, table).map(Launch::Http),
                Some(key) => format!("has `{key}`, which goes with `command`, not with `url`"),
            },
            (Some(_), Some(_)) => "has both `command` and `url`; expected one of them".into(),
            (None, None) => "needs a `command` to run or a `url` to call".into(),
        };
        Err(self.refuse_name(span, &format!("the server `{name}` {why}")))
    }

    fn stdio(&mut self, setting: &Setting<FilePath>, table: &ServerTable) -> Result<Stdio> {
        let mut command = self.template("command", setting)?;
        let program = command.sample();
        if program.split_once(' ').is_some_and(|(first, _)| !first.contains(is_separator)) {
            let why = "`command` is taken as one program's name; its arguments go in `args`";
            self.warn(&setting.span(), why);
        }
        if program.contains(is_separator) {
            command = command.under(self.folder);
        }
        let args = table.args.iter().flatten().map(|arg| self.template("args", arg));
        let args = args.collect::<Result<_>>()?;
        let mut env = Vec::new();
        for (name, value) in table.env.iter().flatten() {
            if name.get_ref().is_empty() || name.get_ref().contains(['=', '\0']) {
                let why = "expected a variable's name, without `=`";
                return Err(self.source.error(&name.span(), Quote::Masked, why));
            }
            env.push((name.to_string(), self.template(&format!("env.{name}"), value)?));
        }
        let cwd = table.cwd.as_ref().map(|cwd| self.template("cwd", cwd)).transpose()?;
        Ok(Stdio { command, args, env, cwd: cwd.map(|cwd| cwd.under(self.folder)) })
    }

    pub(super) fn header_name(
        &self,
        name: &Spanned<String>,
        seen: &mut HashSet<HeaderName>,
    ) -> Result<HeaderName> {
        let Ok(header) = HeaderName::try_from(name.get_ref()) else {
            let why = "expected a header's name, without spaces or `:`";
            return Err(self.source.error(&name.span(), Quote::Masked, why));
        };
        if OWN_HEADERS.contains(&header.as_str()) {
            let why = format!("the gateway sets the header `{name}` itself");
            return Err(self.refuse_name(&name.span(), &why));
        }
        if !seen.insert(header.clone()) {
            let why = format!("the header `{name}` is set twice; case does not count");
            return Err(self.refuse_name(&name.span(), &why));
        }
        Ok(header)
    }

    fn http(&mut self, setting: &Setting<Url>, table: &ServerTable) -> Result<Http> {
        let url = self.template("url", setting)?;
        let mut headers = Vec::new();
        let mut seen = HashSet::new();
        for (name, value) in table.headers.iter().flatten() {
            self.header_name(name, &mut seen)?;
            headers.push((name.to_string(), self.template(&format!("headers.{name}"), value)?));
        }
        let is_clear = |url: Url| url.scheme() == "http" && !is_loopback(&url);
        if !headers.is_empty() && Url::parse(&url.sample()).is_ok_and(is_clear) {
            self.warn(&setting.span(), "this server's `headers` cross the network unencrypted");
        }
        Ok(Http { url, headers, transport: self.value("transport", table.transport.as_ref())? })
    }
}
