//! Emits single instructions, and the short sequences that stand in where an operand is out of range.
//!
//! Invariant: nothing is preempted while the temporary holds a value.

use ingot_ssa::{Op, Symbol, Ty};
use ingot_targets::{Asm, Emit, Folded, Inst, Label, Operand, Reg, Target, Traits};

use crate::{Conventions, Dialect, Isa, ZERO, fits_signed, is_float, low_signed, table};

pub struct Emitter<'a> {
    pub(crate) asm: &'a mut Asm,
    pub(crate) conventions: &'static Conventions,
    pub(crate) target: &'a dyn Target,
    isa: &'a dyn Isa,
}

/// The register of an operand that may be the number zero.
pub(crate) fn register(operand: Operand) -> Reg {
    if operand == Operand::Imm(0) { ZERO } else { operand.reg() }
}

impl Emit for Emitter<'_> {
    fn asm(&mut self) -> &mut Asm {
        self.asm
    }

    fn inst(&mut self, inst: Inst) {
        if self.needs_temp(&inst) { self.asm.uninterruptible(|asm| asm.emit(inst)) } else { self.asm.emit(inst) }
    }
}

/// The methods of [`Emit`] are here too, so that an [`Isa`] need not import it.
impl<'a> Emitter<'a> {
    pub(crate) fn new(asm: &'a mut Asm, isa: &'a dyn Isa, target: &'a dyn Target) -> Self {
        Self { asm, conventions: isa.conventions(), target, isa }
    }

    pub fn inst(&mut self, inst: Inst) {
        Emit::inst(self, inst);
    }

    /// Whether the temporary is live before the instruction, or between its words.
    fn needs_temp(&self, inst: &Inst) -> bool {
        let (temp, result) = (self.conventions.temp, inst.results[0]);
        inst.op == table::MOVE && result == temp
            || inst.operands.iter().any(|operand| match *operand {
                Operand::Reg(reg) => reg == temp,
                Operand::Folded(Folded { symbol: Some(_), .. }) => self.conventions.page_register(inst) == temp,
                Operand::Folded(address) => address.regs[0] == temp,
                _ => false,
            })
    }

    /// `result` is [`Reg::NONE`] for an instruction without one.
    pub fn op(&mut self, op: Op, result: Reg, operands: &[Operand]) {
        Emit::op(self, op, result, operands);
    }

    pub fn op_imm(&mut self, op: Op, imm: i64, result: Reg, operands: &[Operand]) {
        Emit::op_imm(self, op, imm, result, operands);
    }

    pub fn new_label(&mut self) -> Label {
        self.asm.new_label()
    }

    pub fn bind(&mut self, label: Label) {
        self.asm.bind(label);
    }

    pub fn uninterruptible(&mut self, emit: impl FnOnce(&mut Emitter)) {
        Emit::uninterruptible(self, |this| emit(this));
    }

    pub fn branch_if(&mut self, condition: i64, operands: [Reg; 2], to: Label) {
        self.isa.branch_if(self, condition, operands, to);
    }

    pub fn constant(&mut self, to: Reg, value: i64) {
        if value == 0 && self.conventions.dialect == Dialect::Mips {
            return self.op(table::MOVE, to, &[ZERO.into()]);
        }
        if self.isa.builds_constant(value) {
            return self.op(table::MOVE, to, &[value.into()]);
        }
        let machine = self.conventions.machine;
        let bytes = if machine.big_endian { value.to_be_bytes() } else { value.to_le_bytes() };
        self.load(Ty::I64, to, machine.at_symbol(Symbol::constant(&format!("$i64.{value:016x}"), &bytes), 0));
    }

    /// Changes `to` once, so that it never holds half of an address or of a frame.
    pub(crate) fn add_constant(&mut self, to: Reg, from: Reg, value: i64) {
        let Conventions { core, temp, offset_bits, .. } = *self.conventions;
        if value == 0 {
            self.op(table::MOVE, to, &[from.into()]);
        } else if fits_signed(value, offset_bits) {
            self.op(core.add, to, &[from.into(), value.into()]);
        } else {
            self.constant(temp, value);
            self.op(core.add, to, &[from.into(), temp.into()]);
        }
    }

    pub(crate) fn address(&mut self, to: Reg, address: Folded) {
        match address.symbol {
            // A relocation's addend is short, and an offset in dead code can be anything.
            Some(_) if !fits_signed(address.imm, 30) => {
                self.address(to, Folded { imm: 0, ..address });
                self.add_constant(to, to, address.imm);
            }
            Some(_) => self.op(table::MOVE, to, &[address.into()]),
            None => self.add_constant(to, address.regs[0], address.imm),
        }
    }

    /// An address that one load or store can take, perhaps through the temporary.
    fn reach(&mut self, address: Folded) -> Folded {
        let Conventions { machine, temp, offset_bits, .. } = *self.conventions;
        let low = low_signed(address.imm, offset_bits);
        if address.symbol.is_some() || low == address.imm {
            return address;
        }
        self.add_constant(temp, address.regs[0], address.imm.wrapping_sub(low));
        machine.at(temp, low)
    }

    pub fn load(&mut self, ty: Ty, to: Reg, address: Folded) {
        let address = self.reach(address);
        self.op_imm(table::LOADU, ty.size().into(), to, &[address.into()]);
    }

    pub fn store(&mut self, ty: Ty, from: Reg, address: Folded) {
        let address = self.reach(address);
        self.op_imm(table::STORE, ty.size().into(), Reg::NONE, &[address.into(), from.into()]);
    }

    /// Go's `min` or `max`, from an instruction that passes over a NaN. The result shares no operand's register.
    pub fn float_extreme(&mut self, inst: &Inst, add: Op, extreme: Op) {
        let done = self.new_label();
        self.inst(Inst { op: add, ..inst.clone() });
        for operand in &inst.operands {
            self.isa.branch_if_floats(self, table::FEQ ^ 1, inst.ty, [operand.reg(); 2], done);
        }
        self.inst(Inst { op: extreme, ..inst.clone() });
        self.bind(done);
    }

    pub(crate) fn expand(&mut self, mut inst: Inst) {
        // Only the last operand of arithmetic is ever a true immediate.
        let is_memory = self.conventions.machine.def(inst.op).is_some_and(|def| def.traits.contains(Traits::MEMORY));
        let registers = if is_memory { inst.operands.len() } else { 1 };
        for operand in inst.operands.iter_mut().take(registers).filter(|operand| **operand == Operand::Imm(0)) {
            *operand = ZERO.into();
        }
        let ([a, b, ..], size, align) = (inst.results, inst.imm >> 4, inst.imm & 15);
        match inst.op {
            table::LOADU | table::LOADS | table::STORE => {
                inst.operands[0] = self.reach(inst.operands[0].folded()).into();
                self.inst(inst);
            }
            table::ZEXT | table::SEXT | table::MOVE => self.inst(inst),
            table::Probe => {
                let address = self.conventions.machine.at(inst.operands[0].reg(), 0);
                self.op_imm(table::LOADS, 1, self.conventions.temp, &[address.into()]);
            }
            table::Clear => self.clear(inst.operands[0].folded(), size, align, [a, b]),
            table::CopyBlock => self.copy([0, 1].map(|side| inst.operands[side].folded()), size, align, inst.results),
            _ => self.isa.expand(self, inst),
        }
    }
}

impl Conventions {
    /// The register in which a load, a store or a `MOVE` builds the upper part of a symbol's address.
    pub fn page_register(&self, inst: &Inst) -> Reg {
        let result = inst.results[0];
        if result.is_some() && !is_float(result) { result } else { self.temp }
    }
}
