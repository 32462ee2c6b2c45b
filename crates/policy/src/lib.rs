//! Names, trust, rules, pins and profiles: pure decisions, no I/O.

mod doubt;
mod limit;
mod lint;
mod mask;
mod names;
mod own;
mod pattern;
mod pins;
mod profile;
mod rules;
mod trust;

pub use limit::{Limit, Per, Quota, Rate};
pub use lint::{KnownServer, KnownTool, lint};
pub use mask::{Mask, TextPattern};
pub use names::{Namespace, assign_names, stem};
pub use own::OwnTool;
pub use pattern::{Pattern, ToolPattern};
pub use pins::{Book, Edit, Hold, Holder, Item, Pinning, Tools, Version, diff, digest_of};
pub use profile::{Mode, Override, Profile};
pub use rules::{
    Action, Ambiguous, Audience, Condition, Decision, Facts, People, Plan, Policy, Reason, Rule,
    Subject, check_arguments,
};
pub use trust::{claims_read_only, distrust};
