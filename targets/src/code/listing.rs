//! A function's instructions, packed into about ten bytes each until someone asks for their text.

use ingot_ssa::{Op, Pos, Symbol, Ty};

use crate::{Folded, Inst, Label, Operand, Reg};

// An operand's first byte is one of these, or else a register.
const IMM: u8 = 250;
const LABEL: u8 = 251;
const SYMBOL: u8 = 252;
const FOLDED: u8 = 253;
const FOLDED_SYMBOL: u8 = 254;

#[derive(Clone, PartialEq, Eq, Debug, Default)]
pub(crate) struct Listing {
    insts: Vec<u8>,
    /// In order of mention.
    symbols: Vec<Symbol>,
    positions: Vec<(u32, Pos)>,
    size: u32,
}

impl Listing {
    pub(crate) fn with_room(instructions: usize) -> Self {
        let (insts, positions) = (Vec::with_capacity(14 * instructions), Vec::with_capacity(instructions));
        Self { insts, positions, symbols: Vec::with_capacity(instructions / 4), size: 0 }
    }

    pub(crate) fn push(&mut self, inst: &Inst, size: u32, pos: Pos) {
        if self.positions.last().is_none_or(|last| last.1 != pos) {
            self.positions.push((self.size, pos));
        }
        self.size += size;
        let results = inst.results.iter().rposition(|reg| reg.is_some()).map_or(0, |last| last + 1);
        let [low, high] = inst.op.0.to_le_bytes();
        let counts = (inst.operands.len() << 4 | results) as u8;
        self.insts.extend_from_slice(&[low, high, size as u8, (inst.ty as u8) << 4 | inst.from as u8, counts]);
        self.number(inst.imm);
        self.insts.extend(inst.results[..results].iter().map(|reg| reg.0));
        for operand in &inst.operands {
            self.operand(operand);
        }
    }

    fn operand(&mut self, operand: &Operand) {
        match *operand {
            Operand::Reg(reg) => self.insts.push(reg.0),
            Operand::Imm(imm) => {
                self.insts.push(IMM);
                self.number(imm);
            }
            Operand::Label(label) => {
                self.insts.push(LABEL);
                self.number(label.0.into());
            }
            Operand::Symbol(symbol) => {
                self.insts.push(SYMBOL);
                self.symbols.push(symbol);
            }
            Operand::Folded(Folded { op, regs, imm, symbol }) => {
                let [low, high] = op.0.to_le_bytes();
                let tag = if symbol.is_some() { FOLDED_SYMBOL } else { FOLDED };
                self.insts.extend_from_slice(&[tag, low, high, regs[0].0, regs[1].0]);
                self.number(imm);
                self.symbols.extend(symbol);
            }
        }
    }

    fn number(&mut self, number: i64) {
        let mut zigzag = (number << 1 ^ number >> 63) as u64;
        while zigzag >= 0x80 {
            self.insts.push(zigzag as u8 | 0x80);
            zigzag >>= 7;
        }
        self.insts.push(zigzag as u8);
    }

    pub(crate) fn shrink(&mut self) {
        self.insts.shrink_to_fit();
        self.symbols.shrink_to_fit();
        self.positions.shrink_to_fit();
    }

    pub(crate) fn positions(&self) -> impl Iterator<Item = (u32, Pos)> {
        self.positions.iter().copied()
    }

    pub(crate) fn insts(&self) -> impl Iterator<Item = (u32, u32, Inst)> {
        let mut reader = Reader { bytes: self.insts.iter(), symbols: self.symbols.iter() };
        let mut offset = 0;
        std::iter::from_fn(move || {
            let (size, inst) = reader.inst()?;
            offset += size;
            Some((offset - size, size, inst))
        })
    }
}

struct Reader<'a> {
    bytes: std::slice::Iter<'a, u8>,
    symbols: std::slice::Iter<'a, Symbol>,
}

impl Reader<'_> {
    fn byte(&mut self) -> Option<u8> {
        self.bytes.next().copied()
    }

    fn op(&mut self) -> Option<Op> {
        Some(Op(u16::from_le_bytes([self.byte()?, self.byte()?])))
    }

    fn number(&mut self) -> Option<i64> {
        let (mut zigzag, mut shift) = (0u64, 0);
        loop {
            let byte = self.byte()?;
            zigzag |= u64::from(byte & 0x7f) << shift;
            shift += 7;
            if byte < 0x80 {
                return Some((zigzag >> 1) as i64 ^ -((zigzag & 1) as i64));
            }
        }
    }

    fn inst(&mut self) -> Option<(u32, Inst)> {
        let (op, size, types, counts) = (self.op()?, self.byte()?, usize::from(self.byte()?), self.byte()?);
        let mut inst = Inst::new(op, Ty::WITH_VECTORS[types >> 4], &[])
            .with_from(Ty::WITH_VECTORS[types & 15])
            .with_imm(self.number()?);
        for result in &mut inst.results[..usize::from(counts & 15)] {
            *result = Reg(self.byte()?);
        }
        for _ in 0..counts >> 4 {
            inst.operands.push(self.operand()?);
        }
        Some((size.into(), inst))
    }

    fn operand(&mut self) -> Option<Operand> {
        Some(match self.byte()? {
            IMM => Operand::Imm(self.number()?),
            LABEL => Operand::Label(Label(self.number()? as u32)),
            SYMBOL => Operand::Symbol(*self.symbols.next()?),
            tag @ (FOLDED | FOLDED_SYMBOL) => Operand::Folded(Folded {
                op: self.op()?,
                regs: [Reg(self.byte()?), Reg(self.byte()?)],
                imm: self.number()?,
                symbol: if tag == FOLDED_SYMBOL { Some(*self.symbols.next()?) } else { None },
            }),
            reg => Operand::Reg(Reg(reg)),
        })
    }
}
