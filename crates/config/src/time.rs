//! Times and durations as people write them, in the config, the API and the command line.

use std::time::{Duration, SystemTime};

/// A time in UTC, or a date for its start, as milliseconds since 1970.
pub fn parse_time(text: &str) -> Option<i64> {
    let parse = |text: &str| humantime::parse_rfc3339_weak(text).ok();
    let time = parse(text.trim()).or_else(|| parse(&format!("{}T00:00:00Z", text.trim())))?;
    time.duration_since(SystemTime::UNIX_EPOCH).ok()?.as_millis().try_into().ok()
}

/// Such as `30s` or `1h 30m`.
pub fn parse_duration(text: &str) -> Option<Duration> {
    // humantime panics on a sum of exactly 2^64 seconds. Even in years, these numbers stay below it.
    let number = |digits: &str| digits.replace(char::is_whitespace, "").parse().unwrap_or(0.0);
    let sum: f64 = text.split(char::is_alphabetic).map(number).sum();
    (sum < 1e11).then(|| humantime::parse_duration(text.trim()).ok())?
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_duration_at_the_edge_of_the_range_is_refused() {
        for text in ["18446744073709551615s 1000ms", "1844674407 3709551615s 0.5s 0.5s"] {
            assert_eq!(parse_duration(text), None);
        }
        assert_eq!(parse_duration(" 31536000000ms 1h"), Some(Duration::from_hours(365 * 24 + 1)));
    }
}
