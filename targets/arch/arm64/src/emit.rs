//! Emits single instructions, and the short sequences that stand in where an operand is out of range.
//!
//! Invariant: nothing is preempted while [`TMP`] holds a value.

use ingot_ssa::{Op, Symbol, Ty};
use ingot_targets::{Asm, Emit, Folded, Inst, Label, Operand, Reg};

use crate::regs::{FLOATS, MACHINE, TMP, ZR};
use crate::{immediate, lines, table};

pub(crate) fn at(base: Reg, offset: i64) -> Folded {
    folded(table::At, base, offset)
}

pub(crate) fn at_symbol(symbol: Symbol) -> Folded {
    Folded { symbol: Some(symbol), ..at(Reg::NONE, 0) }
}

pub(crate) fn folded(op: Op, reg: Reg, imm: i64) -> Folded {
    Folded { op, regs: [reg, Reg::NONE], imm, symbol: None }
}

/// The shared assembler, with arm64's instructions.
pub(crate) struct Emitter<'a>(pub &'a mut Asm);

impl Emit for Emitter<'_> {
    fn asm(&mut self) -> &mut Asm {
        self.0
    }

    fn inst(&mut self, inst: Inst) {
        if reads_tmp(&inst) {
            return self.0.uninterruptible(|asm| asm.emit(inst));
        }
        if matches!(inst.op, table::LDR | table::STR)
            && let Some(previous) = self.0.previous()
            && let Some(pair) = paired(previous, &inst)
        {
            *previous = pair;
            return;
        }
        self.0.emit(inst);
    }
}

impl Emitter<'_> {
    pub(crate) fn branch_if(&mut self, condition: i64, to: Label) {
        self.op_imm(table::B, condition, Reg::NONE, &[to.into()]);
    }

    pub(crate) fn jump(&mut self, to: Operand) {
        self.effect(table::JMP, &[to]);
    }

    pub(crate) fn constant(&mut self, to: Reg, value: i64) {
        self.op(table::MOVD, to, &[if value == 0 { ZR.into() } else { value.into() }]);
    }

    /// Changes `to` once, so that it never holds half of an address or of a frame.
    pub(crate) fn add_constant(&mut self, to: Reg, from: Reg, value: i64) {
        let (op, size) = if value < 0 { (table::SUB, value.wrapping_neg()) } else { (table::ADD, value) };
        if value == 0 {
            self.op(table::MOVD, to, &[from.into()]);
        } else if immediate::is_addend(value) {
            self.op(op, to, &[from.into(), size.into()]);
        } else {
            self.constant(TMP, size);
            self.op(op, to, &[from.into(), TMP.into()]);
        }
    }

    /// Computes an [`At`](table::At).
    pub(crate) fn address(&mut self, to: Reg, address: Folded) {
        match address.symbol {
            Some(_) => self.op(table::MOVD, to, &[address.into()]),
            None => self.add_constant(to, address.regs[0], address.imm),
        }
    }

    /// An address that one load or store of `size` bytes can take, perhaps through `TMP`.
    pub(crate) fn reach(&mut self, address: Folded, size: i64) -> Folded {
        let (base, offset) = (address.regs[0], address.imm);
        if address.op != table::At || address.symbol.is_some() || immediate::is_offset(offset, size) {
            return address;
        }
        let low = offset & 0xfff;
        if immediate::is_addend(offset) {
            self.add_constant(TMP, base, offset);
            at(TMP, 0)
        } else if immediate::is_addend(offset - low) && immediate::is_offset(low, size) {
            self.add_constant(TMP, base, offset - low);
            at(TMP, low)
        } else {
            self.constant(TMP, offset);
            Folded { regs: [base, TMP], ..folded(table::AtIndex, base, 0) }
        }
    }

    /// The same for a pair of registers.
    pub(crate) fn reach_pair(&mut self, address: Folded, size: i64) -> Folded {
        if address.symbol.is_none() && immediate::is_pair_offset(address.imm, size) {
            return address;
        }
        self.address(TMP, address);
        at(TMP, 0)
    }

    pub(crate) fn load(&mut self, size: i64, to: Reg, address: Folded) {
        let address = self.reach(address, size);
        self.op_imm(table::LDR, size, to, &[address.into()]);
    }

    pub(crate) fn store(&mut self, size: i64, from: Reg, address: Folded) {
        let address = self.reach(address, size);
        self.op_imm(table::STR, size, Reg::NONE, &[address.into(), from.into()]);
    }

    pub(crate) fn load_pair(&mut self, size: i64, values: [Reg; 2], address: Folded) {
        let address = self.reach_pair(address, size);
        self.inst(pair(table::LDP, size, values, address));
    }

    pub(crate) fn store_pair(&mut self, size: i64, [first, second]: [Reg; 2], address: Folded) {
        let is_mixed = FLOATS.contains(first) != FLOATS.contains(second);
        // Two plain stores cost no more than an addition and a pair, and leave `TMP` alone.
        let is_far = address.symbol.is_none() && !immediate::is_pair_offset(address.imm, size);
        if is_mixed || is_far && [0, size].iter().all(|step| immediate::is_offset(address.imm + step, size)) {
            self.store(size, first, address);
            return self.store(size, second, address.plus(size));
        }
        let address = self.reach_pair(address, size);
        self.inst(pair(table::STP, size, [first, second], address));
    }

    pub(crate) fn float_constant(&mut self, ty: Ty, to: Reg, bits: i64) {
        let op = if ty == Ty::F64 { table::FMOVD } else { table::FMOVS };
        if bits == 0 {
            self.op(op, to, &[ZR.into()]);
        } else if immediate::is_float(ty, bits) {
            self.op(op, to, &[bits.into()]);
        } else {
            self.load(ty.size().into(), to, MACHINE.float_constant(ty, bits));
        }
    }
}

/// Also true where `TMP` is live between the words of one instruction.
fn reads_tmp(inst: &Inst) -> bool {
    let is_built_in_steps = inst.op == table::MOVD && inst.results[0] == TMP;
    is_built_in_steps
        || inst.operands.iter().any(|operand| match *operand {
            Operand::Reg(reg) => reg == TMP,
            Operand::Folded(Folded { symbol: Some(_), .. }) => lines::page_register(inst) == TMP,
            Operand::Folded(folded) => folded.regs.contains(&TMP),
            _ => false,
        })
}

/// The one instruction that does what two loads, or two stores, of neighbouring places do.
fn paired(first: &Inst, second: &Inst) -> Option<Inst> {
    let size = first.imm;
    if first.op != second.op || second.imm != size || size < 4 {
        return None;
    }
    let mut sides = [first, second].map(lines::transfer).map(|(address, [value, _])| (address, value));
    // The second load would have used what the first one loaded, or have overwritten it.
    let is_dependent = first.op == table::LDR && [sides[1].0.regs[0], sides[1].1].contains(&sides[0].1);
    sides.sort_by_key(|side| side.0.imm);
    let [(low, low_value), (high, high_value)] = sides;
    let is_adjacent = low == at(high.regs[0], high.imm - size) && high.op == table::At && high.symbol.is_none();
    let is_alike = FLOATS.contains(low_value) == FLOATS.contains(high_value);
    if is_dependent || !is_adjacent || !is_alike || !immediate::is_pair_offset(low.imm, size) {
        return None;
    }
    Some(pair(if first.op == table::LDR { table::LDP } else { table::STP }, size, [low_value, high_value], low))
}

fn pair(op: Op, size: i64, values: [Reg; 2], address: Folded) -> Inst {
    let mut inst = Inst::new(op, Ty::I64, &[address.into()]).with_imm(size);
    if op == table::LDP {
        inst.results[..2].copy_from_slice(&values);
    } else {
        inst.operands.extend(values.map(Operand::Reg));
    }
    inst
}
