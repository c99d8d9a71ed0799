//! Explicit conversions.

use ingot_syntax::NodeId;

use super::operand::Mode;
use super::{Checker, Operand};
use crate::*;

impl Checker<'_> {
    pub(super) fn conversion(&mut self, node: NodeId, target: Type, args: &[NodeId], spread: bool) -> Operand {
        let (&[arg], false) = (args, spread) else {
            self.use_all(args);
            return self
                .invalid(args.last().copied().unwrap_or(node), format!("a conversion to {target} takes one value"));
        };
        let mut operand = self.part(arg);
        if let Mode::GenericFunc(func) = &operand.mode {
            operand = self.instantiate_alone(arg, func, Some(target));
        }
        if !operand.is_valid() || self.types.is_invalid(target) {
            return Operand::invalid(node);
        }
        let underlying = self.types.underlying(target);
        if underlying.as_interface().is_some_and(Interface::is_constraint) {
            return self.invalid(node, format!("{target} can be used only as a constraint"));
        }
        let constant_target = underlying.as_basic().filter(|&basic| basic != Basic::UnsafePointer);
        let converts = match (operand.as_constant(), constant_target) {
            (Some(_), Some(_)) => match self.convert_constant(&operand, target) {
                Some(value) => return Operand::constant(value, target, node),
                None => false,
            },
            (Some(_), None) if target.as_param().is_some() => {
                let converts = self.types.each(target, |term| match self.types.underlying(term).as_basic() {
                    Some(basic) if basic != Basic::UnsafePointer => self.convert_constant(&operand, term).is_some(),
                    _ => self.types.convertible(operand.ty.defaulted(), term, self.file.version),
                });
                converts && (self.try_adopt(&mut operand, target) || self.adopt_default(&mut operand, "a conversion"))
            }
            _ if operand.is_nil() => self.try_adopt(&mut operand, target),
            (None, _) if operand.ty.is_untyped() && underlying.as_interface().is_none() => {
                if !self.try_adopt(&mut operand, target) && self.types.is(operand.ty, Basic::is_numeric) {
                    self.settle(arg, target);
                }
                operand.ty == target
            }
            _ => {
                self.adopt_default(&mut operand, "a conversion")
                    && self.types.convertible(operand.ty, target, self.file.version)
            }
        };
        if converts {
            Operand::value(target, node)
        } else {
            self.reject("cannot convert", &operand, &format!("to {target}"))
        }
    }

    fn convert_constant(&self, operand: &Operand, target: Type) -> Option<Constant> {
        let (value, basic) = (operand.as_constant()?, self.types.underlying(target).as_basic()?);
        if !basic.is_string() || !self.types.is(operand.ty, Basic::is_integer) {
            return value.represent(basic);
        }
        let char = value.to_i64().and_then(|code| char::from_u32(code.try_into().ok()?));
        Some(char.unwrap_or(char::REPLACEMENT_CHARACTER).encode_utf8(&mut [0; 4]).as_bytes().into())
    }
}
