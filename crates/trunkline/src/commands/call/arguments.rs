//! A tool's arguments, from the words of a command line.

use std::io::{self, Read};

use wire::{Json, Object, schema::Parameter};

use crate::error::Error;

/// What was written as JSON is sent as written. A pair waits for the schema to give it a type.
#[derive(Default)]
pub struct Arguments {
    json: Object,
    pairs: Vec<(String, String)>,
}

impl Arguments {
    pub fn parse(words: &[String]) -> Result<Self, Error> {
        let mut given = Self::default();
        for word in words {
            if word == "-" {
                let mut text = Vec::new();
                io::stdin().read_to_end(&mut text).map_err(Error::io("read stdin"))?;
                given.add_json(text)?;
            } else if word.trim_start().starts_with('{') {
                given.add_json(word.clone().into())?;
            } else if let Some((name, value)) = word.split_once('=') {
                if given.pairs.iter().any(|(earlier, _)| earlier == name) {
                    return Err(Error::Usage(format!(
                        r#"{name:?} is given twice; write a list as JSON: {name}='["a","b"]'"#
                    )));
                }
                given.pairs.push((name.into(), value.into()));
            } else {
                return Err(Error::Usage(format!("{word:?} is not NAME=VALUE or a JSON object")));
            }
        }
        Ok(given)
    }

    fn add_json(&mut self, text: Vec<u8>) -> Result<(), Error> {
        let json = Json::parse(text)
            .map_err(|error| Error::Usage(format!("cannot read the arguments: {error}")))?;
        match json.object() {
            Some(object) if self.json.is_empty() => self.json = object,
            _ => return Err(Error::Usage("JSON arguments must be one object".into())),
        }
        Ok(())
    }

    /// A pair replaces the member of its name in the JSON object.
    pub fn typed(mut self, parameters: &[Parameter]) -> Object {
        for (name, text) in self.pairs {
            let parameter = parameters.iter().find(|parameter| parameter.name == name);
            self.json.insert(&name, value(text, parameter.unwrap_or(&Parameter::default())));
        }
        self.json
    }
}

/// Text wherever the schema takes it, so that `id=007` and `name=true` stay as they were typed.
/// What fits no type goes as text too, for the server to judge.
fn value(text: String, parameter: &Parameter) -> Json {
    let string = Json::from(text.as_str());
    if !parameter.is_untyped() && parameter.admits(&string) {
        return string;
    }
    Json::parse(text).ok().filter(|json| !json.is_string()).unwrap_or(string)
}
