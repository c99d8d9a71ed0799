//! The SSA form, with its text form, verifier, interpreter and rule engine.
