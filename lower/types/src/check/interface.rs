//! Interface types and constraints, flattened into methods and a union of terms.

use ingot_syntax::{BinaryOp, Expr, Field, NodeId, UnaryOp};
use rustc_hash::FxHashMap;

use super::Checker;
use crate::*;

/// Intersecting unions takes quadratic time. gc has the same limit.
const MAX_TERMS: usize = 100;

impl Checker<'_> {
    pub(super) fn interface_type(&mut self, elements: &[NodeId]) -> Type {
        let mut whole = Interface::default();
        let mut methods: FxHashMap<MemberName, Type> = FxHashMap::default();
        let mut complete = true;
        let tree = self.tree;
        let (written, embedded): (Vec<Field>, Vec<Field>) =
            elements.iter().map(|&element| tree.field(element)).partition(|field| field.name.is_some());
        for field in written {
            let (node, signature) = (field.name.unwrap_or(field.ty), self.type_expr(field.ty));
            let name = self.member_name(node);
            if name.name == "_" {
                self.error(node, "a method of an interface cannot be called _");
            } else if methods.insert(name, signature).is_some() {
                self.error(node, format!("the interface already has a method {}", name.name));
            }
        }
        for Field { ty: node, .. } in embedded {
            let Some(part) = self.interface_element(node) else {
                complete = false;
                continue;
            };
            if part.terms.is_some() && !self.types.in_header && !self.types.is_interface(self.out.type_of(node)) {
                self.require_version(node, 18, "a type in an interface");
            }
            for method in &part.methods {
                match methods.insert(method.name, method.signature) {
                    Some(other) if other != method.signature && !other.has_invalid() => {
                        self.error(node, format!("the interface has two different methods {}", method.name.name));
                    }
                    Some(_) => self.require_version(node, 14, "a repeated method"),
                    None => {}
                }
            }
            whole.comparable |= part.comparable;
            whole.terms = match (whole.terms, part.terms) {
                (Some(first), Some(second)) => Some(self.intersection(&first, &second)),
                (first, second) => first.or(second),
            };
        }
        whole.methods = methods.into_iter().map(|(name, signature)| InterfaceMethod { name, signature }).collect();
        whole.methods.sort_unstable_by_key(|method| method.name);
        if complete { Type::new(TypeKind::Interface(whole)) } else { Type::INVALID }
    }

    fn intersection(&self, first: &[Term], second: &[Term]) -> Box<[Term]> {
        let pairs = first.iter().flat_map(|&a| second.iter().map(move |&b| (a, b)));
        pairs.filter_map(|(a, b)| self.overlap(a, b)).collect()
    }

    fn overlap(&self, first: Term, second: Term) -> Option<Term> {
        if self.types.covers(first, second) { Some(second) } else { self.types.covers(second, first).then_some(first) }
    }

    /// The constraint of a type parameter, where `interface{...}` may be left out around a union.
    pub(super) fn constraint(&mut self, node: NodeId) -> Type {
        let interface = if self.is_union(node) {
            self.union(node)
        } else {
            let ty = self.type_expr(node);
            if self.types.is_interface(ty) {
                return ty;
            }
            self.element_of_type(node, ty)
        };
        interface.map_or(Type::INVALID, |interface| Type::new(TypeKind::Interface(interface)))
    }

    fn is_union(&self, node: NodeId) -> bool {
        matches!(self.tree.expr(node), Expr::Binary { op: BinaryOp::Or, .. } | Expr::Unary { op: UnaryOp::Tilde, .. })
    }

    fn interface_element(&mut self, node: NodeId) -> Option<Interface> {
        if self.is_union(node) {
            return self.union(node);
        }
        let ty = self.type_expr(node);
        self.element_of_type(node, ty)
    }

    fn element_of_type(&mut self, node: NodeId, ty: Type) -> Option<Interface> {
        match self.types.underlying(ty).kind() {
            TypeKind::Basic(Basic::Invalid) => None,
            TypeKind::Interface(interface) => Some(interface.clone()),
            TypeKind::Param(_) => {
                self.error(node, format!("the type parameter {ty} cannot be used as a constraint"));
                None
            }
            _ => Some(Interface { terms: Some([Term { tilde: false, ty }].into()), ..Interface::default() }),
        }
    }

    fn union(&mut self, mut node: NodeId) -> Option<Interface> {
        let mut nodes = Vec::new();
        while let Expr::Binary { op: BinaryOp::Or, left, right } = self.tree.expr(node) {
            nodes.push(right);
            node = left;
        }
        nodes.push(node);
        nodes.reverse();
        // Only terms that were written out must be disjoint.
        let (mut written, mut terms, mut admits_all, mut complete) = (Vec::new(), Vec::new(), false, true);
        for node in nodes {
            let (tilde, type_node) = match self.tree.expr(node) {
                Expr::Unary { op: UnaryOp::Tilde, operand } => (true, operand),
                _ => (false, node),
            };
            let ty = self.type_expr(type_node);
            let Some(part) = self.element_of_type(type_node, ty) else {
                complete = false;
                continue;
            };
            let (term, is_interface) = (Term { tilde, ty }, self.types.is_interface(ty));
            if tilde && (is_interface || self.types.underlying(ty) != ty) {
                self.error(node, format!("~ needs a type that is its own underlying type and no interface, not {ty}"));
            } else if !part.methods.is_empty() || part.comparable {
                self.error(node, format!("{ty} cannot be in a union, as it asks for methods or comparability"));
            } else if is_interface {
                admits_all |= part.terms.is_none();
                terms.extend(part.terms.iter().flatten().filter(|term| !terms.contains(*term)).collect::<Vec<_>>());
            } else if written.iter().any(|&earlier| self.overlap(earlier, term).is_some()) {
                self.error(node, format!("{ty} overlaps an earlier term of the union"));
            } else {
                written.push(term);
                terms.push(term);
            }
            if terms.len() > MAX_TERMS {
                self.error(node, format!("a union cannot have more than {MAX_TERMS} terms"));
                return None;
            }
        }
        complete.then(|| Interface { terms: (!admits_all).then(|| terms.into()), ..Interface::default() })
    }
}
