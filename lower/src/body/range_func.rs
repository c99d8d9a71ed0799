//! `for range` over a function: the body becomes a closure that the function calls.
//!
//! The loop and its body share two words. The first is the state, which catches a function that
//! calls the body when it should not. The second says which way the body left the loop, if it did.

use ingot_abi::layout::range_state::{DONE, EXHAUSTED, READY, RUNNING, SWALLOWED_PANIC};
use ingot_abi::{Runtime, WORD};
use ingot_ssa::debug::Subject;
use ingot_ssa::{Likely, Op, Ty, ValueId};
use ingot_syntax::NodeId;
use ingot_types::Type;

use super::naming::{Inner, Namer};
use super::{Body, Frame, Val};
use crate::emit::Emit;
use crate::model::record;
use crate::values::Target;

const STATE: u64 = 0;
const EXIT: u64 = WORD;

/// A way out of a statement.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Exit {
    Break(NodeId),
    Continue(NodeId),
    Goto(NodeId),
    Return,
}

pub(super) struct RangeBody {
    shared: ValueId,
    /// The ways out to somewhere past the loop, numbered from 1.
    exits: Vec<Exit>,
    /// The runtime's token for the frame that this body's `defer` statements belong to.
    pub defer_frame: Option<Val>,
}

impl Body<'_> {
    pub(super) fn range_over_func(&mut self, node: NodeId, targets: &[NodeId], subject: NodeId, block: NodeId) {
        let (ty, iterator) = (self.ty(subject), self.evaluate(subject).scalar());
        self.at(node);
        let defer_frame = self.s.usage.deferring.contains_key(&Some(node)).then(|| match &self.s.frame.range {
            Some(outer) => outer.defer_frame.clone().expect("what holds a deferring body defers"),
            None => Val::Scalars(self.b.runtime(Runtime::DeferFrame, &[])),
        });
        let shared = self.allocate(record(&[Type::INT, Type::INT]), false);
        self.set_word(shared, STATE, READY);

        let yield_ty = self.cx.func(ty).params[0];
        let (results, in_benchmark) = (self.s.frame.results.clone(), self.s.frame.in_benchmark);
        let frame = Frame { owner: Some(node), results, in_benchmark, ..Frame::default() };
        let (body, frame) = self.inner_function(Inner::Range, node, yield_ty, frame, |this, params| {
            let shared = this.import(Type::UNSAFE_POINTER, Val::one(shared)).scalar();
            let defer_frame = defer_frame.map(|token| this.import(Type::any(), token));
            this.s.frame.range = Some(RangeBody { shared, exits: Vec::new(), defer_frame });
            this.find_scopes();
            let context = this.context();
            this.keep_closure(context);
            this.enter_range_body(shared);
            this.assign_iteration(targets, this.cx.func(yield_ty).params.iter().copied().zip(params).collect());
            this.stop();
            let (done, next) = (this.b.block(), this.b.block());
            let own = this
                .cx
                .program
                .release()
                .range_bodies_name_closures
                .then(|| Namer::of_literal(this.b.func.symbol, block));
            let outer = own.map(|own| std::mem::replace(&mut this.s.namer, own));
            this.within(node, done, Some(next), |this| this.stmt(block));
            if let Some(outer) = outer {
                this.s.namer = outer;
            }
            this.at(node);
            this.stop_at_close(block);
            this.b.join(next);
            this.waypoint();
            this.finish_range_body(shared, true);
            this.b.enter(done);
            this.waypoint();
            this.finish_range_body(shared, false);
        });
        self.note_link(Subject::RangeBody(node.0), body);
        self.call(Target::Closure(iterator), ty, &[Val::one(body)]);
        self.stop_at_close(block);

        let state = self.b.load(Ty::I64, shared, STATE);
        let swallowed = self.b.compare_imm(Op::Eq, state, RUNNING);
        self.when(swallowed, Likely::Second, |this| {
            let state = this.b.int(SWALLOWED_PANIC);
            this.b.runtime(Runtime::PanicRangeState, &[state]);
        });
        self.set_word(shared, STATE, EXHAUSTED);
        let taken = self.b.load(Ty::I64, shared, EXIT);
        for (number, exit) in (1..).zip(frame.range.map(|range| range.exits).unwrap_or_default()) {
            let is_it = self.b.compare_imm(Op::Eq, taken, number);
            self.when(is_it, Likely::Unknown, |this| this.branch(exit));
        }
    }

    fn set_word(&mut self, shared: ValueId, offset: u64, value: i64) {
        let value = self.b.int(value);
        self.b.store(shared, offset, value);
    }

    fn enter_range_body(&mut self, shared: ValueId) {
        let state = self.b.load(Ty::I64, shared, STATE);
        self.set_word(shared, STATE, RUNNING);
        let misused = self.b.compare_imm(Op::Ne, state, READY);
        self.when(misused, Likely::Second, |this| drop(this.b.runtime(Runtime::PanicRangeState, &[state])));
    }

    fn finish_range_body(&mut self, shared: ValueId, more: bool) {
        self.set_word(shared, STATE, if more { READY } else { DONE });
        let more = self.b.boolean(more);
        self.b.ret(&[more]);
    }

    /// Stops the iteration, and has the function around the loop take the exit.
    pub(super) fn leave_range_body(&mut self, exit: Exit) {
        let range = self.s.frame.range.as_mut().expect("only a range body can jump out of its function");
        let index = range.exits.iter().position(|&known| known == exit).unwrap_or_else(|| {
            range.exits.push(exit);
            range.exits.len() - 1
        });
        let shared = range.shared;
        self.set_word(shared, EXIT, index as i64 + 1);
        self.finish_range_body(shared, false);
    }
}
