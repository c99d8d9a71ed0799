//! Unary and binary operators, with constant folding.

use ingot_syntax::{BinaryOp, Expr, NodeId, UnaryOp};
use smallvec::SmallVec;

use super::{Checker, Mode, Operand};
use crate::checked::Packed;
use crate::*;

/// Enough to write the smallest `float64` as a shifted constant.
const MAX_CONSTANT_SHIFT: i64 = 1074;
const MAX_STRING_BYTES: usize = 1 << 28;

impl Checker<'_> {
    pub(super) fn unary(&mut self, node: NodeId, op: UnaryOp, inner: NodeId) -> Operand {
        let operand = self.any_expr(inner);
        if op == UnaryOp::Deref && matches!(operand.mode, Mode::Type | Mode::GenericType(_)) {
            let elem = self.as_type(operand);
            self.forbid_constraint(inner, elem);
            return Operand::new(Mode::Type, if elem == Type::INVALID { elem } else { Type::pointer(elem) }, node);
        }
        let operand = self.single(operand);
        let class = match op {
            _ if !operand.is_valid() => return operand,
            UnaryOp::Deref => {
                return match self.types.core(operand.ty).and_then(Type::as_pointer) {
                    Some(elem) => Operand::new(Mode::Variable, elem, node),
                    None => self.reject("", &operand, "is not a pointer"),
                };
            }
            UnaryOp::Address => {
                let is_literal = matches!(self.tree.expr(self.tree.unparen(inner)), Expr::Composite { .. });
                if !is_literal && !operand.is_variable() {
                    return self.reject("cannot take the address of", &operand, "");
                }
                return Operand::value(Type::pointer(operand.ty), node);
            }
            UnaryOp::Receive => {
                self.saw_call = true;
                return match self.channel_elem(operand.ty, ChanDir::Receive) {
                    Some(elem) => Operand::new(Mode::CommaOk, elem, node),
                    None => self.reject("cannot receive from", &operand, ""),
                };
            }
            UnaryOp::Tilde => return self.invalid(node, "~ can be used only in a constraint; ^ is the complement"),
            UnaryOp::Plus | UnaryOp::Neg => Basic::is_numeric,
            UnaryOp::Not => Basic::is_boolean,
            UnaryOp::Complement => Basic::is_integer,
        };
        if !self.types.is(operand.ty, class) {
            return self.reject(&format!("{} is not defined on", op.symbol()), &operand, "");
        }
        let (Some(value), Some(basic)) = (operand.as_constant(), self.types.underlying(operand.ty).as_basic()) else {
            return Operand::value(operand.ty, node);
        };
        let subtract = |left: Constant, right: &Constant| left.apply(BinaryOp::Sub, right, right.is_integer());
        let result = match op {
            UnaryOp::Not => (value.as_bool() == Some(false)).into(),
            UnaryOp::Neg => subtract(0.into(), value),
            UnaryOp::Complement if basic.is_unsigned() => subtract((u64::MAX >> (64 - basic.size() * 8)).into(), value),
            UnaryOp::Complement => subtract(subtract(0.into(), value), &1.into()),
            _ => value.clone(),
        };
        self.checked_constant(node, result, operand.ty)
    }

    /// The element type, if `ty` is a channel that works in direction `dir`.
    pub(super) fn channel_elem(&self, ty: Type, dir: ChanDir) -> Option<Type> {
        match self.types.core(ty)?.kind() {
            TypeKind::Chan(own, elem) if *own == dir || *own == ChanDir::Both => Some(*elem),
            _ => None,
        }
    }

    /// The result of folding, which must fit its type.
    pub(super) fn checked_constant(&mut self, node: NodeId, value: Constant, ty: Type) -> Operand {
        let Some(basic) = self.types.underlying(ty).as_basic() else { return Operand::invalid(node) };
        let too_long = value.as_bytes().is_some_and(|bytes| bytes.len() > MAX_STRING_BYTES);
        if value.overflows(basic) || too_long {
            self.error_in(node, NodePart::Anchor, "the constant is too large");
            return Operand::invalid(node);
        }
        match if basic.is_untyped() { Ok(value) } else { value.represent(basic).ok_or(value) } {
            Ok(value) => Operand::constant(value, ty, node),
            Err(value) => self.invalid(node, format!("the constant {value} does not fit in {ty}")),
        }
    }

    /// Walks down the left of `a + b + c` in a loop, since generated code makes such chains very long.
    pub(super) fn binary_chain(&mut self, mut node: NodeId) -> Operand {
        let mut links = SmallVec::<[_; 4]>::new();
        while let Expr::Binary { op, left, right } = self.tree.expr(node) {
            links.push((node, op, right));
            node = left;
        }
        let mut left = self.value(node);
        for (node, op, right) in links.into_iter().rev() {
            let right = self.value(right);
            left = self.binary(node, op, left, right);
            left.node = node;
            self.record(&left);
        }
        left
    }

    /// `node` is the expression, or the statement of an `op=`.
    pub(super) fn binary(&mut self, node: NodeId, op: BinaryOp, mut left: Operand, mut right: Operand) -> Operand {
        if !left.is_valid() || !right.is_valid() {
            return Operand::invalid(node);
        } else if op.is_shift() {
            return self.shift(node, op, left, right);
        }
        let has_nil = left.is_nil() || right.is_nil();
        if !self.match_operands(&mut left, &mut right) {
            return Operand::invalid(node);
        } else if op.is_comparison() {
            return self.comparison(node, op, left, right, has_nil);
        } else if left.ty != right.ty {
            return self.mismatched(&left, &right);
        }
        let class: fn(Basic) -> bool = match op {
            BinaryOp::Add => |basic| basic.is_numeric() || basic.is_string(),
            BinaryOp::Sub | BinaryOp::Mul | BinaryOp::Div => Basic::is_numeric,
            BinaryOp::LogicalAnd | BinaryOp::LogicalOr => Basic::is_boolean,
            _ => Basic::is_integer,
        };
        if !self.types.is(left.ty, class) {
            return self.reject(&format!("{} is not defined on", op.symbol()), &left, "");
        }
        let integral = self.types.is(left.ty, Basic::is_integer);
        if matches!(op, BinaryOp::Div | BinaryOp::Rem)
            && right.as_constant().is_some_and(Constant::is_zero_divisor)
            && (integral || left.as_constant().is_some())
        {
            return self.invalid(right.node, "division by zero");
        }
        let (Mode::Constant(first), Mode::Constant(second)) = (left.mode, &right.mode) else {
            return Operand::value(left.ty, node);
        };
        // With the table's copy gone, a long string grows in place.
        if let Some(&Packed::Constant(index)) = self.out.meanings.get(left.node.index()) {
            self.out.constants[index as usize] = false.into();
            self.set_meaning(left.node, Packed::Plain);
        }
        self.checked_constant(node, first.apply(op, second, integral), left.ty)
    }

    fn mismatched(&mut self, left: &Operand, right: &Operand) -> Operand {
        if !self.types.is_invalid(left.ty) && !self.types.is_invalid(right.ty) {
            self.error(left.node, format!("the types {} and {} do not match", left.ty, right.ty));
        }
        Operand::invalid(left.node)
    }

    /// Gives an untyped operand the type of the other.
    pub(super) fn match_operands(&mut self, left: &mut Operand, right: &mut Operand) -> bool {
        if left.ty == right.ty {
            return true;
        }
        let matched = self.try_adopt(left, right.ty) && self.try_adopt(right, left.ty);
        if !matched {
            let (untyped, other) = if left.ty.is_untyped() { (&mut *left, right.ty) } else { (&mut *right, left.ty) };
            if !other.is_untyped() && untyped.as_constant().is_some() {
                self.adopt(untyped, other, "this operation");
            } else {
                self.mismatched(left, right);
            }
        }
        matched
    }

    /// The operands have been through [`Checker::match_operands`].
    pub(super) fn comparison(
        &mut self,
        node: NodeId,
        op: BinaryOp,
        mut left: Operand,
        mut right: Operand,
        has_nil: bool,
    ) -> Operand {
        if !self.types.assignable(left.ty, right.ty) && !self.types.assignable(right.ty, left.ty) {
            return self.mismatched(&left, &right);
        }
        for operand in [&left, &right] {
            let defined = match op {
                BinaryOp::Eq | BinaryOp::Ne if has_nil => !operand.is_nil(),
                BinaryOp::Eq | BinaryOp::Ne => self.types.in_header || self.types.comparable(operand.ty),
                _ => self.types.is(operand.ty, Basic::is_ordered),
            };
            if !defined {
                return self.reject("", operand, &format!("cannot be compared with {}", op.symbol()));
            }
        }
        if let (Some(first), Some(second)) = (left.as_constant(), right.as_constant()) {
            return Operand::constant(first.clone().apply(op, second, false), Type::UNTYPED_BOOL, node);
        }
        self.adopt_default(&mut left, "a comparison");
        self.adopt_default(&mut right, "a comparison");
        Operand::value(Type::UNTYPED_BOOL, node)
    }

    fn shift(&mut self, node: NodeId, op: BinaryOp, left: Operand, mut count: Operand) -> Operand {
        let is_whole = left.ty.is_untyped() && left.as_constant().is_some_and(Constant::is_integer);
        if !is_whole && !self.types.is(left.ty, Basic::is_integer) {
            return self.reject("", &left, "cannot be shifted, as it is not an integer");
        } else if count.as_constant().is_some_and(Constant::is_negative) {
            return self.reject("the shift count", &count, "is negative");
        } else if !self.adopt(&mut count, Type::UINT, "a shift count") {
            return count;
        } else if count.as_constant().is_some_and(Constant::is_integer) && !self.types.is(count.ty, Basic::is_integer) {
            // gc takes a whole constant of any type.
            self.set_type(count.node, Type::UINT);
        } else if !self.types.is(count.ty, Basic::is_integer) {
            return self.reject("the shift count", &count, "is not an integer");
        } else if self.file.version < 13 && !self.types.is(count.ty, Basic::is_unsigned) {
            self.require_version(count.node, 13, "a signed shift count");
        }
        let (Some(value), Some(bits)) = (left.as_constant(), count.as_constant()) else {
            return Operand::value(left.ty, node);
        };
        if bits.to_i64().is_none_or(|bits| bits > MAX_CONSTANT_SHIFT) {
            return self.reject("the shift count", &count, "is too large for a constant");
        }
        let ty = if self.types.is(left.ty, Basic::is_integer) { left.ty } else { Type::UNTYPED_INT };
        self.checked_constant(node, value.clone().apply(op, bits, true), ty)
    }
}
