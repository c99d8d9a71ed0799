//! Composite literals, and taking addresses.

use ingot_ssa::ValueId;
use ingot_syntax::{Expr, NodeId};
use ingot_types::{Type, TypeKind};

use super::{Body, Val};
use crate::data::Lifetime;
use crate::emit::Emit;
use crate::model::Role;

/// From this many constant elements on, a literal is copied from read-only data rather than stored piece by piece.
const COPIED_LEAST_ELEMENTS: u64 = 5;
/// Unless it has more than this many bytes for each.
const COPIED_MOST_SPARSE: u64 = 512;
/// From this many constant entries on, a map literal is filled by a loop.
const LOOPED_LEAST_ENTRIES: usize = 12;

impl Body<'_> {
    pub(super) fn address_of(&mut self, node: NodeId, operand: NodeId) -> ValueId {
        let operand = self.s.view.tree.unparen(operand);
        if !matches!(self.s.view.tree.expr(operand), Expr::Composite { .. }) {
            return self.place(operand).address();
        }
        if self.is_static_once(node) {
            return self.b.address(self.s.view.static_symbol(node, Role::Object));
        }
        self.at(node);
        let address = self.allocate(self.ty(operand), true);
        self.fill(address, operand, self.ty(operand));
        address
    }

    fn is_static_once(&self, node: NodeId) -> bool {
        self.s.frame.runs_once && self.s.view.is_static(node, Lifetime::Program)
    }

    pub(super) fn composite(&mut self, node: NodeId) -> Val {
        let (view, ty) = (self.s.view, self.s.view.literal_type(node));
        self.at(node);
        if ty == self.ty(node) {
            return self.literal_value(node, ty);
        }
        if self.is_static_once(node) {
            return Val::one(self.b.address(view.object(node)));
        }
        let address = self.allocate(ty, true);
        if matches!(self.cx.kind(ty), TypeKind::Struct(_) | TypeKind::Array(..)) {
            self.fill_elements(address, node);
        } else {
            let value = self.literal_value(node, ty);
            self.store(ty, address, &value);
        }
        Val::one(address)
    }

    fn literal_value(&mut self, node: NodeId, ty: Type) -> Val {
        let view = self.s.view;
        match self.cx.kind(ty) {
            TypeKind::Map(..) => Val::one(self.map_literal(node, ty)),
            TypeKind::Slice(_) => {
                let array = match self.is_static_once(node) {
                    true => self.b.address(view.object(node)),
                    false => {
                        let array = self.allocate(view.storage_type(node), true);
                        self.fill_elements(array, node);
                        array
                    }
                };
                let len = self.b.int(view.literal_len(node) as i64);
                Val::of(&[array, len, len])
            }
            _ if self.cx.repr(ty).scalars().is_some() => {
                let Val::Scalars(mut scalars) = self.zero_value(ty) else { unreachable!("the type is in scalars") };
                for element in view.elements(node) {
                    let value = self.expr_as(element.value, element.ty);
                    if !element.is_blank {
                        scalars[self.scalar_range(ty, element.ty, element.offset)].copy_from_slice(value.scalars());
                    }
                }
                Val::Scalars(scalars)
            }
            _ => Val::At(self.template(node).unwrap_or_else(|| {
                let address = self.zeroed_temp(ty);
                self.fill_elements(address, node);
                address
            })),
        }
    }

    /// Whether the node is a struct or array literal that has not been computed yet.
    pub(super) fn is_built_in_place(&self, node: NodeId, ty: Type) -> bool {
        matches!(self.s.view.tree.expr(node), Expr::Composite { .. })
            && matches!(self.cx.kind(ty), TypeKind::Struct(_) | TypeKind::Array(..))
    }

    /// Evaluates an expression into zeroed memory that it does not read.
    pub(super) fn fill(&mut self, address: ValueId, node: NodeId, ty: Type) {
        let node = self.s.view.unparen(node);
        if self.is_built_in_place(node, ty) {
            return self.fill_elements(address, node);
        }
        let value = self.expr_as(node, ty);
        self.store_fresh(ty, address, &value);
    }

    fn fill_elements(&mut self, address: ValueId, literal: NodeId) {
        if let Some(template) = self.template(literal) {
            return self.b.copy(address, template, self.cx.repr(self.s.view.storage_type(literal)).layout());
        }
        for element in self.s.view.elements(literal) {
            if element.is_blank {
                self.expr(element.value);
                continue;
            }
            self.at(element.value);
            let part = self.b.offset(address, element.offset);
            self.fill(part, element.value, element.ty);
        }
    }

    /// The address of a read-only copy of a literal's elements, if it is worth having one.
    fn template(&mut self, literal: NodeId) -> Option<ValueId> {
        let view = self.s.view;
        let count = view.elements(literal).count() as u64;
        let worthwhile = count >= COPIED_LEAST_ELEMENTS
            && self.cx.size(view.storage_type(literal)) / count <= COPIED_MOST_SPARSE
            && view.has_static_elements(literal, Lifetime::Evaluation);
        worthwhile.then(|| self.b.address(view.static_symbol(literal, Role::Contents)))
    }

    fn map_literal(&mut self, node: NodeId, ty: Type) -> ValueId {
        let (view, types) = (self.s.view, [self.cx.key(ty), self.cx.elem(ty)]);
        let hint = self.b.int(view.entries(node).count() as i64);
        let map = self.make_map(ty, hint);
        let insert = |this: &mut Self, entry: &[Val]| {
            let address = this.map_entry(ty, map, &entry[0]);
            this.store(types[1], address, &entry[1]);
        };
        let static_count = view.static_entries(node).count();
        let looped = static_count >= LOOPED_LEAST_ENTRIES;
        if looped {
            let count = self.b.int(static_count as i64);
            self.repeat(count, |this, index| {
                let entry = [(Role::Keys, types[0]), (Role::Elements, types[1])].map(|(role, ty)| {
                    let array = this.b.address(view.static_symbol(node, role));
                    let address = this.b.element(array, index, this.cx.size(ty));
                    this.load(ty, address)
                });
                insert(this, &entry);
            });
        }
        for (key, value) in view.entries(node).filter(|&(key, value)| !(looped && view.is_static_entry(key, value))) {
            let entry = self.evaluate_as(&[key, value], &types);
            self.at(key);
            insert(self, &entry);
        }
        map
    }
}
