//! Spells types as Go source would, for messages.

use std::fmt::{self, Display, Write};

use crate::{ChanDir, Interface, Signature, Type, TypeKind};

/// Aliases can describe a type whose spelling is exponentially long.
const MAX_LEN: usize = 300;

impl Display for Type {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut speller = Speller(String::new());
        let ending = if speller.ty(*self).is_ok() { "" } else { "..." };
        write!(out, "{}{ending}", speller.0)
    }
}

struct Speller(String);

impl Write for Speller {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        self.0.push_str(text);
        if self.0.len() > MAX_LEN { Err(fmt::Error) } else { Ok(()) }
    }
}

impl Speller {
    fn prefixed(&mut self, prefix: impl Display, ty: Type) -> fmt::Result {
        write!(self, "{prefix}")?;
        self.ty(ty)
    }

    fn list(&mut self, open: &str, types: &[Type], close: &str, variadic: bool) -> fmt::Result {
        self.write_str(open)?;
        for (index, &ty) in types.iter().enumerate() {
            self.write_str(if index > 0 { ", " } else { "" })?;
            match ty.as_slice().filter(|_| variadic && index + 1 == types.len()) {
                Some(elem) => self.prefixed("...", elem)?,
                None => self.ty(ty)?,
            }
        }
        self.write_str(close)
    }

    fn signature(&mut self, signature: &Signature) -> fmt::Result {
        self.list("(", &signature.params, ")", signature.variadic)?;
        match *signature.results {
            [] => Ok(()),
            [result] => self.prefixed(" ", result),
            _ => self.list(" (", &signature.results, ")", false),
        }
    }

    fn interface(&mut self, interface: &Interface) -> fmt::Result {
        self.write_str(if interface.comparable { "interface{comparable" } else { "interface{" })?;
        let mut separator = if interface.comparable { "; " } else { "" };
        for method in &interface.methods {
            write!(self, "{}{}", std::mem::replace(&mut separator, "; "), method.name.name)?;
            method.signature.as_func().map_or(Ok(()), |signature| self.signature(signature))?;
        }
        for term in interface.terms.iter().flatten() {
            self.write_str(std::mem::replace(&mut separator, " | "))?;
            self.prefixed(if term.tilde { "~" } else { "" }, term.ty)?;
        }
        self.write_str("}")
    }

    fn ty(&mut self, ty: Type) -> fmt::Result {
        match ty.kind() {
            TypeKind::Basic(basic) => self.write_str(basic.name()),
            TypeKind::Param(param) => self.write_str(&param.name),
            TypeKind::Named(named) => {
                match named.name.package.rsplit('/').next() {
                    None | Some("" | "main" | "command-line-arguments") => self.write_str(&named.name.name)?,
                    Some(package) => write!(self, "{package}.{}", named.name.name)?,
                }
                let own_args = &named.args[named.name.outer_args()..];
                if own_args.is_empty() { Ok(()) } else { self.list("[", own_args, "]", false) }
            }
            TypeKind::Pointer(elem) => self.prefixed("*", *elem),
            TypeKind::Slice(elem) => self.prefixed("[]", *elem),
            TypeKind::Array(len, elem) => self.prefixed(format_args!("[{len}]"), *elem),
            TypeKind::Map(key, value) => self.prefixed("map[", *key).and_then(|()| self.prefixed("]", *value)),
            TypeKind::Chan(ChanDir::Both, elem) => self.prefixed("chan ", *elem),
            TypeKind::Chan(ChanDir::Send, elem) => self.prefixed("chan<- ", *elem),
            TypeKind::Chan(ChanDir::Receive, elem) => self.prefixed("<-chan ", *elem),
            TypeKind::Func(signature) => self.write_str("func").and_then(|()| self.signature(signature)),
            TypeKind::Tuple(types) => self.list("(", types, ")", false),
            TypeKind::Interface(_) if ty == Type::any() => self.write_str("any"),
            TypeKind::Interface(interface) => self.interface(interface),
            TypeKind::Struct(fields) => {
                self.write_str("struct{")?;
                for (index, field) in fields.iter().enumerate() {
                    self.write_str(if index > 0 { "; " } else { "" })?;
                    if !field.embedded {
                        write!(self, "{} ", field.name.name)?;
                    }
                    self.ty(field.ty)?;
                }
                self.write_str("}")
            }
        }
    }
}
