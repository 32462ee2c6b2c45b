/// A revision of MCP, by its date. Any text will do, so that tests can invent one.
pub type Revision = &'static str;

/// The last revision with `initialize`.
pub const HANDSHAKE: Revision = "2025-11-25";
pub const STATELESS: Revision = "2026-07-28";
pub const ERAS: [Revision; 2] = [HANDSHAKE, STATELESS];
pub const REVISIONS: [Revision; 5] =
    ["2024-11-05", "2025-03-26", "2025-06-18", HANDSHAKE, STATELESS];

pub(crate) const VERSION_KEY: &str = "io.modelcontextprotocol/protocolVersion";
pub(crate) const CAPABILITIES_KEY: &str = "io.modelcontextprotocol/clientCapabilities";

pub(crate) fn is_stateless(revision: Revision) -> bool {
    revision >= STATELESS
}
