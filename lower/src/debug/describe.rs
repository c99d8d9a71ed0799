//! Describes types, package variables and constants.
//!
//! Debuggers read a map or a channel through copies of the runtime's structs, in which the pointers have the types of
//! its elements. They know those copies, and their fields, by the names that gc gives them.

use ingot_abi::layout::{kind, map};
use ingot_abi::{WORD, runtime};
use ingot_ssa::debug::{DESCRIPTION_PREFIX, Description, Field, Number, Shape, TypeEntry, TypeRef};
use ingot_ssa::{Symbol, SymbolKind};
use ingot_types::{Basic, DeclKey, Header, Object, Type, TypeKind, TypeName};

use crate::Program;
use crate::data::{kind_number, map_group};
use crate::declared::objects;
use crate::model::{Context, Entity, decl_label, link_name, path_prefix};

const MAPS: &str = "internal/runtime/maps";

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Described {
    Type(Type),
    Variable(Object),
    Constants(DeclKey),
}

impl Described {
    pub(crate) fn symbol(self) -> Symbol {
        let name = match self {
            Self::Type(ty) => link_name(ty),
            Self::Variable(var) => format!("var {}.{}", path_prefix(var.decl.package), var.name),
            Self::Constants(decl) => format!("const {}.{}", path_prefix(decl.package), decl_label(decl)),
        };
        Entity::Description(self).named(&format!("{DESCRIPTION_PREFIX}{name}"), SymbolKind::ReadOnly)
    }
}

/// What must be described if a program has this data. A debugger finds an interface's type by its descriptor.
pub fn description_of(program: &dyn Program, data: Symbol) -> Option<Symbol> {
    match Entity::of(data).filter(|_| program.describes())? {
        Entity::Descriptor(ty) => Some(Described::Type(ty).symbol()),
        Entity::Global(var) => Some(Described::Variable(var).symbol()),
        _ => None,
    }
}

/// `None` unless the symbol stands for a description.
pub fn describe(program: &dyn Program, symbol: Symbol) -> Option<Description> {
    let Entity::Description(described) = Entity::of(symbol)? else { return None };
    let cx = Context::new(program);
    Some(match described {
        Described::Type(ty) => {
            let mut describer = Describer { cx: &cx, entries: Vec::new() };
            let shape = describer.shape(ty);
            describer.add(link_name(ty), cx.types.layout(ty).size, kind_number(cx.types.underlying(ty).kind()), shape);
            Description::Type { entries: describer.entries, descriptor: Entity::Descriptor(ty).symbol() }
        }
        Described::Variable(var) => {
            Description::Variable { variable: cx.global(var), ty: Described::Type(cx.types.type_of(var)).symbol() }
        }
        Described::Constants(decl) => {
            let integer = |(Object { name, .. }, header)| {
                let Header::Const(ty, value) = header else { return None };
                let basic = cx.types.underlying(ty).as_basic().filter(|basic| basic.is_integer())?;
                let bits = value.to_i64().or_else(|| basic.is_unsigned().then(|| value.to_bits() as i64))?;
                Some((format!("{}.{name}", path_prefix(decl.package)), Described::Type(ty.defaulted()).symbol(), bits))
            };
            Description::Constants(objects(program, decl, false).into_iter().filter_map(integer).collect())
        }
    })
}

fn of(ty: Type) -> TypeRef {
    TypeRef::Described(Described::Type(ty).symbol())
}

fn named(package: &str, name: &str) -> Type {
    Type::named(TypeName { package: package.into(), name: name.into(), local: None }, &[])
}

fn field(name: &'static str, offset: u64, ty: TypeRef) -> Field {
    Field { name, offset, ty, is_embedded: false }
}

struct Describer<'a> {
    cx: &'a Context<'a>,
    entries: Vec<TypeEntry>,
}

impl Describer<'_> {
    fn add(&mut self, name: String, size: u64, kind: u8, shape: Shape) -> TypeRef {
        self.entries.push(TypeEntry { name, size, kind, shape });
        TypeRef::Earlier(self.entries.len() - 1)
    }

    /// A pointer to the newest entry.
    fn add_pointer(&mut self) -> TypeRef {
        let last = self.entries.len() - 1;
        let name = format!("*{}", self.entries[last].name);
        self.add(name, WORD, kind::POINTER, Shape::Pointer(Some(TypeRef::Earlier(last))))
    }

    /// A struct's copy, in which some fields have other types.
    fn add_copy(&mut self, name: String, original: Type, retyped: &[(&str, TypeRef)]) -> TypeRef {
        let mut fields = self.fields(original);
        for field in &mut fields {
            field.ty = retyped.iter().find(|it| it.0 == field.name).map_or(field.ty, |it| it.1);
        }
        self.add(name, self.cx.types.layout(original).size, kind::STRUCT, Shape::Struct(fields))
    }

    fn fields(&self, ty: Type) -> Vec<Field> {
        let Some(fields) = self.cx.types.underlying(ty).as_struct() else { return Vec::new() };
        let offsets = self.cx.types.field_offsets(ty);
        let placed = fields.iter().zip(offsets.iter());
        placed
            .map(|(it, &at)| Field { is_embedded: it.embedded, ..field(it.name.name.as_str(), at, of(it.ty)) })
            .collect()
    }

    fn shape(&mut self, ty: Type) -> Shape {
        let length = |name, word: u64| field(name, WORD * word, of(Type::INT));
        match *self.cx.types.underlying(ty).kind() {
            TypeKind::Basic(Basic::UnsafePointer) => Shape::Pointer(None),
            TypeKind::Basic(basic) if basic.is_string() => {
                Shape::String(vec![field("str", 0, of(Type::pointer(Type::UINT8))), length("len", 1)])
            }
            TypeKind::Basic(basic) if basic.is_boolean() => Shape::Number(Number::Boolean),
            TypeKind::Basic(basic) if basic.is_float() => Shape::Number(Number::Float),
            TypeKind::Basic(basic) if basic.is_complex() => Shape::Number(Number::Complex),
            TypeKind::Basic(basic) if basic.is_unsigned() => Shape::Number(Number::Unsigned),
            TypeKind::Basic(_) => Shape::Number(Number::Signed),
            TypeKind::Pointer(elem) => Shape::Pointer(Some(of(elem))),
            TypeKind::Array(len, elem) => Shape::Array { elem: of(elem), len },
            TypeKind::Slice(elem) => {
                let fields = vec![field("array", 0, of(Type::pointer(elem))), length("len", 1), length("cap", 2)];
                Shape::Slice { elem: of(elem), fields }
            }
            TypeKind::Func(ref func) => {
                let all = |types: &[Type]| types.iter().copied().map(of).collect();
                Shape::Func { params: all(&func.params), results: all(&func.results) }
            }
            TypeKind::Interface(ref interface) => {
                let held = if interface.methods.is_empty() { "eface" } else { "iface" };
                Shape::Interface { held: of(named(runtime::PACKAGE, held)) }
            }
            TypeKind::Map(key, elem) => Shape::Map { held: self.map(key, elem), key: of(key), elem: of(elem) },
            TypeKind::Chan(_, elem) => Shape::Chan { held: self.channel(elem), elem: of(elem) },
            _ => Shape::Struct(self.fields(ty)),
        }
    }

    fn map(&mut self, key: Type, elem: Type) -> TypeRef {
        let (cx, (slot, group)) = (self.cx, map_group(self.cx, key, elem));
        let [key, elem] = [key, elem]
            .map(|ty| (link_name(ty), if cx.size(ty) > map::MOST_INLINE_BYTES { Type::pointer(ty) } else { ty }));
        let slot_name = format!("struct {{ key {}; elem {} }}", link_name(key.1), link_name(elem.1));
        let fields = vec![field("key", 0, of(key.1)), field("elem", cx.field(slot, 1).1, of(elem.1))];
        let slot = self.add(format!("noalg.{slot_name}"), cx.size(slot), kind::STRUCT, Shape::Struct(fields));
        let ((slots, slots_at), len) = (cx.field(group, 1), map::GROUP_SLOTS);
        let slots = self.add(
            format!("noalg.[{len}]{slot_name}"),
            cx.size(slots),
            kind::ARRAY,
            Shape::Array { elem: slot, len },
        );
        let fields = vec![field("ctrl", 0, of(Type::UINT64)), field("slots", slots_at, slots)];
        self.add(format!("noalg.map.group[{}]{}", key.0, elem.0), cx.size(group), kind::STRUCT, Shape::Struct(fields));

        let name = |stem: &str| format!("{stem}<{},{}>", key.0, elem.0);
        let data = self.add_pointer();
        let groups = self.add_copy(name("groupReference"), named(MAPS, "groupsReference"), &[("data", data)]);
        self.add_copy(name("table"), named(MAPS, "table"), &[("groups", groups)]);
        self.add_pointer();
        let directory = self.add_pointer();
        self.add_copy(name("map"), named(MAPS, "Map"), &[("dirPtr", directory)]);
        self.add_pointer()
    }

    fn channel(&mut self, elem: Type) -> TypeRef {
        let name = |stem: &str| format!("{stem}<{}>", link_name(elem));
        self.add_copy(name("sudog"), named(runtime::PACKAGE, "sudog"), &[]);
        let waiter = self.add_pointer();
        let ends = [("first", waiter), ("last", waiter)];
        let queue = self.add_copy(name("waitq"), named(runtime::PACKAGE, "waitq"), &ends);
        self.add_copy(name("hchan"), named(runtime::PACKAGE, "hchan"), &[("recvq", queue), ("sendq", queue)]);
        self.add_pointer()
    }
}
