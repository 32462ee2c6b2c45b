//! The keys of `_meta` that describe one hop, and so are written anew on each.

pub const META: &str = "_meta";
pub const PROGRESS_TOKEN: &str = "progressToken";
pub const PROTOCOL_VERSION: &str = "io.modelcontextprotocol/protocolVersion";
pub const CLIENT_INFO: &str = "io.modelcontextprotocol/clientInfo";
pub const CLIENT_CAPABILITIES: &str = "io.modelcontextprotocol/clientCapabilities";
pub const LOG_LEVEL: &str = "io.modelcontextprotocol/logLevel";
pub const SERVER_INFO: &str = "io.modelcontextprotocol/serverInfo";
pub const SUBSCRIPTION_ID: &str = "io.modelcontextprotocol/subscriptionId";
pub const RELATED_TASK: &str = "io.modelcontextprotocol/related-task";

pub const PER_HOP: [&str; 8] = [
    PROGRESS_TOKEN,
    PROTOCOL_VERSION,
    CLIENT_INFO,
    CLIENT_CAPABILITIES,
    LOG_LEVEL,
    SERVER_INFO,
    SUBSCRIPTION_ID,
    RELATED_TASK,
];

/// Removes `_meta` from `holder` and returns it without the keys that describe one hop.
pub fn take(holder: &mut crate::Object) -> crate::Object {
    let mut meta = holder.remove(META).and_then(|meta| meta.object()).unwrap_or_default();
    meta.retain(|key| !PER_HOP.contains(&key));
    meta
}

/// Removes the keys that describe one hop from the `_meta` of `holder`, which keeps its place.
pub fn strip(holder: &mut crate::Object) {
    let Some(mut meta) = holder.object(META) else { return };
    let before = meta.len();
    meta.retain(|key| !PER_HOP.contains(&key));
    if meta.len() == before {
        return;
    }
    if meta.is_empty() {
        holder.remove(META);
    } else {
        holder.set(META, meta);
    }
}
