//! Atomic updates: one instruction from ARMv8.1 on, and before that a loop around an exclusive load and store.
//!
//! Code for v8.0 holds both and asks the runtime which to run, since the loop scales badly across many cores.

use ingot_abi::names;
use ingot_ssa::Symbol;
use ingot_targets::{Emit, Inst, Operand, Reg};

use crate::emit::{Emitter, at_symbol, folded};
use crate::regs::TMP;
use crate::{field, table};

pub(crate) fn update(asm: &mut Emitter, inst: &Inst, has_atomics: bool) {
    let result = inst.results[0];
    asm.uninterruptible(|asm| {
        if has_atomics {
            return with_instruction(asm, inst);
        }
        let (fallback, done) = (asm.new_label(), asm.new_label());
        asm.load(1, result, at_symbol(Symbol::variable(names::ARM64_HAS_ATOMICS)));
        asm.effect(table::TBZ, &[result.into(), fallback.into()]);
        with_instruction(asm, inst);
        asm.jump(done.into());
        asm.bind(fallback);
        with_loop(asm, inst);
        asm.bind(done);
    });
    if inst.op == table::CompareAndSwap {
        asm.op_imm(table::CSET, table::EQ, result, &[]);
    }
}

/// Compares what was loaded, which is zero-extended, with the low `size` bytes of `expected`.
fn compare(asm: &mut Emitter, size: i64, loaded: Reg, expected: Operand) {
    let narrow = folded(table::Extended, expected.reg(), field::modifier(size.ilog2().into(), 0));
    let (op, expected) = match size {
        8 => (table::CMP, expected),
        4 => (table::CMPW, expected),
        _ => (table::CMPW, narrow.into()),
    };
    asm.effect(op, &[loaded.into(), expected]);
}

fn with_instruction(asm: &mut Emitter, inst: &Inst) {
    let (size, result, base, value) = (inst.imm, inst.results[0], inst.operands[0], inst.operands[1]);
    match inst.op {
        table::Exchange => asm.op_imm(table::SWPAL, size, result, &[base, value]),
        table::FetchThenOr => asm.op_imm(table::LDORAL, size, result, &[base, value]),
        table::FetchThenAnd => {
            asm.op(table::MVN, result, &[value]);
            asm.op_imm(table::LDCLRAL, size, result, &[base, result.into()]);
        }
        table::AddThenFetch => {
            asm.op_imm(table::LDADDAL, size, result, &[base, value]);
            asm.op(table::ADD, result, &[result.into(), value]);
        }
        _ => {
            asm.op(table::MOVD, result, &[value]);
            asm.op_imm(table::CASAL, size, result, &[base, inst.operands[2]]);
            compare(asm, size, result, value);
        }
    }
}

fn with_loop(asm: &mut Emitter, inst: &Inst) {
    let (size, [result, spare, ..], base, value) = (inst.imm, inst.results, inst.operands[0], inst.operands[1]);
    let (again, done) = (asm.new_label(), asm.new_label());
    asm.bind(again);
    asm.op_imm(table::LDAXR, size, result, &[base]);
    let mut combine = |op, into: Reg| {
        asm.op(op, into, &[result.into(), value]);
        into.into()
    };
    let stored = match inst.op {
        table::Exchange => value,
        table::FetchThenOr => combine(table::ORR, spare),
        table::FetchThenAnd => combine(table::AND, spare),
        table::AddThenFetch => combine(table::ADD, result),
        _ => {
            compare(asm, size, result, value);
            asm.branch_if(table::NE, done);
            inst.operands[2]
        }
    };
    asm.op_imm(table::STLXR, size, TMP, &[base, stored]);
    asm.effect(table::CBNZW, &[TMP.into(), again.into()]);
    asm.bind(done);
}
