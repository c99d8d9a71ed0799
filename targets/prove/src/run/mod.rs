//! Runs values for real, with numbers in place of their unknown operands: generic ones in the interpreter, and
//! instructions on the processor or under qemu.

mod function;
mod machine;

#[cfg(test)]
pub(crate) use self::function::bytes_of;
pub(crate) use self::function::{Experiment, Layout};
pub(crate) use self::machine::Bench;
