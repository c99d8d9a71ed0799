//! Writes an instruction's bytes.

use ingot_ssa::Ty;
use ingot_targets::{Encoder, Folded, Inst, Operand, Reg, RelocKind};

use crate::packed::{self, Shape};
use crate::regs::AX;
use crate::table::scale_of;
use crate::x86::{self, Encoding, Size, VexOrder, is_byte_operand, row};

/// The prefixes that an instruction's size and registers call for.
struct Writer<'a> {
    out: &'a mut Encoder,
    size_prefix: u8,
    is_wide: bool,
    is_byte: bool,
    /// Without a REX prefix, a byte register from 4 to 7 would be `AH` to `BH`.
    forces_rex: bool,
}

/// A constant, and how many bytes it takes.
type Immediate = (i64, usize);
const NO_IMMEDIATE: Immediate = (0, 0);

fn number(reg: Reg) -> u8 {
    reg.0 & 15
}

fn is_short(imm: i64) -> bool {
    i8::try_from(imm).is_ok()
}

pub(crate) fn encode(inst: &Inst, out: &mut Encoder) {
    if let Some(row) = packed::row(inst.op) {
        return encode_packed(row, inst, out);
    }
    let row = row(inst.op);
    let int_size = if row.size == Size::Int { inst.ty.size() } else { 0 };
    let size_prefix = match (row.size, inst.ty) {
        (Size::Int, Ty::I16) => 0x66,
        (Size::Scalar, Ty::F32) => 0xf3,
        (Size::Scalar, _) => 0xf2,
        _ => 0,
    };
    let needs_rex =
        |(index, operand): (usize, &Operand)| (4..8).contains(&operand.reg().0) && is_byte_operand(inst, index);
    let forces_rex = inst.operands.iter().enumerate().any(needs_rex);
    let is_wide = int_size == 8 || row.size == Size::Wide;
    let mut writer = Writer { out, size_prefix, is_wide, is_byte: int_size == 1, forces_rex };
    let full = |imm: i64| (imm, int_size.min(4) as usize);
    let condition = inst.imm as u8;

    use Operand::{Imm, Label, Reg as R, Symbol};
    match (row.encoding, &inst.operands[..]) {
        (Encoding::Bytes(bytes), _) => writer.out.bytes.extend_from_slice(bytes),
        (Encoding::Arithmetic(kind), &[first, second]) => {
            let (from, to) = if inst.op == x86::CMP { (second, first) } else { (first, second) };
            match (from, to) {
                (Imm(imm), _) if is_short(imm) && !writer.is_byte => writer.modrm(0, &[0x83], kind, to, (imm, 1)),
                (Imm(imm), R(AX)) => writer.accumulator(kind << 3 | 5, full(imm)),
                (Imm(imm), _) => writer.sized(0x81, kind, to, full(imm)),
                (R(from), _) => writer.sized(kind << 3 | 1, number(from), to, NO_IMMEDIATE),
                _ => writer.sized(kind << 3 | 3, number(to.reg()), from, NO_IMMEDIATE),
            }
        }
        (Encoding::Test, &[Imm(imm), R(AX)]) => writer.accumulator(0xa9, full(imm)),
        (Encoding::Test, &[Imm(imm), other]) => writer.sized(0xf7, 0, other, full(imm)),
        (Encoding::Test, &[R(reg), other]) => writer.sized(0x85, number(reg), other, NO_IMMEDIATE),
        (Encoding::Move, &[Imm(imm), R(to)]) if int_size == 4 || int_size == 8 && i32::try_from(imm).is_err() => {
            writer.in_opcode(&[0xb8], to);
            writer.immediate((imm, int_size as usize));
        }
        (Encoding::Move, &[Imm(imm), to]) => writer.sized(0xc7, 0, to, full(imm)),
        (Encoding::Move, &[R(from), to]) => writer.sized(0x89, number(from), to, NO_IMMEDIATE),
        (Encoding::Move, &[from, R(to)]) => writer.sized(0x8b, number(to), from, NO_IMMEDIATE),
        (Encoding::Unary(opcode, kind), &[operand]) => writer.sized(opcode | 1, kind, operand, NO_IMMEDIATE),
        (Encoding::Shift(kind), &[Imm(1), to]) => writer.sized(0xd1, kind, to, NO_IMMEDIATE),
        (Encoding::Shift(kind), &[Imm(count), to]) => writer.sized(0xc1, kind, to, (count, 1)),
        (Encoding::Shift(kind), &[_, to]) => writer.sized(0xd3, kind, to, NO_IMMEDIATE),
        (Encoding::ShiftDouble(opcode), &[_, R(from), to]) => {
            writer.modrm(0, &[0x0f, opcode + 1], number(from), to, NO_IMMEDIATE);
        }
        (Encoding::Bit(kind), &[Imm(bit), to]) => writer.modrm(0, &[0x0f, 0xba], kind, to, (bit, 1)),
        (Encoding::Bit(kind), &[R(bit), to]) => {
            writer.modrm(0, &[0x0f, 0x83 + 8 * kind], number(bit), to, NO_IMMEDIATE)
        }
        (Encoding::Load(prefix, opcode), &[from, R(to)]) => {
            writer.modrm(prefix, opcode, number(to), from, NO_IMMEDIATE)
        }
        (Encoding::Load(prefix, opcode), &[Imm(imm), from, R(to)]) => {
            writer.modrm(prefix, opcode, number(to), from, (imm, 1));
        }
        (Encoding::Store(prefix, opcode), &[R(from), to]) => {
            let mut bytes = [0; 3];
            bytes[..opcode.len()].copy_from_slice(opcode);
            bytes[opcode.len() - 1] -= u8::from(writer.is_byte);
            writer.modrm(prefix, &bytes[..opcode.len()], number(from), to, NO_IMMEDIATE);
        }
        (Encoding::MultiplyConstant, &[Imm(imm), from, R(to)]) => {
            let (opcode, imm) = if is_short(imm) { (0x6b, (imm, 1)) } else { (0x69, full(imm)) };
            writer.modrm(0, &[opcode], number(to), from, imm);
        }
        (Encoding::InOpcode(opcode), &[R(reg)]) => writer.in_opcode(opcode, reg),
        (Encoding::ConditionalMove, &[from, R(to)]) => {
            writer.modrm(0, &[0x0f, 0x40 + condition], number(to), from, NO_IMMEDIATE);
        }
        (Encoding::Set, &[to]) => writer.modrm(0, &[0x0f, 0x90 + condition], 0, to, NO_IMMEDIATE),
        (Encoding::Padding, &[address]) => writer.modrm(0, &[0x0f, 0x1f], 0, address, NO_IMMEDIATE),
        (Encoding::Prefetch(kind), &[address]) => writer.modrm(0, &[0x0f, 0x18], kind, address, NO_IMMEDIATE),
        (Encoding::Branch, _) if inst.ty == x86::SHORT => writer.jump(&[0x70 + condition], 1),
        (Encoding::Branch, _) => writer.jump(&[0x0f, 0x80 + condition], 4),
        (Encoding::Jump, [Label(_)]) if inst.ty == x86::SHORT => writer.jump(&[0xeb], 1),
        (Encoding::Jump, [Label(_)]) => writer.jump(&[0xe9], 4),
        (Encoding::Jump, &[to]) => writer.modrm(0, &[0xff], 4, to, NO_IMMEDIATE),
        (Encoding::Call, &[Symbol(callee)]) => {
            writer.out.bytes.push(0xe8);
            writer.out.reloc(RelocKind::Call, 4, Some(callee), 0);
            writer.immediate((0, 4));
        }
        (Encoding::Call, &[callee]) => {
            writer.out.reloc(RelocKind::CallIndirect, 0, None, 0);
            writer.modrm(0, &[0xff], 2, callee, NO_IMMEDIATE);
        }
        (Encoding::Vex(prefix, opcode, VexOrder::MemoryFirst), &[from, R(extra), R(to)])
        | (Encoding::Vex(prefix, opcode, VexOrder::MemorySecond), &[R(extra), from, R(to)]) => {
            writer.vex(prefix, opcode, number(to), extra, from);
        }
        (Encoding::Vex(prefix, opcode, VexOrder::Extended(kind)), &[from, R(to)]) => {
            writer.vex(prefix, opcode, kind, to, from);
        }
        _ => unreachable!("{} has no form with the operands {:?}", row.name, inst.operands),
    }
}

fn encode_packed(row: &packed::Row, inst: &Inst, out: &mut Encoder) {
    let (imm, operands) = match inst.operands[..] {
        [Operand::Imm(imm), ref rest @ ..] => ((imm, 1), rest),
        [mask, ref rest @ ..] if row.shape == Shape::Blend => ((i64::from(number(mask.reg()) << 4), 1), rest),
        ref all => (NO_IMMEDIATE, all),
    };
    let of = |operand: Operand| number(operand.reg());
    // The register field, the extra register of VEX, and the operand that may be memory.
    let (reg, extra, operand) = match (row.shape, operands) {
        (Shape::Shift(kind), &[from, ..]) => (kind, of(operands[operands.len() - 1]), Some(from)),
        (Shape::Store | Shape::Extract, &[from, to]) => (of(from), 0, Some(to)),
        (Shape::StoreIf, &[from, mask, to]) => (of(from), of(mask), Some(to)),
        (_, &[from, to]) => (of(to), 0, Some(from)),
        (_, &[from, extra, to]) => (of(to), of(extra), Some(from)),
        _ => (0, 0, None),
    };
    let mut writer = Writer { out, size_prefix: 0, is_wide: row.is_wide, is_byte: false, forces_rex: false };
    let extension = operand.map_or(0, |operand| extension_bits(reg, operand));
    if inst.imm == packed::VEX {
        let last = (!extra & 15) << 3 | u8::from(inst.ty == Ty::V256) << 2 | row.prefix;
        if row.map == 1 && !row.is_wide && extension & 3 == 0 {
            writer.out.bytes.extend([0xc5, !extension >> 2 << 7 | last]);
        } else {
            writer.out.bytes.extend([0xc4, !extension << 5 | row.map, u8::from(row.is_wide) << 7 | last]);
        }
    } else {
        writer.prefixes([0, 0x66, 0xf3, 0xf2][usize::from(row.prefix)], extension);
        writer.out.bytes.extend([&[0x0f][..], &[0x0f, 0x38], &[0x0f, 0x3a]][usize::from(row.map) - 1]);
    }
    writer.out.bytes.push(row.opcode);
    if let Some(operand) = operand {
        writer.operand(reg, operand, imm.1);
    }
    writer.immediate(imm);
}

/// The high bits of the register, the index and the base, in the order of a REX prefix.
fn extension_bits(reg: u8, operand: Operand) -> u8 {
    let high = |reg: Reg| u8::from(reg.is_some() && number(reg) >= 8);
    let [base, index] = if let Operand::Folded(address) = operand { address.regs } else { [operand.reg(), Reg::NONE] };
    (reg >> 3) << 2 | high(index) << 1 | high(base)
}

impl Writer<'_> {
    fn immediate(&mut self, (value, size): Immediate) {
        self.out.bytes.extend_from_slice(&value.to_le_bytes()[..size]);
    }

    fn prefixes(&mut self, prefix: u8, extension: u8) {
        let rex = u8::from(self.is_wide) << 3 | extension;
        let rex = if rex != 0 || self.forces_rex { 0x40 | rex } else { 0 };
        self.out.bytes.extend([self.size_prefix, prefix, rex].into_iter().filter(|&byte| byte != 0));
    }

    /// For opcodes whose lowest bit is clear in the form for bytes.
    fn sized(&mut self, opcode: u8, reg: u8, operand: Operand, imm: Immediate) {
        self.modrm(0, &[opcode - u8::from(self.is_byte)], reg, operand, imm);
    }

    fn accumulator(&mut self, opcode: u8, imm: Immediate) {
        self.prefixes(0, 0);
        self.out.bytes.push(opcode - u8::from(self.is_byte));
        self.immediate(imm);
    }

    fn in_opcode(&mut self, opcode: &[u8], reg: Reg) {
        self.prefixes(0, number(reg) >> 3);
        self.out.bytes.extend_from_slice(opcode);
        *self.out.bytes.last_mut().expect("an opcode has bytes") += reg.0 & 7;
    }

    fn jump(&mut self, opcode: &[u8], size: usize) {
        self.out.bytes.extend_from_slice(opcode);
        self.immediate((self.out.distance - (opcode.len() + size) as i64, size));
    }

    fn modrm(&mut self, prefix: u8, opcode: &[u8], reg: u8, operand: Operand, imm: Immediate) {
        self.prefixes(prefix, extension_bits(reg, operand));
        self.out.bytes.extend_from_slice(opcode);
        self.operand(reg, operand, imm.1);
        self.immediate(imm);
    }

    fn vex(&mut self, prefix: u8, opcode: u8, reg: u8, extra: Reg, operand: Operand) {
        let second = u8::from(self.is_wide) << 7 | (!number(extra) & 15) << 3 | prefix;
        self.out.bytes.extend([0xc4, !extension_bits(reg, operand) << 5 | 2, second, opcode]);
        self.operand(reg, operand, 0);
    }

    fn operand(&mut self, reg: u8, operand: Operand, bytes_after: usize) {
        let reg = (reg & 7) << 3;
        match operand {
            Operand::Folded(Folded { symbol: Some(symbol), imm, .. }) => {
                self.out.bytes.push(reg | 5);
                // The processor counts from the end of the instruction, the linker from the end of the field.
                self.out.reloc(RelocKind::PcRelative, 4, Some(symbol), imm - bytes_after as i64);
                self.immediate((0, 4));
            }
            Operand::Folded(Folded { regs: [Reg::NONE, _], .. }) => {
                self.out.bytes.extend([reg | 4, 0x25]);
                self.out.reloc(RelocKind::ThreadLocal, 4, None, 0);
                self.immediate((0, 4));
            }
            Operand::Folded(Folded { op, regs: [base, index], imm, .. }) => {
                let base = base.0 & 7;
                assert!(i32::try_from(imm).is_ok(), "the offset {imm} does not fit an address");
                // Base 5 without a displacement, and base 4 without an index byte, mean other things.
                let (mode, size) = match imm {
                    0 if base != 5 => (0, 0),
                    _ if is_short(imm) => (0x40, 1),
                    _ => (0x80, 4),
                };
                if index.is_some() {
                    let scale = scale_of(op).trailing_zeros() as u8;
                    self.out.bytes.extend([mode | reg | 4, scale << 6 | (index.0 & 7) << 3 | base]);
                } else {
                    self.out.bytes.push(mode | reg | base);
                    self.out.bytes.extend((base == 4).then_some(0x24));
                }
                self.immediate((imm, size));
            }
            _ => self.out.bytes.push(0xc0 | reg | operand.reg().0 & 7),
        }
    }
}
