//! `go` and `defer`. The runtime takes a function without arguments, so most calls need a wrapper.

use ingot_abi::Runtime;
use ingot_ssa::{FuncFlags, ValueId};
use ingot_syntax::{Expr, NodeId};
use ingot_types::{CallKind, Type};

use super::calls::Prepared;
use super::naming::Inner;
use super::{Body, Frame, Val};
use crate::values::{Target, Vals};

impl Body<'_> {
    pub(super) fn go_stmt(&mut self, node: NodeId, call: NodeId) {
        let closure = self.postponed(Inner::Go, node, call);
        // A traceback's "created by" names the function that holds the call, and sees no inlined frame.
        self.b.func.flags |= FuncFlags::NO_INLINE;
        self.b.runtime(Runtime::Go, &[closure]);
        self.waypoint();
    }

    pub(super) fn defer_stmt(&mut self, node: NodeId, call: NodeId) {
        let closure = self.postponed(Inner::Defer, node, call);
        if self.s.frame.open_defers.is_some() {
            return self.defer_openly(closure);
        }
        let frame = &self.s.frame;
        let may_repeat = !frame.labels.is_empty() || frame.enclosing.iter().any(|enclosing| enclosing.next.is_some());
        match frame.range.as_ref().and_then(|range| range.defer_frame.clone()) {
            Some(outer) => self.b.runtime(Runtime::DeferAt, &[&[closure], outer.scalars()].concat()),
            None => self.b.runtime(if may_repeat { Runtime::DeferInLoop } else { Runtime::Defer }, &[closure]),
        };
        // A debugger names the line of the return address as the one that deferred.
        self.waypoint();
    }

    /// Evaluates a call's operands, and gives a func value that makes the call.
    fn postponed(&mut self, inner: Inner, node: NodeId, call: NodeId) -> ValueId {
        let (view, call) = (self.s.view, self.s.view.tree.unparen(call));
        let Expr::Call { callee, args, .. } = view.tree.expr(call) else {
            unreachable!("only a call can be postponed")
        };
        if let CallKind::Builtin(builtin) = view.checked.call_kind(view.tree.unparen(callee)) {
            let operands = self.evaluate_all(&view.tree[args]);
            return self.wrapper(inner, node, |this| {
                let operands: Vec<_> = operands.into_iter().map(|(ty, value)| (ty, this.import(ty, value))).collect();
                this.builtin_on(builtin, &operands, Type::any());
            });
        }
        let prepared = self.prepare_call(call);
        self.at(node);
        let func = self.cx.func(prepared.ty);
        match prepared.target {
            Target::Declared(callee) if func.params.is_empty() && func.results.is_empty() => {
                self.func_value(callee.symbol)
            }
            Target::Closure(closure) if func.params.is_empty() && func.results.is_empty() => closure,
            _ => self.wrapper(inner, node, |this| drop(this.make_outer_call(prepared))),
        }
    }

    /// Makes a call whose operands the enclosing function has evaluated.
    pub(super) fn make_outer_call(&mut self, mut call: Prepared) -> Vals {
        let mut import = |ty, value| self.import(ty, Val::one(value)).scalar();
        match &mut call.target {
            Target::Closure(closure) => *closure = import(Type::UNSAFE_POINTER, *closure),
            Target::Code(code) => *code = import(Type::UINTPTR, *code),
            Target::Declared(_) | Target::Generated(_) => {}
        }
        for (_, pointer) in &mut call.pointers {
            *pointer = import(Type::UNSAFE_POINTER, *pointer);
        }
        for check in &mut call.checks {
            *check = check.clone().map(|value| self.import(Type::any(), value));
        }
        call.args = self.cx.func(call.ty).params.iter().zip(call.args).map(|(&ty, arg)| self.import(ty, arg)).collect();
        self.make_call(call)
    }

    fn wrapper(&mut self, inner: Inner, node: NodeId, body: impl FnOnce(&mut Self)) -> ValueId {
        let frame = Frame { owner: Some(node), ..Frame::default() };
        let body = |this: &mut Self, _| {
            body(this);
            this.b.ret(&[]);
        };
        self.inner_function(inner, node, Type::func(&[], &[], false), frame, body).0
    }
}
