//! The catalogue, the road of a call and the MCP endpoint.
