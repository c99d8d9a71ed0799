//! Takes addresses apart, and says which cannot overlap.

use ingot_ssa::{Function, Op, SlotId, SlotKind, Symbol, SymbolKind, Ty, ValueId};
use smallvec::{SmallVec, smallvec};

use crate::Program;
use crate::allocators::is_new_object;

/// Whether no address but that of `base` goes into a number. If one does, their sum may point into that other object.
pub(crate) fn is_offset(func: &Function, number: ValueId, base: ValueId) -> bool {
    const MOST_TERMS: usize = 64;
    let mut terms: SmallVec<[ValueId; 16]> = smallvec![number];
    for next in 0..MOST_TERMS {
        let Some(&term) = terms.get(next) else { return true };
        match func[term].op {
            Op::Addr | Op::SlotAddr => return false,
            Op::PtrToInt if func.arg(term, 0) != base => return false,
            Op::Load => {}
            _ => {
                for &arg in &func[term].args {
                    if func[arg].ty == Ty::I64 && !terms.contains(&arg) {
                        terms.push(arg);
                    }
                }
            }
        }
    }
    false
}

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

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Base {
    Slot(SlotId),
    Symbol(Symbol),
    Pointer(ValueId),
}

/// The bytes from `base + index + offset` on.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) struct Span {
    pub base: Base,
    pub index: Option<ValueId>,
    pub offset: i64,
    pub size: i64,
}

impl Span {
    pub(crate) fn at(func: &Function, address: ValueId, size: u64) -> Span {
        let (mut pointer, mut offset) = split_offset(func, address);
        let mut index = None;
        if func[pointer].op == Op::AddPtr {
            let (mut sum, (inner, more)) = (func.arg(pointer, 1), split_offset(func, func[pointer].args[0]));
            if func[sum].op == Op::Add
                && let Some(constant) = func[func.arg(sum, 1)].constant()
            {
                (sum, offset) = (func.arg(sum, 0), offset.wrapping_add(constant));
            }
            (pointer, index, offset) = (inner, Some(sum), offset.wrapping_add(more));
        }
        let value = &func[pointer];
        let (base, more) = match (value.op, value.slot(), value.symbol()) {
            (Op::SlotAddr, Some(slot), _) => (Base::Slot(slot), value.imm),
            (Op::Addr, _, Some(symbol)) => (Base::Symbol(symbol), value.imm),
            _ => (Base::Pointer(pointer), 0),
        };
        Span { base, index, offset: offset.wrapping_add(more), size: size as i64 }
    }

    pub(crate) fn read_by(func: &Function, load: ValueId) -> Span {
        Span::at(func, func[load].args[0], func[load].ty.size().into())
    }

    /// All that a value of type `Mem` changes, where that is known.
    pub(crate) fn written_by(func: &Function, write: ValueId) -> Option<Span> {
        let value = &func[write];
        match value.op {
            Op::Store => Some(Span::at(func, value.args[0], func[value.args[1]].ty.size().into())),
            Op::Zero | Op::Move => Some(Span::at(func, value.args[0], value.layout()?.size)),
            Op::SlotDef => value.slot().map(|slot| Span {
                base: Base::Slot(slot),
                index: None,
                offset: 0,
                size: func[slot].layout.size as i64,
            }),
            _ => None,
        }
    }

    /// How far after this span's start the other starts, if they differ only by a constant.
    pub(crate) fn distance_to(&self, other: &Span) -> Option<i64> {
        (self.base == other.base && self.index == other.index).then(|| other.offset.wrapping_sub(self.offset))
    }

    pub(crate) fn covers(&self, other: &Span) -> bool {
        self.distance_to(other).is_some_and(|distance| distance >= 0 && distance <= self.size - other.size)
    }

    pub(crate) fn may_overlap(&self, other: &Span, func: &Function) -> bool {
        if let Some(distance) = self.distance_to(other) {
            return -other.size < distance && distance < self.size;
        }
        // What the function makes itself, no argument can point to.
        let is_own = |base| match base {
            Base::Slot(slot) => matches!(func[slot].kind, SlotKind::Local | SlotKind::Pinned),
            Base::Symbol(_) => false,
            Base::Pointer(pointer) => is_new_object(func, pointer),
        };
        let is_object = |base| !matches!(base, Base::Pointer(_)) || is_own(base);
        let is_given =
            |base| matches!(base, Base::Pointer(pointer) if matches!(func[pointer].op, Op::Arg | Op::Context));
        match (self.base, other.base) {
            (Base::Symbol(a), Base::Symbol(b)) => a.name() == b.name(),
            (a, b) if is_object(a) && is_object(b) => a == b,
            (a, b) => !(is_own(a) && is_given(b) || is_given(a) && is_own(b)),
        }
    }
}
