//! One value in the file, kept as text with its place until its variables are expanded.

use std::{borrow::Cow, fmt, marker::PhantomData};

use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde::{
    Deserialize, Deserializer,
    de::{self, MapAccess, Unexpected, Visitor, value::MapAccessDeserializer},
};
use toml::{Spanned, value::Datetime};

use super::kinds::Kind;
use crate::source::Span;

#[derive(Deserialize)]
#[serde(transparent, bound = "K: Kind")]
pub(crate) struct Setting<K>(Spanned<Scalar<K>>);

struct Scalar<K> {
    /// `None` for a number, boolean or date, which is taken as spelt: `3.10` is not `3.1`.
    string: Option<String>,
    kind: PhantomData<K>,
}

impl<K> Clone for Setting<K> {
    fn clone(&self) -> Self {
        let string = self.0.get_ref().string.clone();
        Self(Spanned::new(self.span(), Scalar { string, kind: PhantomData }))
    }
}

impl<K> Setting<K> {
    /// For a value from another app's file.
    pub fn new(span: Span, text: String) -> Self {
        Self(Spanned::new(span, Scalar { string: Some(text), kind: PhantomData }))
    }

    /// The text that [`new`](Self::new) was given.
    pub fn text(&self) -> &str {
        self.0.get_ref().string.as_deref().unwrap_or_default()
    }

    pub fn span(&self) -> Span {
        self.0.span()
    }

    pub fn written<'a>(&'a self, file: &'a str) -> &'a str {
        self.0.get_ref().string.as_deref().unwrap_or_else(|| &file[self.span()])
    }
}

impl<'de, K: Kind> Deserialize<'de> for Scalar<K> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(Self { string: None, kind: PhantomData })
    }
}

impl<'de, K: Kind> Visitor<'de> for Scalar<K> {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(K::EXPECTED)
    }

    fn visit_str<E>(self, text: &str) -> Result<Self, E> {
        Ok(Self { string: Some(text.into()), ..self })
    }

    fn visit_bool<E>(self, _: bool) -> Result<Self, E> {
        Ok(self)
    }

    fn visit_i64<E>(self, _: i64) -> Result<Self, E> {
        Ok(self)
    }

    fn visit_u64<E>(self, _: u64) -> Result<Self, E> {
        Ok(self)
    }

    fn visit_i128<E>(self, _: i128) -> Result<Self, E> {
        Ok(self)
    }

    fn visit_f64<E>(self, _: f64) -> Result<Self, E> {
        Ok(self)
    }

    fn visit_map<A: MapAccess<'de>>(self, map: A) -> Result<Self, A::Error> {
        match Datetime::deserialize(MapAccessDeserializer::new(map)) {
            Ok(_) => Ok(self),
            Err(_) => Err(de::Error::invalid_type(Unexpected::Map, &self)),
        }
    }
}

impl<K: Kind> JsonSchema for Setting<K> {
    fn schema_name() -> Cow<'static, str> {
        std::any::type_name::<K>().into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        K::schema()
    }
}
