//! Scratch memory for one run of a pass.
//!
//! The clean-up passes run some twenty times on every function, and each wants a few tables as long as the
//! function. They come from an arena that the thread keeps, so a run costs the allocator nothing.

use std::cell::Cell;

use bumpalo::Bump;

/// A thread keeps no more than this, so that one huge function leaves nothing behind.
const KEPT_MOST_BYTES: usize = 4 << 20;

thread_local! {
    static IDLE: Cell<Option<Bump>> = const { Cell::new(None) };
}

/// Lends `pass` an empty arena. Nothing in it outlives the call, and nothing in it is dropped.
pub(crate) fn with_scratch<T>(pass: impl FnOnce(&Bump) -> T) -> T {
    let mut arena = IDLE.take().unwrap_or_default();
    let result = pass(&arena);
    if arena.allocated_bytes() <= KEPT_MOST_BYTES {
        arena.reset();
        IDLE.set(Some(arena));
    }
    result
}
