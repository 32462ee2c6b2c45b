//! The names of MCP methods.

pub const INITIALIZE: &str = "initialize";
pub const DISCOVER: &str = "server/discover";
pub const PING: &str = "ping";
pub const LISTEN: &str = "subscriptions/listen";
pub const SET_LOG_LEVEL: &str = "logging/setLevel";

pub const CALL_TOOL: &str = "tools/call";
pub const GET_PROMPT: &str = "prompts/get";
pub const READ_RESOURCE: &str = "resources/read";
pub const SUBSCRIBE: &str = "resources/subscribe";
pub const UNSUBSCRIBE: &str = "resources/unsubscribe";
pub const GET_SKILL: &str = "skills/get";
pub const READ_DIRECTORY: &str = "resources/directory/read";
pub const COMPLETE: &str = "completion/complete";

pub const GET_TASK: &str = "tasks/get";
pub const UPDATE_TASK: &str = "tasks/update";
pub const CANCEL_TASK: &str = "tasks/cancel";
pub const TASK_RESULT: &str = "tasks/result";
pub const LIST_TASKS: &str = "tasks/list";

pub const ELICIT: &str = "elicitation/create";
pub const SAMPLE: &str = "sampling/createMessage";
pub const LIST_ROOTS: &str = "roots/list";

pub const INITIALIZED: &str = "notifications/initialized";
pub const CANCELLED: &str = "notifications/cancelled";
pub const PROGRESS: &str = "notifications/progress";
pub const LOG: &str = "notifications/message";
pub const RESOURCE_UPDATED: &str = "notifications/resources/updated";
pub const ROOTS_CHANGED: &str = "notifications/roots/list_changed";
pub const ELICITATION_COMPLETE: &str = "notifications/elicitation/complete";
pub const LISTEN_ACKNOWLEDGED: &str = "notifications/subscriptions/acknowledged";
pub const TASK_STATUS: &str = "notifications/tasks/status";
pub const TASK_CHANGED: &str = "notifications/tasks";

pub fn is_about_task(method: &str) -> bool {
    method.starts_with("tasks/")
}
