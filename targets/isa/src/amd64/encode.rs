//! Fits operands to the first form that takes them, and has iced-x86 encode it.

use arrayvec::ArrayVec;
use iced_x86::{
    Code, Encoder, EncodingKind, Instruction, OpCodeOperandKind as Kind, OpKind, Register as Intel, RoundingControl,
};

use super::forms::{Order, TABLE, width};
use super::{FS, GS, TLS};
use crate::{Address, Base, Modified, Operand, Register, Symbol, general};

/// A mask comes on top of an instruction's five.
const MAX_OPERANDS: usize = 6;

/// What the linker must add to the four bytes that start `at` so many from the instruction's start.
#[derive(Clone, Copy)]
pub enum Need {
    Nothing,
    Symbol { at: u8, symbol: Symbol, addend: i64 },
    ThreadLocal { at: u8, addend: i64 },
}

struct Fitting {
    instruction: Instruction,
    need: Need,
    has_immediate: bool,
    thread_segment: Intel,
}

/// Appends a line's bytes, or gives `None` if no form takes it. The system reaches thread-local storage through
/// `thread_segment`.
pub fn encode(mnemonic: &str, operands: &[Operand], thread_segment: Register, out: &mut Vec<u8>) -> Option<Need> {
    let named = |name| TABLE.rows.get(name);
    let (row, suffixes) =
        named(mnemonic).zip(Some("")).or_else(|| mnemonic.split_once('.').and_then(|it| Some((named(it.0)?, it.1))))?;
    if operands.is_empty() && suffixes.is_empty() && !row.bytes.is_empty() {
        out.extend(&row.bytes);
        return Some(Need::Nothing);
    }
    (operands.len() <= MAX_OPERANDS).then_some(())?;
    let mut ordered: ArrayVec<&Operand, MAX_OPERANDS> = operands.iter().collect();
    match row.order {
        Order::Reversed => ordered.reverse(),
        Order::Same => {}
        Order::PredicateLast => ordered.split_last_mut()?.1.reverse(),
    }
    row.forms.iter().find_map(|form| {
        let mut operands = &ordered[..];
        if let Some(register) = form.before {
            operands.split_off_last().filter(|it| ***it == register.into())?;
        }
        if let Some(register) = form.after {
            operands.split_off_first().filter(|it| ***it == register.into())?;
        }
        let mut instruction = Instruction::default();
        instruction.set_code(form.code);
        let thread_segment = nth(Intel::ES, thread_segment.number);
        let mut fitting = Fitting { instruction, need: Need::Nothing, has_immediate: false, thread_segment };
        fitting.operands(operands)?;
        if !suffixes.is_empty() {
            suffixes.split('.').try_for_each(|suffix| fitting.suffix(suffix))?;
        }
        fitting.finish(out)
    })
}

fn nth(first: Intel, number: u16) -> Intel {
    first + u32::from(number)
}

impl Fitting {
    fn operands(&mut self, operands: &[&Operand]) -> Option<()> {
        let info = self.instruction.op_code();
        let mut kinds = info.op_kinds();
        if kinds.first() == Some(&Kind::seg_rDI) {
            self.instruction.set_op0_kind(OpKind::MemorySegRDI);
            kinds = &kinds[1..];
        }
        let first = info.op_count() - kinds.len() as u32;
        let has_mask = operands.len() == kinds.len() + 1 && info.can_use_op_mask_register();
        if has_mask {
            let &&Operand::Register(Register { class: 'K', number: number @ 1.. }) = operands.get(1)? else {
                return None;
            };
            self.instruction.set_op_mask(nth(Intel::K0, number));
        } else if operands.len() != kinds.len() || info.require_op_mask_register() {
            return None;
        }
        let operands = operands.iter().enumerate().filter(|&(index, _)| !has_mask || index != 1);
        (first..).zip(kinds).zip(operands).try_for_each(|((slot, &kind), (_, operand))| match **operand {
            Operand::Register(register) => self.register(slot, kind, register),
            Operand::Range(first, last) if matches!(kind, Kind::xmmp3_vvvv | Kind::zmmp3_vvvv) => {
                (last == Register { number: first.number + 3, ..first }).then_some(())?;
                self.register(slot, if kind == Kind::xmmp3_vvvv { Kind::xmm_vvvv } else { Kind::zmm_vvvv }, first)
            }
            Operand::Integer(value) => self.immediate(slot, kind, value),
            Operand::Memory(address) => self.memory(slot, kind, address),
            _ => None,
        })
    }

    fn vector(&self, Register { class, number }: Register) -> Option<Intel> {
        let first = match class {
            'X' => Intel::XMM0,
            'Y' => Intel::YMM0,
            _ => Intel::ZMM0,
        };
        (number < 16 || self.instruction.encoding() == EncodingKind::EVEX).then(|| nth(first, number))
    }

    fn register(&mut self, slot: u32, kind: Kind, register @ Register { class, number }: Register) -> Option<()> {
        use Kind::*;
        let chosen = match (kind, class, number) {
            (al | ax | eax | rax, _, 1..) | (al, 'H' | 'R', _) => return Option::None,
            (cl, 'R' | 'B', 1) => Intel::CL,
            (xmm_or_mem | xmm_reg | xmm_rm | xmm_vvvv | xmm_is4, 'X', _)
            | (ymm_or_mem | ymm_reg | ymm_rm | ymm_vvvv | ymm_is4, 'Y', _)
            | (zmm_or_mem | zmm_reg | zmm_rm | zmm_vvvv, 'Z', _) => self.vector(register)?,
            (k_or_mem | k_reg | k_rm | k_vvvv, 'K', _) => nth(Intel::K0, number),
            (mm_or_mem | mm_reg | mm_rm, 'M', _) => nth(Intel::MM0, number),
            (st0, 'F', 0) | (sti_opcode, 'F', _) => nth(Intel::ST0, number),
            (cr_reg, 'C', _) => nth(Intel::CR0, number),
            (dr_reg, 'D', _) => nth(Intel::DR0, number),
            (seg_reg, 'S', _) | (fs, 'S', 4) | (gs, 'S', 5) => nth(Intel::ES, number),
            _ => match (width(kind)?, class) {
                (8, 'H') => nth(Intel::AH, number),
                // The four high bytes come between BL and SPL.
                (8, 'R' | 'B') => nth(Intel::AL, if number < 4 { number } else { number + 4 }),
                (16, 'R') => nth(Intel::AX, number),
                (32, 'R') => nth(Intel::EAX, number),
                (64, 'R') => nth(Intel::RAX, number),
                _ => return Option::None,
            },
        };
        self.instruction.try_set_op_kind(slot, OpKind::Register).ok()?;
        self.instruction.try_set_op_register(slot, chosen).ok()
    }

    fn immediate(&mut self, slot: u32, kind: Kind, value: i64) -> Option<()> {
        let (short, long) = (-0x80..=0x7f, -0x8000_0000..=0x7fff_ffff);
        let (encoding, range) = match kind {
            Kind::imm8_const_1 => (OpKind::Immediate8, 1..=1),
            Kind::imm8 if self.has_immediate => (OpKind::Immediate8_2nd, -0x80..=0xff),
            Kind::imm8 => (OpKind::Immediate8, -0x80..=0xff),
            Kind::imm8sex16 => (OpKind::Immediate8to16, short),
            Kind::imm8sex32 => (OpKind::Immediate8to32, short),
            Kind::imm8sex64 => (OpKind::Immediate8to64, short),
            Kind::imm16 => (OpKind::Immediate16, -0x8000..=0xffff),
            Kind::imm32 => (OpKind::Immediate32, -0x8000_0000..=0xffff_ffff),
            Kind::imm32sex64 => (OpKind::Immediate32to64, long),
            Kind::imm64 => (OpKind::Immediate64, i64::MIN..=i64::MAX),
            _ => return None,
        };
        range.contains(&value).then_some(())?;
        self.has_immediate = true;
        self.instruction.try_set_op_kind(slot, encoding).ok()?;
        self.instruction.try_set_immediate_i64(slot, value).ok()
    }

    fn memory(&mut self, slot: u32, kind: Kind, Address { base, mut offset, index }: Address) -> Option<()> {
        use Kind::*;
        let index_class = match kind {
            mem_vsib32x | mem_vsib64x => 'X',
            mem_vsib32y | mem_vsib64y => 'Y',
            mem_vsib32z | mem_vsib64z => 'Z',
            mem | r8_or_mem | r16_or_mem | r32_or_mem | r64_or_mem | mm_or_mem | xmm_or_mem | ymm_or_mem
            | zmm_or_mem | k_or_mem => 'R',
            _ => return Option::None,
        };
        // A 32-bit result does not depend on how the displacement is extended.
        if self.instruction.code() == Code::Lea_r32_m && u32::try_from(offset).is_ok() {
            offset = (offset as i32).into();
        }
        i32::try_from(offset).ok()?;
        let base = match base {
            Base::Absolute => Intel::None,
            Base::Register(Register { class: 'R', number }) => nth(Intel::RAX, number),
            Base::Register(segment @ (FS | GS)) => {
                self.instruction.set_segment_prefix(nth(Intel::ES, segment.number));
                Intel::None
            }
            Base::Register(TLS) if index.is_none() => {
                self.instruction.set_segment_prefix(self.thread_segment);
                self.need = Need::ThreadLocal { at: 0, addend: std::mem::take(&mut offset) };
                Intel::None
            }
            Base::Static(symbol) if index.is_none() => {
                self.need = Need::Symbol { at: 0, symbol, addend: std::mem::take(&mut offset) };
                Intel::RIP
            }
            _ => return Option::None,
        };
        match index {
            // The base holds a distance from the start of the thread's segment.
            Some(index) if index.register == TLS && index_class == 'R' => {
                self.instruction.set_segment_prefix(self.thread_segment);
            }
            Some(Modified { register, suffix, operation }) if register.class == index_class && suffix.is_empty() => {
                let Some(("*", scale @ (1 | 2 | 4 | 8))) = operation.or(Some(("*", 1))) else { return Option::None };
                (register != general(4)).then_some(())?;
                let index = if index_class == 'R' { nth(Intel::RAX, register.number) } else { self.vector(register)? };
                self.instruction.set_memory_index(index);
                self.instruction.set_memory_index_scale(scale as u32);
            }
            Option::None if index_class == 'R' => {}
            _ => return Option::None,
        }
        self.instruction.try_set_op_kind(slot, OpKind::Memory).ok()?;
        self.instruction.set_memory_base(base);
        self.instruction.set_memory_displacement64(offset as u64);
        // A size of 1 lets the encoder choose between one byte and four.
        self.instruction.set_memory_displ_size(if base.is_gpr64() { u32::from(offset != 0) } else { 8 });
        Some(())
    }

    fn suffix(&mut self, suffix: &str) -> Option<()> {
        let (instruction, info) = (self.instruction, self.instruction.op_code());
        let has_memory = instruction.op_kinds().any(|kind| kind == OpKind::Memory);
        let rounding = match suffix {
            "Z" if info.can_use_zeroing_masking() && instruction.has_op_mask() => {
                self.instruction.set_zeroing_masking(true);
                return Some(());
            }
            "BCST" if info.can_broadcast() && has_memory => {
                self.instruction.set_is_broadcast(true);
                return Some(());
            }
            "SAE" if info.can_suppress_all_exceptions() && !has_memory => {
                self.instruction.set_suppress_all_exceptions(true);
                return Some(());
            }
            "RN_SAE" => RoundingControl::RoundToNearest,
            "RD_SAE" => RoundingControl::RoundDown,
            "RU_SAE" => RoundingControl::RoundUp,
            "RZ_SAE" => RoundingControl::RoundTowardZero,
            _ => return None,
        };
        (info.can_use_rounding_control() && !has_memory).then(|| self.instruction.set_rounding_control(rounding))
    }

    /// A gather faults if two of its vector registers are one.
    fn repeats_a_register(&self) -> bool {
        let instruction = &self.instruction;
        let operands = (0..instruction.op_count()).filter(|&slot| instruction.op_kind(slot) == OpKind::Register);
        let registers = operands.map(|slot| instruction.op_register(slot)).chain([instruction.memory_index()]);
        let numbers: Vec<usize> = registers.filter(|it| it.is_vector_register()).map(Intel::number).collect();
        (1..numbers.len()).any(|count| numbers[..count].contains(&numbers[count]))
    }

    fn finish(self, out: &mut Vec<u8>) -> Option<Need> {
        if self.instruction.op_code().requires_unique_reg_nums() && self.repeats_a_register() {
            return None;
        }
        let (start, mut encoder) = (out.len(), Encoder::new(64));
        encoder.set_buffer(std::mem::take(out));
        let outcome = encoder.encode(&self.instruction, 0);
        *out = encoder.take_buffer();
        let size = outcome.inspect_err(|_| out.truncate(start)).ok()?;
        let field = || encoder.get_constant_offsets().displacement_offset();
        Some(match self.need {
            Need::Nothing => Need::Nothing,
            Need::ThreadLocal { addend, .. } => Need::ThreadLocal { at: field() as u8, addend },
            Need::Symbol { symbol, addend, .. } => {
                let at = field();
                out[start + at..][..4].fill(0);
                // The processor counts from the end of the instruction, and the linker from the end of the field.
                Need::Symbol { at: at as u8, symbol, addend: addend - (size - at - 4) as i64 }
            }
        })
    }
}
