//! How an app's entry reaches its server: the command, or the URL.

use base64::{Engine, prelude::BASE64_STANDARD};
use percent_encoding::percent_decode_str;
use toml::Spanned;

use super::{
    entry::{Reading, Result},
    placeholders::{FOLDER, variable},
    tree::Node,
};
use crate::file::{ServerTable, Setting};

impl Reading<'_, '_> {
    pub(super) fn command(&mut self, table: &mut ServerTable) -> Result<()> {
        let Some(command) = self.take(&["command"]) else { return Ok(()) };
        let env = self.take(&["env", "environment"]).or(command.get("env"));
        let args = self.take(&["args"]).or(command.get("args"));
        let program = command.get("path").unwrap_or(command);

        let mut variables = self.named(env, str::to_owned)?;
        for name in
            self.take(&["env_vars"]).map(|it| self.list(it)).transpose()?.unwrap_or_default()
        {
            let name = name.get("name").unwrap_or(name);
            let text = self.text(name)?;
            let value = Setting::new(name.span.clone(), format!("${{{text}:-}}"));
            variables.entry(Spanned::new(name.span.clone(), text.into())).or_insert(value);
        }
        table.env = Some(variables).filter(|variables| !variables.is_empty());

        let mut words = Vec::new();
        for word in self.list(program)? {
            words.push((word, self.text(word)?.to_owned()));
        }
        // Cursor takes a whole command line here.
        if let ([(node, line)], None) = (&words[..], args.and_then(|args| args.items().first()))
            && let line = line.replace('\u{a0}', " ")
            && line.split_once(' ').is_some_and(|(first, _)| !first.contains(['/', '\\', '$']))
            && let Some(split) = shlex::split(&line)
        {
            words = split.into_iter().map(|word| (*node, word)).collect();
        }
        for arg in args.map(|args| self.list(args)).transpose()?.unwrap_or_default() {
            words.push((arg, self.text(arg)?.into()));
        }
        let Some(((node, program), args)) = words.split_first() else {
            return Err(self.refuse(command, "expected a program"));
        };

        let folder = variable(FOLDER);
        let cwd = match self.take(&["cwd"]).filter(|cwd| cwd.text() != Some("")) {
            Some(cwd) => Some((cwd, under(&folder, self.translated(cwd)?))),
            None if self.file.in_project || self.entry.project.is_some() => {
                Some((command, folder.clone()))
            }
            None => None,
        };
        let mut program = self.placeholders.translate(program);
        if program.contains('/') {
            program = under(cwd.as_ref().map_or(&folder, |cwd| &cwd.1), program);
        }
        table.command = Some(Setting::new(node.span.clone(), program));
        table.cwd = cwd.map(|(node, cwd)| Setting::new(node.span.clone(), cwd));
        if let Some(file) = self.take(&["envFile"]) {
            let path = under(&folder, self.translated(file)?);
            table.env_file = Some(Setting::new(file.span.clone(), path));
        }

        // As in `mcp-remote --header Authorization:${TOKEN}`, with TOKEN given in `env`.
        let is_given =
            |(_, value): &(&str, &Node)| value.text().is_some_and(|it| !it.starts_with('$'));
        let given = env.into_iter().flat_map(Node::members).filter(is_given);
        self.placeholders.kept = given.map(|(name, _)| name).collect();
        let args = args.iter();
        let args = args
            .map(|(node, arg)| Setting::new(node.span.clone(), self.placeholders.translate(arg)));
        table.args = Some(args.collect::<Vec<_>>()).filter(|args| !args.is_empty());
        self.placeholders.kept.clear();
        Ok(())
    }

    pub(super) fn url(&mut self, table: &mut ServerTable, transport: Option<&str>) -> Result<()> {
        let Some(node) = self.take(&["httpUrl", "serverUrl", "url"]) else { return Ok(()) };
        let transport = transport.or(self.entry.node.get("httpUrl").map(|_| "http"));
        table.transport = transport.map(|word| Setting::new(node.span.clone(), word.into()));

        let (given, from_variables) =
            (self.take(&["headers", "http_headers"]), self.take(&["env_http_headers"]));
        let mut headers = self.named(given, str::to_owned)?;
        headers.extend(self.named(from_variables, variable)?);
        let (url, mut authorization) = without_credentials(self.translated(node)?);
        if let Some(token) = self.take(&["bearer_token"]) {
            authorization = Some(format!("Bearer {}", self.translated(token)?));
        }
        if let Some(name) = self.take(&["bearer_token_env_var"]) {
            authorization = Some(format!("Bearer {}", variable(self.text(name)?)));
        }
        if let Some(value) = authorization {
            headers.retain(|name, _| !name.get_ref().eq_ignore_ascii_case("authorization"));
            let name = Spanned::new(node.key.clone(), "Authorization".into());
            headers.insert(name, Setting::new(node.span.clone(), value));
        }
        table.url = Some(Setting::new(node.span.clone(), url));
        table.headers = Some(headers).filter(|headers| !headers.is_empty());
        Ok(())
    }
}

fn under(folder: &str, path: String) -> String {
    match path.strip_prefix("./").unwrap_or(&path) {
        _ if path.starts_with('/') || path.starts_with("${") => path,
        "" | "." => folder.into(),
        relative => format!("{folder}/{relative}"),
    }
}

/// Turns `user:password@` into the value of an `Authorization` header.
fn without_credentials(url: String) -> (String, Option<String>) {
    let split = url.split_once("://").and_then(|(scheme, rest)| {
        let authority = rest.split(['/', '\\', '?', '#']).next()?;
        let (credentials, _) = authority.rsplit_once('@').filter(|it| !it.0.contains("${"))?;
        let mut pair: Vec<u8> = percent_decode_str(credentials).collect();
        pair.extend((!credentials.contains(':')).then_some(b':'));
        let header = format!("Basic {}", BASE64_STANDARD.encode(pair));
        Some((format!("{scheme}://{}", &rest[credentials.len() + 1..]), Some(header)))
    });
    split.unwrap_or((url, None))
}
