//! Which server a URI belongs to.
//!
//! URIs also occur in prose, where they cannot be rewritten. So the first server in config order keeps
//! a URI as it is, and only a later one's clash gets a mark after its scheme:
//! `file:///notes` becomes `file://mcp--docs//notes`. The scheme stays, since apps act on it (`ui://`).

use std::{borrow::Cow, collections::BTreeMap, ops::Bound};

use aws_lc_rs::digest::{SHA256, digest};
use foldhash::{HashMap, HashSet};
use wire::ListKind;

use super::{Source, skills::folders, template::Pattern};

const MARK: &str = "mcp--";

/// Any server may use these without listing them, so they do not tell whose a URI is.
const COMMON_SCHEMES: [&str; 5] = ["", "file://", "git://", "http://", "https://"];

/// From URI to the place of the server that keeps it. Sorted, so a prefix is a range.
type Claims = BTreeMap<String, usize>;

#[derive(Default)]
pub struct Uris {
    tags: Vec<String>,
    listed: Claims,
    /// The folders of skills. Each is claimed with all that is in it.
    roots: Claims,
    /// Each server's skill folders that clash. Their files are all marked, and so stay together.
    marked_roots: Vec<HashSet<String>>,
    /// In config order. One that clashes still claims what no earlier server does.
    templates: Vec<(Pattern, usize)>,
    /// The one server that uses each scheme; `None` where several do.
    schemes: HashMap<String, Option<usize>>,
    /// The one server that has resources, if only one does.
    sole: Option<usize>,
}

impl Uris {
    pub(super) fn build(sources: &[Source]) -> Self {
        let mut uris = Self::default();
        for (index, source) in sources.iter().enumerate() {
            uris.tags.push(tag(&source.server.config().name));
            uris.claim_skills(index, source);
            let apps = source.entries(ListKind::Tools).iter().flat_map(|tool| &tool.ui_resources);
            let resources = source.entries(ListKind::Resources).iter().map(|entry| &entry.name);
            for uri in resources.chain(apps) {
                uris.note_scheme(uri, index);
                if uris.rewritten(index, uri).is_none() {
                    uris.listed.insert(uri.clone(), index);
                }
            }
            for template in source.entries(ListKind::Templates) {
                uris.note_scheme(&template.name, index);
                uris.templates.push((Pattern::new(&template.name), index));
            }
        }
        let mut with_resources = (0..sources.len()).filter(|index| sources[*index].has_resources());
        uris.sole = with_resources.next().filter(|_| with_resources.next().is_none());
        uris
    }

    fn claim_skills(&mut self, index: usize, source: &Source) {
        self.marked_roots.push(HashSet::default());
        if source.has_skills() {
            // It need not list them.
            self.note_scheme("skill://", index);
        }
        // An outer skill comes first, and takes those inside it along.
        let mut roots: Vec<_> = source.skill_roots().collect();
        roots.sort_unstable();
        for root in roots {
            if self.rewritten(index, root).is_some() || self.clashes(index, &Pattern::below(root)) {
                self.marked_roots[index].insert(root.into());
            } else {
                self.roots.insert(root.into(), index);
            }
        }
    }

    fn note_scheme(&mut self, uri: &str, source: usize) {
        let scheme = split(uri).0;
        if !COMMON_SCHEMES.contains(&scheme) {
            let user = self.schemes.entry(scheme.to_owned()).or_insert(Some(source));
            *user = user.filter(|user| *user == source);
        }
    }

    /// Whether an earlier server claims some URI that could match.
    fn clashes(&self, source: usize, pattern: &Pattern) -> bool {
        let start = pattern.start();
        let mut templates = self.templates.iter().take_while(|(_, owner)| *owner < source);
        Self::is_marked(start)
            || templates.any(|(other, _)| pattern.overlaps(other))
            || starting_with(&self.listed, start)
                .any(|(uri, owner)| owner < source && pattern.matches(uri))
            || starting_with(&self.roots, start).any(|(_, owner)| owner < source)
            || self.skill_owner(start).is_some_and(|owner| owner < source)
    }

    fn skill_owner(&self, uri: &str) -> Option<usize> {
        folders(uri).find_map(|folder| self.roots.get(folder).copied())
    }

    pub(super) fn exposed_lists(&self, sources: &[Source], kind: ListKind) -> Vec<Vec<String>> {
        let expose = |source: usize, uri: &str| match kind {
            ListKind::Templates => {
                self.clashes(source, &Pattern::new(uri)).then(|| self.mark(source, uri))
            }
            _ => self.rewritten(source, uri),
        };
        let list = |(index, source): (usize, &Source)| {
            let entries = source.entries(kind).iter();
            entries
                .map(|entry| expose(index, &entry.name).unwrap_or_else(|| entry.name.clone()))
                .collect()
        };
        sources.iter().enumerate().map(list).collect()
    }

    /// The server that lists a URI, a skill that holds it, or a template for it.
    pub fn claimant(&self, uri: &str) -> Option<usize> {
        let by_template = || {
            self.templates.iter().find(|(pattern, _)| pattern.matches(uri)).map(|(_, owner)| *owner)
        };
        self.listed.get(uri).copied().or_else(|| self.skill_owner(uri)).or_else(by_template)
    }

    /// The only server that a URI which nobody claims can be meant for.
    pub fn only_candidate(&self, uri: &str) -> Option<usize> {
        self.sole.or_else(|| *self.schemes.get(split(uri).0)?)
    }

    /// The form in which a server's URI must be handed out, if as it is it would lead elsewhere.
    pub fn rewritten(&self, source: usize, uri: &str) -> Option<String> {
        let leads_elsewhere = Self::is_marked(uri)
            || folders(uri).any(|folder| self.marked_roots[source].contains(folder))
            || self.claimant(uri).is_some_and(|owner| owner != source);
        leads_elsewhere.then(|| self.mark(source, uri))
    }

    pub fn mark(&self, source: usize, uri: &str) -> String {
        let (scheme, rest) = split(uri);
        format!("{scheme}{MARK}{}/{rest}", self.tags[source])
    }

    /// Undoes [`mark`](Self::mark).
    pub fn unmark<'a>(&self, uri: &'a str) -> Option<(usize, Cow<'a, str>)> {
        let (scheme, rest) = split(uri);
        let (tag, rest) = rest.strip_prefix(MARK)?.split_once('/')?;
        Some((self.tags.iter().position(|known| known == tag)?, format!("{scheme}{rest}").into()))
    }

    pub fn is_marked(uri: &str) -> bool {
        split(uri).1.starts_with(MARK)
    }
}

fn starting_with<'a>(claims: &'a Claims, start: &'a str) -> impl Iterator<Item = (&'a str, usize)> {
    let from_start = claims.range::<str, _>((Bound::Included(start), Bound::Unbounded));
    from_start
        .map(|(uri, owner)| (uri.as_str(), *owner))
        .take_while(move |(uri, _)| uri.starts_with(start))
}

/// Splits after `scheme:` or `scheme://`.
fn split(uri: &str) -> (&str, &str) {
    let scheme = uri
        .bytes()
        .take_while(|byte| byte.is_ascii_alphanumeric() || b"+-.".contains(byte))
        .count();
    let separator = ["://", ":"].into_iter().find(|separator| uri[scheme..].starts_with(separator));
    uri.split_at(separator.map_or(0, |separator| scheme + separator.len()))
}

/// A server's name in a form that survives as a host name, which clients may put in lower case.
fn tag(server: &str) -> String {
    let clean = |c: char| if c.is_ascii_alphanumeric() { c.to_ascii_lowercase() } else { '-' };
    let cleaned: String = server.chars().map(clean).collect();
    if cleaned == server {
        return cleaned;
    }
    let hash = digest(&SHA256, server.as_bytes());
    hash.as_ref()[..4].iter().fold(cleaned + ".", |tag, byte| format!("{tag}{byte:02x}"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_mark_keeps_the_scheme_and_can_be_undone() {
        let uris = Uris { tags: vec![tag("docs"), tag("My Docs")], ..Uris::default() };
        assert_eq!(uris.mark(0, "ui://widget/main.html"), "ui://mcp--docs/widget/main.html");
        for uri in ["file:///notes", "urn:isbn:1", "plain/path", "ui://mcp--docs/x", ""] {
            for source in 0..2 {
                assert_eq!(uris.unmark(&uris.mark(source, uri)), Some((source, uri.into())));
            }
        }
    }

    #[test]
    fn a_server_cannot_hand_out_another_servers_mark() {
        let uris = Uris { tags: vec![tag("docs"), tag("other")], ..Uris::default() };
        let handed_out = uris.rewritten(1, "file://mcp--docs//secret").unwrap();
        assert_eq!(uris.unmark(&handed_out).unwrap().0, 1);
    }
}
