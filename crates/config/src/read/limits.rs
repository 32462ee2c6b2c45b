use super::reader::{Reader, Result};
use crate::{Limits, file::LimitsTable};

/// The HTTP library refuses a head of about 400 KiB by itself.
const LARGEST_HEADER: usize = 256 << 10;

impl Reader<'_> {
    pub(super) fn limits(&mut self, table: LimitsTable, max_message: usize) -> Result<Limits> {
        let mut limits = Limits::default();
        let Limits {
            list_entries,
            list_pages,
            connections_per_server,
            parked_calls_per_user,
            question_rounds,
            calls,
            calls_per_server,
            calls_per_user,
            calls_per_user_and_server,
            streams_per_user,
            subscriptions_per_user,
            idle_sessions_per_user,
            client_connections,
            ..
        } = &mut limits;
        for (key, setting, target) in [
            ("list_entries", table.list_entries, list_entries),
            ("list_pages", table.list_pages, list_pages),
            ("connections_per_server", table.connections_per_server, connections_per_server),
            ("parked_calls_per_user", table.parked_calls_per_user, parked_calls_per_user),
            ("question_rounds", table.question_rounds, question_rounds),
            ("calls", table.calls, calls),
            ("calls_per_server", table.calls_per_server, calls_per_server),
            ("calls_per_user", table.calls_per_user, calls_per_user),
            (
                "calls_per_user_and_server",
                table.calls_per_user_and_server,
                calls_per_user_and_server,
            ),
            ("streams_per_user", table.streams_per_user, streams_per_user),
            ("subscriptions_per_user", table.subscriptions_per_user, subscriptions_per_user),
            ("idle_sessions_per_user", table.idle_sessions_per_user, idle_sessions_per_user),
            ("client_connections", table.client_connections, client_connections),
        ] {
            self.update(&format!("limits.{key}"), setting, target)?;
        }
        for (key, setting, target) in [
            ("question_timeout", table.question_timeout, &mut limits.question_timeout),
            ("shutdown_grace", table.shutdown_grace, &mut limits.shutdown_grace),
            ("client_timeout", table.client_timeout, &mut limits.client_timeout),
            ("kept_result_timeout", table.kept_result_timeout, &mut limits.kept_result_timeout),
        ] {
            self.update(&format!("limits.{key}"), setting, target)?;
        }
        for (key, setting, target) in [
            ("list_size", table.list_size, &mut limits.list_size),
            ("kept_results", table.kept_results, &mut limits.kept_results),
            (
                "kept_results_per_user",
                table.kept_results_per_user,
                &mut limits.kept_results_per_user,
            ),
        ] {
            if let Some(size) = self.value(&format!("limits.{key}"), setting.as_ref())? {
                *target = size.0;
            }
        }
        if let Some(setting) = &table.header_size {
            limits.header_size = self.required("limits.header_size", setting)?.0;
            if limits.header_size > LARGEST_HEADER {
                return Err(self.refuse("limits.header_size", setting, "expected at most 256KiB"));
            }
        }
        if let Some(setting) = &table.database_outage {
            limits.database_outage = self.required("limits.database_outage", setting)?;
            if limits.database_outage.as_secs() < 5 {
                return Err(self.refuse("limits.database_outage", setting, "expected at least 5s"));
            }
        }
        if let Some(setting) = &table.nesting {
            limits.nesting = self.required("limits.nesting", setting)?.get();
            if !(16..=wire::MAX_DEPTH).contains(&limits.nesting) {
                return Err(self.refuse(
                    "limits.nesting",
                    setting,
                    "expected a number from 16 to 512",
                ));
            }
        }
        limits.bytes_in_flight = limits.bytes_in_flight.max(max_message.saturating_mul(8));
        if let Some(setting) = &table.bytes_in_flight {
            limits.bytes_in_flight = self.required("limits.bytes_in_flight", setting)?.0;
            if limits.bytes_in_flight / 4 < max_message {
                let why = "expected at least 4 times `max_message`, or the largest message could never pass";
                return Err(self.refuse("limits.bytes_in_flight", setting, why));
            }
        }
        Ok(limits)
    }
}
