//! Turns an allocated operation into the instructions that do it.

use ingot_flagless::table::{EQ, GE, GEU, LTU, NE};
use ingot_flagless::{Emitter, ZERO};
use ingot_ssa::{Op, Ty};
use ingot_targets::{Inst, Label, Machine, Reg};

use crate::regs::TEMP;
use crate::table;

/// Where the control register keeps the outcome of a comparison.
const CONDITION_BIT: i64 = 23;

pub(crate) fn operation(emit: &mut Emitter, inst: Inst, machine: &Machine) {
    let ([result, second, ..], operands) = (inst.results, &inst.operands[..]);
    let mut through = |op: Op, half: Op| {
        emit.op(op, Reg::NONE, operands);
        emit.op(half, result, &[]);
    };
    match inst.op {
        table::MUL => through(table::DMULTU, table::MFLO),
        table::MULH => through(table::DMULT, table::MFHI),
        table::MULHU => through(table::DMULTU, table::MFHI),
        table::DIV => through(table::DDIV, table::MFLO),
        table::DIVU => through(table::DDIVU, table::MFLO),
        table::REM => through(table::DDIV, table::MFHI),
        table::REMU => through(table::DDIVU, table::MFHI),
        table::MULBOTH => {
            through(table::DMULTU, table::MFHI);
            emit.op(table::MFLO, second, &[]);
        }
        table::FTEST => {
            compare_floats(emit, inst.imm, inst.from, [operands[0].reg(), operands[1].reg()]);
            emit.op(table::FCONTROL, result, &[]);
            emit.op(table::SRL, result, &[result.into(), CONDITION_BIT.into()]);
            emit.op(table::AND, result, &[result.into(), 1.into()]);
        }
        op if *table::form(op) == table::Form::Shared => {
            emit.op(table::SYNC, Reg::NONE, &[]);
            let address = machine.at(operands[0].reg(), 0).into();
            match op {
                table::Fetch => emit.op_imm(table::LOADS, inst.imm, result, &[address]),
                table::Publish => emit.op_imm(table::STORE, inst.imm, Reg::NONE, &[address, operands[1]]),
                _ => emit.uninterruptible(|emit| update(emit, &inst)),
            }
            emit.op(table::SYNC, Reg::NONE, &[]);
        }
        _ => emit.inst(inst),
    }
}

/// An atomic update, as a loop around a linked load and a conditional store.
fn update(emit: &mut Emitter, inst: &Inst) {
    let (size, result, base, value) = (inst.imm, inst.results[0], inst.operands[0], inst.operands[1]);
    let (again, done) = (emit.new_label(), emit.new_label());
    let (loaded, stored) = if inst.op == table::CompareAndSwap { (TEMP, result) } else { (result, TEMP) };
    if inst.op == table::CompareAndSwap {
        emit.constant(result, 0);
    }
    emit.bind(again);
    emit.op_imm(table::LL, size, loaded, &[base]);
    match inst.op {
        table::Exchange => emit.op(table::MOVE, stored, &[value]),
        table::AddThenFetch => emit.op(table::ADD, stored, &[loaded.into(), value]),
        table::FetchThenAnd => emit.op(table::AND, stored, &[loaded.into(), value]),
        table::FetchThenOr => emit.op(table::OR, stored, &[loaded.into(), value]),
        _ => {
            emit.branch_if(NE, [loaded, value.reg()], done);
            emit.op(table::MOVE, stored, &inst.operands[2..]);
        }
    }
    emit.op_imm(table::SC, size, stored, &[base]);
    emit.branch_if(EQ, [stored, ZERO], again);
    emit.bind(done);
    if inst.op == table::AddThenFetch {
        emit.op(table::ADD, result, &[result.into(), value]);
    }
}

/// The hardware branches on equality, and on a register's sign. Any other order is computed first.
pub(crate) fn branch_if(emit: &mut Emitter, mut condition: i64, [mut x, mut y]: [Reg; 2], to: Label) {
    if condition >= LTU || condition > NE && x != ZERO && y != ZERO {
        emit.op(if condition >= LTU { table::SLTU } else { table::SLT }, TEMP, &[x.into(), y.into()]);
        (condition, x, y) = (if matches!(condition, GE | GEU) { EQ } else { NE }, TEMP, ZERO);
    }
    emit.op_imm(table::BRANCH, condition, Reg::NONE, &[x.into(), y.into(), to.into()]);
}

/// Sets the condition bit by the condition, or by its opposite where that is one of the three that the hardware has.
pub(crate) fn compare_floats(emit: &mut Emitter, condition: i64, ty: Ty, [x, y]: [Reg; 2]) {
    let op = [table::FEQUAL, table::FLESS, table::FATMOST][condition as usize / 2];
    emit.inst(Inst::new(op, ty, &[x.into(), y.into()]));
}
