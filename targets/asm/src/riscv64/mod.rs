//! riscv64, with X31 for a temporary. An instruction that has a form of two bytes gets it.

mod compress;
mod emulate;
mod frame;
mod memory;

use ingot_abi::object::reloc;
use ingot_isa::riscv64::{G, LINK, REGISTERS, SP, TABLE, TEMPORARY, THREAD, ZERO};
use ingot_isa::{Address, Base, Label, Operand, Register};

use self::memory::MOVES;
use crate::dialect::Family;
use crate::emitter::{Emitter, Outcome, put};
use crate::table::Put;
use crate::text::Text;

pub(crate) static FAMILY: Family = Family { registers: &REGISTERS, jumps: &[], emit: frame::emit };

/// Each branch, beside the one that is taken when it is not.
const OPPOSITES: &[(&str, &str)] = &[
    ("BEQ", "BNE"),
    ("BLT", "BGE"),
    ("BLTU", "BGEU"),
    ("BGT", "BLE"),
    ("BGTU", "BLEU"),
    ("BEQZ", "BNEZ"),
    ("BLTZ", "BGEZ"),
    ("BGTZ", "BLEZ"),
];

struct Writer<'a> {
    out: &'a mut Emitter,
    text: &'a Text,
    /// All that the prologue takes from the stack.
    frame: i64,
}

/// The mnemonic for the same with an immediate, as `ADDIW` is for `ADDW`.
fn immediate_form(mnemonic: &str) -> Option<String> {
    let (stem, suffix) = match mnemonic {
        "SLTU" => ("SLT", "U"),
        "CSRRW" | "CSRW" => (mnemonic, ""),
        _ => mnemonic.strip_suffix('W').map_or((mnemonic, ""), |stem| (stem, "W")),
    };
    Some(format!("{stem}I{suffix}")).filter(|name| TABLE.knows(name))
}

fn opposite(mnemonic: &str) -> Option<&'static str> {
    OPPOSITES.iter().find_map(|&(one, other)| (one == mnemonic).then_some(other).or((other == mnemonic).then_some(one)))
}

impl Writer<'_> {
    fn instruction(&mut self, mnemonic: &str, operands: &[Operand]) -> Outcome {
        use Operand::{AddressOf, Float, Integer, Memory, Register as Reg, Target};
        let moved = MOVES.iter().find(|entry| entry.0 == mnemonic);
        match (mnemonic, operands) {
            ("NOP", [] | [_]) => Ok(()),
            ("UNDEF" | "SBREAK", []) => self.instruction("EBREAK", operands),
            ("GETCALLERPC", [to]) => self.instruction("MOV", &[self.out.return_address(LINK, SP), to.clone()]),
            ("WORD", _) => self.out.datum(mnemonic, operands, 4),
            ("PCALIGN", _) => self.align(operands),
            ("CALL" | "JMP", [to @ Memory(Address { base: Base::Static(_), .. })]) => {
                self.instruction("JAL", &[if mnemonic == "CALL" { LINK } else { ZERO }.into(), to.clone()])
            }
            ("JAL", &[Reg(_), Memory(Address { base: Base::Static(symbol), offset, index: None })]) => {
                self.out.relocate(0, 4, reloc::riscv64::NEAR_CALL, Some(symbol), offset);
                TABLE.put_unlinked(self.out, mnemonic, operands)
            }
            (_, [.., Target(label)]) if opposite(mnemonic).is_some() => self.branch(mnemonic, operands, *label),
            ("SUB" | "SUBW" | "CSUB" | "CSUBW", [Integer(value), rest @ ..]) => {
                self.instruction(&mnemonic.replace("SUB", "ADD"), &[&[value.wrapping_neg().into()], rest].concat())
            }
            (_, [Integer(_), ..]) if let Some(immediate) = immediate_form(mnemonic) => {
                self.instruction(&immediate, operands)
            }
            ("NEG" | "NEGW", [from, to] | [from @ to]) => {
                self.instruction(&mnemonic.replace("NEG", "SUB"), &[from.clone(), ZERO.into(), to.clone()])
            }
            ("NOT", [from, to] | [from @ to]) => self.instruction("XORI", &[(-1).into(), from.clone(), to.clone()]),
            ("FNES" | "FNED", [.., to]) => {
                self.instruction(&mnemonic.replace("NE", "EQ"), operands)?;
                self.instruction("XORI", &[1.into(), to.clone()])
            }
            ("MOV", &[Integer(value), Reg(to)]) => self.load_constant(value, to),
            ("MOV", &[AddressOf(address), Reg(to)]) => self.load_address(address, to),
            ("MOVF" | "MOVD", [Float(0), to]) => self.instruction(mnemonic, &[ZERO.into(), to.clone()]),
            ("MOVF" | "MOVD", [Float(bits), to]) => {
                let constant = self.out.float(*bits, if mnemonic == "MOVF" { 4 } else { 8 });
                self.instruction(mnemonic, &[constant.into(), to.clone()])
            }
            (_, [Memory(_), Reg(_)]) if let Some((_, load, _)) = moved => self.instruction(load, operands),
            (_, [Reg(_), Memory(_)]) if let Some((_, _, store)) = moved.filter(|it| it.2 != mnemonic) => {
                self.instruction(store, operands)
            }
            (_, &[Reg(from), Reg(to)]) if moved.is_some() && !TABLE.knows(mnemonic) => self.extend(mnemonic, from, to),
            (_, [other @ (Reg(_) | Integer(_)), to @ Reg(Register { class: 'R', .. })])
                if self.is_ternary(mnemonic, other) =>
            {
                self.instruction(mnemonic, &[other.clone(), to.clone(), to.clone()])
            }
            (_, [second, Reg(first), Reg(to)]) if self.lacks(mnemonic) && self.is_ternary(mnemonic, second) => {
                self.emulate(mnemonic, second, *first, *to)
            }
            _ => self.tabled(mnemonic, operands, moved.is_some()),
        }
    }

    fn tabled(&mut self, mnemonic: &str, operands: &[Operand], is_move: bool) -> Outcome {
        use Operand::{Integer, Memory, Register as Reg};
        if let Some(word) = TABLE.encode(self.out, mnemonic, operands) {
            let word = compress::shorten(self.out, mnemonic, operands).unwrap_or(word);
            self.out.word(word, mnemonic, operands);
            return Ok(());
        }
        let is_access = MOVES.iter().any(|entry| [entry.1, entry.2].contains(&mnemonic));
        match (mnemonic, operands) {
            ("ADDI" | "ANDI" | "ORI" | "XORI", &[Integer(value), Reg(from), Reg(to)])
                if [from.class, to.class] == ['R'; 2] =>
            {
                self.with_large_constant(mnemonic, value, from, to)
            }
            (_, &[Memory(address), _] | &[_, Memory(address)]) if is_access => {
                self.far_access(mnemonic, operands, address)
            }
            _ if is_move
                || matches!(mnemonic, "NOP" | "UNDEF" | "SBREAK" | "NEG" | "NEGW" | "NOT" | "FNES" | "FNED") =>
            {
                Err(self.out.mismatch(mnemonic, operands))
            }
            _ => TABLE.put(self.out, mnemonic, operands),
        }
    }

    /// Whether it takes two general registers after an operand like this one.
    fn is_ternary(&mut self, mnemonic: &str, first: &Operand) -> bool {
        let first = if matches!(first, Operand::Integer(_)) { 0.into() } else { first.clone() };
        TABLE.encode(self.out, mnemonic, &[first, ZERO.into(), ZERO.into()]).is_some()
    }

    fn align(&mut self, operands: &[Operand]) -> Outcome {
        let length = self.out.padding(operands)?;
        for _ in 0..length / 4 {
            TABLE.put_as(self.out, ("NOP", &[]), "ADDI", &[0.into(), ZERO.into(), ZERO.into()])?;
        }
        if length % 4 != 0 {
            put!(self, "CNOP");
        }
        Ok(())
    }

    /// One that does not reach becomes its opposite, over a jump.
    fn branch(&mut self, mnemonic: &str, operands: &[Operand], label: Label) -> Outcome {
        if self.out.reaches(label, -4096..=4095) {
            return TABLE.put(self.out, mnemonic, operands);
        }
        let operands = [&operands[..operands.len() - 1], &[self.out.ahead(8).into()]].concat();
        TABLE.put(self.out, opposite(mnemonic).unwrap_or(mnemonic), &operands)?;
        self.instruction("JMP", &[label.into()])
    }
}
