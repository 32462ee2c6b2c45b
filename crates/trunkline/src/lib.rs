//! An MCP gateway: many servers behind one endpoint.
