//! The arm64 target.
