//! Typed Go to SSA and static data.
