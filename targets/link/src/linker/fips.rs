//! The checksum that Go's cryptographic module verifies when `GODEBUG=fips140` turns it on.
//!
//! It covers the module's code and read-only data. Its variables are left out, since some are initialized before
//! the check runs.

use std::ops::Range;

use sha2::{Digest, Sha256};

use super::Program;
use super::layout::{Bin, Layout};
use super::symbols::Sym;
use crate::piece::Area;

/// Where the record holds its own address, and the bounds of what is covered.
pub(super) const ADDRESSES: Range<u64> = 48..120;

/// The last checksum, with what it covers in the file.
#[derive(Default)]
pub(super) struct Seal(Option<([Range<usize>; 4], Vec<u8>)>);

impl Seal {
    /// The content of the module's `record`, and its place in `file`, of which only some bytes have `changed`.
    pub(super) fn record(
        &mut self,
        program: Program,
        layout: &Layout,
        record: Sym,
        file: &[u8],
        changed: &[Range<usize>],
    ) -> (usize, Vec<u8>) {
        let arch = &program.platform.arch;
        let in_file = |address: u64| (address - arch.base_address) as usize;
        let [code, constants] = [Bin::Text, Bin::ReadOnly].map(|bin| {
            let end = layout.section(bin.section()).end;
            let own = layout.members(bin).rev().take_while(|&sym| program.symbols.piece(sym).is_in(Area::Sealed));
            in_file(own.last().map_or(end, |sym| layout.address(sym)))..in_file(end)
        });
        let covered = [code, constants, 0..0, 0..0];
        let is_touched = |own: &Range<usize>| changed.iter().any(|it| it.start < own.end && own.start < it.end);
        self.0.take_if(|(old, _)| *old != covered || covered.iter().any(is_touched));
        let (_, sum) = self.0.get_or_insert_with(|| (covered.clone(), checksum(&covered, file)));
        let bounds = covered.into_iter().flat_map(|it| [it.start, it.end]).map(|at| at as u64 + arch.base_address);
        let addresses = arch.order.longs([layout.address(record)].into_iter().chain(bounds));
        (in_file(layout.address(record)), [b"\xff Go fipsinfo \xff\0", &sum[..], &addresses].concat())
    }
}

/// An HMAC whose key is all zeros.
fn checksum(covered: &[Range<usize>], file: &[u8]) -> Vec<u8> {
    let mut inner = Sha256::new().chain_update([0x36; 64]).chain_update("go fips object v1\n");
    for range in covered {
        inner.update((range.len() as u64).to_be_bytes());
        inner.update(&file[range.clone()]);
    }
    Sha256::new().chain_update([0x5c; 64]).chain_update(inner.finalize()).finalize().to_vec()
}
