//! The registers, and the roles that Go gives them.

use ingot_isa::{Register, ppc64};
use ingot_targets::{FrameShape, Machine, Reg, RegSet};

use crate::table;

/// Always zero. As a base, or as what an immediate is added to, the hardware reads it as zero anyway.
pub(crate) const ZERO: Reg = Reg(0);
pub(crate) const SP: Reg = Reg(1);
/// Takes the return address to `morestack`.
pub(crate) const R5: Reg = Reg(5);
pub(crate) const CONTEXT: Reg = Reg(11);
/// Holds the callee of an indirect call, and is free for the linker's trampolines in any other.
pub(crate) const R12: Reg = Reg(12);
/// Belongs to the platform, like R2.
const R13: Reg = Reg(13);
pub(crate) const BARRIER_BUFFER: Reg = Reg(29);
pub(crate) const G: Reg = Reg(30);
/// Never allocated. Unlike most architectures' spare register, it survives preemption.
pub(crate) const TMP: Reg = Reg(31);
const F0: Reg = Reg(32);

/// Only in emitted instructions, like the next two.
pub(crate) const LR: Reg = Reg(72);
/// A preempted goroutine resumes through it, so it survives only in uninterruptible code.
pub(crate) const CTR: Reg = Reg(73);
/// The first vector register that is no float register. Preemption does not save it either.
pub(crate) const VS32: Reg = Reg(64);

pub(crate) const INTS: RegSet = RegSet::range(Reg(3), BARRIER_BUFFER).without(&[R13]);
pub(crate) const FLOATS: RegSet = RegSet::range(F0, Reg(63));

pub(crate) const INT_ARGS: [Reg; 12] =
    [Reg(3), Reg(4), Reg(5), Reg(6), Reg(7), Reg(8), Reg(9), Reg(10), Reg(14), Reg(15), Reg(16), Reg(17)];
/// When its buffer is full, the write barrier saves only the argument registers, R20 and R21.
pub(crate) const BARRIER_CLOBBERS: RegSet =
    RegSet::range(CONTEXT, Reg(28)).without(&INT_ARGS).without(&[R13, Reg(20), Reg(21)]).union(FLOATS);

pub(crate) static LITTLE: Machine = Machine {
    big_endian: false,
    instructions: table::DEFS,
    int_regs: INTS,
    float_regs: FLOATS,
    int_args: &INT_ARGS,
    float_args: &Reg::run::<12>(Reg(33)),
    stack_pointer: SP,
    context: CONTEXT,
    scratch: R12,
    barrier_buffer: BARRIER_BUFFER,
    barrier_clobbers: BARRIER_CLOBBERS,
    bounds_regs: &Reg::run::<7>(Reg(3)),
    address: table::At,
    carry: Some((table::GetCarry, table::SetCarry)),
    frame: FrameShape { reserved: 32, return_address: 0, frame_pointer: false, align: 8 },
};
pub(crate) static BIG: Machine = Machine { big_endian: true, ..LITTLE };

/// As the assembler's tables know it.
pub(crate) fn register(reg: Reg) -> Register {
    match reg {
        LR => ppc64::LINK,
        CTR => ppc64::COUNTER,
        VS32 => Register { class: 'S', number: 32 },
        _ => Register { class: if reg.0 >= F0.0 { 'F' } else { 'R' }, number: (reg.0 & 31).into() },
    }
}
