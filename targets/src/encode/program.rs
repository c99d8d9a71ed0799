//! A function as one list of instructions over variables, which is what the register allocator works on.
//!
//! Each block starts with a head that defines its phis (in the entry block, the parameters), and a jump uses
//! the values that it hands to them. A place in the function is an index into the list.

use std::ops::Range;

use ingot_ssa::{Op, Pos, SlotId, Symbol, Ty, ValueId};
use smallvec::SmallVec;

use crate::{Reg, RegSet, Traits};

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub(super) struct Var(pub u32);

impl Var {
    pub(super) const NONE: Var = Var(u32::MAX);

    pub(super) fn index(self) -> usize {
        self.0 as usize
    }
}

/// Where a variable comes from when it is in no register.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub(super) enum Home {
    Spill,
    /// At this offset in the argument area.
    Argument(u32),
    Const(i64),
    Symbol(Symbol, i64),
    Slot(SlotId, i64),
}

#[derive(Clone, Copy)]
pub(super) struct VarInfo {
    pub ty: Ty,
    pub home: Home,
}

impl VarInfo {
    /// Whether it is made again wherever it is needed. Such a variable has no definition and no liveness.
    pub(super) fn is_remade(&self) -> bool {
        !matches!(self.home, Home::Spill | Home::Argument(_))
    }

    /// The type that it has in memory. Integers are spilled whole, so that their upper bits survive.
    pub(super) fn stored_ty(&self) -> Ty {
        if self.home == Home::Spill && !self.ty.in_float_register() { Ty::I64 } else { self.ty }
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub(super) enum Need {
    Reg,
    /// A register that the instruction overwrites.
    Destroyed,
    RegOrMemory,
    Anywhere,
}

#[derive(Clone, Copy)]
pub(super) struct Use {
    pub var: Var,
    pub allowed: RegSet,
    pub need: Need,
    /// The variable is dead after this instruction; one that is remade has no more uses in this block.
    pub is_last: bool,
    /// Set by the allocator. [`Reg::NONE`] for the variable's home.
    pub reg: Reg,
}

#[derive(Clone, Copy)]
pub(super) struct Def {
    /// [`Var::NONE`] for a temporary, or a result that nothing reads.
    pub var: Var,
    pub allowed: RegSet,
    pub is_temp: bool,
    /// Set by the allocator. [`Reg::NONE`] for a phi or a parameter that starts in memory.
    pub reg: Reg,
}

/// The first input of a folded operand.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Base {
    /// The next of the instruction's uses, if the operand has inputs at all.
    Use,
    Slot(SlotId),
    Symbol(Symbol),
}

/// How to make one operand from the instruction's uses, which are taken in order.
#[derive(Clone, Copy)]
pub(super) enum Shape {
    Use,
    Imm(i64),
    Folded { op: Op, imm: i64, base: Base, uses: u8, is_address: bool },
}

/// The operation of a node that has been dropped.
pub(super) const DROPPED: Op = Op::EntryMemory;

#[derive(Clone)]
pub(super) struct Node {
    /// A target's operation, or a generic one that selection leaves alone. `Phi` is a block's head.
    pub op: Op,
    pub traits: Traits,
    pub value: ValueId,
    pub pos: Pos,
    pub ty: Ty,
    pub from: Ty,
    pub imm: i64,
    pub shapes: Range<u32>,
    pub uses: Range<u32>,
    pub defs: Range<u32>,
    pub clobbers: RegSet,
    pub is_call: bool,
    /// It writes memory, or may panic.
    pub has_effect: bool,
    pub reads_flags: bool,
    pub writes_flags: bool,
    /// The flags must survive whatever is put just before it.
    pub flags_live: bool,
}

impl Node {
    pub(super) fn has(&self, traits: Traits) -> bool {
        self.traits.intersects(traits)
    }

    pub(super) fn drop(&mut self) {
        (self.op, self.traits, self.has_effect, self.writes_flags) = (DROPPED, Traits::empty(), false, false);
        (self.shapes, self.uses, self.defs, self.clobbers) = (0..0, 0..0, 0..0, RegSet::EMPTY);
    }
}

/// Blocks are numbered in the allocator's order.
pub(super) struct Block {
    pub nodes: Range<u32>,
    pub preds: SmallVec<[u32; 4]>,
    pub succs: SmallVec<[u32; 4]>,
    pub frequency: f32,
    pub is_cold: bool,
    /// The header of the innermost loop.
    pub header: Option<u32>,
    /// For a header: the header of the loop around, and the block after the loop's last.
    pub outer: Option<u32>,
    pub loop_end: u32,
}

#[derive(Default)]
pub(super) struct Program {
    pub vars: Vec<VarInfo>,
    pub blocks: Vec<Block>,
    pub nodes: Vec<Node>,
    pub shapes: Vec<Shape>,
    pub uses: Vec<Use>,
    pub defs: Vec<Def>,
    /// The size of the widest vector among the variables, or 0.
    pub vector_size: u32,
    /// By value: the one that has the same bits and stands in for it, and the variable of such a one.
    pub sources: Vec<ValueId>,
    pub var_of: Vec<Var>,
}

pub(super) fn span(range: &Range<u32>) -> Range<usize> {
    range.start as usize..range.end as usize
}

impl Program {
    pub(super) fn var(&self, var: Var) -> &VarInfo {
        &self.vars[var.index()]
    }

    pub(super) fn shapes_of(&self, node: &Node) -> &[Shape] {
        &self.shapes[span(&node.shapes)]
    }

    pub(super) fn uses_of(&self, node: &Node) -> &[Use] {
        &self.uses[span(&node.uses)]
    }

    pub(super) fn defs_of(&self, node: &Node) -> &[Def] {
        &self.defs[span(&node.defs)]
    }

    pub(super) fn head(&self, block: usize) -> &Node {
        &self.nodes[self.blocks[block].nodes.start as usize]
    }

    pub(super) fn terminator(&self, block: usize) -> &Node {
        &self.nodes[self.blocks[block].nodes.end as usize - 1]
    }

    /// The places within the loop with this header.
    pub(super) fn loop_nodes(&self, header: u32) -> Range<u32> {
        let header = &self.blocks[header as usize];
        header.nodes.start..self.blocks[header.loop_end as usize - 1].nodes.end
    }
}
