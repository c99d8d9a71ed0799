//! Composite literals.

use ingot_syntax::{Expr, NodeId};
use rustc_hash::FxHashSet;

use super::{Checker, Operand};
use crate::MemberName;
use crate::checked::Packed;
use crate::*;

impl Checker<'_> {
    /// `elided` is the type that the literal around this one gives it.
    pub(super) fn composite(&mut self, node: NodeId, elided: Option<Type>) -> Operand {
        let Expr::Composite { ty: type_node, elements, .. } = self.tree.expr(node) else {
            return Operand::invalid(node);
        };
        let elements = &self.tree[elements];
        let (ty, base) = match (type_node, elided) {
            (Some(type_node), _) => {
                if let Expr::ArrayType { len: None, elem } = self.tree.expr(type_node) {
                    let elem = self.value_type(elem);
                    let ty = Type::array(self.indexed_elements(elements, elem, None), elem);
                    self.set_type(type_node, ty);
                    self.check_size(node, ty);
                    return Operand::value(ty, node);
                }
                let ty = self.type_expr(type_node);
                (ty, ty)
            }
            (None, Some(ty)) => (ty, self.types.core(ty).and_then(Type::as_pointer).unwrap_or(ty)),
            (None, None) => (self.invalid(node, "the composite literal needs a type").ty, Type::INVALID),
        };
        if self.skips_operands {
            return Operand::value(ty, node);
        }
        match *self.types.core(base).unwrap_or(Type::INVALID).kind() {
            TypeKind::Struct(ref fields) => self.struct_elements(node, elements, base, fields),
            TypeKind::Array(len, elem) => drop(self.indexed_elements(elements, elem, Some(len))),
            TypeKind::Slice(elem) => drop(self.indexed_elements(elements, elem, None)),
            TypeKind::Map(key, value) => self.map_elements(elements, key, value),
            _ => {
                self.use_all(elements);
                if !self.types.is_invalid(base) {
                    self.error(node, format!("{base} cannot be the type of a composite literal"));
                }
                return Operand::invalid(node);
            }
        }
        Operand::value(ty, node)
    }

    fn key_and_value(&self, element: NodeId) -> (Option<NodeId>, NodeId) {
        match self.tree.expr(element) {
            Expr::KeyValue { key, value } => (Some(key), value),
            _ => (None, element),
        }
    }

    /// An element or key, which may leave out its type.
    fn element(&mut self, node: NodeId, ty: Type) -> Operand {
        if !matches!(self.tree.expr(node), Expr::Composite { ty: None, .. }) {
            return self.assign_part(node, ty, "a composite literal");
        }
        let literal = self.composite(node, Some(ty));
        self.record(&literal);
        literal
    }

    /// Returns the length that the elements need.
    fn indexed_elements(&mut self, elements: &[NodeId], elem: Type, limit: Option<u64>) -> u64 {
        let has_keys = elements.iter().any(|&element| self.key_and_value(element).0.is_some());
        let (mut next, mut len, mut taken) = (0, 0, FxHashSet::default());
        for &element in elements {
            let (key, value) = self.key_and_value(element);
            let index = match key {
                Some(key) => {
                    let operand = self.value(key);
                    if operand.as_constant().is_none() {
                        self.reject("the index", &operand, "is not constant");
                    }
                    self.index_operand(operand, limit)
                }
                None if limit.is_some_and(|limit| next >= limit) => {
                    self.error(element, format!("the index {next} is past the end of the array"));
                    None
                }
                None => Some(next),
            };
            if index.is_some_and(|index| has_keys && !taken.insert(index)) {
                self.error(element, "the literal already has an element at this index");
            }
            next = index.unwrap_or(next) + 1;
            len = len.max(next);
            if !self.skips_operands {
                self.element(value, elem);
            }
        }
        len
    }

    fn map_elements(&mut self, elements: &[NodeId], key_type: Type, value_type: Type) {
        let mut seen = FxHashSet::default();
        for &element in elements {
            let (Some(key), value) = self.key_and_value(element) else {
                self.error(element, "an element of a map literal needs a key");
                self.use_all(&[element]);
                continue;
            };
            let key = self.element(key, key_type);
            if key.as_constant().is_some_and(|constant| !seen.insert((constant.clone(), key.ty))) {
                self.reject("the key", &key, "is already in the map literal");
            }
            self.element(value, value_type);
        }
    }

    fn struct_elements(&mut self, node: NodeId, elements: &[NodeId], ty: Type, fields: &[StructField]) {
        let Some(&first) = elements.first() else { return };
        let keyed = self.key_and_value(first).0.is_some();
        let mut given = Given { direct: vec![false; if keyed { fields.len() } else { 0 }], ..Given::default() };
        let mut cursor = 0;
        for (position, &element) in elements.iter().enumerate() {
            let (key, value) = self.key_and_value(element);
            let field = match key {
                _ if key.is_some() != keyed => Err("a struct literal must name all of its fields or none".into()),
                None if position > fields.len() => return self.use_all(&elements[position..]),
                None => match fields.get(position) {
                    Some(field) if field.name.package.is_none_or(|package| package == self.decl.package) => {
                        Ok(field.ty)
                    }
                    Some(field) => Err(format!("the field {} of {ty} is not exported", field.name.name)),
                    None => Err(format!("too many values for {ty}")),
                },
                Some(key) if self.tree.name(key).is_none() => {
                    Err("a key in a struct literal must be a field's name".into())
                }
                Some(key) => {
                    // Keys mostly come in the order of the fields, so the search starts at the last one found.
                    let name = self.member_name(key);
                    match (cursor..fields.len())
                        .chain(0..cursor)
                        .find(|&index| fields[index].name == name && name.name != "_")
                    {
                        None => self.promoted_key(key, ty, &mut given),
                        Some(index) if !given.add(&[index as u32]) => Err(given_twice(name)),
                        Some(index) => {
                            cursor = index;
                            self.set_meaning(key, Packed::FieldKey(index as u32));
                            Ok(fields[index].ty)
                        }
                    }
                }
            };
            match field {
                Ok(field) => drop(self.assign_part(value, field, "a struct literal")),
                Err(message) => {
                    self.error(element, message);
                    self.use_all(&[value]);
                }
            }
        }
        if !keyed && elements.len() < fields.len() {
            self.error_in(node, NodePart::End, format!("too few values for {ty}"));
        }
    }

    /// The type of the field that a key names within an embedded one.
    fn promoted_key(&mut self, key: NodeId, ty: Type, given: &mut Given) -> Result<Type, String> {
        let name = self.member_name(key);
        let found = self.types.core(ty).and_then(|fields| self.types.member(fields, name));
        let Some(field) = found.filter(|member| member.method.is_none()) else {
            return Err(format!("{ty} has no field {} that can be set here", name.name));
        };
        self.require_version(key, 27, "a promoted field as a key");
        if field.indirect {
            return Err(format!(
                "the field {} lies behind an embedded pointer, which a literal cannot follow",
                name.name
            ));
        } else if !given.add(&field.path) {
            return Err(given_twice(name));
        }
        let field_type = field.ty;
        self.set_meaning(key, Packed::Member(self.out.members.len() as u32));
        self.out.members.push(field);
        Ok(field_type)
    }
}

fn given_twice(field: MemberName) -> String {
    format!("the field {} is given twice, by itself or through an embedded field", field.name)
}

/// The fields that a struct literal has set so far.
#[derive(Default)]
struct Given {
    /// By index.
    direct: Vec<bool>,
    promoted: FxHashSet<Box<[u32]>>,
    /// The embedded fields in which one of those lies.
    entered: FxHashSet<Box<[u32]>>,
}

impl Given {
    /// False if any part of the field at this path has been set.
    fn add(&mut self, path: &[u32]) -> bool {
        let direct = &mut self.direct[path[0] as usize];
        if let [_] = path {
            return !std::mem::replace(direct, true) && !self.entered.contains(path);
        }
        let starts = || (1..path.len()).map(|len| &path[..len]);
        let is_taken = *direct || self.entered.contains(path) || starts().any(|start| self.promoted.contains(start));
        self.entered.extend(starts().map(Box::from));
        self.promoted.insert(path.into()) && !is_taken
    }
}
