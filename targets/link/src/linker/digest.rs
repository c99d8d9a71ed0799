//! What every link needs of a unit, drawn out once into lists that are small enough to stay in the processor's cache.

use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, Ordering};

use super::records::Records;
use crate::format::{aux, flag, reloc};
use crate::unit::{Key, Reference, Reloc, Scope, Unit};

pub(super) struct Digest {
    pub unit: Unit,
    /// Tells this unit from every other that the process has read.
    pub serial: u64,
    /// The symbols that other units may define too, and those that only name another's, each with its index.
    pub definitions: Vec<(Key, u32)>,
    pub references: Vec<(Key, u32)>,
    /// By symbol: where its edges start. One more entry ends the last.
    starts: Vec<u32>,
    /// An index among the unit's symbols, or past their end, among `foreign`.
    edges: Vec<u32>,
    foreign: Vec<Reference>,
    /// By symbol: reaching it does more than reach its edges.
    is_notable: Vec<bool>,
    /// The function records that the last link made of it.
    pub records: Mutex<Option<std::sync::Arc<Records>>>,
}

pub(super) enum Edge {
    Own(u32),
    Foreign(Reference),
}

/// Whether a relocation keeps its target alive, whatever else the program does.
pub(super) fn is_edge(reloc: &Reloc) -> bool {
    !reloc.is_weak && !is_conditional(reloc) && !matches!(reloc.kind, reloc::USE_TYPE | reloc::INIT_ORDER)
}

fn is_conditional(reloc: &Reloc) -> bool {
    use reloc::{METHOD_OFF, USE_INTERFACE, USE_INTERFACE_METHOD, USE_NAMED_METHOD};
    matches!(reloc.kind, METHOD_OFF | USE_INTERFACE | USE_INTERFACE_METHOD | USE_NAMED_METHOD)
}

impl Digest {
    pub(super) fn new(unit: Unit) -> Self {
        static SERIALS: AtomicU64 = AtomicU64::new(0);
        let count = unit.symbols.len();
        let keyed = |wanted: fn(Scope) -> bool| {
            let symbols = unit.symbols.iter().zip(0..).filter(|(symbol, _)| wanted(symbol.scope));
            symbols.map(|(symbol, index)| (symbol.key, index)).collect()
        };
        let (mut starts, mut edges, mut foreign) = (Vec::with_capacity(count + 1), Vec::new(), Vec::new());
        let mut is_notable = Vec::with_capacity(count);
        let mut last_user = vec![u32::MAX; count];
        for (symbol, index) in unit.symbols.iter().zip(0..) {
            starts.push(edges.len() as u32);
            let mut notable =
                symbol.scope == Scope::Reference || symbol.flags & (flag::GO_TYPE | flag::REFLECT_METHOD) != 0;
            // Funcdata goes into the runtime's tables and not into a section, but what it refers to must be there.
            let funcdata = unit.aux(index).filter(|entry| entry.0 == aux::FUNCDATA);
            let holders = [index].into_iter().chain(funcdata.filter_map(|entry| unit.local(entry.1)));
            for reloc in holders.flat_map(|holder| unit.relocs(holder)).map(Reloc::decode) {
                notable |= is_conditional(&reloc);
                match unit.local(reloc.target) {
                    _ if !is_edge(&reloc) => {}
                    Some(own) if std::mem::replace(&mut last_user[own as usize], index) == index => {}
                    Some(own) => edges.push(own),
                    None => {
                        edges.push((count + foreign.len()) as u32);
                        foreign.push(reloc.target);
                    }
                }
            }
            is_notable.push(notable);
        }
        starts.push(edges.len() as u32);
        Self {
            serial: SERIALS.fetch_add(1, Ordering::Relaxed),
            definitions: keyed(|scope| matches!(scope, Scope::Named | Scope::Hashed)),
            references: keyed(|scope| scope == Scope::Reference),
            starts,
            edges,
            foreign,
            is_notable,
            records: Mutex::default(),
            unit,
        }
    }

    #[inline]
    pub(super) fn edges(&self, symbol: u32) -> impl Iterator<Item = Edge> {
        let edges = &self.edges[self.starts[symbol as usize] as usize..self.starts[symbol as usize + 1] as usize];
        edges.iter().map(|&edge| match (edge as usize).checked_sub(self.is_notable.len()) {
            None => Edge::Own(edge),
            Some(index) => Edge::Foreign(self.foreign[index]),
        })
    }

    #[inline]
    pub(super) fn is_notable(&self, symbol: u32) -> bool {
        self.is_notable[symbol as usize]
    }
}
