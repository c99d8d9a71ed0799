//! arm64's scalable vectors, each of whose lines is one instruction.

use ingot_isa::arm64::sve::TABLE;
use ingot_isa::{Address, Base, Offset, Operand, ScalableAddress};

use crate::emitter::{Emitter, Outcome};
use crate::table::Put;

pub(super) fn instruction(out: &mut Emitter, mnemonic: &str, operands: &[Operand]) -> Outcome {
    let wraps = |it: &Operand| matches!(it, Operand::List(all) if !all.is_sorted_by_key(|it| it.register.number));
    // The machine has these, but a file that used them would not build with Go.
    if matches!(mnemonic, "ZEXT" | "ZSPLICE" | "ZTBL") && operands.iter().any(wraps) {
        return Err(out.mismatch(mnemonic, operands));
    }
    let scalable = |operand: &Operand| match *operand {
        // What was written from FP or SP.
        Operand::Memory(Address { base: Base::Register(base), offset, index: None }) => {
            ScalableAddress { base: base.into(), offset: Offset::Bytes(offset) }.into()
        }
        _ => operand.clone(),
    };
    TABLE.put(out, mnemonic, &operands.iter().map(scalable).collect::<Vec<_>>())
}
