//! A graph of where pointers flow, and the walks that find what reaches the heap and the results.
//!
//! A node is a set of pointers: a value, or the contents of an object. An edge has a count of dereferences:
//! 0 for `to = from`, 1 for `to = *from`, and -1 for `to = &from`, where `from` is an object.

use std::ops::Range;

use ingot_ssa::{Leak, Symbol};

use crate::Summary;

pub(super) type Node = u32;

pub(super) const HEAP: Node = 0;
/// Counting stops here, which errs toward escaping and bounds the work on recursive types.
pub(super) const MOST_DEREFS: i8 = 8;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Debug)]
pub(super) struct Edge {
    pub to: Node,
    pub from: Node,
    pub derefs: i8,
}

/// A call whose flows depend on the callee's summary. `HEAP` stands in for what holds no pointers.
#[derive(Clone, PartialEq, Eq, Debug)]
pub(super) struct Call {
    pub callee: Symbol,
    /// For the making of a closure: the closure and then, if they are known, the pointers in its further words.
    pub args: Vec<Node>,
    pub results: Vec<Node>,
    pub makes_closure: bool,
}

/// The first nodes are the heap, the parameters, the captured pointers, the closure and the results.
#[derive(Clone, PartialEq, Eq, Debug)]
pub(super) struct Graph {
    param_count: u32,
    /// The words of its closure that the function loads pointers from, in order.
    captures: Vec<u16>,
    result_count: u32,
    node_count: u32,
    pub edges: Vec<Edge>,
    pub calls: Vec<Call>,
}

impl Graph {
    pub(super) fn new(params: usize, captures: Vec<u16>, results: usize) -> Self {
        let (param_count, result_count) = (params as u32, results as u32);
        Self {
            param_count,
            result_count,
            node_count: param_count + captures.len() as u32 + result_count + 2,
            captures,
            edges: Vec::new(),
            calls: Vec::new(),
        }
    }

    /// The parameters, the captured pointers, then the closure.
    pub(super) fn params(&self) -> Range<Node> {
        1..self.param_count + self.captures.len() as u32 + 2
    }

    pub(super) fn capture(&self, word: u16) -> Option<Node> {
        self.captures.binary_search(&word).ok().map(|place| 1 + self.param_count + place as u32)
    }

    pub(super) fn results(&self) -> Range<Node> {
        self.params().end..self.params().end + self.result_count
    }

    pub(super) fn add_node(&mut self) -> Node {
        self.node_count += 1;
        self.node_count - 1
    }

    /// What comes from the heap points only to the heap, so needs no edge.
    pub(super) fn flow(&mut self, to: Node, from: Node, derefs: i8) {
        if from != HEAP && (to != from || derefs < 0) {
            self.edges.push(Edge { to, from, derefs });
        }
    }

    /// Adds the flows of a call. Without `leaks`, or with some that do not fit the call, all arguments escape.
    pub(super) fn apply(&mut self, args: &[Node], results: &[Node], leaks: Option<&[Leak]>) {
        let of_args = || leaks.into_iter().flatten().filter(|leak| Summary::closure_word(leak.param).is_none());
        let fits = |leak: &Leak| {
            usize::from(leak.param) < args.len() && leak.result.is_none_or(|at| usize::from(at) < results.len())
        };
        if leaks.is_none() || !of_args().all(fits) {
            return args.iter().for_each(|&arg| self.flow(HEAP, arg, 0));
        }
        for leak in of_args() {
            let to = leak.result.map_or(HEAP, |result| results[usize::from(result)]);
            self.flow(to, args[usize::from(leak.param)], leak.derefs.min(MOST_DEREFS as u8) as i8);
        }
    }

    /// Adds the flows of one of `calls`, given what its callee leaks.
    pub(super) fn resolve(&mut self, call: &Call, leaks: Option<&[Leak]>) {
        if !call.makes_closure {
            return self.apply(&call.args, &call.results, leaks);
        }
        // Whoever calls the closure takes its results for pointers to the heap.
        let Some(leaks) = leaks else { return self.flow(HEAP, call.args[0], 1) };
        for leak in leaks {
            let (from, derefs) = match Summary::closure_word(leak.param) {
                None => continue,
                Some(word @ 1..) if call.args.len() > 1 => (*call.args.get(word).unwrap_or(&HEAP), leak.derefs),
                Some(word) => (call.args[0], leak.derefs.saturating_add((word > 0).into())),
            };
            self.flow(HEAP, from, derefs.min(MOST_DEREFS as u8) as i8);
        }
    }

    /// The edges, and as many more as any callees could add short of leaking to the heap.
    fn passing_through(&self) -> Vec<Edge> {
        let mut edges = self.edges.clone();
        for call in &self.calls {
            for &to in call.results.iter().filter(|&&result| result != HEAP) {
                edges.extend(call.args.iter().filter(|&&arg| arg != HEAP).map(|&from| Edge { to, from, derefs: 0 }));
            }
        }
        edges
    }

    /// Drops the edges and calls that nothing from `sources` can reach.
    pub(super) fn keep_downstream(&mut self, sources: impl Iterator<Item = Node>) {
        let reversed = self.passing_through().into_iter().map(|edge| Edge { to: edge.from, from: edge.to, ..edge });
        let outgoing = Adjacency::new(self.node_count, reversed.collect());
        let mut reached = vec![false; self.node_count as usize];
        let mut work: Vec<Node> = sources.collect();
        while let Some(node) = work.pop() {
            if node != HEAP && !std::mem::replace(&mut reached[node as usize], true) {
                work.extend(outgoing.of(node).iter().map(|edge| edge.from));
            }
        }
        self.edges.retain(|edge| reached[edge.from as usize]);
        self.calls.retain_mut(|call| {
            call.args.iter_mut().filter(|arg| !reached[**arg as usize]).for_each(|arg| *arg = HEAP);
            call.args.iter().any(|&arg| arg != HEAP)
        });
    }

    /// Numbers the nodes in order of mention, so that an edit elsewhere in the function leaves the graph equal.
    pub(super) fn renumber(&mut self) {
        let mut numbers: Vec<_> =
            (0..self.node_count).map(|node| (node < self.results().end).then_some(node)).collect();
        let mut next = self.results().end..;
        let in_edges = self.edges.iter_mut().flat_map(|edge| [&mut edge.from, &mut edge.to]);
        for node in in_edges.chain(self.calls.iter_mut().flat_map(|call| call.args.iter_mut().chain(&mut call.results)))
        {
            let number = &mut numbers[*node as usize];
            *number = number.or_else(|| next.next());
            *node = number.unwrap_or(HEAP);
        }
        self.node_count = next.start;
        self.edges.sort_unstable();
        self.edges.dedup();
        self.edges.shrink_to_fit();
    }
}

/// Edges, grouped by `to`.
struct Adjacency {
    edges: Vec<Edge>,
    starts: Vec<u32>,
}

impl Adjacency {
    fn new(nodes: u32, mut edges: Vec<Edge>) -> Self {
        edges.sort_unstable_by_key(|edge| edge.to);
        let mut starts = vec![0; nodes as usize + 1];
        edges.iter().for_each(|edge| starts[edge.to as usize + 1] += 1);
        (0..nodes as usize).for_each(|node| starts[node + 1] += starts[node]);
        Self { edges, starts }
    }

    fn of(&self, node: Node) -> &[Edge] {
        &self.edges[self.starts[node as usize] as usize..self.starts[node as usize + 1] as usize]
    }
}

pub(super) struct Walker {
    incoming: Adjacency,
    /// The fewest dereferences from each node to the roots of the last walk.
    derefs: Vec<Option<i8>>,
    touched: Vec<Node>,
    escaped: Vec<bool>,
}

impl Walker {
    pub(super) fn new<'a>(graph: &Graph, summary_of: impl Fn(Symbol) -> Option<&'a Summary>) -> Self {
        let mut resolved = Graph { edges: graph.edges.clone(), calls: Vec::new(), captures: Vec::new(), ..*graph };
        graph.calls.iter().for_each(|call| resolved.resolve(call, summary_of(call.callee).map(Summary::leaks)));
        Self::over(graph.node_count, resolved.edges)
    }

    /// A walker that takes every callee to return all of its arguments.
    pub(super) fn passing_through(graph: &Graph) -> Self {
        Self::over(graph.node_count, graph.passing_through())
    }

    fn over(nodes: u32, edges: Vec<Edge>) -> Self {
        let (derefs, escaped) = (vec![None; nodes as usize], vec![false; nodes as usize]);
        Self { incoming: Adjacency::new(nodes, edges), derefs, touched: Vec::new(), escaped }
    }

    /// Calls `found` with each object whose address the roots can reach. Gives the number of nodes visited.
    pub(super) fn walk(&mut self, roots: &[Node], mut found: impl FnMut(Node)) -> usize {
        self.touched.drain(..).for_each(|node| self.derefs[node as usize] = None);
        let mut work: Vec<(Node, i8)> = roots.iter().map(|&root| (root, 0)).collect();
        while let Some((node, derefs)) = work.pop() {
            if derefs < 0 {
                found(node);
            }
            // Whoever has an object's address has its contents.
            let (derefs, best) = (derefs.clamp(0, MOST_DEREFS), &mut self.derefs[node as usize]);
            if best.is_none_or(|best| derefs < best) {
                *best = Some(derefs);
                self.touched.push(node);
                work.extend(self.incoming.of(node).iter().map(|edge| (edge.from, derefs + edge.derefs)));
            }
        }
        self.touched.len()
    }

    /// Finds the objects that escape, given some that do, and gives the leaks of the parameters.
    pub(super) fn solve(&mut self, graph: &Graph, mut on_heap: Vec<Node>) -> Vec<Leak> {
        let mut leaks = Vec::new();
        for (node, result) in graph.results().zip(0..) {
            self.walk(&[node], |object| on_heap.push(object));
            leaks.extend(self.leaks(graph, Some(result)));
        }
        on_heap.push(HEAP);
        let mut escaped = std::mem::take(&mut self.escaped);
        on_heap.iter().for_each(|&object| escaped[object as usize] = true);
        self.walk(&on_heap, |object| escaped[object as usize] = true);
        self.escaped = escaped;
        let to_heap: Vec<_> = self.leaks(graph, None).collect();
        leaks.retain(|leak| !to_heap.iter().any(|worse| worse.param == leak.param && worse.derefs <= leak.derefs));
        leaks.extend(to_heap);
        leaks
    }

    /// The parameters that the last walk reached.
    fn leaks(&self, graph: &Graph, result: Option<u16>) -> impl Iterator<Item = Leak> {
        let in_closure = graph.captures.iter().chain(&[0]).map(|word| Summary::CONTEXT - word);
        let numbers = (0..graph.param_count as u16).chain(in_closure);
        let leak = move |(node, param)| Some(Leak { param, result, derefs: self.derefs[node as usize]? as u8 });
        graph.params().zip(numbers).filter_map(leak)
    }

    pub(super) fn escapes(&self, object: Node) -> bool {
        self.escaped[object as usize]
    }
}
