//! Slices: cutting, making, growing, copying and clearing them.

use ingot_ssa::{BoundsKind, Likely, Op, Ty, ValueId};
use ingot_types::Type;
use smallvec::smallvec;

use super::{IMPLICIT_MOST_BYTES, Lowerer, Val};
use crate::emit::{Emit, Runtime};

/// How much of the frame a `make` of unknown size may use.
const SMALL_ARRAY_BYTES: u64 = 32;

/// The bounds that a slice expression gives, each an `I64` and whether it was signed.
pub(crate) struct SliceBounds {
    pub low: Option<(ValueId, bool)>,
    pub high: Option<(ValueId, bool)>,
    pub max: Option<(ValueId, bool)>,
}

impl<S> Lowerer<'_, S> {
    /// Cuts `whole`: a pointer and a length, and a capacity unless it is a string. `fixed` says that it is no slice.
    pub fn cut(&mut self, whole: &[ValueId], elem_size: u64, fixed: bool, bounds: SliceBounds) -> Val {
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
        let offset = b.scale(low, elem_size);
        let offset = b.binary(Op::And, offset, any_room);
        Val::of(&[b.binary(Op::AddPtr, pointer, offset), new_len, room][..whole.len()])
    }

    pub fn make_slice(&mut self, elem: Type, len: ValueId, cap: ValueId) -> Val {
        let fits = |&cap: &i64| cap >= 0 && (cap as u64).saturating_mul(self.cx.size(elem)) <= IMPLICIT_MOST_BYTES;
        let Some(known_cap) = self.b.known(cap).filter(fits) else {
            return Val::of(&[self.make_array(elem, len, cap), len, cap]);
        };
        if len != cap {
            self.check_not_negative(len, Runtime::PanicMakeSliceLen);
            let within = self.b.compare(Op::SLe, len, cap);
            self.b.check(within, Runtime::PanicMakeSliceCap);
        }
        Val::of(&[self.allocate(Type::array(known_cap as u64, elem), true), len, cap])
    }

    /// The array behind a slice whose size is not known. A small one that does not outlive the frame is put there.
    fn make_array(&mut self, elem: Type, len: ValueId, cap: ValueId) -> ValueId {
        let on_heap = |this: &mut Self| {
            let shape = this.shape(elem);
            this.b.runtime(Runtime::MakeSlice, &[shape, len, cap])[0]
        };
        let room = SMALL_ARRAY_BYTES.checked_div(self.cx.size(elem)).unwrap_or(0);
        if room == 0 || self.b.known(cap).is_some() {
            return on_heap(self);
        }
        let buffer = self.scratch(self.cx.repr(Type::array(room, elem)).layout(), true);
        let (exists, small) = (self.b.compare_imm(Op::Ne, buffer, 0), self.b.compare_imm(Op::ULe, cap, room as i64));
        let mut usable = self.b.binary(Op::And, exists, small);
        if len != cap {
            let within = self.b.compare(Op::ULe, len, cap);
            usable = self.b.binary(Op::And, usable, within);
        }
        self.choose_one(usable, Likely::Unknown, |_| buffer, on_heap)
    }

    pub fn check_not_negative(&mut self, value: ValueId, panic: Runtime) {
        if self.b.known(value).is_none_or(|value| value < 0) {
            let zero = self.b.constant(self.b.ty(value), 0);
            let ok = self.b.compare(Op::SLe, zero, value);
            self.b.check(ok, panic);
        }
    }

    /// The slice with `count` more elements, whose content is undefined, and the index of the first.
    fn extend(
        &mut self,
        elem: Type,
        slice: &Val,
        count: ValueId,
        on_growth: impl FnOnce(&mut Self, &[ValueId]),
    ) -> (Val, ValueId) {
        let [pointer, len, cap] = slice.scalars()[..] else { unreachable!("a slice has three words") };
        let new_len = self.b.binary(Op::Add, len, count);
        let full = self.b.compare(Op::ULt, cap, new_len);
        let grow = |this: &mut Self| {
            let has_pointers = this.cx.repr(elem).layout().has_pointers();
            let args = [pointer, new_len, cap, count, this.shape(elem)];
            let grown = this.b.runtime(if has_pointers { Runtime::GrowSlice } else { Runtime::GrowScalars }, &args);
            on_growth(this, &grown);
            grown
        };
        let longer = self.choose(full, Likely::Second, grow, |_| smallvec![pointer, new_len, cap]);
        // Worked out again, so that the old length need not be kept across the call.
        let start = self.b.binary(Op::Sub, longer[1], count);
        (Val::Scalars(longer), start)
    }

    pub fn append(&mut self, elem: Type, slice: &Val, values: &[Val]) -> Val {
        if values.is_empty() {
            return slice.clone();
        }
        let count = self.b.int(values.len() as i64);
        let (longer, start) = self.extend(elem, slice, count, |_, _| {});
        self.store_elements(elem, longer.scalar(), start, values);
        longer
    }

    /// Appends to the slice at `address`. Its pointer, which needs a write barrier, is stored only if it grows.
    pub fn append_at(&mut self, elem: Type, address: ValueId, values: &[Val]) {
        let (slice, count) = (self.load(Type::slice(elem), address), self.b.int(values.len() as i64));
        let (longer, start) = self.extend(elem, &slice, count, |this, grown| {
            this.b.store(address, 16, grown[2]);
            this.b.store(address, 0, grown[0]);
        });
        self.b.store(address, 8, longer.scalars()[1]);
        self.store_elements(elem, longer.scalar(), start, values);
    }

    fn store_elements(&mut self, elem: Type, base: ValueId, start: ValueId, values: &[Val]) {
        let size = self.cx.size(elem);
        let first = self.b.element(base, start, size);
        for (index, value) in (0..).zip(values) {
            let address = self.b.offset(first, index * size);
            self.store(elem, address, value);
        }
    }

    /// Appends `count` elements from an address, or zeros.
    pub fn append_many(&mut self, elem: Type, slice: &Val, from: Option<ValueId>, count: ValueId) -> Val {
        let (longer, start) = self.extend(elem, slice, count, |_, _| {});
        // The address of no elements may lie past the end.
        let any = self.b.compare_imm(Op::Ne, count, 0);
        self.when(any, Likely::First, |this| {
            let to = this.b.element(longer.scalar(), start, this.cx.size(elem));
            match from {
                Some(from) => this.copy_elements(elem, to, from, count),
                None => this.clear_elements(elem, to, count),
            }
        });
        longer
    }

    /// Go's `copy`. Both start with a pointer and a length.
    pub fn copy_slice(&mut self, elem: Type, to: &Val, from: &Val) -> ValueId {
        let lens = [to, from].map(|side| Val::one(side.scalars()[1]));
        let count = self.extreme(Type::INT, false, &lens[0], &lens[1]).scalar();
        self.copy_elements(elem, to.scalar(), from.scalar(), count);
        count
    }

    /// The two runs may overlap.
    pub fn copy_elements(&mut self, elem: Type, to: ValueId, from: ValueId, count: ValueId) {
        if self.cx.repr(elem).layout().has_pointers() {
            let shape = self.shape(elem);
            self.b.runtime(Runtime::CopyPointers, &[shape, to, count, from, count]);
        } else {
            let size = self.b.scale(count, self.cx.size(elem));
            self.b.runtime(Runtime::MoveScalars, &[to, from, size]);
        }
    }

    /// `count` is not zero.
    fn clear_elements(&mut self, elem: Type, address: ValueId, count: ValueId) {
        let layout = self.cx.repr(elem).layout();
        let size = self.b.scale(count, layout.size);
        self.b.runtime(
            if layout.has_pointers() { Runtime::ClearPointers } else { Runtime::ClearScalars },
            &[address, size],
        );
    }

    pub fn clear_slice(&mut self, elem: Type, pointer: ValueId, len: ValueId) {
        let any = self.b.compare_imm(Op::Ne, len, 0);
        self.when(any, Likely::First, |this| this.clear_elements(elem, pointer, len));
    }

    /// The checks of `unsafe.Slice` and `unsafe.String`: the elements must fit between the pointer and the end of memory.
    pub fn check_unsafe_extent(&mut self, pointer: ValueId, len: ValueId, elem_size: u64, panics: [Runtime; 2]) {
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
