use std::num::NonZeroUsize;

use policy::{Limit, Rate};
use toml::Spanned;

use super::reader::{Reader, Result};
use crate::file::{LimitTable, Setting};

impl Reader<'_> {
    pub(super) fn limit(&mut self, number: usize, table: Spanned<LimitTable>) -> Result<Limit> {
        let (span, table) = (table.span(), table.into_inner());
        let lengths = [
            ("tools", table.tools.as_ref().map(Vec::len)),
            ("servers", table.servers.as_ref().map(Vec::len)),
            ("users", table.users.as_ref().map(Vec::len)),
            ("groups", table.groups.as_ref().map(Vec::len)),
        ];
        self.refuse_empty("limit", &span, &lengths)?;
        if table.rate.is_none() && table.concurrent.is_none() {
            return Err(self.refuse_name(&span, "this limit needs `rate`, `concurrent` or both"));
        }
        if let (Some(burst), None) = (&table.burst, &table.rate) {
            return Err(self.refuse("policy.limits.burst", burst, "needs a `rate`"));
        }
        let name = self.value("policy.limits.name", table.name.as_ref())?;
        let rate = self.value("policy.limits.rate", table.rate.as_ref())?;
        let burst = self.calls("policy.limits.burst", table.burst.as_ref())?;
        Ok(Limit {
            name: name.unwrap_or_else(|| format!("limit {number}")).into(),
            tools: self.optional_values("policy.limits.tools", &table.tools)?,
            servers: self.optional_values("policy.limits.servers", &table.servers)?,
            people: self.people("policy.limits", &table.users, &table.groups)?,
            rate: rate.map(|rate| Rate { burst: burst.unwrap_or(rate.burst), ..rate }),
            concurrent: self.calls("policy.limits.concurrent", table.concurrent.as_ref())?,
            per: self.value("policy.limits.per", table.per.as_ref())?.unwrap_or_default(),
        })
    }

    fn calls(&mut self, key: &str, setting: Option<&Setting<NonZeroUsize>>) -> Result<Option<u32>> {
        Ok(self.value(key, setting)?.map(|calls| calls.get().try_into().unwrap_or(u32::MAX)))
    }
}
