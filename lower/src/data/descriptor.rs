//! Writes type descriptors, in the [layout](ingot_abi::layout) that the runtime and `reflect` read.

use std::fmt::Write;

use ingot_abi::layout::{
    ArrayDescriptor, ChanDescriptor, Descriptor, ElementDescriptor, FuncDescriptor, InterfaceMethod, ListDescriptor,
    Method, MethodsHeader, StructField, kind, map, map_flag, name_flag, type_flag,
};
use ingot_abi::names::{self, Comparable};
use ingot_abi::{MapField, WORD};
use ingot_ssa::{DataFlags, DataRelocKind, Symbol};
use ingot_syntax::{Ustr, is_exported};
use ingot_types::{Basic, ChanDir, Member, MemberName, Type, TypeKind};

use super::Writer;
use crate::model::OwnArgs;
use crate::model::{Context, Entity, Func, bytes_symbol, digest, func_value, record, reflect_name};

/// Where the entry for one of an interface's methods is in its descriptor.
pub(crate) fn interface_method_offset(interface: Type, index: u32) -> u32 {
    let header_size = if interface.as_named().is_some() { MethodsHeader::BYTES } else { 0 };
    (ListDescriptor::BYTES + header_size + InterfaceMethod::BYTES * u64::from(index)) as u32
}

fn flag(is_set: bool, flag: u8) -> u8 {
    if is_set { flag } else { 0 }
}

/// gc's code has these numbers built into its type switches.
pub(crate) fn type_hash(descriptor: Symbol) -> u32 {
    let [first, b, c, d, ..] = digest(&descriptor.name().as_bytes()[names::DESCRIPTOR.len()..]);
    u32::from_le_bytes([!first, b, c, d])
}

pub(super) fn write(w: &mut Writer, ty: Type) {
    let cx = w.cx;
    let repr = cx.repr(ty);
    let is_named = ty.as_named().is_some() || ty.as_basic().is_some();
    let methods = if cx.is_interface(ty) { [].into() } else { cx.types.method_set(ty) };
    let has_header = is_named || !methods.is_empty();
    let spelled = reflect_name(cx.program, ty);
    let starred = spelled.starts_with('*');

    let flags = flag(has_header, type_flag::HAS_METHODS_HEADER)
        | flag(!starred, type_flag::EXTRA_STAR)
        | flag(is_named, type_flag::NAMED)
        | flag(repr.plain, type_flag::REGULAR_MEMORY)
        | flag(repr.is_direct(), type_flag::DIRECT_INTERFACE);
    write_memory_facts(w, ty, flags, kind_number(cx.kind(ty)));
    w.link(Descriptor::EQUAL, cx.types.comparable(ty).then(|| equal_closure(cx, ty)));
    // `T` and `*T` share one name.
    let base = ty.as_pointer().unwrap_or(ty);
    let is_public = base == Type::UNSAFE_POINTER || base.as_named().is_some_and(|named| is_exported(&named.name.name));
    let name_flags = flag(is_public, name_flag::EXPORTED);
    w.link(Descriptor::NAME, name(&if starred { spelled } else { format!("*{spelled}") }, name_flags, &[]));
    let pointer = Type::pointer(ty);
    let pointer_matters = is_named || (ty.as_struct().is_some() && !cx.types.method_set(pointer).is_empty());
    w.link(Descriptor::POINTER_TO_THIS, pointer_matters.then(|| cx.repr(pointer).descriptor));

    let package = if ty == Type::UNSAFE_POINTER { Some("unsafe".into()) } else { package_of(ty) };
    let header_size = if has_header { MethodsHeader::BYTES } else { 0 };
    let list_size = write_kind_part(w, ty, header_size);
    if has_header {
        let header = w.push_record(MethodsHeader::BYTES);
        let exported = methods.iter().filter(|method| method.name.package.is_none());
        w.link(MethodsHeader::PACKAGE.at(header), package.map(package_name));
        w.set(MethodsHeader::COUNT.at(header), methods.len() as u64);
        w.set(MethodsHeader::EXPORTED_COUNT.at(header), exported.count() as u64);
        w.set(MethodsHeader::DISTANCE.at(header), header_size + list_size);
    }
    write_list(w, ty);
    for method in methods.iter() {
        write_method(w, ty, method, package);
    }
    w.data.flags.set(DataFlags::TYPE_LINK, !is_named && !cx.is_interface(ty));
}

/// The fields of the common header that `reflect` reads most.
pub(super) fn number_at(cx: &Context, ty: Type, offset: u64, size: u32) -> Option<i64> {
    let is = |field: ingot_abi::Field| (field.offset, field.size) == (offset, size);
    if is(Descriptor::SIZE) {
        Some(cx.size(ty) as i64)
    } else {
        is(Descriptor::KIND).then(|| kind_number(cx.kind(ty)).into())
    }
}

/// A struct without a name or fields: the allocator and the write barrier look no further.
pub(super) fn write_shape(w: &mut Writer, ty: Type) {
    write_memory_facts(w, ty, 0, kind::STRUCT);
    w.link(Descriptor::NAME, name("struct {...}", 0, &[]));
    extend_to(w, ListDescriptor::BYTES);
}

fn write_memory_facts(w: &mut Writer, ty: Type, flags: u8, kind: u8) {
    let layout = w.cx.repr(ty).layout();
    let on_demand = layout.pointer_bytes > Descriptor::MASK_MOST_BYTES;
    w.push_record(Descriptor::BYTES);
    w.set(Descriptor::SIZE, layout.size);
    w.set(Descriptor::POINTER_BYTES, layout.pointer_bytes);
    w.set(Descriptor::HASH, type_hash(w.data.symbol).into());
    w.set(Descriptor::FLAGS, (flags | flag(on_demand, type_flag::MASK_ON_DEMAND)).into());
    w.set(Descriptor::ALIGN, layout.align.into());
    w.set(Descriptor::FIELD_ALIGN, layout.align.into());
    w.set(Descriptor::KIND, kind.into());
    w.link(Descriptor::MASK, if on_demand { Entity::MaskCell(ty).symbol() } else { mask_symbol(&layout.pointer_mask) });
}

/// Adds what a kind's record has beyond the common header.
fn extend_to(w: &mut Writer, size: u64) {
    w.push_record(size - Descriptor::BYTES);
}

fn mask_symbol(mask: &[u8]) -> Symbol {
    let mut words = mask.to_vec();
    words.resize(mask.len().next_multiple_of(WORD as usize).max(WORD as usize), 0);
    let mut name = String::from(names::POINTER_MASK);
    let spelled = if words.len() > 64 { digest(&words)[..20].to_vec() } else { words.clone() };
    for byte in spelled {
        let _ = write!(name, "{byte:02x}");
    }
    Symbol::constant(&name, &words)
}

pub(crate) fn kind_number(kind: &TypeKind) -> u8 {
    match *kind {
        TypeKind::Basic(Basic::String) => kind::STRING,
        TypeKind::Basic(Basic::UnsafePointer) => kind::UNSAFE_POINTER,
        // Both lists run from `bool` to `complex128` in the same order.
        TypeKind::Basic(basic) => basic as u8,
        TypeKind::Array(..) => kind::ARRAY,
        TypeKind::Chan(..) => kind::CHAN,
        TypeKind::Func(_) => kind::FUNC,
        TypeKind::Interface(_) => kind::INTERFACE,
        TypeKind::Map(..) => kind::MAP,
        TypeKind::Pointer(_) => kind::POINTER,
        TypeKind::Slice(_) => kind::SLICE,
        _ => kind::STRUCT,
    }
}

/// The package to which a type's unexported method names belong, unless they name another.
fn package_of(ty: Type) -> Option<Ustr> {
    ty.as_pointer().unwrap_or(ty).as_named().map(|named| named.name.package).filter(|path| !path.is_empty())
}

/// Writes the fixed part for the type's kind, and gives the size of its list.
fn write_kind_part(w: &mut Writer, ty: Type, header_size: u64) -> u64 {
    let cx = w.cx;
    let descriptor = |ty| cx.repr(ty).descriptor;
    let list = |w: &mut Writer, package: Option<Ustr>, len: usize, entry_size: u64| {
        extend_to(w, ListDescriptor::BYTES);
        w.link(ListDescriptor::PACKAGE, package.map(package_name));
        w.put_slice(ListDescriptor::LIST.offset, w.data.symbol, ListDescriptor::BYTES + header_size, len as u64);
        len as u64 * entry_size
    };
    match *cx.kind(ty) {
        TypeKind::Pointer(elem) | TypeKind::Slice(elem) => {
            extend_to(w, ElementDescriptor::BYTES);
            w.link(ElementDescriptor::ELEMENT, descriptor(elem));
        }
        TypeKind::Array(len, elem) => {
            extend_to(w, ArrayDescriptor::BYTES);
            w.link(ArrayDescriptor::ELEMENT, descriptor(elem));
            w.link(ArrayDescriptor::SLICE, descriptor(Type::slice(elem)));
            w.set(ArrayDescriptor::LEN, len);
        }
        TypeKind::Chan(dir, elem) => {
            let receives = if dir == ChanDir::Send { 0 } else { ChanDescriptor::RECEIVES };
            let sends = if dir == ChanDir::Receive { 0 } else { ChanDescriptor::SENDS };
            extend_to(w, ChanDescriptor::BYTES);
            w.link(ChanDescriptor::ELEMENT, descriptor(elem));
            w.set(ChanDescriptor::DIRECTION, receives | sends);
        }
        TypeKind::Map(key, elem) => write_map_part(w, key, elem),
        TypeKind::Func(ref func) => {
            let variadic = if func.variadic { FuncDescriptor::VARIADIC } else { 0 };
            extend_to(w, FuncDescriptor::BYTES);
            w.set(FuncDescriptor::PARAM_COUNT, func.params.len() as u64);
            w.set(FuncDescriptor::RESULT_COUNT, func.results.len() as u64 | variadic);
            return WORD * (func.params.len() + func.results.len()) as u64;
        }
        TypeKind::Struct(ref fields) => {
            return list(w, fields.iter().find_map(|field| field.name.package), fields.len(), StructField::BYTES);
        }
        TypeKind::Interface(ref interface) => {
            return list(w, package_of(ty), interface.methods.len(), InterfaceMethod::BYTES);
        }
        _ => {}
    }
    0
}

fn write_list(w: &mut Writer, ty: Type) {
    let cx = w.cx;
    match cx.kind(ty) {
        TypeKind::Func(func) => {
            for &param in func.params.iter().chain(&func.results) {
                w.push_address(cx.repr(param).descriptor);
            }
        }
        TypeKind::Struct(fields) => {
            for (field, &(_, offset)) in fields.iter().zip(&cx.repr(ty).fields) {
                let flags = flag(is_exported(&field.name.name), name_flag::EXPORTED)
                    | flag(field.embedded, name_flag::EMBEDDED);
                let entry = w.push_record(StructField::BYTES);
                w.link(StructField::NAME.at(entry), name(&field.name.name, flags, field.tag));
                w.link(StructField::TYPE.at(entry), cx.repr(field.ty).descriptor);
                w.set(StructField::OFFSET.at(entry), offset);
            }
        }
        TypeKind::Interface(interface) => {
            for method in &interface.methods {
                let entry = w.push_record(InterfaceMethod::BYTES);
                w.link(InterfaceMethod::NAME.at(entry), method_name(method.name, package_of(ty)));
                w.link(InterfaceMethod::TYPE.at(entry), cx.repr(method.signature).descriptor);
            }
        }
        _ => {}
    }
}

fn write_method(w: &mut Writer, ty: Type, method: &Member, package: Option<Ustr>) {
    let cx = w.cx;
    let entry = w.push_record(Method::BYTES);
    w.link(Method::NAME.at(entry), method_name(method.name, package));
    for (field, target) in [
        (Method::TYPE, cx.repr(method.ty).descriptor),
        (Method::INTERFACE_CODE, cx.interface_code(ty, method)),
        (Method::CODE, cx.method_code(ty, method, OwnArgs::NONE)),
    ] {
        w.put_reloc(entry + field.offset, DataRelocKind::MethodOffset, target, 0);
    }
}

/// The type of one slot of a map, and of a group: a control word and eight slots.
pub(crate) fn map_group(cx: &Context, key: Type, elem: Type) -> (Type, Type) {
    let held = |ty| if cx.size(ty) > map::MOST_INLINE_BYTES { Type::UNSAFE_POINTER } else { ty };
    let slot = record(&[held(key), held(elem)]);
    (slot, record(&[Type::UINT64, Type::array(map::GROUP_SLOTS, slot)]))
}

fn write_map_part(w: &mut Writer, key: Type, elem: Type) {
    let cx = w.cx;
    let (slot, group) = map_group(cx, key, elem);
    let is_interface = |kind: &TypeKind| matches!(kind, TypeKind::Interface(_));
    // Equal keys can differ (+0 and -0), or one can keep more memory alive than the other.
    let overwrite_key = contains(cx, key, &|kind| match *kind {
        TypeKind::Basic(basic) => basic.is_float() || basic.is_complex() || basic.is_string(),
        _ => is_interface(kind),
    });
    let indirect = |ty| cx.size(ty) > map::MOST_INLINE_BYTES;
    let flags = flag(overwrite_key, map_flag::OVERWRITES_KEY)
        | flag(contains(cx, key, &is_interface), map_flag::HASH_MAY_PANIC)
        | flag(indirect(key), map_flag::INDIRECT_KEY)
        | flag(indirect(elem), map_flag::INDIRECT_ELEMENT);
    let links = [
        (MapField::Key, cx.repr(key).descriptor),
        (MapField::Element, cx.repr(elem).descriptor),
        (MapField::Group, cx.repr(group).shape),
        (MapField::Hasher, hash_closure(cx, key)),
    ];
    let numbers = [
        (MapField::GroupSize, cx.size(group)),
        (MapField::SlotSize, cx.size(slot)),
        (MapField::FirstKeyOffset, cx.field(group, 1).1),
        (MapField::KeyStride, cx.size(slot)),
        (MapField::FirstElementOffset, cx.field(group, 1).1 + cx.field(slot, 1).1),
        (MapField::ElementStride, cx.size(slot)),
        (MapField::ElementOffset, cx.field(slot, 1).1),
        (MapField::Flags, flags.into()),
    ];
    let record = cx.program.release().map_descriptor;
    extend_to(w, record.bytes());
    for (field, target) in links.into_iter().filter_map(|(name, target)| Some((record.field(name)?, target))) {
        w.link(field, target);
    }
    for (field, number) in numbers.into_iter().filter_map(|(name, number)| Some((record.field(name)?, number))) {
        w.set(field, number);
    }
}

fn contains(cx: &Context, ty: Type, test: &dyn Fn(&TypeKind) -> bool) -> bool {
    match *cx.kind(ty) {
        TypeKind::Array(_, elem) => contains(cx, elem, test),
        TypeKind::Struct(ref fields) => fields.iter().any(|field| contains(cx, field.ty, test)),
        ref kind => test(kind),
    }
}

fn equal_closure(cx: &Context, ty: Type) -> Symbol {
    runtime_closure(cx, ty, Comparable::equal).unwrap_or_else(|| func_value(Entity::Func(Func::Equal(ty)).symbol()))
}

fn hash_closure(cx: &Context, ty: Type) -> Symbol {
    runtime_closure(cx, ty, Comparable::hash).unwrap_or_else(|| func_value(Entity::Func(Func::Hash(ty)).symbol()))
}

/// The runtime's own function to compare or hash values of the type, if it has one.
fn runtime_closure(cx: &Context, ty: Type, name_of: fn(Comparable) -> String) -> Option<Symbol> {
    let function = |subject| Symbol::func(&name_of(subject));
    let subject = match *cx.kind(ty) {
        _ if cx.repr(ty).plain => match cx.size(ty) {
            size @ (0 | 1 | 2 | 4 | 8 | 16) => Comparable::Bytes(size),
            size => return Some(Entity::SizedFuncValue(function(Comparable::AnyBytes), size).symbol()),
        },
        TypeKind::Basic(Basic::Float32) => Comparable::Float32,
        TypeKind::Basic(Basic::Float64) => Comparable::Float64,
        TypeKind::Basic(Basic::Complex64) => Comparable::Complex64,
        TypeKind::Basic(Basic::Complex128) => Comparable::Complex128,
        TypeKind::Basic(Basic::String) => Comparable::String,
        TypeKind::Interface(_) if cx.has_itab(ty) => Comparable::Interface,
        TypeKind::Interface(_) => Comparable::EmptyInterface,
        _ => return None,
    };
    Some(func_value(function(subject)))
}

fn encode_name(text: &str, flags: u8, tag: &[u8]) -> Vec<u8> {
    let mut bytes = vec![flags | if tag.is_empty() { 0 } else { name_flag::HAS_TAG }];
    for part in [Some(text.as_bytes()), Some(tag).filter(|tag| !tag.is_empty())].into_iter().flatten() {
        let mut len = part.len();
        while len >= 0x80 {
            bytes.push(len as u8 | 0x80);
            len >>= 7;
        }
        bytes.push(len as u8);
        bytes.extend(part);
    }
    bytes
}

fn name(text: &str, flags: u8, tag: &[u8]) -> Symbol {
    bytes_symbol("type:.namedata.", &encode_name(text, flags, tag))
}

fn package_name(path: Ustr) -> Symbol {
    name(&path, 0, &[])
}

fn method_name(method: MemberName, implied: Option<Ustr>) -> Symbol {
    match method.package {
        None => name(&method.name, name_flag::EXPORTED, &[]),
        package if package == implied => name(&method.name, 0, &[]),
        Some(_) => Entity::QualifiedName(method).symbol(),
    }
}

pub(super) fn write_qualified_name(w: &mut Writer, name: MemberName) {
    w.put_bytes(0, &encode_name(&name.name, name_flag::HAS_PACKAGE, &[]));
    let package = name.package.expect("only an unexported name is qualified");
    w.push_reloc(DataRelocKind::Offset, package_name(package), 0);
    w.data.align = 1;
}
