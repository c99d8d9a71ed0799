//! Expressions whose values the linker can lay out, so that no code has to.

use ingot_abi::layout::InterfaceValue;
use ingot_abi::{cgo, names};
use ingot_ssa::{DataRelocKind, Symbol, Ty};
use ingot_syntax::{BinaryOp, Expr, NodeId, UnaryOp};
use ingot_types::{Basic, CallKind, Constant, Meaning, Type, TypeKind};

use super::Writer;
use super::writer::encode;
use crate::model::{Context, Entity, Role, bytes_symbol, func_value, scalar_ty, string_symbol};
use crate::source::{Element, View, constant_bits};

const STATIC: &str = "only a static expression is written";
/// How many variables a copy may lead through, which also ends a cycle of them.
const MOST_COPIES: u32 = 8;

/// When and how often an expression is evaluated.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Lifetime {
    /// Once, before any code has run, so the package's variables still have their static values.
    Start,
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
    pub(crate) fn is_static(&self, node: NodeId, lifetime: Lifetime) -> bool {
        self.is_static_within(node, lifetime, if lifetime == Lifetime::Start { MOST_COPIES } else { 0 })
    }

    /// `copies` is how many more variables it may read its way through.
    fn is_static_within(&self, node: NodeId, lifetime: Lifetime, copies: u32) -> bool {
        let node = self.unparen(node);
        let once = lifetime != Lifetime::Evaluation;
        let is_static = |part| self.is_static_within(part, lifetime, copies);
        let has_static_stand_in = |copies| {
            self.stand_in(node)
                .is_some_and(|(source, value)| source.view(self.cx).is_static_within(value, lifetime, copies))
        };
        match (self.checked.meaning(node), self.tree.expr(node)) {
            _ if self.is_c_name(node, cgo::MACRO) || self.is_c_name(node, cgo::VARIABLE) => false,
            (Meaning::Constant(_) | Meaning::Nil | Meaning::Func(..), _) => true,
            (Meaning::MethodExpr(member), _) => !self.finds_methods(member),
            // The call has seen to its arguments.
            (Meaning::Local(_), _) => self.stand_in(node).is_some(),
            (Meaning::Global(_), _) => copies > 0 && has_static_stand_in(copies - 1),
            (_, Expr::FuncLit { .. }) => once && self.call.is_none() && self.literal_symbol(node).is_some(),
            (_, Expr::Composite { .. }) => {
                let shares = !matches!(self.cx.kind(self.ty(node)), TypeKind::Struct(_) | TypeKind::Array(..));
                let is_map = matches!(self.cx.kind(self.literal_type(node)), TypeKind::Map(..));
                // An element may copy a variable, but not one that holds copies: the work would multiply.
                let is_static = |element: Element| self.is_static_within(element.value, lifetime, copies.min(1));
                (once || !shares) && !is_map && self.elements(node).all(is_static)
            }
            (_, Expr::Unary { op: UnaryOp::Address, operand }) => {
                let is_literal = matches!(self.tree.expr(self.unparen(operand)), Expr::Composite { .. });
                self.static_address(operand).is_some() || (once && is_literal && is_static(operand))
            }
            (_, Expr::Binary { op: BinaryOp::Add, left, right }) if once && self.cx.is_string(self.ty(node)) => {
                self.call.is_some() && is_static(left) && is_static(right) && self.known_string(node).is_some()
            }
            (_, Expr::Call { args, .. }) => match self.converted(node) {
                Some(operand) => {
                    let (from, to) = (self.ty(operand), self.ty(node));
                    let keeps_bits = self.is_nil(operand) || self.cx.is_interface(to) || self.same_bits(from, to);
                    (keeps_bits && is_static(operand))
                        || (once && (self.constant_bytes(node).is_some() || self.known_integer(node).is_some()))
                }
                None => once && has_static_stand_in(0) && self.tree[args].iter().all(|&arg| is_static(arg)),
            },
            _ => false,
        }
    }

    pub(crate) fn has_static_elements(&self, literal: NodeId, lifetime: Lifetime) -> bool {
        self.elements(literal).all(|element| self.is_static(element.value, lifetime))
    }

    /// Where a package-level variable is, or a fixed part of one.
    fn static_address(&self, node: NodeId) -> Option<(Symbol, u64)> {
        let (cx, node) = (self.cx, self.unparen(node));
        let (base, offset) = match (self.checked.meaning(node), self.tree.expr(node)) {
            _ if self.is_c_name(node, cgo::VARIABLE) => return None,
            (Meaning::Global(var), _) => return Some((cx.global_address(var), 0)),
            (Meaning::Member(member), Expr::Selector { base, .. }) if !member.indirect => {
                (base, cx.path_offset(self.ty(base), &member.path))
            }
            (Meaning::Plain, Expr::Index { base, indices }) => {
                let TypeKind::Array(len, elem) = *cx.kind(self.ty(base)) else { return None };
                let index = Some(self.checked.constant(self.tree[indices][0])?.to_bits()).filter(|&index| index < len);
                (base, index? * cx.size(elem))
            }
            _ => return None,
        };
        self.static_address(base).map(|(variable, outer)| (variable, outer + offset))
    }

    fn same_bits(&self, from: Type, to: Type) -> bool {
        let is_pointer = |ty| matches!(self.cx.kind(ty), TypeKind::Pointer(_) | TypeKind::Basic(Basic::UnsafePointer));
        self.cx.repr(from).underlying == self.cx.repr(to).underlying || (is_pointer(from) && is_pointer(to))
    }

    /// The bytes, if the node is `[]byte("constant")`.
    pub(crate) fn constant_bytes(&self, node: NodeId) -> Option<&[u8]> {
        let is_bytes = matches!(*self.cx.kind(self.ty(node)), TypeKind::Slice(elem) if self.cx.size(elem) == 1);
        self.checked.constant(self.converted(node)?)?.as_bytes().filter(|_| is_bytes)
    }

    /// The operand, if the node is a conversion.
    pub(crate) fn converted(&self, node: NodeId) -> Option<NodeId> {
        let Expr::Call { callee, args, .. } = self.tree.expr(node) else { return None };
        (self.checked.call_kind(self.tree.unparen(callee)) == CallKind::Conversion)
            .then(|| self.unparen(self.tree[args][0]))
    }

    pub(crate) fn static_symbol(&self, node: NodeId, role: Role) -> Symbol {
        Entity::Static(self.site(), node, role).symbol()
    }

    /// Writes the value of a static expression, converted to `to`.
    pub(super) fn write_static(&self, w: &mut Writer, offset: u64, node: NodeId, to: Type) {
        let (cx, node) = (self.cx, self.unparen(node));
        let ty = self.ty(node);
        if self.is_nil(node) || cx.size(to) == 0 {
            return;
        }
        if cx.is_interface(to) && !cx.is_interface(ty) {
            return self.write_interface(w, offset, node, to);
        }
        match (self.checked.meaning(node), self.tree.expr(node)) {
            (Meaning::Constant(constant), _) => write_constant(w, offset, constant, cx.basic(to).unwrap_or(Basic::Int)),
            (Meaning::Func(func, args), _) => w.put_address(offset, func_value(self.callee(func, args).symbol)),
            (Meaning::MethodExpr(member), Expr::Selector { base, .. }) => {
                let receiver = self.ty(base);
                let code = cx.method_code(receiver, &self.method(receiver, member), self.own_args(node));
                w.put_address(offset, func_value(code));
            }
            (_, Expr::FuncLit { .. }) => w.put_address(offset, func_value(self.literal_symbol(node).expect(STATIC))),
            (_, Expr::Composite { .. }) => match *cx.kind(ty) {
                TypeKind::Pointer(_) => w.put_address(offset, self.object(node)),
                TypeKind::Slice(_) => w.put_slice(offset, self.object(node), 0, self.literal_len(node)),
                _ => self.write_elements(w, offset, node),
            },
            (_, Expr::Unary { operand, .. }) => {
                let new_object = || (self.static_symbol(node, Role::Object), 0);
                let (target, addend) = self.static_address(operand).unwrap_or_else(new_object);
                w.put_reloc(offset, DataRelocKind::Address, target, addend);
            }
            (_, Expr::Binary { .. }) => w.put_string(offset, &self.known_string(node).expect(STATIC)),
            _ => match self.converted(node) {
                Some(operand) => self.write_converted(w, offset, node, operand, to),
                None => {
                    let (source, value) = self.stand_in(node).expect(STATIC);
                    source.view(cx).write_static(w, offset, value, to);
                }
            },
        }
    }

    fn write_converted(&self, w: &mut Writer, offset: u64, node: NodeId, operand: NodeId, to: Type) {
        if let Some(bytes) = self.constant_bytes(node) {
            w.put_slice(offset, self.static_symbol(node, Role::Object), 0, bytes.len() as u64);
        } else if let Some(bits) = self.known_integer(node) {
            w.put(offset, self.cx.size(to) as u32, bits);
        } else {
            self.write_static(w, offset, operand, to);
        }
    }

    /// What a slice literal, or a literal that leaves out `&T`, points to.
    pub(crate) fn object(&self, literal: NodeId) -> Symbol {
        let is_empty = matches!(self.cx.kind(self.ty(literal)), TypeKind::Slice(_)) && self.literal_len(literal) == 0;
        if is_empty { Symbol::variable(names::ZERO_BASE) } else { self.static_symbol(literal, Role::Object) }
    }

    fn write_interface(&self, w: &mut Writer, offset: u64, node: NodeId, interface: Type) {
        let (cx, ty) = (self.cx, self.ty(node));
        w.put_address(offset, cx.interface_word(ty, interface));
        w.put_reloc(offset, DataRelocKind::UsedInInterface, cx.repr(ty).descriptor, 0);
        let data = offset + InterfaceValue::DATA.offset;
        match self.checked.constant(node).zip(cx.basic(ty)) {
            _ if cx.repr(ty).is_direct() => self.write_static(w, data, node, ty),
            _ if cx.size(ty) == 0 => w.put_address(data, Symbol::variable(names::ZERO_BASE)),
            Some((constant, basic)) => w.put_address(data, constant_box(cx, constant, basic)),
            None => w.put_address(data, self.static_symbol(node, Role::Template)),
        }
    }

    fn write_elements(&self, w: &mut Writer, offset: u64, literal: NodeId) {
        for element in self.elements(literal).filter(|element| !element.is_blank) {
            self.write_static(w, offset + element.offset, element.value, element.ty);
        }
    }

    /// The type of what holds a literal's elements: for a slice, the array behind it.
    pub(crate) fn storage_type(&self, literal: NodeId) -> Type {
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
    pub(crate) fn static_entries(&self, literal: NodeId) -> impl Iterator<Item = (NodeId, NodeId)> {
        self.entries(literal).filter(|&(key, value)| self.is_static_entry(key, value))
    }

    /// Constant keys are distinct, so such entries may be added in any order.
    pub(crate) fn is_static_entry(&self, key: NodeId, value: NodeId) -> bool {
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
