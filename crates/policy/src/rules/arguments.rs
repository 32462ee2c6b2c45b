//! Reads arguments exactly as a server will, or not at all.
//!
//! Of repeated keys some parsers take the first and some the last, and Go's ignores case. A rule or a
//! person could then approve one call while the server runs another.

use std::{collections::HashMap, fmt};

use cel::Value;
use serde::de::{self, DeserializeSeed, Deserializer, MapAccess, SeqAccess, Visitor};
use wire::{Json, fold_case};

#[derive(Clone, Debug, thiserror::Error)]
#[error("the arguments cannot be read in only one way: {0}")]
pub struct Ambiguous(String);

/// Refuses arguments that two parsers could read differently.
pub fn check_arguments(arguments: &Json) -> Result<(), Ambiguous> {
    read(arguments).map(drop)
}

/// Every key at any depth, as it is spelt and with its case folded.
pub(super) type Keys = HashMap<String, String>;

pub(super) fn read(arguments: &Json) -> Result<(Value, Keys), Ambiguous> {
    let mut keys = Keys::new();
    let value = Reader(&mut keys)
        .deserialize(&mut serde_json::Deserializer::from_slice(arguments.as_bytes()));
    Ok((value.map_err(|error| Ambiguous(error.to_string()))?, keys))
}

struct Reader<'a>(&'a mut Keys);

impl<'de> DeserializeSeed<'de> for Reader<'_> {
    type Value = Value;

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<Value, D::Error> {
        deserializer.deserialize_any(self)
    }
}

impl<'de> Visitor<'de> for Reader<'_> {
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

    fn visit_i64<E>(self, number: i64) -> Result<Value, E> {
        Ok(Value::Int(number))
    }

    /// CEL's literals are signed, and its arithmetic does not mix the two.
    fn visit_u64<E>(self, number: u64) -> Result<Value, E> {
        Ok(i64::try_from(number).map_or(Value::UInt(number), Value::Int))
    }

    fn visit_f64<E>(self, number: f64) -> Result<Value, E> {
        Ok(Value::Float(number))
    }

    fn visit_str<E>(self, text: &str) -> Result<Value, E> {
        Ok(text.into())
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<Value, A::Error> {
        let mut list = Vec::new();
        while let Some(item) = items.next_element_seed(Reader(self.0))? {
            list.push(item);
        }
        Ok(list.into())
    }

    fn visit_map<A: MapAccess<'de>>(self, mut members: A) -> Result<Value, A::Error> {
        let (mut map, mut seen) = (HashMap::new(), std::collections::HashSet::new());
        while let Some(key) = members.next_key::<String>()? {
            let folded = self.0.entry(key.clone()).or_insert_with(|| fold_case(&key));
            if !seen.insert(folded.clone()) {
                return Err(de::Error::custom(format!(
                    "the key {key:?} is repeated, or differs only in case"
                )));
            }
            map.insert(key, members.next_value_seed(Reader(self.0))?);
        }
        Ok(map.into())
    }
}
