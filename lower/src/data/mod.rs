//! Static data: variables, type descriptors, itabs and init tasks.

mod descriptor;
mod embed;
mod init;
mod initials;
mod stand_ins;
mod statics;
mod writer;

pub(crate) use descriptor::{interface_method_offset, kind_number, map_group, type_hash};
use ingot_abi::layout::{AssertSite, Itab, StringHeader, SwitchSite};
use ingot_abi::{WORD, names};
use ingot_ssa::{Data, DataFlags, DataRelocKind, Section, Symbol};
use ingot_types::{Type, TypeKind};
pub use init::{Initialization, early_initials, init_task};
pub(crate) use initials::initializers;
pub(crate) use statics::{Lifetime, constant_box};
use writer::Writer;

use crate::model::{Context, Entity, record, record_of};
use crate::source::Source;
use crate::{Definer, Error, Program, definer};

/// The definition of a symbol that is neither a function nor a constant with content.
pub fn define_data(program: &dyn Program, symbol: Symbol) -> Result<Data, Error> {
    let cx = Context::new(program);
    let mut w = Writer::new(symbol, &cx);
    match Entity::of(symbol) {
        None | Some(Entity::Func(_) | Entity::Description(_)) => return Err(Error::Undefined(symbol.interned_name())),
        Some(Entity::FuncValue(code)) => w.push_address(code),
        Some(Entity::SizedFuncValue(code, size)) => {
            w.push_address(code);
            w.push(WORD as u32, size);
        }
        Some(Entity::Global(var)) => initials::write_global(&mut w, var)?,
        Some(Entity::Static(site, node, role)) => Source::at(program, site)?.view(&cx).write_role(&mut w, node, role),
        Some(Entity::Embedded(var)) => embed::write_contents(&mut w, var),
        Some(Entity::EmbeddedText(var)) => embed::write_text(&mut w, var),
        Some(Entity::StringHeader(bytes)) => {
            w.push_record(StringHeader::BYTES);
            w.link(StringHeader::POINTER, bytes);
            w.set(StringHeader::LEN, bytes.content().map_or(0, <[u8]>::len) as u64);
        }
        Some(Entity::Zeros(size)) => w.hold(Type::array(size / WORD, Type::UINT64), true),
        Some(Entity::Descriptor(ty)) => descriptor::write(&mut w, ty),
        Some(Entity::Shape(ty)) => descriptor::write_shape(&mut w, ty),
        Some(Entity::MaskCell(_)) => w.hold(Type::UINTPTR, true),
        Some(Entity::QualifiedName(name)) => descriptor::write_qualified_name(&mut w, name),
        Some(Entity::Itab(concrete, interface)) => write_itab(&mut w, concrete, interface),
        Some(Entity::AssertCache { interface, can_fail }) => {
            w.push_record(AssertSite::BYTES);
            w.link(AssertSite::CACHE, Symbol::variable(names::EMPTY_ASSERT_CACHE));
            w.link(AssertSite::INTERFACE, cx.repr(interface).descriptor);
            w.set(AssertSite::CAN_FAIL, can_fail.into());
            w.hold(record_of(AssertSite::SHAPES), true);
        }
        Some(Entity::SwitchCache(cases)) => {
            let TypeKind::Tuple(cases) = cases.kind() else { unreachable!("the cases are a tuple") };
            w.push_record(SwitchSite::BYTES);
            w.link(SwitchSite::CACHE, Symbol::variable(names::EMPTY_SWITCH_CACHE));
            w.set(SwitchSite::COUNT, cases.len() as u64);
            for &case in cases {
                w.push_address(cx.repr(case).descriptor);
            }
            w.hold(record(&[Type::UNSAFE_POINTER, Type::array(1 + cases.len() as u64, Type::UINTPTR)]), true);
        }
    }
    w.data.flags.set(DataFlags::DUPLICATE_OK, definer(program, symbol) == Definer::AnyObject);
    Ok(w.finish())
}

fn write_itab(w: &mut Writer, concrete: Type, interface: Type) {
    let cx = w.cx;
    w.push_record(Itab::BYTES);
    w.link(Itab::INTERFACE, cx.repr(interface).descriptor);
    w.link(Itab::TYPE, cx.repr(concrete).descriptor);
    w.set(Itab::HASH, type_hash(cx.repr(concrete).descriptor).into());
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
        (Entity::Itab(concrete, _), _) if offset == Itab::TYPE.offset => Some(program.repr(concrete).descriptor),
        (Entity::Itab(concrete, interface), Itab::BYTES..) => {
            let cx = Context::new(program);
            let TypeKind::Interface(interface) = cx.kind(interface) else { return None };
            let method = interface.methods.get(((offset - Itab::BYTES) / WORD) as usize)?;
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
    bytes.name().starts_with(names::STRING).then(|| Entity::StringHeader(bytes).symbol())
}
