//! Escape analysis: which allocations can live in the frame, and where each function lets its parameters flow.
//!
//! Invariants: no pointer to the stack is stored in the heap or outlives its frame, and no two objects that are
//! reachable at once share a slot. The analysis ignores the order of statements and tells no fields apart.
//!
//! A closure's captures are accounted for where the closure is made, each on its own, from the summary of its
//! code. So calling an unknown closure leaks its arguments, but not the closure.

mod build;
mod captures;
pub(crate) mod explain;
mod graph;
mod loops;
mod place;

use ingot_abi::Runtime;
use ingot_ssa::{Aux, Function, Op, Pos, Symbol, ValueId};
use rustc_hash::{FxHashMap, FxHashSet};

use self::build::Flows;
use self::graph::{Graph, HEAP, Walker};
use crate::address::closure_code;
use crate::context::Context;
use crate::edit::holds;
use crate::{Summaries, Summary};

/// All of a function that its summary depends on: the flows that start at a parameter.
#[derive(Clone, PartialEq, Eq, Debug)]
pub struct FlowGraph {
    graph: Graph,
    callees: Vec<Symbol>,
}

impl FlowGraph {
    /// The functions into which a parameter may flow.
    pub fn callees(&self) -> &[Symbol] {
        &self.callees
    }
}

/// The flow graph of an inlined function.
pub fn flow_graph(func: &Function) -> FlowGraph {
    let flows = Flows::new(func);
    let mut graph = flows.graph.clone();
    let on_heap = flows.too_big(func).chain(loops::possibly_outliving(func, &flows));
    on_heap.for_each(|object| graph.flow(HEAP, object, 0));
    graph.keep_downstream(graph.params());
    graph.renumber();
    let mut seen = FxHashSet::default();
    let callees = graph.calls.iter().map(|call| call.callee).filter(|&callee| seen.insert(callee)).collect();
    FlowGraph { graph, callees }
}

/// The summaries of functions that may call one another, in the same order. `outside` is asked only about others.
pub fn solve_component(members: &[(Symbol, &FlowGraph)], outside: &dyn Summaries) -> Vec<Summary> {
    let index: FxHashMap<Symbol, usize> = members.iter().map(|&(symbol, _)| symbol).zip(0..).collect();
    let mut callers = vec![Vec::new(); members.len()];
    for (caller, (_, graph)) in members.iter().enumerate() {
        graph.callees.iter().filter_map(|callee| index.get(callee)).for_each(|&callee| callers[callee].push(caller));
    }
    // Leaks only grow, so the result is the least solution whatever the order of the work.
    let mut summaries = vec![Summary::default(); members.len()];
    let mut work: std::collections::VecDeque<usize> = (0..members.len()).collect();
    let mut is_queued = vec![true; members.len()];
    while let Some(member) = work.pop_front() {
        is_queued[member] = false;
        let graph = &members[member].1.graph;
        let summary_of = |callee| index.get(&callee).map_or_else(|| outside.leaks(callee), |&at| Some(&summaries[at]));
        let summary = Summary::from_leaks(&Walker::new(graph, summary_of).solve(graph, Vec::new()));
        if summary != summaries[member] {
            summaries[member] = summary;
            work.extend(callers[member].iter().filter(|&&caller| !std::mem::replace(&mut is_queued[caller], true)));
        }
    }
    summaries
}

/// Replaces every `Alloc`, `Leak` and `Hide`.
pub(crate) fn run(func: &mut Function, cx: &Context) {
    let on_heap = escaping(func, cx.summaries);
    place::run(func, &on_heap, cx);
}

/// The `Alloc`s whose objects go to the heap.
fn escaping(func: &Function, summaries: &dyn Summaries) -> FxHashSet<ValueId> {
    if !holds(func, |op| op == Op::Alloc) {
        return FxHashSet::default();
    }
    let mut flows = Flows::new(func);
    flows.graph.keep_downstream(flows.allocations.iter().map(|&(_, object)| object));
    let new_walker = || Walker::new(&flows.graph, |callee| summaries.leaks(callee));
    let forced = flows.too_big(func).chain(loops::outliving(func, &flows, new_walker)).collect();
    let mut walker = new_walker();
    walker.solve(&flows.graph, forced);
    flows.allocations.iter().filter(|&&(_, object)| walker.escapes(object)).map(|&(alloc, _)| alloc).collect()
}

/// The first variable or closure of an inlined function that goes to the heap, where no `new`, `make` or `&T{}` shows
/// an allocation: its place, and whether it is a closure. Method values and `go` statements do not count.
pub fn unwritten_allocation(func: &Function, summaries: &dyn Summaries) -> Option<(Pos, bool)> {
    let on_heap = Some(escaping(func, summaries)).filter(|all| !all.is_empty())?;
    let alloc_of = |object: ValueId| (func[object].op == Op::Pick).then(|| func[object].args[0]);
    let literals = func.listed().filter_map(|it| closure_code(func, it)).filter(|it| !it.1.name().ends_with("-fm"));
    let mut closures: FxHashSet<ValueId> = literals.filter_map(|it| alloc_of(it.0)).collect();
    for start in func.listed().filter(|&call| func[call].runtime_callee() == Some(Runtime::Go)) {
        alloc_of(func.arg(start, 0)).map(|closure| closures.remove(&closure));
    }
    let is_variable = |alloc: ValueId| matches!(func[alloc].aux, Aux::Allocation(it) if !it.implicit);
    let first = func.listed().find(|it| on_heap.contains(it) && (closures.contains(it) || is_variable(*it)))?;
    Some((func[first].pos, closures.contains(&first)))
}
