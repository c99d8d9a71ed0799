//! amd64. Branches and Go's own instructions are written here, and the rest go through the table of forms.

mod frame;

use ingot_abi::cgo;
use ingot_abi::object::reloc;
use ingot_isa::amd64::{self, AX, BP, Branch, FS, G, GS, Need, PADDING, REGISTERS, SP, TLS, low};
use ingot_isa::{Address, Base, Label, Operand, Register, Symbol};

use crate::dialect::Family;
use crate::emitter::{Emitter, Outcome};
use crate::text::Text;

pub(crate) static FAMILY: Family = Family { registers: &REGISTERS, jumps: &["JMP"], emit: frame::emit };

const BYTE_ARITHMETIC: &[&str] = &["ADCB", "ADDB", "ANDB", "CMPB", "ORB", "SBBB", "SUBB", "TESTB", "XORB"];

struct Writer<'a> {
    out: &'a mut Emitter,
    text: &'a Text,
    /// The bytes of the frame for locals, and for the saved frame pointer.
    locals: i64,
    saved: i64,
}

/// The size of the constant that an instruction can take from memory, where a number is written.
fn float_size(mnemonic: &str) -> Option<usize> {
    let scalar =
        ["MOV", "VMOV", "ADD", "SUB", "MUL", "DIV", "COMI", "UCOMI"].iter().find_map(|it| mnemonic.strip_prefix(it));
    let x87 = ["FMOV", "FADD", "FSUBR", "FSUB", "FMUL", "FDIVR", "FDIV", "FCOM"]
        .iter()
        .find_map(|it| mnemonic.strip_prefix(it));
    match (scalar, x87) {
        (Some("SS"), _) | (_, Some("F" | "FP")) => Some(4),
        (Some("SD"), _) | (_, Some("D" | "DP")) => Some(8),
        _ => None,
    }
}

impl Writer<'_> {
    fn instruction(&mut self, mnemonic: &str, operands: &[Operand]) -> Outcome {
        use Operand::{AddressOf, Float, Indirect, Integer, Memory, Register as Reg, Target};
        let mnemonic = amd64::usual_name(mnemonic);
        match (mnemonic, operands) {
            ("NOP", [] | [_]) => Ok(()),
            ("BYTE", _) => self.out.datum(mnemonic, operands, 1),
            ("WORD", _) => self.out.datum(mnemonic, operands, 2),
            ("LONG", _) => self.out.datum(mnemonic, operands, 4),
            ("QUAD", _) => self.out.datum(mnemonic, operands, 8),
            ("PCALIGN", _) => {
                let length = self.out.padding(operands)?;
                for start in (0..length).step_by(PADDING.len()) {
                    self.out.row("NOP", &[], PADDING[(length - start).min(PADDING.len()) - 1].iter().copied());
                }
                Ok(())
            }
            (_, &[Target(label)]) => self.branch(mnemonic, label),
            ("CALL" | "JMP", &[Memory(Address { base: Base::Static(symbol), offset, index: None })])
                if let Some(branch) = Branch::named(mnemonic) =>
            {
                self.out.relocate(1, 4, reloc::CALL, Some(symbol), offset);
                self.out.row(mnemonic, operands, branch.bytes(false, None));
                Ok(())
            }
            ("CALL" | "JMP", &[Indirect(address)]) => self.encode(mnemonic, operands, &[address.into()]),
            ("MOVQ", [Reg(TLS), to @ Reg(_)]) if self.out.dialect.is_for_library => {
                self.instruction(mnemonic, &[Address::of(Symbol::global(cgo::THREAD_G)).into(), to.clone()])
            }
            ("MOVQ", &[Memory(Address { base: Base::Register(TLS), offset, .. }), Reg(to)])
                if self.out.dialect.is_for_library =>
            {
                self.instruction(mnemonic, &[Reg(TLS), Reg(to)])?;
                self.tabled(mnemonic, &[Address { index: Some(TLS.into()), ..Address::at(to, offset) }.into(), Reg(to)])
            }
            // Thread-local storage is at a fixed distance from a segment's base, so its own base is not needed.
            ("MOVQ" | "MOVL", [Reg(TLS), Reg(_)]) => self.thread_segment().map(drop),
            ("MOVQ", [AddressOf(address), to @ Reg(_)]) => self.instruction("LEAQ", &[Memory(*address), to.clone()]),
            ("MOVL", [AddressOf(address), to @ Reg(_)]) => self.instruction("LEAL", &[Memory(*address), to.clone()]),
            ("MOVQ", &[Integer(value @ 0..=0xffff_ffff), Reg(Register { class: 'R', .. })])
                if self.out.dialect.is_tight || value > i32::MAX.into() =>
            {
                self.instruction("MOVL", operands)
            }
            ("PUSHQ", &[Integer(value @ 0x8000_0000..=0xffff_ffff)]) => {
                self.instruction(mnemonic, &[Integer((value as i32).into())])
            }
            ("MOVSS" | "MOVSD" | "VMOVSS" | "VMOVSD", [Float(0), to @ Reg(Register { class: 'X', number: ..16 })]) => {
                self.instruction("XORPS", &[to.clone(), to.clone()])
            }
            (_, [Float(bits), to]) => {
                let size = float_size(mnemonic).ok_or_else(|| self.refusal(mnemonic, operands))?;
                let constant = self.out.float(*bits, size);
                self.instruction(mnemonic, &[constant.into(), to.clone()])
            }
            // Go's assembler finds the short form only when a long branch makes it go over the function again.
            (_, [Integer(_), Reg(AX)] | [Reg(AX), Integer(_)])
                if BYTE_ARITHMETIC.contains(&mnemonic) && self.out.has_long_branches() =>
            {
                let narrow = |it: &Operand| if *it == Reg(AX) { low(0).into() } else { it.clone() };
                self.tabled(mnemonic, &operands.iter().map(narrow).collect::<Vec<_>>())
            }
            _ => self.tabled(mnemonic, operands),
        }
    }

    /// Where operands can be written in several ways, puts them in the one that the table has.
    fn tabled(&mut self, mnemonic: &str, operands: &[Operand]) -> Outcome {
        use Operand::{Integer, Memory, Register as Reg};
        let operands: Vec<Operand> = if self.out.dialect.is_for_library {
            operands.into()
        } else {
            operands.iter().map(without_thread_base).collect()
        };
        let accumulator = if mnemonic.ends_with('B') { low(0) } else { AX };
        let usual = match (mnemonic, &operands[..]) {
            (
                "CMPPS" | "CMPPD" | "CMPSS" | "CMPSD",
                [from, to, Memory(Address { base: Base::Absolute, offset, index: None })],
            ) => vec![from.clone(), to.clone(), Integer(*offset)],
            // Go leaves out the register that a port is read into, or written from.
            ("INB" | "INW" | "INL", [port @ Integer(_)]) => vec![port.clone(), accumulator.into()],
            ("OUTB" | "OUTW" | "OUTL", [port @ Integer(_)]) => vec![accumulator.into(), port.clone()],
            ("IMULW" | "IMULL" | "IMULQ", [factor @ Integer(_), to @ Reg(_)]) => {
                vec![factor.clone(), to.clone(), to.clone()]
            }
            (
                "TESTB" | "TESTW" | "TESTL" | "TESTQ" | "XCHGB" | "XCHGW" | "XCHGL" | "XCHGQ",
                [from @ Memory(_), to @ Reg(_)],
            )
            | ("XCHGW" | "XCHGL" | "XCHGQ", [from, to @ Reg(AX)])
            | ("FXCHD", [from @ Reg(Register { number: 0, .. }), to]) => vec![to.clone(), from.clone()],
            (_, all) => all.into(),
        };
        if mnemonic == "CALL" && matches!(operands[..], [Reg(_) | Memory(_)]) {
            self.out.relocate(0, 0, reloc::CALL_INDIRECT, None, 0);
        }
        self.encode(mnemonic, &operands, &usual)?;
        self.follow_stack(mnemonic);
        Ok(())
    }

    fn encode(&mut self, mnemonic: &str, written: &[Operand], usual: &[Operand]) -> Outcome {
        let is_thread_local = |it: &Operand| matches!(it, Operand::Memory(Address { base: Base::Register(TLS), .. }));
        let segment = if written.iter().any(is_thread_local) { self.thread_segment()? } else { FS };
        let mut bytes = Vec::new();
        match amd64::encode(mnemonic, usual, segment, &mut bytes).ok_or_else(|| self.refusal(mnemonic, written))? {
            Need::Nothing => {}
            Need::Symbol { at, symbol, addend } => {
                self.out.relocate(at.into(), 4, reloc::PC_RELATIVE, Some(symbol), addend)
            }
            Need::ThreadLocal { at, addend } => self.out.relocate(at.into(), 4, reloc::TLS_LOCAL_EXEC, None, addend),
        }
        self.out.row(mnemonic, written, bytes);
        Ok(())
    }

    fn refusal(&self, mnemonic: &str, operands: &[Operand]) -> String {
        let name = mnemonic.split('.').next().unwrap_or_default();
        if amd64::knows(name) || name == "NOP" || Branch::named(name).is_some() {
            self.out.mismatch(mnemonic, operands)
        } else {
            self.out.unknown(name)
        }
    }

    fn thread_segment(&self) -> Outcome<Register> {
        match self.out.dialect.os {
            "darwin" | "ios" => Ok(GS),
            "linux" | "freebsd" | "netbsd" | "openbsd" | "dragonfly" => Ok(FS),
            os => Err(format!("ingot cannot yet reach thread-local storage on {os}, which a stack check needs too")),
        }
    }

    fn follow_stack(&mut self, mnemonic: &str) {
        let pushed = match mnemonic {
            "PUSHQ" | "PUSHFQ" => 8,
            "PUSHW" | "PUSHFW" => 2,
            "POPQ" | "POPFQ" => -8,
            "POPW" | "POPFW" => -2,
            _ => return,
        };
        self.out.set_depth(self.out.depth + pushed);
    }

    fn branch(&mut self, mnemonic: &str, label: Label) -> Outcome {
        let branch = Branch::named(mnemonic).ok_or_else(|| self.refusal(mnemonic, &[label.into()]))?;
        let is_short = branch.reach().is_some_and(|reach| self.out.reaches(label, reach));
        let bytes = branch.bytes(is_short, Some(self.out.distance(label)));
        self.out.row(mnemonic, &[label.into()], bytes);
        Ok(())
    }
}

/// `0(CX)(TLS*1)` is `0(TLS)`, since nothing has loaded the base.
fn without_thread_base(operand: &Operand) -> Operand {
    match *operand {
        Operand::Memory(Address { offset, index: Some(index), .. }) if index.register == TLS => {
            Address::at(TLS, offset).into()
        }
        _ => operand.clone(),
    }
}
