//! An emitted instruction as lines of Go's assembly.

use arrayvec::ArrayVec;
use ingot_isa::amd64::{self, Branch, CONDITIONS, FS, Need, REGISTERS, TLS};
use ingot_isa::{self as isa, Address, Label, Mnemonic, Modified, Register, general, joined};
use ingot_ssa::Ty;
use ingot_targets::{Encoder, Folded, Inst, Operand, Reg, Reloc, RelocKind};

use crate::packed::{self, Shape};
use crate::regs::{MACHINE, is_vector};
use crate::table::scale_of;
use crate::x86::{self, Ending, ROWS};

type Operands = ArrayVec<isa::Operand, 4>;

/// As `go build -gcflags=-S` spells it.
pub(crate) fn text(inst: &Inst) -> String {
    let mut operands = Operands::new();
    let mnemonic = line(inst, &mut operands);
    REGISTERS.line(&mnemonic, &operands, |label| if let Label::Offset(offset) = label { offset } else { 0 })
}

pub(crate) fn encode(inst: &Inst, out: &mut Encoder) {
    let start = out.bytes.len() as u32;
    let mut relocate = |at: u8, size, kind, target, addend| {
        out.relocs.push(Reloc { offset: start + u32::from(at), size, kind, target, addend });
    };
    let named = |name| Branch::named(name).expect("it is a branch");
    match (inst.op, &inst.operands[..]) {
        (x86::J | x86::JMP, [Operand::Label(_)]) => {
            let branch = if inst.op == x86::J { Branch::on(inst.imm as usize) } else { named("JMP") };
            return out.bytes.extend(branch.bytes(inst.ty == x86::SHORT, Some(out.distance)));
        }
        (x86::CALL, &[Operand::Symbol(callee)]) => {
            relocate(1, 4, RelocKind::Call, Some(callee), 0);
            return out.bytes.extend(named("CALL").bytes(false, None));
        }
        (x86::CALL, _) => relocate(0, 0, RelocKind::CallIndirect, None, 0),
        _ => {}
    }
    let mut operands = Operands::new();
    let mnemonic = line(inst, &mut operands);
    let need = amd64::encode(&mnemonic, &operands, FS, &mut out.bytes);
    match need.unwrap_or_else(|| panic!("no form takes {}", text(inst))) {
        Need::Nothing => {}
        Need::ThreadLocal { at, addend } => relocate(at, 4, RelocKind::ThreadLocal, None, addend),
        Need::Symbol { at, addend, .. } => {
            let symbol =
                inst.operands.iter().find_map(|it| if let Operand::Folded(it) = it { it.symbol } else { None });
            relocate(at, 4, RelocKind::PcRelative, symbol, addend);
        }
    }
}

fn line(inst: &Inst, operands: &mut Operands) -> Mnemonic {
    let packed = packed::row(inst.op);
    for (index, &operand) in inst.operands.iter().enumerate() {
        operands.push(match operand {
            Operand::Reg(reg) if is_vector(reg) && packed.is_some_and(|row| row.is_full(inst, index)) => {
                Register { class: 'Y', ..register(reg) }.into()
            }
            Operand::Reg(reg) if packed.is_none() && is_byte_operand(inst, index) => amd64::low(reg.0.into()).into(),
            Operand::Reg(reg) => register(reg).into(),
            // The hardware reads no more of a bit's number.
            Operand::Imm(bit) if matches!(inst.op, x86::BT | x86::BTS | x86::BTR | x86::BTC) => (bit & 63).into(),
            Operand::Imm(value) => value.into(),
            Operand::Folded(folded) if inst.op == x86::LOAD_G => thread_local(folded).into(),
            Operand::Folded(folded) => address(folded).into(),
            Operand::Symbol(callee) => address(MACHINE.at_symbol(callee, 0)).into(),
            Operand::Label(label) => Label::Offset(label.0.into()).into(),
        });
    }
    match packed {
        None => mnemonic(inst),
        Some(row) if inst.imm != packed::VEX => {
            // Go puts the predicate of these two last.
            if matches!(inst.op, packed::CMPPS | packed::CMPPD) {
                operands.rotate_left(1);
            }
            joined([row.sse_name])
        }
        Some(row) if row.shape == Shape::Narrowing => {
            joined(["V", row.name, if inst.ty == Ty::V256 { "Y" } else { "X" }])
        }
        Some(row) => joined(["V", row.name]),
    }
}

fn mnemonic(inst: &Inst) -> Mnemonic {
    let size = || ["B", "W", "L", "Q"][inst.ty.size().trailing_zeros() as usize];
    let condition = || CONDITIONS[inst.imm as usize].0;
    match ROWS[inst.op.index()] {
        (stem, Ending::Size) => joined([stem, size()]),
        (stem, Ending::Precision) => joined([stem, if inst.ty == Ty::F32 { "SS" } else { "SD" }]),
        (stem, Ending::Condition) => joined([stem, condition()]),
        (stem, Ending::SizeAndCondition) => joined([stem, size(), condition()]),
        (stem, Ending::Nothing) => joined([stem]),
    }
}

/// Whether operand number `index`, if it is a register, is read or written as a byte.
fn is_byte_operand(inst: &Inst, index: usize) -> bool {
    match inst.op {
        x86::MOVBLZX | x86::MOVBLSX | x86::MOVBQSX => index == 0,
        x86::SET => true,
        x86::ROL | x86::ROR | x86::RCR | x86::SHL | x86::SHR | x86::SAR if index == 0 => inst.operands.len() == 2,
        _ => inst.ty.size() == 1 && ROWS[inst.op.index()].1 == Ending::Size,
    }
}

fn register(reg: Reg) -> Register {
    if is_vector(reg) { Register { class: 'X', number: (reg.0 & 15).into() } } else { general(reg.0.into()) }
}

fn address(folded: Folded) -> Address {
    let plain = folded.as_address(register);
    let scaled = |index| Modified { operation: Some(("*", scale_of(folded.op).into())), ..index };
    Address { index: plain.index.map(scaled), ..plain }
}

fn thread_local(folded: Folded) -> Address {
    match folded.regs[0] {
        Reg::NONE => Address::at(TLS, 0),
        _ => Address { index: Some(Modified { operation: Some(("*", 1)), ..TLS.into() }), ..address(folded) },
    }
}
