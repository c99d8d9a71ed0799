//! The way by which an object or a parameter escapes: a shortest walk over the flow graph, with each edge's cause.

use std::collections::VecDeque;
use std::collections::hash_map::Entry;

use ingot_ssa::{Function, Op, Symbol, ValueId};
use rustc_hash::FxHashMap;

use super::build::Flows;
use super::graph::{Edge, Graph, HEAP, MOST_DEREFS, Node, Walker};
use super::loops;
use crate::Summary;
use crate::context::Context;
use crate::trail::Trail;

/// A longer way keeps its two ends, which bounds the work for each object.
const LONGEST_WAY: usize = 12;

#[derive(Clone, PartialEq, Eq, Debug)]
pub struct Hop {
    pub at: Trail,
    pub flow: Flow,
}

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Flow {
    /// Through a pointer that may be to anything, or into a package variable.
    StoredOutside,
    StoredInLocal,
    /// To a function that lets it escape.
    Kept(Symbol),
    /// To a function of which nothing is known, or through an indirect call.
    PassedToUnknown(Option<Symbol>),
    /// To a function that returns it.
    PassedThrough(Symbol),
    /// By a closure that lets it escape.
    Captured(Symbol),
    Returned,
    /// The object has this many bytes, which is too many for a frame.
    TooBig(u64),
    OutlivesIteration,
}

/// A node, and the dereferences on the way from it to a root. At -1 the node is an object whose address gets there.
type State = (Node, i8);
type Step = (ValueId, Flow);

struct Search<'a> {
    func: &'a Function,
    /// Each state's next one toward the root, and the value and flow that lead there.
    onward: FxHashMap<State, (Option<State>, Option<Step>)>,
    /// The hop at the root's end of each state's way.
    last: FxHashMap<State, (ValueId, Flow)>,
}

type Ways<K> = Vec<(K, Vec<Hop>)>;

/// The ways of the objects that escape from an inlined function, and of the parameters that do.
pub(crate) fn paths(func: &Function, cx: &Context) -> (Ways<Trail>, Ways<u32>) {
    let mut starts = Vec::new();
    let flows = Flows::observed(func, |value, graph| starts.push((value, graph.edges.len(), graph.calls.len())));
    let incoming = labelled_edges(func, &flows.graph, &starts, cx);

    let allocs: FxHashMap<Node, ValueId> = flows.allocations.iter().map(|&(alloc, object)| (object, alloc)).collect();
    let size = |object| func[allocs[&object]].layout().map_or(0, |layout| layout.size);
    let too_big = flows.too_big(func).map(|object| (object, Flow::TooBig(size(object))));
    let outliving = loops::outliving(func, &flows, || Walker::new(&flows.graph, |callee| cx.summaries.leaks(callee)));
    let forced = too_big.chain(outliving.into_iter().map(|object| (object, Flow::OutlivesIteration)));

    let mut search = Search { func, onward: FxHashMap::default(), last: FxHashMap::default() };
    // Being in a loop is the cause only if nothing else is.
    search.spread([HEAP].into_iter().chain(flows.graph.results()).map(|root| ((root, 0), None)), &incoming);
    search.spread(forced.map(|(object, flow)| ((object, -1), Some((allocs[&object], flow)))), &incoming);

    let of_object =
        |&(alloc, object): &(ValueId, Node)| Some((Trail::of(func, func[alloc].pos), search.way((object, -1))?));
    let of_param = |(param, number): (Node, u32)| {
        let ways = (0..=MOST_DEREFS).filter_map(|derefs| Some((derefs, search.way((param, derefs))?)));
        // What only lies behind a parameter may reach the heap without the caller's argument having to.
        let mut leaking =
            ways.filter(|(derefs, way)| *derefs == 0 || way.last().is_some_and(|hop| hop.flow == Flow::Returned));
        leaking.next().map(|(_, way)| (number, way))
    };
    let params = flows.graph.params().zip(0..func.signature.params.len() as u32);
    (flows.allocations.iter().filter_map(of_object).collect(), params.filter_map(of_param).collect())
}

type Incoming = FxHashMap<Node, Vec<(Edge, Option<(ValueId, Flow)>)>>;

/// `starts` has each value with the numbers of edges and of calls before its own.
fn labelled_edges(func: &Function, graph: &Graph, starts: &[(ValueId, usize, usize)], cx: &Context) -> Incoming {
    let mut incoming = Incoming::default();
    let mut add = |edge: &Edge, label| incoming.entry(edge.to).or_default().push((*edge, label));
    let is_result = |node| graph.results().contains(&node);
    let returns = func.listed().find(|&value| func[value].op == Op::Return);
    for edge in &graph.edges[..starts.first().map_or(graph.edges.len(), |start| start.1)] {
        add(edge, returns.filter(|_| is_result(edge.to)).map(|value| (value, Flow::Returned)));
    }
    for (index, &(value, first_edge, first_call)) in starts.iter().enumerate() {
        let (edges, calls) = starts.get(index + 1).map_or((graph.edges.len(), graph.calls.len()), |it| (it.1, it.2));
        for edge in &graph.edges[first_edge..edges] {
            let flow = match (func[value].op, func[value].call_info()) {
                (Op::Return, _) => Some(Flow::Returned),
                (_, Some(call)) if edge.to == HEAP => Some(
                    call.callee.filter(|_| call.leaks.is_some()).map_or(Flow::PassedToUnknown(call.callee), Flow::Kept),
                ),
                _ if edge.to == HEAP => Some(Flow::StoredOutside),
                (Op::Store | Op::Move | Op::Alloc, _) => Some(Flow::StoredInLocal),
                _ => None,
            };
            add(edge, flow.map(|flow| (value, flow)));
        }
        for call in &graph.calls[first_call..calls] {
            let (leaks, mut resolved) =
                (cx.summaries.leaks(call.callee).map(Summary::leaks), Graph::new(0, Vec::new(), 0));
            resolved.resolve(call, leaks);
            for edge in &resolved.edges {
                let flow = match leaks {
                    _ if call.makes_closure => Flow::Captured(call.callee),
                    None => Flow::PassedToUnknown(Some(call.callee)),
                    Some(_) if edge.to == HEAP => Flow::Kept(call.callee),
                    Some(_) => Flow::PassedThrough(call.callee),
                };
                add(edge, Some((value, flow)));
            }
        }
    }
    incoming
}

impl Search<'_> {
    fn spread(&mut self, roots: impl Iterator<Item = (State, Option<(ValueId, Flow)>)>, incoming: &Incoming) {
        let mut work: VecDeque<_> = roots.map(|(state, label)| (state, None, label)).collect();
        while let Some((state, next, label)) = work.pop_front() {
            let Entry::Vacant(entry) = self.onward.entry(state) else { continue };
            entry.insert((next, label));
            if let Some(last) = next.and_then(|next| self.last.get(&next).copied()).or(label) {
                self.last.insert(state, last);
            }
            // Whoever has an object's address has its contents.
            for &(edge, label) in incoming.get(&state.0).into_iter().flatten() {
                work.push_back(((edge.from, (state.1.max(0) + edge.derefs).min(MOST_DEREFS)), Some(state), label));
            }
        }
    }

    fn way(&self, start: State) -> Option<Vec<Hop>> {
        let steps = std::iter::successors(Some(self.onward.get(&start)?), |(next, _)| self.onward.get(next.as_ref()?));
        let mut hops: Vec<_> = steps.take(8 * LONGEST_WAY).filter_map(|&(_, label)| label).take(LONGEST_WAY).collect();
        hops.extend(self.last.get(&start));
        hops.dedup();
        let hop = |(value, flow): (ValueId, Flow)| Hop { at: Trail::of(self.func, self.func[value].pos), flow };
        Some(hops.into_iter().map(hop).collect())
    }
}
