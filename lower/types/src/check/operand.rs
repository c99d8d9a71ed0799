//! The result of checking an expression, and how untyped values get their types.

use std::rc::Rc;

use ingot_syntax::{Expr, NodeId, Ustr};

use super::Checker;
use super::generic::{Generic, GenericFunc};
use crate::checked::Packed;
use crate::*;

#[derive(Clone)]
pub(super) enum Mode {
    /// An error was reported.
    Invalid,
    /// A call without results.
    NoValue,
    Builtin(Builtin),
    Type,
    GenericType(Rc<Generic>),
    /// A function that still lacks type arguments.
    GenericFunc(Rc<GenericFunc>),
    Constant(Constant),
    /// An addressable value.
    Variable,
    MapElement,
    /// A receive or type assertion.
    CommaOk,
    Value,
}

#[derive(Clone)]
pub(super) struct Operand {
    pub mode: Mode,
    pub ty: Type,
    pub node: NodeId,
}

impl Operand {
    pub(super) fn new(mode: Mode, ty: Type, node: NodeId) -> Self {
        if ty == Type::INVALID { Self::invalid(node) } else { Self { mode, ty, node } }
    }

    pub(super) fn invalid(node: NodeId) -> Self {
        Self { mode: Mode::Invalid, ty: Type::INVALID, node }
    }

    pub(super) fn value(ty: Type, node: NodeId) -> Self {
        Self::new(Mode::Value, ty, node)
    }

    pub(super) fn constant(value: impl Into<Constant>, ty: Type, node: NodeId) -> Self {
        Self::new(Mode::Constant(value.into()), ty, node)
    }

    /// The outcome of a call.
    pub(super) fn results(results: &[Type], node: NodeId) -> Self {
        match results {
            [] => Self::new(Mode::NoValue, Type::new(TypeKind::Tuple([].into())), node),
            [result] => Self::value(*result, node),
            _ => Self::value(Type::new(TypeKind::Tuple(results.into())), node),
        }
    }

    pub(super) fn is_valid(&self) -> bool {
        !matches!(self.mode, Mode::Invalid)
    }

    pub(super) fn is_nil(&self) -> bool {
        self.ty == Type::UNTYPED_NIL
    }

    pub(super) fn is_variable(&self) -> bool {
        matches!(self.mode, Mode::Variable)
    }

    pub(super) fn as_constant(&self) -> Option<&Constant> {
        if let Mode::Constant(value) = &self.mode { Some(value) } else { None }
    }
}

/// The kind that two untyped values take when they meet.
pub(super) fn wider_untyped(first: Type, second: Type) -> Option<Type> {
    let (a, b) = (first.as_basic()?, second.as_basic()?);
    (a == b || a.is_numeric() && b.is_numeric()).then_some(if a > b { first } else { second })
}

impl Checker<'_> {
    /// Writes an operand into the tables.
    pub(super) fn record(&mut self, operand: &Operand) {
        let index = operand.node.index();
        let Some(slot) = self.out.types.get_mut(index) else { return };
        *slot = operand.ty;
        match (&operand.mode, self.out.meanings[index]) {
            (Mode::Constant(value), Packed::Constant(known)) => self.out.constants[known as usize] = value.clone(),
            (Mode::Constant(value), _) => {
                self.out.meanings[index] = Packed::Constant(self.out.constants.len() as u32);
                self.out.constants.push(value.clone());
            }
            (Mode::Type | Mode::GenericType(_), _) => self.out.meanings[index] = Packed::Type,
            (Mode::Builtin(builtin), _) => self.out.meanings[index] = Packed::Builtin(*builtin),
            _ => {}
        }
    }

    /// The type and value that an untyped operand gets where `target` is wanted, if it can be used there.
    pub(super) fn implicit(&self, operand: &Operand, target: Type) -> Option<(Type, Option<Constant>)> {
        let (kind, value) = (operand.ty.as_basic()?, operand.as_constant());
        match self.types.underlying(target).kind() {
            _ if target.is_untyped() => Some((wider_untyped(operand.ty, target)?, value.cloned())),
            _ if operand.is_nil() => self.types.has_nil(target).then_some((target, None)),
            TypeKind::Basic(basic) => match value {
                Some(value) => Some((target, Some(value.represent(*basic)?))),
                None => {
                    let fits = kind.is_boolean() && basic.is_boolean() || kind.is_numeric() && basic.is_numeric();
                    (fits || kind.is_string() && basic.is_string()).then_some((target, None))
                }
            },
            TypeKind::Param(_) => {
                self.types.each(target, |term| self.implicit(operand, term).is_some()).then(|| (target, value.cloned()))
            }
            TypeKind::Interface(interface) if interface.methods.is_empty() => {
                self.implicit(operand, operand.ty.defaulted())
            }
            _ => None,
        }
    }

    /// Gives an untyped operand its type for `target`. False, without a report, if it cannot have one.
    pub(super) fn try_adopt(&mut self, operand: &mut Operand, target: Type) -> bool {
        if !operand.ty.is_untyped() {
            return true;
        }
        let Some((ty, value)) = self.implicit(operand, target) else { return false };
        operand.ty = ty;
        if let Some(value) = value {
            operand.mode = Mode::Constant(value);
            self.record(operand);
        } else if !ty.is_untyped() {
            self.settle(operand.node, ty);
        }
        true
    }

    /// Like [`Checker::try_adopt`], but reports a failure and makes the operand invalid.
    pub(super) fn adopt(&mut self, operand: &mut Operand, target: Type, context: &str) -> bool {
        if !self.try_adopt(operand, target) {
            let target = if self.types.is_interface(target)
                && !operand.is_nil()
                && self.types.implements(operand.ty.defaulted(), target)
            {
                operand.ty.defaulted()
            } else {
                target
            };
            let is_number =
                operand.as_constant().is_some_and(Constant::is_number) && self.types.is(target, Basic::is_numeric);
            let reason = if is_number { ": it does not fit" } else { "" };
            if !self.types.is_invalid(target) {
                self.reject("cannot use", operand, &format!("as {target} in {context}{reason}"));
            }
            *operand = Operand::invalid(operand.node);
        }
        operand.is_valid()
    }

    /// Gives an untyped operand its default type.
    pub(super) fn adopt_default(&mut self, operand: &mut Operand, context: &str) -> bool {
        if operand.is_nil() {
            *operand = self.invalid(operand.node, format!("nil has no type in {context}"));
        }
        self.adopt(operand, operand.ty.defaulted(), context)
    }

    /// Passes the final type of an untyped expression down to its parts.
    pub(super) fn settle(&mut self, mut node: NodeId, ty: Type) {
        while let Some(&own) = self.out.types.get(node.index()).filter(|own| own.is_untyped()) {
            if let Some(value) = self.out.constant(node) {
                self.adopt(&mut Operand::constant(value.clone(), own, node), ty, "this expression");
                return;
            }
            self.set_type(node, ty);
            node = match self.tree.expr(node) {
                Expr::Paren(inner) | Expr::Unary { operand: inner, .. } => inner,
                Expr::Binary { op, left, .. } if op.is_shift() => {
                    if !self.types.is(ty, Basic::is_integer) {
                        return self
                            .error(left, format!("the shifted value would have type {ty}, which is no integer"));
                    }
                    left
                }
                Expr::Binary { op, left, right } if !op.is_comparison() => {
                    self.settle(right, ty);
                    left
                }
                _ => return,
            };
        }
    }

    /// The spelling of a name, or of a chain of selectors.
    pub(super) fn spelling(&self, mut node: NodeId) -> Option<String> {
        let mut names: Vec<Ustr> = Vec::new();
        while let (Expr::Selector { base, name }, 0..8) = (self.tree.expr(node), names.len()) {
            names.push(self.name(name));
            node = base;
        }
        names.push(self.tree.name(node)?);
        Some(names.iter().rev().map(Ustr::as_str).collect::<Vec<_>>().join("."))
    }

    pub(super) fn describe(&self, operand: &Operand) -> String {
        let ty = operand.ty;
        match (&operand.mode, self.spelling(operand.node)) {
            _ if operand.is_nil() => "nil".into(),
            (Mode::NoValue, _) => "a call without a result".into(),
            (Mode::Builtin(builtin), _) => format!("the builtin {}", builtin.name()),
            (Mode::Type, _) => format!("the type {ty}"),
            (Mode::GenericType(generic), _) => format!("the generic type {}", generic.name),
            (Mode::GenericFunc(func), _) => format!("the generic function {}", func.generic.name),
            (Mode::Constant(value), _) => format!("{value} ({ty} constant)"),
            (_, Some(spelling)) => format!("{spelling} (of type {ty})"),
            (_, None) => format!("a value of type {ty}"),
        }
    }
}
