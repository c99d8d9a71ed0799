//! Resolves names: local scopes, then the file's imports, the package, dot imports and the universe.

use std::rc::Rc;

use ingot_syntax::{NodeId, Ustr, is_exported};
use ustr::UstrMap;

use super::Checker;
use super::generic::{Generic, ParamSource};
use crate::checked::Packed;
use crate::*;

/// What a name stands for.
#[derive(Clone)]
pub(super) enum Entity {
    /// Its declaration has an error.
    Invalid,
    /// A local alias inside its own declaration.
    UnfinishedAlias(NodeId),
    Local(LocalId),
    Const(Type, Constant),
    Type(Type),
    GenericType(Rc<Generic>),
    Global(Object, Type),
    Func(Object, Type),
    GenericFunc(Object, Rc<Generic>),
    Builtin(Builtin),
    /// An index into the file's imports.
    Package(u32),
    Nil,
    Iota,
}

struct Binding {
    name: Ustr,
    entity: Entity,
    /// The binding of the same name that this one hides.
    hidden: Option<u32>,
}

#[derive(Default)]
pub(super) struct Scopes {
    bindings: Vec<Binding>,
    visible: UstrMap<u32>,
    /// Where the innermost scope starts in `bindings`.
    start: usize,
    /// Names found outside the declaration, with the object if it is one of this package's.
    outer: UstrMap<(Entity, Option<Object>)>,
}

impl Scopes {
    pub(super) fn local(&self, name: Ustr) -> Option<&Entity> {
        self.visible.get(&name).map(|&index| &self.bindings[index as usize].entity)
    }

    pub(super) fn in_innermost(&self, name: Ustr) -> Option<&Entity> {
        let index = self.visible.get(&name).filter(|&&index| index as usize >= self.start)?;
        Some(&self.bindings[*index as usize].entity)
    }

    /// Adds a name to the innermost scope, replacing any that is there.
    pub(super) fn bind(&mut self, name: Ustr, entity: Entity) {
        let hidden = self.visible.insert(name, self.bindings.len() as u32);
        self.bindings.push(Binding { name, entity, hidden });
    }
}

impl Checker<'_> {
    pub(super) fn scoped<T>(&mut self, check: impl FnOnce(&mut Self) -> T) -> T {
        let outer_start = std::mem::replace(&mut self.scopes.start, self.scopes.bindings.len());
        let result = check(self);
        let Scopes { bindings, visible, start, .. } = &mut self.scopes;
        for Binding { name, hidden, .. } in bindings.drain(*start..).rev() {
            match hidden {
                Some(index) => visible.insert(name, index),
                None => visible.remove(&name),
            };
        }
        *start = outer_start;
        result
    }

    /// Puts the name at `node` in the innermost scope. False if it is `_` or already there.
    pub(super) fn declare(&mut self, node: NodeId, entity: Entity) -> bool {
        let name = self.name(node);
        if name == "_" {
            return false;
        }
        if self.scopes.in_innermost(name).is_some() {
            self.error(node, format!("{name} is already declared in this block"));
            return false;
        }
        self.scopes.bind(name, entity);
        true
    }

    pub(super) fn new_local(&mut self, node: NodeId, name: Ustr, ty: Type, used: bool) -> LocalId {
        let id = LocalId(self.out.locals.len() as u32);
        self.out.locals.push(Local { name, ty, node, func_literal: self.function.literal, captured: false });
        self.used_locals.push(used);
        // Parameters start as used, and a function without a body has no room for them.
        if !used && name != "_" {
            self.check_allocation(node, ty);
        }
        self.set_type(node, ty);
        self.set_meaning(node, Packed::NewLocal(id));
        id
    }

    /// Declares the variable named at `node`. If its value had an error, it is not reported as unused too.
    pub(super) fn declare_variable(&mut self, node: NodeId, ty: Type, failed: bool) {
        if self.name(node) == "_" {
            self.set_type(node, ty);
            return self.set_meaning(node, Packed::Blank);
        }
        let id = self.new_local(node, self.name(node), ty, failed || ty == Type::INVALID);
        if !self.declare(node, Entity::Local(id)) {
            self.used_locals[id.0 as usize] = true;
        }
    }

    pub(super) fn report_unused_variables(&mut self) {
        for index in 0..self.used_locals.len() {
            if !self.used_locals[index] {
                let Local { name, node, .. } = self.out.locals[index];
                self.error(node, format!("{name} is declared and not used"));
            }
        }
    }

    /// What the name at `node` stands for. Reports it if there is no such thing.
    pub(super) fn resolve(&mut self, node: NodeId, name: Ustr) -> Entity {
        if let Some(entity) = self.scopes.local(name) {
            return entity.clone();
        }
        let (entity, object) = match self.scopes.outer.get(&name) {
            Some(known) => known.clone(),
            None => match self.resolve_outside(node, name) {
                // Each use of a name that is too new for the file is an error.
                Some(found) if self.out.diagnostics.last().is_some_and(|error| error.node == node) => found,
                Some(found) => self.scopes.outer.entry(name).or_insert(found).clone(),
                None => (Entity::Invalid, None),
            },
        };
        if let Some(object) = object {
            self.mention(object);
        }
        entity
    }

    fn resolve_outside(&mut self, node: NodeId, name: Ustr) -> Option<(Entity, Option<Object>)> {
        if name == "_" {
            self.error(node, "_ cannot be used as a value or type");
            return None;
        }
        if let Some(index) = self.file.imports.iter().position(|import| import.name == name) {
            return Some((Entity::Package(index as u32), None));
        }
        if let Some(decl) = self.types.env.lookup(self.decl.package, name) {
            let object = Object { decl, name };
            return Some((self.object_entity(object), Some(object)));
        }
        let file = self.file.clone();
        let mut may_be_imported = false;
        for (index, import) in (0..).zip(&file.imports).filter(|(_, import)| import.name == "." && is_exported(&name)) {
            may_be_imported |= import.package.is_none();
            if let Some(entity) = import.package.and_then(|package| self.package_member(node, package, name)) {
                self.use_import(index);
                return Some((entity, None));
            }
        }
        match universe(&name) {
            Some((entity, version)) => {
                self.require_version(node, version, &name);
                return Some((entity, None));
            }
            None if may_be_imported => self.types.tainted.set(true),
            None => self.error(node, format!("undefined: {name}")),
        }
        None
    }

    pub(super) fn use_import(&mut self, index: u32) {
        if !self.used_imports.contains(&index) {
            self.used_imports.push(index);
        }
    }

    /// What `package.name` stands for, where `node` is the name.
    pub(super) fn resolve_qualified(&mut self, import: u32, node: NodeId) -> Entity {
        self.use_import(import);
        let (Import { name: prefix, package }, name) = (self.file.imports[import as usize], self.name(node));
        let Some(package) = package else {
            self.types.tainted.set(true);
            return Entity::Invalid;
        };
        match self.package_member(node, package, name) {
            Some(entity) if is_exported(&name) => return entity,
            Some(_) => self.error(node, format!("{name} is not exported by package {prefix}")),
            None => self.error(node, format!("undefined: {prefix}.{name}")),
        }
        Entity::Invalid
    }

    fn package_member(&mut self, node: NodeId, package: Ustr, name: Ustr) -> Option<Entity> {
        if package != "unsafe" {
            return self.types.env.lookup(package, name).map(|decl| self.object_entity(Object { decl, name }));
        }
        if name == "Pointer" {
            return Some(Entity::Type(Type::UNSAFE_POINTER));
        }
        let builtin = *Builtin::ALL.iter().find(|&&builtin| builtin >= Builtin::Add && name == builtin.name())?;
        match builtin {
            Builtin::Add | Builtin::Slice => self.require_version(node, 17, &name),
            Builtin::SliceData | Builtin::String | Builtin::StringData => self.require_version(node, 20, &name),
            _ => {}
        }
        Some(Entity::Builtin(builtin))
    }

    pub(super) fn object_entity(&self, object: Object) -> Entity {
        let generic = |ty, count: u32| {
            Rc::new(Generic { name: object.name, ty, count: count as usize, params: ParamSource::Object(object) })
        };
        match self.types.header(object, HeaderPart::Meaning) {
            Header::Const(ty, value) => Entity::Const(ty, value),
            Header::Var(ty) => Entity::Global(object, ty),
            Header::Func { signature, type_params: 0 } => Entity::Func(object, signature),
            Header::Func { signature, type_params } => Entity::GenericFunc(object, generic(signature, type_params)),
            Header::Type { ty, type_params: 0 } => Entity::Type(ty),
            Header::Type { ty, type_params } => Entity::GenericType(generic(ty, type_params)),
            _ => Entity::Invalid,
        }
    }
}

/// A predeclared name, and the language version that brought it.
fn universe(name: &str) -> Option<(Entity, u32)> {
    let entity = match name {
        "any" => return Some((Entity::Type(Type::any()), 18)),
        "comparable" => return Some((Entity::Type(Type::predeclared(name)), 18)),
        "error" => Entity::Type(Type::error()),
        "byte" => Entity::Type(Type::UINT8),
        "rune" => Entity::Type(Type::INT32),
        "true" | "false" => Entity::Const(Type::UNTYPED_BOOL, (name == "true").into()),
        "nil" => Entity::Nil,
        "iota" => Entity::Iota,
        _ => match Builtin::ALL.iter().find(|&&builtin| builtin < Builtin::Add && builtin.name() == name) {
            Some(&builtin @ (Builtin::Clear | Builtin::Min | Builtin::Max)) => {
                return Some((Entity::Builtin(builtin), 21));
            }
            Some(&builtin) => Entity::Builtin(builtin),
            None => Entity::Type(Type::basic_named(name)?),
        },
    };
    Some((entity, 0))
}
