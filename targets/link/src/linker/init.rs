//! The order in which packages are initialized: each after its imports, and otherwise by name.
//!
//! gc writes no task for a package in which nothing runs, nor in its imports, so such a package delays no other.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use ingot_abi::layout::InitTask;
use ingot_abi::names;
use rustc_hash::FxHashMap;

use super::symbols::{Sym, Symbols};
use crate::format::{abi, reloc};

/// The init tasks that have something to run.
pub(super) struct Order {
    /// The runtime runs its own and those of its imports early, from a list of their own.
    pub runtime: Vec<Sym>,
    pub program: Vec<Sym>,
}

impl Order {
    pub(super) fn of(symbols: &Symbols) -> Self {
        Self { runtime: schedule(symbols, "runtime"), program: schedule(symbols, "main") }
    }

    pub(super) fn tasks(&self) -> impl Iterator<Item = Sym> {
        self.runtime.iter().chain(&self.program).copied()
    }
}

#[derive(Default)]
struct Node {
    waiting_for: usize,
    importers: Vec<Sym>,
    /// Something runs in one of its imports, or in theirs.
    follows_work: bool,
}

fn schedule(symbols: &Symbols, package: &str) -> Vec<Sym> {
    let mut pending = Vec::from_iter(symbols.find(&names::init_task(package), abi::STACK));
    let mut nodes: FxHashMap<Sym, Node> = pending.iter().map(|&root| (root, Node::default())).collect();
    let mut ready = BinaryHeap::new();
    let has_work = |task: Sym| u64::from(symbols.view(task).symbol.size) > InitTask::BYTES;
    let rank = |task: Sym, follows_work| Reverse((follows_work || has_work(task), symbols.view(task).name(), task));
    while let Some(task) = pending.pop() {
        let view = symbols.view(task);
        let edges = view.relocs().filter(|reloc| reloc.kind == reloc::INIT_ORDER);
        let imports =
            edges.filter_map(|reloc| view.follow(reloc.target)).filter(|&sym| !symbols.view(sym).is_undefined());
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
