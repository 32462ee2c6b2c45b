use std::{borrow::Cow, fmt};

use bytes::Bytes;
use serde::{Deserialize, Serialize};

use super::{JsonError, Object, scan::Scanner};
use crate::{Rope, gather::SMALL};

/// One valid JSON value, as written. Cheap to clone; equal only to the same spelling.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Json(pub(super) Bytes);

impl Json {
    pub const NULL: Self = Self::from_static("null");
    pub const TRUE: Self = Self::from_static("true");
    pub const FALSE: Self = Self::from_static("false");
    pub const EMPTY_OBJECT: Self = Self::from_static("{}");

    pub fn parse(text: impl Into<Bytes>) -> Result<Self, JsonError> {
        let text = text.into();
        let mut scanner = Scanner::checked(&text)?;
        let place = scanner.value()?;
        scanner.finish()?;
        Ok(Self(text.slice(place)))
    }

    /// For literals in our own source, which are not checked.
    pub const fn from_static(json: &'static str) -> Self {
        Self(Bytes::from_static(json.as_bytes()))
    }

    /// Serialises one of our own values. One that JSON cannot express becomes `null`.
    pub fn of(value: &(impl Serialize + ?Sized)) -> Self {
        serde_json::to_vec(value).map_or(Self::NULL, |bytes| Self(bytes.into()))
    }

    pub fn array(items: impl IntoIterator<Item = impl Into<Json>>) -> Self {
        let mut text = vec![b'['];
        for item in items {
            if text.len() > 1 {
                text.push(b',');
            }
            text.extend_from_slice(&item.into().0);
        }
        text.push(b']');
        Self(text.into())
    }

    pub fn as_bytes(&self) -> &[u8] {
        &self.0
    }

    pub fn into_bytes(self) -> Bytes {
        self.0
    }

    /// The JSON text itself.
    pub fn text(&self) -> &str {
        simdutf8::basic::from_utf8(&self.0).unwrap_or_default()
    }

    /// The same value with no line break, which streams can then carry without a copy.
    pub fn on_one_line(self) -> Self {
        if memchr::memchr2(b'\n', b'\r', &self.0).is_none() {
            return self;
        }
        let mut text = Rope::from(self.0);
        text.flatten_lines();
        Self(text.into_bytes())
    }

    /// A copy that does not keep the buffer it was read from alive. Use it for what is stored.
    pub fn detached(&self) -> Self {
        Self(Bytes::copy_from_slice(&self.0))
    }

    /// For what may wait long. A small value lets go of the buffer it was read from; a large one stays
    /// where it counts as bytes in flight.
    pub fn compacted(&self) -> Self {
        if self.0.len() > SMALL { self.clone() } else { self.detached() }
    }

    pub fn is_null(&self) -> bool {
        self.0.starts_with(b"n")
    }

    pub fn is_object(&self) -> bool {
        self.0.starts_with(b"{")
    }

    pub fn is_array(&self) -> bool {
        self.0.starts_with(b"[")
    }

    pub fn is_string(&self) -> bool {
        self.0.starts_with(b"\"")
    }

    pub fn is_number(&self) -> bool {
        matches!(self.0.first(), Some(b'-' | b'0'..=b'9'))
    }

    pub fn as_bool(&self) -> Option<bool> {
        self.text().parse().ok()
    }

    pub fn as_i64(&self) -> Option<i64> {
        self.text().parse().ok()
    }

    pub fn as_f64(&self) -> Option<f64> {
        self.is_number().then(|| self.text().parse().ok()).flatten()
    }

    /// The string with its escapes decoded.
    pub fn as_str(&self) -> Option<Cow<'_, str>> {
        decode_string(&self.0)
    }

    pub fn object(&self) -> Option<Object> {
        self.is_object().then(|| Object::of_valid(self.0.clone())).flatten()
    }

    /// As [`object`](Self::object), for one that has no more members than a message may have.
    pub fn narrow_object(&self) -> Option<Object> {
        Scanner::new(&self.0).narrow_value().ok().and_then(|_| self.object())
    }

    pub fn items(&self) -> Option<Vec<Json>> {
        self.first_items(usize::MAX)
    }

    /// Takes no memory for the items after the first `most`.
    pub fn first_items(&self, most: usize) -> Option<Vec<Json>> {
        let mut items = Vec::new();
        let scanned = Scanner::new(&self.0).items(|scanner| {
            let place = scanner.value()?;
            if items.len() < most {
                items.push(Self(self.0.slice(place)));
            }
            Ok(())
        });
        scanned.ok().map(|()| items)
    }

    /// The value that a chain of object keys leads to.
    pub fn at(&self, path: &[impl AsRef<str>]) -> Option<Json> {
        path.iter().try_fold(self.clone(), |value, key| value.object()?.get(key.as_ref()))
    }

    /// See [`Object::edit_at`]. `None` if nothing changed.
    pub(super) fn edited_at(
        &self,
        path: &[&'static str],
        edit: &mut dyn FnMut(&Json) -> Option<Json>,
    ) -> Option<Json> {
        let mut edit_one = |value: &Json| match path {
            [] => edit(value),
            _ => value
                .object()
                .and_then(|mut object| object.edit_at(path, edit).then(|| object.to_json())),
        };
        if !self.is_array() {
            return edit_one(self);
        }
        let mut items = self.items()?;
        let edited =
            items.iter_mut().filter_map(|item| edit_one(item).map(|new| *item = new)).count();
        (edited > 0).then(|| Self::array(items))
    }

    pub fn decode<'a, T: Deserialize<'a>>(&'a self) -> Result<T, serde_json::Error> {
        serde_json::from_slice(&self.0)
    }

    pub fn write(&self, out: &mut Rope) {
        out.share(&self.0, &self.0);
    }
}

pub(super) fn decode_string(json: &[u8]) -> Option<Cow<'_, str>> {
    let inner = json.strip_prefix(b"\"")?.strip_suffix(b"\"")?;
    if inner.contains(&b'\\') {
        serde_json::from_slice(json).ok().map(Cow::Owned)
    } else {
        str::from_utf8(inner).ok().map(Cow::Borrowed)
    }
}

impl From<&str> for Json {
    fn from(text: &str) -> Self {
        Self::of(text)
    }
}

impl From<String> for Json {
    fn from(text: String) -> Self {
        Self::of(&text)
    }
}

impl From<bool> for Json {
    fn from(flag: bool) -> Self {
        if flag { Self::TRUE } else { Self::FALSE }
    }
}

impl From<u64> for Json {
    fn from(number: u64) -> Self {
        Self(Bytes::copy_from_slice(itoa::Buffer::new().format(number).as_bytes()))
    }
}

impl From<i64> for Json {
    fn from(number: i64) -> Self {
        Self(Bytes::copy_from_slice(itoa::Buffer::new().format(number).as_bytes()))
    }
}

impl From<&Json> for Json {
    fn from(json: &Json) -> Self {
        json.clone()
    }
}

impl fmt::Display for Json {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.text())
    }
}

impl fmt::Debug for Json {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
