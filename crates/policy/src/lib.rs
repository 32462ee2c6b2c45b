//! Names and trust: pure decisions, no I/O.
