//! A function in SSA form.
//!
//! Invariants, which the verifier checks:
//! - A block lists its values in an order in which they can run: phis first, one terminator last, operands before uses.
//! - That order has meaning. Nothing that can fault or reads memory may move above a check, and checks and
//!   stores keep their order.
//! - One memory state is current at each point, and a value that takes memory takes that one.
//! - A phi's arguments follow the order of its block's predecessors.
//! - A `Pick` stands in the block of the value that it reads.

use std::ops::{Index, IndexMut};

use bitflags::bitflags;
use internment::Intern;
use smallvec::SmallVec;

use crate::{Args, Aux, Layout, Marker, Op, Pos, RuleName, Signature, Symbol, Ty, Value, ValueId};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Debug)]
pub struct BlockId(pub u32);

impl BlockId {
    pub const ENTRY: BlockId = BlockId(0);

    pub fn index(self) -> usize {
        self.0 as usize
    }
}

/// Which way an `If` usually goes.
#[derive(Clone, Copy, PartialEq, Eq, Debug, Default)]
pub enum Likely {
    #[default]
    Unknown,
    First,
    Second,
}

#[derive(Clone, PartialEq, Eq, Debug, Default)]
pub struct Block {
    pub values: Vec<ValueId>,
    /// A block appears once per edge. The n-th edge from `a` to `b` is the n-th `a` among `b`'s predecessors.
    pub preds: SmallVec<[BlockId; 4]>,
    pub succs: SmallVec<[BlockId; 4]>,
    pub likely: Likely,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Debug)]
pub struct SlotId(pub u32);

impl SlotId {
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum SlotKind {
    /// Undefined until written. A `SlotDef` starts each of its lifetimes.
    Local,
    /// Read after a recovered panic, or by a debugger: zeroed on entry by the back end, always live, and never moved to
    /// registers.
    Pinned,
    /// The parameter with this index, which travels by address. The function may write to it.
    Param(u16),
    /// The result with this index, which travels by address. Undefined until written, like a local.
    Result(u16),
}

/// Addressable memory in the frame.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub struct Slot {
    pub layout: Intern<Layout>,
    pub kind: SlotKind,
    /// The variable's name, for listings; empty for a temporary.
    pub name: &'static str,
}

/// One inlined call.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub struct InlineFrame {
    pub callee: Symbol,
    /// The callee's flags; the inline tree needs to know wrappers.
    pub flags: FuncFlags,
    pub call: Pos,
}

bitflags! {
    #[derive(Clone, Copy, PartialEq, Eq, Hash, Debug, Default)]
    pub struct FuncFlags: u16 {
        /// `go:nosplit`: no stack check.
        const NO_SPLIT = 1;
        /// Never inlined: it is marked so, or it defers, recovers, starts a goroutine or looks at its caller.
        const NO_INLINE = 1 << 1;
        /// Generated; tracebacks and `recover` look through it.
        const WRAPPER = 1 << 2;
        /// Bridges the two ABIs.
        const ABI_WRAPPER = 1 << 3;
        /// Several objects may define it.
        const DUPLICATE_OK = 1 << 4;
        /// Entered with a closure in the context register.
        const NEEDS_CONTEXT = 1 << 5;
        /// Runs once, as part of a package's initialization.
        const PACKAGE_INIT = 1 << 6;
        /// The body of a function literal or of a range over a function.
        const LITERAL = 1 << 7;
        /// Its accesses to single bytes will become one, so inlining it costs no more than an operator.
        const ONE_ACCESS = 1 << 8;
        /// Its loops stay scalar, and so do those that are inlined into it.
        const NO_VECTORS = 1 << 9;
        /// It makes pointers with package `unsafe`, so an access without a bounds check may lie outside any object.
        const RAW_POINTERS = 1 << 10;
        /// Part of Go's runtime. It is never preempted by a signal, and no pass adds a call or a vector to it.
        const RUNTIME = 1 << 11;
        /// `go:systemstack`: its stack check fails on any goroutine's stack.
        const SYSTEM_STACK = 1 << 12;
        /// `go:nowritebarrier`: it is an error for it to need a write barrier.
        const NO_BARRIER = 1 << 13;
        /// `go:nowritebarrierrec`: the same holds for all that it calls.
        const NO_BARRIER_BELOW = 1 << 14;
        /// `go:yeswritebarrierrec`: no caller's `NO_BARRIER_BELOW` holds for it, or for what it calls.
        const ALLOWS_BARRIERS = 1 << 15;
    }
}

#[derive(Clone, PartialEq, Eq, Debug)]
pub struct Function {
    /// Its kind gives the function's ABI.
    pub symbol: Symbol,
    pub signature: Intern<Signature>,
    pub flags: FuncFlags,
    /// Where the function starts; the prologue's place.
    pub pos: Pos,
    /// Includes values that no block lists any more.
    pub values: Vec<Value>,
    pub blocks: Vec<Block>,
    pub slots: Vec<Slot>,
    /// A frame comes after the one that its call stands in.
    pub inlined: Vec<InlineFrame>,
    pub markers: Vec<Marker>,
    /// The rules that made each value, in the order in which they fired, and notes of the variables that hold it.
    pub fired: Vec<(ValueId, RuleName)>,
}

impl Function {
    /// A function with an empty entry block.
    pub fn new(symbol: Symbol, signature: Intern<Signature>, pos: Pos) -> Self {
        Self {
            symbol,
            signature,
            flags: FuncFlags::empty(),
            pos,
            values: Vec::new(),
            blocks: vec![Block::default()],
            slots: Vec::new(),
            inlined: Vec::new(),
            markers: Vec::new(),
            fired: Vec::new(),
        }
    }

    pub fn add_block(&mut self) -> BlockId {
        self.blocks.push(Block::default());
        BlockId(self.blocks.len() as u32 - 1)
    }

    pub fn add_edge(&mut self, from: BlockId, to: BlockId) {
        self[from].succs.push(to);
        self[to].preds.push(from);
    }

    pub fn add_slot(&mut self, slot: Slot) -> SlotId {
        self.slots.push(slot);
        SlotId(self.slots.len() as u32 - 1)
    }

    /// As `clone`, with room for the values that passes will add, and quicker.
    #[doc(hidden)]
    pub fn working_copy(&self) -> Self {
        let mut values = Vec::with_capacity(self.values.len() * 3 / 2);
        values.extend(self.values.iter().map(|value| Value { args: Args::from_slice(&value.args), ..*value }));
        let block = |Block { values, preds, succs, likely }: &Block| Block {
            values: values.clone(),
            preds: SmallVec::from_slice(preds),
            succs: SmallVec::from_slice(succs),
            likely: *likely,
        };
        Self {
            values,
            blocks: self.blocks.iter().map(block).collect(),
            slots: self.slots.clone(),
            inlined: self.inlined.clone(),
            markers: self.markers.clone(),
            fired: self.fired.clone(),
            ..*self
        }
    }

    /// Makes a value that belongs to `block` but is not yet listed in it.
    pub fn create(&mut self, block: BlockId, pos: Pos, op: Op, ty: Ty, args: &[ValueId]) -> ValueId {
        self.values.push(Value { op, ty, block, pos, args: Args::from_slice(args), imm: 0, aux: Aux::None });
        ValueId(self.values.len() as u32 - 1)
    }

    /// Makes a value at the end of `block`.
    pub fn append(&mut self, block: BlockId, pos: Pos, op: Op, ty: Ty, args: &[ValueId]) -> ValueId {
        let value = self.create(block, pos, op, ty, args);
        // Most blocks never need more, and each step on the way would be a copy.
        if self[block].values.capacity() == 0 {
            self[block].values.reserve_exact(8);
        }
        self[block].values.push(value);
        value
    }

    pub fn block_ids(&self) -> impl DoubleEndedIterator<Item = BlockId> + ExactSizeIterator + use<> {
        (0..self.blocks.len() as u32).map(BlockId)
    }
}

macro_rules! index_by {
    ($id:ty => $field:ident: $item:ty) => {
        impl Index<$id> for Function {
            type Output = $item;

            #[inline]
            fn index(&self, id: $id) -> &$item {
                &self.$field[id.index()]
            }
        }

        impl IndexMut<$id> for Function {
            #[inline]
            fn index_mut(&mut self, id: $id) -> &mut $item {
                &mut self.$field[id.index()]
            }
        }
    };
}

index_by!(ValueId => values: Value);
index_by!(BlockId => blocks: Block);
index_by!(SlotId => slots: Slot);
