//! Calls of functions and methods, and methods as values.

use ingot_ssa::{Abi, FuncFlags, Marker, Op, Symbol, SymbolKind, Ty, ValueId};
use ingot_syntax::{Expr, NodeId};
use ingot_types::{Basic, CallKind, Meaning, Member, Signature, Type, TypeKind};
use smallvec::smallvec;

use super::{Body, Val};
use crate::emit::Scalars;
use crate::model::{Entity, Func, Special, UintptrArgs};
use crate::values::{Target, Vals};

/// A call whose operands have been evaluated.
pub(super) struct Prepared {
    pub target: Target,
    /// The function's type, with any receiver as the first parameter.
    pub ty: Type,
    pub args: Vals,
    /// Pointers that the callee gets as integers.
    pub kept_alive: Scalars,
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
        let prepared = self.prepare_call(node);
        self.at(node);
        self.make_call(&prepared)
    }

    pub(super) fn make_call(&mut self, call: &Prepared) -> Vals {
        if matches!(call.target, Target::Declared(callee) if callee.intrinsic.is_some_and(|it| it.looks_at_caller())) {
            self.b.func.flags |= FuncFlags::NO_INLINE;
        }
        let results = self.call(call.target, call.ty, &call.args);
        self.keep_for_benchmark(if results.is_empty() { &call.args } else { &results });
        for &pointer in &call.kept_alive {
            self.b.effect(Op::KeepAlive, &[pointer]);
        }
        results
    }

    pub(super) fn prepare_call(&mut self, node: NodeId) -> Prepared {
        let view = self.s.view;
        let Expr::Call { callee, args, spread } = view.tree.expr(node) else { unreachable!("the node is no call") };
        let (callee, args) = (view.tree.unparen(callee), &view.tree[args]);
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
                (Some(Target::Generated(self.method_symbol(self.ty(base), member))), self.ty(callee))
            }
            (Meaning::Member(member), Expr::Selector { base, .. }) if member.method.is_some() => {
                let (member, receiver_ty, value) = self.select_method(callee, base, member);
                let declared = self.cx.declared_method(&member).map(Target::Declared);
                receiver = Some((member, receiver_ty, value));
                (declared, self.ty(callee))
            }
            _ => (Some(Target::Closure(self.expr(callee).scalar())), self.ty(callee)),
        };
        let mut kept_alive = Scalars::new();
        if let (Some(Target::Declared(callee)), None) = (target, &forwarded) {
            self.hold_uintptr_args(callee.uintptr_args, args, &mut kept_alive);
        }
        // It keeps only a copy of a string, so that need not be a copy itself.
        if let (Some(Target::Declared(callee)), &[text], None) = (target, args, &forwarded)
            && callee.symbol.name() == "unique.Make[string]"
            && view.checked.constant(text).is_none()
        {
            let value = self.glimpse(text);
            self.s.hoisted.insert(view.unparen(text), value);
        }
        let mut values = self.arguments(node, func, args, forwarded, spread);
        // A nil interface panics only after the arguments have been evaluated.
        if let Some((member, receiver_ty, value)) = receiver {
            self.at(node);
            let (method, method_ty, first) = self.method_target(&member, receiver_ty, value);
            (target, ty) = (Some(method), method_ty);
            values.insert(0, first);
        }
        Prepared { target: target.expect("a call has a callee or a receiver"), ty, args: values, kept_alive }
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

    /// Finds the pointers in arguments of the form `uintptr(pointer)`.
    fn hold_uintptr_args(&mut self, treatment: UintptrArgs, args: &[NodeId], kept_alive: &mut Scalars) {
        let view = self.s.view;
        for arg in args.iter().map(|&arg| view.unparen(arg)).filter(|_| treatment != UintptrArgs::Plain) {
            let is_uintptr =
                view.checked.constant(arg).is_none() && self.cx.basic(self.ty(arg)) == Some(Basic::Uintptr);
            let is_pointer = |&operand: &NodeId| self.cx.basic(self.ty(operand)) == Some(Basic::UnsafePointer);
            let Some(operand) = is_uintptr.then(|| view.converted(arg).filter(is_pointer)).flatten() else { continue };
            let pointer = self.expr(operand);
            if treatment == UintptrArgs::Escape {
                self.b.effect(Op::Leak, pointer.scalars());
            }
            kept_alive.push(pointer.scalar());
            self.s.hoisted.insert(operand, pointer);
        }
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
        self.make_closure(Entity::Func(Func::Bound(ty, member.name)).symbol(), &[(ty, value)])
    }

    fn method_symbol(&mut self, receiver: Type, member: &Member) -> Symbol {
        self.note_reflection(member);
        self.cx.method_code(receiver, &self.s.view.method(receiver, member))
    }

    pub(super) fn method_expr(&mut self, receiver: Type, member: &Member) -> ValueId {
        let code = self.method_symbol(receiver, member);
        self.func_value(code)
    }

    /// The linker drops methods that nothing calls, unless something can find them through `reflect`.
    fn note_reflection(&mut self, member: &Member) {
        let finds_methods = |name: &str| matches!(name, "Method" | "MethodByName");
        let decl = self.s.view.instance.decl;
        if !finds_methods(&member.name.name) || (decl.package == "reflect" && finds_methods(&decl.name)) {
            return;
        }
        let result = member.ty.as_func().and_then(|func| func.results.first()?.as_named());
        if result.is_some_and(|named| named.name.package == "reflect") {
            self.b.mark(Marker::CallsByReflection);
        }
    }

    fn special_call(&mut self, special: Special, args: &[NodeId], types: &[Type]) -> Vals {
        let view = self.s.view;
        let Some(&arg) = args.first() else {
            let ty = view.concrete(types[0]);
            // Through `reflect`, a value of the type, or a pointer to one, may get into an interface.
            self.b.mark(Marker::UsesInInterface(self.cx.repr(Type::pointer(ty)).descriptor));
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
