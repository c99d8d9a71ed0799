//! ppc64's registers and tables.

use std::sync::LazyLock;

use crate::{Operand, Register, Registers, Table, general};

pub const ZERO: Register = general(0);
pub const SP: Register = general(1);
pub const THREAD: Register = general(13);
pub const G: Register = general(30);
pub const TEMPORARY: Register = general(31);
pub const LINK: Register = special(8);
pub const COUNTER: Register = special(9);

const fn special(number: u16) -> Register {
    Register { class: 'P', number }
}

pub static REGISTERS: Registers = Registers {
    banks: &[
        ("R", 'R', 32),
        ("F", 'F', 32),
        ("V", 'V', 32),
        ("VS", 'S', 64),
        ("A", 'A', 8),
        ("CR", 'C', 8),
        ("SPR", 'P', 1024),
    ],
    names: &[
        ("g", G),
        ("XER", special(1)),
        ("LR", LINK),
        ("CTR", COUNTER),
        ("CR", Register { class: 'Q', number: 0 }),
        ("FPSCR", Register { class: 'Z', number: 0 }),
    ],
    aliases: &[(
        'B',
        "CR0LT CR0GT CR0EQ CR0SO CR1LT CR1GT CR1EQ CR1SO CR2LT CR2GT CR2EQ CR2SO CR3LT CR3GT CR3EQ CR3SO \
         CR4LT CR4GT CR4EQ CR4SO CR5LT CR5GT CR5EQ CR5SO CR6LT CR6GT CR6EQ CR6SO CR7LT CR7GT CR7EQ CR7SO",
    )],
    reserved: &["R30"],
};

pub static TABLE: LazyLock<Table> =
    LazyLock::new(|| Table::new(&[include_str!("scalar.txt"), include_str!("vector.txt")]));

/// Each move, with the ends of the names of power10's prefixed load and store.
pub const PREFIXED: &[(&str, &str, &str)] = &[
    ("MOVB", "BZ", "B"),
    ("MOVBZ", "BZ", "B"),
    ("MOVH", "HA", "H"),
    ("MOVHZ", "HZ", "H"),
    ("MOVW", "WA", "W"),
    ("MOVWZ", "WZ", "W"),
    ("MOVD", "D", "D"),
    ("FMOVS", "FS", "FS"),
    ("FMOVD", "FD", "FD"),
];

/// A floating-point or vector register as one of the 64 that overlap them.
pub fn overlapping(operand: &Operand) -> Operand {
    match *operand {
        Operand::Register(Register { class: class @ ('F' | 'V'), number }) => {
            Register { class: 'S', number: number + if class == 'V' { 32 } else { 0 } }.into()
        }
        _ => operand.clone(),
    }
}
