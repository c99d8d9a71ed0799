//! Clears and copies blocks of memory of a known size, up to 256 bytes at a time.
//!
//! Other processors see each aligned word of such a step change at once, as the collector needs.

use ingot_ssa::Op;
use ingot_targets::{Emit, Folded, Operand, Reg};

use crate::emit::{Emitter, is_short};
use crate::regs::{BASE, MACHINE, TMP};
use crate::table;

const STEP: i64 = 256;
/// The largest block that is handled without a loop.
const MAX_UNROLLED: i64 = 4 * STEP;

pub(crate) fn clear(asm: &mut Emitter, to: Folded, size: i64) {
    match size {
        1 | 2 | 4 | 8 => asm.store_constant(size, 0, to),
        _ => in_steps(asm, table::CLEAR, [(to, BASE)], size),
    }
}

pub(crate) fn copy(asm: &mut Emitter, to: Folded, from: Folded, size: i64, spare: Reg) {
    // A far address is computed through `BASE`, so that is filled last.
    in_steps(asm, table::MVC, [(to, spare), (from, BASE)], size);
}

/// Each side is an address, and a register that may hold it.
fn in_steps<const N: usize>(asm: &mut Emitter, op: Op, sides: [(Folded, Reg); N], mut size: i64) {
    let places = sides.map(|(address, spare)| {
        if size <= MAX_UNROLLED && is_short(address) && is_short(address.plus(size)) {
            return address;
        }
        asm.address(spare, address);
        MACHINE.at(spare, 0)
    });
    let step = |asm: &mut Emitter, offset: i64, size: i64| {
        asm.op_imm(op, size, Reg::NONE, &places.map(|place| Operand::from(place.plus(offset))));
    };
    if size > MAX_UNROLLED {
        // Some bytes are always left, so that a cursor never points past its object.
        let (turns, again) = ((size - 1) / STEP, asm.new_label());
        asm.constant(TMP, turns);
        asm.bind(again);
        step(asm, 0, STEP);
        places.into_iter().for_each(|place| asm.address(place.regs[0], place.plus(STEP)));
        asm.effect(table::BRCTG, &[TMP.into(), again.into()]);
        size -= turns * STEP;
    }
    (0..size).step_by(STEP as usize).for_each(|offset| step(asm, offset, STEP.min(size - offset)));
}
