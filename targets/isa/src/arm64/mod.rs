//! arm64's registers and tables.

mod immediate;
pub mod sve;

use std::sync::LazyLock;

pub use self::immediate::{Constant, bit_field, is_float_immediate};
use crate::{Register, Registers, Table, general};

pub const TEMPORARY: Register = general(27);
pub const G: Register = general(28);
pub const FP: Register = general(29);
pub const LR: Register = general(30);
pub const ZR: Register = Register { class: 'Z', number: 31 };
pub const RSP: Register = Register { class: 'S', number: 31 };

pub static REGISTERS: Registers = Registers {
    banks: &[("R", 'R', 31), ("F", 'F', 32), ("V", 'V', 32)],
    names: &[("ZR", ZR), ("RSP", RSP), ("g", G), ("R30", LR), ("LR", LR), ("R18_PLATFORM", general(18))],
    aliases: &[],
    reserved: &["R18", "R28"],
};

pub static TABLE: LazyLock<Table> = LazyLock::new(|| {
    Table::new(&[include_str!("scalar.txt"), include_str!("vector.txt"), include_str!("system.txt")])
        .with_special(immediate::special)
});
