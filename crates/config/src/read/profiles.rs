use std::sync::Arc;

use policy::{Mode, Override, Profile};
use toml::{Spanned, Value};
use wire::Json;

use super::reader::{Reader, Result};
use crate::{
    file::{OverrideTable, ProfileTable},
    source::Span,
};

fn is_plain(name: &str) -> bool {
    !name.is_empty() && name.chars().all(|c| c.is_ascii_alphanumeric() || "_-".contains(c))
}

impl Reader<'_> {
    pub(super) fn profile(
        &mut self,
        name: &Spanned<String>,
        table: ProfileTable,
        name_limit: usize,
    ) -> Result<Profile> {
        if !is_plain(name.get_ref()) {
            let why = "expected a profile's name, of letters, digits, `_` and `-`";
            return Err(self.refuse_name(&name.span(), why));
        }
        let key = |key: &str| format!("profiles.{name}.{key}");
        let mut profile = Profile {
            name: name.get_ref().clone(),
            servers: self.optional_values(&key("servers"), &table.servers)?,
            tools: self.optional_values(&key("tools"), &table.tools)?,
            people: self.people(&format!("profiles.{name}"), &table.users, &table.groups)?,
            read_only: self.value(&key("read_only"), table.read_only.as_ref())?.unwrap_or_default(),
            mode: self.value(&key("mode"), table.mode.as_ref())?.unwrap_or_default(),
            listed: self.optional_values(&key("listed"), &table.listed)?,
            name_limit: self
                .value(&key("name_limit"), table.name_limit.as_ref())?
                .map(|limit| limit.0),
            max_result: self
                .value(&key("max_result"), table.max_result.as_ref())?
                .map(|size| size.0),
            ..Profile::default()
        };
        if let Some(listed) = table.listed.iter().flatten().next()
            && profile.mode != Mode::Search
        {
            self.warn(&listed.span(), r#"`listed` does nothing without mode = "search""#);
        }
        let limit = profile.name_limit.unwrap_or(name_limit);
        if let Some(own) = profile.given_names().find(|own| own.len() > limit) {
            let why = format!("its tool `{own}` needs a `name_limit` of at least {}", own.len());
            return Err(self.refuse_name(&name.span(), &why));
        }
        for (tool, table) in table.overrides.unwrap_or_default() {
            let Some((server, own)) =
                tool.get_ref().split_once('/').filter(|_| !tool.get_ref().contains('*'))
            else {
                return Err(self.refuse_name(
                    &tool.span(),
                    r#"expected one tool, as "<server>/<its own tool name>""#,
                ));
            };
            let changes = self.tool_override(&key("overrides"), table, &profile, name_limit)?;
            profile
                .overrides
                .entry(server.into())
                .or_default()
                .insert(own.into(), Arc::new(changes));
        }
        Ok(profile)
    }

    fn tool_override(
        &mut self,
        key: &str,
        table: OverrideTable,
        profile: &Profile,
        name_limit: usize,
    ) -> Result<Override> {
        let name_key = format!("{key}.name");
        let name = self.value(&name_key, table.name.as_ref())?;
        if let Some((name, setting)) = name.as_ref().zip(table.name.as_ref()) {
            let limit = profile.name_limit.unwrap_or(name_limit);
            if !is_plain(name) || name.len() > limit {
                return Err(self.refuse(
                    &name_key,
                    setting,
                    &format!("expected up to {limit} letters, digits, `_` and `-`"),
                ));
            }
            if profile.given_names().any(|given| given == name) {
                return Err(self.refuse(
                    &name_key,
                    setting,
                    "another tool of this profile has that name",
                ));
            }
        }
        let argument = |(name, value): (Spanned<String>, Spanned<Value>)| {
            Ok((name.into_inner(), self.json(value.get_ref(), &value.span())?))
        };
        Ok(Override {
            arguments: table
                .arguments
                .unwrap_or_default()
                .into_iter()
                .map(argument)
                .collect::<Result<_>>()?,
            description: self.value(&format!("{key}.description"), table.description.as_ref())?,
            name,
        })
    }

    /// A fixed argument, with the variables in its strings expanded.
    fn json(&mut self, value: &Value, span: &Span) -> Result<Json> {
        Ok(match value {
            Value::String(text) => match self.expanded(text) {
                Ok(template) if !template.is_per_user() => template.sample().into(),
                Ok(_) => {
                    return Err(self.refuse_name(
                        span,
                        "${user} and ${user_dir} do not expand in a fixed argument",
                    ));
                }
                Err(error) => return Err(self.refuse_name(span, &error.to_string())),
            },
            Value::Array(items) => Json::array(
                items.iter().map(|item| self.json(item, span)).collect::<Result<Vec<_>>>()?,
            ),
            Value::Table(members) => {
                let members =
                    members.iter().map(|(key, member)| Ok((key, self.json(member, span)?)));
                members.collect::<Result<wire::Object>>()?.into()
            }
            Value::Datetime(time) => time.to_string().into(),
            plain => Json::of(plain),
        })
    }
}
