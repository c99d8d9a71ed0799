//! riscv64's control and status registers whose names end in a number, such as `PMPADDR12`.

use std::ops::RangeInclusive;

use crate::Operand;

/// A name, the numbers that may follow it, and the address to which the number is added.
const SERIES: &[(&str, RangeInclusive<u64>, u64)] = &[
    ("DSCRATCH", 0..=1, 0x7b2),
    ("HPMCOUNTER", 3..=31, 0xc00),
    ("HSTATEEN", 0..=3, 0x60c),
    ("HVIPRIO", 1..=2, 0x645),
    ("MHPMCOUNTER", 3..=31, 0xb00),
    ("MHPMEVENT", 3..=31, 0x320),
    ("MIREG", 2..=3, 0x350),
    ("MIREG", 4..=6, 0x351),
    ("MSTATEEN", 0..=3, 0x30c),
    ("MTVAL", 2..=2, 0x349),
    ("PMPADDR", 0..=63, 0x3b0),
    ("PMPCFG", 0..=15, 0x3a0),
    ("SIREG", 2..=3, 0x150),
    ("SIREG", 4..=6, 0x151),
    ("SSTATEEN", 0..=3, 0x10c),
    ("TDATA", 1..=3, 0x7a0),
    ("VSIREG", 2..=3, 0x250),
    ("VSIREG", 4..=6, 0x251),
];

pub(super) fn special(_: &str, operand: &Operand) -> Option<u64> {
    let Operand::Word(word) = operand else { return None };
    SERIES.iter().find_map(|(name, numbers, address)| {
        let digits = word.strip_prefix(name)?;
        Some((address + numbers.clone().find(|number| number.to_string() == digits)?) << 20)
    })
}
