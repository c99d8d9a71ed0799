//! Checks that no chain of functions without a stack check can overrun the room that a check leaves.

use ingot_abi::names;
use rustc_hash::{FxHashMap, FxHashSet};

use super::Program;
use super::symbols::{Sym, Symbols};
use crate::Error;
use crate::arch::Arch;
use crate::format::{abi, flag, reloc};
use crate::tables::decode_pc_table;

/// The most stack that a function uses before the next check, and the callee on the way to it.
#[derive(Clone, Copy)]
struct Need {
    bytes: u32,
    through: Option<Sym>,
}

struct Checker<'a> {
    symbols: &'a Symbols,
    arch: &'a Arch,
    morestack: Sym,
    needs: FxHashMap<Sym, Need>,
}

/// Only the chains through `touched` symbols are new.
pub(super) fn check(program: Program, touched: &[Sym]) -> Result<(), Error> {
    let (Program { symbols, reach, .. }, arch) = (program, &program.platform.arch);
    let morestack = program.require(names::MORE_STACK, abi::STACK)?;
    let is_unchecked =
        |&sym: &Sym| reach.contains(sym) && symbols.piece(sym).is_function() && symbols.piece(sym).has(flag::NO_SPLIT);
    let mut pending: Vec<Sym> = touched.iter().copied().filter(is_unchecked).collect();
    let mut seen: FxHashSet<Sym> = pending.iter().copied().collect();
    let (mut checker, limit) = (Checker { symbols, arch, morestack, needs: FxHashMap::default() }, arch.no_split_limit);
    while let Some(sym) = pending.pop_if(|&mut sym| checker.need(sym) <= limit) {
        pending.extend(symbols.users(sym).filter(|user| is_unchecked(user) && seen.insert(*user)));
    }
    if pending.is_empty() {
        return Ok(());
    }
    // Every link must name the same chain.
    let mut all: Vec<Sym> = reach.live().filter(is_unchecked).collect();
    all.sort_by_key(|&sym| (symbols.piece(sym).name(), symbols.key(sym)));
    checker.needs.clear();
    let root = all.into_iter().find(|&sym| checker.need(sym) > limit);
    let chain = std::iter::successors(root, |sym| checker.needs.get(sym)?.through);
    // A chain that is a cycle has no end.
    Err(Error::NoSplitOverflow { limit, chain: chain.take(12).map(|sym| symbols.name(sym)).collect() })
}

impl Checker<'_> {
    fn need(&mut self, sym: Sym) -> u32 {
        let call = self.arch.return_address;
        if sym == self.morestack {
            return 0;
        }
        // A function with a check needs only the room to call `morestack`.
        let Some(piece) = self.symbols.get(sym).filter(|it| it.has(flag::NO_SPLIT) && it.is_function()) else {
            return call;
        };
        if let Some(need) = self.needs.get(&sym) {
            return need.bytes;
        }
        // If it is met again before it is done, it recurses without bound.
        self.needs.insert(sym, Need { bytes: u32::MAX, through: None });
        let mut most = Need { bytes: 0, through: None };
        let mut relocs = piece.relocs().filter(|reloc| !reloc.is_weak).peekable();
        for (depth, end) in decode_pc_table(piece.function().frame_depth, self.arch.pc_quantum) {
            let mut consider = |bytes: u32, through| {
                let bytes = bytes.saturating_add(depth.max(0) as u32);
                if bytes > most.bytes {
                    most = Need { bytes, through };
                }
            };
            consider(0, None);
            while let Some(reloc) = relocs.next_if(|reloc| reloc.offset < end) {
                match (reloc.kind, reloc.target) {
                    (kind, Some(target)) if self.arch.calls.contains(&kind) => {
                        let callee = self.symbols.edges(sym)[target as usize].sym();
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
