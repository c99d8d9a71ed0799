//! `for b.Loop()`: package `testing` promises that what such a loop computes is not optimized away.
//!
//! A `KeepAlive` marks each argument, result and assigned value. It also keeps the optimizer from moving work out
//! of the loop.

use ingot_ssa::{Op, Ty};
use ingot_syntax::{Expr, NodeId};
use ingot_types::Meaning;

use super::{Body, Val};
use crate::model::OwnArgs;

impl Body<'_> {
    /// Whether the condition is `b.Loop()` on a `*testing.B`.
    pub(super) fn is_benchmark_loop(&self, cond: NodeId) -> bool {
        let (tree, checked) = (self.s.view.tree, self.s.view.checked);
        let Expr::Call { callee, .. } = tree.expr(tree.unparen(cond)) else { return false };
        let Meaning::Member(member) = checked.meaning(tree.unparen(callee)) else { return false };
        member.name.name == "Loop"
            && self
                .cx
                .declared_method(member, OwnArgs::NONE)
                .is_some_and(|callee| callee.symbol.name() == "testing.(*B).Loop")
    }

    pub(super) fn keep_for_benchmark(&mut self, values: &[Val]) {
        if !self.s.frame.in_benchmark {
            return;
        }
        for value in values {
            let scalars = if let Val::At(address) = value { std::slice::from_ref(address) } else { value.scalars() };
            for mut scalar in scalars.iter().copied() {
                if matches!(self.b.func[scalar].op, Op::Const | Op::Addr) {
                    continue;
                }
                if let ty @ (Ty::F32 | Ty::F64) = self.b.ty(scalar) {
                    scalar = self.b.value(Op::Bitcast, if ty == Ty::F32 { Ty::I32 } else { Ty::I64 }, &[scalar]);
                }
                if self.b.ty(scalar) != Ty::Ptr {
                    scalar = self.b.resize(scalar, false, Ty::I64);
                }
                self.b.effect(Op::KeepAlive, &[scalar]);
            }
        }
    }
}
