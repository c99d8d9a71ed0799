//! Control flow that needs no types: labels, branch targets, `fallthrough` and terminating statements.

use ingot_syntax::{NodeId, Stmt, Tree, Ustr};
use ustr::UstrMap;

use super::Checker;
use crate::checked::Packed;

/// The `index`th statement of a block, or something inside it.
#[derive(Clone, Copy)]
struct Position {
    block: usize,
    index: usize,
}

struct Block {
    parent: Option<Position>,
    /// The indices of the statements that declare variables.
    declarations: Vec<usize>,
}

struct Label {
    name: NodeId,
    labeled: NodeId,
    position: Position,
}

/// A statement that `break` can leave.
struct Breakable {
    stmt: NodeId,
    label: Option<Ustr>,
    is_loop: bool,
}

struct Branches<'c, 'a> {
    checker: &'c mut Checker<'a>,
    tree: &'a Tree,
    blocks: Vec<Block>,
    labels: Vec<Label>,
    /// Indices into `labels`.
    by_name: UstrMap<usize>,
    used: UstrMap<()>,
    enclosing: Vec<Breakable>,
    /// Each `goto`, with its label.
    jumps: Vec<(NodeId, NodeId, Position)>,
}

impl Checker<'_> {
    /// Finds the target of each branch in a function's body. Function literals inside it are left out.
    pub(super) fn resolve_branches(&mut self, body: &[NodeId]) {
        let (blocks, labels, by_name, used, enclosing, jumps) = Default::default();
        let mut branches = Branches { tree: self.tree, checker: self, blocks, labels, by_name, used, enclosing, jumps };
        branches.block(body, None, false);
        for (goto, label, position) in std::mem::take(&mut branches.jumps) {
            branches.resolve_goto(goto, label, position);
        }
        for label in &branches.labels {
            let name = branches.checker.name(label.name);
            if !branches.used.contains_key(&name) {
                branches.checker.error(label.name, format!("the label {name} is defined and not used"));
            }
        }
    }

    /// Whether control cannot reach the end of the statement, by the rules of the language.
    pub(super) fn terminates(&self, node: NodeId) -> bool {
        let tree = self.tree;
        let ends = |stmts: &[NodeId]| last_real(tree, stmts).is_some_and(|last| self.terminates(stmts[last]));
        let all_end = |clauses: &[NodeId]| {
            !self.broken_out_of.contains(&node) && clauses.iter().all(|&clause| ends(&tree[tree.clause(clause).body]))
        };
        match tree.stmt(node) {
            Stmt::Return(_) | Stmt::Goto(_) | Stmt::Fallthrough => true,
            Stmt::Expr(expr) => self.panics.contains(&tree.unparen(expr)),
            Stmt::Labeled { stmt, .. } => self.terminates(stmt),
            Stmt::Block { stmts, .. } => ends(&tree[stmts]),
            Stmt::If { then, otherwise: Some(otherwise), .. } => self.terminates(then) && self.terminates(otherwise),
            Stmt::For { cond: None, .. } => !self.broken_out_of.contains(&node),
            Stmt::Select { clauses, .. } => all_end(&tree[clauses]),
            Stmt::Switch { clauses, .. } | Stmt::TypeSwitch { clauses, .. } => {
                tree[clauses].iter().any(|&clause| tree.clause(clause).cases.is_empty()) && all_end(&tree[clauses])
            }
            _ => false,
        }
    }
}

fn last_real(tree: &Tree, stmts: &[NodeId]) -> Option<usize> {
    stmts.iter().rposition(|&stmt| tree.stmt(stmt) != Stmt::Empty)
}

impl Branches<'_, '_> {
    fn block(&mut self, stmts: &[NodeId], parent: Option<Position>, may_fall_through: bool) {
        let block = self.blocks.len();
        self.blocks.push(Block { parent, declarations: Vec::new() });
        let falls_through_at = last_real(self.tree, stmts).filter(|_| may_fall_through);
        for (index, &stmt) in stmts.iter().enumerate() {
            self.stmt(stmt, Position { block, index }, None, falls_through_at == Some(index));
        }
    }

    fn stmt(&mut self, node: NodeId, position: Position, label: Option<Ustr>, may_fall_through: bool) {
        let tree = self.tree;
        let is_variable = |&spec: &NodeId| matches!(tree.spec(spec), ingot_syntax::Spec::Var { .. });
        match tree.stmt(node) {
            Stmt::Assign { define: true, .. } => self.blocks[position.block].declarations.push(position.index),
            Stmt::Decl(specs) if tree[specs].iter().any(is_variable) => {
                self.blocks[position.block].declarations.push(position.index);
            }
            Stmt::Labeled { label, stmt } => {
                let name = self.checker.name(label);
                if self.by_name.contains_key(&name) {
                    self.checker.error(label, format!("the label {name} is already defined"));
                } else if name != "_" {
                    self.by_name.insert(name, self.labels.len());
                    self.labels.push(Label { name: label, labeled: node, position });
                }
                self.stmt(stmt, position, Some(name).filter(|&name| name != "_"), may_fall_through);
            }
            Stmt::Goto(label) => self.jumps.push((node, label, position)),
            Stmt::Break(label) => self.leave(node, label, false),
            Stmt::Continue(label) => self.leave(node, label, true),
            Stmt::Fallthrough if !may_fall_through => {
                self.checker.error(node, "fallthrough must end a case of an expression switch, and not the last case");
            }
            Stmt::Block { stmts, .. } => self.block(&tree[stmts], Some(position), false),
            Stmt::If { then, otherwise, .. } => {
                [then].into_iter().chain(otherwise).for_each(|branch| self.stmt(branch, position, None, false));
            }
            Stmt::For { body, .. } | Stmt::Range { body, .. } => {
                self.enclosing.push(Breakable { stmt: node, label, is_loop: true });
                self.stmt(body, position, None, false);
                self.enclosing.pop();
            }
            stmt @ (Stmt::Switch { clauses, .. } | Stmt::TypeSwitch { clauses, .. } | Stmt::Select { clauses, .. }) => {
                self.enclosing.push(Breakable { stmt: node, label, is_loop: false });
                for (index, &clause) in tree[clauses].iter().enumerate() {
                    let may_fall_through = matches!(stmt, Stmt::Switch { .. }) && index + 1 < clauses.len();
                    self.block(&tree[tree.clause(clause).body], Some(position), may_fall_through);
                }
                self.enclosing.pop();
            }
            _ => {}
        }
    }

    fn leave(&mut self, node: NodeId, label: Option<NodeId>, continues: bool) {
        let name = label.map(|label| self.checker.name(label));
        let is_meant =
            |outer: &&Breakable| if name.is_some() { outer.label == name } else { outer.is_loop || !continues };
        let target = self.enclosing.iter().rev().find(is_meant);
        if let Some(name) = name.filter(|name| self.by_name.contains_key(name)) {
            self.used.insert(name, ());
        }
        match target.filter(|target| target.is_loop || !continues) {
            Some(target) => {
                self.checker.set_meaning(node, Packed::Branch(target.stmt));
                if !continues {
                    self.checker.broken_out_of.insert(target.stmt);
                }
            }
            None => {
                let (verb, place) = if continues { ("continue", "loop") } else { ("break", "loop, switch or select") };
                let labeled = name.map(|name| format!(" labeled {name}")).unwrap_or_default();
                self.checker.error(label.unwrap_or(node), format!("{verb} is not inside a {place}{labeled}"));
            }
        }
    }

    fn resolve_goto(&mut self, goto: NodeId, label: NodeId, position: Position) {
        let name = self.checker.name(label);
        let Some(target) = self.by_name.get(&name).map(|&index| &self.labels[index]) else {
            return self.checker.error(label, format!("the label {name} is not defined"));
        };
        self.used.insert(name, ());
        self.checker.set_meaning(goto, Packed::Branch(target.labeled));
        let mut outward = std::iter::successors(Some(position), |position| self.blocks[position.block].parent);
        let Some(from) = outward.find(|position| position.block == target.position.block) else {
            return self.checker.error(label, format!("goto {name} jumps into a block"));
        };
        let declarations = &self.blocks[from.block].declarations;
        let next = declarations.get(declarations.partition_point(|&index| index <= from.index));
        if next.is_some_and(|&index| index < target.position.index) {
            self.checker.error(label, format!("goto {name} jumps over the declaration of a variable"));
        }
    }
}
