//! Takes addresses apart.

use ingot_ssa::{Function, Op, Symbol, SymbolKind, ValueId};

use crate::Program;

/// A pointer as another plus a constant.
pub(crate) fn split_offset(func: &Function, address: ValueId) -> (ValueId, i64) {
    let (mut base, mut offset) = (func.resolve(address), 0i64);
    while func[base].op == Op::OffPtr {
        offset = offset.wrapping_add(func[base].imm);
        base = func.arg(base, 0);
    }
    (base, offset)
}

/// The symbol whose address `value` is: named outright, or loaded from a func value or an itab.
pub(crate) fn known_symbol(func: &Function, value: ValueId, program: &dyn Program) -> Option<Symbol> {
    match func[value].op {
        Op::Addr if func[value].imm == 0 => func[value].symbol(),
        Op::Load if func[value].ty.size() == 8 && !func[value].ty.is_float() => {
            word_at(func, func[value].args[0], program)
        }
        _ => None,
    }
}

/// The symbol whose address is stored for good at `address`.
pub(crate) fn word_at(func: &Function, address: ValueId, program: &dyn Program) -> Option<Symbol> {
    let (base, offset) = split_offset(func, address);
    let holder =
        func[base].symbol().filter(|symbol| func[base].op == Op::Addr && symbol.kind() == SymbolKind::ReadOnly)?;
    let offset = u64::try_from(offset.wrapping_add(func[base].imm)).ok()?;
    if holder.content().is_some() { None } else { program.static_word(holder, offset) }
}

/// If `store` writes the address of a function to the start of an object, which makes that a closure: both.
pub(crate) fn closure_code(func: &Function, store: ValueId) -> Option<(ValueId, Symbol)> {
    if func[store].op != Op::Store {
        return None;
    }
    let (word, (object, offset)) = (&func[func.arg(store, 1)], split_offset(func, func[store].args[0]));
    let code = word.symbol().filter(|code| word.op == Op::Addr && matches!(code.kind(), SymbolKind::Func(_)))?;
    (offset == 0).then_some((object, code))
}
