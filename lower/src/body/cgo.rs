//! What cgo expects of a compiler, and what it would write in place of a use of C.

use ingot_abi::cgo;
use ingot_ssa::SlotKind;
use ingot_syntax::{Expr, NodeId, UnaryOp};
use ingot_types::{Basic, Builtin, Header, HeaderKey, HeaderPart, LocalId, Meaning, Object, Type, TypeKind};

use super::calls::Prepared;
use super::naming::Inner;
use super::{Body, Frame, Place, Val};
use crate::Instance;
use crate::model::record;
use crate::source::View;
use crate::values::{Target, Vals};

/// How far the runtime looks for Go pointers behind an argument.
pub(super) enum Reach {
    /// Through all of the object that it points into.
    Object,
    /// Through the one variable, since it is an address of this type.
    Variable(Type),
    /// Through this slice, or the array behind this pointer.
    Elements(Type, Val),
}

impl View<'_> {
    /// Whether the node is `C.name`, for a name of the kind that has this prefix.
    pub(crate) fn is_c_name(&self, node: NodeId, prefix: &str) -> bool {
        let (Meaning::Global(object) | Meaning::Func(object, _)) = self.checked.meaning(node) else { return false };
        matches!(self.tree.expr(node), Expr::Selector { .. }) && object.name.starts_with(prefix)
    }

    fn beside(&self, name: &str) -> Option<Object> {
        let name = name.into();
        Some(Object { decl: self.cx.program.lookup(self.instance.decl.package, name)?, name })
    }

    /// Their numbers, if the callee is a C function.
    pub(super) fn checked_arguments(&self, callee: NodeId) -> Option<Vec<usize>> {
        let Expr::Selector { name, .. } = self.tree.expr(callee) else { return None };
        [cgo::FUNCTION, cgo::FUNCTION_WITH_ERRNO].iter().find(|prefix| self.is_c_name(callee, prefix))?;
        let object = self.beside(&[cgo::CHECKED_ARGUMENTS, &self.tree.name(name)?].concat())?;
        let Header::Const(_, list) = self.cx.program.header(HeaderKey { object, part: HeaderPart::Meaning }) else {
            return None;
        };
        str::from_utf8(list.as_bytes()?).ok()?.split(' ').map(|number| number.parse().ok()).collect()
    }
}

impl Body<'_> {
    /// `//go:cgo_unsafe_args`: C finds all parameters and results from the address of the first, as assembly would.
    pub(super) fn declare_side_by_side(&mut self, params: &[NodeId], values: Vec<Val>, results: &[NodeId]) {
        let view = self.s.view;
        let locals = |fields: &[NodeId]| fields.iter().map(|&field| Some(view.new_local(field))).collect::<Vec<_>>();
        // The results start at a word, and there is an address even if all are empty.
        let all: Vec<Option<LocalId>> = [locals(params), vec![None], locals(results)].concat();
        let types = all.iter().map(|local| local.map_or(Type::array(0, Type::UINTPTR), |it| view.local_type(it)));
        let ty = record(&types.chain([Type::UINTPTR]).collect::<Vec<_>>());
        let slot = self.b.slot(self.cx.repr(ty).layout(), SlotKind::Pinned, "");
        let (start, mut values) = (self.b.slot_address(slot), values.into_iter());
        for (local, &(ty, offset)) in all.into_iter().zip(&self.cx.repr(ty).fields) {
            let address = self.b.offset(start, offset);
            local.inspect(|&local| self.settle(local, Place::Memory(address)));
            values.next().inspect(|value| self.store(ty, address, value));
        }
    }

    /// Before the arguments of a call are evaluated: those that must be checked, by number.
    pub(super) fn plan_pointer_checks(&mut self, callee: NodeId, args: &[NodeId]) -> Vec<(usize, Reach)> {
        let view = self.s.view;
        let is_plain = |_: &_| args.len() == self.cx.func(self.ty(callee)).params.len();
        let checked = view.checked_arguments(callee).filter(is_plain).into_iter().flatten();
        checked.filter(|&at| !view.is_nil(args[at])).filter_map(|at| Some((at, self.reach(args[at])?))).collect()
    }

    /// `None` for the bytes of a string.
    fn reach(&mut self, argument: NodeId) -> Option<Reach> {
        let (view, mut node) = (self.s.view, self.s.view.unparen(argument));
        let is_pointer = |node: &NodeId| {
            matches!(view.cx.kind(view.ty(*node)), TypeKind::Pointer(_) | TypeKind::Basic(Basic::UnsafePointer))
        };
        while let Some(operand) = view.converted(node).filter(is_pointer) {
            node = operand;
        }
        if view.builtin_args(node, Builtin::StringData).is_some() {
            return None;
        }
        let whole = match (view.builtin_args(node, Builtin::SliceData), view.tree.expr(node)) {
            (Some(&[slice]), _) => view.unparen(slice),
            (_, Expr::Unary { op: UnaryOp::Address, operand }) => match view.tree.expr(view.unparen(operand)) {
                Expr::Index { base, .. } => view.unparen(base),
                _ => return Some(Reach::Variable(view.ty(node))),
            },
            _ => return Some(Reach::Object),
        };
        // The argument picks up what is evaluated here.
        let (ty, value, kept) = if let TypeKind::Array(..) = self.cx.kind(view.ty(whole)) {
            let address = self.place(whole).address();
            // The runtime takes the address of an array that is only one pointer for that pointer.
            if self.cx.repr(view.ty(whole)).layout().size == 8 {
                (view.ty(whole), Val::At(address), Val::At(address))
            } else {
                (Type::pointer(view.ty(whole)), Val::one(address), Val::At(address))
            }
        } else {
            let value = self.expr(whole);
            (view.ty(whole), value.clone(), value)
        };
        self.s.hoisted.insert(whole, kept);
        Some(Reach::Elements(ty, value))
    }

    /// The two interfaces that the runtime's check takes, for an argument of type `ty`.
    pub(super) fn pointer_check(&mut self, ty: Type, argument: &Val, reach: Reach) -> [Val; 2] {
        let (checked, extent) = match reach {
            Reach::Object => ((ty, argument.clone()), None),
            Reach::Variable(own) => {
                let yes = Val::one(self.b.boolean(true));
                ((own, self.retyped(own, argument.clone())), Some((Type::BOOL, yes)))
            }
            Reach::Elements(whole, value) => ((ty, argument.clone()), Some((whole, value))),
        };
        [Some(checked), extent].map(|part| match part {
            Some((ty, value)) => self.assignable(value, ty, Type::any()),
            None => self.zero_value(Type::any()),
        })
    }

    /// cgo puts a call that has checks in a function literal, which tracebacks show.
    pub(super) fn call_in_literal(&mut self, node: NodeId, call: Prepared) -> Vals {
        let results = &self.cx.func(call.ty).results;
        let (ty, frame) = (Type::func(&[], results, false), Frame { owner: Some(node), ..Frame::default() });
        let body = |this: &mut Self, _| {
            let values = this.make_outer_call(call);
            this.return_values(results, &values);
        };
        let literal = self.inner_function(Inner::Literal, node, ty, frame, body).0;
        self.call(Target::Closure(literal), ty, &[])
    }

    pub(super) fn check_pointer(&mut self, check: &[Val; 2]) {
        let function = self.s.view.beside(cgo::CHECK_POINTER).expect("cgo always declares it");
        let callee = self.cx.callee(Instance::plain(function.decl));
        self.call(Target::Declared(callee), callee.ty, check);
    }
}
