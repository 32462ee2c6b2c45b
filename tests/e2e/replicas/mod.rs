//! Gateways that share a PostgreSQL database.

mod state;
