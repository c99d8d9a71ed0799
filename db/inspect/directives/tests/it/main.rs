//! Tests of the assertion language.

mod claims;
mod language;
mod ordered;
mod regexp;
