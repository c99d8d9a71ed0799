//! The language of assembly assertions.
