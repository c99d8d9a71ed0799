//! The back end that all targets share: from optimized SSA to bytes and the runtime's tables.
//!
//! Knows nothing of Go's types, of lines, or of any one instruction set: a [`Target`] supplies that.

mod abi;
mod asm;
mod code;
mod encode;
mod funcdata;
mod inst;
mod reg;
mod select;
mod stage;
mod table;
mod target;

pub use asm::{Asm, Encoder};
pub use code::{Code, Instruction, JumpTable, PcTable, PcTables, Reloc, RelocKind, StackObject};
pub use encode::encode;
pub use funcdata::{AssemblyFuncdata, assembly_funcdata};
pub use ingot_ssa::Op;
pub use inst::{Folded, Inst, Label, Operand};
pub use reg::{Reg, RegSet};
pub use select::{Selected, Selector, select};
pub use stage::{Fault, Options};
pub use table::{Accepts, FIRST_TARGET_OP, Input, InstDef, Traits, WHEN};
pub use target::{Frame, FrameShape, Machine, StackCheck, Target};
