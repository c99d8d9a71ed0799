//! The registers, and the roles that Go gives them.

use ingot_flagless::table::{At, FLOATS};
use ingot_flagless::{Conventions, Dialect, F0, FRAME};
use ingot_targets::{Machine, Reg, RegSet};

use crate::{FEATURES, table};

pub(crate) const LINK: Reg = Reg(1);
pub(crate) const R4: Reg = Reg(4);
pub(crate) const G: Reg = Reg(22);
pub(crate) const TEMP: Reg = Reg(30);
/// Takes the return address to `morestack`.
pub(crate) const R31: Reg = Reg(31);

pub(crate) static MACHINE: Machine = Machine {
    big_endian: false,
    instructions: table::DEFS,
    int_regs: RegSet::range(R4, R31).without(&[G, TEMP]),
    float_regs: FLOATS,
    int_args: &Reg::run::<16>(R4),
    float_args: &Reg::run::<16>(F0),
    stack_pointer: Reg(3),
    context: Reg(29),
    scratch: Reg(20),
    barrier_buffer: Reg(29),
    barrier_clobbers: FLOATS,
    bounds_regs: &Reg::run::<16>(R4),
    address: At,
    carry: None,
    frame: FRAME,
};

pub(crate) static CONVENTIONS: Conventions = Conventions {
    machine: &MACHINE,
    core: table::CORE,
    link: LINK,
    temp: TEMP,
    g: G,
    offset_bits: 12,
    has_words: true,
    unaligned_access: FEATURES.unaligned_access,
    dialect: Dialect::Mips,
};
