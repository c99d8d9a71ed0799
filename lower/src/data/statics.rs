//! Expressions whose values the linker can lay out, so that no code has to.

use ingot_ssa::{DataRelocKind, Symbol, Ty};
use ingot_syntax::{Expr, NodeId, UnaryOp};
use ingot_types::{Basic, CallKind, Constant, Meaning, Type, TypeKind};

use super::Writer;
use super::writer::encode;
use crate::emit::zero_base;
use crate::model::{Context, Entity, Role, bytes_symbol, func_value, scalar_ty, string_symbol};
use crate::source::{View, constant_bits};

/// How often an expression is evaluated.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Lifetime {
    /// Once, so the variables that it makes can be static too.
    Program,
    /// Any number of times, each of which must make new variables.
    Evaluation,
}

/// The read-only copy of a constant that an interface points to.
pub(crate) fn constant_box(cx: &Context, constant: &Constant, basic: Basic) -> Symbol {
    if let Some(bytes) = constant.as_bytes() {
        return Entity::StringHeader(string_symbol(bytes)).symbol();
    }
    let size = scalar_ty(basic).size();
    let parts = constant_bits(constant, basic).into_iter();
    bytes_symbol("go:box.", &parts.flat_map(|bits| encode(cx.target.big_endian, size, bits)).collect::<Vec<_>>())
}

impl View<'_> {
    pub fn is_static(&self, node: NodeId, lifetime: Lifetime) -> bool {
        let node = self.unparen(node);
        let once = lifetime == Lifetime::Program;
        match (self.checked.meaning(node), self.tree.expr(node)) {
            (Meaning::Constant(_) | Meaning::Nil | Meaning::Func(..), _) => true,
            (_, Expr::Composite { .. }) => {
                let shares = !matches!(self.cx.kind(self.ty(node)), TypeKind::Struct(_) | TypeKind::Array(..));
                let is_map = matches!(self.cx.kind(self.literal_type(node)), TypeKind::Map(..));
                (once || !shares) && !is_map && self.has_static_elements(node, lifetime)
            }
            (_, Expr::Unary { op: UnaryOp::Address, operand }) => {
                let operand = self.unparen(operand);
                let is_literal = matches!(self.tree.expr(operand), Expr::Composite { .. });
                matches!(self.checked.meaning(operand), Meaning::Global(_))
                    || (once && is_literal && self.is_static(operand, lifetime))
            }
            (_, Expr::Call { .. }) => self.converted(node).is_some_and(|operand| {
                let (from, to) = (self.ty(operand), self.ty(node));
                let keeps_bits = self.is_nil(operand) || self.cx.is_interface(to) || self.same_bits(from, to);
                (keeps_bits && self.is_static(operand, lifetime)) || (once && self.constant_bytes(node).is_some())
            }),
            _ => false,
        }
    }

    pub fn has_static_elements(&self, literal: NodeId, lifetime: Lifetime) -> bool {
        self.elements(literal).all(|element| self.is_static(element.value, lifetime))
    }

    fn same_bits(&self, from: Type, to: Type) -> bool {
        let is_pointer = |ty| matches!(self.cx.kind(ty), TypeKind::Pointer(_) | TypeKind::Basic(Basic::UnsafePointer));
        self.cx.repr(from).underlying == self.cx.repr(to).underlying || (is_pointer(from) && is_pointer(to))
    }

    /// The bytes, if the node is `[]byte("constant")`.
    pub fn constant_bytes(&self, node: NodeId) -> Option<&[u8]> {
        let is_bytes = matches!(*self.cx.kind(self.ty(node)), TypeKind::Slice(elem) if self.cx.size(elem) == 1);
        self.checked.constant(self.converted(node)?)?.as_bytes().filter(|_| is_bytes)
    }

    /// The operand, if the node is a conversion.
    pub fn converted(&self, node: NodeId) -> Option<NodeId> {
        let Expr::Call { callee, args, .. } = self.tree.expr(node) else { return None };
        (self.checked.call_kind(self.tree.unparen(callee)) == CallKind::Conversion)
            .then(|| self.unparen(self.tree[args][0]))
    }

    pub fn static_symbol(&self, node: NodeId, role: Role) -> Symbol {
        Entity::Static(self.instance, node, role).symbol()
    }

    /// Writes the value of a static expression, converted to `to`.
    pub(super) fn write_static(&self, w: &mut Writer, offset: u64, node: NodeId, to: Type) {
        let (cx, node) = (self.cx, self.unparen(node));
        let ty = self.ty(node);
        if self.is_nil(node) {
            return;
        }
        if cx.is_interface(to) && !cx.is_interface(ty) {
            return self.write_interface(w, offset, node, to);
        }
        match (self.checked.meaning(node), self.tree.expr(node)) {
            (Meaning::Constant(constant), _) => write_constant(w, offset, constant, cx.basic(to).unwrap_or(Basic::Int)),
            (Meaning::Func(func, args), _) => w.put_address(offset, func_value(self.callee(func, args).symbol)),
            (_, Expr::Composite { .. }) => match *cx.kind(ty) {
                TypeKind::Pointer(_) => w.put_address(offset, self.object(node)),
                TypeKind::Slice(_) => w.put_slice(offset, self.object(node), 0, self.literal_len(node)),
                _ => self.write_elements(w, offset, node),
            },
            (_, Expr::Unary { operand, .. }) => {
                let operand = self.unparen(operand);
                let target = match self.checked.meaning(operand) {
                    Meaning::Global(var) => cx.global_address(var),
                    _ => self.static_symbol(node, Role::Object),
                };
                w.put_address(offset, target);
            }
            _ => match (self.constant_bytes(node), self.converted(node)) {
                (Some(bytes), _) => w.put_slice(offset, self.static_symbol(node, Role::Object), 0, bytes.len() as u64),
                (None, Some(operand)) => self.write_static(w, offset, operand, to),
                (None, None) => unreachable!("the expression is not static"),
            },
        }
    }

    /// What a slice literal, or a literal that leaves out `&T`, points to.
    pub fn object(&self, literal: NodeId) -> Symbol {
        let is_empty = matches!(self.cx.kind(self.ty(literal)), TypeKind::Slice(_)) && self.literal_len(literal) == 0;
        if is_empty { zero_base() } else { self.static_symbol(literal, Role::Object) }
    }

    fn write_interface(&self, w: &mut Writer, offset: u64, node: NodeId, interface: Type) {
        let (cx, ty) = (self.cx, self.ty(node));
        w.put_address(offset, cx.interface_word(ty, interface));
        w.put_reloc(offset, DataRelocKind::UsedInInterface, cx.repr(ty).descriptor, 0);
        match self.checked.constant(node).zip(cx.basic(ty)) {
            _ if cx.repr(ty).is_direct() => self.write_static(w, offset + 8, node, ty),
            _ if cx.size(ty) == 0 => w.put_address(offset + 8, zero_base()),
            Some((constant, basic)) => w.put_address(offset + 8, constant_box(cx, constant, basic)),
            None => w.put_address(offset + 8, self.static_symbol(node, Role::Template)),
        }
    }

    fn write_elements(&self, w: &mut Writer, offset: u64, literal: NodeId) {
        for element in self.elements(literal).filter(|element| !element.is_blank) {
            self.write_static(w, offset + element.offset, element.value, element.ty);
        }
    }

    /// The type of what holds a literal's elements: for a slice, the array behind it.
    pub fn storage_type(&self, literal: NodeId) -> Type {
        let ty = self.literal_type(literal);
        if let TypeKind::Slice(elem) = *self.cx.kind(ty) { Type::array(self.literal_len(literal), elem) } else { ty }
    }

    pub(super) fn write_role(&self, w: &mut Writer, node: NodeId, role: Role) {
        let cx = self.cx;
        let mut value_of = |node, ty, writable| {
            w.hold(ty, writable);
            self.write_static(w, 0, node, ty);
        };
        match (role, self.tree.expr(node)) {
            (Role::Template, _) => value_of(node, self.ty(node), false),
            (Role::Object, Expr::Unary { operand, .. }) => value_of(operand, self.ty(operand), true),
            (Role::Object, Expr::Composite { .. }) if self.ty(node) != self.literal_type(node) => {
                let ty = self.literal_type(node);
                w.hold(ty, true);
                match cx.kind(ty) {
                    TypeKind::Slice(_) => {
                        w.put_slice(0, self.static_symbol(node, Role::Backing), 0, self.literal_len(node))
                    }
                    _ => self.write_elements(w, 0, node),
                }
            }
            (Role::Object | Role::Backing | Role::Contents, Expr::Composite { .. }) => {
                w.hold(self.storage_type(node), role != Role::Contents);
                self.write_elements(w, 0, node);
            }
            (Role::Keys | Role::Elements, _) => {
                let map = self.literal_type(node);
                let ty = if role == Role::Keys { cx.key(map) } else { cx.elem(map) };
                let mut count = 0;
                for (key, value) in self.static_entries(node) {
                    self.write_static(w, count * cx.size(ty), if role == Role::Keys { key } else { value }, ty);
                    count += 1;
                }
                w.hold(Type::array(count, ty), false);
            }
            _ => {
                let bytes = self.constant_bytes(node).unwrap_or_default();
                w.hold(Type::array(bytes.len() as u64, Type::UINT8), true);
                w.put_bytes(0, bytes);
            }
        }
    }

    /// The keys and values of a map literal that [`Role::Keys`] and [`Role::Elements`] hold.
    pub fn static_entries(&self, literal: NodeId) -> impl Iterator<Item = (NodeId, NodeId)> {
        self.entries(literal).filter(|&(key, value)| self.is_static_entry(key, value))
    }

    /// Constant keys are distinct, so such entries may be added in any order.
    pub fn is_static_entry(&self, key: NodeId, value: NodeId) -> bool {
        self.checked.constant(key).is_some() && self.is_static(value, Lifetime::Evaluation)
    }
}

fn write_constant(w: &mut Writer, offset: u64, constant: &Constant, basic: Basic) {
    if let Some(bytes) = constant.as_bytes() {
        return w.put_string(offset, bytes);
    }
    let ty: Ty = scalar_ty(basic);
    for (index, bits) in (0..).zip(constant_bits(constant, basic)) {
        w.put(offset + index * u64::from(ty.size()), ty.size(), bits);
    }
}
