//! Static data: variables, type descriptors, itabs and init tasks.

mod descriptor;
mod embed;
mod init;
mod initials;
mod stand_ins;
mod statics;
mod writer;

pub(crate) use descriptor::{INTERFACE_METHODS_OFFSET, ITAB_METHODS_OFFSET, TYPE_HASH_OFFSET, map_group, type_hash};
use ingot_ssa::{Data, DataFlags, DataRelocKind, Section, Symbol};
use ingot_types::{Type, TypeKind};
pub use init::{Initialization, early_initials, init_task};
pub(crate) use initials::initializers;
pub use stand_ins::static_callees;
pub(crate) use statics::{Lifetime, constant_box};
use writer::Writer;

use crate::emit::runtime_variable;
use crate::model::{Context, Entity, record};
use crate::source::Source;
use crate::{Definer, Error, Program, definer};

/// The definition of a symbol that is neither a function nor a constant with content.
pub fn define_data(program: &dyn Program, symbol: Symbol) -> Result<Data, Error> {
    let cx = Context::new(program);
    let mut w = Writer::new(symbol, &cx);
    match Entity::of(symbol) {
        None | Some(Entity::Func(_)) => return Err(Error::Undefined(symbol.interned_name())),
        Some(Entity::FuncValue(code)) => w.push_address(code),
        Some(Entity::SizedFuncValue(code, size)) => {
            w.push_address(code);
            w.push(8, size);
        }
        Some(Entity::Global(var)) => initials::write_global(&mut w, var)?,
        Some(Entity::Static(site, node, role)) => Source::at(program, site)?.view(&cx).write_role(&mut w, node, role),
        Some(Entity::Embedded(var)) => embed::write_contents(&mut w, var),
        Some(Entity::StringHeader(bytes)) => {
            w.push_address(bytes);
            w.push(8, bytes.content().map_or(0, <[u8]>::len) as u64);
        }
        Some(Entity::Zeros(size)) => w.hold(Type::array(size / 8, Type::UINT64), true),
        Some(Entity::Descriptor(ty)) => descriptor::write(&mut w, ty),
        Some(Entity::Shape(ty)) => descriptor::write_shape(&mut w, ty),
        Some(Entity::MaskCell(_)) => w.hold(Type::UINTPTR, true),
        Some(Entity::QualifiedName(name)) => descriptor::write_qualified_name(&mut w, name),
        Some(Entity::Itab(concrete, interface)) => write_itab(&mut w, concrete, interface),
        Some(Entity::AssertCache { interface, can_fail }) => {
            w.push_address(runtime_variable("runtime.emptyTypeAssertCache"));
            w.push_address(cx.repr(interface).descriptor);
            w.push(1, u64::from(can_fail));
            w.hold(record(&[Type::UNSAFE_POINTER, Type::UINTPTR, Type::BOOL]), true);
        }
        Some(Entity::SwitchCache(cases)) => {
            let TypeKind::Tuple(cases) = cases.kind() else { unreachable!("the cases are a tuple") };
            w.push_address(runtime_variable("runtime.emptyInterfaceSwitchCache"));
            w.push(8, cases.len() as u64);
            cases.iter().for_each(|&case| w.push_address(cx.repr(case).descriptor));
            w.hold(record(&[Type::UNSAFE_POINTER, Type::array(1 + cases.len() as u64, Type::UINTPTR)]), true);
        }
    }
    w.data.flags.set(DataFlags::DUPLICATE_OK, definer(program, symbol) == Definer::AnyObject);
    Ok(w.finish())
}

fn write_itab(w: &mut Writer, concrete: Type, interface: Type) {
    let cx = w.cx;
    w.push_address(cx.repr(interface).descriptor);
    w.push_address(cx.repr(concrete).descriptor);
    w.push(4, u64::from(type_hash(cx.repr(concrete).descriptor)));
    w.push(4, 0);
    for method in cx.repr(interface).underlying.as_interface().into_iter().flat_map(|interface| &interface.methods) {
        // A generic function may assert a type that lacks the method; no value ever has that itab.
        let Some(member) = cx.types.member(concrete, method.name) else { break };
        w.push_reloc(DataRelocKind::WeakAddress, cx.interface_code(concrete, &member), 0);
    }
    w.data.section = Section::ReadOnly;
    w.data.flags |= DataFlags::ITAB;
}

/// The itab for two descriptors, if the concrete type implements the interface.
pub fn itab(program: &dyn Program, concrete: Symbol, interface: Symbol) -> Option<Symbol> {
    let (Entity::Descriptor(concrete), Entity::Descriptor(interface)) = (Entity::of(concrete)?, Entity::of(interface)?)
    else {
        return None;
    };
    let cx = Context::new(program);
    cx.types.implements(concrete, interface).then(|| cx.interface_word(concrete, interface))
}

/// The symbol whose address a word of read-only data holds: the code of a func value, or an itab's type or method.
pub fn static_word(program: &dyn Program, symbol: Symbol, offset: u64) -> Option<Symbol> {
    match (Entity::of(symbol)?, offset) {
        (Entity::FuncValue(code), 0) => Some(code),
        (Entity::Itab(concrete, _), 8) => Some(program.repr(concrete).descriptor),
        (Entity::Itab(concrete, interface), ITAB_METHODS_OFFSET..) => {
            let cx = Context::new(program);
            let TypeKind::Interface(interface) = cx.kind(interface) else { return None };
            let method = interface.methods.get(((offset - ITAB_METHODS_OFFSET) / 8) as usize)?;
            Some(cx.interface_code(concrete, &cx.types.member(concrete, method.name)?))
        }
        _ => None,
    }
}

/// The number in `size` bytes of read-only data: a type's size or kind in its descriptor.
pub fn static_number(program: &dyn Program, symbol: Symbol, offset: u64, size: u32) -> Option<i64> {
    let Entity::Descriptor(ty) = Entity::of(symbol)? else { return None };
    descriptor::number_at(&Context::new(program), ty, offset, size)
}

/// The read-only header that an interface points to, for the string with all of these constant bytes.
pub fn string_box(bytes: Symbol) -> Option<Symbol> {
    bytes.name().starts_with("go:string.").then(|| Entity::StringHeader(bytes).symbol())
}
