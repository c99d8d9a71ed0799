//! Clears and copies blocks of memory. Pieces may overlap, and a pointer is always written whole.

use ingot_ssa::Ty;
use ingot_targets::{Emit, Folded, Inst, Reg};

use crate::emit::{Emitter, int_of_size, load, store};
use crate::regs::{AX, CX, MACHINE, ZERO};
use crate::table;
use crate::x86::{self, cc};

/// The bytes that one trip of a loop handles.
const STRIDE: i64 = 64;
/// The prologue clears up to this many bytes without a loop.
const MOST_UNROLLED: i64 = 256;

/// Offsets and widths that cover `start..end`. The last piece reaches back over the others, or before `start`.
fn pieces(start: i64, end: i64) -> impl Iterator<Item = (i64, i64)> {
    let width = if end >= 16 { 16 } else { 1 << end.max(1).ilog2() };
    (start..end).step_by(width as usize).map(move |offset| {
        let width = width.min(((end - offset) as u64).next_power_of_two() as i64);
        (offset.min(end - width), width)
    })
}

fn clear(asm: &mut Emitter, to: Folded, start: i64, end: i64) {
    for (offset, width) in pieces(start, end) {
        match width {
            16 => asm.two(x86::MOVUPS, Ty::F64, ZERO, to.plus(offset)),
            _ => store(asm, int_of_size(width), 0.into(), to.plus(offset).into()),
        }
    }
}

fn copy(asm: &mut Emitter, to: Folded, from: Folded, start: i64, end: i64, temp: Reg) {
    for (offset, width) in pieces(start, end) {
        if end >= 16 {
            let offset = offset.min(end - 16);
            asm.two(x86::MOVUPS, Ty::F64, from.plus(offset), temp);
            asm.two(x86::MOVUPS, Ty::F64, temp, to.plus(offset));
        } else {
            load(asm, int_of_size(width), temp, from.plus(offset).into());
            store(asm, int_of_size(width), temp.into(), to.plus(offset).into());
        }
    }
}

/// Reads all pieces, and then writes them.
fn copy_at_once(asm: &mut Emitter, to: Folded, from: Folded, size: i64, temps: [Reg; 4]) {
    let pieces = || (0..size).step_by(16).zip(temps).map(|(offset, temp)| (offset, size - offset == 8, temp));
    for (offset, is_word, temp) in pieces() {
        match is_word {
            true => load(asm, Ty::F64, temp, from.plus(offset).into()),
            false => asm.two(x86::MOVUPS, Ty::F64, from.plus(offset.min(size - 16)), temp),
        }
    }
    for (offset, is_word, temp) in pieces() {
        match is_word {
            true => store(asm, Ty::F64, temp.into(), to.plus(offset).into()),
            false => asm.two(x86::MOVUPS, Ty::F64, temp, to.plus(offset.min(size - 16))),
        }
    }
}

/// Runs `body` on each whole stride, from the last down. It is given a way to index an address by the stride.
fn repeat(asm: &mut Emitter, size: i64, counter: Reg, body: impl FnOnce(&mut Emitter, &dyn Fn(Folded) -> Folded)) {
    let again = asm.new_label();
    asm.two(x86::MOV, Ty::I32, size - size % STRIDE, counter);
    asm.bind(again);
    body(asm, &|address| Folded { op: table::Idx1, regs: [address.regs[0], counter], ..address.plus(-STRIDE) });
    asm.two(x86::SUB, Ty::I32, STRIDE, counter);
    asm.jump_if(cc::NE, again);
}

/// `to` has no index. Beyond a few pieces, uses `counter` and the flags.
pub(crate) fn zero(asm: &mut Emitter, to: Folded, size: i64, counter: Reg) {
    if size <= MOST_UNROLLED {
        return clear(asm, to, 0, size);
    }
    clear(asm, to, size - size % STRIDE, size);
    repeat(asm, size, counter, |asm, indexed| clear(asm, indexed(to), 0, STRIDE));
}

fn repeat_words(asm: &mut Emitter, size: i64, op: ingot_ssa::Op) {
    let words = size / 8;
    asm.two(x86::MOV, if u32::try_from(words).is_ok() { Ty::I32 } else { Ty::I64 }, words, CX);
    asm.bare(x86::REP);
    asm.bare(op);
}

pub(crate) fn expand(asm: &mut Emitter, inst: &Inst) {
    let (size, [temp, counter, ..]) = (inst.imm, inst.results);
    let pointer = |index: usize| MACHINE.at(inst.operands[index].reg(), 0);
    // What whole words leave over lies just behind the pointers, once they have advanced.
    let last_piece = |index: usize| pointer(index).plus(size % 8 - 16);
    match inst.op {
        table::ZERO => clear(asm, inst.operands[0].folded(), 0, size),
        table::ZEROloop => zero(asm, pointer(0), size, temp),
        table::ZEROrep => {
            asm.two(x86::XOR, Ty::I32, AX, AX);
            repeat_words(asm, size, x86::STOSQ);
            if size % 8 != 0 {
                clear(asm, last_piece(0), 0, 16);
            }
        }
        table::MOVEheld => copy_at_once(asm, inst.operands[0].folded(), inst.operands[1].folded(), size, inst.results),
        table::MOVEloop => {
            copy(asm, pointer(0), pointer(1), size - size % STRIDE, size, temp);
            repeat(asm, size, counter, |asm, at| copy(asm, at(pointer(0)), at(pointer(1)), 0, STRIDE, temp));
        }
        table::MOVErep => {
            repeat_words(asm, size, x86::MOVSQ);
            if size % 8 != 0 {
                copy(asm, last_piece(0), last_piece(1), 0, 16, temp);
            }
        }
        _ => copy(asm, inst.operands[0].folded(), inst.operands[1].folded(), 0, size, temp),
    }
}
