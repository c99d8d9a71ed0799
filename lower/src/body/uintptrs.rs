//! Pointers that pass as `uintptr`, in the ways that package `unsafe` allows.
//!
//! Invariant: no call comes between a pointer's conversion and the use of the number. Any call may move the stack,
//! and even a map lookup is one.

use ingot_abi::WORD;
use ingot_ssa::{Op, ValueId};
use ingot_syntax::{BinaryOp, Expr, NodeId, UnaryOp};
use ingot_types::{Basic, Meaning, Type, TypeKind};

use super::calls::Prepared;
use super::{Body, Place, Val};
use crate::model::UintptrArgs;

/// Where a call takes a value.
#[derive(Clone, Copy)]
pub(super) enum Argument {
    Fixed(usize),
    /// As this element of its last argument.
    Variadic(u64),
}

impl Body<'_> {
    fn is_uintptr(&self, node: NodeId) -> bool {
        self.s.view.checked.constant(node).is_none() && self.cx.basic(self.ty(node)) == Some(Basic::Uintptr)
    }

    /// `p`, if the node is `uintptr(p)`.
    fn converted_pointer(&self, node: NodeId) -> Option<NodeId> {
        let node = self.s.view.unparen(node);
        let operand = self.s.view.converted(node).filter(|_| self.is_uintptr(node))?;
        match self.cx.basic(self.ty(operand)) {
            Some(Basic::UnsafePointer) => Some(operand),
            _ => self.converted_pointer(operand),
        }
    }

    /// Evaluates the pointers in arguments of the form `uintptr(p)`, and gives each with its argument's number.
    pub(super) fn pointer_arguments(&mut self, treatment: UintptrArgs, args: &[NodeId]) -> Vec<(usize, ValueId)> {
        let mut pointers = Vec::new();
        for (index, &arg) in args.iter().enumerate().filter(|_| treatment != UintptrArgs::Plain) {
            let Some(operand) = self.converted_pointer(arg) else { continue };
            let pointer = self.expr(operand);
            if treatment == UintptrArgs::Escape {
                self.b.effect(Op::Leak, pointer.scalars());
            }
            pointers.push((index, pointer.scalar()));
            self.s.hoisted.insert(operand, pointer);
        }
        pointers
    }

    /// Just before the call.
    pub(super) fn convert_pointer_arguments(&mut self, call: &mut Prepared) {
        let params = &self.cx.func(call.ty).params;
        for &(argument, pointer) in &call.pointers {
            let number = self.b.pointer_to_int(pointer);
            match argument {
                Argument::Fixed(index) if !self.cx.is_interface(params[index]) => call.args[index] = Val::one(number),
                Argument::Variadic(index) if !self.cx.is_interface(self.cx.elem(params[params.len() - 1])) => {
                    self.b.store(call.args[params.len() - 1].scalar(), WORD * index, number);
                }
                // In an interface it is only a number.
                _ => {}
            }
        }
    }

    /// `unsafe.Pointer(number)`
    pub(super) fn pointer_from(&mut self, node: NodeId, number: NodeId) -> Val {
        self.pin_terms(number);
        let value = self.expr(number);
        self.at(node);
        let pointer = self.convert(value, Type::UINTPTR, Type::UNSAFE_POINTER);
        if self.is_disguised(number) { Val::one(self.b.unary(Op::Hide, pointer.scalar())) } else { pointer }
    }

    /// Evaluates all of a sum but its conversions and its arithmetic.
    fn pin_terms(&mut self, node: NodeId) {
        let node = self.s.view.unparen(node);
        match (self.converted_pointer(node), self.s.view.tree.expr(node)) {
            (Some(pointer), _) => self.pin(pointer),
            _ if !self.is_uintptr(node) => self.pin(node),
            (_, Expr::Binary { left, right, .. }) => {
                self.pin_terms(left);
                self.pin_terms(right);
            }
            (_, Expr::Unary { op: UnaryOp::Neg | UnaryOp::Complement, operand }) => self.pin_terms(operand),
            _ if self.is_header_data(node) => self.pin_operands(node),
            _ => self.pin(node),
        }
    }

    /// `variable ^ 0` is how programs hide a pointer from escape analysis.
    fn is_disguised(&self, number: NodeId) -> bool {
        let view = self.s.view;
        let Expr::Binary { op: BinaryOp::Xor, left, right } = view.tree.expr(view.unparen(number)) else {
            return false;
        };
        matches!(view.checked.meaning(view.unparen(left)), Meaning::Local(_))
            && view.checked.constant(right).is_some_and(|mask| mask.to_bits() == 0)
    }

    /// The `Data` of a `reflect` header is a `uintptr`, but behind a pointer it is a real slice's or string's pointer.
    pub(super) fn is_header_data(&self, node: NodeId) -> bool {
        let (view, cx) = (self.s.view, self.cx);
        let (Meaning::Member(member), Expr::Selector { base, .. }) = (view.checked.meaning(node), view.tree.expr(node))
        else {
            return false;
        };
        let (Some((_, outer)), None, "Data") = (member.path.split_last(), member.method, member.name.name.as_str())
        else {
            return false;
        };
        let pointee = |ty| if let TypeKind::Pointer(elem) = *cx.kind(ty) { elem } else { ty };
        let holder = outer.iter().fold(pointee(self.ty(base)), |ty, &index| pointee(cx.field(ty, index as usize).0));
        let is_header = holder.as_named().is_some_and(|named| {
            named.name.package == "reflect" && matches!(named.name.name.as_str(), "SliceHeader" | "StringHeader")
        });
        is_header && self.is_behind_pointer(node)
    }

    /// Reads what a name, selector, index or indirection stands for.
    pub(super) fn read_operand(&mut self, node: NodeId, place: &Place) -> Val {
        if !self.is_header_data(node) {
            return self.read(self.ty(node), place);
        }
        let pointer = self.read(Type::UNSAFE_POINTER, place);
        Val::one(self.b.pointer_to_int(pointer.scalar()))
    }

    /// The type and value to store for an assignment to `target`.
    pub(super) fn stored_form(&mut self, target: NodeId, value: Val) -> (Type, Val) {
        if !self.is_header_data(target) {
            return (self.ty(target), value);
        }
        let pointer = self.convert(value, Type::UINTPTR, Type::UNSAFE_POINTER);
        // The header may be a plain struct after all, in which a moving stack would not find the pointer.
        self.b.effect(Op::Leak, pointer.scalars());
        (Type::UNSAFE_POINTER, pointer)
    }
}
