//! Reads the flows of pointers off a function's SSA.

use ingot_ssa::{Aux, CallFlags, CallInfo, Function, Op, Param, SlotKind, Ty, ValueId};
use rustc_hash::FxHashSet;

use super::captures::{self, Fillings};
use super::graph::{Call, Graph, HEAP, Node};
use crate::address::closure_code;

const LARGEST_DECLARED: u64 = 128 << 10;
const LARGEST_IMPLICIT: u64 = 64 << 10;

pub(super) struct Flows {
    pub graph: Graph,
    /// Each `Alloc`, with the node of its contents.
    pub allocations: Vec<(ValueId, Node)>,
    /// The node of each slot's contents.
    pub slots: Vec<Node>,
    /// Each value's node, or `HEAP` if it cannot point to the stack. Pointers into one object share a node.
    pub nodes: Vec<Node>,
    /// For the nodes that are the address of one object, that object.
    pointees: Vec<Node>,
    /// For each call, the node of its first result; the others follow.
    first_results: Vec<Node>,
    /// For a pointer, what it was derived from by arithmetic alone.
    bases: Vec<ValueId>,
    fillings: Fillings,
}

impl Flows {
    pub(super) fn new(func: &Function) -> Self {
        Self::observed(func, |_, _| {})
    }

    /// `observe` is shown the graph just before each value's edges and calls are added.
    pub(super) fn observed(func: &Function, mut observe: impl FnMut(ValueId, &Graph)) -> Self {
        let count = func.values.len();
        let mut flows = Self {
            graph: Graph::new(func.signature.params.len(), captures::loaded_words(func), func.signature.results.len()),
            allocations: Vec::new(),
            slots: Vec::new(),
            nodes: vec![HEAP; count],
            pointees: Vec::new(),
            first_results: vec![HEAP; count],
            fillings: Fillings::default(),
            bases: (0..count as u32).map(ValueId).collect(),
        };
        for slot in &func.slots {
            let object = flows.add_object();
            flows.slots.push(object);
            match slot.kind {
                SlotKind::Param(index) => flows.graph.flow(object, flows.graph.params().start + u32::from(index), 0),
                SlotKind::Result(index) => flows.graph.flow(flows.graph.results().start + u32::from(index), object, 0),
                SlotKind::Local | SlotKind::Pinned => {}
            }
        }
        let order = func.reverse_postorder();
        let listed = || order.iter().flat_map(|&block| func[block].values.iter().copied());
        listed().for_each(|value| flows.nodes[value.index()] = flows.node_for(func, value));
        for value in listed() {
            observe(value, &flows.graph);
            flows.add_edges(func, value);
        }
        std::mem::take(&mut flows.fillings).tell_apart(&mut flows.graph, &flows.pointees);
        flows
    }

    pub(super) fn too_big<'a>(&'a self, func: &'a Function) -> impl Iterator<Item = Node> + 'a {
        let is_too_big = |&&(alloc, _): &&(ValueId, Node)| match func[alloc].aux {
            Aux::Allocation(it) => it.layout.size > if it.implicit { LARGEST_IMPLICIT } else { LARGEST_DECLARED },
            _ => true,
        };
        self.allocations.iter().filter(is_too_big).map(|&(_, object)| object)
    }

    /// A node for an object's contents. The next node is its address.
    fn add_object(&mut self) -> Node {
        let (object, address) = (self.graph.add_node(), self.graph.add_node());
        self.graph.flow(address, object, -1);
        self.pointees.resize(address as usize, HEAP);
        self.pointees.push(object);
        object
    }

    fn node(&self, value: ValueId) -> Node {
        self.nodes[value.index()]
    }

    /// Where a store through this address goes: to a known object, or for all we know to the heap.
    fn destination(&self, address: ValueId) -> Node {
        self.pointees.get(self.node(address) as usize).copied().unwrap_or(HEAP)
    }

    fn node_for(&mut self, func: &Function, id: ValueId) -> Node {
        let value = &func[id];
        match (value.op, value.aux) {
            (Op::Alloc, _) => {
                let object = self.add_object();
                self.allocations.push((id, object));
                self.first_results[id.index()] = object + 1;
                HEAP
            }
            (_, Aux::Call(call)) => {
                let nodes: Vec<_> = call.signature.results.iter().map(|_| self.graph.add_node()).collect();
                self.first_results[id.index()] = nodes.first().copied().unwrap_or(HEAP);
                HEAP
            }
            _ if value.ty != Ty::Ptr => HEAP,
            (Op::Const | Op::Addr | Op::Hide, _) => HEAP,
            (Op::SlotAddr, Aux::Slot(slot)) => self.slots[slot.index()] + 1,
            (Op::Arg, _) => self.graph.params().start + owner(&func.signature.params, value.imm),
            (Op::Context, _) => self.graph.params().end - 1,
            (Op::OffPtr | Op::AddPtr | Op::Copy, _) => {
                self.bases[id.index()] = self.bases[value.args[0].index()];
                self.node(value.args[0])
            }
            (Op::Pick, _) => match (&func[value.args[0]], self.first_results[value.args[0].index()]) {
                (_, HEAP) => self.graph.add_node(),
                (source, first) => {
                    first + source.call_info().map_or(0, |call| owner(&call.signature.results, value.imm))
                }
            },
            _ => self.graph.add_node(),
        }
    }

    fn add_edges(&mut self, func: &Function, id: ValueId) {
        let (value, own) = (&func[id], self.node(id));
        let args = &value.args[..];
        match value.op {
            Op::Phi | Op::Select => args.iter().for_each(|&arg| self.graph.flow(own, self.nodes[arg.index()], 0)),
            Op::Load if value.ty == Ty::Ptr => {
                match captures::loaded_word(func, id).and_then(|word| self.graph.capture(word)) {
                    Some(capture) => self.graph.flow(own, capture, 0),
                    None => {
                        self.fillings.note_load(func, args[0], self.graph.edges.len());
                        self.graph.flow(own, self.node(args[0]), 1);
                    }
                }
            }
            Op::Pick if value.ty == Ty::Ptr && matches!(func[args[0]].op, Op::AtomicLoad | Op::AtomicSwap) => {
                self.graph.flow(own, self.node(func[args[0]].args[0]), 1);
            }
            Op::IntToPtr => self.follow_arithmetic(func, own, args[0]),
            Op::Store => self.add_store(func, id),
            Op::Move if value.layout().is_some_and(|layout| layout.has_pointers()) => {
                if self.bases[args[0].index()] != self.bases[args[1].index()] {
                    self.graph.flow(self.destination(args[0]), self.node(args[1]), 1);
                }
            }
            Op::AtomicStore | Op::AtomicSwap => self.graph.flow(HEAP, self.node(args[1]), 0),
            Op::AtomicCas => self.graph.flow(HEAP, self.node(args[2]), 0),
            Op::Leak => self.graph.flow(HEAP, self.node(args[0]), 0),
            Op::Alloc => {
                let object = self.first_results[id.index()] - 1;
                args.iter().for_each(|&arg| self.graph.flow(object, self.nodes[arg.index()], 0));
            }
            Op::Return => {
                for (&arg, index) in args[..args.len() - 1].iter().zip(0..).filter(|(arg, _)| func[**arg].ty == Ty::Ptr)
                {
                    let result = self.graph.results().start + owner(&func.signature.results, index);
                    self.graph.flow(result, self.node(arg), 0);
                }
            }
            _ => {
                if let Some(call) = value.call_info() {
                    self.add_call(func, id, call);
                }
            }
        }
    }

    fn add_store(&mut self, func: &Function, store: ValueId) {
        let (address, content) = (func[store].args[0], func[store].args[1]);
        let to = self.destination(address);
        if let Some((closure, callee)) = closure_code(func, store).filter(|_| to != HEAP) {
            self.fillings.start(func, closure, self.graph.calls.len());
            self.graph.calls.push(Call {
                callee,
                args: vec![self.node(address)],
                results: Vec::new(),
                makes_closure: true,
            });
        }
        // `b.rest = b.rest[n:]` puts nothing in the object that it did not hold.
        let source = &func[self.bases[content.index()]];
        if source.op != Op::Load || self.bases[source.args[0].index()] != self.bases[address.index()] {
            self.graph.flow(to, self.node(content), 0);
            self.fillings.note_store(func, address, self.node(content));
        }
    }

    /// Pointers flow through the arithmetic that `unsafe` allows, but not through memory.
    fn follow_arithmetic(&mut self, func: &Function, to: Node, integer: ValueId) {
        let (mut work, mut seen) = (vec![integer], FxHashSet::default());
        while let Some(value) = work.pop() {
            let value = &func[value];
            match value.op {
                Op::PtrToInt => self.graph.flow(to, self.node(value.args[0]), 0),
                Op::Add
                | Op::Sub
                | Op::Mul
                | Op::UDiv
                | Op::URem
                | Op::Neg
                | Op::And
                | Op::Or
                | Op::Xor
                | Op::Not
                | Op::Shl
                | Op::UShr
                | Op::ShlBounded
                | Op::UShrBounded
                | Op::Copy => {
                    work.extend(value.args.iter().filter(|&&arg| seen.insert(arg)));
                }
                _ => {}
            }
        }
    }

    fn add_call(&mut self, func: &Function, id: ValueId, call: &CallInfo) {
        let mut operands = &func[id].args[usize::from(func[id].op != Op::Call)..];
        let mut take = |count: usize| operands.split_off(..count).expect("a call's operands match its signature");
        let mut args = Vec::with_capacity(call.signature.params.len());
        for param in &call.signature.params {
            let (given, derefs) = param.parts.as_ref().map_or((1, 1), |parts| (parts.len(), 0));
            let mut pointers = take(given).iter().map(|&arg| self.nodes[arg.index()]).filter(|&node| node != HEAP);
            args.push(match (pointers.next(), pointers.clone().next()) {
                (None, _) => HEAP,
                (Some(only), None) if derefs == 0 => only,
                _ if !param.layout.has_pointers() && derefs == 1 => HEAP,
                (Some(first), _) => {
                    let arg = self.graph.add_node();
                    pointers.chain([first]).for_each(|pointer| self.graph.flow(arg, pointer, derefs));
                    arg
                }
            });
        }
        let mut results = Vec::with_capacity(call.signature.results.len());
        for (result, node) in call.signature.results.iter().zip(self.first_results[id.index()]..) {
            if result.parts.is_none() {
                self.graph.flow(self.destination(take(1)[0]), node, 0);
            }
            results.push(if result.layout.has_pointers() { node } else { HEAP });
        }
        match call.callee {
            _ if call.flags.contains(CallFlags::DEFER) => {}
            Some(callee) if call.leaks.is_none() => {
                self.graph.calls.push(Call { callee, args, results, makes_closure: false })
            }
            _ => self.graph.apply(&args, &results, call.leaks.as_deref()),
        }
    }
}

/// The index of the parameter or result that scalar number `scalar` belongs to.
fn owner(params: &[Param], scalar: i64) -> u32 {
    let mut end = 0;
    let holds_it = |param: &Param| {
        end += param.parts.as_ref().map_or(0, |parts| parts.len() as i64);
        scalar < end
    };
    params.iter().position(holds_it).unwrap_or(0) as u32
}
