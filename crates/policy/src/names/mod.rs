//! The names under which tools and prompts are exposed.
//!
//! Apps remember approvals by name, so a name must not pass to another server, even while its own is
//! down. Hence who may have a name follows from the configuration, not from who offers it:
//!
//! - A name belongs to the server with the longest stem (`mcp__<server>__`) that starts it. Anyone
//!   else's takes a suffix, and an unprefixed server's also moves under that server's own stem.
//! - Where another server's suffixed names can fall, a name that only looks suffixed takes one too.
//! - Names under no stem are shared by the unprefixed servers, and go to the first that offers them.

mod stems;
#[cfg(test)]
mod tests;

use std::collections::{HashMap, HashSet};

use aws_lc_rs::digest::{Context, SHA256};

use self::stems::Stems;
pub use self::stems::stem;

/// `_` and 8 hex digits.
const SUFFIX_LEN: usize = 9;

/// A server, and its own names for its tools or for its prompts.
#[derive(Clone, Debug)]
pub struct Namespace<'a> {
    pub server: &'a str,
    pub prefix: bool,
    pub names: Vec<&'a str>,
}

/// The exposed names, in the shape of the input: legal, distinct, none of `reserved`, and within
/// `limit` (which must leave room for a suffix). Pass every configured server, even one that is down.
pub fn assign_names(
    servers: &[Namespace<'_>],
    limit: usize,
    reserved: &[&str],
) -> Vec<Vec<String>> {
    let stems: Vec<_> = servers.iter().map(|namespace| stem(namespace.server)).collect();
    let namer = Namer::new(servers, &stems, limit);
    let wishes: Vec<Vec<_>> = (0..servers.len()).map(|server| namer.wishes(server)).collect();

    let mut rivals = HashMap::<&str, usize>::new();
    for wish in wishes.iter().flatten().flatten() {
        *rivals.entry(&wish.name).or_default() += 1;
    }
    // Plain names are settled first, so that no suffixed name displaces one.
    let mut taken: HashSet<String> = reserved.iter().map(|&name| name.into()).collect();
    let mut grant = |wish: &Option<Wish>| {
        let Wish { name, exact } = wish.as_ref()?;
        let wins = *exact || rivals[name.as_str()] == 1;
        (wins && taken.insert(name.clone())).then(|| name.clone())
    };
    let granted: Vec<Vec<_>> =
        wishes.iter().map(|all| all.iter().map(&mut grant).collect()).collect();

    let complete = |(server, granted): (usize, Vec<Option<String>>)| {
        // Counted over the whole server, so that a name repeated n times takes n tries, not n².
        let mut retries = 0;
        let mut suffixed = |own: &str| {
            let mut name = namer.suffixed(server, own, None);
            while !taken.insert(name.clone()) {
                retries += 1;
                name = namer.suffixed(server, own, Some(retries));
            }
            name
        };
        let names = granted.into_iter().zip(&servers[server].names);
        names.map(|(granted, own)| granted.unwrap_or_else(|| suffixed(own))).collect()
    };
    granted.into_iter().enumerate().map(complete).collect()
}

/// A name without a suffix that its server may have, unless it clashes.
struct Wish {
    name: String,
    /// It needed no cleaning.
    exact: bool,
}

struct Namer<'a> {
    servers: &'a [Namespace<'a>],
    stems: &'a [String],
    limit: usize,
    whole_stems: Stems<'a>,
    /// As much of each stem as is left in a suffixed name.
    cut_stems: Stems<'a>,
    /// The suffixed forms of the unprefixed servers' names, and whose they are.
    shared_suffixed: HashMap<String, usize>,
}

impl<'a> Namer<'a> {
    fn new(servers: &'a [Namespace<'a>], stems: &'a [String], limit: usize) -> Self {
        let mut namer = Self {
            servers,
            stems,
            limit,
            whole_stems: Stems::new(servers, stems, usize::MAX),
            cut_stems: Stems::new(servers, stems, limit.saturating_sub(SUFFIX_LEN)),
            shared_suffixed: HashMap::new(),
        };
        for (server, namespace) in servers.iter().enumerate().filter(|(_, it)| !it.prefix) {
            for own in &namespace.names {
                namer.shared_suffixed.insert(namer.suffixed(server, own, None), server);
            }
        }
        namer
    }

    fn wishes(&self, server: usize) -> Vec<Option<Wish>> {
        let Namespace { prefix, names, .. } = &self.servers[server];
        let stem = if *prefix { &self.stems[server] } else { "" };
        let wish = |own: &&str| {
            let name = stem.to_owned() + &clean(own);
            let allowed = (1..=self.limit).contains(&name.len())
                && !self.whole_stems.belongs_to_another(&name, server)
                && !self.imitates_another(&name, server);
            allowed.then(|| Wish { exact: name[stem.len()..] == **own, name })
        };
        names.iter().map(wish).collect()
    }

    fn imitates_another(&self, name: &str, server: usize) -> bool {
        let is_hash = |end: &str| {
            end.len() == SUFFIX_LEN - 1
                && end.bytes().all(|b| matches!(b, b'0'..=b'9' | b'a'..=b'f'))
        };
        let Some((head, _)) = name.rsplit_once('_').filter(|(_, end)| is_hash(end)) else {
            return false;
        };
        self.cut_stems.matches_another(head, server)
            || self.shared_suffixed.get(name).is_some_and(|&owner| owner != server)
    }

    fn suffixed(&self, server: usize, own: &str, retry: Option<u64>) -> String {
        let namespace = &self.servers[server];
        let mut hash = Context::new(&SHA256);
        for part in [namespace.server, "\0", own] {
            hash.update(part.as_bytes());
        }
        if let Some(retry) = retry {
            hash.update(&retry.to_be_bytes());
        }
        let hash = hash.finish();
        let hash = hash.as_ref()[..4].iter().fold(0, |all, &byte| all << 8 | u32::from(byte));
        let under = |stem: &str| {
            let room = self.limit.saturating_sub(SUFFIX_LEN);
            let head: String = stem.chars().chain(own.chars().map(legal)).take(room).collect();
            format!("{head}_{hash:08x}")
        };
        let bare = (!namespace.prefix).then(|| under(""));
        bare.filter(|name| !self.cut_stems.matches_another(name, server))
            .unwrap_or_else(|| under(&self.stems[server]))
    }
}

fn legal(c: char) -> char {
    if c.is_ascii_alphanumeric() || c == '-' { c } else { '_' }
}

fn clean(name: &str) -> String {
    name.chars().map(legal).collect()
}
