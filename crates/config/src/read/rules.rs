use std::sync::Arc;

use policy::{Action, Condition, People, Policy, Rule};

use super::reader::{Reader, Result};
use crate::file::{PolicyTable, RuleTable, Setting, kinds::Kind};

type List<K> = Option<Vec<Setting<K>>>;

impl Reader<'_> {
    pub(super) fn policy(&mut self, table: PolicyTable) -> Result<Policy> {
        let default = self.value("policy.default", table.default.as_ref())?.unwrap_or_default();
        let rules = (1..)
            .zip(table.rules.unwrap_or_default())
            .map(|(number, rule)| self.rule(number, rule).map(Arc::new));
        let rules = rules.collect::<Result<_>>()?;
        let limits = (1..)
            .zip(table.limits.unwrap_or_default())
            .map(|(number, limit)| self.limit(number, limit).map(Arc::new));
        Ok(Policy { default, rules, limits: limits.collect::<Result<_>>()? })
    }

    fn rule(&mut self, number: usize, table: RuleTable) -> Result<Rule> {
        let lengths = [
            ("tools", table.tools.as_ref().map(Vec::len)),
            ("servers", table.servers.as_ref().map(Vec::len)),
            ("users", table.users.as_ref().map(Vec::len)),
            ("groups", table.groups.as_ref().map(Vec::len)),
            ("approvers", table.approvers.as_ref().map(Vec::len)),
        ];
        self.refuse_empty("rule", &table.action.span(), &lengths)?;
        let action = self.required("policy.rules.action", &table.action)?;
        if table.approvers.is_some() && action != Action::Ask {
            return Err(self.refuse(
                "policy.rules.action",
                &table.action,
                r#"expected "ask", since the rule has `approvers`"#,
            ));
        }
        let name = self.value("policy.rules.name", table.name.as_ref())?;
        Ok(Rule {
            name: name.unwrap_or_else(|| format!("rule {number}")).into(),
            place: format!(
                "{}:{}",
                self.source.path.display(),
                self.source.line(&table.action.span())
            ),
            tools: self.optional_values("policy.rules.tools", &table.tools)?,
            servers: self.optional_values("policy.rules.servers", &table.servers)?,
            people: self.people("policy.rules", &table.users, &table.groups)?,
            when: table.when.map(|when| self.condition(&when)).transpose()?,
            action,
            approvers: self
                .names("policy.rules.approvers", &table.approvers)?
                .map(People::from_names),
            message: self.value("policy.rules.message", table.message.as_ref())?,
        })
    }

    fn condition(&mut self, setting: &Setting<String>) -> Result<Condition> {
        let source = self.required("policy.rules.when", setting)?;
        Condition::compile(&source).map_err(|why| {
            self.refuse("policy.rules.when", setting, &format!("expected a CEL condition: {why}"))
        })
    }

    /// `lengths` are those of a table's lists, by key.
    pub(super) fn refuse_empty(
        &self,
        table: &str,
        span: &crate::source::Span,
        lengths: &[(&str, Option<usize>)],
    ) -> Result<()> {
        let Some((key, _)) = lengths.iter().find(|(_, length)| *length == Some(0)) else {
            return Ok(());
        };
        let why = format!(
            "this {table}'s `{key}` is empty, which could mean none or all; fill it, or leave it out"
        );
        Err(self.refuse_name(span, &why))
    }

    pub(super) fn optional_values<K: Kind>(
        &mut self,
        key: &str,
        list: &List<K>,
    ) -> Result<Option<Vec<K>>> {
        list.as_deref().map(|list| self.values(key, Some(list))).transpose()
    }

    /// A bare address is refused beside a provider: if it were taken for a key's user, a rule that was
    /// meant to deny the provider's would deny nobody.
    fn names(&mut self, key: &str, list: &List<String>) -> Result<Option<Vec<String>>> {
        let name = |setting| {
            let Some(name) = self.value::<String>(key, Some(setting))? else { return Ok(None) };
            if self.has_oidc && name.contains('@') && !name.contains(':') {
                let why = "could be a person of [auth.oidc] or a key's user; \
                           put \"oidc:\" or \"key:\" before the address";
                return Err(self.refuse(key, setting, why));
            }
            Ok(Some(name.strip_prefix("key:").unwrap_or(&name).to_owned()))
        };
        let Some(list) = list else { return Ok(None) };
        list.iter().map(name).filter_map(Result::transpose).collect::<Result<_>>().map(Some)
    }

    /// `None` for everyone.
    pub(super) fn people(
        &mut self,
        table: &str,
        users: &List<String>,
        groups: &List<String>,
    ) -> Result<Option<People>> {
        let people = People {
            users: self.names(&format!("{table}.users"), users)?.unwrap_or_default(),
            groups: self.values(&format!("{table}.groups"), groups.as_deref())?,
        };
        Ok((users.is_some() || groups.is_some()).then_some(people))
    }
}
