//! A bare `timeout` is milliseconds in some apps and seconds in others.

use std::time::Duration;

use super::{App, entry::Reading};
use crate::{
    ConfigError,
    file::{ServerTable, Setting},
};

/// The most seconds that Cline takes.
const CLINE_LIMIT: f64 = 3600.0;

#[derive(Clone, Copy)]
enum Unit {
    Seconds,
    Milliseconds,
    TheApps,
}

impl Reading<'_, '_> {
    pub(super) fn timeouts(&mut self, table: &mut ServerTable) -> Result<(), ConfigError> {
        table.timeout = self.duration("timeout", Unit::TheApps)?;
        table.timeout = self.duration("tool_timeout_sec", Unit::Seconds)?.or(table.timeout.take());
        let in_milliseconds = self.duration("startup_timeout_ms", Unit::Milliseconds)?;
        table.start_timeout =
            self.duration("startup_timeout_sec", Unit::Seconds)?.or(in_milliseconds);
        Ok(())
    }

    fn duration(
        &mut self,
        key: &'static str,
        unit: Unit,
    ) -> Result<Option<Setting<Duration>>, ConfigError> {
        let Some(node) = self.take(&[key]) else { return Ok(None) };
        let Ok(number) = self.text(node)?.trim().replace('_', "").parse::<f64>() else {
            return self.setting(node).map(Some);
        };
        if number == 0.0 {
            return Ok(None);
        }
        let in_seconds = match (unit, self.entry.app) {
            (Unit::Seconds, _) | (Unit::TheApps, App::Zed | App::Codex) => true,
            (Unit::TheApps, App::Cline) => number <= CLINE_LIMIT,
            (Unit::TheApps, App::Other) => number < 1000.0,
            _ => false,
        };
        let seconds = if in_seconds { number } else { number / 1000.0 };
        let duration = Duration::try_from_secs_f64(seconds)
            .map_err(|_| self.refuse(node, "expected a number above 0"))?;
        let written = humantime::format_duration(duration).to_string();
        let is_guess = self.entry.app == App::Other && number <= CLINE_LIMIT;
        if matches!(unit, Unit::TheApps) && (is_guess || seconds < 1.0) {
            let why =
                format!(r#"apps differ on the unit of `timeout`; it is taken as "{written}""#);
            self.warn(node, &why);
        }
        Ok(Some(Setting::new(node.span.clone(), written)))
    }
}
