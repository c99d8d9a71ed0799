//! Switches on values and on types.

use std::collections::{BTreeMap, BTreeSet};

use ingot_ssa::{BlockId, Likely, Op, Ty};
use ingot_syntax::{NodeId, Stmt};
use ingot_types::{Basic, Meaning, Type};

use super::{Body, Val};
use crate::data::type_hash;

/// From this many cases on, it pays to branch on a hash or a byte before comparing.
const SORTED_LEAST_CASES: usize = 4;
const HASH_MOST_SHIFT: u32 = 15;

/// One expression or type after `case`, and the block of its clause.
type Case = (NodeId, BlockId);

impl Body<'_> {
    /// A block for each clause, all the cases in order, and where to go if none matches.
    fn clause_blocks(&mut self, clauses: &[NodeId], done: BlockId) -> (Vec<BlockId>, Vec<Case>, BlockId) {
        let (tree, mut cases, mut default) = (self.s.view.tree, Vec::new(), done);
        let blocks: Vec<_> = clauses.iter().map(|_| self.b.block()).collect();
        for (&clause, &block) in clauses.iter().zip(&blocks) {
            let listed = &tree[tree.clause(clause).cases];
            cases.extend(listed.iter().map(|&case| (case, block)));
            if listed.is_empty() {
                default = block;
            }
        }
        (blocks, cases, default)
    }

    pub(super) fn switch_stmt(&mut self, node: NodeId, tag: Option<NodeId>, clauses: &[NodeId]) {
        let (view, tree, done) = (self.s.view, self.s.view.tree, self.b.block());
        let (blocks, cases, default) = self.clause_blocks(clauses, done);
        let is_constant = |case: &Case| view.checked.constant(case.0).is_some();
        let tag = tag.map(|tag| {
            self.hoist(tag);
            let value = if cases.iter().all(is_constant) { self.glimpse(tag) } else { self.expr(tag) };
            (self.ty(tag), self.detach(self.ty(tag), value))
        });
        let basic =
            tag.as_ref().and_then(|tag| self.cx.basic(tag.0)).filter(|basic| basic.is_integer() || basic.is_string());
        // Under `-N` a debugger steps from case to case.
        let basic = basic.filter(|_| !self.s.keeps_variables);
        for run in cases.chunk_by(|a, b| basic.is_some() && is_constant(a) && is_constant(b)) {
            let (case, block, next) = (run[0].0, run[0].1, self.b.block());
            self.at(if run.len() > 1 { node } else { case });
            match (&tag, basic) {
                (None, _) if self.cx.is_interface(self.ty(case)) => {
                    let truth = Val::one(self.b.boolean(true));
                    self.match_case((Type::BOOL, &truth), run[0], next);
                }
                (None, _) => self.condition(case, block, next),
                (Some((_, tag)), Some(Basic::String)) if run.len() > 1 => self.dispatch_strings(tag, run, next),
                (Some((_, tag)), Some(basic)) if run.len() > 1 => {
                    let bits = |case| view.checked.constant(case).map_or(0, |constant| constant.to_bits() as i64);
                    let numbers: Vec<_> = run.iter().map(|&(case, block)| (bits(case), block)).collect();
                    self.b.dispatch(tag.scalar(), !basic.is_unsigned(), &numbers, next);
                }
                (Some((ty, tag)), _) => self.match_case((*ty, tag), run[0], next),
            }
            self.b.enter(next);
        }
        self.stop_at_default(clauses);
        self.b.jump(default);
        for (index, &clause) in clauses.iter().enumerate() {
            let body = &tree[tree.clause(clause).body];
            self.b.enter(blocks[index]);
            self.within(node, done, None, |this| this.stmts(body));
            let last = body.iter().rfind(|&&stmt| tree.stmt(stmt) != Stmt::Empty);
            let next = last.is_some_and(|&last| self.falls_through(last)).then_some(index + 1);
            next.inspect(|&next| self.stop_at(clauses[next]));
            self.b.jump(next.map_or(done, |next| blocks[next]));
        }
        self.b.enter(done);
    }

    fn match_case(&mut self, tag: (Type, &Val), (case, block): Case, otherwise: BlockId) {
        self.hoist(case);
        self.unless_matches_jump(case, tag, case, otherwise);
        self.b.jump(block);
    }

    fn falls_through(&self, stmt: NodeId) -> bool {
        match self.s.view.tree.stmt(stmt) {
            Stmt::Labeled { stmt, .. } => self.falls_through(stmt),
            stmt => stmt == Stmt::Fallthrough,
        }
    }

    /// Branches on a signed number, and has `group` end the block that is made for the items with each number.
    fn dispatch_groups<T>(
        &mut self,
        number: ingot_ssa::ValueId,
        items: impl Iterator<Item = (i64, T)>,
        otherwise: BlockId,
        mut group: impl FnMut(&mut Self, Vec<T>),
    ) {
        let mut groups = BTreeMap::<_, Vec<T>>::new();
        items.for_each(|(key, item)| groups.entry(key).or_default().push(item));
        let targets: Vec<_> = groups.keys().map(|&key| (key, self.b.block())).collect();
        self.b.dispatch(number, true, &targets, otherwise);
        for ((_, block), items) in targets.into_iter().zip(groups.into_values()) {
            self.b.enter(block);
            group(self, items);
        }
    }

    fn dispatch_strings(&mut self, tag: &Val, cases: &[Case], otherwise: BlockId) {
        let checked = self.s.view.checked;
        let texts =
            cases.iter().filter_map(|&(case, block)| Some((checked.constant(case)?.as_bytes()?, (case, block))));
        let by_length = texts.map(|case| (case.0.len() as i64, case));
        self.dispatch_groups(tag.scalars()[1], by_length, otherwise, |this, cases| {
            this.match_texts(tag, cases, otherwise)
        });
    }

    /// The tag is as long as every one of the texts.
    fn match_texts(&mut self, tag: &Val, cases: Vec<(&[u8], Case)>, otherwise: BlockId) {
        let variety = |position: usize| {
            let mut seen = [false; 256];
            cases.iter().filter(|case| !std::mem::replace(&mut seen[usize::from(case.0[position])], true)).count()
        };
        let telling = (0..cases[0].0.len())
            .rev()
            .filter(|_| cases.len() >= SORTED_LEAST_CASES)
            .max_by_key(|&position| variety(position));
        if let Some(position) = telling.filter(|&position| variety(position) > 1) {
            let byte = self.b.load(Ty::I8, tag.scalar(), position as u64);
            // Widened once, for the machines that compare no bytes.
            let byte = self.b.resize(byte, true, Ty::I32);
            let by_byte = cases.into_iter().map(|case| (i64::from(case.0[position] as i8), case));
            return self
                .dispatch_groups(byte, by_byte, otherwise, |this, cases| this.match_texts(tag, cases, otherwise));
        }
        let switch = self.b.pos;
        for (text, (case, block)) in cases {
            self.at(case);
            let (text, next) = (self.string(text), self.b.block());
            self.unless_equal_jump(Type::STRING, &Val::of(&[tag.scalar(), text.scalars()[1]]), &text, next);
            self.b.jump(block);
            self.b.enter(next);
        }
        self.b.pos = switch;
        self.b.jump(otherwise);
    }

    pub(super) fn type_switch(&mut self, node: NodeId, subject: NodeId, clauses: &[NodeId]) {
        let (view, tree, done) = (self.s.view, self.s.view.tree, self.b.block());
        let (from, value) = (self.ty(subject), self.evaluate(subject));
        let (blocks, mut cases, default) = self.clause_blocks(clauses, done);
        self.at(node);
        let on_nil = cases.iter().find(|case| view.is_nil(case.0)).map_or(default, |case| case.1);
        let is_nil = self.b.compare_imm(Op::Eq, value.scalar(), 0);
        self.b.if_jump(is_nil, on_nil, Likely::Second);
        cases.retain(|case| !view.is_nil(case.0));

        // The first word of the value as the interface that matched.
        let first_word = self.b.var_holding(value.scalar());
        let is_concrete = |case: &Case| !view.cx.is_interface(view.ty(case.0));
        let has_methods = |case: &Case| !is_concrete(case) && view.cx.has_itab(view.ty(case.0));
        for run in cases.chunk_by(|a, b| is_concrete(a) && is_concrete(b) || has_methods(a) && has_methods(b)) {
            let next = self.b.block();
            self.at(node);
            if is_concrete(&run[0]) {
                self.match_types(from, &value, run, next);
            } else if run.len() > 1 {
                let interfaces: Vec<_> = run.iter().map(|case| view.ty(case.0)).collect();
                let dynamic = self.dynamic_type(from, &value);
                let [number, itab] = self.find_interface(dynamic, &interfaces);
                self.b.write(first_word, itab);
                self.b.dispatch(number, true, &(0..).zip(run.iter().map(|case| case.1)).collect::<Vec<_>>(), next);
            } else {
                self.at(run[0].0);
                let converted = self.assert_or_jump(&value, from, self.ty(run[0].0), next);
                self.b.write(first_word, converted.scalar());
                self.b.jump(run[0].1);
            }
            self.b.enter(next);
        }
        self.b.jump(default);

        for (&clause, block) in clauses.iter().zip(blocks) {
            self.b.enter(block);
            self.at(clause);
            self.stop_at_default(&[clause]);
            if let Meaning::NewLocal(local) = view.checked.meaning(clause) {
                let bound = match tree[tree.clause(clause).cases] {
                    [case] if view.is_nil(case) => value.clone(),
                    [case] if self.cx.is_interface(self.ty(case)) => {
                        Val::of(&[self.b.read(first_word), value.scalars()[1]])
                    }
                    [case] => self.unbox(self.ty(case), value.scalars()[1]),
                    _ => value.clone(),
                };
                self.declare(local, Some(bound));
            }
            self.within(node, done, None, |this| this.stmts(&tree[tree.clause(clause).body]));
            self.b.jump(done);
        }
        self.b.enter(done);
    }

    /// Ends the block. The value is not nil and the cases are concrete types.
    fn match_types(&mut self, from: Type, value: &Val, cases: &[Case], otherwise: BlockId) {
        let in_turn = |this: &mut Self, cases: Vec<Case>| {
            for (case, block) in cases {
                this.at(case);
                let is_it = this.holds_type(from, value, this.ty(case));
                this.b.if_jump(is_it, block, Likely::Unknown);
            }
            this.b.jump(otherwise);
        };
        if cases.len() <= SORTED_LEAST_CASES {
            return in_turn(self, cases.to_vec());
        }
        let (view, hash) = (self.s.view, self.dynamic_hash(value));
        let hashes: Vec<_> = cases.iter().map(|case| type_hash(view.cx.repr(view.ty(case.0)).descriptor)).collect();
        let size = 2 * cases.len().next_power_of_two();
        // The bits of the hash that tell the most types apart choose the entry.
        let used =
            |shift: &u32| hashes.iter().map(|hash| (hash >> shift) as usize % size).collect::<BTreeSet<_>>().len();
        let shift = (0..=HASH_MOST_SHIFT).rev().max_by_key(used).unwrap_or(0);
        let mut table = vec![Vec::new(); size];
        hashes.iter().zip(cases).for_each(|(hash, &case)| table[(hash >> shift) as usize % size].push(case));
        let blocks: Vec<_> =
            table.iter().map(|cases| if cases.is_empty() { otherwise } else { self.b.block() }).collect();
        let index = self.b.shift(Op::UShrBounded, hash, shift);
        let index = self.b.binary_imm(Op::And, index, size as i64 - 1);
        let index = self.b.resize(index, false, Ty::I64);
        self.b.terminate(Op::JumpTable, &[index], &blocks);
        for (cases, block) in table.into_iter().zip(blocks).filter(|(cases, _)| !cases.is_empty()) {
            self.b.enter(block);
            in_turn(self, cases);
        }
    }
}
