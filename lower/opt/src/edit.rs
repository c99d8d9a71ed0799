//! Makes values in the middle of a block, while a pass lists the block anew.

use ingot_ssa::{Aux, BlockId, Function, Intern, Layout, Op, OpTable, Pos, SlotId, Ty, ValueId, remove_dead_code};

/// Appends values to a block, at one source position.
pub(crate) struct Cursor<'a> {
    pub func: &'a mut Function,
    pub block: BlockId,
    pub pos: Pos,
}

impl Cursor<'_> {
    pub(crate) fn value(&mut self, op: Op, ty: Ty, args: &[ValueId]) -> ValueId {
        self.func.append(self.block, self.pos, op, ty, args)
    }

    pub(crate) fn value_with(&mut self, op: Op, ty: Ty, args: &[ValueId], imm: i64, aux: Aux) -> ValueId {
        let value = self.value(op, ty, args);
        (self.func[value].imm, self.func[value].aux) = (imm, aux);
        value
    }

    pub(crate) fn constant(&mut self, ty: Ty, bits: i64) -> ValueId {
        self.value_with(Op::Const, ty, &[], ty.normalize(bits), Aux::None)
    }

    pub(crate) fn offset(&mut self, address: ValueId, offset: i64) -> ValueId {
        if offset == 0 {
            address
        } else {
            self.value_with(Op::OffPtr, self.func[address].ty, &[address], offset, Aux::None)
        }
    }

    pub(crate) fn slot_address(&mut self, slot: SlotId) -> ValueId {
        self.value_with(Op::SlotAddr, Ty::Ptr, &[], 0, Aux::Slot(slot))
    }

    pub(crate) fn load(&mut self, ty: Ty, address: ValueId, offset: i64, memory: ValueId) -> ValueId {
        let address = self.offset(address, offset);
        self.value(Op::Load, ty, &[address, memory])
    }

    pub(crate) fn store(&mut self, address: ValueId, offset: i64, value: ValueId, memory: ValueId) -> ValueId {
        let address = self.offset(address, offset);
        self.value(Op::Store, Ty::Mem, &[address, value, memory])
    }

    pub(crate) fn define_slot(&mut self, slot: SlotId, memory: ValueId) -> ValueId {
        self.value_with(Op::SlotDef, Ty::Mem, &[memory], 0, Aux::Slot(slot))
    }

    /// A `Move` or a `Zero`.
    pub(crate) fn bulk(&mut self, op: Op, layout: Intern<Layout>, args: &[ValueId]) -> ValueId {
        self.value_with(op, Ty::Mem, args, 0, Aux::Layout(layout))
    }
}

/// Lists `block` anew. For each value, `visit` may first append others, and says whether the value stays.
pub(crate) fn relist(func: &mut Function, block: BlockId, mut visit: impl FnMut(&mut Cursor, ValueId) -> bool) {
    let room = Vec::with_capacity(func[block].values.len());
    for value in std::mem::replace(&mut func[block].values, room) {
        let pos = func[value].pos;
        if visit(&mut Cursor { func, block, pos }, value) {
            func[block].values.push(value);
        }
    }
}

/// The memory state that a value takes.
pub(crate) fn memory_of(func: &Function, value: ValueId) -> ValueId {
    func.arg(value, func[value].args.len() - 1)
}

pub(crate) fn holds(func: &Function, wanted: impl Fn(Op) -> bool) -> bool {
    func.listed().any(|value| wanted(func[value].op))
}

pub(crate) fn sweep(func: &mut Function) {
    remove_dead_code(func, OpTable::GENERIC);
}
