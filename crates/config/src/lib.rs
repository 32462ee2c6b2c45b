//! The gateway's configuration, validated.
