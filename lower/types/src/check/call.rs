//! Calls of functions and methods.

use ingot_syntax::NodeId;
use smallvec::SmallVec;

use super::{Checker, Mode, Operand};
use crate::*;

impl Checker<'_> {
    pub(super) fn call(&mut self, node: NodeId, callee: NodeId, args: &[NodeId], spread: bool) -> Operand {
        let operand = self.any_expr(callee);
        let (operand, generic) = match &operand.mode {
            Mode::Type | Mode::GenericType(_) => {
                let target = self.as_type(operand);
                return self.conversion(node, target, args, spread);
            }
            Mode::Builtin(builtin) => return self.builtin(node, *builtin, args, spread),
            Mode::GenericFunc(func) => (operand.clone(), Some(func.clone())),
            _ => (self.single(operand), None),
        };
        self.saw_call = true;
        let Some(mut signature) = self.types.core(operand.ty).and_then(Type::as_func) else {
            self.use_all(args);
            return self.reject("cannot call", &operand, "");
        };
        if self.skips_operands && generic.is_none() {
            return Operand::results(&signature.results, node);
        }
        let mut operands = self.values(args);
        if self.file.version < 21 {
            // Before then an argument's own constraints could complete its type arguments, but the call could not.
            for operand in &mut operands {
                if matches!(&operand.mode, Mode::GenericFunc(func) if func.has_written_args()) {
                    *operand = self.single(operand.clone());
                }
            }
        }
        let all_valid = operands.iter().all(Operand::is_valid);
        let mut usable = all_valid && self.check_argument_count(node, signature, &operands, args.len(), spread);
        if usable && (generic.is_some() || operands.iter().any(|operand| matches!(operand.mode, Mode::GenericFunc(_))))
        {
            let params = parameter_types(signature, operands.len(), spread);
            match (self.infer(node, generic.as_deref(), &params, &mut operands), &generic) {
                (Some(type_args), Some(func)) => {
                    signature = self.instantiate_func(callee, func, &type_args).ty.as_func().unwrap_or(signature);
                }
                (inferred, _) => usable = inferred.is_some(),
            }
        }
        if usable {
            for (param, operand) in parameter_types(signature, operands.len(), spread).into_iter().zip(&mut operands) {
                self.assign(operand, param, "an argument");
            }
        } else if generic.is_some() {
            return Operand::invalid(node);
        }
        Operand::results(&signature.results, node)
    }

    fn check_argument_count(
        &mut self,
        node: NodeId,
        signature: &Signature,
        operands: &[Operand],
        written: usize,
        spread: bool,
    ) -> bool {
        let (given, wanted) = (operands.len(), signature.params.len());
        let open_ended = signature.variadic && !spread;
        let least = wanted - usize::from(open_ended);
        if spread && !signature.variadic {
            self.error(node, "'...' needs a variadic function");
        } else if spread && given != written {
            self.error(node, "'...' cannot follow a call with several results");
        } else if given < least {
            self.error_in(node, NodePart::End, format!("not enough arguments: the call has {given} and needs {least}"));
        } else if given > wanted && !open_ended {
            self.error(operands[wanted].node, format!("too many arguments: the call has {given} and takes {wanted}"));
        } else {
            return true;
        }
        false
    }
}

/// The type that each of `count` arguments is assigned to.
fn parameter_types(signature: &Signature, count: usize, spread: bool) -> SmallVec<[Type; 8]> {
    let mut params = SmallVec::from_slice(&signature.params);
    if signature.variadic && !spread {
        let elem = params.pop().and_then(Type::as_slice).unwrap_or(Type::INVALID);
        params.resize(count, elem);
    }
    params
}
