//! The order in which packages are initialized: each after its imports, and otherwise by name.
//!
//! gc writes no task for a package in which nothing runs, nor in its imports, so such a package delays no other.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use ingot_abi::layout::InitTask;
use ingot_abi::names;
use rustc_hash::{FxHashMap, FxHashSet};

use super::Program;
use super::symbols::Sym;
use crate::format::{abi, reloc};
use crate::piece::Piece;
use crate::unit::Key;

/// The init tasks that have something to run.
#[derive(Default)]
pub(super) struct Order {
    /// The runtime runs its own and those of its imports early, from a list of their own.
    pub runtime: Vec<Sym>,
    pub program: Vec<Sym>,
    /// The tasks that it follows from, and those that were looked for in vain.
    basis: Vec<(Key, Option<Piece>)>,
}

impl Order {
    pub(super) fn of(program: Program) -> Self {
        let mut keys = FxHashSet::default();
        let [runtime, main] = ["runtime", "main"].map(|package| schedule(program, package, &mut keys));
        let basis = keys.into_iter().map(|key| (key, piece_of(program, key).cloned())).collect();
        Self { runtime, program: main, basis }
    }

    pub(super) fn is_current(&self, program: Program) -> bool {
        !self.basis.is_empty() && self.basis.iter().all(|(key, old)| piece_of(program, *key) == old.as_ref())
    }

    pub(super) fn tasks(&self) -> impl Iterator<Item = Sym> {
        self.runtime.iter().chain(&self.program).copied()
    }
}

fn piece_of(program: Program<'_>, key: Key) -> Option<&Piece> {
    program.symbols.get(program.symbols.number(key)?)
}

#[derive(Default)]
struct Node {
    waiting_for: usize,
    importers: Vec<Sym>,
    /// Something runs in one of its imports, or in theirs.
    follows_work: bool,
}

/// Notes the key of each task that it has `sought`.
fn schedule(program: Program, package: &str, sought: &mut FxHashSet<Key>) -> Vec<Sym> {
    let symbols = program.symbols;
    let mut find = |key| {
        sought.insert(key);
        symbols.find(key)
    };
    let mut pending = Vec::from_iter(find(program.platform.key_of(&names::init_task(package), abi::STACK)));
    let mut nodes: FxHashMap<Sym, Node> = pending.iter().map(|&root| (root, Node::default())).collect();
    let mut ready = BinaryHeap::new();
    let has_work = |task: Sym| u64::from(symbols.piece(task).size()) > InitTask::BYTES;
    let rank = |task: Sym, follows_work| Reverse((follows_work || has_work(task), symbols.piece(task).name(), task));
    while let Some(task) = pending.pop() {
        let piece = symbols.piece(task);
        let edges = piece.relocs().filter(|reloc| reloc.kind == reloc::INIT_ORDER);
        let imports = edges.filter_map(|reloc| find(piece.target(reloc.target?)));
        let mut count = 0;
        for import in imports {
            if !nodes.contains_key(&import) {
                pending.push(import);
            }
            nodes.entry(import).or_default().importers.push(task);
            count += 1;
        }
        nodes.entry(task).or_default().waiting_for = count;
        if count == 0 {
            ready.push(rank(task, false));
        }
    }
    let mut order = Vec::new();
    while let Some(Reverse((counts, _, task))) = ready.pop() {
        if has_work(task) {
            order.push(task);
        }
        for importer in std::mem::take(&mut nodes.entry(task).or_default().importers) {
            let node = nodes.entry(importer).or_default();
            node.waiting_for -= 1;
            node.follows_work |= counts;
            if node.waiting_for == 0 {
                ready.push(rank(importer, node.follows_work));
            }
        }
    }
    order
}
