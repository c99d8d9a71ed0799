//! riscv64's registers and tables.

mod numbered;

use std::sync::LazyLock;

use crate::{Register, Registers, Table, general};

pub const ZERO: Register = general(0);
pub const LINK: Register = general(1);
pub const SP: Register = general(2);
pub const THREAD: Register = general(4);
pub const G: Register = general(27);
pub const TEMPORARY: Register = general(31);

pub static REGISTERS: Registers = Registers {
    banks: &[("X", 'R', 32), ("F", 'F', 32), ("V", 'V', 32)],
    names: &[
        ("g", G),
        ("SP", SP),
        ("TP", THREAD),
        ("X26", general(26)),
        ("CTXT", general(26)),
        ("X31", TEMPORARY),
        ("TMP", TEMPORARY),
    ],
    aliases: &[
        ('R', "ZERO RA SP GP TP T0 T1 T2 S0 S1 A0 A1 A2 A3 A4 A5 A6 A7 S2 S3 S4 S5 S6 S7 S8 S9 S10 g T3 T4 T5 T6"),
        (
            'F',
            "FT0 FT1 FT2 FT3 FT4 FT5 FT6 FT7 FS0 FS1 FA0 FA1 FA2 FA3 FA4 FA5 FA6 FA7 \
               FS2 FS3 FS4 FS5 FS6 FS7 FS8 FS9 FS10 FS11 FT8 FT9 FT10 FT11",
        ),
    ],
    reserved: &["X4", "X27"],
};

pub static TABLE: LazyLock<Table> = LazyLock::new(|| {
    Table::new(&[include_str!("system.txt"), include_str!("scalar.txt"), include_str!("vector.txt")])
        .with_special(numbered::special)
});
