//! Reads arguments exactly as a server will, or not at all.
//!
//! Of repeated keys some parsers take the first and some the last, and Go's ignores case. A rule or a
//! person could then approve one call while the server runs another.

use std::{borrow::Cow, fmt};

use cel::Value;
use foldhash::{HashMap, HashSet};
use serde::{
    Deserialize,
    de::{self, DeserializeSeed, Deserializer, MapAccess, SeqAccess, Visitor},
};
use wire::{Json, fold_case};

use super::numbers::Numbers;

#[derive(Clone, Debug, thiserror::Error)]
#[error("the arguments cannot be read in only one way: {0}")]
pub struct Ambiguous(String);

/// Refuses arguments that two parsers could read differently.
pub fn check_arguments(arguments: &Json) -> Result<(), Ambiguous> {
    read(arguments, &|_| false).map(drop)
}

/// The keys at any depth.
#[derive(Default)]
pub(super) struct Keys<'a> {
    /// Each spelling, with the number of its folded case.
    spellings: HashMap<Cow<'a, str>, usize>,
    folded: HashMap<String, usize>,
    /// The nearest key of each number that had to be rounded, as one server would and another not.
    pub rounded: HashSet<Cow<'a, str>>,
    /// The arguments that hold such a number, at any depth.
    pub inexact_arguments: Vec<Cow<'a, str>>,
}

impl<'a> Keys<'a> {
    /// Those that have this folded case.
    pub fn spellings_of(&self, folded: &str) -> impl Iterator<Item = &str> {
        let alike = |wanted| self.spellings.iter().filter(move |(_, number)| *number == wanted);
        self.folded.get(folded).into_iter().flat_map(alike).map(|(key, _)| &**key)
    }

    fn number(&mut self, Key(key): &Key<'a>) -> usize {
        if let Some(number) = self.spellings.get(key) {
            return *number;
        }
        let next = self.folded.len();
        let number = *self.folded.entry(fold_case(key)).or_insert(next);
        self.spellings.insert(key.clone(), number);
        number
    }
}

#[derive(Deserialize)]
struct Key<'a>(#[serde(borrow)] Cow<'a, str>);

/// Checks every argument, but the value has only those that `is_wanted`.
pub(super) fn read<'a>(
    arguments: &'a Json,
    is_wanted: &dyn Fn(&str) -> bool,
) -> Result<(Value, Keys<'a>), Ambiguous> {
    let text = arguments.text();
    let mut reader = Reader {
        keys: Keys::default(),
        numbers: Numbers(text),
        numbers_passed: 0,
        has_rounded: false,
        is_inexact: false,
        open_keys: Vec::new(),
        is_wanted: Some(is_wanted),
        is_kept: true,
    };
    let value = reader.deserialize(&mut serde_json::Deserializer::from_str(text));
    Ok((value.map_err(|error| Ambiguous(error.to_string()))?, reader.keys))
}

struct Reader<'a, 'w> {
    keys: Keys<'a>,
    numbers: Numbers<'a>,
    /// Since the last one that was kept.
    numbers_passed: usize,
    /// Whether the value of the current key holds a rounded number.
    has_rounded: bool,
    /// Whether the current argument does, at any depth.
    is_inexact: bool,
    /// The keys so far of the objects that are open, each with its number.
    open_keys: Vec<(usize, Cow<'a, str>)>,
    /// The outermost object takes it.
    is_wanted: Option<&'w dyn Fn(&str) -> bool>,
    /// If not, the current value is only checked.
    is_kept: bool,
}

impl Reader<'_, '_> {
    fn number<E: de::Error>(&mut self) -> Result<Value, E> {
        if !self.is_kept {
            self.numbers_passed += 1;
            return Ok(Value::Null);
        }
        let number = self.numbers.nth(std::mem::take(&mut self.numbers_passed));
        let (value, is_exact) = number.ok_or_else(|| E::custom("not a number"))?;
        self.has_rounded |= !is_exact;
        self.is_inexact |= !is_exact;
        Ok(value)
    }
}

impl<'de> DeserializeSeed<'de> for &mut Reader<'de, '_> {
    type Value = Value;

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<Value, D::Error> {
        deserializer.deserialize_any(self)
    }
}

impl<'de> Visitor<'de> for &mut Reader<'de, '_> {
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
        Ok(if self.is_kept { text.into() } else { Value::Null })
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<Value, A::Error> {
        let mut list = Vec::new();
        while let Some(item) = items.next_element_seed(&mut *self)? {
            list.extend(self.is_kept.then_some(item));
        }
        Ok(if self.is_kept { list.into() } else { Value::Null })
    }

    fn visit_map<A: MapAccess<'de>>(self, mut members: A) -> Result<Value, A::Error> {
        let (is_wanted, is_kept, first) =
            (self.is_wanted.take(), self.is_kept, self.open_keys.len());
        let outer = std::mem::take(&mut self.has_rounded);
        let mut map = std::collections::HashMap::new();
        while let Some(key) = members.next_key::<Key<'de>>()? {
            let (number, Key(key)) = (self.keys.number(&key), key);
            self.is_kept = is_kept && is_wanted.is_none_or(|is_wanted| is_wanted(&key));
            let value = members.next_value_seed(&mut *self)?;
            if std::mem::take(&mut self.has_rounded) {
                self.keys.rounded.insert(key.clone());
            }
            if is_wanted.is_some() && std::mem::take(&mut self.is_inexact) {
                self.keys.inexact_arguments.push(key.clone());
            }
            if self.is_kept {
                map.insert(key.to_string(), value);
            }
            self.open_keys.push((number, key));
        }
        let own = &mut self.open_keys[first..];
        own.sort_by_key(|(number, _)| *number);
        if let Some([_, (_, key)]) = own.array_windows().find(|[a, b]| a.0 == b.0) {
            let why = format!("the key {key:?} is repeated, or differs only in case");
            return Err(de::Error::custom(why));
        }
        self.open_keys.truncate(first);
        (self.has_rounded, self.is_kept) = (outer, is_kept);
        Ok(if is_kept { map.into() } else { Value::Null })
    }
}
