//! Finds the instruction of two bytes that does the same as one of four.

use ingot_isa::{Operand, Word};

use super::{SP, TABLE, ZERO};
use crate::emitter::Emitter;
use crate::table::Put;

/// Whether the short forms' registers and immediates fit is for the table to say. This leaves out the values for
/// which their bits mean something else.
pub(super) fn shorten(out: &mut Emitter, mnemonic: &str, operands: &[Operand]) -> Option<Word> {
    use Operand::{Integer, Memory, Register};
    let mut attempt = |mnemonic: &str, operands: &[&Operand]| {
        TABLE.encode(out, mnemonic, &operands.iter().map(|&it| it.clone()).collect::<Vec<_>>())
    };
    let (short, zero) = (format!("C{mnemonic}"), &Register(ZERO));
    match (mnemonic, operands) {
        ("LW" | "LD", [Memory(_), to]) if to == zero => None,
        ("LW" | "LD" | "FLD" | "SW" | "SD" | "FSD", [from, to]) => {
            attempt(&format!("{short}SP"), &[from, to]).or_else(|| attempt(&short, &[from, to]))
        }
        ("EBREAK", []) => attempt(&short, &[]),
        ("ADDI", [Integer(0), Register(ZERO), Register(ZERO)]) => attempt("CNOP", &[]),
        (_, [.., Register(ZERO)]) => None,
        ("ADDI", [value, Register(ZERO), to]) => attempt("CLI", &[value, to]),
        ("ADDI", [Integer(0), from, to]) => attempt("CMV", &[from, to]),
        ("ADDI", [value, from, to]) if from == to => {
            attempt("CADDI16SP", &[value, to]).or_else(|| attempt("CADDI", &[value, to]))
        }
        ("ADDI", [value, from, to]) => attempt("CADDI4SPN", &[value, from, to]),
        ("LUI" | "SLLI" | "SRLI" | "SRAI", [Integer(0), ..]) | ("LUI", [_, Register(SP)]) => None,
        ("LUI", [value, to]) => attempt(&short, &[value, to]),
        ("ADD", [from, Register(ZERO), to]) if from != zero => attempt("CMV", &[from, to]),
        ("ADD", [Register(ZERO), ..]) => None,
        ("ADDIW" | "SLLI" | "SRLI" | "SRAI" | "ANDI" | "SUB" | "SUBW", [other, from, to]) if from == to => {
            attempt(&short, &[other, to])
        }
        ("ADD" | "ADDW" | "AND" | "OR" | "XOR", [other, same, to] | [same, other, to]) if same == to => {
            attempt(&short, &[other, to])
        }
        _ => None,
    }
}
