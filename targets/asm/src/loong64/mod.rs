//! loong64, with R30 for a temporary.

mod frame;
mod prefetch;

use ingot_abi::object::reloc;
use ingot_isa::loong64::{G, LINK, REGISTERS, SP, TABLE, TEMPORARY, THREAD, ZERO};
use ingot_isa::{Address, Base, Label, Operand, Register};
use rustc_hash::FxHashSet;

use crate::dialect::Family;
use crate::emitter::{Emitter, Outcome, put};
use crate::operand::with_address;
use crate::table::Put;
use crate::text::Text;

pub(crate) static FAMILY: Family = Family { registers: &REGISTERS, jumps: &["JMP"], emit: frame::emit };

/// These take any constant.
const ARITHMETIC: &[&str] =
    &["ADD", "ADDW", "ADDV", "ADDVU", "SGT", "SGTU", "AND", "OR", "XOR", "NOR", "ANDN", "ORN", "MOVW"];
/// These reach 16 bits with an offset that is a multiple of four.
const POINTER_ACCESSES: &[&str] = &["LL", "LLW", "LLV", "SC", "SCW", "SCV", "MOVWP", "MOVVP"];

struct Writer<'a> {
    out: &'a mut Emitter,
    text: &'a Text,
    /// All that the prologue takes from the stack.
    frame: i64,
    /// The statements that some branch goes back to.
    loops: FxHashSet<usize>,
}

impl Writer<'_> {
    fn instruction(&mut self, mnemonic: &str, operands: &[Operand]) -> Outcome {
        use Operand::{AddressOf, Float, Integer, Memory, Register as Reg, Target};
        match (mnemonic, operands) {
            ("NOP", [] | [_]) => Ok(()),
            ("JAL", _) => self.instruction("CALL", operands),
            ("GETCALLERPC", [to]) => self.instruction("MOVV", &[self.out.return_address(LINK, SP), to.clone()]),
            ("WORD", _) => self.out.datum(mnemonic, operands, 4),
            ("PCALIGN", _) => (0..self.out.padding(operands)? / 4).try_for_each(|_| self.instruction("NOOP", &[])),
            ("CALL" | "JMP", &[Memory(Address { base: Base::Static(symbol), offset, index: None })]) => {
                self.out.relocate(0, 4, reloc::loong64::CALL, Some(symbol), offset);
                TABLE.put_unlinked(self.out, mnemonic, operands)
            }
            ("CALL", [Memory(_)]) => {
                self.out.relocate(0, 0, reloc::CALL_INDIRECT, None, 0);
                TABLE.put(self.out, mnemonic, operands)
            }
            ("CALL" | "JMP", _) => TABLE.put(self.out, mnemonic, operands),
            (_, [Integer(0), rest @ ..]) if self.takes_register(mnemonic, rest) => {
                self.instruction(mnemonic, &[&[ZERO.into()], rest].concat())
            }
            (_, [.., Target(label)]) => self.branch(mnemonic, operands, *label),
            ("TEQ" | "TNE", [code @ Integer(_), first, rest @ ..]) if rest.len() < 2 => {
                let (past, second) = (self.out.ahead(8), rest.first().cloned().unwrap_or(ZERO.into()));
                let skip = if mnemonic == "TEQ" { "BNE.PAIR" } else { "BEQ.PAIR" };
                let compared = if rest.is_empty() {
                    [second, first.clone(), past.into()]
                } else {
                    [first.clone(), second, past.into()]
                };
                TABLE.put_as(self.out, (&skip[..3], &compared), skip, &compared)?;
                self.instruction("BREAK", std::slice::from_ref(code))
            }
            ("PRELDX", &[Memory(address), Integer(blocks), Integer(hint)]) => {
                self.prefetch_blocks(address, blocks, hint)
            }
            ("MOVF", [Float(0), to]) => self.instruction("MOVW", &[ZERO.into(), to.clone()]),
            ("MOVD", [Float(0), to]) => self.instruction("MOVV", &[ZERO.into(), to.clone()]),
            ("MOVF" | "MOVD", [Float(bits), to]) => {
                let constant = self.out.float(*bits, if mnemonic == "MOVF" { 4 } else { 8 });
                self.instruction(mnemonic, &[constant.into(), to.clone()])
            }
            ("SUB" | "SUBV" | "SUBVU", [Integer(value), rest @ ..]) => {
                self.instruction(&mnemonic.replace("SUB", "ADD"), &[&[value.wrapping_neg().into()], rest].concat())
            }
            (_, [Reg(value), Memory(Address { base: Base::Register(base), .. }), Reg(old)])
                if *old != ZERO && (old == value || old == base) =>
            {
                Err(format!("the result of {mnemonic} needs a register of its own"))
            }
            _ if TABLE.try_put(self.out, mnemonic, operands) => Ok(()),
            ("MOVV", &[Integer(value), Reg(to @ Register { class: 'R', .. })]) => self.load_constant(value, to, "ADDV"),
            ("MOVW", &[Integer(value @ -0x8000_0000..=0x7fff_ffff), Reg(to @ Register { class: 'R', .. })]) => {
                self.load_constant(value, to, "ADDV")
            }
            ("MOVW" | "MOVV", &[AddressOf(address), Reg(to @ Register { class: 'R', .. })]) => {
                self.load_address(address, to)
            }
            (_, [Integer(value), rest @ ..])
                if ARITHMETIC.contains(&mnemonic)
                    && rest.first() != Some(&TEMPORARY.into())
                    && self.takes_register(mnemonic, rest)
                    && (mnemonic != "MOVW" || matches!(rest, [Reg(Register { class: 'F', .. })])) =>
            {
                self.load_constant(*value, TEMPORARY, "ADD")?;
                self.instruction(mnemonic, &[&[TEMPORARY.into()], rest].concat())
            }
            (_, &[Memory(address), _] | &[_, Memory(address)]) => self.far_access(mnemonic, operands, address),
            _ => TABLE.put(self.out, mnemonic, operands),
        }
    }

    fn takes_register(&mut self, mnemonic: &str, rest: &[Operand]) -> bool {
        let rest = with_address(rest, Address::at(ZERO, 0));
        TABLE.encode(self.out, mnemonic, &[&[ZERO.into()], &rest[..]].concat()).is_some()
    }

    /// The low word, and then whichever of the two higher fields its sign does not give. `add` is for a small number.
    fn load_constant(&mut self, value: i64, to: Register, add: &str) -> Outcome {
        let (word, lower) = (i64::from(value as i32), value << 12 >> 12);
        if lower == 0 {
            put!(self, "LU52ID", value >> 52, ZERO, to);
            return Ok(());
        }
        let add = match () {
            () if lower != word => "ADD",
            () if value != lower => "ADDV",
            () => add,
        };
        match word {
            -0x800..=0 => TABLE.put(self.out, add, &[word.into(), ZERO.into(), to.into()])?,
            1..=0xfff => put!(self, "OR", word, ZERO, to),
            _ if word & 0xfff == 0 => put!(self, "LU12IW", word >> 12, to),
            _ => self.load_word(word, to)?,
        }
        if lower != word {
            put!(self, "LU32ID", lower >> 32, to);
        }
        if value != lower {
            put!(self, "LU52ID", value >> 52, to);
        }
        Ok(())
    }

    fn load_word(&mut self, word: i64, to: Register) -> Outcome {
        put!(self, "LU12IW", word >> 12, to);
        TABLE.put(self.out, "OR", &[(word & 0xfff).into(), to.into()])
    }

    fn load_address(&mut self, address: Address, to: Register) -> Outcome {
        let offset = address.offset;
        match address {
            Address { base: Base::Static(symbol), index: None, .. } if !self.text.is_thread_local(symbol) => {
                self.reach_symbol(address, to)?;
                TABLE.put(self.out, "ADDV", &[0.into(), to.into()])
            }
            Address { base: Base::Register(base), index: None, .. } if (-0x800..0x800).contains(&offset) => {
                TABLE.put(self.out, "ADDV", &[offset.into(), base.into(), to.into()])
            }
            Address { base: Base::Register(base), index: None, .. }
                if i32::try_from(offset).is_ok() && base != TEMPORARY =>
            {
                self.load_word(offset, TEMPORARY)?;
                self.instruction("ADDV", &[TEMPORARY.into(), base.into(), to.into()])
            }
            _ => Err(self.out.mismatch("MOVV", &[Operand::AddressOf(address), to.into()])),
        }
    }

    /// The next instruction reaches the symbol from `spare`.
    fn reach_symbol(&mut self, address: Address, spare: Register) -> Outcome {
        let Base::Static(symbol) = address.base else { return Err("expected a symbol".into()) };
        let (first, high, low) = match self.text.is_thread_local(symbol) {
            true => ("LU12IW", reloc::loong64::TLS_HIGH, reloc::loong64::TLS_LOW),
            false => ("PCALAU12I", reloc::loong64::PAGE, reloc::loong64::IN_PAGE),
        };
        self.out.relocate(0, 4, high, Some(symbol), address.offset);
        self.out.relocate(4, 4, low, Some(symbol), address.offset);
        TABLE.put_as(
            self.out,
            (first, &[Operand::AddressOf(address), spare.into()]),
            first,
            &[0.into(), spare.into()],
        )?;
        if self.text.is_thread_local(symbol) {
            TABLE.put(self.out, "OR", &[0.into(), spare.into()])?;
            put!(self, "ADDV", THREAD, spare);
        }
        Ok(())
    }

    fn far_access(&mut self, mnemonic: &str, operands: &[Operand], address: Address) -> Outcome {
        let fits = TABLE.encode(self.out, mnemonic, &with_address(operands, Address::at(TEMPORARY, 0))).is_some();
        let (is_possible, offset) =
            (fits && address.index.is_none() && operands[0] != TEMPORARY.into(), address.offset);
        let is_pointer_access = POINTER_ACCESSES.contains(&mnemonic);
        let rest = match address.base {
            Base::Static(_) if is_possible && mnemonic.starts_with("MOV") && !is_pointer_access => {
                self.reach_symbol(address, TEMPORARY).map(|()| 0)?
            }
            Base::Register(base @ Register { class: 'R', .. })
                if is_possible && base != TEMPORARY && (-1 << 31..0x7fff_8000).contains(&offset) =>
            {
                let rest = if is_pointer_access { offset << 48 >> 48 } else { offset << 52 >> 52 };
                match is_pointer_access {
                    true => TABLE.put(self.out, "ADDV16", &[(offset - rest).into(), ZERO.into(), TEMPORARY.into()])?,
                    false => put!(self, "LU12IW", (offset - rest) >> 12, TEMPORARY),
                }
                put!(self, "ADDV", base, TEMPORARY);
                rest
            }
            Base::Register(base @ Register { class: 'R', .. })
                if is_possible && base != TEMPORARY && is_pointer_access && offset % 4 == 0 =>
            {
                self.load_constant(offset, TEMPORARY, "ADDV")?;
                put!(self, "ADDV", base, TEMPORARY);
                0
            }
            Base::Absolute if is_possible => {
                return self.instruction(mnemonic, &with_address(operands, Address::at(ZERO, offset)));
            }
            _ => return TABLE.put(self.out, mnemonic, operands),
        };
        TABLE.put(self.out, mnemonic, &with_address(operands, Address::at(TEMPORARY, rest)))
    }

    /// One that does not reach goes to a jump, which is otherwise jumped over.
    fn branch(&mut self, mnemonic: &str, operands: &[Operand], label: Label) -> Outcome {
        let reach = if mnemonic.starts_with("BFP") { 1 << 22 } else { 1 << 17 };
        if self.out.reaches(label, -reach..=reach - 4) {
            return TABLE.put(self.out, mnemonic, operands);
        }
        let (taken, untaken) = (self.out.ahead(8), self.out.ahead(12));
        TABLE.put(self.out, mnemonic, &[&operands[..operands.len() - 1], &[taken.into()]].concat())?;
        put!(self, "JMP", untaken);
        put!(self, "JMP", label);
        Ok(())
    }
}
