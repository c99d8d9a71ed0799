//! ppc64 and ppc64le, with R31 for a temporary and zero in R0.

mod constant;
mod frame;
mod memory;
mod rotate;

use ingot_abi::object::reloc;
use ingot_isa::ppc64::{G, LINK, REGISTERS, SP, TABLE, TEMPORARY, THREAD, ZERO, overlapping};
use ingot_isa::{Address, Base, Label, Operand, Register, Word};

use crate::dialect::Family;
use crate::emitter::{Emitter, Outcome, put};
use crate::operand::with_address;
use crate::table::Put;
use crate::text::Text;

pub(crate) static FAMILY: Family = Family { registers: &REGISTERS, jumps: &["JMP", "BR"], emit: frame::emit };

/// These take any constant of 32 bits.
const ARITHMETIC: &[&str] = &["ADD", "ADDC", "ADDCCC", "MULLW", "MULLD", "ANDCC", "OR", "XOR"];
/// These have no row of their own.
const DERIVED: &[&str] =
    &["NOP", "MOVBU", "CLRLSLWI", "CLRLSLDI", "RLDMI", "RLDCL", "RLDCR", "REM", "REMU", "REMD", "REMDU"];
/// A prefixed instruction may not cross a multiple of this.
const LINE: i64 = 64;

struct Writer<'a> {
    out: &'a mut Emitter,
    text: &'a Text,
    /// All that the prologue takes from the stack.
    frame: i64,
}

/// The first two operands of `BC` may be numbers, with or without `$`.
fn number_in(operand: &Operand) -> Option<i64> {
    match *operand {
        Operand::Integer(offset) | Operand::Memory(Address { base: Base::Absolute, offset, index: None }) => {
            Some(offset)
        }
        // Older code names the first bit so.
        Operand::Word("LT") => Some(0),
        _ => None,
    }
}

impl Writer<'_> {
    fn has_prefixes(&self) -> bool {
        self.out.dialect.variant == "power10"
    }

    fn instruction(&mut self, mnemonic: &str, operands: &[Operand]) -> Outcome {
        use Operand::{AddressOf, Float, Integer, Memory, Register as Reg, Target};
        match (mnemonic, operands) {
            ("NOP", [] | [_]) => Ok(()),
            ("BR", _) => self.instruction("JMP", operands),
            ("BL", _) => self.instruction("CALL", operands),
            ("GETCALLERPC", [to]) => self.instruction("MOVD", &[self.out.return_address(LINK, SP), to.clone()]),
            ("WORD", _) => self.out.datum(mnemonic, operands, 4),
            ("DWORD", _) => self.out.datum(mnemonic, operands, 8),
            ("PCALIGN", _) => (0..self.out.padding(operands)? / 4).try_for_each(|_| self.instruction("NOOP", &[])),
            ("CALL" | "JMP", &[Memory(Address { base: Base::Static(symbol), offset, index: None })]) => {
                self.out.relocate(0, 4, reloc::ppc64::CALL, Some(symbol), offset);
                TABLE.put_unlinked(self.out, mnemonic, operands)
            }
            ("BC" | "BCL", [how, bit, rest @ ..]) if !matches!((how, bit), (Integer(_), Reg(_))) => {
                let numbered =
                    number_in(bit).and_then(|it| Some(Register { class: 'B', number: u16::try_from(it).ok()? }));
                match (number_in(how), numbered.map_or(bit.clone(), Reg)) {
                    (Some(how), bit @ Reg(_)) => self.instruction(mnemonic, &[&[how.into(), bit], rest].concat()),
                    _ => Err(self.out.mismatch(mnemonic, operands)),
                }
            }
            (_, [.., Target(label)]) if !matches!(mnemonic, "JMP" | "CALL") => self.branch(mnemonic, operands, *label),
            ("SYSCALL", [number]) => {
                match *number {
                    Integer(number) => self.tabled("ADD", &[number.into(), ZERO.into()])?,
                    _ => self.tabled("MOVD", &[number.clone(), ZERO.into()])?,
                }
                put!(self, "SYSCALL");
                self.instruction("XOR", &[ZERO.into(), ZERO.into()])
            }
            ("SUB" | "SUBC" | "SUBCCC", [Integer(value), rest @ ..]) => {
                self.instruction(&mnemonic.replace("SUB", "ADD"), &[&[value.wrapping_neg().into()], rest].concat())
            }
            ("FMOVS" | "FMOVD", [Float(bits), to]) => self.load_float(mnemonic, *bits, to),
            ("MOVB" | "MOVBU", [Memory(_), to]) => {
                self.instruction(&mnemonic.replace('B', "BZ"), operands)?;
                self.instruction("EXTSB", std::slice::from_ref(to))
            }
            (
                "REM" | "REMU" | "REMD" | "REMDU",
                &[Reg(divisor), Reg(from), Reg(to)] | &[Reg(divisor), Reg(from @ to)],
            ) if ![divisor, from].contains(&TEMPORARY) => {
                let width = if mnemonic.contains('D') { "D" } else { "W" };
                let sign = if mnemonic.ends_with('U') { "U" } else { "" };
                put!(self, &format!("DIV{width}{sign}"), divisor, from, TEMPORARY);
                put!(self, &format!("MULL{width}"), divisor, TEMPORARY);
                // The multiplication has taken both words as signed.
                if mnemonic == "REMU" {
                    put!(self, "RLDIC", 0, TEMPORARY, 32, TEMPORARY);
                }
                self.instruction("SUB", &[TEMPORARY.into(), from.into(), to.into()])
            }
            (_, [Integer(0), rest @ ..]) if self.prefers_zero_register(mnemonic, rest) => {
                self.instruction(mnemonic, &[&[ZERO.into()], rest].concat())
            }
            _ if self.try_tabled(mnemonic, operands)? => Ok(()),
            _ if let Some((general, real)) = rotate::as_rotation(mnemonic, operands) => {
                TABLE.put_as(self.out, (mnemonic, operands), &general, &real)
            }
            ("MOVD" | "MOVW" | "MOVWZ", &[Integer(value), Reg(to @ Register { class: 'R', .. })])
                if mnemonic == "MOVD" || constant::is_32_bits(value) =>
            {
                self.load_constant(value, to)
            }
            ("MOVD" | "MOVW" | "MOVWZ", &[AddressOf(address), Reg(to)]) => self.load_address(address, to),
            (_, &[Integer(value), Reg(from), Reg(to)] | &[Integer(value), Reg(from @ to)])
                if ARITHMETIC.contains(&mnemonic) =>
            {
                self.with_large_constant(mnemonic, value, from, to)
            }
            ("SUBC", &[Reg(from), Integer(value), Reg(to)]) => self.subtract_from_constant(from, value, to),
            (
                "MOVD",
                [from @ Reg(Register { class: 'P', .. }), to @ Memory(_)]
                | [from @ Memory(_), to @ Reg(Register { class: 'P', .. })],
            ) => {
                put!(self, mnemonic, from, TEMPORARY);
                self.instruction(mnemonic, &[TEMPORARY.into(), to.clone()])
            }
            (_, &[Memory(address), _] | &[_, Memory(address)]) => self.far_access(mnemonic, operands, address),
            _ if DERIVED.contains(&mnemonic.trim_end_matches("CC")) => Err(self.out.mismatch(mnemonic, operands)),
            _ => self.tabled(mnemonic, operands),
        }
    }

    /// Whether `$0` stands for R0 before these operands.
    fn prefers_zero_register(&mut self, mnemonic: &str, rest: &[Operand]) -> bool {
        let is_constant =
            mnemonic.starts_with("MOV") && matches!(rest, [Operand::Register(Register { class: 'R', .. })]);
        let has_immediate = is_constant || matches!(mnemonic, "OR" | "XOR") || mnemonic.starts_with("RL");
        let operands = [&[ZERO.into()], &with_address(rest, Address::at(ZERO, 0))[..]].concat();
        !has_immediate && TABLE.encode(self.out, mnemonic, &operands).is_some()
    }

    fn try_tabled(&mut self, mnemonic: &str, operands: &[Operand]) -> Outcome<bool> {
        let widened = || operands.iter().map(overlapping).collect::<Vec<_>>();
        let word = TABLE.encode(self.out, mnemonic, operands).or_else(|| TABLE.encode(self.out, mnemonic, &widened()));
        let Some(word) = word else { return Ok(false) };
        if word.size == 8 {
            self.keep_prefix_in_line()?;
        }
        self.out.word(word, mnemonic, operands);
        Ok(true)
    }

    fn tabled(&mut self, mnemonic: &str, operands: &[Operand]) -> Outcome {
        if self.try_tabled(mnemonic, operands)? { Ok(()) } else { TABLE.put(self.out, mnemonic, operands) }
    }

    /// Before a prefixed instruction. The function is aligned so that it stays off the boundary wherever it is linked.
    fn keep_prefix_in_line(&mut self) -> Outcome {
        if self.out.offset() % LINE == LINE - 4 {
            put!(self, "NOOP");
            if let [.., before, padding] = &mut self.out.code.rows[..] {
                padding.statement = before.statement;
            }
        }
        let needed = match self.out.offset() % 32 {
            28 => 64,
            12 => 32,
            _ => 0,
        };
        self.out.code.align = self.out.code.align.max(needed);
        Ok(())
    }

    /// One that does not reach becomes its opposite, over a jump.
    fn branch(&mut self, mnemonic: &str, operands: &[Operand], label: Label) -> Outcome {
        const IGNORES_CONDITION: u64 = 0x10 << 21;
        const IGNORES_COUNTER: u64 = 0x04 << 21;
        let reach = (1 << 15) - 12;
        if self.out.reaches(label, -reach..=reach) {
            return self.tabled(mnemonic, operands);
        }
        let over = [&operands[..operands.len() - 1], &[self.out.ahead(8).into()]].concat();
        let word = TABLE.encode(self.out, mnemonic, &over).ok_or_else(|| self.out.mismatch(mnemonic, operands))?;
        let turned = match word.bits & (IGNORES_CONDITION | IGNORES_COUNTER) {
            IGNORES_CONDITION if mnemonic != "BCL" => 0x02 << 21,
            IGNORES_COUNTER if mnemonic != "BCL" => 0x08 << 21,
            _ => return Err(format!("this {mnemonic} does not reach its target")),
        };
        self.out.word(Word { bits: word.bits ^ turned, ..word }, &format!("{mnemonic}.NOT"), &over);
        self.instruction("JMP", &[label.into()])
    }
}
