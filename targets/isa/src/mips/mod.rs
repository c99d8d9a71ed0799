//! The registers and tables of mips and mips64.

use std::sync::LazyLock;

use crate::{Register, Registers, Table, general};

pub const ZERO: Register = general(0);
/// The one register that the kernel is quick to put the thread pointer in.
pub const THREAD: Register = general(3);
pub const TEMPORARY: Register = general(23);
/// On mips64, the high half of every symbol's address.
pub const STATIC_BASE: Register = general(28);
pub const SP: Register = general(29);
pub const G: Register = general(30);
pub const LINK: Register = general(31);
pub const HI: Register = Register { class: 'H', number: 0 };
pub const LO: Register = Register { class: 'L', number: 0 };

pub static REGISTERS: Registers = Registers {
    banks: &[("R", 'R', 32), ("F", 'F', 32), ("FCR", 'C', 32), ("M", 'M', 32), ("W", 'W', 32)],
    names: &[("g", G), ("R28", STATIC_BASE), ("RSB", STATIC_BASE), ("HI", HI), ("LO", LO)],
    aliases: &[],
    reserved: &["R30"],
};

pub static NARROW: LazyLock<Table> = LazyLock::new(|| Table::new(&[include_str!("common.txt")]));
pub static WIDE: LazyLock<Table> =
    LazyLock::new(|| Table::new(&[include_str!("wide.txt"), include_str!("common.txt")]));
