//! Calls of the functions of package `unsafe`.

use ingot_syntax::{DeclKind, Expr, NodeId};

use super::{Checker, Operand};
use crate::*;

impl Checker<'_> {
    pub(super) fn unsafe_builtin(&mut self, node: NodeId, builtin: Builtin, args: &mut [Operand]) -> Operand {
        let context = "an argument";
        let byte_pointer = Type::pointer(Type::UINT8);
        let (fits, ty) = match (builtin, args) {
            (Builtin::Sizeof | Builtin::Alignof, [arg]) => {
                self.adopt_default(arg, context);
                let layout = self.types.layout(arg.ty);
                return self.measure(node, arg.ty, if builtin == Builtin::Sizeof { layout.size } else { layout.align });
            }
            (Builtin::Add, [pointer, offset]) => {
                let fits =
                    self.assign(pointer, Type::UNSAFE_POINTER, context) && self.require_integer(offset, "an offset");
                (fits, Type::UNSAFE_POINTER)
            }
            (Builtin::Slice, [pointer, len]) => {
                self.index_operand(len.clone(), None);
                match self.types.core(pointer.ty).and_then(Type::as_pointer) {
                    Some(elem) => (true, Type::slice(elem)),
                    None => return self.reject("", pointer, "is not a pointer"),
                }
            }
            (Builtin::SliceData, [slice]) => match self.types.core(slice.ty).and_then(Type::as_slice) {
                Some(elem) => (true, Type::pointer(elem)),
                None => return self.reject("", slice, "is not a slice"),
            },
            (Builtin::String, [pointer, len]) => {
                self.index_operand(len.clone(), None);
                (self.assign(pointer, byte_pointer, context), Type::STRING)
            }
            (Builtin::StringData, [string]) => (self.assign(string, Type::STRING, context), byte_pointer),
            _ => return self.invalid(node, format!("{} cannot take these arguments", builtin.name())),
        };
        if fits { Operand::value(ty, node) } else { Operand::invalid(node) }
    }

    /// Whether the node is a function of this package, or an instance of one. It asks for no header.
    pub(super) fn names_function(&self, node: NodeId) -> bool {
        match self.tree.expr(node) {
            Expr::Paren(base) | Expr::Index { base, .. } => self.names_function(base),
            Expr::Name(name) if self.scopes.local(name).is_none() => {
                self.types.env.lookup(self.decl.package, name).is_some_and(|decl| decl.kind == DeclKind::Func)
            }
            _ => false,
        }
    }

    /// A size or offset within `ty`, which is constant unless it depends on type arguments.
    fn measure(&mut self, node: NodeId, ty: Type, bytes: u64) -> Operand {
        if self.types.is_invalid(ty) {
            Operand::invalid(node)
        } else if self.types.has_variable_size(ty) {
            Operand::value(Type::UINTPTR, node)
        } else if bytes >= Layout::TOO_LARGE {
            self.invalid(node, format!("the type {ty} is too large"))
        } else {
            Operand::constant(bytes, Type::UINTPTR, node)
        }
    }

    pub(super) fn offset_of(&mut self, node: NodeId, arg: NodeId) -> Operand {
        let selector = self.tree.unparen(arg);
        let Expr::Selector { base, name } = self.tree.expr(selector) else {
            self.use_all(&[arg]);
            return self.invalid(arg, "Offsetof needs a selector, such as x.f");
        };
        let operand = self.value(base);
        let outer = self.types.underlying(operand.ty).as_pointer().unwrap_or(operand.ty);
        let Some(field) = self.types.member(outer, self.member_name(name)).filter(|member| member.method.is_none())
        else {
            return self.reject("", &operand, &format!("has no field {}", self.name(name)));
        };
        if field.indirect {
            return self.invalid(arg, format!("the field {} is embedded through a pointer", self.name(name)));
        }
        let (mut ty, mut offset) = (outer, 0);
        for &index in &field.path {
            offset += self.types.field_offsets(ty).get(index as usize).copied().unwrap_or(0);
            ty = self.types.underlying(ty).as_struct().map_or(Type::INVALID, |fields| fields[index as usize].ty);
        }
        self.set_type(selector, field.ty);
        self.set_meaning(selector, checked::Packed::Member(self.out.members.len() as u32));
        self.out.members.push(Member { indirect: outer != operand.ty, ..field });
        self.measure(node, outer, offset)
    }
}
