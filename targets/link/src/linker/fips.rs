//! The checksum that Go's cryptographic module verifies when `GODEBUG=fips140` turns it on.
//!
//! It covers the module's code and read-only data. Its variables are left out, since some are initialized before
//! the check runs.

use std::ops::Range;

use sha2::{Digest, Sha256};

use super::Library;
use crate::order::Order;

pub(super) fn is_in_module(library: &Library) -> bool {
    library.path.strip_prefix("crypto/internal/fips140").is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
}

/// The content of the module's record, which stands at `address`. `memory` is the program's, from `base` on.
pub(super) fn record(address: u64, covered: [Range<u64>; 2], memory: &[u8], base: u64, order: Order) -> Vec<u8> {
    let [code, constants] = covered;
    let ranges = [code, constants, base..base, base..base];
    // An HMAC whose key is all zeros.
    let mut inner = Sha256::new().chain_update([0x36; 64]).chain_update("go fips object v1\n");
    for Range { start, end } in &ranges {
        inner.update((end - start).to_be_bytes());
        inner.update(&memory[(start - base) as usize..(end - base) as usize]);
    }
    let sum = Sha256::new().chain_update([0x5c; 64]).chain_update(inner.finalize()).finalize();
    let bounds = ranges.into_iter().flat_map(|range| [range.start, range.end]);
    [b"\xff Go fipsinfo \xff\0", &sum[..], &order.longs([address].into_iter().chain(bounds))].concat()
}
