//! Applies rules to a function until none matches.
//!
//! While it runs, each block's values are a linked list and use counts are exact. A replaced value stays as a
//! `Copy`, which matching looks through, with its uses handed to its replacement.

use std::fmt;

use super::compile::{MOST_NODES, Rule};
use super::result::{Operand, Outcome, Step};
use super::tree::Candidate;
use super::{RuleName, RuleSet};
use crate::clean::resolve_operands;
use crate::{Args, Aux, BlockId, Function, Op, OpFlags, Ty, Value, ValueId, eliminate_copies};

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Order {
    OperandsFirst,
    UsersFirst,
}

/// The rules that kept firing.
#[derive(Clone, PartialEq, Eq, Debug)]
pub struct RuleLoop(pub Vec<RuleName>);

impl fmt::Display for RuleLoop {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let names: Vec<_> = self.0.iter().map(RuleName::to_string).collect();
        write!(f, "these rules never settle: {}", names.join(", "))
    }
}

impl std::error::Error for RuleLoop {}

const NONE: ValueId = ValueId(u32::MAX);

#[derive(Clone, Copy)]
struct Link {
    previous: ValueId,
    next: ValueId,
    uses: u32,
    is_dead: bool,
    /// When it was last tried, no rule had its shape.
    is_at_rest: bool,
}

/// Where a rule is being tried. Operands there may be copies: read them with [`Site::arg`].
pub struct Site<'a> {
    pub func: &'a Function,
    pub root: ValueId,
    /// As given to [`RuleSet::rewrite_in_phase`].
    pub phase: i64,
    links: &'a [Link],
}

impl<'a> Site<'a> {
    /// Outside a rewrite, where uses are not counted.
    pub(super) fn unlinked(func: &'a Function, root: ValueId) -> Self {
        Self { func, root, phase: 0, links: &[] }
    }

    pub fn arg(&self, value: ValueId, index: usize) -> ValueId {
        self.func.arg(value, index)
    }

    pub fn uses(&self, value: ValueId) -> u32 {
        self.links[value.index()].uses
    }

    /// Whether `load` has one use, and could as well read memory where the root stands.
    pub fn can_fuse(&self, load: ValueId) -> bool {
        const FARTHEST: usize = 256;
        let earlier = |value: &ValueId| Some(self.links[value.index()].previous).filter(|&value| value != NONE);
        let mut above = std::iter::successors(earlier(&self.root), earlier).take(FARTHEST);
        let writes = |value: ValueId| self.func[value].ty == Ty::Mem && !self.links[value.index()].is_dead;
        self.uses(load) == 1
            && self.func[load].block == self.func[self.root].block
            && above.find(|&value| value == load || writes(value)) == Some(load)
    }
}

impl RuleSet {
    /// Says whether any rule fired. Leaves no copy listed, and no unused value but in cycles of phis.
    pub fn rewrite(&self, func: &mut Function, order: Order) -> Result<bool, RuleLoop> {
        self.rewrite_in_phase(func, order, 0)
    }

    /// As [`rewrite`](Self::rewrite), with a number that helpers can read to hold some rules back until later.
    pub fn rewrite_in_phase(&self, func: &mut Function, order: Order, phase: i64) -> Result<bool, RuleLoop> {
        eliminate_copies(func);
        let blocks = func.reverse_postorder();
        let fired_before = func.fired.len();
        self.note_operations(func);
        let mut rewriter = Rewriter::new(self, func, phase);
        let outcome = rewriter.settle(&blocks, order);
        rewriter.finish();
        outcome.map(|()| func.fired.len() != fired_before)
    }

    /// Applies one rule at `root`, once, and says whether it matched.
    #[doc(hidden)]
    pub fn fire(&self, index: usize, func: &mut Function, root: ValueId, phase: i64) -> bool {
        let (rule, mut rewriter) = (&self.rules[index], Rewriter::new(self, func, phase));
        self.forest.candidates(rewriter.func, root, &mut rewriter.candidates);
        let site = Site { func: rewriter.func, root, phase, links: &rewriter.links };
        let mut own = rewriter.candidates.iter().filter(|candidate| candidate.rule as usize == index);
        let is_match = own.any(|candidate| matches(rule, candidate.swaps, &site, &mut rewriter.nodes));
        if is_match {
            rewriter.apply(rule, root);
        }
        rewriter.finish();
        is_match
    }
}

struct Rewriter<'a> {
    rules: &'a RuleSet,
    func: &'a mut Function,
    phase: i64,
    links: Vec<Link>,
    first: Vec<ValueId>,
    /// How many more times rules may fire before they count as looping.
    budget: usize,
    /// After a sweep with operands first, such a value stays at rest until another rule fires.
    skips_those_at_rest: bool,
    is_changed: bool,
    candidates: Vec<Candidate>,
    nodes: [ValueId; MOST_NODES],
    released: Vec<ValueId>,
}

impl<'a> Rewriter<'a> {
    fn new(rules: &'a RuleSet, func: &'a mut Function, phase: i64) -> Self {
        let mut links = Vec::with_capacity(func.values.len() * 3 / 2);
        links
            .resize(func.values.len(), Link { previous: NONE, next: NONE, uses: 0, is_dead: false, is_at_rest: false });
        let mut first = Vec::with_capacity(func.blocks.len());
        for block in &func.blocks {
            first.push(block.values.first().copied().unwrap_or(NONE));
            for (index, &value) in block.values.iter().enumerate() {
                let link = &mut links[value.index()];
                link.previous = block.values.get(index.wrapping_sub(1)).copied().unwrap_or(NONE);
                link.next = block.values.get(index + 1).copied().unwrap_or(NONE);
                for arg in &func[value].args {
                    links[arg.index()].uses += 1;
                }
            }
        }
        let unused = |&value: &ValueId| links[value.index()].uses == 0 && !rules.ops.has_effect(&func[value]);
        let unused: Vec<_> = func.listed().filter(unused).collect();
        let mut rewriter = Self {
            rules,
            budget: 1000 + 40 * func.values.len(),
            func,
            phase,
            links,
            first,
            skips_those_at_rest: false,
            is_changed: !unused.is_empty(),
            candidates: Vec::with_capacity(32),
            nodes: [NONE; MOST_NODES],
            released: Vec::with_capacity(16),
        };
        for value in unused {
            rewriter.kill(value);
        }
        rewriter
    }

    fn settle(&mut self, blocks: &[BlockId], order: Order) -> Result<(), RuleLoop> {
        loop {
            let before = self.budget;
            match order {
                Order::OperandsFirst => blocks.iter().try_for_each(|&block| self.sweep_down(block))?,
                Order::UsersFirst => blocks.iter().rev().try_for_each(|&block| self.sweep_up(block))?,
            }
            if self.budget == before {
                return Ok(());
            }
            self.skips_those_at_rest = order == Order::OperandsFirst;
        }
    }

    fn sweep_down(&mut self, block: BlockId) -> Result<(), RuleLoop> {
        let mut value = self.first[block.index()];
        while value != NONE {
            let previous = self.links[value.index()].previous;
            value = match (self.improve(value)?, previous) {
                (false, _) => self.links[value.index()].next,
                // Go back to the first of the values just made.
                (true, NONE) => self.first[block.index()],
                (true, _) => self.links[previous.index()].next,
            };
        }
        Ok(())
    }

    fn sweep_up(&mut self, block: BlockId) -> Result<(), RuleLoop> {
        let mut value = self.func.terminator(block);
        while value != NONE {
            while self.improve(value)? {}
            value = self.links[value.index()].previous;
        }
        Ok(())
    }

    fn finish(self) {
        if !self.is_changed {
            return;
        }
        let func = self.func;
        for block in func.block_ids() {
            let mut values = std::mem::take(&mut func[block].values);
            values.clear();
            let mut value = self.first[block.index()];
            while value != NONE {
                if !self.links[value.index()].is_dead {
                    resolve_operands(func, value);
                    values.push(value);
                }
                value = self.links[value.index()].next;
            }
            func[block].values = values;
        }
    }

    /// Applies the first rule that matches, and says whether there was one.
    #[inline]
    fn improve(&mut self, root: ValueId) -> Result<bool, RuleLoop> {
        let Link { is_dead, is_at_rest, .. } = self.links[root.index()];
        if is_dead || is_at_rest && self.skips_those_at_rest || !self.rules.forest.has_root(self.func[root].op) {
            return Ok(false);
        }
        self.try_rules(root)
    }

    fn try_rules(&mut self, root: ValueId) -> Result<bool, RuleLoop> {
        let rules = self.rules;
        rules.forest.candidates(self.func, root, &mut self.candidates);
        self.links[root.index()].is_at_rest = self.candidates.is_empty() && self.func[root].op != Op::Phi;
        let site = Site { func: self.func, root, phase: self.phase, links: &self.links };
        let found = self.candidates.iter().find_map(|candidate| {
            let rule = &rules.rules[candidate.rule as usize];
            matches(rule, candidate.swaps, &site, &mut self.nodes).then_some(rule)
        });
        let Some(rule) = found else { return Ok(false) };
        if self.budget == 0 {
            let mut names: Vec<_> = self.func.fired.iter().rev().take(200).map(|&(_, name)| name).collect();
            names.sort_unstable();
            names.dedup();
            return Err(RuleLoop(names));
        }
        self.budget -= 1;
        self.skips_those_at_rest = false;
        rules.note_results(rule);
        self.apply(rule, root);
        Ok(true)
    }

    fn apply(&mut self, rule: &Rule, root: ValueId) {
        self.is_changed = true;
        let first_made = self.func.values.len() as u32;
        match &rule.outcome {
            Outcome::InPlace { swaps_successors } => {
                let (last, inner) = rule.steps.split_last().expect("an outcome in place has a step");
                inner.iter().for_each(|step| self.insert(rule, step, root, first_made));
                let value = self.build(rule, last, root, first_made);
                let old = std::mem::replace(&mut self.func[root], value);
                self.released.extend(old.args);
                self.release();
                if *swaps_successors {
                    self.func.swap_successors(old.block);
                }
            }
            Outcome::Replaced { with, before } => {
                let anchor = self.nodes[usize::from(*before)];
                rule.steps.iter().for_each(|step| self.insert(rule, step, anchor, first_made));
                let mut replacement = Args::new();
                self.add_operand(rule, with, first_made, &mut replacement);
                self.links[replacement[0].index()].uses += std::mem::take(&mut self.links[root.index()].uses);
                self.kill(root);
                self.func.replace(root, replacement[0]);
            }
            Outcome::Removed => self.kill(root),
        }
        self.func.fired.push((root, rule.name));
        if self.func[root].ty == Ty::Mem {
            self.kill_absorbed_stores(rule);
        }
    }

    fn kill_absorbed_stores(&mut self, rule: &Rule) {
        for (number, node) in rule.nodes.iter().enumerate().skip(1) {
            let (value, link) = (self.nodes[number], self.links[self.nodes[number].index()]);
            let is_plain = |op| !self.rules.ops.info(op).flags.intersects(OpFlags::CALL | OpFlags::FIXED);
            if self.func[value].ty == Ty::Mem && link.uses == 0 && !link.is_dead && node.op.is_some_and(is_plain) {
                // If the two fault, the first is to blame.
                if self.func[value].args.first().is_some_and(|&to| self.func[to].op != Op::SlotAddr) {
                    let pos = self.func[value].pos;
                    self.func[self.nodes[0]].pos = pos;
                }
                self.kill(value);
            }
        }
    }

    fn add_operand(&self, rule: &Rule, operand: &Operand, first_made: u32, args: &mut Args) {
        match operand {
            Operand::Matched(node) => args.push(self.nodes[usize::from(*node)]),
            Operand::Found(expr) => args.push(self.func.resolve(expr.get(&self.site(), &self.nodes))),
            Operand::Made(step) => args.push(ValueId(first_made + u32::from(*step))),
            Operand::Rest(node) => {
                let (value, listed) = (self.nodes[usize::from(*node)], rule.nodes[usize::from(*node)].listed);
                args.extend(self.func[value].args[usize::from(listed)..].iter().map(|&arg| self.func.resolve(arg)));
            }
        }
    }

    fn site(&self) -> Site<'_> {
        Site { func: self.func, root: self.nodes[0], phase: self.phase, links: &self.links }
    }

    /// The value that a step describes, in the place of `anchor`. Its operands count as used.
    fn build(&mut self, rule: &Rule, step: &Step, anchor: ValueId, first_made: u32) -> Value {
        let (site, nodes) = (self.site(), &self.nodes);
        let ty = match (&step.ty, self.func[site.root].ty) {
            (Some(ty), _) => ty.get(&site, nodes),
            (None, ty) if ty.is_int() || ty.in_float_register() => ty,
            (None, _) => Ty::I64,
        };
        let imm = step.imm.as_ref().map_or(0, |imm| imm.get(&site, nodes));
        let imm = if step.op == Op::Const { ty.normalize(imm) } else { imm };
        let aux = step.aux.as_ref().map_or(Aux::None, |aux| aux.get(&site, nodes));
        let mut args = Args::new();
        step.operands.iter().for_each(|operand| self.add_operand(rule, operand, first_made, &mut args));
        args.iter().for_each(|arg| self.links[arg.index()].uses += 1);
        Value { op: step.op, ty, block: self.func[anchor].block, pos: self.func[anchor].pos, args, imm, aux }
    }

    fn insert(&mut self, rule: &Rule, step: &Step, anchor: ValueId, first_made: u32) {
        let (value, id) = (self.build(rule, step, anchor, first_made), ValueId(self.func.values.len() as u32));
        let previous = std::mem::replace(&mut self.links[anchor.index()].previous, id);
        match previous {
            NONE => self.first[value.block.index()] = id,
            _ => self.links[previous.index()].next = id,
        }
        self.links.push(Link { previous, next: anchor, uses: 0, is_dead: false, is_at_rest: false });
        self.func.values.push(value);
        self.func.fired.push((id, rule.name));
    }

    fn kill(&mut self, value: ValueId) {
        self.links[value.index()].is_dead = true;
        self.released.extend_from_slice(&self.func[value].args);
        self.release();
    }

    /// Takes one use from each released value, and removes those left with none.
    fn release(&mut self) {
        while let Some(value) = self.released.pop() {
            let value = self.func.resolve(value);
            let link = &mut self.links[value.index()];
            link.uses -= 1;
            if link.uses == 0 && !self.rules.ops.has_effect(&self.func[value]) {
                link.is_dead = true;
                self.released.extend_from_slice(&self.func[value].args);
            }
        }
    }
}

/// Whether the rest of a rule holds, given that the tree has matched its shape. Fills `nodes`.
#[inline]
fn matches(rule: &Rule, swaps: u64, site: &Site, nodes: &mut [ValueId; MOST_NODES]) -> bool {
    for (number, node) in rule.nodes.iter().enumerate() {
        let id = if number == 0 { site.root } else { site.arg(nodes[usize::from(node.parent)], node.operand(swaps)) };
        let (value, listed) = (&site.func[id], usize::from(node.listed));
        let has_operands = node.op.is_none() || value.args.len() == listed || node.is_open && value.args.len() > listed;
        if !has_operands {
            return false;
        }
        nodes[number] = id;
    }
    rule.conditions.iter().all(|condition| condition.get(site, nodes))
}
