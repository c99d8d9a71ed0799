//! Allocations, before escape analysis puts each on the stack or the heap.

use internment::Intern;

use crate::{Layout, Symbol};

#[derive(Clone, PartialEq, Eq, Hash, Debug)]
pub struct Allocation {
    pub layout: Intern<Layout>,
    pub on_heap: OnHeap,
    /// Made by `new`, `&T{}`, `make` or a conversion rather than declared. Go keeps those on the stack
    /// only up to 64 KiB, and declared variables up to 128 KiB.
    pub implicit: bool,
}

/// What an [`Alloc`](crate::Op::Alloc) becomes if its object outlives the frame.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub enum OnHeap {
    /// `runtime.newobject(descriptor)`, or an allocator for its size. On the stack: a zeroed slot.
    New(Symbol),
    /// `runtime.makeslice(elem, count, count)`, which needs no descriptor for each length. On the stack: the same.
    Array { elem: Symbol, count: u64 },
    /// A call of this function (`runtime.convT64` and its kin) on the operation's arguments, which returns
    /// the pointer. On the stack: a slot holding the arguments, each at the next word.
    Boxed(Symbol),
    /// Nil: the runtime function that is given this scratch buffer then allocates for itself.
    /// On the stack: a slot, zeroed only if `zeroed`.
    Scratch { zeroed: bool },
}
