//! The SSA form, with its text form, verifier, interpreter and rule engine.
//!
//! Knows nothing of Go's types or of source positions: a value is a machine
//! scalar, and its place is a node of its declaration's tree.

mod alloc;
mod bits;
mod call;
mod clean;
mod cse;
mod data;
#[doc(hidden)]
pub mod debug;
mod dominators;
mod edit;
mod eval;
mod features;
mod function;
mod interpret;
mod lanes;
mod layout;
mod loops;
mod op;
mod rules;
mod runtime;
mod scratch;
mod symbol;
mod table;
mod text;
mod typing;
mod value;
mod verify;
mod watch;

pub use crate::edit::Handover;
pub use alloc::{Allocation, OnHeap};
pub use bits::known_zeros;
pub use call::{CallFlags, CallInfo, Leak, Param, Part, Signature};
pub use clean::{compact, eliminate_copies, remove_dead_code, remove_unreachable};
pub use cse::{Reach, merge_equal_values};
pub use data::{Data, DataFlags, DataReloc, DataRelocKind, Marker, Section};
pub use dominators::Dominators;
pub use eval::{evaluate, fold};
pub use features::{Features, Support, VectorUnit};
pub use function::{Block, BlockId, FuncFlags, Function, InlineFrame, Likely, Slot, SlotId, SlotKind};
pub use internment::Intern;
pub use interpret::{Interpreter, Stop};
pub use layout::Layout;
pub use loops::Loops;
pub use op::{AuxKind, BoundsKind, Op, OpFlags, OpInfo};
#[doc(hidden)]
pub use rules::checked;
pub use rules::{Dice, OpSet, Order, RuleError, RuleFile, RuleLoop, RuleName, RuleSet, Site, Verdict, Vocabulary};
pub use symbol::{Abi, Origin, Symbol, SymbolKind};
pub use table::{OpTable, pack_imm, unpack_imm};
pub use text::{ParseError, parse, print};
pub use value::{Args, Aux, Pos, Ty, Value, ValueId};
pub use verify::{VerifyError, verify};
#[doc(hidden)]
pub use watch::Watch;
