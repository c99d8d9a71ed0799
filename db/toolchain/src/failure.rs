//! Errors that have no place in a source file, and how grave each kind of error is.

use std::fmt;
use std::path::Path;

use serde::{Deserialize, Serialize};

/// Whose fault an error is. The number is the command's exit status, of which the highest applies.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Debug, Serialize, Deserialize)]
pub enum Blame {
    /// The user's code is wrong or passes a stated limit.
    Code = 1,
    /// The command line or the machine's set-up is wrong.
    Setup = 2,
    /// A fault or a missing feature in ingot.
    Ingot = 3,
}

#[derive(Clone, PartialEq, Eq, Debug, Serialize, Deserialize)]
pub struct Failure {
    pub blame: Blame,
    pub message: String,
}

const WAY_OUT: &str = ", or use `go` itself";

pub type Result<T, E = Failure> = std::result::Result<T, E>;

impl Failure {
    pub fn code(message: impl Into<String>) -> Self {
        Self { blame: Blame::Code, message: message.into() }
    }

    pub fn setup(message: impl Into<String>) -> Self {
        Self { blame: Blame::Setup, message: message.into() }
    }

    pub fn ingot(message: impl Into<String>) -> Self {
        Self { blame: Blame::Ingot, message: message.into() }
    }

    /// For a build that `go` can do and ingot cannot. `remedy` is what would let ingot do it.
    #[doc(hidden)]
    pub fn lacking(what: impl fmt::Display, remedy: impl fmt::Display) -> Self {
        Self::setup(format!("{what}: {remedy}{WAY_OUT}"))
    }

    /// The `what` of a message that [`Failure::lacking`] made.
    #[doc(hidden)]
    pub fn lacked_in(message: &str) -> Option<&str> {
        Some(message.strip_suffix(WAY_OUT)?.rsplit_once(": ")?.0)
    }

    /// `action` completes "cannot ...".
    pub fn io(action: &str, path: &Path, error: &std::io::Error) -> Self {
        Self::setup(format!("cannot {action} {}: {error}", path.display()))
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl std::error::Error for Failure {}
