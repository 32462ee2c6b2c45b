//! The client of each MCP server.
