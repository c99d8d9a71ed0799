//! Notes for the race detector. The optimizer makes calls of those that it needs.

use ingot_ssa::{Aux, Op, Ty, ValueId, Watch};

use super::Builder;

impl Builder {
    /// At the start of a function. Only after [`Watch::Enter`] are its own accesses noted.
    pub(crate) fn start_watching(&mut self, entry: Option<Watch>) {
        self.entry = entry;
        if let Some(entry) = entry {
            let (nowhere, nothing) = (self.nil(), self.int(0));
            self.with_memory(Op::Watch, Ty::Mem, &[nowhere, nothing], entry as i64, Aux::None);
        }
    }

    pub(crate) fn is_watched(&self) -> bool {
        self.entry == Some(Watch::Enter)
    }

    /// An access to `count` items of `size` bytes.
    pub(crate) fn watch(&mut self, access: Watch, address: ValueId, count: ValueId, size: u64) {
        if self.is_watched() && size > 0 {
            let bytes = self.scale(count, size);
            self.with_memory(Op::Watch, Ty::Mem, &[address, bytes], access as i64, Aux::None);
        }
    }
}
