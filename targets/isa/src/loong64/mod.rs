//! loong64's registers and tables.

use std::sync::LazyLock;

use crate::{Register, Registers, Table, general};

pub const ZERO: Register = general(0);
pub const LINK: Register = general(1);
pub const THREAD: Register = general(2);
pub const SP: Register = general(3);
pub const G: Register = general(22);
pub const TEMPORARY: Register = general(30);

pub static REGISTERS: Registers = Registers {
    banks: &[("R", 'R', 32), ("F", 'F', 32), ("FCC", 'C', 8), ("FCSR", 'S', 4), ("V", 'V', 32), ("X", 'X', 32)],
    names: &[("g", G)],
    aliases: &[],
    reserved: &["R22"],
};

pub static TABLE: LazyLock<Table> =
    LazyLock::new(|| Table::new(&[include_str!("scalar.txt"), include_str!("vector.txt")]));
