//! Tells the pointers in a closure apart, so that one which leaks takes no other with it.
//!
//! Nothing writes to a closure once it is made. So what its code loads from a word, inlined or not, is what its
//! maker stored there.

use ingot_abi::WORD;
use ingot_ssa::{FuncFlags, Function, Op, Ty, ValueId};
use rustc_hash::FxHashMap;

use super::graph::{Graph, HEAP, Node};
use crate::Summary;
use crate::address::split_offset;

fn word_at(offset: i64) -> Option<u16> {
    let word = u16::try_from(offset / WORD as i64).ok()?;
    (offset % WORD as i64 == 0 && (1..Summary::CLOSURE_WORDS).contains(&word)).then_some(word)
}

/// The word of the function's own closure that a value loads a pointer from.
pub(super) fn loaded_word(func: &Function, id: ValueId) -> Option<u16> {
    let (base, offset) =
        (func[id].op == Op::Load && func[id].ty == Ty::Ptr).then(|| split_offset(func, func[id].args[0]))?;
    word_at(offset).filter(|_| func[base].op == Op::Context)
}

pub(super) fn loaded_words(func: &Function) -> Vec<u16> {
    if !func.flags.contains(FuncFlags::NEEDS_CONTEXT) {
        return Vec::new();
    }
    let mut words: Vec<u16> = func.listed().filter_map(|id| loaded_word(func, id)).collect();
    words.sort_unstable();
    words.dedup();
    words
}

/// What is stored into each closure that a function makes.
#[derive(Default)]
pub(super) struct Fillings {
    /// By the closure's address.
    closures: FxHashMap<ValueId, Filling>,
}

struct Filling {
    /// The index of the call that stands for its making.
    call: usize,
    stored: Vec<(u16, Node)>,
    /// The words that are loaded, each with the index of the load's edge.
    loaded: Vec<(u16, usize)>,
}

impl Fillings {
    pub(super) fn start(&mut self, func: &Function, closure: ValueId, call: usize) {
        if func[closure].op == Op::Pick {
            self.closures.insert(closure, Filling { call, stored: Vec::new(), loaded: Vec::new() });
        }
    }

    fn word_of(&mut self, func: &Function, address: ValueId) -> Option<(&mut Filling, u16)> {
        let (base, offset) = (!self.closures.is_empty()).then(|| split_offset(func, address))?;
        self.closures.get_mut(&base).zip(word_at(offset))
    }

    /// Notes a store that has added an edge, unless its content is `HEAP`.
    pub(super) fn note_store(&mut self, func: &Function, address: ValueId, content: Node) {
        if let Some((filling, word)) = self.word_of(func, address).filter(|_| content != HEAP) {
            filling.stored.push((word, content));
        }
    }

    /// Notes a load that is about to add the edge with this index.
    pub(super) fn note_load(&mut self, func: &Function, address: ValueId, edge: usize) {
        if let Some((filling, word)) = self.word_of(func, address) {
            filling.loaded.push((word, edge));
        }
    }

    /// Gives the making of each closure, and the loads from it, its words, if one store for each word accounts for all
    /// that flows into it.
    pub(super) fn tell_apart(self, graph: &mut Graph, pointees: &[Node]) {
        if self.closures.is_empty() {
            return;
        }
        let mut inflows = vec![0; pointees.len()];
        for edge in graph.edges.iter().filter(|edge| (edge.to as usize) < pointees.len()) {
            inflows[edge.to as usize] += 1;
        }
        for Filling { call, mut stored, loaded } in self.closures.into_values() {
            let args = &mut graph.calls[call].args;
            stored.sort_unstable();
            stored.dedup_by_key(|&mut (word, _)| word);
            if stored.len() != inflows[pointees[args[0] as usize] as usize] {
                continue;
            }
            for (word, content) in stored {
                args.resize(word.into(), HEAP);
                args.push(content);
            }
            for (word, edge) in loaded {
                let edge = &mut graph.edges[edge];
                // An edge from a node to itself carries nothing, and leaves the others where they are.
                edge.from = args.get(usize::from(word)).copied().filter(|&content| content != HEAP).unwrap_or(edge.to);
                edge.derefs = 0;
            }
        }
    }
}
