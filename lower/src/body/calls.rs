//! Calls of functions and methods, and methods as values.

use ingot_ssa::{Abi, FuncFlags, Marker, Op, Symbol, SymbolKind, Ty, ValueId};
use ingot_syntax::{Expr, NodeId};
use ingot_types::{CallKind, Meaning, Member, Signature, Type, TypeKind};
use smallvec::smallvec;

use super::uintptrs::Argument;
use super::{Body, Val};
use crate::model::OwnArgs;
use crate::model::{Entity, Func, Special, UintptrArgs};
use crate::values::{Target, Vals};

/// A call whose operands have been evaluated.
pub(super) struct Prepared {
    pub target: Target,
    /// The function's type, with any receiver as the first parameter.
    pub ty: Type,
    pub args: Vals,
    /// The arguments that are pointers until the very call, since the stack may move before then.
    pub pointers: Vec<(Argument, ValueId)>,
    /// What the runtime must look at before C does.
    pub checks: Vec<[Val; 2]>,
}

impl Body<'_> {
    /// The results of a call, conversion or builtin.
    pub(super) fn call_expr(&mut self, node: NodeId) -> Vals {
        let view = self.s.view;
        let Expr::Call { callee, args, spread } = view.tree.expr(node) else { unreachable!("the node is no call") };
        let (callee, args) = (view.tree.unparen(callee), &view.tree[args]);
        match (view.checked.call_kind(callee), view.checked.meaning(callee)) {
            (CallKind::Conversion, _) => return smallvec![self.conversion(node, args[0])],
            (CallKind::Builtin(builtin), _) => return self.builtin(node, builtin, args, spread).into_iter().collect(),
            (_, Meaning::Func(func, types)) if func.decl.package == "internal/abi" => {
                if let Some(special) = view.callee(func, types).special {
                    return self.special_call(special, args, types);
                }
            }
            _ => {}
        }
        if let Some(hasher) = self.known_hasher(callee) {
            return smallvec![Val::one(self.hash_key(node, hasher, args))];
        }
        self.glimpse_interned(callee, args);
        let prepared = self.prepare_call(node);
        self.at(node);
        if prepared.checks.is_empty() { self.make_call(prepared) } else { self.call_in_literal(node, prepared) }
    }

    /// `unique.Make` keeps only a copy of a string, so that need not be a copy itself.
    fn glimpse_interned(&mut self, callee: NodeId, args: &[NodeId]) {
        let view = self.s.view;
        if let (Meaning::Func(func, types), &[text]) = (view.checked.meaning(callee), args)
            && func.decl.package == "unique"
            && view.callee(func, types).symbol.name() == "unique.Make[string]"
            && let Some(bytes) = view.converted(view.unparen(text))
            && view.checked.constant(text).is_none()
        {
            self.hoist(bytes);
            let value = self.glimpse(text);
            self.s.hoisted.insert(view.unparen(text), value);
        }
    }

    pub(super) fn make_call(&mut self, mut call: Prepared) -> Vals {
        if matches!(call.target, Target::Declared(callee) if callee.reads_frame()) {
            self.b.func.flags |= FuncFlags::NO_INLINE;
        }
        for check in &call.checks {
            self.check_pointer(check);
        }
        self.convert_pointer_arguments(&mut call);
        self.keep_for_benchmark(&call.args);
        let results = self.call(call.target, call.ty, &call.args);
        self.keep_for_benchmark(&results);
        for (_, pointer) in call.pointers {
            self.b.effect(Op::KeepAlive, &[pointer]);
        }
        results
    }

    pub(super) fn prepare_call(&mut self, node: NodeId) -> Prepared {
        let view = self.s.view;
        let Expr::Call { callee, args, spread } = view.tree.expr(node) else { unreachable!("the node is no call") };
        let (callee, args) = (view.checked.uninstantiated(view.tree, callee), &view.tree[args]);
        let own = view.own_args(callee);
        let func = self.cx.func(self.ty(callee));
        self.hoist_children(node);
        let forwarded = (args.len() == 1 && self.has_several_values(args[0])).then(|| self.several_values(args[0]));

        let mut receiver = None;
        let (mut target, mut ty) = match (view.checked.meaning(callee), view.tree.expr(callee)) {
            (Meaning::Func(func, types), _) => {
                let callee = view.callee(func, types);
                (Some(Target::Declared(callee)), callee.ty)
            }
            (Meaning::MethodExpr(member), Expr::Selector { base, .. }) => {
                (Some(Target::Generated(self.method_symbol(self.ty(base), member, own))), self.ty(callee))
            }
            (Meaning::Member(member), Expr::Selector { base, .. }) if member.method.is_some() => {
                let (member, receiver_ty, value) = self.select_method(callee, base, member);
                let declared = self.cx.declared_method(&member, own).map(Target::Declared);
                receiver = Some((member, receiver_ty, value));
                (declared, self.ty(callee))
            }
            _ => (Some(Target::Closure(self.expr(callee).scalar())), self.ty(callee)),
        };
        let declared = match (target, view.checked.meaning(callee)) {
            (Some(Target::Declared(callee)), _) => Some(callee),
            (_, Meaning::MethodExpr(member)) => self.cx.declared_method(member, own),
            _ => None,
        };
        let treatment = declared.map_or(UintptrArgs::Plain, |callee| callee.uintptr_args);
        let fixed = func.params.len() - usize::from(func.variadic);
        let locate = |(index, pointer): (usize, _)| match index.checked_sub(fixed) {
            Some(element) => (Argument::Variadic(element as u64), pointer),
            None => (Argument::Fixed(index + usize::from(receiver.is_some())), pointer),
        };
        let pointers = self.pointer_arguments(treatment, args).into_iter().map(locate).collect();
        let checks = self.plan_pointer_checks(callee, args);
        let mut values = self.arguments(node, func, args, forwarded, spread);
        let checks = checks.into_iter().map(|(at, it)| self.pointer_check(func.params[at], &values[at], it)).collect();
        // A nil interface panics only after the arguments have been evaluated.
        if let Some((member, receiver_ty, value)) = receiver {
            self.at(node);
            let (method, method_ty, first) = self.method_target(&member, own, receiver_ty, value);
            (target, ty) = (Some(method), method_ty);
            values.insert(0, first);
        }
        Prepared { target: target.expect("a call has a callee or a receiver"), ty, args: values, pointers, checks }
    }

    fn arguments(
        &mut self,
        call: NodeId,
        func: &Signature,
        args: &[NodeId],
        forwarded: Option<Vec<(Type, Val)>>,
        spread: bool,
    ) -> Vals {
        let count = forwarded.as_ref().map_or(args.len(), Vec::len);
        let mut forwarded = forwarded.map(Vec::into_iter);
        let mut argument = |this: &mut Self, index: usize, to| match forwarded.as_mut().and_then(Iterator::next) {
            Some((from, value)) => this.assignable_result(value, from, to),
            None => this.expr_as(args[index], to),
        };
        let fixed = func.params.len() - usize::from(func.variadic && !spread);
        let mut values: Vals = (0..fixed).map(|index| argument(self, index, func.params[index])).collect();
        let Some(&slice) = func.params.get(fixed) else { return values };
        if count == fixed {
            values.push(self.zero_value(slice));
            return values;
        }
        let (elem, len) = (self.cx.elem(slice), (count - fixed) as u64);
        self.at(call);
        let array = self.allocate(Type::array(len, elem), true);
        for index in 0..len {
            let value = argument(self, fixed + index as usize, elem);
            let address = self.b.offset(array, index * self.cx.size(elem));
            self.store_fresh(elem, address, &value);
        }
        let len = self.b.int(len as i64);
        values.push(Val::of(&[array, len, len]));
        values
    }

    /// The method that `base.name` means in this instance, with the type and value of its receiver.
    fn select_method(&mut self, node: NodeId, base: NodeId, member: &Member) -> (Member, Type, Val) {
        let member = self.s.view.method(self.ty(base), member);
        self.note_reflection(&member);
        let place = self.place(base);
        self.at(node);
        let (ty, value) = self.receiver(self.ty(base), place, &member);
        (member, ty, value)
    }

    pub(super) fn method_value(&mut self, node: NodeId, base: NodeId, member: &Member) -> ValueId {
        let (member, ty, value) = self.select_method(node, base, member);
        if self.cx.is_interface(ty) {
            self.b.nil_check(value.scalar());
        }
        let code = Entity::Func(Func::Bound(ty, member.name, self.s.view.own_args(node)));
        self.make_closure(code.symbol(), &[(ty, value)])
    }

    fn method_symbol(&mut self, receiver: Type, member: &Member, own: OwnArgs) -> Symbol {
        self.note_reflection(member);
        self.cx.method_code(receiver, &self.s.view.method(receiver, member), own)
    }

    pub(super) fn method_expr(&mut self, receiver: Type, member: &Member, own: OwnArgs) -> ValueId {
        let code = self.method_symbol(receiver, member, own);
        self.func_value(code)
    }

    /// The linker drops methods that nothing calls, unless something can find them through `reflect`.
    fn note_reflection(&mut self, member: &Member) {
        if self.s.view.finds_methods(member) {
            self.b.mark(Marker::CallsByReflection);
        }
    }

    fn special_call(&mut self, special: Special, args: &[NodeId], types: &[Type]) -> Vals {
        let view = self.s.view;
        let Some(&arg) = args.first() else {
            let ty = view.concrete(types[0]);
            // Through `reflect`, a value of the type, or a pointer to one, may get into an interface.
            for exposed in [ty, Type::pointer(ty)] {
                self.b.mark(Marker::UsesInInterface(self.cx.repr(exposed).descriptor));
            }
            return smallvec![Val::one(self.b.address(self.cx.repr(ty).descriptor))];
        };
        match (special, view.checked.meaning(view.tree.unparen(arg))) {
            (Special::CodeAddress(abi), Meaning::Func(func, types)) => {
                let symbol = view.callee(func, types).symbol;
                let code =
                    if abi == Abi::Stack { Symbol::external(symbol.name(), SymbolKind::Func(abi)) } else { symbol };
                smallvec![Val::one(self.b.word(code))]
            }
            (Special::CodeAddress(_), _) => {
                // The last word is the func value, whether or not an interface holds it.
                let value = self.evaluate(arg);
                smallvec![Val::one(self.b.load(Ty::I64, value.scalars()[value.scalars().len() - 1], 0))]
            }
            (Special::TypeFor, _) => unreachable!("it takes no argument"),
            (Special::EscapeNonString, _) => {
                let value = self.evaluate(arg);
                self.leak_all_but_strings(self.ty(arg), &value);
                Vals::new()
            }
        }
    }

    fn leak_all_but_strings(&mut self, ty: Type, value: &Val) {
        let cx = self.cx;
        let mut leak_part = |part, offset| {
            let value = self.project(ty, value, part, offset);
            self.leak_all_but_strings(part, &value);
        };
        match *cx.kind(ty) {
            _ if cx.is_string(ty) || !cx.repr(ty).layout().has_pointers() => {}
            TypeKind::Struct(_) => cx.repr(ty).fields.iter().for_each(|&(part, offset)| leak_part(part, offset)),
            TypeKind::Array(len, elem) => (0..len).for_each(|index| leak_part(elem, index * cx.size(elem))),
            _ => drop(self.b.effect(Op::Leak, &[value.scalars()[usize::from(cx.is_interface(ty))]])),
        }
    }
}
