//! Calls of the predeclared functions.

use ingot_syntax::NodeId;

use super::{Checker, Mode, Operand};
use crate::*;

/// The least and greatest number of arguments.
fn arity(builtin: Builtin) -> (usize, usize) {
    use Builtin::*;
    match builtin {
        Recover => (0, 0),
        Print | Println => (0, usize::MAX),
        Append | Min | Max => (1, usize::MAX),
        Make => (1, 3),
        Complex | Copy | Delete | Add | Slice | String => (2, 2),
        _ => (1, 1),
    }
}

/// Whether a call may stand alone as a statement.
pub(super) fn has_effect(builtin: Builtin) -> bool {
    use Builtin::*;
    matches!(builtin, Clear | Close | Copy | Delete | Panic | Print | Println | Recover)
}

impl Checker<'_> {
    pub(super) fn builtin(&mut self, node: NodeId, builtin: Builtin, nodes: &[NodeId], spread: bool) -> Operand {
        let name = builtin.name();
        if spread && builtin != Builtin::Append {
            self.use_all(nodes);
            return self.invalid(node, format!("'...' cannot be used with {name}"));
        }
        let outer_call = std::mem::take(&mut self.saw_call);
        let skips_operands = self.skips_operands;
        self.skips_operands &= !matches!(builtin, Builtin::Len | Builtin::Cap);
        let result = match (builtin, nodes) {
            (Builtin::Make, [ty, sizes @ ..]) => self.make(node, *ty, sizes),
            (Builtin::New, &[arg]) => self.allocation(node, arg),
            // A function's signature may measure the function itself.
            (Builtin::Sizeof | Builtin::Alignof, &[arg]) if self.types.in_header && self.names_function(arg) => {
                Operand::constant(ingot_abi::WORD, Type::UINTPTR, node)
            }
            (Builtin::Offsetof, &[arg]) => self.offset_of(node, arg),
            _ => {
                let mut args = self.values(nodes);
                args.iter_mut().for_each(|arg| *arg = self.single(arg.clone()));
                match arity(builtin) {
                    _ if !args.iter().all(Operand::is_valid) => Operand::invalid(node),
                    (least, _) if args.len() < least => self.invalid(node, format!("not enough arguments for {name}")),
                    (_, most) if args.len() > most => self.invalid(node, format!("too many arguments for {name}")),
                    _ if spread && (args.len() != 2 || nodes.len() != 2) => {
                        self.invalid(node, "append with '...' takes exactly two arguments")
                    }
                    _ => self.builtin_of_values(node, builtin, &mut args, spread),
                }
            }
        };
        if builtin == Builtin::Panic {
            self.panics.insert(node);
        }
        self.skips_operands = skips_operands;
        self.saw_call = outer_call || result.as_constant().is_none();
        result
    }

    fn builtin_of_values(&mut self, node: NodeId, builtin: Builtin, args: &mut [Operand], spread: bool) -> Operand {
        use Builtin::*;
        let context = "an argument";
        match (builtin, args) {
            (Append, [slice, rest @ ..]) => return self.append(node, slice, rest, spread),
            (Len | Cap, [arg]) => return self.length(node, builtin, arg),
            (Complex, [real, imag]) => return self.complex(node, real, imag),
            (Real | Imag, [arg]) => return self.complex_part(node, builtin, arg),
            (Min | Max, args) => return self.extreme(node, builtin, args),
            (Recover, _) => return Operand::value(Type::any(), node),
            (Copy, [target, source]) => {
                self.adopt_default(source, context);
                let elems = (self.types.core(target.ty), self.core_with_strings(source.ty));
                return match (elems.0.and_then(Type::as_slice), elems.1.and_then(Type::as_slice)) {
                    (None, _) => self.reject("cannot copy to", target, "as it is not a slice"),
                    (to, from) if to != from => self.reject("cannot copy", source, &format!("to {}", target.ty)),
                    _ => Operand::value(Type::INT, node),
                };
            }
            (Clear, [arg]) => {
                if !self.types.each_underlying(arg.ty, |kind| matches!(kind, TypeKind::Map(..) | TypeKind::Slice(_))) {
                    return self.reject("cannot clear", arg, "as it is not a map or slice");
                }
            }
            (Close, [arg]) => {
                if !self
                    .types
                    .each_underlying(arg.ty, |kind| matches!(kind, TypeKind::Chan(ChanDir::Both | ChanDir::Send, _)))
                {
                    return self.reject("cannot close", arg, "");
                }
            }
            (Delete, [map, key]) => {
                let key_of = |ty: Type| if let TypeKind::Map(key, _) = ty.kind() { *key } else { Type::INVALID };
                match self.types.common(map.ty, key_of).filter(|&ty| ty != Type::INVALID) {
                    Some(ty) => drop(self.assign(key, ty, context)),
                    None => return self.reject("cannot delete from", map, "as it is not a map"),
                }
            }
            (Panic, [arg]) => drop(self.assign(arg, Type::any(), context)),
            (Print | Println, args) => args.iter_mut().for_each(|arg| self.print_argument(arg)),
            (_, args) => return self.unsafe_builtin(node, builtin, args),
        }
        Operand::results(&[], node)
    }

    fn print_argument(&mut self, arg: &mut Operand) {
        self.adopt_default(arg, "an argument");
        if matches!(self.types.underlying(arg.ty).kind(), TypeKind::Struct(_) | TypeKind::Array(..)) {
            self.late_error(arg.node, format!("cannot print a value of type {}", arg.ty));
        }
    }

    fn append(&mut self, node: NodeId, slice: &Operand, rest: &mut [Operand], spread: bool) -> Operand {
        let Some(elem) = self.types.core(slice.ty).and_then(Type::as_slice) else {
            return self.reject("cannot append to", slice, "as it is not a slice");
        };
        self.check_allocation(node, elem);
        for arg in rest {
            let bytes = Type::slice(Type::UINT8);
            if spread && elem == Type::UINT8 && self.core_with_strings(arg.ty) == Some(bytes) {
                self.adopt_default(arg, "an argument");
            } else {
                self.assign(arg, if spread { Type::slice(elem) } else { elem }, "an argument");
            }
        }
        Operand::value(slice.ty, node)
    }

    fn length(&mut self, node: NodeId, builtin: Builtin, arg: &mut Operand) -> Operand {
        let mut array_len = None;
        let defined = self.types.each_underlying(arg.ty, |kind| {
            let pointee = if let TypeKind::Pointer(array) = kind { self.types.underlying(*array).kind() } else { kind };
            if let TypeKind::Array(len, _) = pointee {
                array_len = Some(*len);
            }
            match kind {
                TypeKind::Basic(basic) => basic.is_string() && builtin == Builtin::Len,
                TypeKind::Map(..) => builtin == Builtin::Len,
                TypeKind::Slice(_) | TypeKind::Chan(..) => true,
                _ => matches!(pointee, TypeKind::Array(..)),
            }
        });
        if !defined {
            return self.reject(&format!("{} is not defined on", builtin.name()), arg, "");
        }
        let string_len = arg.as_constant().and_then(Constant::as_bytes).map(|bytes| bytes.len() as u64);
        match string_len.or(array_len.filter(|_| !self.saw_call && arg.ty.as_param().is_none())) {
            Some(len) => Operand::constant(len, Type::INT, node),
            None => Operand::value(Type::INT, node),
        }
    }

    fn complex(&mut self, node: NodeId, real: &mut Operand, imag: &mut Operand) -> Operand {
        if real.ty.is_untyped() && imag.ty.is_untyped() {
            if let (Some(first), Some(second)) = (real.as_constant(), imag.as_constant())
                && first.is_real()
                && second.is_real()
            {
                return Operand::constant(Constant::complex(first, second), Type::UNTYPED_COMPLEX, node);
            }
            self.adopt(real, Type::FLOAT64, "an argument");
        }
        if !real.is_valid() || !self.match_operands(real, imag) {
            return Operand::invalid(node);
        }
        let ty = match self.types.underlying(real.ty).as_basic() {
            _ if real.ty != imag.ty => return self.reject("", imag, &format!("does not have type {}", real.ty)),
            Some(Basic::Float32) => Type::COMPLEX64,
            Some(Basic::Float64) => Type::COMPLEX128,
            _ => return self.reject("", real, "is not a floating-point number"),
        };
        match (real.as_constant(), imag.as_constant()) {
            (Some(real), Some(imag)) => Operand::constant(Constant::complex(real, imag), ty, node),
            _ => Operand::value(ty, node),
        }
    }

    fn complex_part(&mut self, node: NodeId, builtin: Builtin, arg: &mut Operand) -> Operand {
        if arg.as_constant().is_none() {
            self.adopt(arg, Type::COMPLEX128, "an argument");
        }
        let ty = match self.types.underlying(arg.ty).as_basic() {
            Some(Basic::Complex64) => Type::FLOAT32,
            Some(Basic::Complex128) => Type::FLOAT64,
            Some(basic) if basic.is_untyped() && basic.is_numeric() => Type::UNTYPED_FLOAT,
            _ => return self.reject("", arg, "is not a complex number"),
        };
        match arg.as_constant() {
            Some(value) => {
                Operand::constant(if builtin == Builtin::Real { value.real() } else { value.imag() }, ty, node)
            }
            None => Operand::value(ty, node),
        }
    }

    fn extreme(&mut self, node: NodeId, builtin: Builtin, args: &mut [Operand]) -> Operand {
        if let Some(arg) = args.iter().find(|arg| !self.types.is(arg.ty, Basic::is_ordered)) {
            return self.reject("", arg, "cannot be ordered");
        }
        let all_constant = args.iter().all(|arg| arg.as_constant().is_some());
        let ty = args.iter().map(|arg| arg.ty).find(|ty| !ty.is_untyped()).unwrap_or_else(|| {
            let widest = args.iter().map(|arg| arg.ty).max_by_key(|ty| ty.as_basic()).unwrap_or(Type::INVALID);
            if all_constant { widest } else { widest.defaulted() }
        });
        for arg in &mut *args {
            if !self.adopt(arg, ty, "an argument") || arg.ty != ty {
                return self.reject("", arg, &format!("does not have type {ty}"));
            }
        }
        let values = args.iter().filter_map(Operand::as_constant).filter(|_| all_constant);
        let order = |first: &&Constant, second: &&Constant| first.compare(second);
        match if builtin == Builtin::Min { values.min_by(order) } else { values.max_by(order) } {
            Some(value) => Operand::constant(value.clone(), ty, node),
            None => Operand::value(ty, node),
        }
    }

    fn make(&mut self, node: NodeId, type_node: NodeId, sizes: &[NodeId]) -> Operand {
        let ty = self.value_type(type_node);
        let allowed = match self.types.core(ty).map(Type::kind) {
            Some(&TypeKind::Slice(elem)) => {
                self.check_allocation(node, elem);
                1..=2
            }
            Some(TypeKind::Map(..) | TypeKind::Chan(..)) => 0..=1,
            _ => {
                self.use_all(sizes);
                return self.reject(
                    "cannot make",
                    &Operand::new(Mode::Type, ty, type_node),
                    "as it is no slice, map or channel",
                );
            }
        };
        if !allowed.contains(&sizes.len()) {
            self.use_all(sizes);
            return self.invalid(node, format!("make of {ty} takes {} or {} sizes", allowed.start(), allowed.end()));
        }
        let values: Vec<_> = sizes.iter().map(|&size| self.index_value(size, None)).collect();
        if matches!(values[..], [Some(len), Some(capacity)] if len > capacity) {
            self.error(sizes[0], "the length is greater than the capacity");
        }
        Operand::value(ty, node)
    }

    /// `new(T)` or `new(value)`.
    fn allocation(&mut self, node: NodeId, arg: NodeId) -> Operand {
        let mut operand = self.any_expr(arg);
        let ty = if matches!(operand.mode, Mode::Type | Mode::GenericType(_)) {
            let ty = self.as_type(operand);
            self.forbid_constraint(arg, ty);
            ty
        } else {
            operand = self.single(operand);
            if self.adopt_default(&mut operand, "an argument") {
                self.require_version(node, 26, "new with a value");
            }
            operand.ty
        };
        self.check_allocation(node, ty);
        if ty == Type::INVALID { Operand::invalid(node) } else { Operand::value(Type::pointer(ty), node) }
    }
}
