//! Which server a URI belongs to.
//!
//! URIs also occur in prose, where they cannot be rewritten. So the first server in config order keeps
//! a URI as it is, and only a later one's clash gets a mark after its scheme:
//! `file:///notes` becomes `file://mcp--docs//notes`. The scheme stays, since apps act on it (`ui://`).

use std::borrow::Cow;

use foldhash::HashMap;
use ring::digest::{SHA256, digest};
use wire::ListKind;

use super::{Source, template::Pattern};

const MARK: &str = "mcp--";

#[derive(Default)]
pub struct Uris {
    tags: Vec<String>,
    listed: HashMap<String, usize>,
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
            // Templates first, while `listed` holds only earlier servers' URIs.
            let unclaimed: Vec<_> = (source.entries(ListKind::Templates).iter())
                .filter(|template| !uris.template_clashes(index, &template.name))
                .collect();
            let apps = source.entries(ListKind::Tools).iter().flat_map(|tool| &tool.ui_resources);
            for uri in source
                .entries(ListKind::Resources)
                .iter()
                .map(|resource| &resource.name)
                .chain(apps)
            {
                if uris.rewritten(index, uri).is_none() {
                    uris.listed.insert(uri.clone(), index);
                    uris.note_scheme(uri, index);
                }
            }
            for template in unclaimed {
                uris.templates.push((Pattern::new(&template.name), index));
                uris.note_scheme(&template.name, index);
            }
        }
        let mut with_resources =
            (0..sources.len()).filter(|index| sources[*index].capability(&["resources"]).is_some());
        uris.sole = with_resources.next().filter(|_| with_resources.next().is_none());
        uris
    }

    fn note_scheme(&mut self, uri: &str, source: usize) {
        let user = self.schemes.entry(split(uri).0.to_owned()).or_insert(Some(source));
        *user = user.filter(|user| *user == source);
    }

    fn template_clashes(&self, source: usize, template: &str) -> bool {
        let pattern = Pattern::new(template);
        split(template).1.starts_with(MARK)
            || self
                .templates
                .iter()
                .any(|(other, owner)| *owner < source && pattern.overlaps(other))
            || self.listed.iter().any(|(uri, owner)| *owner < source && pattern.matches(uri))
    }

    pub(super) fn exposed_lists(&self, sources: &[Source], kind: ListKind) -> Vec<Vec<String>> {
        let expose = |source: usize, uri: &str| match kind {
            ListKind::Templates => {
                self.template_clashes(source, uri).then(|| self.mark(source, uri))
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

    /// The server that lists a URI, or a template for it.
    pub fn claimant(&self, uri: &str) -> Option<usize> {
        let by_template = || {
            self.templates.iter().find(|(pattern, _)| pattern.matches(uri)).map(|(_, owner)| *owner)
        };
        self.listed.get(uri).copied().or_else(by_template)
    }

    /// The only server that a URI which nobody claims can be meant for.
    pub fn only_candidate(&self, uri: &str) -> Option<usize> {
        self.sole.or_else(|| *self.schemes.get(split(uri).0)?)
    }

    /// The form in which a server's URI must be handed out, if as it is it would lead elsewhere.
    pub fn rewritten(&self, source: usize, uri: &str) -> Option<String> {
        let leads_elsewhere = split(uri).1.starts_with(MARK)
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
