//! The table for a limit on calls.

use std::{num::NonZeroUsize, time::Duration};

use policy::{Pattern, Per, Rate, ToolPattern};
use schemars::JsonSchema;
use serde::Deserialize;

use super::{Setting, kinds::Kind};

/// Every limit that matches a call applies. See [rate-limits.md](rate-limits.md).
#[derive(Deserialize, JsonSchema)]
#[serde(
    deny_unknown_fields,
    expecting = "a table headed [[policy.limits]], with `rate` or `concurrent`"
)]
pub(crate) struct LimitTable {
    /// What messages call it. Without this, `limit 1`, `limit 2` and so on.
    pub name: Option<Setting<String>>,
    /// The tools whose calls it counts. With neither this nor `servers`, it counts every call.
    pub tools: Option<Vec<Setting<ToolPattern>>>,
    /// The servers whose calls it counts, with their prompts, resources and completions.
    pub servers: Option<Vec<Setting<Pattern>>>,
    /// The users that it binds. With neither this nor `groups`, everyone.
    pub users: Option<Vec<Setting<String>>>,
    /// The groups that it binds, as well as `users`.
    pub groups: Option<Vec<Setting<String>>>,
    /// How many calls in what time, such as `60/min`, `1000/day` or `5/10s`.
    pub rate: Option<Setting<Rate>>,
    /// How many calls may come together after a quiet time. Without this, the number in `rate`.
    pub burst: Option<Setting<NonZeroUsize>>,
    /// How many calls may be in flight.
    pub concurrent: Option<Setting<NonZeroUsize>>,
    /// What has a count of its own: `user`, `server`, `tool`, several as in `user+tool`, or `all`
    /// for one count.
    #[schemars(extend("default" = "user"))]
    pub per: Option<Setting<Per>>,
}

impl Kind for Rate {
    const NAME: &str = "rate";
    const EXPECTED: &str = r#"at least 1 call and a time, such as "60/min", "1000/day" or "5/10s""#;

    fn parse(text: &str) -> Option<Self> {
        let (calls, period) = text.split_once('/').or_else(|| text.split_once(" per "))?;
        let calls = calls.trim().parse().ok().filter(|calls| *calls > 0)?;
        // A lone `M` is a month, and any longer unit means the same in either case.
        let period = period.trim();
        let is_word = period.chars().filter(char::is_ascii_alphabetic).count() > 1;
        let period =
            if is_word || !period.contains('M') { period.to_lowercase() } else { return None };
        let one = if period.starts_with(char::is_alphabetic) { "1" } else { "" };
        let period = Duration::parse(&format!("{one}{period}"))?;
        Some(Self { calls, period, burst: calls })
    }
}

impl Kind for Per {
    const NAME: &str = "string";
    const EXPECTED: &str = r#""user", "server", "tool", several as in "user+tool", or "all""#;

    fn parse(text: &str) -> Option<Self> {
        let mut per = Self { user: false, server: false, tool: false };
        let text = text.trim().to_lowercase();
        for part in text.split(['+', ',']).filter(|_| text != "all") {
            match part.trim() {
                "user" => per.user = true,
                "server" => per.server = true,
                "tool" => per.tool = true,
                _ => return None,
            }
        }
        Some(per)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_rate_reads_as_people_write_it() {
        let read = |text| Rate::parse(text).map(|rate| (rate.calls, rate.period.as_secs()));
        for text in ["60/min", "60 / minute", "60/m", "60/MIN", "60 per minute", "60/60s"] {
            assert_eq!(read(text), Some((60, 60)), "{text}");
        }
        for text in ["60", "0/min", "-1/s", "1.5/s", "60/", "60/0s", "60/M", "60/fortnight"] {
            assert_eq!(read(text), None, "{text}");
        }
    }
}
