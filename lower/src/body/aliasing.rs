//! Says, from types alone, whether storing to elements can change what an expression gives.
//!
//! An idiom that evaluates an operand once, where the source does so again after its stores, must ask here.

use ingot_syntax::{Expr, NodeId, UnaryOp};
use ingot_types::{Basic, Meaning, Type, TypeKind};

use super::Body;

impl Body<'_> {
    /// Whether a pointer, or a slice's, leads to the place that an expression names.
    pub(super) fn is_behind_pointer(&self, node: NodeId) -> bool {
        let (view, node) = (self.s.view, self.s.view.unparen(node));
        match (view.checked.meaning(node), view.tree.expr(node)) {
            (Meaning::Member(member), Expr::Selector { base, .. }) => member.indirect || self.is_behind_pointer(base),
            (Meaning::Plain, Expr::Index { base, .. }) => match self.cx.kind(self.ty(base)) {
                TypeKind::Array(..) => self.is_behind_pointer(base),
                kind => matches!(kind, TypeKind::Slice(_) | TypeKind::Pointer(_)),
            },
            (_, expr) => matches!(expr, Expr::Unary { op: UnaryOp::Deref, .. }),
        }
    }

    /// Whether the place that an expression names may lie in an element of some array.
    fn may_be_in_element(&self, node: NodeId) -> bool {
        let (view, node) = (self.s.view, self.s.view.unparen(node));
        match (view.checked.meaning(node), view.tree.expr(node)) {
            // `unsafe.Slice` makes an array of any variable.
            (Meaning::Local(local), _) => self.s.usage.var(local).shared,
            (Meaning::Global(_), _) => true,
            (Meaning::Member(member), Expr::Selector { base, .. }) => member.indirect || self.may_be_in_element(base),
            (_, Expr::Index { base, .. }) => {
                !matches!(self.cx.kind(self.ty(base)), TypeKind::Map(..) | TypeKind::Basic(_))
            }
            (_, expr) => matches!(expr, Expr::Unary { op: UnaryOp::Deref, .. }),
        }
    }

    /// Whether storing elements of type `stored` can change the value of an expression that calls nothing.
    /// For an array or a struct, only where it is counts.
    pub(super) fn stores_may_change(&self, stored: Type, node: NodeId) -> bool {
        let view = self.s.view;
        view.any_part(node, &mut |part| {
            let is_hit = |ty| !self.is_composite(ty) && self.holds_alike(stored, ty);
            match (view.checked.meaning(part), view.tree.expr(part)) {
                (Meaning::Member(member), Expr::Selector { base, .. }) => {
                    // An embedded pointer on the way is read too.
                    let mut fields = member.path.iter().scan(self.ty(base), |ty, &index| {
                        let holder = if let TypeKind::Pointer(elem) = *self.cx.kind(*ty) { elem } else { *ty };
                        *ty = self.cx.field(holder, index as usize).0;
                        Some(*ty)
                    });
                    self.may_be_in_element(part) && fields.any(is_hit)
                }
                (_, Expr::Index { base, indices }) if self.is_map_with_composite_keys(base) => {
                    self.may_be_in_element(view.tree[indices][0])
                }
                _ => self.may_be_in_element(part) && is_hit(self.ty(part)),
            }
        })
    }

    /// Whether deleting from a map of this type can change the value of an expression that calls nothing.
    pub(super) fn deletes_may_change(&self, map: Type, node: NodeId) -> bool {
        let view = self.s.view;
        view.any_part(node, &mut |part| {
            matches!(view.tree.expr(part), Expr::Index { base, .. } if self.may_be_alike(self.ty(base), map))
        })
    }

    fn is_composite(&self, ty: Type) -> bool {
        matches!(self.cx.kind(ty), TypeKind::Struct(_) | TypeKind::Array(..))
    }

    fn is_map_with_composite_keys(&self, node: NodeId) -> bool {
        matches!(*self.cx.kind(self.ty(node)), TypeKind::Map(key, _) if self.is_composite(key) || self.cx.is_interface(key))
    }

    fn holds_alike(&self, whole: Type, part: Type) -> bool {
        match *self.cx.kind(whole) {
            TypeKind::Array(_, elem) => self.holds_alike(elem, part),
            TypeKind::Struct(ref fields) => fields.iter().any(|field| self.holds_alike(field.ty, part)),
            _ => self.may_be_alike(whole, part),
        }
    }

    /// Whether one piece of memory can be seen as either type, through a conversion of pointers. `unsafe` makes that
    /// so of all numbers, and of any pointer and an `unsafe.Pointer`.
    fn may_be_alike(&self, a: Type, b: Type) -> bool {
        let cx = self.cx;
        match (cx.kind(a), cx.kind(b)) {
            (&TypeKind::Basic(Basic::UnsafePointer), _) => cx.repr(b).layout().has_pointers(),
            (_, &TypeKind::Basic(Basic::UnsafePointer)) => cx.repr(a).layout().has_pointers(),
            (&TypeKind::Basic(a), &TypeKind::Basic(b)) => a.is_string() == b.is_string(),
            (first, second) if std::mem::discriminant(first) != std::mem::discriminant(second) => false,
            // Types without names may differ in tags alone, which conversions ignore.
            _ => {
                let (a, b) = (cx.elem(a), cx.elem(b));
                let has_parts = |ty: Type| !matches!(ty.kind(), TypeKind::Named(_) | TypeKind::Basic(_));
                a == b || has_parts(a) && std::mem::discriminant(a.kind()) == std::mem::discriminant(b.kind())
            }
        }
    }
}
