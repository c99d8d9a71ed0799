//! The descriptors and itabs that the runtime must be able to find: through two tables, or by walking over them.

use super::globals;
use super::symbols::{Sym, Symbols};
use crate::format::flag;

pub(super) struct Links {
    /// In the order in which `reflect` searches them.
    pub types: Vec<Sym>,
    pub itabs: Vec<Sym>,
}

impl Links {
    pub(super) fn among(symbols: &Symbols, read_only: &[Sym]) -> Self {
        let flagged = |flags| read_only.iter().copied().filter(move |&sym| symbols.view(sym).has(flags));
        let mut types: Vec<_> = flagged(flag::TYPE_LINK).map(|sym| (globals::type_string(symbols, sym), sym)).collect();
        types.sort_unstable();
        Self { types: types.into_iter().map(|(_, sym)| sym).collect(), itabs: flagged(flag::ITAB).collect() }
    }

    /// Moves them to the front of `read_only`, the descriptors first.
    pub(super) fn gather(symbols: &Symbols, read_only: &mut Vec<Sym>) -> Self {
        let links = Self::among(symbols, read_only);
        read_only.retain(|&sym| !symbols.view(sym).has(flag::TYPE_LINK | flag::ITAB));
        read_only.splice(..0, links.types.iter().chain(&links.itabs).copied());
        links
    }

    pub(super) fn count(&self) -> usize {
        self.types.len() + self.itabs.len()
    }
}
