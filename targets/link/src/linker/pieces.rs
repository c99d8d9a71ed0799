//! Cuts the output into runs of symbols, so that any number of threads can copy and relocate them.

use std::sync::{Mutex, PoisonError};

use super::relocate::Relocator;
use super::symbols::Sym;
use crate::Error;

const SYMBOLS_IN_A_PIECE: usize = 1024;

struct Piece<'a> {
    symbols: &'a [Sym],
    address: u64,
    out: &'a mut [u8],
}

pub(super) struct Pieces<'a> {
    left: Mutex<Vec<Piece<'a>>>,
    /// Each with its piece's address, so that the same one is reported whatever the threads do.
    errors: Mutex<Vec<(u64, Error)>>,
}

impl<'a> Pieces<'a> {
    /// `sections` are in order of address, and `memory` starts at the base address.
    pub(super) fn cut(sections: &'a [Vec<Sym>], mut memory: &'a mut [u8], relocator: &Relocator) -> Self {
        let mut left = Vec::new();
        for symbols in sections.iter().flat_map(|members| members.chunks(SYMBOLS_IN_A_PIECE)).rev() {
            let address = relocator.addresses.of(symbols[0]);
            let (before, out) = memory.split_at_mut((address - relocator.arch.base_address) as usize);
            left.push(Piece { symbols, address, out });
            memory = before;
        }
        Self { left: left.into(), errors: Mutex::default() }
    }

    /// Returns when no piece is left to start.
    pub(super) fn fill(&self, relocator: &Relocator) {
        let next = || self.left.lock().unwrap_or_else(PoisonError::into_inner).pop();
        while let Some(Piece { symbols, address: start, out }) = next() {
            let write = |&sym: &Sym| {
                let (address, size) = (relocator.addresses.of(sym), relocator.symbols.extent(sym).0);
                relocator.write(
                    relocator.symbols.view(sym),
                    address,
                    &mut out[(address - start) as usize..][..size as usize],
                )
            };
            if let Err(error) = symbols.iter().try_for_each(write) {
                self.errors.lock().unwrap_or_else(PoisonError::into_inner).push((start, error));
            }
        }
    }

    pub(super) fn finish(self) -> Result<(), Error> {
        let errors = self.errors.into_inner().unwrap_or_else(PoisonError::into_inner);
        errors.into_iter().min_by_key(|error| error.0).map_or(Ok(()), |error| Err(error.1))
    }
}
