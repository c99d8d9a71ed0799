//! The checks that need a whole package.

use ingot_syntax::DeclKind;
use ingot_toolchain::Result;
use ingot_types::{DeclKey, Env, FileOutline, PackageError, PackageOutline, Summary};

use crate::fault::contain;
use crate::imports::file_scope;
use crate::index::index;
use crate::inputs::{Db, File};
use crate::package::{Package, files, listed};
use crate::syntax::outline;
use crate::types::is_generic;
use crate::view::View;

#[salsa::tracked]
pub fn check_package<'db>(db: &'db dyn Db, package: Package<'db>) -> Result<Vec<PackageError>> {
    check_package_given(View::new(db, package.config(db)), package, &|_| None)
}

/// `imports` gives those that a declaration uses, if its summary is known to say nothing else. Then it is not checked.
pub fn check_package_given<'a>(
    view: View,
    package: Package,
    imports: &dyn Fn(DeclKey) -> Option<&'a [u32]>,
) -> Result<Vec<PackageError>> {
    let db = view.db;
    let (listed, index) = (listed(db, package), index(db, package));
    let describe = |(number, &file): (usize, &File)| FileOutline {
        outline: outline(db, file),
        scope: file_scope(db, package, file).clone(),
        decls: index.in_file(number),
    };
    let outline = PackageOutline {
        path: package.path(db),
        files: files(db, package).iter().enumerate().map(describe).collect(),
        allows_missing_bodies: listed.standard
            || !listed.s_files.is_empty()
            || !listed.syso_files.is_empty()
            || listed.cgo.is_some(),
        standard: listed.standard,
    };
    let summary = |decl| imports(decl).map_or_else(|| view.summary(decl), |used| Summary::of_imports(used).into());
    let mut errors = contain(db, "the type checker", || ingot_types::check_package_with(&view, &outline, &summary))?;
    // Only the file that cgo adds may have its directives.
    let generated = crate::cgo::declarations(db, package);
    errors
        .retain(|it| !matches!(it.place, ingot_types::Place::File(at, _) if Some(files(db, package)[at]) == generated));
    Ok(errors)
}

/// Whether `decl` is generic and its package may have an instantiation cycle, whose instances would never end.
pub fn may_instantiate_forever(view: View, decl: DeclKey) -> bool {
    let package = view.package_at(decl.package);
    !is_standard(view.db, package) && is_generic(view, decl) && has_faulty_generics(view.db, package)
}

#[salsa::tracked(returns(copy))]
fn is_standard<'db>(db: &'db dyn Db, package: Package<'db>) -> bool {
    listed(db, package).standard
}

/// Only the whole package shows such a cycle, so any of its errors that stands in generic code or a type counts.
#[salsa::tracked(returns(copy))]
fn has_faulty_generics<'db>(db: &'db dyn Db, package: Package<'db>) -> bool {
    let is_suspect = |error: &PackageError| match error.place {
        ingot_types::Place::Node(key, _) => {
            key.kind == DeclKind::Type || is_generic(View::new(db, package.config(db)), key)
        }
        ingot_types::Place::File(..) => false,
    };
    check_package(db, package).as_ref().map_or(true, |errors| errors.iter().any(is_suspect))
        || ingot_types::instantiates_forever(&View::new(db, package.config(db)), &index(db, package).decls)
}
