//! The numbers that DWARF has for each architecture's registers.

use ingot_targets::Reg;

use crate::arch::Arch;

#[derive(Clone, Copy)]
pub(super) struct Registers {
    pub stack_pointer: u8,
    /// The link register, or the number that stands for a return address on the stack.
    pub return_address: u8,
    number: fn(u8) -> u8,
}

impl Registers {
    /// The back ends number integer registers as the hardware does, and all but amd64's floats from 32 on.
    pub(super) fn of(arch: &Arch) -> Self {
        let same = |reg| reg;
        let (stack_pointer, return_address, number): (_, _, fn(u8) -> u8) = match arch.name {
            "amd64" => (7, 16, |reg| match reg {
                ..8 => [0, 2, 1, 3, 7, 6, 4, 5][usize::from(reg)],
                8..16 => reg,
                _ => reg + 1,
            }),
            "arm64" => (31, 30, |reg| if reg < 32 { reg } else { reg + 32 }),
            "loong64" => (3, 1, same),
            "mips64" | "mips64le" => (29, 31, same),
            "ppc64" | "ppc64le" => (1, 65, same),
            "riscv64" => (2, 1, same),
            // In each eight floats the even ones come first.
            "s390x" => (15, 14, |reg| if reg < 32 { reg } else { 16 + (reg & 8) + (reg & 1) * 4 + (reg & 7) / 2 }),
            other => unreachable!("{other} has no row here"),
        };
        Self { stack_pointer, return_address, number }
    }

    pub(super) fn number(self, reg: Reg) -> u8 {
        (self.number)(reg.0)
    }
}
