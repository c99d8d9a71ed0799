//! The registers, and the roles that Go gives them.

use ingot_flagless::table::{At, FLOATS};
use ingot_flagless::{Conventions, Dialect, FRAME};
use ingot_targets::{Machine, Reg, RegSet};

use crate::table;

/// Takes the return address to `morestack`, so that the caller's stays in the link register.
pub(crate) const X5: Reg = Reg(5);
pub(crate) const G: Reg = Reg(27);
pub(crate) const TEMP: Reg = Reg(31);

/// The platform's argument registers, then the first of its saved ones, counted from `zero`.
const fn arguments(zero: u8) -> [Reg; 16] {
    let mut regs = Reg::run(Reg(zero + 8));
    let mut index = 0;
    while index < 10 {
        regs[index] = Reg(zero + 8 + (index as u8 + 2) % 10);
        index += 1;
    }
    regs
}

pub(crate) static MACHINE: Machine = Machine {
    big_endian: false,
    instructions: table::DEFS,
    int_regs: RegSet::range(X5, Reg(30)).without(&[G]),
    float_regs: FLOATS,
    int_args: &arguments(0),
    float_args: &arguments(32),
    stack_pointer: Reg(2),
    context: Reg(26),
    scratch: Reg(6),
    barrier_buffer: Reg(24),
    barrier_clobbers: FLOATS,
    bounds_regs: &Reg::run::<16>(X5),
    address: At,
    carry: None,
    frame: FRAME,
};

pub(crate) static CONVENTIONS: Conventions = Conventions {
    machine: &MACHINE,
    core: table::CORE,
    link: Reg(1),
    temp: TEMP,
    g: G,
    offset_bits: 12,
    has_words: true,
    unaligned_access: false,
    dialect: Dialect::Riscv,
};
