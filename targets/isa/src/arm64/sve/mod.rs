//! arm64's scalable vectors. They have a table of their own, so that code without them does not load it.

use std::sync::LazyLock;

use super::immediate;
use crate::{Operand, Registers, Table};

/// Only SVE's instructions see these names. Before Go 1.27, `P1` or `Z0` may be a label or an argument.
pub static REGISTERS: Registers = Registers {
    banks: &[("R", 'R', 31), ("F", 'F', 32), ("V", 'V', 32), ("Z", 'Y', 32), ("P", 'P', 16), ("PN", 'N', 16)],
    ..super::REGISTERS
};

pub static TABLE: LazyLock<Table> = LazyLock::new(|| {
    let texts = [
        include_str!("common.txt"),
        include_str!("integer.txt"),
        include_str!("float.txt"),
        include_str!("predicate.txt"),
        include_str!("memory.txt"),
    ];
    Table::new(&texts).with_special(special)
});

/// Whether a mnemonic is named as SVE's are, which is known without the table.
pub fn claims(mnemonic: &str) -> bool {
    let starts_with_any = |starts: &[&str]| starts.iter().any(|start| mnemonic.starts_with(start));
    starts_with_any(&["Z", "P", "ADDVL", "ADDPL", "RDVL", "CTERM", "SETFFR"])
        && !starts_with_any(&["PAC", "PCALIGN", "PCDATA", "PRFM"])
}

/// The immediates are those of the scalar instructions, in lower bits.
fn special(name: &str, operand: &Operand) -> Option<u64> {
    match (name.strip_prefix("mask"), operand) {
        (Some(width), &Operand::Integer(value)) => Some(immediate::mask(repeated(value, width.parse().ok()?)?)? >> 5),
        (None, _) => Some(immediate::special(name, operand)? >> 8),
        _ => None,
    }
}

/// 64 bits of elements of `width` bits, if the value fits one with or without a sign.
fn repeated(value: i64, width: u32) -> Option<u64> {
    let ones = u64::MAX >> (64 - width);
    matches!(value >> (width - 1), -1..=1).then(|| (value as u64 & ones) * (u64::MAX / ones))
}
