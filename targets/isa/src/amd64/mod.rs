//! amd64's registers, and the bytes of its lines. iced-x86 has the forms, and `names.txt` has Go's names for them.

mod branch;
mod encode;
mod forms;

pub use self::branch::Branch;
pub use self::encode::{Need, encode};
pub use self::forms::{CONDITIONS, knows, usual_name};
use crate::{Register, Registers, general};

pub const AX: Register = general(0);
pub const SP: Register = general(4);
pub const BP: Register = general(5);
pub const G: Register = general(14);
pub const FS: Register = segment(4);
pub const GS: Register = segment(5);
pub const TLS: Register = Register { class: 'T', number: 0 };

const fn segment(number: u16) -> Register {
    Register { class: 'S', number }
}

const fn system(number: u16) -> Register {
    Register { class: 'G', number }
}

pub const fn low(number: u16) -> Register {
    Register { class: 'B', number }
}

const fn high(number: u16) -> Register {
    Register { class: 'H', number }
}

#[rustfmt::skip]
pub static REGISTERS: Registers = Registers {
    banks: &[
        ("R", 'R', 16), ("X", 'X', 32), ("Y", 'Y', 32), ("Z", 'Z', 32), ("K", 'K', 8), ("M", 'M', 8), ("F", 'F', 8),
        ("CR", 'C', 16), ("DR", 'D', 8),
    ],
    names: &[
        ("AX", AX), ("CX", general(1)), ("DX", general(2)), ("BX", general(3)),
        ("SP", SP), ("BP", BP), ("SI", general(6)), ("DI", general(7)), ("R14", G), ("g", G),
        ("AL", low(0)), ("CL", low(1)), ("DL", low(2)), ("BL", low(3)),
        ("SPB", low(4)), ("BPB", low(5)), ("SIB", low(6)), ("DIB", low(7)),
        ("R8B", low(8)), ("R9B", low(9)), ("R10B", low(10)), ("R11B", low(11)),
        ("R12B", low(12)), ("R13B", low(13)), ("R14B", low(14)), ("R15B", low(15)),
        ("AH", high(0)), ("CH", high(1)), ("DH", high(2)), ("BH", high(3)),
        ("ES", segment(0)), ("CS", segment(1)), ("SS", segment(2)), ("DS", segment(3)), ("FS", FS), ("GS", GS),
        ("GDTR", system(0)), ("IDTR", system(1)), ("LDTR", system(2)), ("MSW", system(3)), ("TASK", system(4)),
        ("TLS", TLS),
    ],
    aliases: &[],
    reserved: &["R0", "R1", "R2", "R3", "R4", "R5", "R6", "R7"],
};

/// The no-ops that Intel recommends, by length.
pub const PADDING: [&[u8]; 9] = [
    &[0x90],
    &[0x66, 0x90],
    &[0x0f, 0x1f, 0],
    &[0x0f, 0x1f, 0x40, 0],
    &[0x0f, 0x1f, 0x44, 0, 0],
    &[0x66, 0x0f, 0x1f, 0x44, 0, 0],
    &[0x0f, 0x1f, 0x80, 0, 0, 0, 0],
    &[0x0f, 0x1f, 0x84, 0, 0, 0, 0, 0],
    &[0x66, 0x0f, 0x1f, 0x84, 0, 0, 0, 0, 0],
];
