//! amd64. Branches and Go's own instructions are written here, and the rest go through the table of forms.

mod encode;
mod forms;
mod frame;

use ingot_abi::cgo;
use ingot_abi::object::reloc;

use self::forms::{CONDITIONS, TABLE};
use crate::dialect::Family;
use crate::emitter::{Emitter, Outcome};
use crate::operand::{Address, Base, Label, Operand, Register, Symbol, general};
use crate::text::Text;

const AX: Register = general(0);
const SP: Register = general(4);
const BP: Register = general(5);
const G: Register = general(14);
const FS: Register = segment(4);
const GS: Register = segment(5);
const TLS: Register = Register { class: 'T', number: 0 };

const fn segment(number: u16) -> Register {
    Register { class: 'S', number }
}

const fn low(number: u16) -> Register {
    Register { class: 'B', number }
}

const fn high(number: u16) -> Register {
    Register { class: 'H', number }
}

#[rustfmt::skip]
pub(crate) static FAMILY: Family = Family {
    banks: &[
        ("R", 'R', 16), ("X", 'X', 32), ("Y", 'Y', 32), ("Z", 'Z', 32), ("K", 'K', 8), ("M", 'M', 8), ("F", 'F', 8),
        ("CR", 'C', 16), ("DR", 'D', 8),
    ],
    names: &[
        ("AX", AX), ("CX", general(1)), ("DX", general(2)), ("BX", general(3)),
        ("SP", SP), ("BP", BP), ("SI", general(6)), ("DI", general(7)), ("R14", G), ("g", G),
        ("AL", low(0)), ("CL", low(1)), ("DL", low(2)), ("BL", low(3)),
        ("SPB", low(4)), ("BPB", low(5)), ("SIB", low(6)), ("DIB", low(7)),
        ("R8B", low(8)), ("R9B", low(9)), ("R10B", low(10)), ("R11B", low(11)),
        ("R12B", low(12)), ("R13B", low(13)), ("R14B", low(14)), ("R15B", low(15)),
        ("AH", high(0)), ("CH", high(1)), ("DH", high(2)), ("BH", high(3)),
        ("ES", segment(0)), ("CS", segment(1)), ("SS", segment(2)), ("DS", segment(3)), ("FS", FS), ("GS", GS),
        ("TLS", TLS),
    ],
    aliases: &[],
    reserved: &["R0", "R1", "R2", "R3", "R4", "R5", "R6", "R7"],
    jumps: &["JMP"],
    emit: frame::emit,
};

const BYTE_ARITHMETIC: &[&str] = &["ADCB", "ADDB", "ANDB", "CMPB", "ORB", "SBBB", "SUBB", "TESTB", "XORB"];

/// The no-ops that Intel recommends, by length.
const PADDING: [&[u8]; 9] = [
    &[0x90],
    &[0x66, 0x90],
    &[0x0f, 0x1f, 0],
    &[0x0f, 0x1f, 0x40, 0],
    &[0x0f, 0x1f, 0x44, 0, 0],
    &[0x66, 0x0f, 0x1f, 0x44, 0, 0],
    &[0x0f, 0x1f, 0x80, 0, 0, 0, 0],
    &[0x0f, 0x1f, 0x84, 0, 0, 0, 0, 0],
    &[0x66, 0x0f, 0x1f, 0x84, 0, 0, 0, 0, 0],
];

struct Writer<'a> {
    out: &'a mut Emitter,
    text: &'a Text,
    /// The bytes of the frame for locals, and for the saved frame pointer.
    locals: i64,
    saved: i64,
}

/// What comes before the distance in a branch's short form, if it has one, and in its long form.
fn branch_opcodes(mnemonic: &str) -> Option<(Vec<u8>, Vec<u8>)> {
    // These have only a short form, so they jump to a long jump, which is otherwise jumped over.
    let counted = |opcode: &[u8]| (opcode.to_vec(), [opcode, &[2, 0xeb, 5, 0xe9]].concat());
    Some(match mnemonic {
        "JMP" => (vec![0xeb], vec![0xe9]),
        "CALL" => (vec![], vec![0xe8]),
        "XBEGIN" => (vec![], vec![0xc7, 0xf8]),
        "LOOPNE" => counted(&[0xe0]),
        "LOOPEQ" => counted(&[0xe1]),
        "LOOP" => counted(&[0xe2]),
        "JCXZQ" => counted(&[0xe3]),
        "JCXZL" => counted(&[0x67, 0xe3]),
        _ => {
            let name = mnemonic.strip_prefix('J')?;
            let number = CONDITIONS.iter().position(|it| it.0 == name || it.1 == name || it.2.contains(&name))? as u8;
            (vec![0x70 + number], vec![0x0f, 0x80 + number])
        }
    })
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
        let mnemonic = TABLE.spellings.get(mnemonic).copied().unwrap_or(mnemonic);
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
            ("CALL" | "JMP", &[Memory(Address { base: Base::Static(symbol), offset, index: None })]) => {
                self.out.relocate(1, 4, reloc::CALL, Some(symbol), offset);
                self.out.row(mnemonic, operands, [if mnemonic == "CALL" { 0xe8 } else { 0xe9 }, 0, 0, 0, 0]);
                Ok(())
            }
            ("CALL" | "JMP", &[Indirect(address)]) => self.encode(mnemonic, operands, &[&address.into()]),
            ("MOVQ", [Reg(TLS), to @ Reg(_)]) if self.out.dialect.is_for_library => {
                self.instruction(mnemonic, &[Address::of(Symbol::global(cgo::THREAD_G)).into(), to.clone()])
            }
            ("MOVQ", &[Memory(Address { base: Base::Register(TLS), offset, .. }), Reg(to)])
                if self.out.dialect.is_for_library =>
            {
                self.instruction(mnemonic, &[Reg(TLS), Reg(to)])?;
                self.through_thread_base(mnemonic, &[Address::at(to, offset).into(), Reg(to)])
            }
            _ if self.out.dialect.is_for_library && operands.iter().any(|it| thread_base(it).is_some()) => {
                let plain: Vec<Operand> = operands.iter().map(|it| thread_base(it).unwrap_or(it.clone())).collect();
                self.through_thread_base(mnemonic, &plain)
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
            (_, []) if TABLE.bytes.contains_key(mnemonic) => {
                self.out.row(mnemonic, operands, TABLE.bytes[mnemonic].iter().copied());
                self.follow_stack(mnemonic);
                Ok(())
            }
            _ => self.tabled(mnemonic, operands),
        }
    }

    /// The instruction's address counts from the start of the thread's segment.
    fn through_thread_base(&mut self, mnemonic: &str, operands: &[Operand]) -> Outcome {
        const FS_PREFIX: u8 = 0x64;
        self.out.row("BYTE", &[Operand::Integer(FS_PREFIX.into())], [FS_PREFIX]);
        self.tabled(mnemonic, operands)
    }

    /// Puts the operands in Intel's order, which is mostly the reverse.
    fn tabled(&mut self, mnemonic: &str, operands: &[Operand]) -> Outcome {
        use Operand::{Integer, Memory, Register as Reg};
        let operands: Vec<Operand> = operands.iter().map(without_thread_base).collect();
        let predicate;
        let ordered: Vec<&Operand> = match (mnemonic, &operands[..]) {
            ("CMPB" | "CMPW" | "CMPL" | "CMPQ" | "FUCOM" | "FUCOMP" | "FUCOMI" | "FUCOMIP", all) => {
                all.iter().collect()
            }
            ("CMPPS" | "CMPPD" | "CMPSS" | "CMPSD", [from, to, last]) => {
                predicate = match *last {
                    Memory(Address { base: Base::Absolute, offset, index: None }) => Integer(offset),
                    _ => last.clone(),
                };
                vec![to, from, &predicate]
            }
            ("IMULW" | "IMULL" | "IMULQ", [factor @ Integer(_), to @ Reg(_)]) => vec![to, to, factor],
            (
                "TESTB" | "TESTW" | "TESTL" | "TESTQ" | "XCHGB" | "XCHGW" | "XCHGL" | "XCHGQ",
                [from @ Memory(_), to @ Reg(_)],
            )
            | ("XCHGW" | "XCHGL" | "XCHGQ", [from, to @ Reg(AX)])
            | ("FXCHD", [from @ Reg(Register { number: 0, .. }), to]) => vec![from, to],
            (_, all) => all.iter().rev().collect(),
        };
        if mnemonic == "CALL" && matches!(operands[..], [Reg(_) | Memory(_)]) {
            self.out.relocate(0, 0, reloc::CALL_INDIRECT, None, 0);
        }
        self.encode(mnemonic, &operands, &ordered)?;
        self.follow_stack(mnemonic);
        Ok(())
    }

    fn encode(&mut self, mnemonic: &str, written: &[Operand], ordered: &[&Operand]) -> Outcome {
        let (name, suffixes) = mnemonic.split_once('.').unwrap_or((mnemonic, ""));
        let is_thread_local = |it: &Operand| matches!(it, Operand::Memory(Address { base: Base::Register(TLS), .. }));
        let segment = if written.iter().any(is_thread_local) { self.thread_segment()? } else { FS };
        let encoded = TABLE.forms.get(name).and_then(|forms| encode::encode(forms, suffixes, ordered, segment));
        let encoded = encoded.ok_or_else(|| self.refusal(mnemonic, written))?;
        if let Some((at, kind, target, addend)) = encoded.relocation {
            self.out.relocate(at as i64, 4, kind, target, addend);
        }
        self.out.row(mnemonic, written, encoded.bytes);
        Ok(())
    }

    fn refusal(&self, mnemonic: &str, operands: &[Operand]) -> String {
        let name = mnemonic.split('.').next().unwrap_or_default();
        let is_tabled = TABLE.forms.contains_key(name) || TABLE.bytes.contains_key(name);
        if is_tabled || name == "NOP" || branch_opcodes(name).is_some() {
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
        let (short, long) = branch_opcodes(mnemonic).ok_or_else(|| self.refusal(mnemonic, &[label.into()]))?;
        let end = short.len() as i64 + 1;
        let is_short = !short.is_empty() && self.out.reaches(label, end - 128..=end + 127);
        let (opcode, size) = if is_short { (short, 1) } else { (long, 4) };
        let distance = self.out.distance(label) - (opcode.len() + size) as i64;
        let bytes = opcode.into_iter().chain(self.out.dialect.bytes_of(distance as u64, size));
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

/// `0(CX)` for `0(CX)(TLS*1)`, where the base has been loaded.
fn thread_base(operand: &Operand) -> Option<Operand> {
    match *operand {
        Operand::Memory(address @ Address { index: Some(index), .. }) if index.register == TLS => {
            Some(Address { index: None, ..address }.into())
        }
        _ => None,
    }
}
