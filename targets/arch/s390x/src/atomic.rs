//! Atomic operations on four and eight bytes. Only a store needs a fence: each update is one itself.

use ingot_targets::{Emit, Inst};

use crate::emit::Emitter;
use crate::regs::MACHINE;
use crate::table;

pub(crate) fn operation(asm: &mut Emitter, inst: &Inst) {
    let (size, result, operands) = (inst.imm, inst.results[0], &inst.operands[..]);
    let place = MACHINE.at(operands[0].reg(), 0);
    let update = |asm: &mut Emitter, narrow, wide, value: usize| {
        asm.op(if size == 8 { wide } else { narrow }, result, &[place.into(), operands[value]]);
    };
    match inst.op {
        table::ReadInOrder => asm.load(size, result, place),
        table::WriteInOrder => {
            asm.store(size, operands[1].reg(), place);
            asm.effect(table::SYNC, &[]);
        }
        table::FetchThenAnd => update(asm, table::LAN, table::LANG, 1),
        table::FetchThenOr => update(asm, table::LAO, table::LAOG, 1),
        table::AddThenFetch => {
            update(asm, table::LAA, table::LAAG, 1);
            asm.op(table::ADD, result, &[result.into(), operands[1]]);
        }
        table::Exchange => {
            // A comparison that fails loads what it found.
            let again = asm.new_label();
            asm.load(size, result, place);
            asm.bind(again);
            update(asm, table::CS, table::CSG, 1);
            asm.branch_if(table::NE, again);
        }
        _ => {
            asm.copy(result, operands[1].reg());
            update(asm, table::CS, table::CSG, 2);
            asm.set(result, table::EQ);
        }
    }
}
