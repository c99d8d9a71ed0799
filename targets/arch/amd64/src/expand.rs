//! Turns each selected operation, with its registers, into instructions.

use ingot_ssa::{Op, Ty};
use ingot_targets::{Emit, Folded, Inst, Operand, Reg};

use crate::emit::{Emitter, int_of_size, load, store};
use crate::regs::{AX, DX, MACHINE};
use crate::table::{self, Form};
use crate::x86::{self, cc};
use crate::{block, vectors};

fn at_least_32(ty: Ty) -> Ty {
    if ty.size() < 4 { Ty::I32 } else { ty }
}

pub(crate) fn expand(asm: &mut Emitter, inst: &Inst, has_avx: bool) {
    let (ty, to) = (inst.ty, inst.results[0]);
    let second = inst.operands.get(1).copied().unwrap_or(inst.imm.into());
    match *table::form(inst.op) {
        Form::Binary(op) => asm.two(op, at_least_32(ty), second, to),
        Form::Exact(op) => asm.two(op, ty, second, to),
        Form::Unary(op) => asm.one(op, at_least_32(ty), to),
        Form::Separate(op) if inst.operands.len() == 1 => asm.two(op, at_least_32(ty), inst.operands[0], to),
        Form::Separate(op) => asm.inst(Inst::new(op, at_least_32(ty), &[second, inst.operands[0], to.into()])),
        Form::Count(op) => asm.two(op, inst.from, inst.operands[0], to),
        Form::InPlace(op) => asm.two(op, inst.from, second, inst.operands[0]),
        Form::Wide(op) => asm.one(op, inst.from, second),
        Form::Special => special(asm, inst, second),
        Form::Vector => vectors::expand(asm, inst, has_avx),
        Form::Operand => unreachable!("a folded operation has no instruction"),
    }
}

fn special(asm: &mut Emitter, inst: &Inst, second: Operand) {
    let (ty, from, [to, temp, ..]) = (inst.ty, inst.from, inst.results);
    let first = inst.operands.first().copied().unwrap_or(to.into());
    match inst.op {
        table::LOAD => load(asm, ty, to, first),
        table::STORE => store(asm, from, second, first),
        table::Probe => asm.two(x86::TEST, Ty::I8, AX, MACHINE.at(first.reg(), 0)),
        table::ADD => add(asm, at_least_32(ty), to, first.reg(), second),
        table::ADDmem => add_to(asm, from, second, first),
        table::IMUL3 => asm.inst(Inst::new(x86::IMUL3, at_least_32(ty), &[inst.imm.into(), first, to.into()])),
        table::Average => {
            asm.two(x86::ADD, ty, second, to);
            asm.two(x86::RCR, ty, 1, to);
        }
        table::DIV | table::IDIV | table::IDIVany => divide(asm, inst.op, from, second),
        table::CarryBit => {
            asm.two(x86::SBB, Ty::I64, to, to);
            asm.one(x86::NEG, Ty::I64, to);
        }
        table::CarryFlag => asm.one(x86::NEG, Ty::I32, first),
        table::CarryMask => asm.two(x86::SBB, at_least_32(ty), to, to),
        table::SHLD | table::SHRD => {
            let op = if inst.op == table::SHLD { x86::SHL } else { x86::SHR };
            asm.inst(Inst::new(op, ty, &[inst.operands[2], second, first]));
        }
        table::BSFor | table::BSRor => {
            asm.two(if inst.op == table::BSFor { x86::BSF } else { x86::BSR }, from, first, to);
            asm.two(x86::MOV, if inst.imm < 0 { Ty::I64 } else { Ty::I32 }, inst.imm, temp);
            conditional_move(asm, cc::EQ, Ty::I64, temp.into(), to);
        }
        table::MOVZX => load(asm, from, to, first),
        table::MOVSX => {
            let by_size = if ty.size() == 8 { [x86::MOVBQSX, x86::MOVWQSX] } else { [x86::MOVBLSX, x86::MOVWLSX] };
            asm.two(by_size.get(from.size() as usize - 1).copied().unwrap_or(x86::MOVLQSX), ty, first, to);
        }
        table::CMP if second == Operand::Imm(0) && first.reg().is_some() => asm.two(x86::TEST, from, first, first),
        table::CMP => asm.two(x86::CMP, from, first, second),
        table::SET => set(asm, first.folded().imm, to.into()),
        table::StoreSet => set(asm, second.folded().imm, first),
        table::CMOV => {
            let size = if ty.size() == 1 { Ty::I32 } else { ty };
            match inst.operands[2].folded().imm {
                cc::FLOAT_NE => [cc::NE, cc::PS].into_iter().for_each(|cc| conditional_move(asm, cc, size, second, to)),
                condition => conditional_move(asm, condition, size, second, to),
            }
        }
        table::UCOMIS | table::ROUND | table::FMADD | table::CVT | table::MOVbits => float(asm, inst, first, second),
        table::ZERO
        | table::ZEROloop
        | table::ZEROrep
        | table::MOVEshort
        | table::MOVE
        | table::MOVEheld
        | table::MOVEloop
        | table::MOVErep => {
            block::expand(asm, inst);
        }
        _ => atomic(asm, inst, first, second),
    }
}

fn set(asm: &mut Emitter, condition: i64, to: Operand) {
    asm.inst(Inst::new(x86::SET, Ty::I8, &[to]).with_imm(condition));
}

fn conditional_move(asm: &mut Emitter, condition: i64, size: Ty, from: Operand, to: Reg) {
    asm.inst(Inst::new(x86::CMOV, size, &[from, to.into()]).with_imm(condition));
}

fn add_to(asm: &mut Emitter, size: Ty, addend: Operand, to: Operand) {
    match addend {
        Operand::Imm(1) => asm.one(x86::INC, size, to),
        Operand::Imm(-1) => asm.one(x86::DEC, size, to),
        // This one fits a byte only when negated.
        Operand::Imm(128) => asm.two(x86::SUB, size, -128, to),
        _ => asm.two(x86::ADD, size, addend, to),
    }
}

fn add(asm: &mut Emitter, size: Ty, to: Reg, first: Reg, second: Operand) {
    match second {
        _ if to == first => add_to(asm, size, second, to.into()),
        Operand::Imm(imm) => asm.two(x86::LEA, size, MACHINE.at(first, imm), to),
        Operand::Reg(second) if second == to => asm.two(x86::ADD, size, first, to),
        Operand::Reg(second) => {
            asm.two(x86::LEA, size, Folded { op: table::Idx1, regs: [first, second], imm: 0, symbol: None }, to);
        }
        _ => {
            asm.two(x86::MOV, size, second, to);
            asm.two(x86::ADD, size, first, to);
        }
    }
}

fn divide(asm: &mut Emitter, op: Op, size: Ty, divisor: Operand) {
    if op == table::DIV {
        asm.two(x86::XOR, Ty::I32, DX, DX);
        return asm.one(x86::DIV, size, divisor);
    }
    if op == table::IDIVany {
        // The processor traps on the most negative number over -1, and x / -1 is -x / 1.
        let safe = asm.new_label();
        asm.two(x86::CMP, size, divisor, -1);
        asm.jump_if(cc::NE, safe);
        asm.one(x86::NEG, size, AX);
        asm.one(x86::NEG, size, divisor);
        asm.bind(safe);
    }
    asm.bare(if size.size() == 8 { x86::CQO } else { x86::CDQ });
    asm.one(x86::IDIV, size, divisor);
}

fn float(asm: &mut Emitter, inst: &Inst, first: Operand, second: Operand) {
    let (ty, from, to) = (inst.ty, inst.from, inst.results[0]);
    let pick = |ty: Ty, [narrow, wide]: [Op; 2]| if ty.size() == 4 { narrow } else { wide };
    match inst.op {
        table::UCOMIS => asm.two(pick(from, [x86::UCOMISS, x86::UCOMISD]), from, second, first),
        table::ROUND => {
            asm.inst(Inst::new(pick(ty, [x86::ROUNDSS, x86::ROUNDSD]), ty, &[inst.imm.into(), first, to.into()]))
        }
        table::FMADD => {
            asm.inst(Inst::new(pick(ty, [x86::VFMADD231SS, x86::VFMADD231SD]), ty, &[inst.operands[2], second, first]));
        }
        table::MOVbits if ty.is_float() => asm.two(x86::MOV, from, first, to),
        table::MOVbits => asm.two(x86::MOV, ty, first, to),
        _ if !ty.is_float() => {
            let ops = [pick(ty, [x86::CVTTSS2SL, x86::CVTTSS2SQ]), pick(ty, [x86::CVTTSD2SL, x86::CVTTSD2SQ])];
            asm.two(pick(from, ops), ty, first, to);
        }
        _ if from.is_float() => asm.two(pick(from, [x86::CVTSS2SD, x86::CVTSD2SS]), ty, first, to),
        _ => {
            // The conversion keeps the register's upper part, and would wait for whatever wrote it.
            asm.two(x86::XORPS, ty, to, to);
            let ops = [pick(ty, [x86::CVTSL2SS, x86::CVTSL2SD]), pick(ty, [x86::CVTSQ2SS, x86::CVTSQ2SD])];
            asm.two(pick(from, ops), ty, first, to);
        }
    }
}

fn atomic(asm: &mut Emitter, inst: &Inst, first: Operand, second: Operand) {
    let (size, [to, temp, ..]) = (int_of_size(inst.imm), inst.results);
    let locked = |asm: &mut Emitter, op: Op, value: Operand| {
        asm.bare(x86::LOCK);
        asm.two(op, size, value, first);
    };
    match inst.op {
        table::LOADatomic => load(asm, size, to, first),
        table::XCHG => asm.two(x86::XCHG, size, first, second),
        table::XADD => {
            asm.two(x86::MOV, at_least_32(size), second, to);
            locked(asm, x86::XADD, to.into());
            asm.two(x86::ADD, at_least_32(size), second, to);
        }
        table::CMPXCHG => {
            locked(asm, x86::CMPXCHG, inst.operands[2]);
            set(asm, cc::EQ, to.into());
        }
        table::ANDlocked => locked(asm, x86::AND, second),
        table::ORlocked => locked(asm, x86::OR, second),
        table::ANDfetch | table::ORfetch => {
            let again = asm.new_label();
            load(asm, size, AX, first);
            asm.bind(again);
            asm.two(x86::MOV, at_least_32(size), second, temp);
            asm.two(if inst.op == table::ANDfetch { x86::AND } else { x86::OR }, at_least_32(size), AX, temp);
            locked(asm, x86::CMPXCHG, temp.into());
            asm.jump_if(cc::NE, again);
        }
        op => unreachable!("{op:?} has no expansion"),
    }
}
