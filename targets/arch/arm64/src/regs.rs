//! The registers, and the roles that Go gives them.

use ingot_isa::{Register, arm64};
use ingot_targets::{FrameShape, Machine, Reg, RegSet};

use crate::table;

/// Takes the return address to `morestack`.
pub(crate) const R3: Reg = Reg(3);
/// With R17, free for the linker's trampolines in any call.
pub(crate) const R16: Reg = Reg(16);
pub(crate) const R17: Reg = Reg(17);
/// Belongs to the platform.
const R18: Reg = Reg(18);
pub(crate) const BARRIER_BUFFER: Reg = Reg(25);
pub(crate) const CONTEXT: Reg = Reg(26);
/// Never allocated. A preempted goroutine resumes through it, so it survives only in uninterruptible code.
pub(crate) const TMP: Reg = Reg(27);
pub(crate) const G: Reg = Reg(28);
pub(crate) const FP: Reg = Reg(29);
pub(crate) const LR: Reg = Reg(30);
pub(crate) const SP: Reg = Reg(31);
const F0: Reg = Reg(32);
const F31: Reg = Reg(63);
/// Shares the hardware's number 31 with `SP`. Only in emitted instructions.
pub(crate) const ZR: Reg = Reg(95);

pub(crate) const INTS: RegSet = RegSet::range(Reg(0), CONTEXT).without(&[R18]);
pub(crate) const FLOATS: RegSet = RegSet::range(F0, F31);

pub(crate) const INT_ARGS: [Reg; 16] = Reg::run(Reg(0));
pub(crate) const FLOAT_ARGS: [Reg; 16] = Reg::run(F0);

pub(crate) static MACHINE: Machine = Machine {
    big_endian: false,
    instructions: table::DEFS,
    int_regs: INTS,
    float_regs: FLOATS,
    int_args: &INT_ARGS,
    float_args: &FLOAT_ARGS,
    stack_pointer: SP,
    context: CONTEXT,
    scratch: R16,
    barrier_buffer: BARRIER_BUFFER,
    // When its buffer is full, the barrier saves only the other integer registers.
    barrier_clobbers: RegSet::of(&[R16, R17]).union(FLOATS),
    bounds_regs: &INT_ARGS,
    address: table::At,
    carry: Some((table::GetCarry, table::SetCarry)),
    frame: FrameShape { reserved: 8, return_address: 0, frame_pointer: true, align: 16 },
};

/// As the assembler's tables know it.
pub(crate) fn register(reg: Reg) -> Register {
    match reg {
        SP => arm64::RSP,
        ZR => arm64::ZR,
        _ => Register { class: if reg.0 >= F0.0 { 'F' } else { 'R' }, number: (reg.0 & 31).into() },
    }
}
