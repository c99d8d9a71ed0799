//! s390x's registers and tables.

use std::sync::LazyLock;

use crate::{Register, Registers, Table, general};

pub const TEMPORARY: Register = general(10);
pub const SECOND_TEMPORARY: Register = general(11);
pub const G: Register = general(13);
pub const LINK: Register = general(14);
pub const SP: Register = general(15);

pub static REGISTERS: Registers = Registers {
    banks: &[("R", 'R', 16), ("F", 'F', 16), ("V", 'V', 32), ("AR", 'A', 16)],
    names: &[("g", G), ("R14", LINK), ("LR", LINK)],
    aliases: &[],
    reserved: &["R13"],
};

pub static TABLE: LazyLock<Table> =
    LazyLock::new(|| Table::new(&[include_str!("scalar.txt"), include_str!("vector.txt")]));
