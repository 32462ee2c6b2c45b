//! Reading a server's lists, and keeping them current. Each list fails alone.

use std::{collections::HashSet, time::Duration};

use futures_util::future::join_all;
use tokio::time::{sleep, timeout};
use wire::{Json, ListKind, Object, RpcError};

use super::{Connection, peer::Patience};
use crate::{Offer, backoff::Backoff, fault::Fault};

/// How long the first offer waits for a list other than tools. A slower one follows as a change.
const FIRST_WAIT: Duration = Duration::from_secs(2);

/// How often a list is read unprompted, if the server promises to announce changes and if not.
const POLL_ANNOUNCED: Duration = Duration::from_mins(5);
const POLL_SILENT: Duration = Duration::from_mins(1);

/// The pause after a refresh, which grows while announcements keep bringing nothing new.
const SHORTEST_REST: Duration = Duration::from_millis(50);
const LONGEST_REST: Duration = Duration::from_secs(10);

/// About the memory that each member of an entry takes beside its text.
const MEMBER_BYTES: usize = 64;

#[derive(Debug, thiserror::Error)]
enum ListError {
    #[error("refused: {0}")]
    Refused(#[from] RpcError),
    #[error(transparent)]
    Fault(#[from] Fault),
}

impl Connection {
    /// Fails if the tools could not be read at all, since an empty list would be a wrong answer.
    pub async fn first_offer(&self) -> Result<Offer, Fault> {
        let read = async |kind| {
            let wait = if kind == ListKind::Tools { Duration::MAX } else { FIRST_WAIT };
            (kind, timeout(wait, self.read_list(kind)).await)
        };
        let mut offer = self.greeting.clone();
        for (kind, read) in join_all(self.offered().map(read)).await {
            match read {
                Ok(Ok(entries)) => offer.set_list(kind, entries),
                Ok(Err(ListError::Fault(fault))) if kind == ListKind::Tools => return Err(fault),
                Ok(Err(error)) if error.is_lasting() => {
                    let error = self.peer.stderr.hide(&error.to_string());
                    tracing::info!(list = kind.method(), ?error, "the server has no such list");
                }
                Ok(Err(_)) | Err(_) => self.peer.stale[kind as usize].notify_one(),
            }
        }
        Ok(offer)
    }

    /// Reads each list again when it may have changed. `update` says whether it had.
    pub async fn follow_lists(&self, update: impl Fn(ListKind, Vec<Object>) -> bool) {
        join_all(self.offered().map(|kind| self.follow_list(kind, &update))).await;
        std::future::pending().await
    }

    async fn follow_list(&self, kind: ListKind, update: impl Fn(ListKind, Vec<Object>) -> bool) {
        let stale = &self.peer.stale[kind as usize];
        // A skill's digests change with its files, which no list change announces.
        let is_announced = kind != ListKind::Skills && self.greeting.announces_changes(kind);
        let poll = if is_announced { POLL_ANNOUNCED } else { POLL_SILENT };
        let (mut rest, mut retries, mut wait) = (SHORTEST_REST, Backoff::default(), poll);
        loop {
            if timeout(Duration::ZERO, stale.notified()).await.is_err() {
                rest = SHORTEST_REST;
                let _ = timeout(wait, stale.notified()).await;
            }
            let read = self.read_list(kind).await;
            match &read {
                Err(error) if !error.is_lasting() => {
                    if retries.is_fresh() {
                        let error = self.peer.stderr.hide(&error.to_string());
                        tracing::warn!(list = kind.method(), ?error, "cannot read a list");
                    }
                    wait = retries.next_pause();
                }
                _ => (wait, retries) = (poll, Backoff::default()),
            }
            let changed = read.is_ok_and(|entries| update(kind, entries));
            rest = if changed { SHORTEST_REST } else { (rest * 2).min(LONGEST_REST) };
            sleep(rest).await;
        }
    }

    pub(super) fn offered(&self) -> impl Iterator<Item = ListKind> {
        ListKind::ALL.into_iter().filter(|kind| kind.is_offered(&self.greeting.capabilities))
    }

    async fn read_list(&self, kind: ListKind) -> Result<Vec<Object>, ListError> {
        let limits = &self.settings.limits;
        let mut pages = Pages::new(kind, limits.list_entries, limits.list_size);
        let mut params = Object::new();
        for _ in 0..limits.list_pages {
            let patience = Patience::fixed(self.config.start_timeout);
            let is_doubtful = params.str("cursor").is_some_and(|cursor| cursor.is_empty());
            let page = match self.request(kind.method(), params, patience).await? {
                // An empty cursor is a cursor, but some servers mean by it that there is none.
                Err(error) if is_doubtful && error.code() == Some(wire::code::INVALID_PARAMS) => {
                    return Ok(pages.entries);
                }
                page => page?,
            };
            match pages.add(&page)? {
                Some(cursor) => params = Object::new().with("cursor", cursor),
                None => return Ok(pages.entries),
            }
        }
        tracing::warn!(list = kind.method(), "cut a list at limits.list_pages");
        Ok(pages.entries)
    }
}

impl ListError {
    fn is_lasting(&self) -> bool {
        matches!(self, Self::Refused(error) if error.code() == Some(wire::code::METHOD_NOT_FOUND))
    }
}

struct Pages {
    kind: ListKind,
    entries: Vec<Object>,
    max_entries: usize,
    bytes_left: usize,
    seen: HashSet<Json>,
    cursors: HashSet<Json>,
    has_skipped: bool,
}

impl Pages {
    fn new(kind: ListKind, max_entries: usize, bytes_left: usize) -> Self {
        let (entries, seen, cursors) = Default::default();
        Self { kind, entries, max_entries, bytes_left, seen, cursors, has_skipped: false }
    }

    /// Returns the cursor of the next page, if there is one to read.
    fn add(&mut self, page: &Object) -> Result<Option<Json>, Fault> {
        let member = self.kind.member();
        let most = self.max_entries.saturating_add(1);
        // Go writes an empty list as `null`.
        let items =
            |list: Json| if list.is_null() { Some(Vec::new()) } else { list.first_items(most) };
        let items = page.get(member).and_then(items);
        let items = items.ok_or_else(|| Fault::BadReply(format!("its list has no {member:?}")))?;
        for item in items.iter().map(Json::detached) {
            let size = item.as_bytes().len();
            let Some(entry) = item.narrow_object() else {
                if !std::mem::replace(&mut self.has_skipped, true) {
                    tracing::warn!(
                        member,
                        "skipped an entry: it is no object, or has too many members"
                    );
                }
                continue;
            };
            if !self.seen.insert(item) {
                continue;
            }
            let size = size + entry.len() * MEMBER_BYTES;
            if self.entries.len() >= self.max_entries {
                return Ok(self.cut("list_entries"));
            }
            if size > self.bytes_left {
                return Ok(self.cut("list_size"));
            }
            self.bytes_left -= size;
            self.entries.push(entry);
        }
        if items.len() == most {
            return Ok(self.cut("list_entries"));
        }
        let cursor = page.get("nextCursor").filter(|cursor| !cursor.is_null());
        let Some(cursor) = cursor else { return Ok(None) };
        // Cursors are kept too, to notice one that comes again.
        let Some(left) = self.bytes_left.checked_sub(cursor.as_bytes().len()) else {
            return Ok(self.cut("list_size"));
        };
        self.bytes_left = left;
        Ok(self.cursors.insert(cursor.detached()).then_some(cursor))
    }

    /// Says so, and returns no cursor.
    fn cut(&self, setting: &str) -> Option<Json> {
        let (member, kept) = (self.kind.member(), self.entries.len());
        tracing::warn!(member, kept, "cut a list at limits.{setting}");
        None
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn add(pages: &mut Pages, page: &'static str) -> Result<Option<Json>, Fault> {
        pages.add(&Json::from_static(page).object().unwrap())
    }

    #[test]
    fn a_cursor_is_followed_once_even_if_empty_and_repeats_are_dropped() {
        let mut pages = Pages::new(ListKind::Tools, 10, 1000);
        let page = r#"{"tools":[{"name":"a"}],"nextCursor":""}"#;
        assert_eq!(add(&mut pages, page), Ok(Some("".into())));
        assert_eq!(add(&mut pages, page), Ok(None));
        assert_eq!(pages.entries.len(), 1);
    }

    #[test]
    fn a_list_ends_at_its_cap() {
        let mut pages = Pages::new(ListKind::Tools, 1, 1000);
        let page = r#"{"tools":[{"name":"a"},{"name":"b"}],"nextCursor":"2"}"#;
        assert_eq!(add(&mut pages, page), Ok(None));
        assert_eq!(pages.entries.len(), 1);
    }

    #[test]
    fn a_result_without_the_list_is_not_an_empty_list() {
        assert!(add(&mut Pages::new(ListKind::Tools, 10, 1000), "{}").is_err());
    }
}
