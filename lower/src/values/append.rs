//! `append`, and the buffers in the frame that a slice may grow into first.

use ingot_abi::Runtime;
use ingot_abi::layout::SliceHeader;
use ingot_ssa::{Likely, Op, ValueId, Watch};
use ingot_types::Type;
use smallvec::smallvec;

use super::{Lowerer, Place, SMALL_ARRAY_BYTES, Val};
use crate::emit::{Builder, Emit, Scalars};

/// Room in the frame for the first elements of one variable's slice.
#[derive(Clone, Copy)]
pub(crate) struct Buffer {
    /// Nil if escape analysis rules it out.
    pub address: ValueId,
    /// In elements.
    room: u64,
    /// The program can see the capacity, so it must stay the same when the slice moves to the heap.
    shows_capacity: bool,
}

/// What is appended.
#[derive(Clone, Copy)]
pub(crate) enum Added<'a> {
    Values(&'a [Val]),
    /// An address and a count.
    Copies(ValueId, ValueId),
    Zeros(ValueId),
}

/// What else is known of the slice that is appended to.
#[derive(Clone, Copy)]
pub(crate) enum Growth {
    Plain,
    /// It lives at this address, which no element overlaps, and is updated there. Its pointer needs a write barrier,
    /// so is stored only if it grows.
    InPlace(ValueId),
    Buffered(Buffer),
}

impl<S> Lowerer<'_, S> {
    pub(crate) fn append(&mut self, elem: Type, slice: &Val, added: Added, growth: Growth) -> Val {
        let count = match added {
            Added::Values([]) => return slice.clone(),
            Added::Values(values) => self.b.int(values.len() as i64),
            Added::Copies(_, count) | Added::Zeros(count) => count,
        };
        let [pointer, len, cap] = slice.scalars()[..] else { unreachable!("a slice has three words") };
        let known_len = self.b.known(len).zip(self.b.known(count)).and_then(|(len, count)| len.checked_add(count));
        let new_len = match known_len {
            Some(new_len) => self.b.int(new_len),
            None => self.b.binary(Op::Add, len, count),
        };
        let full = self.b.compare(Op::ULt, cap, new_len);
        let grow = |this: &mut Self| this.grow(elem, [pointer, new_len, cap, count], growth);
        let mut longer = self.choose(full, Likely::Second, grow, |_| smallvec![pointer, new_len, cap]);
        if known_len.is_some() {
            longer[1] = new_len;
        }
        // Worked out again, so that the old length need not be kept across the call.
        let start = self.b.binary(Op::Sub, longer[1], count);
        self.write_added(elem, longer[0], start, added);
        if let Growth::InPlace(address) = growth {
            self.watch(Watch::Write, Type::INT, address);
            self.b.store(address, SliceHeader::LEN.offset, longer[1]);
        }
        Val::Scalars(longer)
    }

    /// `request` is the old pointer, the new length, the old capacity and the number of elements added.
    fn grow(&mut self, elem: Type, request: [ValueId; 4], growth: Growth) -> Scalars {
        let [_, new_len, cap, count] = request;
        let has_pointers = self.cx.repr(elem).layout().has_pointers();
        let args = [&request[..], &[self.shape(elem)]].concat();
        let on_heap =
            |b: &mut Builder| b.runtime(if has_pointers { Runtime::GrowSlice } else { Runtime::GrowScalars }, &args);
        let b = &mut self.b;
        let buffer = match growth {
            Growth::Plain => return on_heap(b),
            Growth::InPlace(address) => {
                let grown = on_heap(b);
                b.store(address, SliceHeader::CAP.offset, grown[2]);
                b.store(address, SliceHeader::POINTER.offset, grown[0]);
                return grown;
            }
            Growth::Buffered(buffer) => buffer,
        };
        let exists = b.compare_imm(Op::Ne, buffer.address, 0);
        let (hidden, room) = (b.unary(Op::Hide, buffer.address), b.int(buffer.room as i64));
        if buffer.shows_capacity {
            let function = if has_pointers { Runtime::GrowSliceInBuffer } else { Runtime::GrowScalarsInBuffer };
            let in_buffer = |b: &mut Builder| b.runtime(function, &[&args[..], &[hidden, room]].concat());
            return b.choose(exists, Likely::Unknown, in_buffer, on_heap);
        }
        let (is_first, fits) = (b.compare_imm(Op::Eq, cap, 0), b.compare(Op::ULe, count, room));
        let usable = [is_first, fits].into_iter().fold(exists, |all, test| b.binary(Op::And, all, test));
        b.choose(usable, Likely::Unknown, |_| smallvec![hidden, new_len, room], on_heap)
    }

    fn write_added(&mut self, elem: Type, base: ValueId, start: ValueId, added: Added) {
        let size = self.cx.size(elem);
        let (from, count) = match added {
            Added::Values(values) => {
                let first = self.b.element(base, start, size);
                for (index, value) in (0..).zip(values) {
                    let address = self.b.offset(first, index * size);
                    self.write(elem, &Place::Memory(address), value);
                }
                return;
            }
            Added::Copies(from, count) => (Some(from), count),
            Added::Zeros(count) => (None, count),
        };
        // The address of no elements may lie past the end.
        let any = self.b.compare_imm(Op::Ne, count, 0);
        self.when(any, Likely::First, |this| {
            let to = this.b.element(base, start, size);
            match from {
                Some(from) => this.copy_elements(elem, to, from, count),
                None => this.clear_elements(elem, to, count),
            }
        });
    }

    /// An element has a size, of at most [`SMALL_ARRAY_BYTES`].
    pub(crate) fn buffer(&mut self, elem: Type, shows_capacity: bool) -> Buffer {
        let room = SMALL_ARRAY_BYTES / self.cx.size(elem);
        Buffer { address: self.scratch(self.cx.repr(Type::array(room, elem)).layout(), false), room, shows_capacity }
    }

    /// The slice, or a copy of it on the heap if it lies in the buffer.
    pub(crate) fn leave_buffer(&mut self, elem: Type, slice: &Val, buffer: Buffer) -> Val {
        let (layout, b) = (self.cx.repr(elem).layout(), &mut self.b);
        let [pointer, start] = [slice.scalar(), buffer.address].map(|pointer| b.pointer_to_int(pointer));
        let offset = b.binary(Op::Sub, pointer, start);
        let is_inside = b.compare_imm(Op::ULt, offset, (buffer.room * layout.size) as i64);
        let exists = b.compare_imm(Op::Ne, buffer.address, 0);
        let must_move = b.binary(Op::And, exists, is_inside);
        let copy = |this: &mut Self| {
            let described = if layout.has_pointers() { this.shape(elem) } else { this.b.int(layout.size as i64) };
            let (function, words) = match (layout.has_pointers(), buffer.shows_capacity) {
                (true, true) => (Runtime::MoveSlice, 3),
                (true, false) => (Runtime::MoveSliceAnyCapacity, 2),
                (false, true) => (Runtime::MoveScalarSlice, 3),
                (false, false) => (Runtime::MoveScalarSliceAnyCapacity, 2),
            };
            this.b.runtime(function, &[&[described], &slice.scalars()[..words]].concat())
        };
        Val::Scalars(self.choose(must_move, Likely::Unknown, copy, |_| slice.scalars().into()))
    }
}
