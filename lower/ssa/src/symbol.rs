//! Linker symbols, interned so that values can name them in one word.

use std::any::Any;
use std::fmt;
use std::hash::{Hash, Hasher};

use internment::Intern;
use ustr::Ustr;

/// A calling convention of Go's.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub enum Abi {
    /// Everything on the stack, as assembly expects. ABI number 0.
    Stack,
    /// The register convention. ABI number 1.
    Internal,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub enum SymbolKind {
    Func(Abi),
    /// Data that may change.
    Variable,
    /// Data that never changes and is never nil: descriptors, itabs, func values.
    ReadOnly,
}

/// What the front end made a symbol from. Later stages only carry it along.
#[derive(Clone, Copy)]
pub struct Origin(pub &'static (dyn Any + Send + Sync));

impl PartialEq for Origin {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::addr_eq(self.0, other.0)
    }
}

impl Eq for Origin {}

impl Hash for Origin {
    fn hash<H: Hasher>(&self, state: &mut H) {
        std::ptr::from_ref(self.0).cast::<()>().hash(state);
    }
}

#[derive(PartialEq, Eq, Hash)]
struct SymbolData {
    name: Ustr,
    kind: SymbolKind,
    origin: Option<Origin>,
    content: Option<Box<[u8]>>,
}

/// To the linker, two symbols are one if their names and ABIs agree, even if they differ here in origin.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Symbol(Intern<SymbolData>);

impl Symbol {
    /// A symbol that something else defines, such as a function of the runtime.
    pub fn external(name: &str, kind: SymbolKind) -> Self {
        Self(Intern::new(SymbolData { name: name.into(), kind, origin: None, content: None }))
    }

    /// A Go function that something else defines.
    pub fn func(name: &str) -> Self {
        Self::external(name, SymbolKind::Func(Abi::Internal))
    }

    /// A symbol whose definition the front end can make from `origin`.
    pub fn with_origin(name: &str, kind: SymbolKind, origin: Origin) -> Self {
        Self(Intern::new(SymbolData { name: name.into(), kind, origin: Some(origin), content: None }))
    }

    /// Read-only bytes without pointers, such as a string's or a float's. The name must follow from the
    /// content. Every object that refers to such a symbol defines it, aligned to its size's lowest set bit, up to 16.
    pub fn constant(name: &str, content: &[u8]) -> Self {
        let content = Some(content.into());
        Self(Intern::new(SymbolData { name: name.into(), kind: SymbolKind::ReadOnly, origin: None, content }))
    }

    pub fn name(self) -> &'static str {
        self.0.name.as_str()
    }

    pub fn interned_name(self) -> Ustr {
        self.0.name
    }

    pub fn kind(self) -> SymbolKind {
        self.0.kind
    }

    pub fn origin(self) -> Option<Origin> {
        self.0.origin
    }

    /// The bytes of a [`Symbol::constant`].
    pub fn content(self) -> Option<&'static [u8]> {
        self.0.as_ref().content.as_deref()
    }
}

/// All that the linker tells symbols apart by.
impl fmt::Debug for Symbol {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} ({:?})", self.name(), self.kind())
    }
}

impl fmt::Display for Symbol {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}
