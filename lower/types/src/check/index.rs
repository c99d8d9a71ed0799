//! Index and slice expressions.

use ingot_syntax::NodeId;

use super::{Checker, Mode, Operand};
use crate::*;

/// What indexing a value of some type gives.
#[derive(Clone, Copy)]
struct Indexed {
    elem: Type,
    /// Present for a map.
    key: Option<Type>,
    len: Option<u64>,
    addressable: bool,
}

impl Checker<'_> {
    pub(super) fn index(&mut self, node: NodeId, base: NodeId, indices: &[NodeId]) -> Operand {
        let operand = self.any_expr(base);
        let mut operand = match &operand.mode {
            Mode::GenericType(generic) => {
                return Operand::new(Mode::Type, self.instantiate_type(node, generic, indices), node);
            }
            Mode::GenericFunc(func) if !func.has_written_args() => return self.give_type_args(node, func, indices),
            Mode::Type => self.reject("", &operand, "is not generic"),
            _ => self.single(operand),
        };
        let constant_len = operand.as_constant().and_then(Constant::as_bytes).map(|bytes| bytes.len() as u64);
        let (Some(indexed), Some(&index)) = (self.indexed(&operand), indices.first()) else {
            self.use_all(indices);
            return self.reject("cannot index", &operand, "");
        };
        if let Some(&extra) = indices.get(1) {
            self.error(extra, "only one index is allowed");
        }
        if let Some(key) = indexed.key {
            self.assign_part(index, key, "a map index");
            return Operand::new(Mode::MapElement, indexed.elem, node);
        }
        self.adopt_default(&mut operand, "an index");
        self.index_value(index, constant_len.or(indexed.len));
        Operand::new(if indexed.addressable { Mode::Variable } else { Mode::Value }, indexed.elem, node)
    }

    fn indexed(&self, operand: &Operand) -> Option<Indexed> {
        let of = |kind: &TypeKind| {
            let (elem, key, len, addressable) = match *kind {
                TypeKind::Basic(basic) if basic.is_string() => (Type::UINT8, None, None, false),
                TypeKind::Slice(elem) => (elem, None, None, true),
                TypeKind::Array(len, elem) => (elem, None, Some(len), operand.is_variable()),
                TypeKind::Map(key, elem) => (elem, Some(key), None, false),
                TypeKind::Pointer(array) => match *self.types.underlying(array).kind() {
                    TypeKind::Array(len, elem) => (elem, None, Some(len), true),
                    _ => return None,
                },
                _ => return None,
            };
            Some(Indexed { elem, key, len, addressable })
        };
        let mut all: Option<Indexed> = None;
        let agree = self.types.each_underlying(operand.ty, |kind| {
            let Some(next) = of(kind) else { return false };
            let known = all.get_or_insert(next);
            known.len = known.len.into_iter().chain(next.len).min();
            known.addressable &= next.addressable;
            (known.elem, known.key) == (next.elem, next.key)
        });
        all.filter(|_| agree)
    }

    /// Checks an index or size, and returns its value if it is a valid constant. That must be below `limit`.
    pub(super) fn index_value(&mut self, node: NodeId, limit: Option<u64>) -> Option<u64> {
        let operand = self.value(node);
        self.index_operand(operand, limit)
    }

    pub(super) fn index_operand(&mut self, mut operand: Operand, limit: Option<u64>) -> Option<u64> {
        if !self.require_integer(&mut operand, "an index or size") {
            return None;
        }
        let fault = match operand.as_constant()?.to_i64().map(u64::try_from) {
            Some(Ok(index)) if limit.is_none_or(|limit| index < limit) => return Some(index),
            Some(Err(_)) => "is negative",
            _ => "is out of range",
        };
        self.reject("the index or size", &operand, fault);
        None
    }

    pub(super) fn require_integer(&mut self, operand: &mut Operand, context: &str) -> bool {
        if self.adopt(operand, Type::INT, context) && !self.types.is(operand.ty, Basic::is_integer) {
            *operand = self.reject("cannot use", operand, &format!("as {context}, which must be an integer"));
        }
        operand.is_valid()
    }

    /// Like [`Types::core`], but takes strings as byte slices.
    pub(super) fn core_with_strings(&self, ty: Type) -> Option<Type> {
        let is_string = |ty: Type| ty.as_basic().is_some_and(Basic::is_string);
        self.types.common(ty, |underlying| if is_string(underlying) { Type::slice(Type::UINT8) } else { underlying })
    }

    pub(super) fn slice(&mut self, node: NodeId, base: NodeId, bounds: [Option<NodeId>; 3]) -> Operand {
        let mut operand = self.value(base);
        let mut len = operand.as_constant().and_then(Constant::as_bytes).map(|bytes| bytes.len() as u64);
        let core = self.core_with_strings(operand.ty).unwrap_or(Type::INVALID);
        let pointee = core.as_pointer().map(|array| self.types.underlying(array));
        let ty = match *pointee.unwrap_or(core).kind() {
            TypeKind::Array(..) if pointee.is_none() && !operand.is_variable() => {
                self.reject("cannot slice", &operand, "as it is not addressable").ty
            }
            TypeKind::Array(count, elem) => {
                len = Some(count);
                Type::slice(elem)
            }
            TypeKind::Slice(_) if pointee.is_none() => {
                let has_capacity = self.types.each_underlying(operand.ty, |kind| matches!(kind, TypeKind::Slice(_)));
                if let Some(max) = bounds[2].filter(|_| !has_capacity) {
                    self.error(max, "a string cannot be sliced with three indices");
                }
                self.adopt_default(&mut operand, "a slice expression");
                operand.ty
            }
            _ => self.reject("cannot slice", &operand, "").ty,
        };
        let mut previous = 0;
        for bound in bounds.into_iter().flatten() {
            match self.index_value(bound, len.map(|len| len + 1)) {
                Some(index) if index < previous => {
                    self.error(bound, format!("the index {index} is below the one before, {previous}"))
                }
                index => previous = index.unwrap_or(previous),
            }
        }
        Operand::value(ty, node)
    }
}
