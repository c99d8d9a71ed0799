//! The Go type checker.
