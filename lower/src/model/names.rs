//! The two spellings of a type: the linker's, which is its identity, and the one that `reflect` shows.
//!
//! Both must agree with gc's letter for letter, since gc's descriptors and ours are merged by name.

use std::fmt::Write;

use ingot_syntax::{DeclKind, Node, NodeId, Spec, Tree, Ustr};
use ingot_types::{Basic, ChanDir, DeclKey, MemberName, Named, Signature, StructField, Type, TypeKind};
use sha2::{Digest, Sha256};

use crate::Program;

/// The name of a type in symbols. Local types differ from gc's: they carry their declaration's name, not a number
/// counted through the package.
pub(crate) fn link_name(ty: Type) -> String {
    let mut speller = Speller { out: String::new(), program: None, short: false };
    speller.ty(ty);
    speller.out
}

pub(crate) fn reflect_name(program: &dyn Program, ty: Type) -> String {
    let mut speller = Speller { out: String::new(), program: Some(program), short: true };
    speller.ty(ty);
    speller.out
}

/// How many defined types the functions of a declaration declare.
pub fn count_local_types(tree: &Tree) -> u32 {
    let defines = |&id: &u32| matches!(tree.node(NodeId(id)), Node::Spec(Spec::Type { alias: false, .. }));
    if tree.func().is_some() { (0..tree.node_count() as u32).filter(defines).count() as u32 } else { 0 }
}

/// A package's path as symbols spell it: dots after the last slash, and unusual bytes, are escaped.
pub fn path_prefix(path: Ustr) -> String {
    let last_element = path.rfind('/').map_or(0, |slash| slash + 1);
    let mut prefix = String::with_capacity(path.len());
    for (index, byte) in path.bytes().enumerate() {
        if !byte.is_ascii_graphic() || byte == b'%' || byte == b'"' || (byte == b'.' && index >= last_element) {
            let _ = write!(prefix, "%{byte:02x}");
        } else {
            prefix.push(char::from(byte));
        }
    }
    prefix
}

/// A word that tells a declaration from all others of its package.
pub(crate) fn decl_label(decl: DeclKey) -> String {
    let mut label = decl.receiver.map_or(String::new(), |receiver| format!("{receiver}·"));
    label += &decl.name;
    if decl.ordinal > 0 || decl.name == "_" {
        let kind = if decl.kind == DeclKind::Var { "v" } else { "" };
        let _ = write!(label, "·{kind}{}", decl.ordinal);
    }
    label
}

pub(crate) fn digest(bytes: &[u8]) -> [u8; 32] {
    Sha256::digest(bytes).into()
}

/// Appends bytes as a Go string literal.
pub(crate) fn quote(out: &mut String, bytes: &[u8]) {
    out.push('"');
    for chunk in bytes.utf8_chunks() {
        for c in chunk.valid().chars() {
            let _ = match "\x07\x08\x0c\n\r\t\x0b\"\\".find(c) {
                Some(index) => write!(out, "\\{}", &"abfnrtv\"\\"[index..=index]),
                None if c.is_ascii_control() => write!(out, "\\x{:02x}", u32::from(c)),
                None if c.is_control() || (c.is_whitespace() && c != ' ') => write!(out, "\\u{:04x}", u32::from(c)),
                None => write!(out, "{c}"),
            };
        }
        for byte in chunk.invalid() {
            let _ = write!(out, "\\x{byte:02x}");
        }
    }
    out.push('"');
}

struct Speller<'p> {
    out: String,
    /// Present when spelling for `reflect`.
    program: Option<&'p dyn Program>,
    /// Packages go by their names. `reflect` uses paths all the same inside type arguments.
    short: bool,
}

impl Speller<'_> {
    fn ty(&mut self, ty: Type) {
        match *ty.kind() {
            TypeKind::Basic(Basic::UntypedNil) => self.out += "nil",
            TypeKind::Basic(_) => self.out += ty.defaulted().as_basic().map_or("", Basic::name),
            TypeKind::Named(ref named) => self.named(named),
            TypeKind::Param(ref param) => self.out += &param.name,
            TypeKind::Pointer(elem) => self.prefixed("*", elem),
            TypeKind::Slice(elem) => self.prefixed("[]", elem),
            TypeKind::Array(len, elem) => self.prefixed(&format!("[{len}]"), elem),
            TypeKind::Map(key, elem) => {
                self.prefixed("map[", key);
                self.prefixed("]", elem);
            }
            TypeKind::Chan(ChanDir::Send, elem) => self.prefixed("chan<- ", elem),
            TypeKind::Chan(ChanDir::Receive, elem) => self.prefixed("<-chan ", elem),
            TypeKind::Chan(_, elem) if matches!(elem.kind(), TypeKind::Chan(ChanDir::Receive, _)) => {
                self.prefixed("chan (", elem);
                self.out.push(')');
            }
            TypeKind::Chan(_, elem) => self.prefixed("chan ", elem),
            TypeKind::Func(ref signature) => {
                self.out += "func";
                self.signature(signature);
            }
            TypeKind::Struct(ref fields) => self.braced("struct", fields, Self::field),
            TypeKind::Interface(ref interface) => self.braced("interface", &interface.methods, |this, method| {
                this.qualified(method.name);
                match method.signature.as_func() {
                    Some(signature) => this.signature(signature),
                    None => this.ty(method.signature),
                }
            }),
            TypeKind::Tuple(ref types) => self.list(types, ","),
        }
    }

    fn prefixed(&mut self, prefix: &str, ty: Type) {
        self.out += prefix;
        self.ty(ty);
    }

    fn list(&mut self, types: &[Type], separator: &str) {
        for (index, &ty) in types.iter().enumerate() {
            self.prefixed(if index == 0 { "" } else { separator }, ty);
        }
    }

    fn braced<T>(&mut self, keyword: &str, items: &[T], item: impl Fn(&mut Self, &T)) {
        self.out += keyword;
        self.out += " {";
        for (index, each) in items.iter().enumerate() {
            self.out += if index == 0 { " " } else { "; " };
            item(self, each);
        }
        self.out += if items.is_empty() { "}" } else { " }" };
    }

    fn package(&mut self, path: Ustr) {
        match self.program {
            _ if path.is_empty() => return,
            Some(program) if self.short => self.out += &program.package(path).name,
            _ => self.out += &path_prefix(path),
        }
        self.out.push('.');
    }

    fn qualified(&mut self, name: MemberName) {
        self.package(name.package.unwrap_or_default());
        self.out += &name.name;
    }

    fn named(&mut self, Named { name, args }: &Named) {
        self.package(name.package);
        self.out += &name.name;
        let short = std::mem::replace(&mut self.short, false);
        if !args.is_empty() {
            let (outer, own) = args.split_at(name.local.map_or(0, |local| local.outer_args as usize));
            self.out.push('[');
            self.list(outer, ",");
            self.out += if outer.is_empty() || own.is_empty() { "" } else { ";" };
            self.list(own, ",");
            self.out.push(']');
        }
        self.short = short;
        let Some(local) = name.local.filter(|_| !short) else { return };
        let _ = match self.program {
            None => write!(self.out, "·{}·{}", decl_label(local.decl), local.ordinal),
            Some(program) => {
                let before = &program.checked(local.decl).local_types[..local.ordinal as usize];
                let defined_before = before.iter().filter(|earlier| !earlier.alias).count() as u32;
                write!(self.out, "·{}", program.earlier_local_types(local.decl) + defined_before + 1)
            }
        };
    }

    fn signature(&mut self, signature: &Signature) {
        self.out.push('(');
        for (index, &param) in signature.params.iter().enumerate() {
            self.out += if index == 0 { "" } else { ", " };
            match param.as_slice().filter(|_| signature.variadic && index + 1 == signature.params.len()) {
                Some(elem) => self.prefixed("...", elem),
                None => self.ty(param),
            }
        }
        self.out.push(')');
        match signature.results[..] {
            [] => {}
            [result] => self.prefixed(" ", result),
            ref results => {
                self.out += " (";
                self.list(results, ", ");
                self.out.push(')');
            }
        }
    }

    fn field(&mut self, field: &StructField) {
        if self.short && !field.embedded {
            self.out += &field.name.name;
            self.out.push(' ');
        } else if !(self.short || (field.embedded && is_named_for_its_type(field))) {
            self.qualified(field.name);
            self.out += if field.embedded { " = " } else { " " };
        }
        self.ty(field.ty);
        if !field.tag.is_empty() {
            self.out.push(' ');
            quote(&mut self.out, field.tag);
        }
    }
}

/// Whether an embedded field's name follows from its type, as it does not through an alias.
fn is_named_for_its_type(field: &StructField) -> bool {
    field.ty.as_pointer().unwrap_or(field.ty).as_named().is_some_and(|Named { name, args }| {
        args.is_empty() && name.local.is_none() && field.name == MemberName::new(name.name, name.package)
    })
}

pub(crate) fn quoted(bytes: &[u8]) -> String {
    let mut literal = String::new();
    quote(&mut literal, bytes);
    literal
}
