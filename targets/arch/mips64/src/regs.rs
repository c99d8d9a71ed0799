//! The registers, and the roles that Go gives them.

use ingot_flagless::table::{At, FLOATS};
use ingot_flagless::{Conventions, Dialect, FRAME};
use ingot_targets::{Machine, Reg, RegSet};

use crate::table;

pub(crate) const R1: Reg = Reg(1);
/// Takes the return address to `morestack`.
pub(crate) const R3: Reg = Reg(3);
pub(crate) const TEMP: Reg = Reg(23);
/// Holds the upper half of every symbol's address.
pub(crate) const STATIC_BASE: Reg = Reg(28);
pub(crate) const LINK: Reg = Reg(31);

const fn machine(big_endian: bool) -> Machine {
    Machine {
        big_endian,
        instructions: table::DEFS,
        int_regs: RegSet::range(R1, Reg(25)).without(&[TEMP]),
        float_regs: FLOATS,
        int_args: &[],
        float_args: &[],
        stack_pointer: Reg(29),
        context: Reg(22),
        scratch: R1,
        barrier_buffer: Reg(25),
        barrier_clobbers: FLOATS,
        bounds_regs: const { &Reg::run::<16>(R1) },
        address: At,
        carry: None,
        frame: FRAME,
    }
}

const fn conventions(machine: &'static Machine) -> Conventions {
    Conventions {
        machine,
        core: table::CORE,
        link: LINK,
        temp: TEMP,
        g: Reg(30),
        offset_bits: 16,
        has_words: false,
        unaligned_access: false,
        dialect: Dialect::Mips,
    }
}

/// Little-endian, then big-endian.
pub(crate) static MACHINES: [Machine; 2] = [machine(false), machine(true)];
pub(crate) static CONVENTIONS: [Conventions; 2] = [conventions(&MACHINES[0]), conventions(&MACHINES[1])];
