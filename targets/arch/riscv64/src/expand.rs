//! Turns an allocated operation into the instructions that do it.

use ingot_flagless::table::{EQ, NE};
use ingot_flagless::{Emitter, ZERO};
use ingot_ssa::{Op, Ty};
use ingot_targets::{Inst, Label, Reg};

use crate::regs::TEMP;
use crate::{lines, table};

pub(crate) fn operation(emit: &mut Emitter, inst: Inst, has_bit_ops: bool) {
    let (size, result, operands) = (inst.imm, inst.results[0], &inst.operands[..]);
    match inst.op {
        table::FTEST => emit.inst(Inst { op: float_test(inst.imm), ..inst }),
        table::Least => emit.float_extreme(&inst, table::FADD, table::FMIN),
        table::Greatest => emit.float_extreme(&inst, table::FADD, table::FMAX),
        table::Fetch => emit.op_imm(table::LR, size, result, operands),
        table::Publish => emit.op_imm(table::AMOSWAP, size, ZERO, operands),
        table::Exchange => emit.op_imm(table::AMOSWAP, size, result, operands),
        table::FetchThenAnd => emit.op_imm(table::AMOAND, size, result, operands),
        table::FetchThenOr => emit.op_imm(table::AMOOR, size, result, operands),
        table::AddThenFetch => {
            emit.op_imm(table::AMOADD, size, result, operands);
            emit.op(table::ADD, result, &[result.into(), operands[1]]);
        }
        table::CompareAndSwap => emit.uninterruptible(|emit| {
            let (again, done) = (emit.new_label(), emit.new_label());
            emit.constant(result, 0);
            emit.bind(again);
            emit.op_imm(table::LR, size, TEMP, &operands[..1]);
            emit.branch_if(NE, [TEMP, operands[1].reg()], done);
            emit.op_imm(table::SC, size, TEMP, &[operands[0], operands[2]]);
            emit.branch_if(NE, [TEMP, ZERO], again);
            emit.constant(result, 1);
            emit.bind(done);
        }),
        _ if lines::goes_through_temp(&inst, has_bit_ops) => emit.uninterruptible(|emit| emit.inst(inst)),
        _ => emit.inst(inst),
    }
}

fn float_test(condition: i64) -> Op {
    [table::FEQUAL, table::FLESS, table::FATMOST][condition as usize / 2]
}

pub(crate) fn branch_if_floats(emit: &mut Emitter, condition: i64, ty: Ty, [x, y]: [Reg; 2], to: Label) {
    emit.inst(Inst::new(float_test(condition), ty, &[x.into(), y.into()]).with_result(TEMP));
    emit.branch_if(if condition & 1 == 0 { NE } else { EQ }, [TEMP, ZERO], to);
}
