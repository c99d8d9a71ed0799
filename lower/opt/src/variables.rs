//! Builds SSA form for numbered variables: each read is joined to the writes that reach it.

use ingot_ssa::debug::{Binding, stretches};
use ingot_ssa::{BlockId, Function, Op, Pos, RuleName, Ty, ValueId, remove_unreachable};
use rustc_hash::FxHashMap;

/// Past this product of bindings and values, the variables of copied values are given up.
const MOST_REBINDING: usize = 1 << 22;

#[derive(Default)]
pub(crate) struct Variables {
    /// The last value that each block gives each variable.
    latest: FxHashMap<(BlockId, u32), ValueId>,
    /// Phis that stand for a variable at the start of their block, and have no operands yet.
    phis: Vec<(ValueId, u32)>,
    /// Those of the source, if an explanation has asked for them.
    pub names: FxHashMap<u32, RuleName>,
}

impl Variables {
    pub(crate) fn write(&mut self, block: BlockId, variable: u32, value: ValueId) {
        self.latest.insert((block, variable), value);
    }

    /// The variable's value in `start`, after the writes so far. The blocks above it, as far as the nearest one
    /// with several predecessors, must have had all their writes. Every block must be reachable or empty.
    pub(crate) fn read(&mut self, func: &mut Function, start: BlockId, variable: u32, ty: Ty, pos: Pos) -> ValueId {
        let mut block = start;
        let value = loop {
            if let Some(&value) = self.latest.get(&(block, variable)) {
                break value;
            }
            if let [pred] = func[block].preds[..] {
                block = pred;
                continue;
            }
            let phi = func.create(block, pos, Op::Phi, ty, &[]);
            self.phis.push((phi, variable));
            self.latest.insert((block, variable), phi);
            break phi;
        };
        self.latest.insert((start, variable), value);
        value
    }

    /// For values that have been copied, each a variable numbered as the value is: points each use at whichever
    /// version reaches it.
    pub(crate) fn mend(mut self, func: &mut Function, copied: &[ValueId]) {
        remove_unreachable(func);
        let mut is_copied = vec![false; func.values.len()];
        copied.iter().for_each(|value| is_copied[value.index()] = true);
        let named =
            func.fired.iter().rev().filter(|(value, name)| name.variable().is_some() && is_copied[value.index()]);
        self.names.extend(named.map(|&(value, name)| (value.0, name)));
        let bindings = func.unbind(|_, value| is_copied[value.index()]);
        let uses_one = |&user: &ValueId| func[user].args.iter().any(|arg| is_copied[arg.index()]);
        for user in func.listed().filter(uses_one).collect::<Vec<_>>() {
            for (index, arg) in
                func[user].args.clone().into_iter().enumerate().filter(|(_, arg)| is_copied[arg.index()])
            {
                let (block, ty, pos) = (func[user].block, func[arg].ty, func[arg].pos);
                let block = if func[user].op == Op::Phi { func[block].preds[index] } else { block };
                func[user].args[index] = self.read(func, block, arg.0, ty, pos);
            }
        }
        self.complete_phis(func);
        self.bind_versions(func, bindings);
    }

    /// Gives each node of a binding the version of its value that reaches that node.
    fn bind_versions(&self, func: &mut Function, bindings: Vec<(ValueId, Binding)>) {
        if bindings.len() * func.values.len() > MOST_REBINDING {
            return;
        }
        for (value, binding) in bindings {
            let version = |user: ValueId| {
                let only_pred = |&block: &BlockId| {
                    Some(func[block].preds.first().copied()?).filter(|_| func[block].preds.len() == 1)
                };
                let mut above = std::iter::successors(Some(func[user].block), only_pred).take(func.blocks.len());
                above.find_map(|block| self.latest.get(&(block, value.0)).copied())
            };
            let held_at = |user: ValueId| {
                let node = func.node_in(binding.frame, func[user].pos).filter(|node| binding.nodes.contains(node))?;
                Some((node, version(user)))
            };
            let runs = |&user: &ValueId| !matches!(func[user].op, Op::Phi | Op::Const | Op::Copy);
            let mut held: Vec<_> = func.listed().filter(runs).filter_map(held_at).collect();
            held.sort_unstable();
            for (nodes, version) in stretches(&held) {
                func.bind(version, &Binding { nodes, ..binding.clone() });
            }
        }
    }

    pub(crate) fn finish(mut self, func: &mut Function) {
        self.complete_phis(func);
    }

    fn complete_phis(&mut self, func: &mut Function) {
        let mut next = 0;
        while let Some(&(phi, variable)) = self.phis.get(next) {
            let (block, ty, pos) = (func[phi].block, func[phi].ty, func[phi].pos);
            for pred in func[block].preds.clone() {
                let value = self.read(func, pred, variable, ty, pos);
                func[phi].args.push(value);
            }
            // Nothing is written before the entry, so any value will do there.
            if block == BlockId::ENTRY {
                func[phi].op = Op::Const;
            }
            func.fired.extend(self.names.get(&variable).map(|&name| (phi, name)));
            next += 1;
        }
        let mut phis: Vec<_> = self.phis.iter().map(|&(phi, _)| (func[phi].block, phi)).collect();
        phis.sort_unstable();
        for group in phis.chunk_by(|a, b| a.0 == b.0) {
            func[group[0].0].values.splice(0..0, group.iter().map(|&(_, phi)| phi));
        }
    }
}
