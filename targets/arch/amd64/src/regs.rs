//! The registers. The vector registers follow the sixteen integer ones.

use ingot_targets::{FrameShape, Machine, Reg, RegSet};

use crate::table;

pub(crate) const AX: Reg = Reg(0);
pub(crate) const CX: Reg = Reg(1);
pub(crate) const DX: Reg = Reg(2);
pub(crate) const BX: Reg = Reg(3);
pub(crate) const SP: Reg = Reg(4);
pub(crate) const BP: Reg = Reg(5);
pub(crate) const SI: Reg = Reg(6);
pub(crate) const DI: Reg = Reg(7);
pub(crate) const R8: Reg = Reg(8);
pub(crate) const R9: Reg = Reg(9);
pub(crate) const R10: Reg = Reg(10);
pub(crate) const R11: Reg = Reg(11);
pub(crate) const R12: Reg = Reg(12);
/// Holds the running goroutine.
pub(crate) const G: Reg = Reg(14);
/// Holds zero.
pub(crate) const ZERO: Reg = xmm(15);

pub(crate) const fn xmm(number: u8) -> Reg {
    Reg(16 + number)
}

pub(crate) const INTS: RegSet = RegSet::range(AX, Reg(15)).without(&[SP, BP, G]);
pub(crate) const FLOATS: RegSet = RegSet::range(xmm(0), xmm(14));

pub(crate) static MACHINE: Machine = Machine {
    big_endian: false,
    instructions: table::DEFS,
    int_regs: INTS,
    float_regs: FLOATS,
    int_args: &[AX, BX, CX, DI, SI, R8, R9, R10, R11],
    float_args: &Reg::run::<15>(xmm(0)),
    stack_pointer: SP,
    context: DX,
    scratch: R12,
    barrier_buffer: R11,
    barrier_clobbers: FLOATS,
    bounds_regs: &Reg::run::<16>(AX),
    address: table::At,
    carry: Some((table::CarryBit, table::CarryFlag)),
    frame: FrameShape { reserved: 0, return_address: 8, frame_pointer: true, align: 8 },
};

pub(crate) fn is_vector(reg: Reg) -> bool {
    (16..32).contains(&reg.0)
}
