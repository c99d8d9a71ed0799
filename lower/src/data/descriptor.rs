//! Type descriptors, in the layout of `internal/abi`.
//!
//! A descriptor is the common header, the part for its kind, the header of its methods
//! if it has a name or methods, the kind's list (parameters, fields, interface methods) and then the methods.

use std::fmt::Write;

use ingot_ssa::{DataFlags, DataRelocKind, Symbol};
use ingot_syntax::{Ustr, is_exported};
use ingot_types::{Basic, ChanDir, Member, MemberName, Type, TypeKind};

use super::Writer;
use crate::model::{Context, Entity, Func, MASK_MOST_BYTES, bytes_symbol, digest, func_value, record, reflect_name};

pub(crate) const TYPE_HASH_OFFSET: u64 = 16;
pub(crate) const ITAB_METHODS_OFFSET: u64 = 24;
/// Where an interface's methods start in its descriptor: without a name, and with one.
pub(crate) const INTERFACE_METHODS_OFFSET: [u32; 2] = [80, 96];

const METHODS_HEADER_SIZE: u64 = 16;
const KIND_STRUCT: u64 = 25;
/// A map holds larger keys and elements by pointer.
const MAP_MOST_INLINE_BYTES: u64 = 128;

const HAS_METHODS_HEADER: u64 = 1;
const EXTRA_STAR: u64 = 1 << 1;
const NAMED: u64 = 1 << 2;
const REGULAR_MEMORY: u64 = 1 << 3;
const MASK_ON_DEMAND: u64 = 1 << 4;
const DIRECT_INTERFACE: u64 = 1 << 5;

const NAME_EXPORTED: u8 = 1;
const NAME_HAS_TAG: u8 = 1 << 1;
const NAME_HAS_PACKAGE: u8 = 1 << 2;
const NAME_EMBEDDED: u8 = 1 << 3;

/// gc's code has these numbers built into its type switches.
pub(crate) fn type_hash(descriptor: Symbol) -> u32 {
    let [first, b, c, d, ..] = digest(&descriptor.name().as_bytes()["type:".len()..]);
    u32::from_le_bytes([!first, b, c, d])
}

pub(super) fn write(w: &mut Writer, ty: Type) {
    let cx = w.cx;
    let (repr, kind, named) = (cx.repr(ty), cx.kind(ty), ty.as_named());
    let methods = if cx.is_interface(ty) { [].into() } else { cx.types.method_set(ty) };
    let has_header = named.is_some() || !methods.is_empty();
    let spelled = reflect_name(cx.program, ty);
    let starred = spelled.starts_with('*');

    let flag = |on, flag| if on { flag } else { 0 };
    let flags = flag(has_header, HAS_METHODS_HEADER)
        | flag(!starred, EXTRA_STAR)
        | flag(named.is_some(), NAMED)
        | flag(repr.plain, REGULAR_MEMORY)
        | flag(repr.is_direct(), DIRECT_INTERFACE);
    write_memory_facts(w, ty, flags, kind_number(kind), cx.types.comparable(ty).then(|| equal_closure(cx, ty)));
    // `T` and `*T` share one name.
    let is_public = ty.as_pointer().unwrap_or(ty).as_named().is_some_and(|named| is_exported(&named.name.name));
    let name_flags = if is_public { NAME_EXPORTED } else { 0 };
    w.push_optional_offset(Some(name(&if starred { spelled } else { format!("*{spelled}") }, name_flags, &[])));
    let pointer = Type::pointer(ty);
    let pointer_matters = named.is_some() || (ty.as_struct().is_some() && !cx.types.method_set(pointer).is_empty());
    w.push_optional_offset(pointer_matters.then(|| cx.repr(pointer).descriptor));

    let package = package_of(ty);
    let header_size = if has_header { METHODS_HEADER_SIZE } else { 0 };
    let list_size = write_kind_part(w, ty, header_size);
    if has_header {
        w.push_optional_offset(package.map(package_name));
        w.push(2, methods.len() as u64);
        w.push(2, methods.iter().filter(|method| method.name.package.is_none()).count() as u64);
        w.push(4, header_size + list_size);
        w.push(4, 0);
    }
    write_list(w, ty);
    for method in methods.iter() {
        write_method(w, ty, method, package);
    }
    w.data.flags.set(DataFlags::TYPE_LINK, named.is_none() && !cx.is_interface(ty));
}

/// The fields of the common header that `reflect` reads most.
pub(super) fn number_at(cx: &Context, ty: Type, offset: u64, size: u32) -> Option<i64> {
    match (offset, size) {
        (0, 8) => Some(cx.size(ty) as i64),
        (23, 1) => Some(kind_number(cx.kind(ty)) as i64),
        _ => None,
    }
}

/// A struct without a name or fields: the allocator and the write barrier look no further.
pub(super) fn write_shape(w: &mut Writer, ty: Type) {
    write_memory_facts(w, ty, 0, KIND_STRUCT, None);
    w.push_optional_offset(Some(name("struct {...}", 0, &[])));
    w.data.size = w.len() + 4 + 32;
}

fn write_memory_facts(w: &mut Writer, ty: Type, flags: u64, kind: u64, equal: Option<Symbol>) {
    let layout = w.cx.repr(ty).layout();
    let on_demand = layout.pointer_bytes > MASK_MOST_BYTES;
    w.push(8, layout.size);
    w.push(8, layout.pointer_bytes);
    w.push(4, u64::from(type_hash(w.data.symbol)));
    for byte in [flags | if on_demand { MASK_ON_DEMAND } else { 0 }, layout.align.into(), layout.align.into(), kind] {
        w.push(1, byte);
    }
    w.push_optional_address(equal);
    w.push_address(if on_demand { Entity::MaskCell(ty).symbol() } else { mask_symbol(&layout.pointer_mask) });
}

fn mask_symbol(mask: &[u8]) -> Symbol {
    let mut words = mask.to_vec();
    words.resize(mask.len().next_multiple_of(8).max(8), 0);
    let mut name = String::from("runtime.gcbits.");
    let spelled = if words.len() > 64 { digest(&words)[..20].to_vec() } else { words.clone() };
    for byte in spelled {
        let _ = write!(name, "{byte:02x}");
    }
    Symbol::constant(&name, &words)
}

fn kind_number(kind: &TypeKind) -> u64 {
    match *kind {
        TypeKind::Basic(Basic::String) => 24,
        TypeKind::Basic(Basic::UnsafePointer) => 26,
        // Both lists run from `bool` to `complex128` in the same order.
        TypeKind::Basic(basic) => basic as u64,
        TypeKind::Array(..) => 17,
        TypeKind::Chan(..) => 18,
        TypeKind::Func(_) => 19,
        TypeKind::Interface(_) => 20,
        TypeKind::Map(..) => 21,
        TypeKind::Pointer(_) => 22,
        TypeKind::Slice(_) => 23,
        _ => KIND_STRUCT,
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
        w.push_optional_address(package.map(package_name));
        w.put_slice(w.len(), w.data.symbol, w.len() + 24 + header_size, len as u64);
        len as u64 * entry_size
    };
    match *cx.kind(ty) {
        TypeKind::Pointer(elem) | TypeKind::Slice(elem) => w.push_address(descriptor(elem)),
        TypeKind::Array(len, elem) => {
            w.push_address(descriptor(elem));
            w.push_address(descriptor(Type::slice(elem)));
            w.push(8, len);
        }
        TypeKind::Chan(dir, elem) => {
            w.push_address(descriptor(elem));
            let (receives, sends) = (dir != ChanDir::Send, dir != ChanDir::Receive);
            w.push(8, u64::from(receives) | u64::from(sends) << 1);
        }
        TypeKind::Map(key, elem) => write_map_part(w, key, elem),
        TypeKind::Func(ref func) => {
            w.push(2, func.params.len() as u64);
            w.push(2, func.results.len() as u64 | u64::from(func.variadic) << 15);
            w.push(4, 0);
            return 8 * (func.params.len() + func.results.len()) as u64;
        }
        TypeKind::Struct(ref fields) => {
            return list(w, fields.iter().find_map(|field| field.name.package), fields.len(), 24);
        }
        TypeKind::Interface(ref interface) => return list(w, package_of(ty), interface.methods.len(), 8),
        _ => {}
    }
    0
}

fn write_list(w: &mut Writer, ty: Type) {
    let cx = w.cx;
    match cx.kind(ty) {
        TypeKind::Func(func) => {
            func.params.iter().chain(&func.results).for_each(|&param| w.push_address(cx.repr(param).descriptor));
        }
        TypeKind::Struct(fields) => {
            for (field, &(_, offset)) in fields.iter().zip(&cx.repr(ty).fields) {
                let exported = if is_exported(&field.name.name) { NAME_EXPORTED } else { 0 };
                w.push_address(name(
                    &field.name.name,
                    exported | if field.embedded { NAME_EMBEDDED } else { 0 },
                    field.tag,
                ));
                w.push_address(cx.repr(field.ty).descriptor);
                w.push(8, offset);
            }
        }
        TypeKind::Interface(interface) => {
            for method in &interface.methods {
                w.push_optional_offset(Some(method_name(method.name, package_of(ty))));
                w.push_optional_offset(Some(cx.repr(method.signature).descriptor));
            }
        }
        _ => {}
    }
}

fn write_method(w: &mut Writer, ty: Type, method: &Member, package: Option<Ustr>) {
    let cx = w.cx;
    w.push_optional_offset(Some(method_name(method.name, package)));
    for target in [cx.repr(method.ty).descriptor, cx.interface_code(ty, method), cx.method_code(ty, method)] {
        w.push_reloc(DataRelocKind::MethodOffset, target, 0);
    }
}

/// The type of one slot of a map, and of a group: a control word and eight slots.
pub(crate) fn map_group(cx: &Context, key: Type, elem: Type) -> (Type, Type) {
    let held = |ty| if cx.size(ty) > MAP_MOST_INLINE_BYTES { Type::UNSAFE_POINTER } else { ty };
    let slot = record(&[held(key), held(elem)]);
    (slot, record(&[Type::UINT64, Type::array(8, slot)]))
}

fn write_map_part(w: &mut Writer, key: Type, elem: Type) {
    let cx = w.cx;
    let (slot, group) = map_group(cx, key, elem);
    for target in [cx.repr(key).descriptor, cx.repr(elem).descriptor, cx.repr(group).shape, hash_closure(cx, key)] {
        w.push_address(target);
    }
    for size in [cx.size(group), cx.size(slot), cx.field(slot, 1).1] {
        w.push(8, size);
    }
    let is_interface = |kind: &TypeKind| matches!(kind, TypeKind::Interface(_));
    // Equal keys can differ (+0 and -0), or one can keep more memory alive than the other.
    let overwrite_key = contains(cx, key, &|kind| match *kind {
        TypeKind::Basic(basic) => basic.is_float() || basic.is_complex() || basic.is_string(),
        _ => is_interface(kind),
    });
    let indirect = |ty| cx.size(ty) > MAP_MOST_INLINE_BYTES;
    let flags = [overwrite_key, contains(cx, key, &is_interface), indirect(key), indirect(elem)];
    w.push(4, flags.iter().rev().fold(0, |bits, &flag| bits << 1 | u64::from(flag)));
    w.push(4, 0);
}

fn contains(cx: &Context, ty: Type, test: &dyn Fn(&TypeKind) -> bool) -> bool {
    match *cx.kind(ty) {
        TypeKind::Array(_, elem) => contains(cx, elem, test),
        TypeKind::Struct(ref fields) => fields.iter().any(|field| contains(cx, field.ty, test)),
        ref kind => test(kind),
    }
}

fn equal_closure(cx: &Context, ty: Type) -> Symbol {
    runtime_closure(cx, ty, "equal").unwrap_or_else(|| func_value(Entity::Func(Func::Equal(ty)).symbol()))
}

fn hash_closure(cx: &Context, ty: Type) -> Symbol {
    runtime_closure(cx, ty, "hash").unwrap_or_else(|| func_value(Entity::Func(Func::Hash(ty)).symbol()))
}

/// The runtime's own function to compare or hash values of the type, if it has one.
fn runtime_closure(cx: &Context, ty: Type, verb: &str) -> Option<Symbol> {
    let function = |name: String| Symbol::func(&format!("runtime.{name}"));
    let prefix = match *cx.kind(ty) {
        _ if cx.repr(ty).plain => {
            return Some(match cx.size(ty) {
                size @ (0 | 1 | 2 | 4 | 8 | 16) => func_value(function(format!("mem{verb}{}", size * 8))),
                size => Entity::SizedFuncValue(function(format!("mem{verb}_varlen")), size).symbol(),
            });
        }
        TypeKind::Basic(Basic::Float32) => "f32",
        TypeKind::Basic(Basic::Float64) => "f64",
        TypeKind::Basic(Basic::Complex64) => "c64",
        TypeKind::Basic(Basic::Complex128) => "c128",
        TypeKind::Basic(Basic::String) => "str",
        TypeKind::Interface(_) if cx.has_itab(ty) => "inter",
        TypeKind::Interface(_) => "nilinter",
        _ => return None,
    };
    Some(func_value(function(format!("{prefix}{verb}"))))
}

fn encode_name(text: &str, flags: u8, tag: &[u8]) -> Vec<u8> {
    let mut bytes = vec![flags | if tag.is_empty() { 0 } else { NAME_HAS_TAG }];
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
        None => name(&method.name, NAME_EXPORTED, &[]),
        package if package == implied => name(&method.name, 0, &[]),
        Some(_) => Entity::QualifiedName(method).symbol(),
    }
}

pub(super) fn write_qualified_name(w: &mut Writer, name: MemberName) {
    w.put_bytes(0, &encode_name(&name.name, NAME_HAS_PACKAGE, &[]));
    w.push_optional_offset(name.package.map(package_name));
    w.data.align = 1;
}
