//! Follows a name or a call to the expression that gives it its value, so that static data can hold that.
//!
//! `var ErrEmpty = errors.New("empty")` needs no code: the call stands for what `New` returns, and there the
//! parameter stands for the argument.

use ingot_ssa::Intern;
use ingot_syntax::{BinaryOp, Expr, NodeId, Pragmas, Stmt};
use ingot_types::{Basic, CallKind, Meaning, Object};

use super::initials::Initial;
use crate::Instance;
use crate::model::{Context, Site};
use crate::source::{Source, View};

/// With the depth of calls, this bounds how much data one call can make.
const CALLEE_MOST_NODES: usize = 80;
const DEEPEST_CALL: usize = 3;
/// Bounds the steps and the bytes in working out one string, which can double with each call.
const STRING_MOST_WORK: usize = 1 << 16;

impl View<'_> {
    /// The expression behind a parameter, a package-level variable, or a call of a function that only returns one.
    pub(super) fn stand_in(&self, node: NodeId) -> Option<(Source, NodeId)> {
        match (self.checked.meaning(node), self.tree.expr(node)) {
            (Meaning::Local(local), _) => self.argument_for(self.checked.local(local).node),
            _ if self.is_c_name(node, ingot_abi::cgo::VARIABLE) => None,
            (Meaning::Global(var), _) => self.first_value(var),
            (_, Expr::Call { .. }) => self.returned_by(node),
            _ => None,
        }
    }

    fn argument_for(&self, param: NodeId) -> Option<(Source, NodeId)> {
        let (caller, call) = *self.call?;
        let position = self.tree.signature(self.tree.func()?.ty).0.iter().position(|&field| field == param)?;
        let source = Source::at(self.cx.program, caller).ok()?;
        let view = source.view(self.cx);
        let Expr::Call { args, .. } = view.tree.expr(call) else { return None };
        let argument = view.tree[args][position];
        Some((source, argument))
    }

    fn first_value(&self, var: Object) -> Option<(Source, NodeId)> {
        let (program, package) = (self.cx.program, var.decl.package);
        // Other packages' code has run by now, and the linker may set a string.
        let may_differ = self.call.is_some()
            || package != self.instance.decl.package
            || self.cx.is_string(self.cx.types.type_of(var))
            || program.is_linknamed(package, var.name);
        if may_differ {
            return None;
        }
        let source = Source::load(program, Instance::new(var.decl, &[])).ok()?;
        let Initial { value, .. } = source.view(self.cx).initial_of(var)?;
        Some((source, value))
    }

    fn called(&self, node: NodeId) -> Option<Instance> {
        let Expr::Call { callee, .. } = self.tree.expr(node) else { return None };
        let callee = self.tree.unparen(callee);
        let Meaning::Func(func, args) = self.checked.meaning(callee) else { return None };
        (self.checked.call_kind(callee) == CallKind::Call).then(|| self.instance_of(func, args))
    }

    fn returned_by(&self, call: NodeId) -> Option<(Source, NodeId)> {
        let depth = std::iter::successors(self.call, |call| call.0.call).count();
        let instance = self.called(call).filter(|_| depth < DEEPEST_CALL)?;
        let result = only_result(self.cx, instance)?;
        let Expr::Call { args, .. } = self.tree.expr(call) else { return None };
        let signature = self.cx.func(self.cx.callee(instance).ty);
        if signature.variadic || signature.params.len() != args.len() || signature.results.len() != 1 {
            return None;
        }
        let site = Site { instance, call: Some(Intern::new((self.site(), call))) };
        Some((Source::at(self.cx.program, site).ok()?, result))
    }

    /// The bytes of a string that constants, sums and stand-ins make up.
    pub(super) fn known_string(&self, node: NodeId) -> Option<Vec<u8>> {
        let mut bytes = Vec::new();
        self.append_string(node, &mut bytes, &mut { STRING_MOST_WORK })?;
        Some(bytes)
    }

    fn append_string(&self, node: NodeId, bytes: &mut Vec<u8>, allowance: &mut usize) -> Option<()> {
        let node = self.unparen(node);
        let text = self.checked.constant(node).and_then(|constant| constant.as_bytes());
        *allowance = allowance.checked_sub(1 + text.map_or(0, <[u8]>::len))?;
        match (text, self.tree.expr(node)) {
            (Some(text), _) => bytes.extend(text),
            (_, Expr::Binary { op: BinaryOp::Add, left, right }) => {
                self.append_string(left, bytes, allowance)?;
                self.append_string(right, bytes, allowance)?;
            }
            _ => {
                let (source, value) = self.stand_in(node)?;
                source.view(self.cx).append_string(value, bytes, allowance)?;
            }
        }
        Some(())
    }

    /// An integer that a constant gives through conversions and parameters, extended to 64 bits.
    pub(super) fn known_integer(&self, node: NodeId) -> Option<u64> {
        let node = self.unparen(node);
        let basic = self.cx.basic(self.ty(node)).filter(|&basic| Basic::is_integer(basic))?;
        let bits = match (self.checked.meaning(node), self.converted(node)) {
            (Meaning::Constant(constant), _) => constant.to_bits(),
            (_, Some(operand)) => self.known_integer(operand)?,
            (Meaning::Local(_), _) => {
                let (source, argument) = self.stand_in(node)?;
                source.view(self.cx).known_integer(argument)?
            }
            _ => return None,
        };
        let unused = 64 - 8 * basic.size() as u32;
        Some(if basic.is_unsigned() { bits << unused >> unused } else { ((bits << unused) as i64 >> unused) as u64 })
    }
}

/// The expression in a small function whose body is `return expression`.
fn only_result(cx: &Context, function: Instance) -> Option<NodeId> {
    let tree = cx.program.tree(function.decl);
    let header = tree.func().filter(|func| !func.pragmas.contains(Pragmas::NOINLINE))?;
    let Stmt::Block { stmts, .. } = tree.stmt(header.body.filter(|_| tree.node_count() <= CALLEE_MOST_NODES)?) else {
        return None;
    };
    let &[only] = &tree[stmts] else { return None };
    let Stmt::Return(values) = tree.stmt(only) else { return None };
    let &[result] = &tree[values] else { return None };
    cx.callee(function).visible.then_some(result)
}
