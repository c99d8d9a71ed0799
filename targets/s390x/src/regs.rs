//! The registers, and the roles that Go gives them.

use ingot_targets::{Reg, RegSet};

/// Never allocated, since the hardware takes it for no register in an address. It holds a number for a moment.
pub const TMP: Reg = Reg(0);
/// Free for the linker in any call.
pub const R1: Reg = Reg(1);
/// Takes the return address to `morestack`.
pub const R5: Reg = Reg(5);
pub const BARRIER_BUFFER: Reg = Reg(9);
/// With [`BASE`], the even and odd pair that wide products and divisions need. A preempted goroutine resumes
/// through it, so it survives only in uninterruptible code.
pub const EVEN: Reg = Reg(10);
/// Never allocated. It holds part of an address for a moment, and survives preemption.
pub const BASE: Reg = Reg(11);
pub const CONTEXT: Reg = Reg(12);
pub const G: Reg = Reg(13);
pub const LR: Reg = Reg(14);
pub const SP: Reg = Reg(15);
const F0: Reg = Reg(32);

pub const INTS: RegSet = RegSet::range(R1, CONTEXT).without(&[EVEN, BASE]);
pub const FLOATS: RegSet = RegSet::range(F0, Reg(47));

pub const INT_ARGS: [Reg; 8] = Reg::run(Reg(2));
pub const FLOAT_ARGS: [Reg; 16] = Reg::run(F0);
pub const BOUNDS: [Reg; 13] = Reg::run(TMP);

/// The four bits that name a register in an instruction. No register is number 0.
pub fn number(reg: Reg) -> u64 {
    if reg.is_some() { u64::from(reg.0 & 15) } else { 0 }
}

pub fn name(reg: Reg) -> String {
    match reg {
        G => "g".to_owned(),
        _ => format!("{}{}", if reg.0 >= F0.0 { 'F' } else { 'R' }, number(reg)),
    }
}
