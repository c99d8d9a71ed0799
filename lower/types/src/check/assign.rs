//! Assignment in all its forms: to a type, to variables, and with `:=`.

use ingot_syntax::{Expr, NodeId};
use smallvec::SmallVec;

use super::expr::Operands;
use super::{Checker, Entity, Mode, Operand};
use crate::checked::Packed;
use crate::*;

impl Checker<'_> {
    /// Checks that the operand can be assigned to `target`. If not, it reports that and makes the operand invalid.
    pub(super) fn assign(&mut self, operand: &mut Operand, target: Type, context: &str) -> bool {
        if let Mode::GenericFunc(func) = &operand.mode {
            *operand = self.instantiate_alone(operand.node, func, Some(target));
        }
        if self.adopt(operand, target, context) && !self.types.in_header && !self.types.assignable(operand.ty, target) {
            let reason = self.types.mismatch(operand.ty, target, false).map(|reason| format!(": {reason}"));
            if !target.has_invalid() {
                self.reject("cannot use", operand, &format!("as {target} in {context}{}", reason.unwrap_or_default()));
            }
            *operand = Operand::invalid(operand.node);
        }
        operand.is_valid()
    }

    /// An element, a key, or a value that is sent or converted. Like gc, this goes by Go's release, and not by the
    /// file's version, in whether it may be a generic function.
    pub(super) fn part(&mut self, node: NodeId) -> Operand {
        let operand = self.value_or_generic(node);
        let is_early = matches!(operand.mode, Mode::GenericFunc(_)) && self.types.env.newest_version() < 27;
        if is_early { self.single(operand) } else { operand }
    }

    pub(super) fn assign_part(&mut self, node: NodeId, target: Type, context: &str) -> Operand {
        let mut operand = self.part(node);
        self.assign(&mut operand, target, context);
        operand
    }

    /// Assigns to a variable whose type may have to come from the value, and returns that type.
    pub(super) fn initialize(&mut self, operand: &mut Operand, declared: Option<Type>) -> Type {
        if let Some(ty) = declared {
            self.assign(operand, ty, "an assignment");
            return ty;
        }
        *operand = self.single(operand.clone());
        self.adopt_default(operand, "an assignment");
        operand.ty
    }

    /// Exactly `count` operands for an assignment. If there is another number, that is reported at `node`.
    pub(super) fn assigned_values(&mut self, node: NodeId, count: usize, values: &[NodeId]) -> Operands {
        if values.len() == count {
            return values.iter().map(|&value| self.value_or_generic(value)).collect();
        }
        let mut operands = self.values(values);
        if let ([first], 2) = (&operands[..], count)
            && matches!(first.mode, Mode::CommaOk | Mode::MapElement)
        {
            self.set_meaning(self.tree.unparen(first.node), Packed::CommaOk);
            operands.push(Operand::value(Type::UNTYPED_BOOL, first.node));
        }
        if operands.len() != count {
            if operands.iter().all(Operand::is_valid) {
                self.error(node, format!("the assignment has {count} on the left and {} on the right", operands.len()));
            }
            operands = (0..count).map(|_| Operand::invalid(node)).collect();
        }
        operands
    }

    /// The type of the left side of an assignment; `None` for `_`.
    pub(super) fn target(&mut self, node: NodeId) -> Option<Type> {
        let inner = self.tree.unparen(node);
        if let Some(name) = self.tree.name(inner) {
            if name == "_" {
                self.set_meaning(inner, Packed::Blank);
                return None;
            } else if let Some(&Entity::Local(id)) = self.scopes.local(name) {
                // Being assigned does not make a variable used.
                let ty = self.use_local(inner, id);
                self.set_type(inner, ty);
                self.set_type(node, ty);
                return Some(ty);
            }
        }
        let operand = self.value(node);
        Some(self.require_assignable(&operand))
    }

    pub(super) fn require_assignable(&mut self, operand: &Operand) -> Type {
        match (&operand.mode, self.tree.expr(operand.node)) {
            (Mode::Variable | Mode::MapElement, _) => operand.ty,
            (_, Expr::Selector { base, .. }) if matches!(self.tree.expr(base), Expr::Index { .. }) => {
                self.reject("cannot assign to", operand, "as it is part of a map element or other value").ty
            }
            _ => self.reject("cannot assign to", operand, "").ty,
        }
    }

    pub(super) fn assign_to_target(&mut self, node: NodeId, declared: Option<Type>, operand: &mut Operand) {
        let ty = self.initialize(operand, declared);
        self.set_type(node, ty);
        if !operand.is_valid()
            && let Some(&Entity::Local(id)) = self.tree.name(node).and_then(|name| self.scopes.local(name))
        {
            self.used_locals[id.0 as usize] = true;
        }
    }

    pub(super) fn assignment(&mut self, node: NodeId, targets: &[NodeId], values: &[NodeId]) {
        let declared: SmallVec<[_; 4]> = targets.iter().map(|&target| self.target(target)).collect();
        let operands = self.assigned_values(node, targets.len(), values);
        for ((&target, declared), mut operand) in targets.iter().zip(declared).zip(operands) {
            self.assign_to_target(target, declared, &mut operand);
        }
    }

    pub(super) fn short_declaration(&mut self, node: NodeId, targets: &[NodeId], values: &[NodeId]) {
        let operands = self.assigned_values(node, targets.len(), values);
        let (first_new, mut well_formed) = (self.out.locals.len(), true);
        for (position, (&target, mut operand)) in targets.iter().zip(operands).enumerate() {
            let name = self.tree.name(target);
            let is_repeat =
                |name| name != "_" && targets[..position].iter().any(|&earlier| self.tree.name(earlier) == Some(name));
            match name {
                Some(name) if is_repeat(name) => {
                    well_formed = false;
                    self.error(target, format!("{name} is repeated on the left of :="));
                }
                Some(name) if self.scopes.in_innermost(name).is_some() => {
                    let declared = self.target(target);
                    self.assign_to_target(target, declared, &mut operand);
                }
                Some(_) => {
                    let ty = self.initialize(&mut operand, None);
                    self.declare_variable(target, ty, false);
                }
                None => {
                    well_formed = false;
                    self.use_all(&[target]);
                    self.error(target, "only names can stand on the left of :=");
                }
            }
        }
        if well_formed && self.out.locals.len() == first_new {
            self.error_in(node, NodePart::Anchor, "there is no new variable on the left of :=");
        }
    }
}
