//! Calls of the runtime's allocator.

use std::sync::LazyLock;

use ingot_abi::{Runtime, WORD, names};
use ingot_ssa::{Aux, CallFlags, CallInfo, Function, Intern, Layout, Op, Param, Part, Signature, Symbol, Ty, ValueId};

pub(crate) static NEW_OBJECT: LazyLock<Intern<CallInfo>> =
    LazyLock::new(|| allocator(Symbol::func(Runtime::NewObject.name()), &[Ty::I64]));
pub(crate) static NEW_ARRAY: LazyLock<Intern<CallInfo>> =
    LazyLock::new(|| allocator(Symbol::func(Runtime::MakeSlice.name()), &[Ty::I64; 3]));

/// Whether `pointer` is a zeroed object straight from the allocator.
pub(crate) fn is_new_object(func: &Function, pointer: ValueId) -> bool {
    func[pointer].op == Op::Pick
        && matches!(func[func[pointer].args[0]].aux, Aux::Call(call) if call == *NEW_OBJECT || call == *NEW_ARRAY || is_sized(&call))
}

fn is_sized(call: &CallInfo) -> bool {
    call.flags == CallFlags::NO_INLINE && call.callee.is_some_and(|callee| names::is_sized_allocator(callee.name()))
}

/// A function that takes one value made of these scalars, a word apart, and gives a pointer.
pub(crate) fn allocator(callee: Symbol, scalars: &[Ty]) -> Intern<CallInfo> {
    let signature = Intern::new(Signature { params: vec![param(scalars)], results: vec![param(&[Ty::Ptr])] });
    Intern::new(CallInfo { callee: Some(callee), signature, leaks: None, flags: CallFlags::NO_INLINE })
}

pub(crate) fn param(scalars: &[Ty]) -> Param {
    let parts: Box<[Part]> =
        scalars.iter().zip((0..).step_by(WORD as usize)).map(|(&ty, offset)| Part { offset, ty }).collect();
    let size = parts.last().map_or(0, |last| last.offset + last.ty.size());
    let align = size.clamp(1, WORD as u32);
    let mut layout = Layout::scalar(size.next_multiple_of(align).into(), align as u8);
    if let Some(word) = scalars.iter().position(|&ty| ty == Ty::Ptr) {
        layout.pointer_bytes = WORD * (word as u64 + 1);
        layout.pointer_mask = Box::new([1 << word]);
    }
    Param { layout: Intern::new(layout), parts: Some(parts) }
}
