//! s390x, with R10 and R11 for temporaries.

mod arithmetic;
mod frame;
mod memory;

use ingot_abi::object::reloc;
use ingot_isa::s390x::{G, LINK, REGISTERS, SECOND_TEMPORARY, SP, TABLE, TEMPORARY};
use ingot_isa::{Address, Base, Label, Operand, Word};

use self::arithmetic::PAIRED;
use crate::dialect::Family;
use crate::emitter::{Emitter, Outcome, put};
use crate::table::Put;
use crate::text::Text;

pub(crate) static FAMILY: Family = Family { registers: &REGISTERS, jumps: &["JMP", "BR"], emit: frame::emit };

const BLOCKS: &[&str] = &["MVC", "MVCIN", "CLC", "XC", "OC", "NC"];
/// These overwrite one of their operands, at least where the other is a large constant.
const IN_PLACE: &[&str] = &["ADD", "ADDC", "ADDE", "ADDW", "MULLD", "MULLW", "SUBC", "SUBE", "SUBW"];

struct Writer<'a> {
    out: &'a mut Emitter,
    text: &'a Text,
    /// All that the prologue takes from the stack.
    frame: i64,
}

/// What a move of a constant into a register leaves there.
fn extended(mnemonic: &str, value: i64) -> Option<i64> {
    Some(match mnemonic {
        "MOVB" => (value as i8).into(),
        "MOVH" => (value as i16).into(),
        "MOVW" => (value as i32).into(),
        "MOVBZ" => (value as u8).into(),
        "MOVHZ" => (value as u16).into(),
        "MOVWZ" => (value as u32).into(),
        _ => return None,
    })
}

impl Writer<'_> {
    fn instruction(&mut self, mnemonic: &str, operands: &[Operand]) -> Outcome {
        use Operand::{AddressOf, Float, Integer, Memory, Register as Reg, Target};
        match (mnemonic, operands) {
            ("NOP", [] | [_]) => Ok(()),
            ("BR", _) => self.instruction("JMP", operands),
            ("BL", _) => self.instruction("CALL", operands),
            ("BYTE", _) => self.out.datum(mnemonic, operands, 1),
            ("GETCALLERPC", [to]) => self.instruction("MOVD", &[self.out.return_address(LINK, SP), to.clone()]),
            ("WORD", _) => self.out.datum(mnemonic, operands, 4),
            ("DWORD", _) => self.out.datum(mnemonic, operands, 8),
            ("CALL" | "JMP", &[Memory(Address { base: Base::Static(symbol), offset, index: None })]) => self.relative(
                if mnemonic == "JMP" { "JMP.LONG" } else { mnemonic },
                operands,
                reloc::CALL,
                (symbol, offset),
            ),
            ("LARL" | "EXRL", &[AddressOf(Address { base: Base::Static(symbol), offset, index: None }), _])
                if offset % 2 == 0 =>
            {
                self.relative(mnemonic, operands, reloc::s390x::RELATIVE_ADDRESS, (symbol, offset))
            }
            (_, [.., Target(label)]) if mnemonic != "CALL" => self.branch(mnemonic, operands, *label),
            ("FMOVS" | "FMOVD", [Float(bits @ 1..), to]) => {
                let constant = self.out.float(*bits, if mnemonic == "FMOVS" { 4 } else { 8 });
                self.instruction(mnemonic, &[constant.into(), to.clone()])
            }
            (_, [Integer(value), to @ Reg(_)]) if let Some(value) = extended(mnemonic, *value) => {
                self.instruction("MOVD", &[value.into(), to.clone()])
            }
            ("SUB" | "SUBC", [Integer(value @ -0x7fff_ffff..=0x8000_0000), rest @ ..]) => {
                self.instruction(&mnemonic.replace("SUB", "ADD"), &[&[(-value).into()], rest].concat())
            }
            ("AND" | "OR" | "XOR" | "ANDW" | "ORW" | "XORW", &[Integer(value), Reg(to)]) => {
                self.logical(mnemonic, value, to)
            }
            (_, &[Reg(second), Reg(first), Reg(to)] | &[Reg(second), Reg(first @ to)])
                if PAIRED.contains(&mnemonic) =>
            {
                self.paired(mnemonic, second, first, to)
            }
            ("ADD" | "ADDW", [second @ Integer(_), first, to]) | ("ADDW", [second, first, to]) if first == to => {
                self.instruction(mnemonic, &[second.clone(), to.clone()])
            }
            _ if TABLE.try_put(self.out, mnemonic, operands) => Ok(()),
            ("MOVD", [Integer(value), to @ Reg(_)]) => {
                let constant = self.out.integer(*value, 8);
                self.instruction(mnemonic, &[constant.into(), to.clone()])
            }
            ("MOVD" | "MOVW" | "MOVWZ", &[AddressOf(address), Reg(to)]) => self.load_address(address, to),
            ("MVCLE", [Memory(Address { base: Base::Absolute, offset, index: None }), rest @ ..]) => {
                self.instruction(mnemonic, &[&[(*offset).into()], rest].concat())
            }
            ("CLEAR", &[Integer(length), Memory(at)]) => self.clear(length, at),
            (_, [length, Memory(from), Memory(to)]) if BLOCKS.contains(&mnemonic) => {
                self.block(mnemonic, length, *from, *to)
            }
            (_, [second @ (Reg(_) | Integer(_)), Reg(first), Reg(to)])
                if IN_PLACE.contains(&mnemonic)
                    && let Some(outcome) = self.in_place(mnemonic, second, *first, *to) =>
            {
                outcome
            }
            (_, &[Memory(address), _] | &[_, Memory(address)]) => self.far_access(mnemonic, operands, address),
            _ if PAIRED.contains(&mnemonic) || mnemonic == "CLEAR" => Err(self.out.mismatch(mnemonic, operands)),
            _ => TABLE.put(self.out, mnemonic, operands),
        }
    }

    /// A comparison that does not reach is turned around, and goes over a long jump.
    fn branch(&mut self, mnemonic: &str, operands: &[Operand], label: Label) -> Outcome {
        let long = format!("{mnemonic}.LONG");
        if self.out.reaches(label, -1 << 16..=(1 << 16) - 2) {
            return TABLE.put(self.out, mnemonic, operands);
        } else if TABLE.knows(&long) {
            return TABLE.put_as(self.out, (mnemonic, operands), &long, operands);
        } else if !mnemonic.starts_with('C') {
            return TABLE.put(self.out, mnemonic, operands);
        }
        let over = [&operands[..operands.len() - 1], &[self.out.ahead(12).into()]].concat();
        let word = TABLE.encode(self.out, mnemonic, &over).ok_or_else(|| self.out.mismatch(mnemonic, operands))?;
        let has_immediate = matches!(operands, [.., Operand::Integer(_), _]);
        let turned = Word { bits: word.bits ^ 0xe << if has_immediate { 32 } else { 12 }, ..word };
        self.out.word(turned, &format!("{mnemonic}.NOT"), &over);
        put!(self, "JMP.LONG", label);
        Ok(())
    }
}
