//! The full check of declarations, at the top level and inside functions.

use std::rc::Rc;

use ingot_syntax::{Decl, DeclKind, FuncDecl, NodeId, Pragmas, Spec};

use super::generic::{Generic, ParamSource};
use super::{Checker, Deferred, Entity, Operand, header};
use crate::checked::{CyclicName, Packed, VariableInit};
use crate::*;

/// Initialization order follows only these.
fn runs_or_varies(object: &Object) -> bool {
    matches!(object.decl.kind, DeclKind::Var | DeclKind::Func | DeclKind::Method)
}

impl Checker<'_> {
    pub(super) fn declaration(&mut self) {
        for &number in &self.tree.modern_numbers {
            self.require_version(number, 13, "this way to write a number");
        }
        match self.tree.decl {
            Decl::Bad => self.types.tainted.set(true),
            Decl::Func(func) => self.func_decl(func),
            Decl::Specs(specs) => {
                self.tree[specs].iter().for_each(|&spec| self.package_spec(spec));
                self.check_embeds();
            }
        }
    }

    fn func_decl(&mut self, func: FuncDecl) {
        let fields = &self.tree[func.type_params];
        let receiver = func.receiver.map(|field| (field, self.receiver(field)));
        let params = if receiver.is_some() {
            self.declare_method_params(fields)
        } else {
            self.type_params = self.declare_type_params(Object::from(self.decl).type_name(), fields);
            self.type_params.clone()
        };
        self.constrain(&params, fields);
        let signature = self.type_literal(func.ty);
        self.set_type(func.ty, signature);
        self.set_type(func.name, signature);
        let parts = [HeaderPart::Meaning, HeaderPart::TypeParams];
        self.note_cycle(self.decl.into(), func.name, &parts[..1 + usize::from(!fields.is_empty())]);
        if let Some((field, (base, by_pointer))) = receiver {
            self.check_method(func.name, field, base);
            self.declare_parameter(field, if by_pointer && base != Type::INVALID { Type::pointer(base) } else { base });
        }
        self.function_body(None, func.ty, signature, func.body);
        let is_init = self.decl.kind == DeclKind::Func && self.decl.name == "init";
        if is_init && (signature != Type::func(&[], &[], false) || !fields.is_empty()) {
            self.error(func.name, "init cannot have parameters, type parameters or results");
        }
        match func.body {
            None if is_init || !fields.is_empty() => self.error(func.name, "the function needs a body"),
            None => self.summary.missing_body = Some(func.name).filter(|_| self.decl.name != "_"),
            Some(_) if func.pragmas.contains(Pragmas::NOESCAPE) => {
                self.late_error(func.name, "//go:noescape is only for functions without a body");
            }
            Some(_) => {}
        }
        self.summary.references = self.mentions_since(0).into_iter().filter(runs_or_varies).collect();
    }

    fn check_method(&mut self, name_node: NodeId, receiver: NodeId, base: Type) {
        let name = self.member_name(name_node);
        match self.types.underlying(base).kind() {
            TypeKind::Pointer(_) | TypeKind::Interface(_) | TypeKind::Basic(Basic::UnsafePointer) => {
                self.error(
                    self.tree.field(receiver).ty,
                    format!("{base} is a pointer or interface, so it cannot have methods"),
                );
            }
            _ => match self.types.member(base, name).map(|member| member.method) {
                Some(None) => self.error(name_node, format!("{base} already has a field {}", name.name)),
                Some(Some(MethodTarget::Declared { decl, .. })) if decl != self.decl => {
                    self.error(name_node, format!("{base} already has a method {}", name.name));
                }
                _ => {}
            },
        }
    }

    /// Leaves a note for the package-level check if one of the object's headers depends on itself.
    fn note_cycle(&mut self, object: Object, node: NodeId, parts: &[HeaderPart]) {
        if object.name != "_" && parts.iter().any(|&part| self.types.header(object, part) == Header::Cycle) {
            self.add_cycle(object, node);
        }
    }

    fn add_cycle(&mut self, object: Object, node: NodeId) {
        self.summary.cyclic.push(CyclicName { name: object.name, node, mentions: self.mentions_since(0) });
    }

    fn object_at(&self, name: NodeId) -> Object {
        Object { decl: self.decl, name: self.name(name) }
    }

    fn package_spec(&mut self, spec: NodeId) {
        self.mentions.clear();
        let tree = self.tree;
        match tree.spec(spec) {
            Spec::Const { names, .. } => {
                self.const_spec(spec);
                for &name in &tree[names] {
                    let object = self.object_at(name);
                    // A header does not look into function literals, where a constant may not name itself either.
                    if names.len() == 1 && self.mentions.contains(&object) {
                        self.add_cycle(object, name);
                    } else {
                        self.note_cycle(object, name, &[HeaderPart::Meaning]);
                    }
                }
            }
            Spec::Var { names, ty, values } => {
                let (names, values) = (&tree[names], &tree[values]);
                let declared = ty.map(|ty| self.value_type(ty));
                if names.len() == values.len() || values.is_empty() {
                    for (position, name) in names.iter().enumerate() {
                        self.package_variables(
                            std::slice::from_ref(name),
                            declared,
                            values.get(position..=position).unwrap_or(&[]),
                        );
                    }
                } else {
                    self.package_variables(names, declared, values);
                }
                names.iter().for_each(|&name| self.note_cycle(self.object_at(name), name, &[HeaderPart::Meaning]));
            }
            Spec::Type { name, type_params, alias, ty } => self.scoped(|checker| {
                use HeaderPart::*;
                let object = checker.object_at(name);
                let params = checker.declare_type_params(object.type_name(), &tree[type_params]);
                checker.constrain(&params, &tree[type_params]);
                if alias {
                    checker.alias_target(name, ty, &params);
                } else {
                    checker.definition(ty);
                }
                let parts: &[_] = if alias { &[Meaning, TypeParams] } else { &[Definition, Underlying, TypeParams] };
                // As in gc, a generic type that holds an instance of itself is reported there.
                let own_instance = checker.deferred.iter().find_map(|(node, check)| match check {
                    Deferred::Instance(generic, _) if generic.name == object.name && *node > name => Some(*node),
                    _ => None,
                });
                let is_only_name = checker.mentions.iter().all(|&other| other == object);
                let place = own_instance.filter(|_| is_only_name && !alias).unwrap_or(name);
                checker.note_cycle(object, place, &parts[..parts.len() - usize::from(params.is_empty())]);
            }),
        }
    }

    fn package_variables(&mut self, names: &[NodeId], declared: Option<Type>, values: &[NodeId]) {
        let mark = self.mentions.len();
        for (&name, (ty, _)) in names.iter().zip(self.variable_types(names, declared, values)) {
            let meaning = match self.object_at(name) {
                object if object.name == "_" => Packed::Blank,
                object => Packed::Global(self.add_object(object, &[])),
            };
            self.set_type(name, ty);
            self.set_meaning(name, meaning);
        }
        let references = self.mentions_since(mark).into_iter().filter(runs_or_varies).collect();
        let names = names.iter().map(|&node| (self.name(node), node)).collect();
        self.summary.variables.push(VariableInit { names, value: values.first().copied(), references });
    }

    /// Each variable's type, and whether its value had an error.
    fn variable_types(&mut self, names: &[NodeId], declared: Option<Type>, values: &[NodeId]) -> Vec<(Type, bool)> {
        if values.is_empty() {
            return vec![(declared.unwrap_or(Type::INVALID), false); names.len()];
        }
        let operands = self.assigned_values(names[0], names.len(), values);
        operands.into_iter().map(|mut operand| (self.initialize(&mut operand, declared), !operand.is_valid())).collect()
    }

    fn const_spec(&mut self, spec: NodeId) -> Vec<Operand> {
        let Spec::Const { names, ty, values, iota, repeated } = self.tree.spec(spec) else { return Vec::new() };
        let (names, values) = (&self.tree[names], &self.tree[values]);
        if let Some(&extra) = values.get(names.len()) {
            self.error(if repeated { spec } else { extra }, "there are more values than constants");
        }
        let evaluate = |(position, &name): (usize, &NodeId)| {
            let Some(&value) = values.get(position) else { return self.invalid(name, "the constant needs a value") };
            let outer = std::mem::replace(&mut self.error_node, repeated.then_some(name));
            let operand = self.constant_value(ty, value, iota);
            self.error_node = outer;
            self.record(&Operand { node: name, ..operand.clone() });
            operand
        };
        names.iter().enumerate().map(evaluate).collect()
    }

    fn alias_target(&mut self, name: NodeId, target: NodeId, params: &[Type]) -> Type {
        self.require_version(name, if params.is_empty() { 9 } else { 23 }, "this kind of alias");
        let ty = self.type_expr(target);
        if params.contains(&ty) {
            return self.invalid(target, "an alias cannot stand for its own type parameter").ty;
        }
        ty
    }

    pub(super) fn local_spec(&mut self, spec: NodeId) {
        let tree = self.tree;
        match tree.spec(spec) {
            Spec::Const { names, .. } => {
                for (&name, operand) in tree[names].iter().zip(self.const_spec(spec)) {
                    self.declare(
                        name,
                        operand.as_constant().map_or(Entity::Invalid, |value| Entity::Const(operand.ty, value.clone())),
                    );
                }
            }
            Spec::Var { names, ty, values } => {
                let declared = ty.map(|ty| self.value_type(ty));
                for (&name, (ty, failed)) in
                    tree[names].iter().zip(self.variable_types(&tree[names], declared, &tree[values]))
                {
                    self.declare_variable(name, ty, failed);
                }
            }
            Spec::Type { name, type_params, alias, ty } => self.local_type(name, &tree[type_params], alias, ty),
        }
    }

    fn local_type(&mut self, node: NodeId, fields: &[NodeId], alias: bool, definition: NodeId) {
        let (name, ordinal) = (self.name(node), self.out.local_types.len());
        self.out.local_types.push(LocalType { name, node, underlying: Type::INVALID, alias });
        let local = LocalName { decl: self.decl, ordinal: ordinal as u32, outer_args: self.type_params.len() as u32 };
        let type_name = TypeName { package: self.decl.package, name, local: Some(local) };
        let params = self.type_params_of(type_name, fields);
        let entity = |ty| match params.len() {
            0 => Entity::Type(ty),
            count => {
                Entity::GenericType(Rc::new(Generic { name, ty, count, params: ParamSource::Local(params.clone()) }))
            }
        };
        let named = Type::named(type_name, &[&self.type_params[..], &params].concat());
        let declared = self.declare(node, if alias { Entity::UnfinishedAlias(node) } else { entity(named) });
        let ty = self.scoped(|checker| {
            checker.declare_type_params(type_name, fields);
            checker.constrain(&params, fields);
            if alias { checker.alias_target(node, definition, &params) } else { checker.definition(definition) }
        });
        self.set_type(node, if alias { ty } else { named });
        if alias {
            if declared {
                self.scopes.bind(name, entity(ty));
            }
            return;
        }
        let underlying = self.types.underlying(ty);
        let mut header = header::finite(&self.types, underlying, ty);
        if self.types.unfinished.take().is_some() {
            self.error(node, format!("the type {name} is defined in terms of itself"));
            header = Header::Invalid;
        }
        if header != Header::Invalid {
            self.out.local_types[ordinal].underlying = underlying;
        }
        self.types.local_types.borrow_mut().insert(type_name, header);
    }

    fn check_embeds(&mut self) {
        let tree = self.tree;
        for embed in &tree.embeds {
            let Spec::Var { names, values, .. } = tree.spec(embed.spec) else { continue };
            let ty = self.out.type_of(tree[names][0]);
            let is_file_system =
                ty.as_named().is_some_and(|named| named.name.package == "embed" && named.name.name == "FS");
            let holds_bytes = match self.types.underlying(ty).kind() {
                TypeKind::Basic(basic) => matches!(basic, Basic::String | Basic::Invalid),
                TypeKind::Slice(elem) => self.types.underlying(*elem) == Type::UINT8,
                _ => false,
            };
            if !self.file.imports.iter().any(|import| import.package.is_some_and(|path| path == "embed")) {
                self.late_error(embed.comment, "//go:embed needs the file to import \"embed\"");
            } else if names.len() > 1 || !values.is_empty() {
                self.late_error(embed.comment, "//go:embed needs a single variable without a value");
            } else if !is_file_system && !holds_bytes {
                self.late_error(embed.spec, format!("//go:embed needs a string, []byte or embed.FS, not {ty}"));
            }
            self.require_version(embed.comment, 16, "//go:embed");
        }
    }
}
