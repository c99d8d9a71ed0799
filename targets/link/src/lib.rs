//! Go object files and the linker.
//!
//! [`Object`] writes a package's code and data as an archive that `go tool link` accepts. [`Archive`] reads from
//! gc's archives the few facts that such an archive must agree with. [`link`] makes an executable of both kinds.
//!
//! Invariant: output follows from the input and its order alone.
//!
//! Knows nothing of files or processes; it takes bytes and gives bytes.

mod arch;
mod archive;
#[doc(hidden)]
pub mod bare;
mod data;
#[doc(hidden)]
pub mod described;
mod dwarf;
mod format;
mod function;
mod linker;
mod object;
mod order;
mod piece;
mod read;
mod runtime_check;
mod tables;
mod unit;
mod write;

use std::fmt;

pub use archive::Member;
pub use function::SourceMap;
pub use linker::{Library, Settings, link};
pub use object::{Fingerprint, Import, ItabHash, Object, Package};
pub use read::{Archive, Definition};
pub use runtime_check::check_runtime;

/// The linker as ingot's own builds use it: on single functions and data, and again and again. It is no stable interface.
#[doc(hidden)]
pub mod resident {
    pub use crate::dwarf::Debugging;
    pub use crate::linker::host::{Export, HostImport, Hosting, defined_symbols};
    pub use crate::linker::{Group, Linked, Linker};
    pub use crate::piece::{Home, Line, Lines, Piece, Platform};
    pub use crate::unit::Key;
}

/// Why an archive cannot be read, written or linked.
#[derive(Clone, PartialEq, Eq, Debug)]
pub enum Error {
    /// The bytes are not an archive of Go objects.
    Malformed(&'static str),
    /// The header line names an architecture whose tables are not known here.
    Architecture(String),
    /// Two definitions of a symbol that may have only one.
    Duplicate(String),
    /// An itab that gc also defines is used in an object that does not define it.
    MissingItab(String),
    /// A symbol, or the whole object, is past the format's 32-bit sizes. A limit of Go's, not a fault.
    TooLarge(String),
    /// A live symbol refers to one that nothing defines.
    Undefined { name: String, user: String },
    /// Two archives were not built for each other.
    Mismatch { package: String, other: String },
    /// A symbol's relocation is of an unknown kind, or cannot reach its target.
    Relocation { user: String, kind: u16 },
    /// `-X` names a variable of another type.
    NotAString(String),
    /// These functions, each calling the next, need more stack than is sure to be there without a check.
    NoSplitOverflow { limit: u32, chain: Vec<String> },
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Error::Malformed(cause) => write!(f, "not an archive of Go objects: {cause}"),
            Error::Architecture(header) => write!(f, "cannot write objects for `{header}`"),
            Error::Duplicate(name) => write!(f, "symbol {name} is defined twice"),
            Error::MissingItab(name) => write!(f, "{name} must be defined in every object that uses it"),
            Error::TooLarge(name) => write!(f, "{name} is too large: the limit is {} bytes", format::MAX_SIZE),
            Error::Undefined { name, user } => write!(f, "{user} refers to {name}, which nothing defines"),
            Error::Mismatch { package, other } => {
                write!(f, "package {package} was built for another target, Go release or build of {other}")
            }
            Error::Relocation { user, kind } => write!(f, "cannot apply a relocation of kind {kind} in {user}"),
            Error::NotAString(name) => write!(f, "cannot set {name} with -X: it is not a variable of type string"),
            Error::NoSplitOverflow { limit, chain } => {
                write!(f, "nosplit stack over {limit} byte limit: {}", chain.join(" calls "))
            }
        }
    }
}

impl std::error::Error for Error {}
