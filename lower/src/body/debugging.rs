//! What lowering does for a debugger.
//!
//! A build with debug information binds values to their variables, which changes no code. Under `-N` each variable is
//! kept in a pinned slot, or its address is, and each statement starts with an instruction of its own.

use ingot_ssa::debug::{Binding, Relation, Subject};
use ingot_ssa::{Op, SlotKind, ValueId};
use ingot_syntax::{NodeId, Spec, Stmt};
use ingot_types::{LocalId, Meaning, Type};

use super::{Body, Place, Val};
use crate::debug::Scopes;
use crate::emit::Var;

impl Body<'_> {
    /// At the start of each function.
    pub(super) fn find_scopes(&mut self) {
        if self.s.describes {
            let found = Scopes::of(self.s.view, NodeId(self.b.func.pos.node)).variables;
            self.s.frame.visible = found.into_iter().map(|declared| (declared.local, declared.nodes)).collect();
        }
    }

    fn binding(&self, subject: Subject, relation: Relation) -> Binding {
        let visible =
            if let Subject::Local(local) = subject { self.s.frame.visible.get(&LocalId(local)) } else { None };
        Binding { subject, relation, frame: 0, nodes: visible.cloned().unwrap_or(Binding::ALL_NODES) }
    }

    fn bind(&mut self, value: ValueId, subject: Subject, relation: Relation) {
        if self.s.describes {
            let binding = self.binding(subject, relation);
            self.b.func.bind(value, &binding);
        }
    }

    /// For a variable that never changes, or that is in memory.
    pub(super) fn bind_value(&mut self, subject: Subject, ty: Type, value: &Val) {
        match value {
            _ if !self.s.describes => {}
            &Val::At(address) => self.bind(address, subject, Relation::At(0)),
            Val::Scalars(scalars) => {
                for (part, &scalar) in self.cx.repr(ty).scalars().unwrap_or_default().iter().zip(scalars) {
                    self.bind(scalar, subject, Relation::Part(part.offset));
                }
            }
        }
    }

    /// Call it just before the variable's SSA variables are made.
    pub(super) fn follow_assignments(&mut self, local: LocalId, ty: Type) {
        if self.s.describes {
            for (var, part) in (self.b.next_var().0..).zip(self.cx.repr(ty).scalars().unwrap_or_default()) {
                let binding = self.binding(Subject::Local(local.0), Relation::Part(part.offset));
                self.b.tracker.follow(Var(var), binding);
            }
        }
    }

    /// Starts a lifetime of a new pinned slot, and gives its address.
    pub(super) fn kept_slot(&mut self, ty: Type, name: &'static str) -> ValueId {
        let slot = self.b.slot(self.cx.repr(ty).layout(), SlotKind::Pinned, name);
        self.b.define_slot(slot)
    }

    /// Gives the address of the slot.
    fn keep_pointer(&mut self, pointer: ValueId) -> ValueId {
        let slot = self.kept_slot(Type::UNSAFE_POINTER, "");
        self.b.store(slot, 0, pointer);
        slot
    }

    /// For a variable that may be on the heap.
    pub(super) fn note_object(&mut self, local: LocalId, address: ValueId) {
        let is_kept = self.s.keeps_variables && self.b.func[address].op == Op::Pick;
        let (value, relation) =
            if is_kept { (self.keep_pointer(address), Relation::Behind(0)) } else { (address, Relation::At(0)) };
        self.bind(value, Subject::Local(local.0), relation);
    }

    /// For a pointer by which a debugger matches the body of a range over a function with the frame of its loop.
    /// Gives the address of its slot, if it gets one.
    pub(super) fn note_link(&mut self, subject: Subject, pointer: ValueId) -> Option<ValueId> {
        let slot = self.s.keeps_variables.then(|| self.keep_pointer(pointer));
        self.bind(slot.unwrap_or(pointer), subject, if slot.is_some() { Relation::At(0) } else { Relation::Part(0) });
        slot
    }

    /// Comes before a closure's body. Under `-N` its captured variables are found through a slot.
    pub(super) fn keep_closure(&mut self, context: ValueId) {
        self.s.frame.kept_closure = self.note_link(Subject::Closure, context);
    }

    /// For a variable of an enclosing function, or its address, which the closure has at this offset.
    pub(super) fn note_capture(&mut self, subject: Subject, ty: Type, value: &Val, offset: u64) {
        self.bind(self.b.entry_memory(), subject, Relation::Captured(offset as u32));
        match self.s.frame.kept_closure {
            Some(slot) => self.bind(slot, subject, Relation::Behind(offset as i32)),
            None => self.bind_value(subject, ty, value),
        }
    }

    /// Where a variable is that the closure has by value. Under `-N` each use reads it there.
    pub(super) fn captured_place(&mut self, value: Val, offset: u64) -> Place {
        match self
            .s
            .frame
            .closure
            .context
            .filter(|_| self.s.keeps_variables && !matches!(&value, Val::Scalars(it) if it.is_empty()))
        {
            Some(context) => Place::Memory(self.b.at_entry(|b| b.offset(context, offset))),
            None => value.into(),
        }
    }

    fn mark(&mut self, op: Op) {
        if self.s.keeps_variables && !self.b.has_ended() {
            self.b.effect(op, &[]);
        }
    }

    /// Gives a debugger a place to stop at the current node.
    pub(super) fn stop(&mut self) {
        self.mark(Op::Statement);
    }

    /// Gives the current node an instruction that stepping passes over.
    pub(super) fn waypoint(&mut self) {
        self.mark(Op::Waypoint);
    }

    pub(super) fn stop_before(&mut self, stmt: NodeId) {
        if !self.s.keeps_variables {
            return;
        }
        let tree = self.s.view.tree;
        let is_name = |node| matches!(self.s.view.checked.meaning(node), Meaning::Local(_));
        match tree.stmt(stmt) {
            Stmt::Empty | Stmt::Block { .. } | Stmt::Labeled { .. } => {}
            Stmt::Decl(specs) if !matches!(tree[specs], [only] if matches!(tree.spec(only), Spec::Var { .. })) => {}
            Stmt::Fallthrough | Stmt::For { init: None, cond: None, .. } => self.waypoint(),
            Stmt::Switch { init: None, tag, .. } if tag.is_none_or(is_name) => self.waypoint(),
            _ => self.stop(),
        }
    }

    /// Under `-N`, what comes next belongs to this node.
    pub(super) fn stop_at(&mut self, node: NodeId) {
        if self.s.keeps_variables {
            self.at(node);
            self.stop();
        }
    }

    pub(super) fn stop_at_default(&mut self, clauses: &[NodeId]) {
        let tree = self.s.view.tree;
        let is_default = |&&clause: &&NodeId| self.s.keeps_variables && tree[tree.clause(clause).cases].is_empty();
        clauses.iter().find(is_default).inspect(|&&clause| self.stop_at(clause));
    }

    pub(super) fn stop_at_close(&mut self, block: NodeId) {
        if let Stmt::Block { close, .. } = self.s.view.tree.stmt(block) {
            self.stop_at(close);
        }
    }
}
