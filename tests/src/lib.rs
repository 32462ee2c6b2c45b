//! The binaries that the end-to-end tests in `e2e/` run. They live in this package so that
//! `cargo test` builds them first.
