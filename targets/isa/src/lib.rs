//! The instruction sets, as tables of operand forms. The assembler and the compiler both write lines, which are a
//! mnemonic and operands in Go's order, and get their bytes and their text from here.
//!
//! Invariant: neither of them has an opcode of its own.
//!
//! Knows nothing of functions, or of what takes several instructions.

pub mod amd64;
pub mod arm64;
pub mod loong64;
pub mod mips;
mod operand;
pub mod ppc64;
mod registers;
pub mod riscv64;
pub mod s390x;
mod table;
mod text;

pub use operand::{Address, Base, Label, Modified, Offset, Operand, Register, ScalableAddress, Scope, Symbol, general};
pub use registers::Registers;
pub use table::{Table, Word};
pub use text::{Mnemonic, joined};
