//! The amd64 target, at the four levels of `GOAMD64`.

mod block;
mod copies;
mod emit;
mod expand;
mod frame;
mod lines;
mod packed;
mod recent;
mod regs;
mod table;
#[cfg(test)]
mod tests;
mod vectors;
mod vocabulary;
mod x86;

use ingot_abi::{Architecture, names};
use ingot_ssa::{Features, Support, Ty, VectorUnit, Vocabulary};
use ingot_targets::{
    Asm, CheckStack, Definitions, Emit, Encoder, Family, Folded, Frame, Inst, Label, Machine, Operand, Reg, StackCheck,
    Target, Variant,
};

use crate::emit::{Emitter, load, store};
use crate::regs::{MACHINE, SP};
use crate::x86::cc;

/// The target for `GOAMD64=v{level}`. A level outside 1 to 4 counts as the nearest.
pub fn target(level: u8) -> &'static dyn Target {
    AMD64.variants[usize::from(level.clamp(1, 4)) - 1].back_end
}

pub static AMD64: Family = Family::new(
    Architecture::AMD64,
    &[
        variant("v1", &Amd64::new(1), &["GOAMD64_v1"]),
        variant("v2", &Amd64::new(2), &["GOAMD64_v2"]),
        variant("v3", &Amd64::new(3), &["GOAMD64_v3"]),
        variant("v4", &Amd64::new(4), &["GOAMD64_v4"]),
    ],
);

const fn variant(name: &'static str, back_end: &'static Amd64, defines: &'static [&'static str]) -> Variant {
    let features = Features {
        integer_registers: 9,
        float_registers: 15,
        wide_divide: Support::Yes,
        count_zeros: true,
        pop_count: back_end.since(2, names::X86_HAS_POPCNT),
        rounding: back_end.since(2, names::X86_HAS_SSE41),
        multiply_add: back_end.since(3, names::X86_HAS_FMA),
        unaligned_access: true,
        conditional_select: true,
        select_delays_loads: true,
        byte_swap: true,
        ..Features::BASELINE
    };
    Variant { name, back_end, features, defines, emulated_cpu: None }
}

struct Amd64 {
    level: u8,
    is_for_library: bool,
}

impl Amd64 {
    const fn new(level: u8) -> Self {
        Self { level, is_for_library: false }
    }

    const fn in_library(level: u8) -> Self {
        Self { level, is_for_library: true }
    }

    /// An instruction that every processor has from this level on. Below it, the runtime's flag tells.
    const fn since(&self, level: u8, flag: &'static str) -> Support {
        if self.level >= level { Support::Yes } else { Support::If(flag) }
    }
}

impl Target for Amd64 {
    fn machine(&self) -> &'static Machine {
        &MACHINE
    }

    fn rules(&self) -> (&'static str, &'static str) {
        ("amd64.rules", include_str!("amd64.rules"))
    }

    fn shared_rules(&self) -> &'static [(&'static str, &'static str)] {
        &[("amd64-vectors.rules", include_str!("amd64-vectors.rules"))]
    }

    fn define(&self, vocabulary: &mut Vocabulary) {
        vocabulary::extend(vocabulary, self.level);
        vectors::extend(vocabulary, self.level);
    }

    fn vector_unit(&self) -> Option<&dyn VectorUnit> {
        Some(self)
    }

    fn definitions(&self) -> Definitions {
        let mut definitions = Definitions::new(table::ROW_DEFINITIONS, &[include_str!("definitions.txt")]);
        definitions.choices = vectors::definitions(self.level);
        definitions
    }

    fn expand(&self, asm: &mut Asm, inst: Inst) {
        expand::expand(&mut Emitter(asm), &inst, self.level >= 3);
    }

    fn refine(&self, func: &mut ingot_ssa::Function) {
        copies::widen(func);
    }

    fn branch(&self, asm: &mut Asm, condition: &Inst, when: bool, to: Label) {
        let asm = &mut Emitter(asm);
        if condition.op == table::NotLast {
            asm.one(x86::DEC, Ty::I64, condition.operands[0]);
            return asm.jump_if(if when { cc::NE } else { cc::EQ }, to);
        }
        match condition.imm ^ i64::from(!when) {
            cc::FLOAT_NE => {
                asm.jump_if(cc::NE, to);
                asm.jump_if(cc::PS, to);
            }
            cc::FLOAT_EQ => {
                let unordered = asm.new_label();
                asm.jump_if(cc::PS, unordered);
                asm.jump_if(cc::EQ, to);
                asm.bind(unordered);
            }
            condition => asm.jump_if(condition, to),
        }
    }

    fn jump(&self, asm: &mut Asm, to: Label) {
        Emitter(asm).one(x86::JMP, x86::SHORT, to);
    }

    fn jump_table(&self, asm: &mut Asm, table: Reg, index: Reg) {
        Emitter(asm).one(x86::JMP, Ty::I64, Folded { op: table::Idx8, regs: [table, index], imm: 0, symbol: None });
    }

    fn call(&self, asm: &mut Asm, callee: Operand) {
        Emitter(asm).one(x86::CALL, Ty::I64, callee);
    }

    fn filler(&self, asm: &mut Asm) {
        Emitter(asm).nop();
    }

    fn copy(&self, asm: &mut Asm, ty: Ty, to: Reg, from: Reg) {
        let asm = &mut Emitter(asm);
        match ty {
            Ty::V256 => load(asm, ty, to, from.into()),
            Ty::F32 | Ty::F64 | Ty::V128 => asm.two(x86::MOVUPS, ty, from, to),
            _ => asm.two(x86::MOV, Ty::I64, from, to),
        }
    }

    fn constant(&self, asm: &mut Asm, ty: Ty, to: Reg, bits: i64) {
        let asm = &mut Emitter(asm);
        match (ty, bits) {
            (Ty::F32 | Ty::F64, 0) => asm.two(x86::XORPS, ty, to, to),
            (Ty::F32 | Ty::F64, _) => load(asm, ty, to, MACHINE.float_constant(ty, bits).into()),
            (_, 0) if !asm.0.flags_live() => asm.two(x86::XOR, Ty::I32, to, to),
            _ if ty.size() < 8 || u32::try_from(bits).is_ok() => asm.two(x86::MOV, Ty::I32, bits, to),
            _ => asm.two(x86::MOV, Ty::I64, bits, to),
        }
    }

    fn address(&self, asm: &mut Asm, to: Reg, address: Folded) {
        let asm = &mut Emitter(asm);
        if i32::try_from(address.imm).is_ok() || address.symbol.is_some() {
            asm.two(x86::LEA, Ty::I64, address, to);
        } else {
            asm.two(x86::MOV, Ty::I64, address.imm, to);
            asm.two(
                x86::LEA,
                Ty::I64,
                Folded { op: table::Idx1, regs: [address.regs[0], to], imm: 0, symbol: None },
                to,
            );
        }
    }

    fn load(&self, asm: &mut Asm, ty: Ty, to: Reg, address: Folded) {
        load(&mut Emitter(asm), ty, to, address.into());
    }

    fn store(&self, asm: &mut Asm, ty: Ty, from: Reg, address: Folded) {
        store(&mut Emitter(asm), ty, from.into(), address.into());
    }

    fn branch_on_barrier(&self, asm: &mut Asm, when: bool, to: Label) {
        frame::branch_on_barrier(&mut Emitter(asm), when, to);
    }

    fn has_runtime_operations(&self) -> bool {
        true
    }

    fn prefetch(&self, asm: &mut Asm, address: Reg, is_read_once: bool) {
        let op = if is_read_once { x86::PREFETCHNTA } else { x86::PREFETCHT0 };
        Emitter(asm).one(op, Ty::I32, MACHINE.at(address, 0));
    }

    fn hashes_words(&self) -> bool {
        true
    }

    fn hash_word(&self, asm: &mut Asm, [seed, key, round_keys]: [Reg; 3], state: Reg, result: Reg) {
        let mut emitter = Emitter(asm);
        emitter.two(x86::MOV, Ty::I64, seed, state);
        emitter.inst(Inst::new(x86::PINSRQ, Ty::I64, &[1.into(), key.into(), state.into()]));
        for round in 0..3 {
            emitter.two(x86::AESENC, Ty::I64, MACHINE.at(round_keys, 16 * round), state);
        }
        emitter.two(x86::MOV, Ty::I64, state, result);
    }

    fn goroutine(&self) -> Option<Reg> {
        Some(regs::G)
    }

    fn stack_check(&self, asm: &mut Asm, check: StackCheck, grow: Label) {
        Emitter(asm).check_stack(check, MACHINE.stack_pointer, grow);
    }

    fn prologue(&self, asm: &mut Asm, frame: &Frame) {
        frame::enter(&mut Emitter(asm), frame);
    }

    fn epilogue(&self, asm: &mut Asm, frame: &Frame) {
        frame::leave(&mut Emitter(asm), frame);
    }

    fn clear_frame(&self, asm: &mut Asm, offset: i64, size: i64) {
        block::zero(&mut Emitter(asm), MACHINE.at(SP, offset), size, MACHINE.scratch);
    }

    fn for_library(&self) -> Option<&'static dyn Target> {
        static ALL: [Amd64; 4] =
            [Amd64::in_library(1), Amd64::in_library(2), Amd64::in_library(3), Amd64::in_library(4)];
        Some(&ALL[usize::from(self.level) - 1])
    }

    fn restore_fixed_registers(&self, asm: &mut Asm) {
        frame::restore_fixed_registers(&mut Emitter(asm), self.is_for_library);
    }

    fn reaches(&self, inst: &Inst, distance: i64) -> bool {
        inst.ty != x86::SHORT || i8::try_from(distance - 2).is_ok()
    }

    fn widen(&self, asm: &mut Asm, inst: &Inst) {
        asm.emit(Inst { ty: Ty::I32, ..inst.clone() });
    }

    fn fetch_width(&self) -> Option<u32> {
        Some(64)
    }

    fn pad(&self, asm: &mut Asm, bytes: u32) {
        Emitter(asm).pad(bytes);
    }

    fn encode(&self, inst: &Inst, out: &mut Encoder) {
        recent::recall_or(inst, out, lines::encode);
    }

    fn text(&self, inst: &Inst) -> String {
        lines::text(inst)
    }

    fn name_variable(&self, text: String, name: &str, offset: i64, _: &Frame) -> String {
        match offset {
            0 => text.replace(" (SP)", &format!(" {name}(SP)")),
            _ => text.replace(&format!(" {offset}(SP)"), &format!(" {name}+{offset}(SP)")),
        }
    }

    fn text_header(&self, frame: &Frame) -> (i64, bool, bool) {
        (frame.size.into(), false, frame.size == 0)
    }
}
