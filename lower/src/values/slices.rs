//! Slices: cutting, making, copying and clearing them.

use ingot_abi::Runtime;
use ingot_abi::names;
use ingot_ssa::{Allocation, BoundsKind, Likely, OnHeap, Op, Pos, Symbol, Ty, ValueId, Watch};
use ingot_types::Type;

use super::{IMPLICIT_MOST_BYTES, Lowerer, SMALL_ARRAY_BYTES, Val};
use crate::emit::Emit;

/// The bounds that a slice expression gives, each an `I64` and whether it was signed.
pub(crate) struct SliceBounds {
    pub low: Option<(ValueId, bool)>,
    pub high: Option<(ValueId, bool)>,
    pub max: Option<(ValueId, bool)>,
}

impl<S> Lowerer<'_, S> {
    /// Cuts `whole`: a pointer and a length, and a capacity unless it is a string. `fixed` says that it is no slice.
    pub(crate) fn cut(&mut self, whole: &[ValueId], elem_size: u64, fixed: bool, bounds: SliceBounds) -> Val {
        let b = &mut self.b;
        b.note_length(whole);
        let (pointer, len, limit) = (whole[0], whole[1], whole[whole.len() - 1]);
        let high = bounds.high.map_or(len, |high| high.0);
        let max = bounds.max.map_or(limit, |max| max.0);
        let mut check = |bound: Option<(ValueId, bool)>, kind, limit| {
            if let Some((bound, signed)) = bound {
                b.check_bounds(kind, signed, bound, limit);
            }
        };
        if bounds.max.is_some() {
            check(bounds.max, if fixed { BoundsKind::MaxAboveLen } else { BoundsKind::MaxAboveCap }, limit);
            check(bounds.high, BoundsKind::HighAboveMax, max);
            check(bounds.low, BoundsKind::LowAboveHigh3, high);
        } else {
            check(bounds.high, if fixed { BoundsKind::HighAboveLen } else { BoundsKind::HighAboveCap }, limit);
            check(bounds.low, BoundsKind::LowAboveHigh, high);
        }
        let Some((low, _)) = bounds.low.filter(|low| b.known(low.0) != Some(0)) else {
            return Val::of(&[pointer, high, max][..whole.len()]);
        };
        let new_len = b.binary(Op::Sub, high, low);
        let room = if whole.len() == 3 { b.binary(Op::Sub, max, low) } else { new_len };
        // With no room left the pointer stays put, since past the end it would keep the next object alive.
        let negated = b.unary(Op::Neg, room);
        let any_room = b.shift(Op::SShrBounded, negated, 63);
        // A constant is scaled for nothing; any other index last, since an address can often do that.
        let (before, after) = if b.known(low).is_some() { (elem_size, 1) } else { (1, elem_size) };
        let offset = b.scale(low, before);
        let offset = b.binary(Op::And, offset, any_room);
        let offset = b.scale(offset, after);
        Val::of(&[b.binary(Op::AddPtr, pointer, offset), new_len, room][..whole.len()])
    }

    /// The constant that `count` is, if that many elements fit in a frame.
    fn small_count(&self, elem: Type, count: ValueId) -> Option<u64> {
        let count = u64::try_from(self.b.known(count)?).ok()?;
        (count.saturating_mul(self.cx.size(elem)) <= IMPLICIT_MOST_BYTES).then_some(count)
    }

    pub(crate) fn make_slice(&mut self, elem: Type, len: ValueId, cap: ValueId) -> Val {
        let Some(count) = self.small_count(elem, cap) else {
            let on_heap = |this: &mut Self| {
                let shape = this.shape(elem);
                this.b.runtime(Runtime::MakeSlice, &[shape, len, cap])[0]
            };
            return Val::of(&[self.make_array(elem, len, cap, |_, _| {}, on_heap), len, cap]);
        };
        if len != cap {
            self.check_not_negative(len, Runtime::PanicMakeSliceLen);
            let within = self.b.compare(Op::SLe, len, cap);
            self.b.check(within, Runtime::PanicMakeSliceCap);
        }
        let layout = self.cx.repr(Type::array(count, elem)).layout();
        let on_heap = OnHeap::Array { elem: self.cx.repr(elem).shape, count };
        let array = match layout.size {
            0 => self.b.address(Symbol::variable(names::ZERO_BASE)),
            _ => self.alloc(Allocation { layout, on_heap, implicit: true }, &[]),
        };
        Val::of(&[array, len, cap])
    }

    /// The array behind a slice. A small one that does not outlive the frame is put there, zeroed, and given to `fill`.
    fn make_array(
        &mut self,
        elem: Type,
        len: ValueId,
        cap: ValueId,
        fill: impl FnOnce(&mut Self, ValueId),
        on_heap: impl FnOnce(&mut Self) -> ValueId,
    ) -> ValueId {
        let room = match self.b.known(cap) {
            Some(_) => self.small_count(elem, cap),
            None => SMALL_ARRAY_BYTES.checked_div(self.cx.size(elem)),
        };
        let Some(room @ 1..) = room else { return on_heap(self) };
        let buffer = self.scratch(self.cx.repr(Type::array(room, elem)).layout(), true);
        let (exists, small) = (self.b.compare_imm(Op::Ne, buffer, 0), self.b.compare_imm(Op::ULe, cap, room as i64));
        let mut usable = self.b.binary(Op::And, exists, small);
        if len != cap {
            let within = self.b.compare(Op::ULe, len, cap);
            usable = self.b.binary(Op::And, usable, within);
        }
        let in_frame = |this: &mut Self| {
            fill(this, buffer);
            buffer
        };
        self.choose_one(usable, Likely::Unknown, in_frame, on_heap)
    }

    /// A `make` of elements that have a size, and a `copy` into it at `copy_pos`. On the heap, nothing is cleared twice.
    pub(crate) fn make_copy(&mut self, elem: Type, len: ValueId, from: &Val, copy_pos: Pos) -> Val {
        let (layout, make_pos) = (self.cx.repr(elem).layout(), self.b.pos);
        let fill = |this: &mut Self, buffer| {
            this.b.pos = copy_pos;
            this.copy_slice(elem, &Val::of(&[buffer, len]), from);
            this.b.pos = make_pos;
        };
        let on_heap = |this: &mut Self| {
            if layout.has_pointers() || len != from.scalars()[1] {
                let function = if layout.has_pointers() { Runtime::MakeSliceCopy } else { Runtime::MakeScalarsCopy };
                let args = [this.shape(elem), len, from.scalars()[1], from.scalar()];
                return this.b.runtime(function, &args)[0];
            }
            let b = &mut this.b;
            let args = [b.scale(len, layout.size), b.int(0), b.boolean(false)];
            let array = b.runtime(Runtime::Allocate, &args)[0];
            b.runtime(Runtime::MoveScalars, &[array, from.scalar(), args[0]]);
            array
        };
        Val::of(&[self.make_array(elem, len, len, fill, on_heap), len, len])
    }

    pub(crate) fn check_not_negative(&mut self, value: ValueId, panic: Runtime) {
        if self.b.known(value).is_none_or(|value| value < 0) {
            let zero = self.b.constant(self.b.ty(value), 0);
            let ok = self.b.compare(Op::SLe, zero, value);
            self.b.check(ok, panic);
        }
    }

    /// Go's `copy`. Both start with a pointer and a length.
    pub(crate) fn copy_slice(&mut self, elem: Type, to: &Val, from: &Val) -> ValueId {
        let lens = [to, from].map(|side| Val::one(side.scalars()[1]));
        let count = self.extreme(Type::INT, false, &lens[0], &lens[1]).scalar();
        self.copy_elements(elem, to.scalar(), from.scalar(), count);
        count
    }

    /// The two runs may overlap.
    pub(crate) fn copy_elements(&mut self, elem: Type, to: ValueId, from: ValueId, count: ValueId) {
        if self.cx.repr(elem).layout().has_pointers() {
            let shape = self.shape(elem);
            self.b.runtime(Runtime::CopyPointers, &[shape, to, count, from, count]);
        } else {
            self.b.watch(Watch::ReadRange, from, count, self.cx.size(elem));
            self.b.watch(Watch::WriteRange, to, count, self.cx.size(elem));
            let size = self.b.scale(count, self.cx.size(elem));
            self.b.runtime(Runtime::MoveScalars, &[to, from, size]);
        }
    }

    /// `count` is not zero.
    pub(super) fn clear_elements(&mut self, elem: Type, address: ValueId, count: ValueId) {
        let layout = self.cx.repr(elem).layout();
        self.b.watch(Watch::WriteRange, address, count, layout.size);
        let size = self.b.scale(count, layout.size);
        self.b.runtime(
            if layout.has_pointers() { Runtime::ClearPointers } else { Runtime::ClearScalars },
            &[address, size],
        );
    }

    pub(crate) fn clear_slice(&mut self, elem: Type, pointer: ValueId, len: ValueId) {
        let any = self.b.compare_imm(Op::Ne, len, 0);
        self.when(any, Likely::First, |this| this.clear_elements(elem, pointer, len));
    }

    /// The checks of `unsafe.Slice` and `unsafe.String`: the elements must fit between the pointer and the end of memory.
    pub(crate) fn check_unsafe_extent(&mut self, pointer: ValueId, len: ValueId, elem_size: u64, panics: [Runtime; 2]) {
        let [too_long, nil_pointer] = panics;
        self.check_not_negative(len, too_long);
        let b = &mut self.b;
        let (is_set, is_empty) = (b.compare_imm(Op::Ne, pointer, 0), b.compare_imm(Op::Eq, len, 0));
        let size = b.int(elem_size.max(1) as i64);
        let (bytes, overflows) = (b.binary(Op::Mul, len, size), b.value(Op::UMulOverflows, Ty::Bool, &[len, size]));
        let start = b.pointer_to_int(pointer);
        let room = b.unary(Op::Neg, start);
        let mut suspect = b.compare(Op::ULt, room, bytes);
        if elem_size > 1 {
            suspect = b.binary(Op::Or, suspect, overflows);
        }
        self.when(suspect, Likely::Second, |this| {
            let allowed = this.b.binary(Op::Or, is_set, is_empty);
            this.b.check(allowed, nil_pointer);
            if elem_size > 0 {
                this.b.runtime(too_long, &[]);
            }
        });
    }
}
