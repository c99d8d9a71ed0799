//! Replaces values by short sequences, one block at a time.

use ingot_ssa::{Aux, BlockId, Function, Op, Pos, SlotId, Ty, Value, ValueId};

/// Builds a block's new list of values.
pub(super) struct Cursor<'a> {
    pub func: &'a mut Function,
    block: BlockId,
    pub pos: Pos,
    listed: Vec<ValueId>,
}

impl<'a> Cursor<'a> {
    /// Also gives the block's old list.
    pub(super) fn open(func: &'a mut Function, block: BlockId) -> (Self, Vec<ValueId>) {
        let old = std::mem::take(&mut func[block].values);
        (Self { func, block, pos: Pos::default(), listed: Vec::with_capacity(old.len() + 4) }, old)
    }

    pub(super) fn close(self) {
        self.func[self.block].values = self.listed;
    }

    pub(super) fn keep(&mut self, value: ValueId) {
        self.listed.push(value);
    }

    pub(super) fn add(&mut self, op: Op, ty: Ty, args: &[ValueId]) -> ValueId {
        self.add_with(op, ty, args, 0, Aux::None)
    }

    pub(super) fn add_with(&mut self, op: Op, ty: Ty, args: &[ValueId], imm: i64, aux: Aux) -> ValueId {
        self.add_value(Value { op, ty, block: self.block, pos: self.pos, args: args.into(), imm, aux })
    }

    pub(super) fn add_value(&mut self, value: Value) -> ValueId {
        let id = ValueId(self.func.values.len() as u32);
        self.func.values.push(Value { block: self.block, ..value });
        self.keep(id);
        id
    }

    pub(super) fn slot_address(&mut self, slot: SlotId, offset: i64) -> ValueId {
        self.add_with(Op::SlotAddr, Ty::Ptr, &[], offset, Aux::Slot(slot))
    }

    /// Lists `value` as a copy of `with`.
    pub(super) fn forward(&mut self, value: ValueId, with: ValueId) {
        self.func.replace(value, with);
        self.keep(value);
    }
}

/// Calls `replace` on each value that is `wanted`. It must list the value if that is to stay.
pub(super) fn rewrite(
    func: &mut Function,
    wanted: impl Fn(&Value) -> bool,
    mut replace: impl FnMut(&mut Cursor, ValueId),
) {
    for block in func.block_ids() {
        if !func[block].values.iter().any(|&value| wanted(&func[value])) {
            continue;
        }
        let (mut cursor, old) = Cursor::open(func, block);
        for value in old {
            if wanted(&cursor.func[value]) {
                cursor.pos = cursor.func[value].pos;
                replace(&mut cursor, value);
            } else {
                cursor.keep(value);
            }
        }
        cursor.close();
    }
}

/// An address as a base and a constant that fits any target's addresses. A slot's or a symbol's own offset is not counted.
pub(super) fn split_address(func: &Function, address: ValueId) -> (ValueId, i64) {
    let (mut base, mut offset) = (func.resolve(address), 0i64);
    while func[base].op == Op::OffPtr && offset.saturating_add(func[base].imm).unsigned_abs() < 1 << 30 {
        offset += func[base].imm;
        base = func.arg(base, 0);
    }
    (base, offset)
}

/// The slot and the offset in it, if the address is a constant one in the frame.
pub(super) fn slot_place(func: &Function, address: ValueId) -> Option<(SlotId, i64)> {
    let (base, offset) = split_address(func, address);
    match func[base] {
        Value { op: Op::SlotAddr, aux: Aux::Slot(slot), imm, .. } => Some((slot, imm + offset)),
        _ => None,
    }
}

pub(super) fn is_in_frame(func: &Function, address: ValueId) -> bool {
    let mut base = func.resolve(address);
    while matches!(func[base].op, Op::OffPtr | Op::AddPtr) {
        base = func.arg(base, 0);
    }
    func[base].op == Op::SlotAddr
}
