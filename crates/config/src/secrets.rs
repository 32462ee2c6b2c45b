//! Which values of a config are secrets.

use secrecy::ExposeSecret;
use url::Url;

use crate::{
    ClientProof, Config, Launch, Template,
    copy::{is_token, names_a_secret},
};

impl Config {
    /// Errs towards too many: what is listed here is hidden in logs, errors, status and audit.
    pub fn secrets(&self) -> Vec<String> {
        let own =
            self.keys.iter().map(|key| &key.key).chain(&self.secret).chain(&self.metrics_token);
        let own = own.chain(&self.previous_secrets).chain(&self.file_secrets);
        let own = own.chain(self.oidc.iter().flat_map(|oidc| &oidc.client_secret));
        let mut secrets: Vec<String> = own.map(|secret| secret.expose_secret().into()).collect();
        if let Some(database) = &self.database {
            find("", &Template::literal(database.expose_secret()), &mut secrets);
        }
        for server in &self.servers {
            if let Some(ClientProof::Secret(text) | ClientProof::PrivateKey(text)) =
                server.oauth.as_ref().and_then(|oauth| oauth.client_proof.as_ref())
            {
                secrets.push(text.clone());
            }
            let Ok(launch) = &server.launch else { continue };
            // A workspace's own text does not count, or its file could blank any word in the log.
            let find = if server.workspace.is_some() {
                |_: &str, value: &Template, found: &mut _| in_variables(value, found)
            } else {
                find
            };
            match launch {
                Launch::Stdio(stdio) => {
                    let flags = [""].into_iter().chain(stdio.args.iter().map(Template::as_written));
                    let args =
                        flags
                            .map(|flag| {
                                if flag.starts_with('-') && !flag.contains('=') { flag } else { "" }
                            })
                            .zip(&stdio.args);
                    let env = stdio.env.iter().map(|(name, value)| (name.as_str(), value));
                    args.chain(env).for_each(|(name, value)| find(name, value, &mut secrets));
                }
                Launch::Http(http) => {
                    find("", &http.url, &mut secrets);
                    http.headers.iter().for_each(|(name, value)| find(name, value, &mut secrets));
                }
            }
        }
        if let Some(webhook) = &self.approvals.webhook {
            // Its URL is often its credential.
            secrets.push(webhook.url.to_string());
            for (name, value) in &webhook.headers {
                find(
                    name.as_str(),
                    &Template::literal(value.to_str().unwrap_or_default()),
                    &mut secrets,
                );
            }
        }
        let overrides = self
            .profiles
            .iter()
            .flat_map(|profile| profile.overrides.values().flat_map(|tools| tools.values()));
        for fixed in overrides {
            fixed.arguments.to_json().edit_strings(|name, text| {
                find(name.unwrap_or_default(), &Template::literal(text), &mut secrets);
                None
            });
        }
        secrets
    }
}

fn is_place(text: &str) -> bool {
    text.starts_with(['/', '.', '~']) || Url::parse(text).is_ok_and(|url| url.has_host())
}

/// People keep secrets in variables, whatever they call them; but also folders, hosts and names.
fn in_variables(value: &Template, secrets: &mut Vec<String>) {
    for (variable, text) in value.variables() {
        if names_a_secret(variable) || !(is_place(text) || text.contains(' ') || text.len() < 12) {
            secrets.push(text.into());
        }
    }
}

/// Adds what is secret in the value of the setting called `name`.
pub(crate) fn find(name: &str, value: &Template, secrets: &mut Vec<String>) {
    in_variables(value, secrets);
    let text = value.sample();
    let (name, text) =
        text.split_once('=').filter(|_| text.starts_with('-')).unwrap_or((name, &text));
    if let Some(url) = Url::parse(text).ok().filter(Url::has_host) {
        secrets.extend(url.password().map(String::from));
        secrets.extend(
            url.query_pairs().filter(|(key, _)| names_a_secret(key)).map(|(_, value)| value.into()),
        );
    } else if names_a_secret(name) && !is_place(text) {
        // `Bearer <token>` is as likely to be echoed without its scheme.
        secrets.extend([text, text.rsplit(' ').next().unwrap_or(text)].map(String::from));
    }
    let words = text.split(|c: char| !c.is_ascii_alphanumeric() && !"_-".contains(c));
    secrets.extend(words.filter(|word| !text.starts_with('/') && is_token(word)).map(String::from));
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn credentials_are_found_wherever_they_stand_and_plain_settings_are_not() {
        let text = r#"
            [servers.local]
            command = "server"
            args = ["--api-key", "literal-one", "--password=literal-two", "${FOLDER}", "postgres://u:in-a-url@db/x"]
            env = { ANYTHING = "${OPAQUE}", AUTHOR = "${NAME}", LEVEL = "verbose", PIN = "${SHORT_TOKEN}" }
            [servers.remote]
            url = "https://docs.example.com/mcp?token=in-a-query&format=compact"
            headers = { Authorization = "Bearer in-a-header", X-Team = "platform" }
            [profiles.p.overrides."remote/search"]
            arguments = { api_key = "in-an-argument", index = "manuals" }
        "#;
        let variables = [
            ("FOLDER", "/srv/some/folder"),
            ("OPAQUE", "just-some-value"),
            ("NAME", "Ann Example Jr"),
            ("SHORT_TOKEN", "123456"),
        ];
        let env = |name: &str| variables.iter().find(|it| it.0 == name).map(|it| it.1.to_owned());
        let mut secrets = Config::parse(text, "/gateway.toml".as_ref(), &env).unwrap().secrets();
        secrets.sort();
        secrets.dedup();
        let expected = [
            "123456",
            "Bearer in-a-header",
            "in-a-header",
            "in-a-query",
            "in-a-url",
            "in-an-argument",
            "just-some-value",
            "literal-one",
            "literal-two",
        ];
        assert_eq!(secrets, expected);
    }
}
