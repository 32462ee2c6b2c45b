//! MCP messages as bytes, and the inner shape of a call.
