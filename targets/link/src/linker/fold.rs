//! Finds the instances of generic code that are the same, so that one can stand for all.
//!
//! Two are the same if their bytes and tables are, and their targets are equal or the same in turn. The runtime leaves
//! type arguments out of the names that it reports, so a program cannot tell.

use rustc_hash::{FxHashMap, FxHashSet};

use super::Program;
use super::symbols::Sym;
use crate::format::abi;
use crate::unit::Key;

#[derive(Default)]
pub(super) struct Folds {
    /// The live instances.
    members: FxHashSet<Sym>,
    /// For each that takes no room, the one that stands for it.
    stand_ins: FxHashMap<Sym, Sym>,
}

impl Folds {
    pub(super) fn is_folded(&self, sym: Sym) -> bool {
        self.stand_ins.contains_key(&sym)
    }

    pub(super) fn stand_ins(&self) -> impl Iterator<Item = (Sym, Sym)> {
        self.stand_ins.iter().map(|(&sym, &stand_in)| (sym, stand_in))
    }

    /// Adds those that are folded anew, or no longer.
    pub(super) fn update(&mut self, program: Program, touched: &mut Vec<Sym>) {
        let mut has_changed = false;
        for &sym in touched.iter() {
            let is_member = program.reach.contains(sym) && program.symbols.piece(sym).likeness().is_some();
            has_changed |= self.members.remove(&sym) | is_member;
            self.members.extend(is_member.then_some(sym));
        }
        if has_changed {
            let stand_ins = self.solve(program);
            touched.extend(self.stand_ins.keys().filter(|sym| !stand_ins.contains_key(sym)));
            touched.extend(stand_ins.keys().filter(|sym| !self.stand_ins.contains_key(sym)));
            self.stand_ins = stand_ins;
        }
    }

    /// Splits the classes of equal bytes by their targets' classes, until none splits.
    fn solve(&self, Program { symbols, .. }: Program) -> FxHashMap<Sym, Sym> {
        let likeness = |&sym: &Sym| Some((sym, symbols.piece(sym).likeness()?));
        let mut classes: FxHashMap<Sym, Key> = self.members.iter().filter_map(likeness).collect();
        let mut last_counts = None;
        loop {
            let mut sizes: FxHashMap<Key, usize> = FxHashMap::default();
            for &class in classes.values() {
                *sizes.entry(class).or_default() += 1;
            }
            // One that is alone is told by its own key from now on.
            let counts = Some((classes.len(), sizes.len()));
            if std::mem::replace(&mut last_counts, counts) == counts {
                break;
            }
            classes.retain(|_, class| sizes[class] > 1);
            let mut bytes = Vec::new();
            let refined = |(&sym, class): (&Sym, &Key)| {
                bytes.clear();
                bytes.extend(class.bytes());
                for target in
                    symbols.edges(sym).iter().map(|edge| edge.sym()).take(symbols.piece(sym).targets_of_code())
                {
                    bytes.extend(classes.get(&target).copied().unwrap_or_else(|| symbols.key(target)).bytes());
                }
                (sym, Key::new(&bytes, abi::PRIVATE))
            };
            classes = classes.iter().map(refined).collect();
        }
        let mut first: FxHashMap<Key, Sym> = FxHashMap::default();
        for (&sym, &class) in &classes {
            let known = first.entry(class).or_insert(sym);
            *known = std::cmp::min_by_key(*known, sym, |&it| symbols.key(it));
        }
        classes.iter().map(|(&sym, class)| (sym, first[class])).filter(|(sym, stand_in)| sym != stand_in).collect()
    }
}
