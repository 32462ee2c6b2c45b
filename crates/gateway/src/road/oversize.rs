//! Applies a profile's `max_result`.

use wire::{call::Outcome, method};

use super::Routed;
use crate::results;

impl Routed {
    pub(super) fn cut_to(&self, size: usize, outcome: &mut Outcome) {
        let is_of_tool =
            matches!(self.call.method, method::CALL_TOOL | method::GET_TASK | method::TASK_RESULT);
        match outcome {
            Outcome::Result(result) if is_of_tool => results::cut(result, size, |text| {
                let handle =
                    self.gateway.results.keep(&self.caller, text, &self.gateway.config().limits);
                if handle.is_none() {
                    tracing::warn!(
                        user = %self.caller.user(),
                        bytes = text.len(),
                        "a result passes whole: no room in limits.kept_results or limits.kept_results_per_user"
                    );
                }
                handle
            }),
            Outcome::Task(task) => task.end.iter_mut().for_each(|end| self.cut_to(size, end)),
            _ => {}
        }
    }
}
