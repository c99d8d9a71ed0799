//! The SSA form, with its text form, verifier, interpreter and rule engine.
//!
//! Knows nothing of Go's types or of source positions: a value is a machine
//! scalar, and its place is a node of its declaration's tree.

mod alloc;
mod call;
mod data;
mod function;
mod layout;
mod op;
mod symbol;
mod value;

pub use alloc::{Allocation, OnHeap};
pub use call::{CallFlags, CallInfo, Leak, Param, Part, Signature};
pub use data::{Data, DataFlags, DataReloc, DataRelocKind, Marker, Section};
pub use function::{Block, BlockId, FuncFlags, Function, InlineFrame, Likely, Slot, SlotId, SlotKind};
pub use internment::Intern;
pub use layout::Layout;
pub use op::{AuxKind, BoundsKind, Op, OpFlags, OpInfo};
pub use symbol::{Abi, Origin, Symbol, SymbolKind};
pub use value::{Args, Aux, Pos, Ty, Value, ValueId};
