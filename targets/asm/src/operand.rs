//! Rewrites the addresses among an instruction's operands.

use ingot_isa::{Address, Base, Operand, Register};

/// Replaces FP and the virtual SP with the real stack pointer, which they are `arguments` and `locals` above.
pub(crate) fn on_stack(operands: &[Operand], pointer: Register, arguments: i64, locals: i64) -> Vec<Operand> {
    let mut operands = operands.to_vec();
    for operand in &mut operands {
        if let Operand::Memory(address) | Operand::AddressOf(address) = operand
            && let Base::Arguments | Base::Locals = address.base
        {
            let above = if address.base == Base::Arguments { arguments } else { locals };
            (address.base, address.offset) = (Base::Register(pointer), address.offset.wrapping_add(above));
        }
    }
    operands
}

/// Where `RET` goes if it names a register, as `R5` or as `(R5)`.
pub(crate) fn return_register(operands: &[Operand]) -> Option<Register> {
    match *operands {
        [
            Operand::Register(register)
            | Operand::Memory(Address { base: Base::Register(register), offset: 0, index: None }),
        ] => Some(register).filter(|it| it.class == 'R'),
        _ => None,
    }
}

/// The operands of a load or a store, with another address.
pub(crate) fn with_address(operands: &[Operand], address: Address) -> Vec<Operand> {
    operands.iter().map(|it| if matches!(it, Operand::Memory(_)) { address.into() } else { it.clone() }).collect()
}
