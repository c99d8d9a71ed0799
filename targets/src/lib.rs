//! The back end that all targets share: from optimized SSA to bytes and the runtime's tables.
//!
//! Knows nothing of Go's types, of lines, or of any one instruction set: a [`Target`] supplies that.

mod abi;
mod asm;
pub mod block;
mod code;
mod emit;
mod encode;
mod family;
mod funcdata;
mod inst;
mod lines;
mod neighbours;
mod reg;
mod rotation;
pub mod rows;
mod select;
pub mod spelling;
mod stage;
mod table;
mod target;

pub use asm::{Asm, Encoder};
#[doc(hidden)]
pub use code::debug;
pub use code::{Code, Instruction, JumpTable, PcTable, PcTables, Reloc, RelocKind, StackObject};
pub use emit::{CheckStack, Emit};
#[doc(hidden)]
pub use encode::{Annotated, Note, Role, annotate, encode_for_debugger, register_name};
pub use encode::{Spill, Trace, encode, trace};
pub use family::{Family, Variant};
pub use funcdata::{AssemblyFuncdata, assembly_funcdata};
pub use ingot_ssa::Op;
pub use inst::{Folded, Inst, Label, Operand};
pub use lines::{Lines, Notation, Written};
pub use neighbours::follows;
pub use reg::{Reg, RegSet};
pub use rotation::Rotation;
#[doc(hidden)]
pub use select::BarrierFacts;
pub use select::{PORTABLE_RULES, Selected, Selector, select};
pub use stage::{Fault, Options};
pub use table::{Accepts, Definitions, FIRST_TARGET_OP, Input, InstDef, Traits, WHEN};
pub use target::{Frame, FrameShape, Machine, STACK_GUARD, StackCheck, Target, barrier_flag};
