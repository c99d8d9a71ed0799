//! Finds the instructions for a rotation and a mask. Each of the four that the hardware has fixes one end of the mask.

use ingot_ssa::{Op, Ty};
use ingot_targets::{Emit, Inst, Operand, Reg, Rotation};

use crate::emit::Emitter;
use crate::table;

/// A row, and its operands after the value.
struct Step {
    op: Op,
    count: i64,
    ends: [Option<i64>; 2],
}

/// The one instruction that does it, if there is any. Where several would, it is the one that Go's listings show.
fn single(rotation: Rotation, is_narrow: bool) -> Option<Step> {
    let Rotation { count, mask } = rotation;
    let ((first, last), start) = (rotation.ends(), rotation.start());
    let wide = |op, end| Some(Step { op, count: count.into(), ends: [Some(end), None] });
    let is_within_word = (mask | mask.rotate_right(count)) >> 32 == 0;
    let word =
        || Some(Step { op: table::RLWNM, count: (count % 32).into(), ends: [first, last].map(|n| Some(n - 32)) });
    match () {
        () if first > last => None,
        () if count == 0 && matches!(mask, 0xff | 0xffff) => word(),
        () if count == 0 && mask == 0xffff_ffff => wide(table::RLDIC, first),
        () if count == 0 && last == 63 => wide(table::RLDICL, first),
        () if is_within_word && (is_narrow || count != start || count == 0) => word(),
        () if last == 63 => wide(table::RLDICL, first),
        () if first == 0 => wide(table::RLDICR, last),
        () if count == start => wide(table::RLDIC, first),
        () => None,
    }
}

pub(crate) fn is_single(packed: i64) -> bool {
    let rotation = Rotation::unpack(packed);
    rotation.mask == 0 || single(rotation, false).is_some()
}

impl Emitter<'_> {
    pub(crate) fn rotated(&mut self, ty: Ty, to: Reg, from: Reg, rotation: Rotation) {
        if rotation.mask == 0 {
            return self.constant(to, 0);
        }
        if let Some(Step { op, count, ends }) = single(rotation, ty.size() < 8) {
            let mut inst = Inst::new(op, ty, &[from.into(), count.into()]).with_result(to);
            inst.operands.extend(ends.into_iter().flatten().map(Operand::Imm));
            return self.inst(inst);
        }
        // The run goes to the bottom, where any mask is at hand, and from there to its place.
        let (start, mask) = (rotation.start(), rotation.mask.rotate_right(rotation.start()));
        self.rotated(Ty::I64, to, from, Rotation { count: (rotation.count + 64 - start) % 64, mask });
        self.rotated(Ty::I64, to, to, Rotation { count: start, mask: u64::MAX });
    }

    /// Rotates the low half of a register. `mask` is one run of its 32 bits, which may wrap around.
    pub(crate) fn rotated_word(&mut self, to: Reg, from: Reg, count: Operand, mask: u32) {
        let (first, last) = match (mask & !mask.rotate_right(1), mask & !mask.rotate_left(1)) {
            (0, _) => (0, 31),
            (top, bottom) => (top.leading_zeros(), bottom.leading_zeros()),
        };
        let count = if let Operand::Imm(count) = count { (count & 31).into() } else { count };
        self.op(table::RLWNM, to, &[from.into(), count, i64::from(first).into(), i64::from(last).into()]);
    }
}
