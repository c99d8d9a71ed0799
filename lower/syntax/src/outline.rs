//! Cuts a file into its header and declarations, so that an edit reaches only the one it touched.
//!
//! This runs on every keystroke, so it looks at brackets, strings and comments and makes no tokens.

use std::ops::Range;

use crate::{LineDirective, SyntaxError, Ustr};

/// All offsets count from the start of the file.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Outline {
    /// Empty if the package clause is broken.
    pub package: Ustr,
    pub package_range: Range<u32>,
    pub imports: Vec<ImportSpec>,
    pub chunks: Vec<Chunk>,
    /// Every `//go:` comment that has a line to itself, such as `linkname`, `debug` and `cgo_import_dynamic`.
    pub directives: Vec<Directive>,
    pub line_directives: Vec<LineDirective>,
    /// The `N` of the least `go1.N` that the file's `//go:build` line implies.
    pub build_version: Option<u32>,
    /// Errors outside chunks, and bytes that no Go file may hold.
    pub errors: Vec<SyntaxError>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ImportSpec {
    /// A name, `.` or `_`.
    pub name: Option<Ustr>,
    pub path: Ustr,
    pub range: Range<u32>,
    pub path_range: Range<u32>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum DeclKind {
    Const,
    Var,
    Type,
    Func,
    Method,
    /// Text that starts no declaration. Parsing it gives the error.
    Bad,
}

/// One top-level declaration, with the directives before it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Chunk {
    pub kind: DeclKind,
    /// The name of a method's receiver type as written, without `*` or type parameters. It may be an alias.
    pub receiver: Option<Ustr>,
    /// The first name declared, or `_` if there is none.
    pub name: Ustr,
    /// It may declare more names: see [`Tree::declared_names`](crate::Tree::declared_names).
    pub grouped: bool,
    pub range: Range<u32>,
}

/// `//go:verb arguments`
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Directive {
    pub verb: String,
    pub arguments: String,
    pub range: Range<u32>,
}

impl Outline {
    /// Each `//go:linkname local [target]`.
    pub fn linknames(&self) -> impl Iterator<Item = (&str, Option<&str>)> {
        self.directives.iter().filter(|directive| directive.verb == "linkname").filter_map(|directive| {
            let mut words = directive.arguments.split_whitespace();
            Some((words.next()?, words.next()))
        })
    }
}

/// Finds the header and the declarations of a file.
pub fn outline(_text: &[u8]) -> Outline {
    todo!()
}
