//! Operands as `go build -gcflags=-S` spells them on every architecture.

use ingot_ssa::Symbol;

use crate::{Folded, Operand, Reg};

/// A folded operand must be a plain [`address`].
pub fn operand(operand: Operand, name: impl Fn(Reg) -> String) -> String {
    match operand {
        Operand::Reg(reg) => name(reg),
        Operand::Imm(value) => format!("${value}"),
        Operand::Label(label) => label.0.to_string(),
        Operand::Symbol(callee) => symbol(callee, 0),
        Operand::Folded(folded) => address(folded, name),
    }
}

/// `symbol+offset(SB)` or `offset(base)`, without the index that it may have.
pub fn address(address: Folded, name: impl Fn(Reg) -> String) -> String {
    match (address.symbol, address.imm) {
        (Some(base), offset) => symbol(base, offset),
        (None, 0) => format!("({})", name(address.regs[0])),
        (None, offset) => format!("{offset}({})", name(address.regs[0])),
    }
}

fn symbol(symbol: Symbol, offset: i64) -> String {
    if offset == 0 { format!("{symbol}(SB)") } else { format!("{symbol}{offset:+}(SB)") }
}

pub fn float(value: f64) -> String {
    format!("$({value:?})")
}
