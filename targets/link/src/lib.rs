//! Go object files: writes a package's code and data as an archive that `go tool link` accepts, and reads
//! from gc's archives the few facts that such an archive must agree with.
//!
//! Invariant: an archive's bytes follow from what was added to it, and in which order, alone.
//!
//! Knows nothing of files or processes; it takes bytes and gives bytes.

mod archive;
mod data;
mod format;
mod function;
mod object;
mod read;
mod write;

use std::fmt;

pub use archive::Member;
pub use function::SourceMap;
pub use object::{Fingerprint, Import, ItabHash, Object, Package};
pub use read::{Archive, Definition};

/// Why an archive cannot be read or written.
#[derive(Clone, PartialEq, Eq, Debug)]
pub enum Error {
    /// The bytes are not an archive of Go 1.26 objects.
    Malformed(&'static str),
    /// The header line names an architecture whose tables are not known here.
    Architecture(String),
    /// Two definitions of a symbol that may have only one.
    Duplicate(String),
    /// An itab that gc also defines is used in an object that does not define it.
    MissingItab(String),
    /// A symbol, or the whole object, is past the format's 32-bit sizes. A limit of Go's, not a fault.
    TooLarge(String),
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Error::Malformed(cause) => write!(f, "not an archive of Go 1.26 objects: {cause}"),
            Error::Architecture(header) => write!(f, "cannot write objects for `{header}`"),
            Error::Duplicate(name) => write!(f, "symbol {name} is defined twice"),
            Error::MissingItab(name) => write!(f, "{name} must be defined in every object that uses it"),
            Error::TooLarge(name) => write!(f, "{name} is too large: the limit is {} bytes", format::MAX_SIZE),
        }
    }
}

impl std::error::Error for Error {}
