//! Turns an allocated operation into the instructions that do it.

use ingot_flagless::table::{EQ, NE};
use ingot_flagless::{Emitter, ZERO};
use ingot_ssa::Ty;
use ingot_targets::{Inst, Reg};

use crate::regs::TEMP;
use crate::table;

/// Hints of `DBAR`: later accesses wait for earlier loads; later stores wait for earlier accesses.
const ACQUIRE: i64 = 0x14;
const RELEASE: i64 = 0x12;

pub(crate) fn operation(emit: &mut Emitter, inst: Inst) {
    let (size, result, operands) = (inst.imm, inst.results[0], &inst.operands[..]);
    let barrier = |emit: &mut Emitter, hint| emit.op_imm(table::DBAR, hint, Reg::NONE, &[]);
    match inst.op {
        table::FTEST => {
            compare_floats(emit, inst.imm, inst.from, [operands[0].reg(), operands[1].reg()]);
            emit.op(table::FRESULT, result, &[]);
        }
        table::Least => emit.float_extreme(&inst, table::FADD, table::FMIN),
        table::Greatest => emit.float_extreme(&inst, table::FADD, table::FMAX),
        table::Fetch => {
            emit.op_imm(table::LOADS, size, result, &[crate::regs::MACHINE.at(operands[0].reg(), 0).into()]);
            barrier(emit, ACQUIRE);
        }
        table::Publish => emit.op_imm(table::AMSWAP, size, ZERO, operands),
        table::Exchange => emit.op_imm(table::AMSWAP, size, result, operands),
        table::FetchThenAnd => emit.op_imm(table::AMAND, size, result, operands),
        table::FetchThenOr => emit.op_imm(table::AMOR, size, result, operands),
        table::AddThenFetch => {
            emit.op_imm(table::AMADD, size, result, operands);
            emit.op(table::ADD, result, &[result.into(), operands[1]]);
        }
        table::CompareAndSwap => emit.uninterruptible(|emit| {
            let (again, done) = (emit.new_label(), emit.new_label());
            emit.constant(result, 0);
            barrier(emit, ACQUIRE);
            emit.bind(again);
            emit.op_imm(table::LL, size, TEMP, &operands[..1]);
            emit.branch_if(NE, [TEMP, operands[1].reg()], done);
            emit.op(table::MOVE, result, &operands[2..]);
            emit.op_imm(table::SC, size, result, &operands[..1]);
            emit.branch_if(EQ, [result, ZERO], again);
            emit.bind(done);
            barrier(emit, RELEASE);
        }),
        _ => emit.inst(inst),
    }
}

/// Sets FCC0 by the condition, or by its opposite where that is one of the three that the hardware has.
pub(crate) fn compare_floats(emit: &mut Emitter, condition: i64, ty: Ty, [x, y]: [Reg; 2]) {
    let op = [table::FEQUAL, table::FLESS, table::FATMOST][condition as usize / 2];
    emit.inst(Inst::new(op, ty, &[x.into(), y.into()]));
}
