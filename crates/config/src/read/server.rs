use std::path::Path;

use policy::Pinning;
use toml::Spanned;

use super::reader::{Reader, Result, ServerScope};
use crate::{
    Relay, Server, Share, ToolFilter,
    file::{ServerTable, kinds::Question},
};

impl Reader<'_> {
    pub(super) fn server(
        &mut self,
        name: &Spanned<String>,
        mut table: ServerTable,
        source: &Path,
    ) -> Result<Server> {
        let (span, name) = (name.span(), name.get_ref());
        let is_unsafe = |c: char| c.is_control() || "/\\".contains(c);
        if name.trim_matches(['.', ' ']).is_empty() || name.contains(is_unsafe) {
            let why = "expected a server's name, without slashes or control characters";
            return Err(self.refuse_name(&span, why));
        }
        self.server = Some(ServerScope { name: name.clone(), unset: None, shared: false });
        let share = self.value("share", table.share.as_ref())?.unwrap_or_default();
        if let Some(scope) = &mut self.server {
            scope.shared = share == Share::Everyone;
        }

        self.merge_env_file(&mut table)?;
        let mut server = Server::new(name, self.launch(name, &span, &table)?);
        server.source = source.into();
        server.workspace = self.fence.map(|folder| super::approval::describe(&table, folder));
        server.share = share;
        server.tools = self.tool_filter(&table)?;
        self.timeouts(&table, &mut server)?;
        self.update("start_timeout", table.start_timeout, &mut server.start_timeout)?;
        self.update("idle_timeout", table.idle_timeout, &mut server.idle_timeout)?;
        self.update("enabled", table.enabled, &mut server.enabled)?;
        self.update("trusted", table.trusted, &mut server.trusted)?;
        server.pins = if server.trusted { Pinning::Off } else { Pinning::On };
        self.update("pins", table.pins, &mut server.pins)?;
        self.update("prefix", table.prefix, &mut server.prefix)?;
        self.update("mask", table.mask, &mut server.mask.secrets)?;
        server.mask.patterns = self.values("mask_patterns", table.mask_patterns.as_deref())?;
        self.update("max_concurrent", table.max_concurrent, &mut server.max_concurrent)?;
        self.update("protocol", table.protocol, &mut server.protocol)?;
        if let Some(relay) = &table.relay {
            let relayed = self.values("relay", Some(relay))?;
            server.relay = Relay {
                elicitation: relayed.contains(&Question::Elicitation),
                sampling: relayed.contains(&Question::Sampling),
                roots: relayed.contains(&Question::Roots),
            };
        }
        server.roots = self.paths("roots", table.roots.as_deref())?;
        server.sandbox = self.sandbox(table.sandbox.as_ref())?;
        if let Some(oauth) = &table.oauth {
            self.oauth(&span, oauth, &mut server)?;
        }

        if let Some(unset) = self.server.take().and_then(|scope| scope.unset) {
            server.launch = Err(unset);
            server.roots.clear();
        }
        Ok(server)
    }

    fn tool_filter(&mut self, table: &ServerTable) -> Result<ToolFilter> {
        // A stray space must not let an excluded tool through.
        let mut names = |key, list: Option<&[_]>| {
            Ok(self.values::<String>(key, list)?.iter().map(|name| name.trim().into()).collect())
        };
        let include = table.include_tools.as_deref().map(|only| names("include_tools", Some(only)));
        let exclude = names("exclude_tools", table.exclude_tools.as_deref())?;
        Ok(ToolFilter { include: include.transpose()?, exclude })
    }

    /// A default gives way to the one that is set; two that are set must agree.
    fn timeouts(&mut self, table: &ServerTable, server: &mut Server) -> Result<()> {
        let timeout = self.value("timeout", table.timeout.as_ref())?;
        let cap = self.value("max_timeout", table.max_timeout.as_ref())?;
        server.max_timeout = cap.unwrap_or(server.max_timeout.max(timeout.unwrap_or_default()));
        server.timeout = timeout.unwrap_or(server.timeout.min(server.max_timeout));
        match &table.max_timeout {
            Some(setting) if server.max_timeout < server.timeout => {
                Err(self.refuse("max_timeout", setting, "expected no less than `timeout`"))
            }
            _ => Ok(()),
        }
    }
}
