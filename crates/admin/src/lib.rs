//! The HTTP API for people and the command line.
