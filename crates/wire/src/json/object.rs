use std::{borrow::Cow, collections::HashSet, fmt, ops::Range, sync::Arc};

use bytes::Bytes;

use super::{
    Json, JsonError,
    scan::{MAX_MEMBERS, Scanner},
    value::decode_string,
};
use crate::{Account, Overflow, Rope, gather::SMALL};

/// A JSON object, opened one level: members keep their order, and values their bytes.
///
/// Where a key is repeated, the last one is read, as most parsers do, and an edit removes the rest.
#[derive(Clone, Default)]
pub struct Object {
    source: Bytes,
    members: Vec<Member>,
}

#[derive(Clone)]
struct Member {
    key: Key,
    value: Value,
}

#[derive(Clone)]
enum Key {
    /// Stands in the source, without escapes.
    Plain(Range<usize>),
    /// One of our literals, which need no escapes.
    Ours(&'static str),
    Spelt(Box<SpeltKey>),
}

#[derive(Clone)]
struct SpeltKey {
    json: Json,
    name: String,
}

#[derive(Clone)]
enum Value {
    Source(Range<usize>),
    Set(Json),
}

impl Key {
    fn spelt(json: Json) -> Self {
        // A lone surrogate has no decoded form; its spelling stands in for it.
        let name = json.as_str().map_or_else(|| json.to_string(), Cow::into_owned);
        Self::Spelt(Box::new(SpeltKey { json, name }))
    }

    #[inline]
    fn name<'a>(&'a self, source: &'a [u8]) -> &'a [u8] {
        match self {
            Self::Plain(place) => &source[place.clone()],
            Self::Ours(name) => name.as_bytes(),
            Self::Spelt(key) => key.name.as_bytes(),
        }
    }

    fn text<'a>(&'a self, source: &'a [u8]) -> &'a str {
        str::from_utf8(self.name(source)).unwrap_or_default()
    }
}

impl Object {
    pub fn new() -> Self {
        Self::default()
    }

    /// Parses a whole document. If a member named in `open` is an object, it is opened in the same
    /// pass and returned too, so that a large payload is scanned once.
    pub(crate) fn parse_opening(
        text: Bytes,
        open: &[&str],
    ) -> Result<(Self, Option<Self>), JsonError> {
        let mut inner = None;
        let mut scanner = Scanner::checked(&text)?;
        let members = Self::scan(&text, &mut scanner, MAX_MEMBERS, |scanner, key| {
            if scanner.peek() != Some(b'{') || !open.iter().any(|name| name.as_bytes() == key) {
                return scanner.narrow_value();
            }
            let start = scanner.position();
            let members = Self::scan(&text, scanner, MAX_MEMBERS, |scanner, key| match key {
                b"_meta" => scanner.narrow_value(),
                _ => scanner.value(),
            })?;
            inner = Some(Self { source: text.clone(), members });
            Ok(start..scanner.position())
        })?;
        scanner.finish()?;
        Ok((Self { source: text, members }, inner))
    }

    pub(super) fn of_valid(source: Bytes) -> Option<Self> {
        let members = Self::scan(&source, &mut Scanner::new(&source), usize::MAX, |scanner, _| {
            scanner.value()
        })
        .ok()?;
        Some(Self { source, members })
    }

    fn scan<'a>(
        source: &Bytes,
        scanner: &mut Scanner<'a>,
        most: usize,
        mut value: impl FnMut(&mut Scanner<'a>, &[u8]) -> Result<Range<usize>, JsonError>,
    ) -> Result<Vec<Member>, JsonError> {
        let mut members = Vec::with_capacity(6);
        scanner.members(|scanner, place, escaped| {
            if members.len() == most {
                return Err(JsonError::TooWide);
            }
            let key = if escaped {
                Key::spelt(Json(source.slice(place.start - 1..=place.end)))
            } else {
                Key::Plain(place)
            };
            let value = Value::Source(value(scanner, key.name(source))?);
            members.push(Member { key, value });
            Ok(())
        })?;
        Ok(members)
    }

    pub fn len(&self) -> usize {
        self.members.len()
    }

    pub fn is_empty(&self) -> bool {
        self.members.is_empty()
    }

    #[inline]
    fn position(&self, key: &str) -> Option<usize> {
        self.members.iter().rposition(|member| member.key.name(&self.source) == key.as_bytes())
    }

    fn json(&self, value: &Value) -> Json {
        match value {
            Value::Source(place) => Json(self.source.slice(place.clone())),
            Value::Set(json) => json.clone(),
        }
    }

    fn bytes<'a>(&'a self, value: &'a Value) -> &'a [u8] {
        match value {
            Value::Source(place) => &self.source[place.clone()],
            Value::Set(json) => json.as_bytes(),
        }
    }

    pub fn contains(&self, key: &str) -> bool {
        self.position(key).is_some()
    }

    pub fn get(&self, key: &str) -> Option<Json> {
        self.position(key).map(|index| self.json(&self.members[index].value))
    }

    /// A member's JSON text, borrowed.
    pub fn raw(&self, key: &str) -> Option<&[u8]> {
        self.position(key).map(|index| self.bytes(&self.members[index].value))
    }

    pub fn str(&self, key: &str) -> Option<Cow<'_, str>> {
        decode_string(self.raw(key)?)
    }

    pub fn is_true(&self, key: &str) -> bool {
        self.raw(key) == Some(b"true")
    }

    pub fn object(&self, key: &str) -> Option<Object> {
        self.get(key)?.object()
    }

    pub fn keys(&self) -> impl Iterator<Item = &str> {
        self.members.iter().map(|member| member.key.text(&self.source))
    }

    pub fn iter(&self) -> impl Iterator<Item = (&str, Json)> {
        self.keys().zip(self.members.iter().map(|member| self.json(&member.value)))
    }

    /// Replaces a member where it stands, or adds it at the end. `key` must need no escapes.
    pub fn set(&mut self, key: &'static str, value: impl Into<Json>) {
        self.put(key, value.into(), || Key::Ours(key));
    }

    /// As [`set`](Self::set), for any key.
    pub fn insert(&mut self, key: &str, value: impl Into<Json>) {
        self.put(key, value.into(), || Key::spelt(key.into()));
    }

    fn put(&mut self, name: &str, value: Json, key: impl FnOnce() -> Key) {
        let mut value = Some(Value::Set(value));
        self.members.retain_mut(|member| {
            member.key.name(&self.source) != name.as_bytes()
                || value.take().map(|new| member.value = new).is_some()
        });
        if let Some(value) = value {
            self.members.push(Member { key: key(), value });
        }
    }

    pub fn with(mut self, key: &'static str, value: impl Into<Json>) -> Self {
        self.set(key, value);
        self
    }

    pub fn remove(&mut self, key: &str) -> Option<Json> {
        let value = self.get(key)?;
        self.members.retain(|member| member.key.name(&self.source) != key.as_bytes());
        Some(value)
    }

    pub fn retain(&mut self, mut keep: impl FnMut(&str) -> bool) {
        self.members.retain(|member| keep(member.key.text(&self.source)));
    }

    /// Replaces the values for which `edit` returns a new one, and says whether there were any.
    pub fn edit_values(&mut self, mut edit: impl FnMut(&str, Json) -> Option<Json>) -> bool {
        let mut edited = false;
        for index in 0..self.members.len() {
            let member = &self.members[index];
            if let Some(new) = edit(member.key.text(&self.source), self.json(&member.value)) {
                self.members[index].value = Value::Set(new);
                edited = true;
            }
        }
        edited
    }

    /// A key that two parsers could read differently: one that is repeated, in any case, or is one of
    /// `known` in another case. Some parsers take the first, some the last, and Go's ignores case.
    pub fn ambiguous_key(&self, known: &[&str]) -> Option<&str> {
        let name = |index: usize| self.members[index].key.name(&self.source);
        let count = self.members.len();
        if count <= 16 && (0..count).all(|index| name(index).is_ascii()) {
            let clashes = |index: &usize| {
                let key = name(*index);
                (0..*index).any(|earlier| name(earlier).eq_ignore_ascii_case(key))
                    || known.iter().any(|known| {
                        known.as_bytes().eq_ignore_ascii_case(key) && known.as_bytes() != key
                    })
            };
            return (0..count)
                .find(clashes)
                .map(|index| self.members[index].key.text(&self.source));
        }
        let folded_known: Vec<_> = known.iter().map(|key| fold_case(key)).collect();
        let mut seen = HashSet::with_capacity(count);
        self.keys().find(|key| {
            let folded = fold_case(key);
            (folded_known.contains(&folded) && !known.contains(key)) || !seen.insert(folded)
        })
    }

    /// Replaces the values at the end of a chain of keys, for which `edit` returns a new one. The chain
    /// passes through every item of an array. Says whether anything changed.
    pub fn edit_at(
        &mut self,
        path: &[&'static str],
        edit: &mut dyn FnMut(&Json) -> Option<Json>,
    ) -> bool {
        let Some((key, rest)) = path.split_first() else { return false };
        let edited = self.get(key).and_then(|value| value.edited_at(rest, edit));
        edited.map(|value| self.set(key, value)).is_some()
    }

    /// Whether `needle` occurs in a member's text. Far quicker than descending to find that it does not.
    pub fn mentions(&self, key: &str, needle: &[u8]) -> bool {
        self.raw(key).is_some_and(|text| memchr::memmem::find(text, needle).is_some())
    }

    /// The length of the object as JSON, but for escapes in keys.
    pub fn size(&self) -> usize {
        let size = |member: &Member| {
            member.key.name(&self.source).len() + self.bytes(&member.value).len() + 4
        };
        self.members.iter().map(size).sum::<usize>().max(1) + 1
    }

    pub fn write(&self, out: &mut Rope) {
        out.push(b"{");
        self.write_members(out);
        out.push(b"}");
    }

    /// Writes the members without braces, for a writer that adds some of its own.
    pub fn write_members(&self, out: &mut Rope) {
        for (index, member) in self.members.iter().enumerate() {
            if index > 0 {
                out.push(b",");
            }
            if let Key::Spelt(key) = &member.key {
                key.json.write(out);
                out.push(b":");
            } else {
                out.push(b"\"");
                out.push(member.key.name(&self.source));
                out.push(b"\":");
            }
            match &member.value {
                Value::Source(place) => out.share(&self.source, &self.source[place.clone()]),
                Value::Set(json) => json.write(out),
            }
        }
    }

    /// Charges the message that it came in to one more account, which is asked for only if that is large.
    pub fn charge_to(&mut self, account: impl FnOnce() -> Arc<Account>) -> Result<(), Overflow> {
        if let Some(charged) = self.charged(account)? {
            self.source = charged;
        }
        Ok(())
    }

    /// As [`charge_to`](Self::charge_to), but only for as long as the returned bytes are held.
    pub fn charged(
        &self,
        account: impl FnOnce() -> Arc<Account>,
    ) -> Result<Option<Bytes>, Overflow> {
        (self.source.len() > SMALL).then(|| account().hold(self.source.clone())).transpose()
    }

    /// See [`Json::compacted`].
    pub fn compacted(self) -> Self {
        if self.size() > SMALL { self } else { self.to_json().detached().object().unwrap_or(self) }
    }

    pub fn to_json(&self) -> Json {
        let mut out = Rope::with_capacity(self.size().min(4096));
        self.write(&mut out);
        Json(out.into_bytes())
    }
}

/// Equal for keys that a parser which ignores case takes to be the same, such as `k` and the Kelvin sign.
pub fn fold_case(key: &str) -> String {
    key.to_uppercase().to_lowercase()
}

impl From<Object> for Json {
    fn from(object: Object) -> Self {
        object.to_json()
    }
}

impl From<&Object> for Json {
    fn from(object: &Object) -> Self {
        object.to_json()
    }
}

/// Keys are taken to be distinct.
impl<K: AsRef<str>> FromIterator<(K, Json)> for Object {
    fn from_iter<I: IntoIterator<Item = (K, Json)>>(members: I) -> Self {
        let member = |(key, value): (K, Json)| Member {
            key: Key::spelt(key.as_ref().into()),
            value: Value::Set(value),
        };
        Self { source: Bytes::new(), members: members.into_iter().map(member).collect() }
    }
}

impl PartialEq for Object {
    fn eq(&self, other: &Self) -> bool {
        self.iter().eq(other.iter())
    }
}

impl Eq for Object {}

impl fmt::Debug for Object {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.to_json().fmt(f)
    }
}
