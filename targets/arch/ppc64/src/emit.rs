//! Emits single instructions, and the short sequences that stand in where an operand is out of range.

use ingot_abi::names;
use ingot_ssa::{Op, Ty};
use ingot_targets::rows::{by_size, fits};
use ingot_targets::{Asm, Emit, Folded, Label, Operand, Reg, Rotation};

use crate::regs::{FLOATS, TMP, ZERO};
use crate::table::{self, Form};
use crate::{Power, lines};

pub(crate) fn at(base: Reg, offset: i64) -> Folded {
    Folded { op: table::At, regs: [base, Reg::NONE], imm: offset, symbol: None }
}

pub(crate) fn indexed(base: Reg, index: Reg) -> Folded {
    Folded { op: table::AtIndex, regs: [base, index], imm: 0, symbol: None }
}

/// The halves of `value` as two additions take them: the lower one is signed, and the upper one makes up for that.
fn halves(value: i64) -> Option<(i64, i64)> {
    let low = i64::from(value as i16);
    Some((value.checked_sub(low)? >> 16, low)).filter(|&(high, _)| fits(high, 16))
}

/// The shared assembler, with the instructions of one variant.
pub(crate) struct Emitter<'a> {
    pub asm: &'a mut Asm,
    pub power: Power,
}

impl Emit for Emitter<'_> {
    fn asm(&mut self) -> &mut Asm {
        self.asm
    }
}

impl Emitter<'_> {
    pub(crate) fn branch_if(&mut self, condition: i64, to: Label) {
        self.op_imm(table::BC, condition, Reg::NONE, &[to.into()]);
    }

    pub(crate) fn copy(&mut self, to: Reg, from: Reg) {
        if to != from {
            self.op(if FLOATS.contains(to) { table::FMOVD } else { table::MOVD }, to, &[from.into()]);
        }
    }

    pub(crate) fn constant(&mut self, to: Reg, value: i64) {
        let (zeros, run) = (value.trailing_zeros(), Rotation { count: 0, mask: value as u64 });
        if fits(value, if self.power.has_prefixes() { 34 } else { 32 }) {
            self.op(table::MOVD, to, &[value.into()]);
        } else if fits(value >> zeros, 16) {
            self.constant(to, value >> zeros);
            self.rotated(Ty::I64, to, to, Rotation { count: zeros, mask: u64::MAX << zeros });
        } else if run.pack() >= 0 {
            // Ones stay ones when they are rotated, and this mask may wrap around.
            self.constant(to, -1);
            self.op(table::RLDIC, to, &[to.into(), i64::from(run.start()).into(), run.ends().0.into()]);
        } else {
            self.constant(to, value >> 32);
            if value >> 32 != 0 {
                self.rotated(Ty::I64, to, to, Rotation { count: 32, mask: u64::MAX << 32 });
            }
            self.by_halves([table::ORIS, table::OR], to, to, value & 0xffff_ffff);
        }
    }

    /// Combines a register with 32 bits, by the rows for the upper and the lower sixteen.
    pub(crate) fn by_halves(&mut self, rows: [Op; 2], to: Reg, mut from: Reg, value: i64) {
        for (op, half) in rows.into_iter().zip([value >> 16, value & 0xffff]).filter(|&(_, half)| half != 0) {
            self.op(op, to, &[from.into(), half.into()]);
            from = to;
        }
        self.copy(to, from);
    }

    pub(crate) fn float_constant(&mut self, ty: Ty, to: Reg, bits: i64) {
        let value = if ty == Ty::F32 { f32::from_bits(bits as u32).into() } else { f64::from_bits(bits as u64) };
        if bits == 0 {
            self.op(table::XXLXOR, to, &[to.into(), to.into()]);
        } else if self.power.has_prefixes() && (value as f32).is_normal() && f64::from(value as f32) == value {
            self.op(table::XXSPLTIDP, to, &[i64::from((value as f32).to_bits()).into()]);
        } else {
            self.load(ty.size().into(), to, self.power.description().float_constant(ty, bits));
        }
    }

    fn is_near(&self, offset: i64) -> bool {
        fits(offset, if self.power.has_prefixes() { 34 } else { 16 })
    }

    /// Changes `to` once, so that it never holds half of an address or of a frame.
    pub(crate) fn add_constant(&mut self, to: Reg, from: Reg, value: i64) {
        match halves(value) {
            Some((high, 0)) if high != 0 => self.op(table::ADDIS, to, &[from.into(), high.into()]),
            _ if self.is_near(value) => self.op(table::ADD, to, &[from.into(), value.into()]),
            Some((high, low)) => {
                self.op(table::ADDIS, TMP, &[from.into(), high.into()]);
                self.op(table::ADD, to, &[TMP.into(), low.into()]);
            }
            None => {
                self.constant(TMP, value);
                self.op(table::ADD, to, &[from.into(), TMP.into()]);
            }
        }
    }

    /// Computes an [`At`](table::At).
    pub(crate) fn address(&mut self, to: Reg, address: Folded) {
        match address {
            Folded { symbol: None, imm: 0, regs: [base, _], .. } => self.copy(to, base),
            _ if address.symbol.is_some() || fits(address.imm, 16) => self.op(table::MOVD, to, &[address.into()]),
            _ => self.add_constant(to, address.regs[0], address.imm),
        }
    }

    /// An address that the load or store `op` can take, perhaps through `TMP`.
    fn reach(&mut self, op: Op, address: Folded) -> Folded {
        let (base, offset) = (address.regs[0], address.imm);
        let takes_offset = *table::form(op) != Form::Indexed;
        let is_aligned = offset % lines::offset_unit(op) == 0;
        if address.op == table::AtIndex || address.symbol.is_none() && offset == 0 {
            return address;
        }
        if takes_offset && self.power.has_prefixes() && self.is_near(offset) {
            return address;
        }
        match (address.symbol, halves(offset).filter(|_| takes_offset && is_aligned)) {
            (Some(symbol), Some(_)) if lines::offset_unit(op) == 1 || is_word_aligned(symbol) => address,
            (Some(_), _) => {
                self.address(TMP, address);
                at(TMP, 0)
            }
            (None, Some((0, _))) => address,
            (None, Some((high, low))) => {
                self.op(table::ADDIS, TMP, &[base.into(), high.into()]);
                at(TMP, low)
            }
            (None, None) => {
                self.constant(TMP, offset);
                indexed(base, TMP)
            }
        }
    }

    pub(crate) fn load_by(&mut self, op: Op, to: Reg, address: Folded) {
        let address = self.reach(op, address);
        self.op(op, to, &[address.into()]);
    }

    pub(crate) fn store_by(&mut self, op: Op, from: Reg, address: Folded) {
        let address = self.reach(op, address);
        self.effect(op, &[address.into(), from.into()]);
    }

    pub(crate) fn load(&mut self, size: i64, to: Reg, address: Folded) {
        let op = match (FLOATS.contains(to), size) {
            (true, 4) => table::FMOVSload,
            (true, _) => table::FMOVDload,
            _ => by_size(size, [table::MOVBZload, table::MOVHZload, table::MOVWZload, table::MOVDload]),
        };
        self.load_by(op, to, address);
    }

    pub(crate) fn store(&mut self, size: i64, from: Reg, address: Folded) {
        let op = match (FLOATS.contains(from), size) {
            (true, 4) => table::FMOVSstore,
            (true, _) => table::FMOVDstore,
            _ => by_size(size, [table::MOVBstore, table::MOVHstore, table::MOVWstore, table::MOVDstore]),
        };
        self.store_by(op, from, address);
    }

    /// 1 if the condition holds, else 0.
    pub(crate) fn set(&mut self, to: Reg, condition: i64) {
        if self.power.has_prefixes() {
            return self.op_imm(if condition & 1 == 0 { table::SETBC } else { table::SETBCR }, condition / 2, to, &[]);
        }
        self.constant(TMP, 1);
        self.choose(to, condition, [TMP, ZERO]);
    }

    pub(crate) fn choose(&mut self, to: Reg, condition: i64, mut choices: [Reg; 2]) {
        choices.rotate_left(condition as usize & 1);
        self.op_imm(table::ISEL, condition / 2, to, &choices.map(Operand::Reg));
    }
}

/// Whether the linker is sure to put a symbol of which four bytes or more are read at a multiple of four.
fn is_word_aligned(symbol: ingot_ssa::Symbol) -> bool {
    symbol.content().map_or(!symbol.name().starts_with(names::STRING), |content| content.len() % 4 == 0)
}
