//! The checks that need a whole package. They read declarations only through their summaries.

mod cycles;
mod graph;
mod init_order;

use std::ops::Range;
use std::sync::Arc;

use ingot_syntax::{DeclKind, Directive, NodeId, Outline, Ustr, is_exported};
pub use init_order::{Initializer, init_order};
use ustr::{UstrMap, UstrSet};

use crate::*;

pub struct PackageOutline<'a> {
    pub path: Ustr,
    /// In the order given to the compiler.
    pub files: Vec<FileOutline<'a>>,
    /// It has `.s` files, or is one of the standard packages whose functions the runtime supplies.
    pub allows_missing_bodies: bool,
    /// It belongs to the standard library, which may use more directives.
    pub standard: bool,
}

pub struct FileOutline<'a> {
    pub outline: &'a Outline,
    pub scope: Arc<FileScope>,
    /// One for each of the outline's chunks.
    pub decls: &'a [DeclKey],
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct PackageError {
    pub place: Place,
    pub message: String,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Place {
    Node(DeclKey, NodeId),
    /// An index into [`PackageOutline::files`], and offsets in that file.
    File(usize, Range<u32>),
}

/// Directives that only the standard library may use.
const RESERVED_DIRECTIVES: [&str; 5] =
    ["systemstack", "nowritebarrier", "nowritebarrierrec", "yeswritebarrierrec", "uintptrkeepalive"];

fn could_be_flag(word: &str) -> bool {
    word.starts_with(|first: char| first.is_ascii() && !first.is_ascii_alphanumeric() && !"./_".contains(first))
}

/// The errors that no single declaration shows.
pub fn check_package(env: &dyn Env, package: &PackageOutline) -> Vec<PackageError> {
    check_package_with(env, package, &|decl| env.summary(decl))
}

/// As [`check_package`], for a caller that has summaries from elsewhere. Their references need not be filled in.
#[doc(hidden)]
pub fn check_package_with(
    env: &dyn Env,
    package: &PackageOutline,
    summary: &dyn Fn(DeclKey) -> Arc<Summary>,
) -> Vec<PackageError> {
    let decls: Vec<DeclKey> = package.files.iter().flat_map(|file| file.decls).copied().collect();
    let summaries: Vec<(DeclKey, Arc<Summary>)> = decls.iter().map(|&decl| (decl, summary(decl))).collect();
    let mut checker = PackageChecker { env, package, errors: Vec::new() };
    let mut rest = &summaries[..];
    checker.check_names(&decls);
    for (index, file) in package.files.iter().enumerate() {
        checker.check_clause(index, file);
        checker.check_imports(index, file, rest.split_off(..file.decls.len()).unwrap_or_default());
    }
    checker.errors.extend(cycles::declaration_cycles(env, &summaries));
    checker.errors.extend(init_order::initialization_cycles(env, &decls));
    if checker.errors.is_empty() && !summaries.iter().any(|(_, summary)| summary.has_errors) {
        checker.errors.extend(cycles::endless_instantiation(env, &summaries));
        checker.check_late(&summaries);
    }
    checker.errors
}

/// Whether a package's declarations have an instantiation cycle, which [`check_package`] keeps back behind other errors.
#[doc(hidden)]
pub fn instantiates_forever(env: &dyn Env, decls: &[DeclKey]) -> bool {
    let summaries: Vec<_> = decls.iter().map(|&decl| (decl, env.summary(decl))).collect();
    !cycles::endless_instantiation(env, &summaries).is_empty()
}

/// Declarations in source order, each with its summary.
type Summaries = [(DeclKey, Arc<Summary>)];

struct PackageChecker<'a> {
    env: &'a dyn Env,
    package: &'a PackageOutline<'a>,
    errors: Vec<PackageError>,
}

impl PackageChecker<'_> {
    fn error(&mut self, place: Place, message: impl Into<String>) {
        self.errors.push(PackageError { place, message: message.into() });
    }

    fn is_main(&self) -> bool {
        self.package.files.first().is_some_and(|file| file.outline.package == "main")
    }

    /// Where a package-level name is declared.
    fn place_of(&self, decl: DeclKey, name: Ustr) -> Option<Place> {
        let tree = self.env.tree(decl);
        let node = tree.func().map(|func| func.name).or_else(|| Some(tree.declared(name)?.node))?;
        Some(Place::Node(decl, node))
    }

    fn error_at_name(&mut self, decl: DeclKey, name: Ustr, message: String) {
        self.errors.extend(self.place_of(decl, name).map(|place| PackageError { place, message }));
    }

    fn check_names(&mut self, decls: &[DeclKey]) {
        let mut seen = UstrSet::default();
        for &decl in decls.iter().filter(|decl| decl.is_in_scope()) {
            if decl.kind != DeclKind::Func {
                for declared in self.env.tree(decl).declared_names() {
                    let (name, place) = (declared.name, Place::Node(decl, declared.node));
                    if name == "init" || name == "main" && self.is_main() {
                        self.error(place, format!("{name} must be a function"));
                    } else if !seen.insert(name) {
                        self.error(place, format!("{name} is already declared in this package"));
                    }
                }
            } else if !seen.insert(decl.name) {
                self.error_at_name(decl, decl.name, format!("{} is already declared in this package", decl.name));
            } else if decl.name == "main" && self.is_main() {
                let header = self.env.header(HeaderKey { object: decl.into(), part: HeaderPart::Meaning });
                if header != (Header::Func { signature: Type::func(&[], &[], false), type_params: 0 }) {
                    self.error_at_name(
                        decl,
                        decl.name,
                        "main cannot have parameters, type parameters or results".into(),
                    );
                }
            }
        }
    }

    fn check_clause(&mut self, index: usize, file: &FileOutline) {
        let (name, first) = (file.outline.package, self.package.files[0].outline.package);
        let place = Place::File(index, file.outline.package_range.clone());
        let newest = self.env.newest_version();
        if name == "_" {
            self.error(place, "a package cannot be called _");
        } else if name != first && !name.is_empty() && !first.is_empty() {
            self.error(place, format!("this file is in package {name}, but the first is in package {first}"));
        } else if file.scope.version > newest {
            self.error(place, format!("this file needs go1.{}, and Go is go1.{newest}", file.scope.version));
        }
    }

    fn check_imports(&mut self, index: usize, file: &FileOutline, summaries: &Summaries) {
        let mut used = vec![false; file.scope.imports.len()];
        for (_, summary) in summaries {
            match &summary.used_imports {
                Some(imports) => imports.iter().for_each(|&import| used[import as usize] = true),
                None => used.fill(true),
            }
        }
        let mut seen = UstrMap::default();
        for ((spec, import), used) in file.outline.imports.iter().zip(&file.scope.imports).zip(used) {
            let (name, place) = (import.name, Place::File(index, spec.range.clone()));
            let key = if name == "." { spec.path } else { name };
            if spec.path == ingot_abi::cgo::IMPORT {
                // A file may import it only for the sake of its C, and once for each piece of that.
                if spec.name.is_some() {
                    self.error(place, "the import of \"C\" cannot have a name");
                }
                continue;
            } else if name == "_" {
                continue;
            } else if name == "init" {
                self.error(place, "a package cannot be imported as init");
                continue;
            } else if seen.insert(key, name) == Some(name) {
                self.error(place, format!("{key} is already imported in this file"));
                continue;
            } else if !used && import.package.is_some() {
                self.error(place, format!("{:?} is imported and not used", spec.path.as_str()));
            }
            match import.package.filter(|_| name == ".") {
                Some(imported) => self.check_dot_import(imported),
                None => self.forbid_declaration(name, spec.path),
            }
        }
    }

    fn forbid_declaration(&mut self, name: Ustr, import_path: Ustr) {
        if let Some(decl) = self.env.lookup(self.package.path, name) {
            self.error_at_name(decl, name, format!("{name} is already declared by the import of {import_path}"));
        }
    }

    fn check_dot_import(&mut self, imported: Ustr) {
        for &decl in self.package.files.iter().flat_map(|file| file.decls).filter(|decl| decl.is_in_scope()) {
            let tree = self.env.tree(decl);
            let grouped = tree.declared_names().iter().map(|declared| declared.name);
            for name in grouped.chain(tree.func().map(|_| decl.name)).filter(|name| is_exported(name)) {
                if imported != "unsafe" && self.env.lookup(imported, name).is_some() {
                    self.forbid_declaration(name, imported);
                }
            }
        }
    }

    fn check_directive(&mut self, index: usize, file: &FileOutline, directive: &Directive) {
        let verb = if directive.is_linkname() { "linkname" } else { directive.verb.as_str() };
        let message = match (verb, &directive.arguments.split_whitespace().collect::<Vec<_>>()[..]) {
            ("linkname", [local] | [local, _]) => {
                let kind = self.env.lookup(self.package.path, (*local).into()).map(|decl| decl.kind);
                if !file.outline.imports.iter().any(|import| import.path == "unsafe") {
                    "//go:linkname needs the file to import \"unsafe\"".into()
                } else if !matches!(kind, Some(DeclKind::Func | DeclKind::Var)) && file.scope.version >= 18 {
                    format!("//go:linkname needs a function or variable of this package, and {local} is none")
                } else {
                    return;
                }
            }
            ("linkname", _) => "//go:linkname takes a local name and perhaps a symbol".into(),
            _ if self.package.standard => return,
            _ if RESERVED_DIRECTIVES.contains(&verb) => format!("//go:{verb} is only for the standard library"),
            ("cgo_import_dynamic", [_, _, library, ..]) if could_be_flag(library.trim_matches('"')) => {
                format!("invalid library name {library} in //go:{verb}")
            }
            ("cgo_import_dynamic", _) => return,
            _ if verb.starts_with("cgo_") => format!("//go:{verb} is only for code that cgo generates"),
            _ => return,
        };
        self.error(Place::File(index, directive.range.clone()), message);
    }

    /// What gc finds only after its type checker has passed the package.
    fn check_late(&mut self, summaries: &Summaries) {
        for (index, file) in self.package.files.iter().enumerate() {
            file.outline.directives.iter().for_each(|directive| self.check_directive(index, file, directive));
        }
        for (decl, summary) in summaries {
            for (node, message) in &summary.late_errors {
                self.error(Place::Node(*decl, *node), message);
            }
        }
        if self.package.allows_missing_bodies {
            return;
        }
        let linknames = self.package.files.iter().flat_map(|file| file.outline.linknames());
        let linked: UstrSet = linknames.map(|(local, _)| local.into()).collect();
        for (decl, summary) in summaries {
            if let Some(name) =
                summary.missing_body.filter(|_| decl.kind != DeclKind::Func || !linked.contains(&decl.name))
            {
                self.error(Place::Node(*decl, name), "the function needs a body");
            }
        }
    }
}
