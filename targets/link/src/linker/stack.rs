//! Checks that no chain of functions without a stack check can overrun the room that a check leaves.

use ingot_abi::names;
use rustc_hash::FxHashMap;

use super::symbols::{Sym, Symbols};
use crate::Error;
use crate::arch::Arch;
use crate::format::{abi, aux, flag, reloc, take_varint};

/// The most stack that a function uses before the next check, and the callee on the way to it.
#[derive(Clone, Copy)]
struct Need {
    bytes: u32,
    through: Option<Sym>,
}

struct Checker<'s, 'a> {
    symbols: &'s Symbols<'a>,
    arch: Arch,
    morestack: Sym,
    needs: FxHashMap<Sym, Need>,
}

pub(super) fn check(symbols: &Symbols, functions: &[Sym], arch: Arch) -> Result<(), Error> {
    let morestack = symbols.require(names::MORE_STACK, abi::STACK)?;
    let mut checker = Checker { symbols, arch, morestack, needs: FxHashMap::default() };
    let limit = arch.no_split_limit;
    let Some(root) = functions.iter().copied().find(|&sym| checker.need(sym) > limit) else { return Ok(()) };
    let chain = std::iter::successors(Some(root), |sym| checker.needs.get(sym)?.through);
    // A chain that is a cycle has no end.
    Err(Error::NoSplitOverflow { limit, chain: chain.take(12).map(|sym| symbols.view(sym).to_string()).collect() })
}

impl Checker<'_, '_> {
    fn need(&mut self, sym: Sym) -> u32 {
        let (view, call) = (self.symbols.view(sym), self.arch.return_address);
        if sym == self.morestack {
            return 0;
        }
        // A function with a check needs only the room to call `morestack`.
        if !view.has(flag::NO_SPLIT) || !view.is_text() {
            return call;
        }
        if let Some(need) = self.needs.get(&sym) {
            return need.bytes;
        }
        // If it is met again before it is done, it recurses without bound.
        self.needs.insert(sym, Need { bytes: u32::MAX, through: None });
        let mut most = Need { bytes: 0, through: None };
        let mut table = view.first_aux(aux::PC_SP).map_or(&[][..], |table| table.data());
        let mut relocs = view.relocs().peekable();
        let (mut depth, mut end) = (-1_i32, 0_u32);
        while let (Some(change), Some(length)) = (take_varint(&mut table), take_varint(&mut table)) {
            depth = depth.wrapping_add((change >> 1) as i32 ^ -((change & 1) as i32));
            end = end.saturating_add(length.saturating_mul(self.arch.pc_quantum));
            let mut consider = |bytes: u32, through| {
                let bytes = bytes.saturating_add(depth.max(0) as u32);
                if bytes > most.bytes {
                    most = Need { bytes, through };
                }
            };
            consider(0, None);
            while let Some(reloc) = relocs.next_if(|reloc| reloc.offset < end) {
                match (reloc.kind, view.follow(reloc.target)) {
                    (kind, Some(callee)) if self.arch.calls.contains(&kind) => {
                        consider(self.need(callee).saturating_add(call), Some(callee));
                    }
                    (reloc::CALL_INDIRECT, _) => consider(2 * call, None),
                    _ => {}
                }
            }
        }
        self.needs.insert(sym, most);
        most.bytes
    }
}
