//! What the gateway says about tasks.

use servers::Offer;
use wire::{Object, call::task::Support};

use super::Catalogue;

impl Catalogue {
    pub fn runs_tasks(&self) -> bool {
        self.offers().any(Offer::runs_tasks)
    }

    pub fn cancels_tasks(&self) -> bool {
        self.offers().any(Offer::cancels_tasks)
    }

    fn offers(&self) -> impl Iterator<Item = &Offer> {
        self.sources
            .iter()
            .filter(|source| source.is_offered)
            .filter_map(|source| Some(&*source.stock.as_ref()?.offer))
    }
}

/// Through the gateway no tool requires a task, since it waits for one on a caller's behalf. Nor may a
/// tool claim tasks that its server does not run, just because another server does.
pub fn advertise(tool: &mut Object, support: Support) {
    let execution = tool.object("execution").unwrap_or_default();
    let is_claimed =
        matches!(execution.str("taskSupport").as_deref(), Some("optional" | "required"));
    let truth = match support {
        Support::Never if !is_claimed => return,
        Support::Never => "forbidden",
        _ => "optional",
    };
    tool.set("execution", execution.with("taskSupport", truth));
}
