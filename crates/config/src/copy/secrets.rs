//! Finds the secrets that stand in a server's settings, and puts variables in their place. Moving a
//! harmless value costs nothing, so a doubt counts as a secret.

use toml_edit::{Table, Value};

use crate::{apps::shout, env_file::Variables, template::Env};

const SECRET_ENDINGS: [&str; 16] = [
    "key",
    "token",
    "secret",
    "password",
    "passwd",
    "passphrase",
    "pass",
    "pwd",
    "auth",
    "authorization",
    "credential",
    "credentials",
    "cookie",
    "signature",
    "dsn",
    "bearer",
];
const TOKEN_PREFIXES: [&str; 12] = [
    "sk-",
    "sk_",
    "rk_",
    "ghp_",
    "gho_",
    "github_pat_",
    "glpat-",
    "xox",
    "AKIA",
    "AIza",
    "hf_",
    "eyJ",
];
const DEEPEST: usize = 4;

pub(super) struct Vault<'a> {
    /// What the file of variables holds already.
    pub kept: Variables,
    pub moved: Variables,
    pub env: Env<'a>,
    /// All the settings there are. A variable that one names must not be given another's secret.
    pub settings: String,
    pub server: String,
}

impl Vault<'_> {
    pub fn scrub_table(&mut self, table: &mut Table) {
        for key in ["env", "headers"] {
            let pairs = table.get_mut(key).and_then(|item| item.as_inline_table_mut());
            for (name, value) in pairs.into_iter().flat_map(|pairs| pairs.iter_mut()) {
                self.scrub_value(name.get(), value);
            }
        }
        let mut flag = String::new();
        for arg in table
            .get_mut("args")
            .and_then(|it| it.as_array_mut())
            .into_iter()
            .flat_map(|it| it.iter_mut())
        {
            let text = arg.as_str().unwrap_or_default().to_owned();
            let is_flag = text.starts_with("--") || (text.starts_with('-') && text.len() == 2);
            self.scrub_value(if is_flag || flag.is_empty() { "arg" } else { &flag }, arg);
            flag = if text.starts_with('-') && !text.contains('=') { text } else { String::new() };
        }
        if let Some(url) = table.get_mut("url").and_then(|item| item.as_value_mut()) {
            self.scrub_value("url", url);
        }
    }

    fn scrub_value(&mut self, name: &str, value: &mut Value) {
        *value = self.scrub(name, value.as_str().unwrap_or_default(), 0).into();
    }

    fn scrub(&mut self, name: &str, text: &str, depth: usize) -> String {
        if matches!(text, "" | "true" | "false") {
            return text.into();
        }
        let is_literal = !text.replace("$${", "").contains("${");
        if let Some((scheme, token)) = text.split_once(' ')
            && ["bearer", "basic", "token"].contains(&&*scheme.to_lowercase())
            && is_literal
        {
            return format!("{scheme} {}", self.keep(name, token));
        }
        if is_literal && (names_a_secret(name) || is_token(text)) {
            return self.keep(name, text);
        }
        if depth < DEEPEST {
            if let Some((variable, default)) =
                text.strip_suffix('}').and_then(|it| it.split_once(":-"))
                && variable.contains("${")
                && !default.contains('}')
            {
                return format!("{variable}:-{}}}", self.scrub(name, default, depth + 1));
            }
            let is_word = |text: &str| text.chars().all(|c| is_token_part(c) || "+.".contains(c));
            if let Some((scheme, rest)) = text.split_once("://")
                && is_word(scheme)
                && !rest.contains([' ', ';'])
            {
                return format!("{scheme}://{}", self.scrub_url(rest, depth + 1));
            }
            // `--token=x`, `TOKEN=x` or `Authorization: x`
            if let Some((key, value)) = text.split_once(['=', ':']).filter(|it| is_word(it.0))
                && !is_token(key)
                && !value.starts_with("//")
            {
                let (head, value) = text.split_at(text.len() - value.trim_start().len());
                return head.to_owned() + &self.scrub(key, value, depth + 1);
            }
        }
        // JSON, a connection string or a command line.
        let pieces = || text.split_inclusive(|c| !is_token_part(c));
        let word = |piece: &str| piece.trim_end_matches(|c| !is_token_part(c)).len();
        let hides_one = pieces().any(|piece| {
            let (word, after) = piece.split_at(word(piece));
            is_token(word) || (["=", ":", "\"", " "].contains(&after) && names_a_secret(word))
        });
        if is_literal && (hides_one || (text.contains("://") && text.contains('@'))) {
            return self.keep(name, text);
        }
        let mut in_name = false;
        let scrubbed = pieces().map(|piece| {
            let (word, after) = piece.split_at(word(piece));
            let is_secret = !std::mem::replace(&mut in_name, after == "{") && is_token(word);
            if is_secret { self.keep(name, word) + after } else { piece.into() }
        });
        scrubbed.collect()
    }

    /// `rest` follows the scheme.
    fn scrub_url(&mut self, rest: &str, depth: usize) -> String {
        let (mut rest, query) = rest.split_at(rest.find('?').unwrap_or(rest.len()));
        let mut url = String::new();
        // A password may hold a slash, but a path's `@` follows one.
        if let Some((credentials, after)) = rest.rsplit_once('@').filter(|it| !it.0.ends_with('/'))
        {
            url = match credentials.split_once(':').filter(|it| !it.1.starts_with('-')) {
                Some((user, password)) => {
                    format!("{user}:{}@", self.scrub("password", password, depth))
                }
                None => self.scrub("user", credentials, depth) + "@",
            };
            rest = after;
        }
        let (host, path) = rest.split_at(rest.find('/').unwrap_or(rest.len()));
        url += host;
        for (name, text, separator) in
            [("path", path, '/'), ("query", query.get(1..).unwrap_or(""), '&')]
        {
            url += if name == "query" && !query.is_empty() { "?" } else { "" };
            let parts: Vec<_> =
                text.split(separator).map(|it| self.scrub(name, it, depth)).collect();
            url += &parts.join(&separator.to_string());
        }
        url
    }

    fn keep(&mut self, name: &str, written: &str) -> String {
        let value = written.replace("$${", "${");
        let (server, name) = (shout(&self.server), shout(name));
        let mut base = if name.starts_with(&server) { name } else { format!("{server}_{name}") };
        if !base.starts_with(|c: char| c.is_ascii_alphabetic()) || base.starts_with("TRUNKLINE") {
            base.insert_str(0, "MCP_");
        }
        let mut variable = base.clone();
        for next in 2_usize.. {
            let stored = self.kept.get(&variable).or(self.moved.get(&variable));
            let is_free = match stored {
                Some(stored) => *stored == value,
                None => ["}", ":"]
                    .iter()
                    .all(|end| !self.settings.contains(&format!("${{{variable}{end}"))),
            };
            if is_free && (self.env)(&variable).is_none_or(|set| set == value) {
                break;
            }
            variable = format!("{base}_{next}");
        }
        if !self.kept.contains_key(&variable) {
            self.moved.insert(variable.clone(), value);
        }
        format!("${{{variable}}}")
    }
}

pub(crate) fn names_a_secret(name: &str) -> bool {
    name.to_lowercase().split(|c: char| !c.is_ascii_alphabetic()).any(|word| {
        ["pat", "sig", "pw", "jwt"].contains(&word)
            || SECRET_ENDINGS.iter().any(|it| word.ends_with(it))
    })
}

fn is_token_part(c: char) -> bool {
    c.is_ascii_alphanumeric() || "_-".contains(c)
}

/// Whether a word has a known prefix, or is long and no name that a person would choose.
pub(crate) fn is_token(word: &str) -> bool {
    let is_digit = |pair: &[u8], at: usize| pair[at].is_ascii_digit();
    let changes =
        word.as_bytes().windows(2).filter(|it| is_digit(it, 0) != is_digit(it, 1)).count();
    let has_prefix = TOKEN_PREFIXES.iter().any(|prefix| word.starts_with(prefix));
    let is_random = word.len() >= 20 && changes >= 4;
    word.chars().all(is_token_part) && (is_random || (has_prefix && word.len() >= 12))
}
