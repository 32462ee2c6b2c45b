//! Expands and checks one setting at a time.

use std::path::{Path, PathBuf};

use secrecy::SecretString;

use crate::{
    ConfigError, Template, UnsetVariable,
    file::{Setting, kinds::Kind},
    source::{Quote, Source, Span},
    template::{Env, TemplateError},
};

pub(super) type Result<T> = std::result::Result<T, ConfigError>;

pub(crate) struct Reader<'a> {
    pub source: Source<'a>,
    /// Where relative paths start.
    pub folder: &'a Path,
    pub env: Env<'a>,
    /// The workspace whose file this is. No file outside it is read.
    pub fence: Option<&'a Path>,
    pub warnings: Vec<String>,
    pub inputs: Vec<PathBuf>,
    pub file_secrets: Vec<SecretString>,
    /// Whether people also come from an OpenID provider.
    pub has_oidc: bool,
    /// The server being read, if one is.
    pub server: Option<ServerScope>,
}

pub(crate) struct ServerScope {
    pub name: String,
    /// Set in place of an error: it stops this server only.
    pub unset: Option<UnsetVariable>,
    pub shared: bool,
}

impl<'a> Reader<'a> {
    pub fn new(source: Source<'a>, folder: &'a Path, env: Env<'a>) -> Self {
        let (warnings, inputs, file_secrets) = Default::default();
        Self {
            source,
            folder,
            env,
            fence: None,
            warnings,
            inputs,
            file_secrets,
            has_oidc: false,
            server: None,
        }
    }

    pub fn refuse<K: Kind>(&self, key: &str, setting: &Setting<K>, why: &str) -> ConfigError {
        self.source.error(&setting.span(), K::QUOTE, &format!("`{}`: {why}", self.full(key)))
    }

    pub fn refuse_name(&self, span: &Span, why: &str) -> ConfigError {
        self.source.error(span, Quote::Shown, why)
    }

    pub fn warn(&mut self, span: &Span, why: &str) {
        self.warnings.push(self.source.warning(span, why));
    }

    fn full(&self, key: &str) -> String {
        self.server.as_ref().map_or(key.into(), |server| format!("servers.{}.{key}", server.name))
    }

    /// `None` if a server's setting lacks a variable.
    fn expand<K: Kind>(
        &mut self,
        key: &str,
        setting: &Setting<K>,
    ) -> Result<Option<(Template, K)>> {
        let template = match self.expanded(setting.written(self.source.text)) {
            Ok(template) => template,
            Err(error) => {
                let full = self.full(key);
                let (TemplateError::Unset(variable), Some(server)) = (&error, &mut self.server)
                else {
                    return Err(self.refuse(key, setting, &error.to_string()));
                };
                server.unset.get_or_insert_with(|| UnsetVariable {
                    variable: variable.clone(),
                    key: full,
                    file: self.source.path.into(),
                    line: self.source.line(&setting.span()),
                });
                return Ok(None);
            }
        };
        match K::parse(&template.sample()) {
            Some(value) => Ok(Some((template, value))),
            None => Err(self.refuse(key, setting, &format!("expected {}", K::EXPECTED))),
        }
    }

    /// A setting that may differ by user.
    pub fn template<K: Kind>(&mut self, key: &str, setting: &Setting<K>) -> Result<Template> {
        // The server will not start, so what stands in for a missing value is never used.
        let Some((template, _)) = self.expand(key, setting)? else {
            return Ok(Template::literal(""));
        };
        // Any process can read another's arguments, and URLs end up in logs.
        if template.secret_names().next().is_some()
            && !(key.starts_with("env.") || key.starts_with("headers."))
        {
            return Err(self.refuse(
                key,
                setting,
                "${secret:NAME} expands only in `env` and `headers`",
            ));
        }
        if template.is_per_user() && self.server.as_ref().is_some_and(|server| server.shared) {
            let why = r#"${user}, ${user_dir} and ${secret:NAME} have no value with `share = "everyone"`"#;
            return Err(self.refuse(key, setting, why));
        }
        if template.is_per_user() && self.fence.is_some() {
            return Err(self.refuse(key, setting, "a workspace has no ${user} or ${user_dir}"));
        }
        Ok(template)
    }

    pub fn value<K: Kind>(&mut self, key: &str, setting: Option<&Setting<K>>) -> Result<Option<K>> {
        let Some(setting) = setting else { return Ok(None) };
        match self.expand(key, setting)? {
            Some((template, _)) if template.is_per_user() => {
                let why = "${user} and ${user_dir} expand only in a server's command, args, env, \
                           cwd, sandbox paths, url, headers and roots";
                Err(self.refuse(key, setting, why))
            }
            expanded => Ok(expanded.map(|(_, value)| value)),
        }
    }

    pub fn required<K: Kind>(&mut self, key: &str, setting: &Setting<K>) -> Result<K> {
        self.value(key, Some(setting))?.ok_or_else(|| self.refuse(key, setting, "has no value"))
    }

    pub fn values<K: Kind>(&mut self, key: &str, list: Option<&[Setting<K>]>) -> Result<Vec<K>> {
        let list = list.unwrap_or_default().iter();
        list.filter_map(|setting| self.value(key, Some(setting)).transpose()).collect()
    }

    /// Replaces a default, if the file has the setting.
    pub fn update<K: Kind + Into<T>, T>(
        &mut self,
        key: &str,
        setting: Option<Setting<K>>,
        target: &mut T,
    ) -> Result<()> {
        if let Some(value) = self.value(key, setting.as_ref())? {
            *target = value.into();
        }
        Ok(())
    }

    /// The value of a variable that overrides the file.
    pub fn overriding<K: Kind>(&mut self, variable: &'static str) -> Result<Option<K>> {
        let refused = ConfigError::Override { variable, expected: K::EXPECTED };
        self.variable_or_file(variable)?.map(|text| K::parse(&text).ok_or(refused)).transpose()
    }

    /// The same for a list, which the variable holds with commas between.
    pub fn overriding_list<K: Kind>(&mut self, variable: &'static str) -> Result<Option<Vec<K>>> {
        let Some(text) = self.variable_or_file(variable)? else { return Ok(None) };
        let items = text.split(',').map(str::trim).filter(|item| !item.is_empty());
        let parsed = items.map(K::parse).collect::<Option<_>>();
        parsed.map(Some).ok_or(ConfigError::Override { variable, expected: K::EXPECTED })
    }
}
