//! arm64. What its tables do not take as written is put in terms that they do, with R27 for a temporary.

mod constant;
mod frame;
mod memory;
mod sve;

use ingot_abi::object::reloc;
use ingot_isa::arm64::{Constant, FP, G, LR, REGISTERS, RSP, TABLE, TEMPORARY, ZR, bit_field};
use ingot_isa::{Address, Base, Label, Operand};

use crate::dialect::Family;
use crate::emitter::{Emitter, Outcome, put};
use crate::table::Put;
use crate::text::Text;

pub(crate) static FAMILY: Family = Family { registers: &REGISTERS, jumps: &["JMP", "B"], emit: frame::emit };

/// With or without `W`, these take any constant.
const ARITHMETIC: &[&str] =
    &["ADD", "ADDS", "SUB", "SUBS", "CMP", "CMN", "AND", "ANDS", "ORR", "EOR", "BIC", "BICS", "ORN", "EON", "TST"];
const BIT_FIELDS: &[&str] = &["LSL", "BFI", "BFXIL", "SBFIZ", "SBFX", "UBFIZ", "UBFX"];
const PAIRS: &[&str] = &["LDP", "LDPW", "LDPSW", "FLDPS", "FLDPD", "FLDPQ", "STP", "STPW", "FSTPS", "FSTPD", "FSTPQ"];

struct Writer<'a> {
    out: &'a mut Emitter,
    text: &'a Text,
    /// All that the prologue takes from the stack.
    frame: i64,
    /// Offsets that are loaded from after the function, and whether each has eight bytes.
    pool: Vec<(i64, bool)>,
}

impl Writer<'_> {
    fn instruction(&mut self, mnemonic: &str, operands: &[Operand]) -> Outcome {
        use Operand::{AddressOf, Float, Integer, Memory, Register as Reg, Target};
        let (stem, shown) = (mnemonic.strip_suffix('W').unwrap_or(mnemonic), (mnemonic, operands));
        match (mnemonic, operands) {
            ("NOP", [] | [_]) => Ok(()),
            _ if self.out.dialect.is_scalable(mnemonic) => sve::instruction(self.out, mnemonic, operands),
            ("B", _) => self.instruction("JMP", operands),
            ("BL", _) => self.instruction("CALL", operands),
            ("GETCALLERPC", [to]) => self.instruction("MOVD", &[self.out.return_address(LR, RSP), to.clone()]),
            ("WORD", _) => self.out.datum(mnemonic, operands, 4),
            ("DWORD", _) => self.out.datum(mnemonic, operands, 8),
            ("PCALIGN", _) => (0..self.out.padding(operands)? / 4).try_for_each(|_| self.instruction("NOOP", &[])),
            ("CALL" | "JMP", &[Memory(Address { base: Base::Static(symbol), offset, index: None })]) => {
                self.out.relocate(0, 4, reloc::arm64::CALL, Some(symbol), offset);
                TABLE.put_unlinked(self.out, mnemonic, operands)
            }
            ("CALL", [Reg(_) | Memory(_)]) => {
                self.out.relocate(0, 0, reloc::CALL_INDIRECT, None, 0);
                TABLE.put(self.out, mnemonic, operands)
            }
            ("JMP" | "CALL", _) => TABLE.put(self.out, mnemonic, operands),
            (_, [.., Target(label)]) => self.branch(mnemonic, operands, *label),
            // Only the linker could say which page a label is on.
            ("ADRP", [Target(_), to]) => {
                let here = self.out.here();
                TABLE.put_as(self.out, shown, mnemonic, &[here.into(), to.clone()])
            }
            (_, [Integer(0), rest @ ..]) if takes_zero_register(mnemonic, rest) => {
                self.instruction(mnemonic, &[&[ZR.into()], rest].concat())
            }
            ("MOVD" | "MOVW", &[Integer(value), Reg(to)]) => self.load_constant(Constant::new(value, stem == mnemonic), to),
            ("MOVD" | "MOVW", &[AddressOf(address), Reg(to)]) => self.load_address(address, to),
            ("FMOVS" | "FMOVD", [Float(0), to]) => self.instruction(mnemonic, &[ZR.into(), to.clone()]),
            ("FMOVS" | "FMOVD", [Float(bits), to])
                // Go loads 2.0, whose immediate is all zeros.
                if *bits == 2_f64.to_bits() || TABLE.encode(self.out, mnemonic, operands).is_none() => {
                let constant = self.out.float(*bits, if mnemonic == "FMOVS" { 4 } else { 8 });
                self.instruction(mnemonic, &[constant.into(), to.clone()])
            }
            ("VMOVS" | "VMOVD", [Integer(bits), to]) => {
                let constant = self.out.integer(*bits, if mnemonic == "VMOVS" { 4 } else { 8 });
                self.instruction(mnemonic, &[constant.into(), to.clone()])
            }
            ("VMOVQ", [Integer(low), Integer(high), to]) => {
                let bytes = [low, high].map(|half| half.to_le_bytes()).concat();
                let constant = self.out.data(&format!("$i128.{high:016x}{low:016x}"), bytes);
                self.instruction(mnemonic, &[constant.into(), to.clone()])
            }
            (_, [Integer(value), rest @ ..]) if ARITHMETIC.contains(&stem) => {
                if TABLE.try_put(self.out, mnemonic, operands) { Ok(()) } else { self.with_large_constant(mnemonic, *value, rest) }
            }
            (_, [Integer(_), ..]) if BIT_FIELDS.contains(&stem) => {
                let (general, real) = bit_field(mnemonic, operands).ok_or_else(|| self.out.mismatch(mnemonic, operands))?;
                TABLE.put_as(self.out, shown, &general, &real)
            }
            ("REM" | "REMW" | "UREM" | "UREMW", [divisor, .., to]) if operands.len() <= 3 => {
                if operands[..2].contains(&TEMPORARY.into()) {
                    return Err(self.out.mismatch(mnemonic, operands));
                }
                let (sign, width) = (if stem == "REM" { "S" } else { "U" }, &mnemonic[stem.len()..]);
                put!(self, &format!("{sign}DIV{width}"), divisor, &operands[1], TEMPORARY);
                self.instruction(&format!("MSUB{width}"), &[divisor.clone(), operands[1].clone(), TEMPORARY.into(), to.clone()])
            }
            _ if mnemonic.starts_with('V') && mnemonic.ends_with(".P") => {
                TABLE.put_as(self.out, shown, mnemonic, &memory::without_stride(mnemonic, operands))
            }
            (_, [Memory(_), Operand::Pair(first, second)]) if first == second => {
                Err(format!("{mnemonic} cannot load one register twice"))
            }
            _ if TABLE.try_put(self.out, mnemonic, operands) => Ok(()),
            (_, &[Memory(address), _] | &[_, Memory(address)])
                if memory::access_size(mnemonic).is_some() || PAIRS.contains(&mnemonic) =>
            {
                self.far_access(mnemonic, operands, usize::from(operands[0] != address.into()), address)
            }
            _ if !TABLE.knows(mnemonic) && (BIT_FIELDS.contains(&stem) || matches!(stem, "NOP" | "REM" | "UREM")) => {
                Err(self.out.mismatch(mnemonic, operands))
            }
            _ => TABLE.put(self.out, mnemonic, operands),
        }
    }

    /// One that does not reach goes to a jump, which is otherwise jumped over.
    fn branch(&mut self, mnemonic: &str, operands: &[Operand], label: Label) -> Outcome {
        let reach = if mnemonic.starts_with("TB") { 1 << 15 } else { 1 << 20 } - 12;
        if self.out.reaches(label, -reach..=reach) {
            return TABLE.put(self.out, mnemonic, operands);
        }
        let (taken, untaken) = (self.out.ahead(8), self.out.ahead(12));
        TABLE.put(self.out, mnemonic, &[&operands[..operands.len() - 1], &[taken.into()]].concat())?;
        put!(self, "JMP", untaken);
        put!(self, "JMP", label);
        Ok(())
    }
}

/// Whether `$0` stands for ZR before these operands.
fn takes_zero_register(mnemonic: &str, rest: &[Operand]) -> bool {
    let name = mnemonic.split('.').next().unwrap_or_default();
    let is_state = matches!(rest, [Operand::Word(word)] if word.starts_with("DAIF") && *word != "DAIF");
    memory::access_size(name).is_some() && !name.starts_with('V')
        || name.starts_with("ADC")
        || name.starts_with("SBC")
        || name == "MSR" && !is_state
}
