//! The registers, and the roles that Go gives them.

use ingot_isa::Register;
use ingot_targets::{FrameShape, Machine, Reg, RegSet};

use crate::table;

/// Never allocated, since the hardware takes it for no register in an address. It holds a number for a moment.
pub(crate) const TMP: Reg = Reg(0);
/// Free for the linker in any call.
pub(crate) const R1: Reg = Reg(1);
/// Takes the return address to `morestack`.
pub(crate) const R5: Reg = Reg(5);
pub(crate) const BARRIER_BUFFER: Reg = Reg(9);
/// With [`BASE`], the even and odd pair that wide products and divisions need. A preempted goroutine resumes
/// through it, so it survives only in uninterruptible code.
pub(crate) const EVEN: Reg = Reg(10);
/// Never allocated. It holds part of an address for a moment, and survives preemption.
pub(crate) const BASE: Reg = Reg(11);
pub(crate) const CONTEXT: Reg = Reg(12);
pub(crate) const G: Reg = Reg(13);
pub(crate) const LR: Reg = Reg(14);
pub(crate) const SP: Reg = Reg(15);
const F0: Reg = Reg(32);

pub(crate) const INTS: RegSet = RegSet::range(R1, CONTEXT).without(&[EVEN, BASE]);
pub(crate) const FLOATS: RegSet = RegSet::range(F0, Reg(47));

pub(crate) const INT_ARGS: [Reg; 8] = Reg::run(Reg(2));

pub(crate) static MACHINE: Machine = Machine {
    big_endian: true,
    instructions: table::DEFS,
    int_regs: INTS,
    float_regs: FLOATS,
    int_args: &INT_ARGS,
    float_args: &Reg::run::<16>(F0),
    stack_pointer: SP,
    context: CONTEXT,
    scratch: R1,
    barrier_buffer: BARRIER_BUFFER,
    // When its buffer is full, the barrier saves only the other integer registers.
    barrier_clobbers: RegSet::of(&[R1]).union(FLOATS),
    bounds_regs: &Reg::run::<13>(TMP),
    address: table::At,
    carry: Some((table::GetCarry, table::SetCarry)),
    frame: FrameShape { reserved: 8, return_address: 0, frame_pointer: false, align: 8 },
};

/// As the assembler's tables know it.
pub(crate) fn register(reg: Reg) -> Register {
    Register { class: if reg.0 >= F0.0 { 'F' } else { 'R' }, number: (reg.0 & 15).into() }
}
