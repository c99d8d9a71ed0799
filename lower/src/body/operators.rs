//! Unary and binary operators, and conditions.

use ingot_abi::Runtime;
use ingot_ssa::{BlockId, Likely, Op, Ty, ValueId};
use ingot_syntax::{BinaryOp, Expr, NodeId, UnaryOp};
use ingot_types::{Basic, Type};

use super::{Body, Val};

impl Body<'_> {
    pub(super) fn unary_expr(&mut self, node: NodeId, op: UnaryOp, operand: NodeId) -> Val {
        match op {
            UnaryOp::Address => {
                let address = self.address_of(node, operand);
                return self.retyped(self.ty(node), Val::one(address));
            }
            UnaryOp::Receive => self.hoist(operand),
            _ => {}
        }
        let value = self.expr(operand);
        self.at(node);
        let op = match op {
            UnaryOp::Receive => return self.receive(self.ty(operand), value.scalar(), false).0,
            UnaryOp::Neg if self.b.ty(value.scalar()).is_float() => Op::FNeg,
            UnaryOp::Neg => Op::Neg,
            UnaryOp::Not | UnaryOp::Complement => Op::Not,
            _ => return value,
        };
        Val::Scalars(value.scalars().iter().map(|&x| self.b.unary(op, x)).collect())
    }

    pub(super) fn binary_expr(&mut self, node: NodeId, op: BinaryOp, left: NodeId, right: NodeId) -> Val {
        match op {
            BinaryOp::LogicalAnd | BinaryOp::LogicalOr => Val::one(self.logical(node, op, left, right)),
            BinaryOp::Eq | BinaryOp::Ne => {
                let equal = self.equality(node, left, right);
                Val::one(if op == BinaryOp::Eq { equal } else { self.b.unary(Op::Not, equal) })
            }
            BinaryOp::Lt | BinaryOp::Le | BinaryOp::Gt | BinaryOp::Ge => {
                let (x, y) = (self.glimpse(left), self.glimpse(right));
                let (lesser, greater) = if matches!(op, BinaryOp::Lt | BinaryOp::Le) { (x, y) } else { (y, x) };
                self.at(node);
                Val::one(self.less(self.ty(left), matches!(op, BinaryOp::Lt | BinaryOp::Gt), &lesser, &greater))
            }
            BinaryOp::Add if self.cx.is_string(self.ty(node)) => self.concatenation(node, None, node),
            _ => {
                let (x, y) = (self.expr(left), self.right_operand(op, right));
                self.at(node);
                self.arithmetic(op, self.ty(node), &x, &y)
            }
        }
    }

    /// A shift's count comes out as an unsigned `I64`.
    pub(super) fn right_operand(&mut self, op: BinaryOp, node: NodeId) -> Val {
        if !op.is_shift() {
            return self.expr(node);
        }
        let (count, signed) = self.index(node);
        if signed && self.s.view.checked.constant(node).is_none() {
            self.check_not_negative(count, Runtime::PanicShift);
        }
        Val::one(count)
    }

    pub(super) fn arithmetic(&mut self, op: BinaryOp, ty: Type, x: &Val, y: &Val) -> Val {
        if self.b.ty(x.scalar()).is_float() {
            let op = match op {
                BinaryOp::Mul | BinaryOp::Div if self.cx.basic(ty).is_some_and(Basic::is_complex) => {
                    return Val::Scalars(self.b.complex_product(op == BinaryOp::Div, x.scalars(), y.scalars()));
                }
                BinaryOp::Add => Op::FAdd,
                BinaryOp::Sub => Op::FSub,
                BinaryOp::Mul => Op::FMul,
                _ => Op::FDiv,
            };
            return Val::Scalars(x.scalars().iter().zip(y.scalars()).map(|(&x, &y)| self.b.binary(op, x, y)).collect());
        }
        let (x, mut y, signed) = (x.scalar(), y.scalar(), self.cx.is_signed(ty));
        let by_sign = |if_signed, if_unsigned| if signed { if_signed } else { if_unsigned };
        if matches!(op, BinaryOp::Div | BinaryOp::Rem) && self.b.known(y).is_none_or(|divisor| divisor == 0) {
            let ok = self.b.compare_imm(Op::Ne, y, 0);
            self.b.check(ok, Runtime::PanicDivide);
        }
        if op == BinaryOp::AndNot {
            y = self.b.unary(Op::Not, y);
        }
        let op = match op {
            BinaryOp::Add => Op::Add,
            BinaryOp::Sub => Op::Sub,
            BinaryOp::Mul => Op::Mul,
            BinaryOp::Div => by_sign(Op::SDiv, Op::UDiv),
            BinaryOp::Rem => by_sign(Op::SRem, Op::URem),
            BinaryOp::Or => Op::Or,
            BinaryOp::Xor => Op::Xor,
            BinaryOp::Shl => Op::Shl,
            BinaryOp::Shr => by_sign(Op::SShr, Op::UShr),
            _ => Op::And,
        };
        Val::one(self.b.binary(op, x, y))
    }

    /// The operands of a sum of strings that is not constant, or else the expression alone.
    pub(super) fn terms(&self, sum: NodeId) -> Vec<NodeId> {
        let (view, mut terms, mut pending) = (self.s.view, Vec::new(), vec![sum]);
        while let Some(term) = pending.pop().map(|term| view.unparen(term)) {
            match view.tree.expr(term) {
                Expr::Binary { left, right, .. } if view.checked.constant(term).is_none() => {
                    pending.extend([right, left])
                }
                _ => terms.push(term),
            }
        }
        terms
    }

    /// Joins `first`, if there is one, and all the terms of `sum` in one call.
    pub(super) fn concatenation(&mut self, node: NodeId, first: Option<Val>, sum: NodeId) -> Val {
        let (view, terms) = (self.s.view, self.terms(sum));
        // The runtime returns a term itself if all others are empty, so only a constant makes sure of a copy.
        let always_copies =
            terms.iter().any(|&term| view.checked.constant(term).is_some_and(|text| text.as_bytes() != Some(&[])));
        let terms = terms.into_iter().map(|term| if always_copies { self.glimpse(term) } else { self.expr(term) });
        let strings: Vec<_> = first.into_iter().chain(terms).collect();
        self.at(node);
        self.concatenate(&strings, false)
    }

    fn logical(&mut self, node: NodeId, op: BinaryOp, left: NodeId, right: NodeId) -> ValueId {
        let (second, done, decided) = (self.b.block(), self.b.block(), self.b.boolean(op == BinaryOp::LogicalOr));
        let result = self.b.var_holding(decided);
        if op == BinaryOp::LogicalOr {
            self.condition(left, done, second)
        } else {
            self.condition(left, second, done)
        }
        self.b.enter(second);
        let value = self.evaluate(right).scalar();
        self.b.write(result, value);
        self.at(node);
        self.b.join(done);
        self.b.read(result)
    }

    /// Ends the block with a jump to `yes` or `no`. The expression has not been hoisted.
    pub(super) fn condition(&mut self, node: NodeId, yes: BlockId, no: BlockId) {
        let (view, node) = (self.s.view, self.s.view.unparen(node));
        if let Some(constant) = view.checked.constant(node) {
            return self.b.jump(if constant.as_bool() == Some(true) { yes } else { no });
        }
        match view.tree.expr(node) {
            Expr::Unary { op: UnaryOp::Not, operand } => self.condition(operand, no, yes),
            Expr::Binary { op: op @ (BinaryOp::LogicalAnd | BinaryOp::LogicalOr), left, right } => {
                let second = self.b.block();
                if op == BinaryOp::LogicalOr {
                    self.condition(left, yes, second)
                } else {
                    self.condition(left, second, no)
                }
                self.b.enter(second);
                self.condition(right, yes, no);
            }
            Expr::Binary { op: op @ (BinaryOp::Eq | BinaryOp::Ne), left, right }
                if !self.is_simple_equality(left, right) =>
            {
                let (equal, unequal) = if op == BinaryOp::Eq { (yes, no) } else { (no, yes) };
                self.hoist_children(node);
                let x = self.glimpse(left);
                self.unless_matches_jump(node, (self.ty(left), &x), right, unequal);
                self.b.jump(equal);
            }
            _ => {
                let value = self.evaluate(node).scalar();
                self.at(node);
                self.b.branch(value, yes, no, Likely::Unknown);
            }
        }
    }

    fn is_simple_equality(&self, left: NodeId, right: NodeId) -> bool {
        let one_scalar = |node| self.cx.repr(self.ty(node)).scalars().is_some_and(|parts| parts.len() == 1);
        self.s.view.is_nil(left) || self.s.view.is_nil(right) || (one_scalar(left) && one_scalar(right))
    }

    fn equality(&mut self, node: NodeId, left: NodeId, right: NodeId) -> ValueId {
        let view = self.s.view;
        if view.is_nil(left) || view.is_nil(right) {
            let first_word = self.expr(if view.is_nil(left) { right } else { left }).scalar();
            self.at(node);
            return self.b.compare_imm(Op::Eq, first_word, 0);
        }
        let (ty, x) = (self.ty(left), self.glimpse(left));
        if !self.cx.is_interface(ty) && !self.cx.is_interface(self.ty(right)) {
            let y = self.glimpse(right);
            self.at(node);
            return self.equal(ty, &x, &y);
        }
        self.boolean_from_jumps(|this, yes, no| {
            this.unless_matches_jump(node, (ty, &x), right, no);
            this.b.jump(yes);
        })
    }

    /// Goes on only if `x` equals the expression, where either may be an interface.
    pub(super) fn unless_matches_jump(
        &mut self,
        node: NodeId,
        (x_ty, x): (Type, &Val),
        other: NodeId,
        unequal: BlockId,
    ) {
        if self.s.view.is_nil(other) {
            self.at(node);
            let is_nil = self.b.compare_imm(Op::Eq, x.scalar(), 0);
            return self.b.unless_jump(is_nil, unequal, Likely::Unknown);
        }
        let (y_ty, y) = (self.ty(other), self.glimpse(other));
        self.at(node);
        match (self.cx.is_interface(x_ty), self.cx.is_interface(y_ty)) {
            (true, false) => self.unless_holds_jump(x_ty, x, y_ty, &y, unequal),
            (false, true) => self.unless_holds_jump(y_ty, &y, x_ty, x, unequal),
            (true, true) if x_ty != y_ty => {
                let x = self.assignable(x.clone(), x_ty, Type::any());
                let y = self.assignable(y, y_ty, Type::any());
                self.unless_equal_jump(Type::any(), &x, &y, unequal);
            }
            _ => self.unless_equal_jump(x_ty, x, &y, unequal),
        }
    }

    /// The constant one, for `++` and `--`.
    pub(super) fn one(&mut self, ty: Type) -> Val {
        let Val::Scalars(mut one) = self.zero_value(ty) else { unreachable!("a number is in scalars") };
        one[0] = match self.b.ty(one[0]) {
            scalar @ (Ty::F32 | Ty::F64) => self.b.float(scalar, 1.0),
            scalar => self.b.constant(scalar, 1),
        };
        Val::Scalars(one)
    }
}
