//! The audit trail.

use std::time::{Duration, SystemTime};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, value::RawValue};

/// The most rows in one page.
pub const MAX_LIMIT: usize = 10_000;

/// A row must meet every filter that is given.
#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Filters {
    pub user: Option<String>,
    pub server: Option<String>,
    /// The server's own name for it.
    pub tool: Option<String>,
    /// `call` or `admin`.
    pub kind: Option<String>,
    /// `ok`, `tool_error`, `denied`, `failed` or `cancelled`.
    pub outcome: Option<String>,
    /// Inclusive. A time, a date, or how long ago, such as `2h`.
    pub since: Option<String>,
    /// Exclusive, and written as `since`.
    pub until: Option<String>,
}

/// Filters, and which page of the rows that meet them.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Search {
    // Only text can be flattened, since a query's values reach it as text.
    #[serde(flatten)]
    pub filters: Filters,
    /// Rows with a lower id, newest first.
    pub before: Option<i64>,
    /// Rows with a higher id, oldest first.
    pub after: Option<i64>,
    pub limit: Option<usize>,
    /// With `after`: if there is no row yet, wait some seconds for one.
    #[serde(default)]
    pub wait: bool,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct Page {
    pub rows: Vec<Row>,
    /// The `before` or `after` of the next page; null at the end.
    pub next: Option<i64>,
    /// The highest id in the trail. At the end, follow with this as `after`.
    pub newest: i64,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct Row {
    pub id: i64,
    /// When it ended.
    pub time: String,
    pub kind: String,
    pub user: Option<String>,
    pub app: Option<String>,
    pub profile: Option<String>,
    pub method: String,
    pub server: Option<String>,
    pub tool: Option<String>,
    /// A prompt's name, a URI, or a path of the API.
    pub target: Option<String>,
    pub decision: Option<String>,
    pub rule: Option<String>,
    pub outcome: String,
    pub detail: Option<String>,
    pub duration_ms: f64,
    pub request_bytes: u64,
    pub result_bytes: u64,
    /// If it was cut, a string that holds its beginning.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(with = "Option<Value>")]
    pub arguments: Option<Box<RawValue>>,
    /// As `arguments`.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(with = "Option<Value>")]
    pub result: Option<Box<RawValue>>,
}

pub const CSV_HEADER: &str = "id,time,kind,user,app,profile,method,server,tool,target,decision,rule,\
                              outcome,detail,duration_ms,request_bytes,result_bytes,arguments,result";

impl Row {
    pub(crate) fn new(id: i64, store::audit::Row { label, facts }: &store::audit::Row<'_>) -> Self {
        let text = |text: &str| (!text.is_empty()).then(|| text.to_owned());
        let json = |json| {
            let whole = RawValue::from_string(text(json)?);
            whole.or_else(|_| serde_json::value::to_raw_value(json)).ok()
        };
        let time = SystemTime::UNIX_EPOCH + Duration::from_millis(facts.at.unsigned_abs());
        Self {
            id,
            time: crate::api::status::time(time),
            kind: label.kind.as_str().into(),
            user: text(label.user),
            app: text(label.app),
            profile: text(label.profile),
            method: label.method.into(),
            server: text(label.server),
            tool: text(label.tool),
            target: text(label.target),
            decision: text(label.decision),
            rule: text(label.rule),
            outcome: label.outcome.as_str().into(),
            detail: text(label.detail),
            duration_ms: facts.micros as f64 / 1000.0,
            request_bytes: facts.request_bytes,
            result_bytes: facts.result_bytes,
            arguments: json(facts.arguments),
            result: json(facts.result),
        }
    }

    /// The cells under [`CSV_HEADER`], without a line end.
    pub fn to_csv(&self) -> String {
        let text = |text: &Option<String>| text.as_deref().map(cell).unwrap_or_default();
        let json = |json: &Option<Box<RawValue>>| text(&json.as_ref().map(ToString::to_string));
        [
            self.id.to_string(),
            cell(&self.time),
            cell(&self.kind),
            text(&self.user),
            text(&self.app),
            text(&self.profile),
            cell(&self.method),
            text(&self.server),
            text(&self.tool),
            text(&self.target),
            text(&self.decision),
            text(&self.rule),
            cell(&self.outcome),
            text(&self.detail),
            self.duration_ms.to_string(),
            self.request_bytes.to_string(),
            self.result_bytes.to_string(),
            json(&self.arguments),
            json(&self.result),
        ]
        .join(",")
    }
}

/// Quoted, with an apostrophe before whatever could begin a formula. Where `;` is the separator, a
/// spreadsheet starts a new cell there even within these quotes.
fn cell(text: &str) -> String {
    let (mut cell, mut may_begin) = (String::from('"'), true);
    for character in text.chars() {
        if may_begin && "=+-@＝＋－＠".contains(character) {
            cell.push('\'');
        }
        let character = if character.is_control() { ' ' } else { character };
        may_begin =
            character == ';' || may_begin && (character == '"' || character.is_whitespace());
        cell.extend(std::iter::repeat_n(character, if character == '"' { 2 } else { 1 }));
    }
    cell + "\""
}

#[cfg(test)]
mod tests {
    use super::cell;

    #[test]
    fn no_cell_can_begin_a_formula_or_leave_its_quotes() {
        for (text, written) in [
            ("a-b=c", r#""a-b=c""#),
            ("=1+1", r#""'=1+1""#),
            ("\t\r @x", r#""   '@x""#),
            ("a;-2", r#""a;'-2""#),
            ("a\",\nb", r#""a"", b""#),
        ] {
            assert_eq!(cell(text), written);
        }
    }
}
