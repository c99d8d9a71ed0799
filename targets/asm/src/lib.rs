//! An assembler for Go's syntax.
//!
//! [`parse`] preprocesses a file and cuts it into [`Text`]s and data. [`assemble`] encodes one `Text`, and [`object`]
//! puts a file's code and data into an object of Go's format.
//!
//! Invariant: neither a `Text` nor its [`Code`] holds a position, so moving a function encodes nothing again.
//!
//! Knows nothing of files or salsa: the caller finds what a file includes.

mod amd64;
mod arm64;
mod code;
mod dialect;
mod emitter;
mod loong64;
mod mips;
mod object;
mod operand;
mod ppc64;
mod riscv64;
mod s390x;
mod syntax;
mod table;
mod text;

pub use code::{Code, Row};
pub use dialect::Dialect;
pub use emitter::assemble;
pub use ingot_isa::{Scope, Symbol};
pub use object::object;
pub use syntax::{Error, File, Function, Options, Origin, Source, SymbolUse, builtin_header, parse};
pub use text::Text;
