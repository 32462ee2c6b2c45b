//! What a rule's condition reads of a call.

use policy::Facts;
use wire::{Json, call::Call, method};

use crate::Caller;

/// `call` is as its server will get it. `tool` is empty for any other method.
pub fn facts<'a>(caller: &'a Caller, server: &'a str, tool: &'a str, call: &Call) -> Facts<'a> {
    let (user, groups) = (caller.user().as_str(), &caller.identity.groups);
    Facts { arguments: arguments(call), user, groups, server, tool }
}

/// For a method without arguments, the params that it defines. A server ignores any others, so they
/// must not satisfy a condition.
pub fn arguments(call: &Call) -> Json {
    let defined: &[&str] = match call.method {
        method::CALL_TOOL | method::GET_PROMPT => {
            let arguments = call.params.get("arguments").filter(|arguments| !arguments.is_null());
            return arguments.unwrap_or(Json::EMPTY_OBJECT);
        }
        method::COMPLETE => &["ref", "argument", "context"],
        _ => &["uri"],
    };
    let mut params = call.params.clone();
    // Another spelling stays, for the condition to refuse.
    params.retain(|key| defined.contains(&wire::fold_case(key).as_str()));
    params.to_json()
}
