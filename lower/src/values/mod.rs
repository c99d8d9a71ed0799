//! Operations on typed Go values. Knows nothing of syntax, so generated functions use it too.

mod append;
mod calls;
mod channels;
mod compare;
mod convert;
mod interfaces;
mod maps;
mod place;
mod slices;

pub(crate) use append::{Added, Buffer, Growth};
pub(crate) use calls::{Target, Vals};
pub(crate) use channels::SelectCase;
use ingot_abi::names;
use ingot_ssa::{Allocation, Aux, Intern, Layout, OnHeap, Op, Part, SlotKind, Symbol, Ty, ValueId};
use ingot_types::Type;
pub(crate) use place::Place;
pub(crate) use slices::SliceBounds;
use smallvec::smallvec;

use crate::emit::{Builder, Emit, Scalars};
use crate::model::{Context, string_symbol};

/// Anything larger goes to the heap, though its address is never taken.
pub(crate) const FRAME_MOST_BYTES: u64 = 128 << 10;
/// The same for what `new`, `make` and `&T{}` give.
pub(crate) const IMPLICIT_MOST_BYTES: u64 = 64 << 10;

/// How much of the frame a slice of unknown size may use.
pub(crate) const SMALL_ARRAY_BYTES: u64 = 32;

/// A Go value. Which form it takes follows from its type: see `Repr::scalars`.
#[derive(Clone, Debug)]
pub(crate) enum Val {
    Scalars(Scalars),
    /// Memory that holds the value now. It may be a variable's, so [`Lowerer::detach`] it before any assignment.
    At(ValueId),
}

impl Val {
    pub(crate) fn one(value: ValueId) -> Self {
        Val::Scalars(smallvec![value])
    }

    pub(crate) fn of(values: &[ValueId]) -> Self {
        Val::Scalars(values.into())
    }

    #[track_caller]
    pub(crate) fn scalars(&self) -> &[ValueId] {
        if let Val::Scalars(scalars) = self { scalars } else { unreachable!("the value is in memory") }
    }

    #[track_caller]
    pub(crate) fn scalar(&self) -> ValueId {
        self.scalars()[0]
    }
}

/// A function under construction. `S` is whatever its maker needs besides.
pub(crate) struct Lowerer<'a, S = ()> {
    pub cx: &'a Context<'a>,
    pub b: Builder,
    pub s: S,
}

impl<S> Emit for Lowerer<'_, S> {
    fn builder(&mut self) -> &mut Builder {
        &mut self.b
    }
}

impl<S> Lowerer<'_, S> {
    pub(crate) fn load(&mut self, ty: Type, address: ValueId) -> Val {
        match self.cx.repr(ty).scalars() {
            Some(parts) => Val::Scalars(self.load_parts(parts, address)),
            None => Val::At(address),
        }
    }

    fn load_parts(&mut self, parts: &[Part], address: ValueId) -> Scalars {
        parts.iter().map(|part| self.b.load(part.ty, address, part.offset.into())).collect()
    }

    pub(crate) fn store(&mut self, ty: Type, address: ValueId, value: &Val) {
        let repr = self.cx.repr(ty);
        match value {
            Val::At(from) => self.b.copy(address, *from, repr.layout()),
            Val::Scalars(scalars) => {
                let parts = repr.param.parts.as_deref().unwrap_or_default().iter().zip(scalars);
                // Pointers go last and together, so that one write barrier serves them all.
                for pointers in [false, true] {
                    for (part, &scalar) in parts.clone().filter(|(part, _)| (part.ty == Ty::Ptr) == pointers) {
                        self.b.store(address, part.offset.into(), scalar);
                    }
                }
            }
        }
    }

    /// Stores into memory that is zero now.
    pub(crate) fn store_fresh(&mut self, ty: Type, address: ValueId, value: &Val) {
        if !matches!(value, Val::Scalars(scalars) if scalars.iter().all(|&scalar| self.b.known(scalar) == Some(0))) {
            self.store(ty, address, value);
        }
    }

    /// A pointer or a slice, whose address becomes the kind of word that `ty` has. It may have been the other kind if
    /// it was made from a pointer of another type: only some are numbers to the collector.
    pub(crate) fn retyped(&mut self, ty: Type, mut value: Val) -> Val {
        if let (Val::Scalars(scalars), Some([first, ..])) = (&mut value, self.cx.repr(ty).scalars()) {
            scalars[0] = match (self.b.ty(scalars[0]), first.ty) {
                (Ty::Ptr, Ty::I64) => self.b.pointer_to_int(scalars[0]),
                (Ty::I64, Ty::Ptr) => self.b.with_memory(Op::IntToPtr, Ty::Ptr, &[scalars[0]], 0, Aux::None),
                _ => scalars[0],
            };
        }
        value
    }

    pub(crate) fn zero_value(&mut self, ty: Type) -> Val {
        match self.cx.repr(ty).scalars() {
            Some(parts) => Val::Scalars(parts.iter().map(|part| self.b.constant(part.ty, 0)).collect()),
            None => Val::At(self.zeroed_temp(ty)),
        }
    }

    pub(crate) fn string(&mut self, bytes: &[u8]) -> Val {
        let pointer = if bytes.is_empty() { self.b.nil() } else { self.b.address(string_symbol(bytes)) };
        Val::of(&[pointer, self.b.int(bytes.len() as i64)])
    }

    /// The part of a struct or array that lies at `offset`.
    pub(crate) fn project(&mut self, whole: Type, value: &Val, part: Type, offset: u64) -> Val {
        match value {
            Val::Scalars(scalars) => Val::of(&scalars[self.scalar_range(whole, part, offset)]),
            Val::At(address) => {
                let address = self.b.offset(*address, offset);
                self.load(part, address)
            }
        }
    }

    /// Which of the scalars of `whole` belong to the part at `offset`.
    pub(crate) fn scalar_range(&self, whole: Type, part: Type, offset: u64) -> std::ops::Range<usize> {
        let parts = self.cx.repr(whole).scalars().unwrap_or_default();
        let before = |end: u64| parts.partition_point(|part| u64::from(part.offset) < end);
        before(offset)..before(offset + self.cx.size(part))
    }

    /// Memory in the frame that the caller fills at once, unless `zeroed`.
    pub(crate) fn frame_memory(&mut self, ty: Type, name: &'static str, zeroed: bool) -> ValueId {
        let layout = self.cx.repr(ty).layout();
        if layout.size == 0 || layout.size > FRAME_MOST_BYTES {
            return self.allocate(ty, false);
        }
        let slot = self.b.slot(layout, SlotKind::Local, name);
        let address = self.b.define_slot(slot);
        if zeroed {
            self.b.zero(address, layout);
        }
        address
    }

    pub(crate) fn zeroed_temp(&mut self, ty: Type) -> ValueId {
        self.frame_memory(ty, "", true)
    }

    fn temp_holding(&mut self, ty: Type, value: &Val) -> ValueId {
        let address = self.frame_memory(ty, "", false);
        self.store(ty, address, value);
        address
    }

    /// An address at which the value can be read.
    pub(crate) fn spill(&mut self, ty: Type, value: &Val) -> ValueId {
        if let Val::At(address) = value { *address } else { self.temp_holding(ty, value) }
    }

    /// The same value, safe from later assignments.
    pub(crate) fn detach(&mut self, ty: Type, value: Val) -> Val {
        if let Val::At(_) = value { Val::At(self.temp_holding(ty, &value)) } else { value }
    }

    /// A new zero variable, which escape analysis puts on the stack or the heap.
    pub(crate) fn allocate(&mut self, ty: Type, implicit: bool) -> ValueId {
        let repr = self.cx.repr(ty);
        if repr.layout().size == 0 {
            return self.b.address(Symbol::variable(names::ZERO_BASE));
        }
        self.alloc(Allocation { layout: repr.layout(), on_heap: OnHeap::New(repr.shape), implicit }, &[])
    }

    /// A buffer for the runtime to build a small result in, or nil if that result outlives the frame.
    fn scratch(&mut self, layout: Intern<Layout>, zeroed: bool) -> ValueId {
        self.alloc(Allocation { layout, on_heap: OnHeap::Scratch { zeroed }, implicit: true }, &[])
    }

    fn scratch_bytes(&mut self, size: u64) -> ValueId {
        self.scratch(Intern::new(Layout::scalar(size, 8)), false)
    }

    fn alloc(&mut self, allocation: Allocation, contents: &[ValueId]) -> ValueId {
        let made = self.b.with_memory(Op::Alloc, Ty::Mem, contents, 0, Aux::Allocation(Intern::new(allocation)));
        self.b.pick(made, 0, Ty::Ptr)
    }

    pub(crate) fn descriptor(&mut self, ty: Type) -> ValueId {
        self.b.word(self.cx.repr(ty).descriptor)
    }

    fn shape(&mut self, ty: Type) -> ValueId {
        self.b.word(self.cx.repr(ty).shape)
    }

    pub(crate) fn func_value(&mut self, code: Symbol) -> ValueId {
        self.b.address(crate::model::func_value(code))
    }
}
