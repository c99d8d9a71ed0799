//! The counters that tell the fuzzer which branches an input has taken.
//!
//! All share one table, in which a digest gives each arm its place. Arms that meet there only guide it a little less.

use ingot_abi::names::linker;
use ingot_ssa::{BlockId, Op, Symbol, Ty};

use super::Builder;

/// The size of the table, which the program must define.
#[doc(hidden)]
pub const FUZZ_COUNTERS: u64 = 1 << 16;

impl Builder {
    /// Puts a counter on each edge that leaves a block which has just ended.
    pub(super) fn count_arms(&mut self, from: BlockId, arms: &[BlockId]) {
        let mix = |digest: u64, byte: u8| (digest ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3);
        let function = self.func.symbol.name().bytes().fold(0, mix) >> 24;
        for &arm in arms {
            let counting = self.block();
            self.func.add_edge(from, counting);
            self.enter(counting);
            let table = self.address(Symbol::variable(linker::FUZZ_COUNTERS[0]));
            let place = (function + u64::from(counting.0)) % FUZZ_COUNTERS;
            // It never comes back to zero.
            let count = self.load(Ty::I8, table, place);
            let count = self.binary_imm(Op::And, count, 0x7f);
            let count = self.binary_imm(Op::Add, count, 1);
            self.store(table, place, count);
            self.jump(arm);
        }
    }
}
