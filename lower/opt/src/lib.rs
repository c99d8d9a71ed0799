//! The target-independent passes and rules.
