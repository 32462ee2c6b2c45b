//! Reads arguments exactly as a server will, or not at all.
//!
//! Of repeated keys some parsers take the first and some the last, and Go's ignores case. A rule or a
//! person could then approve one call while the server runs another.

use std::{
    collections::{HashMap, HashSet},
    fmt,
};

use cel::Value;
use serde::de::{self, DeserializeSeed, Deserializer, MapAccess, SeqAccess, Visitor};
use wire::{Json, fold_case};

use super::numbers::Numbers;

#[derive(Clone, Debug, thiserror::Error)]
#[error("the arguments cannot be read in only one way: {0}")]
pub struct Ambiguous(String);

/// Refuses arguments that two parsers could read differently.
pub fn check_arguments(arguments: &Json) -> Result<(), Ambiguous> {
    read(arguments).map(drop)
}

/// The keys at any depth.
#[derive(Default)]
pub(super) struct Keys {
    /// From each spelling to its folded case.
    pub folded: HashMap<String, String>,
    /// The nearest key of each number that had to be rounded, as one server would and another not.
    pub rounded: HashSet<String>,
}

pub(super) fn read(arguments: &Json) -> Result<(Value, Keys), Ambiguous> {
    let mut reader =
        Reader { keys: Keys::default(), numbers: Numbers(arguments.text()), has_rounded: false };
    let value = reader.deserialize(&mut serde_json::Deserializer::from_slice(arguments.as_bytes()));
    Ok((value.map_err(|error| Ambiguous(error.to_string()))?, reader.keys))
}

struct Reader<'a> {
    keys: Keys,
    numbers: Numbers<'a>,
    /// Whether the value of the current key holds a rounded number.
    has_rounded: bool,
}

impl Reader<'_> {
    fn number<E: de::Error>(&mut self) -> Result<Value, E> {
        let (value, is_exact) = self.numbers.next().ok_or_else(|| E::custom("not a number"))?;
        self.has_rounded |= !is_exact;
        Ok(value)
    }
}

impl<'de> DeserializeSeed<'de> for &mut Reader<'_> {
    type Value = Value;

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<Value, D::Error> {
        deserializer.deserialize_any(self)
    }
}

impl<'de> Visitor<'de> for &mut Reader<'_> {
    type Value = Value;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("JSON")
    }

    fn visit_unit<E>(self) -> Result<Value, E> {
        Ok(Value::Null)
    }

    fn visit_bool<E>(self, flag: bool) -> Result<Value, E> {
        Ok(Value::Bool(flag))
    }

    fn visit_i64<E: de::Error>(self, _: i64) -> Result<Value, E> {
        self.number()
    }

    fn visit_u64<E: de::Error>(self, _: u64) -> Result<Value, E> {
        self.number()
    }

    fn visit_f64<E: de::Error>(self, _: f64) -> Result<Value, E> {
        self.number()
    }

    fn visit_str<E>(self, text: &str) -> Result<Value, E> {
        Ok(text.into())
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<Value, A::Error> {
        let mut list = Vec::new();
        while let Some(item) = items.next_element_seed(&mut *self)? {
            list.push(item);
        }
        Ok(list.into())
    }

    fn visit_map<A: MapAccess<'de>>(self, mut members: A) -> Result<Value, A::Error> {
        let (mut map, mut seen) = (HashMap::new(), HashSet::new());
        let outer = std::mem::take(&mut self.has_rounded);
        while let Some(key) = members.next_key::<String>()? {
            let folded = self.keys.folded.entry(key.clone()).or_insert_with(|| fold_case(&key));
            if !seen.insert(folded.clone()) {
                return Err(de::Error::custom(format!(
                    "the key {key:?} is repeated, or differs only in case"
                )));
            }
            let value = members.next_value_seed(&mut *self)?;
            if std::mem::take(&mut self.has_rounded) {
                self.keys.rounded.insert(key.clone());
            }
            map.insert(key, value);
        }
        self.has_rounded = outer;
        Ok(map.into())
    }
}
