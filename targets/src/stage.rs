//! What both stages take, and how they fail.

use std::fmt;

#[derive(Clone, Copy)]
pub struct Options<'a> {
    /// Runs the verifier after selection, and checks the register allocation.
    pub verify: bool,
    /// Called between passes; cancels by unwinding.
    pub poll: &'a dyn Fn(),
}

#[derive(Clone, PartialEq, Eq, Debug)]
pub enum Fault {
    /// The program's fault: the locals, or the arguments, take this many bytes.
    FrameTooLarge(u64),
    /// A fault of the compiler or of its rules.
    Internal(String),
}

impl Fault {
    /// Go's limit on a frame, and on a function's arguments.
    pub(crate) fn unless_fits(size: u64) -> Result<u32, Fault> {
        if size < 1 << 30 { Ok(size as u32) } else { Err(Fault::FrameTooLarge(size)) }
    }
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Fault::FrameTooLarge(size) => write!(f, "stack frame too large (>1GB): {} MB", size >> 20),
            Fault::Internal(message) => f.write_str(message),
        }
    }
}

impl std::error::Error for Fault {}
