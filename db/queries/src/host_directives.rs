//! What a package's `//go:cgo_` lines tell the linker.

use crate::inputs::{Db, File};
use crate::package::{Package, files};
use crate::syntax::outline;

#[derive(Clone, PartialEq, Eq, Hash)]
pub enum HostDirective {
    /// An object that is linked in defines this symbol.
    ImportStatic(String),
    /// The name in Go; that in the library, perhaps with `#version`; and the library. Either name may be `_`.
    ImportDynamic([String; 3]),
    /// C may refer to this function.
    Export(String),
}

#[salsa::tracked(returns(deref))]
fn in_file(db: &dyn Db, file: File) -> Vec<HostDirective> {
    if memchr::memmem::find(file.text(db), b"//go:cgo_").is_none() {
        return Vec::new();
    }
    let read = |directive: &ingot_syntax::Directive| {
        let words: Vec<&str> = directive.arguments.split_whitespace().map(|word| word.trim_matches('"')).collect();
        let (&local, rest) = words.split_first()?;
        match directive.verb.as_str() {
            "cgo_import_static" => Some(HostDirective::ImportStatic(local.into())),
            "cgo_export_static" => Some(HostDirective::Export(local.into())),
            "cgo_import_dynamic" => {
                let (remote, library) = (rest.first().unwrap_or(&local), rest.get(1).unwrap_or(&""));
                Some(HostDirective::ImportDynamic([local, remote, library].map(str::to_owned)))
            }
            _ => None,
        }
    };
    outline(db, file).directives.iter().filter_map(read).collect()
}

#[salsa::tracked(returns(deref))]
pub fn host_directives<'db>(db: &'db dyn Db, package: Package<'db>) -> Vec<HostDirective> {
    files(db, package).iter().flat_map(|&file| in_file(db, file)).cloned().collect()
}
