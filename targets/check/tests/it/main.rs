//! Tests of the assertion language.

mod language;
mod regexp;
