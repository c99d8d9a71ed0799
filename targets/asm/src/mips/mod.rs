//! mips and mips64. Each delay slot gets a no-op, and R23 is the temporary.

mod frame;

use ingot_abi::object::reloc;
use ingot_isa::mips::{G, LINK, NARROW, REGISTERS, SP, STATIC_BASE, TEMPORARY, THREAD, WIDE, ZERO};
use ingot_isa::{Address, Base, Label, Operand, Register, Table};

use crate::dialect::Family;
use crate::emitter::{Emitter, Outcome, put};
use crate::operand::with_address;
use crate::table::Put;
use crate::text::Text;

const THREAD_POINTER: i64 = 29;

pub(crate) static FAMILY: Family = Family { registers: &REGISTERS, jumps: &["JMP"], emit: frame::emit };

struct Writer<'a> {
    out: &'a mut Emitter,
    text: &'a Text,
    /// All that the prologue takes from the stack.
    frame: i64,
    is_wide: bool,
    table: &'static Table,
}

/// Whether the result goes to HI and LO.
fn is_multiplication(mnemonic: &str, operands: &[Operand]) -> bool {
    operands.len() == 2 && ["MUL", "DIV", "REM", "MADD", "MSUB"].iter().any(|start| mnemonic.starts_with(start))
}

fn is_32_bits(value: i64) -> bool {
    (i32::MIN.into()..=u32::MAX.into()).contains(&value)
}

impl Writer<'_> {
    fn move_word(&self) -> &'static str {
        if self.is_wide { "MOVV" } else { "MOVW" }
    }

    fn add_pointers(&self) -> &'static str {
        if self.is_wide { "ADDVU" } else { "ADDU" }
    }

    fn instruction(&mut self, mnemonic: &str, operands: &[Operand]) -> Outcome {
        use Operand::{AddressOf, Float, Integer, Memory, Register as Reg, Target};
        let is_move = mnemonic == "MOVW" || mnemonic == self.move_word();
        match (mnemonic, operands) {
            ("NOP", [] | [_]) => Ok(()),
            ("GETCALLERPC", [to]) => {
                self.instruction(self.move_word(), &[self.out.return_address(LINK, SP), to.clone()])
            }
            ("WORD", _) => self.out.datum(mnemonic, operands, 4),
            ("JMP" | "JAL" | "CALL", _) => {
                self.jump(if mnemonic == "JMP" { "JMP" } else { "CALL" }, operands)?;
                self.instruction("NOOP", &[])
            }
            (_, [Integer(0), rest @ .., Target(label)]) => {
                self.instruction(mnemonic, &[&[ZERO.into()], rest, &[(*label).into()]].concat())
            }
            (_, [.., Target(label)]) => self.branch(mnemonic, operands, *label),
            ("MOVF", [Float(0), to]) => self.instruction("MOVW", &[ZERO.into(), to.clone()]),
            ("MOVD", [Float(0), to]) if self.is_wide => self.instruction("MOVV", &[ZERO.into(), to.clone()]),
            ("MOVF" | "MOVD", [Float(bits), to]) => {
                let constant = self.out.float(*bits, if mnemonic == "MOVF" { 4 } else { 8 });
                self.instruction(mnemonic, &[constant.into(), to.clone()])
            }
            ("MOVV", [Integer(value), to]) if is_move && i32::try_from(*value).is_err() => {
                let constant = self.out.integer(*value, 8);
                self.instruction(mnemonic, &[constant.into(), to.clone()])
            }
            ("SUB" | "SUBU" | "SUBV" | "SUBVU", [Integer(value), rest @ ..]) => {
                self.instruction(&mnemonic.replace("SUB", "ADD"), &[&[value.wrapping_neg().into()], rest].concat())
            }
            (_, [Integer(0), rest @ ..]) if self.takes_register(mnemonic, rest) => {
                self.instruction(mnemonic, &[&[ZERO.into()], rest].concat())
            }
            ("MOVD", &[Memory(address), Reg(half)] | &[Reg(half), Memory(address)]) if !self.is_wide => {
                self.move_halves(address, half, operands[0] == address.into())
            }
            _ if self.table.try_put(self.out, mnemonic, operands) => Ok(()),
            (_, &[Integer(value), Reg(to @ Register { class: 'R', .. })]) if is_move && is_32_bits(value) => {
                self.load_constant(value, to, self.add_pointers())
            }
            (_, &[AddressOf(address), Reg(to @ Register { class: 'R', .. })]) if is_move => {
                self.load_address(address, to)
            }
            ("MOVB" | "MOVH", &[Reg(from), Reg(to)]) => {
                let count = if mnemonic == "MOVB" { 24 } else { 16 };
                put!(self, "SLL", count, from, to);
                self.instruction("SRA", &[count.into(), to.into()])
            }
            ("MOVWU", &[Reg(from), Reg(to)]) if self.is_wide => {
                put!(self, "SLLV", 32, from, to);
                self.instruction("SRLV", &[32.into(), to.into()])
            }
            (_, [Integer(value), rest @ ..]) if is_32_bits(*value) && self.takes_temporary(mnemonic, rest) => {
                self.load_constant(*value, TEMPORARY, "ADDU")?;
                self.instruction(mnemonic, &[&[TEMPORARY.into()], rest].concat())
            }
            (_, &[Memory(address), _] | &[_, Memory(address)]) => self.far_access(mnemonic, operands, address),
            _ => self.table.put(self.out, mnemonic, operands),
        }
    }

    /// Whether a constant before these operands can be put in the temporary.
    fn takes_temporary(&mut self, mnemonic: &str, rest: &[Operand]) -> bool {
        let is_arithmetic = ["ADD", "SGT", "AND", "OR", "XOR", "MOVW"].iter().any(|start| mnemonic.starts_with(start));
        let is_free = matches!(rest.first(), Some(&Operand::Register(first)) if first != TEMPORARY);
        is_arithmetic && is_free && self.takes_register(mnemonic, rest)
    }

    fn takes_register(&mut self, mnemonic: &str, rest: &[Operand]) -> bool {
        let rest = with_address(rest, Address::at(ZERO, 0));
        !mnemonic.starts_with('T')
            && self.table.encode(self.out, mnemonic, &[&[ZERO.into()], &rest[..]].concat()).is_some()
    }

    fn load_constant(&mut self, value: i64, to: Register, add: &str) -> Outcome {
        match value {
            -0x8000..0x8000 => put!(self, add, value, ZERO, to),
            0x8000..=0xffff => put!(self, "OR", value, ZERO, to),
            _ if value & 0xffff == 0 => put!(self, "LUI", value >> 16, to),
            _ => self.load_halves(value, to)?,
        }
        Ok(())
    }

    fn load_halves(&mut self, value: i64, to: Register) -> Outcome {
        put!(self, "LUI", value >> 16, to);
        self.instruction("OR", &[(value & 0xffff).into(), to.into()])
    }

    fn load_address(&mut self, address: Address, to: Register) -> Outcome {
        let (add, offset) = (self.add_pointers(), address.offset);
        match address {
            Address { base: Base::Static(_), index: None, .. } => {
                let base = self.reach_symbol(address, to)?;
                self.table.put(self.out, add, &[0.into(), base.into(), to.into()])?;
            }
            Address { base: Base::Register(base), index: None, .. } if i16::try_from(offset).is_ok() => {
                self.table.put(self.out, add, &[offset.into(), base.into(), to.into()])?;
            }
            Address { base: Base::Register(base), index: None, .. }
                if i32::try_from(offset).is_ok() && base != TEMPORARY =>
            {
                self.load_halves(offset, TEMPORARY)?;
                put!(self, add, TEMPORARY, base, to);
            }
            _ => return Err(self.out.mismatch(self.move_word(), &[Operand::AddressOf(address), to.into()])),
        }
        Ok(())
    }

    /// Gives the register from which the next instruction reaches the symbol.
    fn reach_symbol(&mut self, address: Address, spare: Register) -> Outcome<Register> {
        let Base::Static(symbol) = address.base else { return Err("expected a symbol".into()) };
        if self.text.is_thread_local(symbol) {
            put!(self, "RDHWR", THREAD_POINTER, THREAD);
            self.out.relocate(0, 4, reloc::mips64::THREAD_LOCAL, Some(symbol), address.offset);
            return Ok(THREAD);
        }
        self.out.relocate(0, 4, reloc::mips64::UPPER, Some(symbol), address.offset);
        self.table.put_as(
            self.out,
            ("LUI", &[Operand::AddressOf(address), spare.into()]),
            "LUI",
            &[0.into(), spare.into()],
        )?;
        if self.is_wide {
            put!(self, "ADDVU", STATIC_BASE, spare);
        }
        self.out.relocate(0, 4, reloc::mips64::LOWER, Some(symbol), address.offset);
        Ok(spare)
    }

    fn far_access(&mut self, mnemonic: &str, operands: &[Operand], address: Address) -> Outcome {
        let fits = self.table.encode(self.out, mnemonic, &with_address(operands, Address::at(TEMPORARY, 0))).is_some();
        let is_possible = fits && address.index.is_none() && operands[0] != TEMPORARY.into();
        let near = match address.base {
            Base::Static(_) if is_possible => Address::at(self.reach_symbol(address, TEMPORARY)?, 0),
            Base::Register(base @ Register { class: 'R', .. })
                if is_possible && base != TEMPORARY && (-1 << 31..0x7fff_8000).contains(&address.offset) =>
            {
                put!(self, "LUI", (address.offset + 0x8000) >> 16, TEMPORARY);
                put!(self, self.add_pointers(), base, TEMPORARY);
                Address::at(TEMPORARY, (address.offset as i16).into())
            }
            Base::Absolute if is_possible => {
                return self.instruction(mnemonic, &with_address(operands, Address::at(ZERO, address.offset)));
            }
            _ => return self.table.put(self.out, mnemonic, operands),
        };
        self.table.put(self.out, mnemonic, &with_address(operands, near))
    }

    /// On mips a float64 in memory may be aligned to only four bytes. Its low half goes with the even register.
    fn move_halves(&mut self, address: Address, register: Register, is_load: bool) -> Outcome {
        for half in 0..2 {
            let place = 4 * i64::from(half ^ u16::from(self.out.dialect.is_big_endian()));
            let memory = Address { offset: address.offset.wrapping_add(place), ..address }.into();
            let register = Register { number: register.number & !1 | half, ..register }.into();
            self.instruction("MOVF", &if is_load { [memory, register] } else { [register, memory] })?;
        }
        Ok(())
    }

    /// `JMP` or `CALL`, without the delay slot.
    fn jump(&mut self, mnemonic: &str, operands: &[Operand]) -> Outcome {
        let (symbol, offset, encoded) = match *operands {
            [Operand::Memory(Address { base: Base::Static(symbol), offset, index: None })] => {
                (symbol, offset, self.out.offset())
            }
            [Operand::Target(label)] if mnemonic == "CALL" || !self.out.reaches(label, 4 - (1 << 17)..=1 << 17) => {
                let place = self.out.offset() + self.out.distance(label);
                (self.text.symbol, place, place)
            }
            [Operand::Integer(_)] => return Err(self.out.mismatch(mnemonic, operands)),
            _ => {
                if mnemonic == "CALL" {
                    self.out.relocate(0, 0, reloc::CALL_INDIRECT, None, 0);
                }
                return self.table.put(self.out, mnemonic, operands);
            }
        };
        let kind = if mnemonic == "JMP" { reloc::mips64::JUMP } else { reloc::mips64::CALL };
        self.out.relocate(0, 4, kind, Some(symbol), offset);
        self.table.put_as(self.out, (mnemonic, operands), mnemonic, &[encoded.into()])
    }

    /// One that does not reach goes to a jump, which is otherwise jumped over.
    fn branch(&mut self, mnemonic: &str, operands: &[Operand], label: Label) -> Outcome {
        let reach = (1 << 17) - 12;
        let is_near = self.out.reaches(label, -reach..=reach);
        let (taken, untaken) = (if is_near { label } else { self.out.ahead(16) }, self.out.ahead(20));
        self.table.put(self.out, mnemonic, &[&operands[..operands.len() - 1], &[taken.into()]].concat())?;
        put!(self, "NOOP");
        if !is_near {
            put!(self, "JMP", untaken);
            put!(self, "JMP", label);
        }
        Ok(())
    }
}
