//! Gathers the errors that need no code generation, and gives them places.

use std::ops::Range;
use std::path::{Path, PathBuf};

use ingot_syntax::{DeclKind, SyntaxError};
use ingot_types::{DeclKey, FileOutline, PackageError, PackageOutline};
use rustc_hash::FxHashSet;
use ustr::Ustr;

use crate::build::import_order;
use crate::database::File;
use crate::diagnostic::{self, Diagnostic, Place};
use crate::embed::embedded;
use crate::fault::contain;
use crate::instances::is_generic;
use crate::load::ListError;
use crate::package::{Package, file_scope, files, imports, index, listed, resolve_import};
use crate::program::assembly;
use crate::syntax::{outline, parse};
use crate::types::{Decl, View, check, chunk};
use crate::{Database, Db, Failure, Result, Unit, cgo, godebug};

impl Database {
    /// The errors of the units' own packages, in source order. If they have none but use something that has, those.
    pub fn check(&self, units: &[Unit]) -> Vec<Diagnostic> {
        let mut seen = FxHashSet::default();
        let packages: Vec<Package> =
            units.iter().flat_map(|unit| unit.packages(self)).filter(|&it| seen.insert(it)).collect();
        let (mut found, is_tainted) = self.check_packages(&packages);
        if found.is_empty() && is_tainted {
            let edited = |package: Package| {
                let paths = imports(self, package).iter().copied();
                paths.filter(|&path| !listed(self, package.sibling(self, path)).standard).collect()
            };
            found = self.check_packages(&import_order(self, &packages, edited)).0;
        }
        diagnostic::sort(&mut found);
        found
    }

    /// Their errors, and whether any declaration uses something that has errors.
    fn check_packages(&self, packages: &[Package]) -> (Vec<Diagnostic>, bool) {
        let keys = self.map(packages, |db, &package| index(db, package).decls.clone());
        let decls = packages
            .iter()
            .zip(keys)
            .flat_map(|(it, keys)| keys.into_iter().map(|key| Decl::new(self, it.config(self), key)));
        let tainted =
            self.map(&decls.collect::<Vec<_>>(), |db, &decl| check(db, decl).as_ref().is_ok_and(|it| it.tainted));
        (self.map(packages, |db, &package| package_errors(db, package)).concat(), tainted.contains(&true))
    }

    /// The errors in one open file. A syntax error in one declaration does not hide the type errors of others.
    pub fn check_file(&self, unit: &Unit, path: &Path) -> Vec<Diagnostic> {
        let Some((package, number)) = unit.find_file(self, path) else { return Vec::new() };
        let mut report = Report::new(self, package);
        report.file(number);
        report.package();
        let mut found = [report.syntax, report.others].concat();
        found.retain(|diagnostic| diagnostic.place.as_ref().is_none_or(|place| place.path == path));
        diagnostic::sort(&mut found);
        found
    }
}

impl Unit {
    /// The package that has the file, and the file's number in it.
    pub(crate) fn find_file<'db>(&self, db: &'db dyn Db, path: &Path) -> Option<(Package<'db>, usize)> {
        let search = |package| Some((package, files(db, package).iter().position(|file| file.path(db) == path)?));
        self.packages(db).into_iter().find_map(search)
    }
}

/// As gc does, it gives only the syntax errors of a package whose grammar is broken.
pub(crate) fn package_errors(db: &dyn Db, package: Package) -> Vec<Diagnostic> {
    let mut report = Report::new(db, package);
    for number in 0..files(db, package).len() {
        report.file(number);
    }
    if !report.is_broken {
        report.package();
        report.syntax.append(&mut report.others);
    }
    let mut errors = loading_error(db, package, !report.syntax.is_empty()).map_or(report.syntax, |error| vec![error]);
    cgo::explain(db, package, &mut errors);
    diagnostic::sort(&mut errors);
    errors
}

/// What `go list` finds wrong with the package, unless the compiler's own errors say it better.
fn loading_error(db: &dyn Db, package: Package, has_own_errors: bool) -> Option<Diagnostic> {
    let listed = listed(db, package);
    let ListError { pos, err } = listed.error.as_ref()?;
    let members = [&listed.go_files, &listed.test_go_files, &listed.x_test_go_files, &listed.ignored_go_files];
    // When `go` answers from its index, only the message names the file.
    let named =
        err.split_once(": ").map(|(name, _)| PathBuf::from(name)).filter(|name| listed.dir.join(name).is_file());
    if let Some(name) = named.filter(|name| members.iter().all(|files| !files.contains(name))) {
        // `go` has left the file out, and any other error may follow from that.
        let left_out = crate::database::file(db, &listed.dir.join(&name));
        let start = memchr::memmem::find(left_out.text(db), b"//go:build").unwrap_or_default() as u32;
        let message = err.strip_prefix(&format!("{}: ", name.display())).unwrap_or(err);
        return Some(Diagnostic::at(Place::new(db, left_out, start..start), Failure::code(message)));
    }
    // An editor may have mended a file since `go` read it.
    if has_own_errors || listed.invalid_go_files.iter().any(|name| db.world().is_open(&listed.dir.join(name))) {
        return None;
    }
    Some(Failure::code(format!("{}: {}", if pos.is_empty() { &listed.import_path } else { pos }, err.trim())).into())
}

pub(crate) fn decl_errors(db: &dyn Db, decl: Decl) -> Vec<Diagnostic> {
    let mut report = Report::new(db, decl.package(db));
    report.decl(decl);
    [report.syntax, report.others].concat()
}

/// Whether `decl` is generic and its package may have an instantiation cycle, whose instances would never end.
pub(crate) fn may_instantiate_forever(view: View, decl: DeclKey) -> bool {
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
}

struct Report<'db> {
    db: &'db dyn Db,
    package: Package<'db>,
    syntax: Vec<Diagnostic>,
    others: Vec<Diagnostic>,
    is_broken: bool,
}

impl<'db> Report<'db> {
    fn new(db: &'db dyn Db, package: Package<'db>) -> Self {
        Self { db, package, syntax: Vec::new(), others: Vec::new(), is_broken: false }
    }

    fn add(&mut self, file: File, range: Range<u32>, failure: Failure) {
        self.others.push(Diagnostic::at(Place::new(self.db, file, range), failure));
    }

    fn add_syntax(&mut self, file: File, range: Range<u32>, error: &SyntaxError) {
        self.syntax.push(Diagnostic::at(Place::new(self.db, file, range), Failure::code(&error.message)));
        self.is_broken |= error.fatal;
    }

    fn file(&mut self, number: usize) {
        let Self { db, package, .. } = *self;
        let file = files(db, package)[number];
        if let Err(failure) = file.content(db) {
            self.is_broken = true;
            return self.syntax.push(failure.clone().into());
        }
        for error in &outline(db, file).errors {
            self.add_syntax(file, error.range.clone(), error);
        }
        for import in &outline(db, file).imports {
            let resolved = resolve_import(db, package, import.path).clone();
            if let Err(failure) = resolved.and_then(|(path, _)| refuse_cycle(db, package, path)) {
                self.add(file, import.path_range.clone(), failure);
            }
        }
        for &key in index(db, package).in_file(number) {
            self.decl(Decl::new(db, package.config(db), key));
        }
    }

    fn decl(&mut self, decl: Decl<'db>) {
        let db = self.db;
        let Some(chunk) = chunk(db, decl) else { return };
        let (file, parsed) = (chunk.file(db), parse(db, chunk));
        for error in &parsed.errors {
            self.add_syntax(file, chunk.in_file(db, error.range.clone()), error);
        }
        if parsed.errors.iter().any(|error| error.fatal) {
            return;
        }
        for embed in &parsed.tree.embeds {
            let package = self.package;
            let read = |name: &String| {
                crate::database::file(db, &listed(db, package).dir.join(name)).content(db).clone().map(drop)
            };
            let resolve = |pattern: &String| embedded(db, package, pattern.into()).clone()?.iter().try_for_each(read);
            if let Err(failure) = embed.patterns.iter().try_for_each(resolve) {
                self.add(file, chunk.node_range(db, embed.comment), failure);
            }
        }
        match check(db, decl) {
            Ok(checked) => {
                for error in &checked.diagnostics {
                    self.add(file, chunk.in_file(db, error.range(&parsed.source_map)), Failure::code(&error.message));
                }
            }
            Err(failure) => self.add(file, chunk.in_file(db, 0..0), failure.clone()),
        }
    }

    fn package(&mut self) {
        let Self { db, package, .. } = *self;
        if let Some(error) = listed(db, package).error.as_ref().filter(|_| files(db, package).is_empty()) {
            self.others.push(Failure::code(error.err.trim()).into());
        }
        if !listed(db, package).standard {
            self.others.extend(assembly(db, package).as_ref().err().map(|failure| failure.clone().into()));
            self.others.extend(godebug::errors(db, package));
        }
        let errors = match check_package(db, package) {
            Ok(errors) => errors,
            Err(failure) => return self.others.push(failure.clone().into()),
        };
        for PackageError { place, message } in errors {
            match place {
                ingot_types::Place::File(number, range) => {
                    self.add(files(db, package)[*number], range.clone(), Failure::code(message))
                }
                ingot_types::Place::Node(key, node) => {
                    if let Some(chunk) = chunk(db, Decl::new(db, package.config(db), *key)) {
                        self.add(chunk.file(db), chunk.node_range(db, *node), Failure::code(message));
                    }
                }
            }
        }
    }
}

#[salsa::tracked]
fn check_package<'db>(db: &'db dyn Db, package: Package<'db>) -> Result<Vec<PackageError>> {
    let (listed, index) = (listed(db, package), index(db, package));
    let describe = |(number, &file): (usize, &File)| FileOutline {
        outline: outline(db, file),
        scope: file_scope(db, package, file).clone(),
        decls: index.in_file(number),
    };
    let outline = PackageOutline {
        path: package.path(db),
        files: files(db, package).iter().enumerate().map(describe).collect(),
        allows_missing_bodies: listed.standard || !listed.s_files.is_empty() || !listed.syso_files.is_empty(),
        standard: listed.standard,
    };
    contain(db, "the type checker", || ingot_types::check_package(&View::new(db, package.config(db)), &outline))
}

/// An error if `imported` leads back to `package`.
fn refuse_cycle(db: &dyn Db, package: Package, imported: Ustr) -> Result<()> {
    let is_standard = listed(db, package).standard;
    let mut seen = FxHashSet::default();
    let mut trail: Vec<Ustr> = vec![package.path(db)];
    let mut pending = vec![(imported, 1)];
    while let Some((path, depth)) = pending.pop() {
        trail.truncate(depth);
        trail.push(path);
        if path == trail[0] {
            let names: Vec<&str> = trail.iter().map(Ustr::as_str).collect();
            return Err(Failure::code(format!("import cycle: {}", names.join(" imports "))));
        }
        let next = package.sibling(db, path);
        // The standard library imports nothing else.
        if seen.insert(path) && (is_standard || !listed(db, next).standard) {
            pending.extend(imports(db, next).iter().map(|&path| (path, depth + 1)));
        }
    }
    Ok(())
}
