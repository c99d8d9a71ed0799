//! Gathers the errors that need no code generation, and gives them places.

use std::ops::Range;
use std::path::{Path, PathBuf};

use ingot_syntax::SyntaxError;
use ingot_toolchain::{Blame, Diagnostic, Failure, ListError, sort_diagnostics};
use ingot_types::PackageError;
use rustc_hash::FxHashSet;

use crate::assembly::survey_assembly;
use crate::imports::{import_order, imports, refuse_cycle, resolve_import};
use crate::index::index;
use crate::inputs::{self, Db, File, file};
use crate::package::{Package, embedded, files, listed};
use crate::package_check::check_package;
use crate::pipeline::stop::Stop;
use crate::syntax::{outline, parse, tree};
use crate::types::chunk;
use crate::unit::Unit;
use crate::view::{Decl, View};
use crate::{cgo, godebug};

/// The errors of the units' own packages, in source order. If they have none but use something that has, those.
pub fn check_units(db: &dyn Db, units: &[Unit]) -> Vec<Diagnostic> {
    let mut seen = FxHashSet::default();
    let packages: Vec<Package> =
        units.iter().flat_map(|unit| unit.packages(db)).filter(|&it| seen.insert(it)).collect();
    let (mut found, is_tainted) = check_packages(db, &packages);
    if found.is_empty() && is_tainted {
        let edited = |package: Package| {
            let paths = imports(db, package).iter().copied();
            paths.filter(|&path| !listed(db, package.sibling(db, path)).standard).collect()
        };
        found = check_packages(db, &import_order(db, &packages, edited)).0;
    }
    sort_diagnostics(&mut found);
    found
}

/// Their errors, and whether any declaration uses something that has errors.
fn check_packages(db: &dyn Db, packages: &[Package]) -> (Vec<Diagnostic>, bool) {
    let keys = db.map(packages, |db, &package| index(db, package).decls.clone());
    let decls =
        packages.iter().zip(keys).flat_map(|(it, keys)| keys.into_iter().map(|key| Decl::new(db, it.config(db), key)));
    let tainted = db.map(&decls.collect::<Vec<_>>(), |db, &decl| decl.checked(db).as_ref().is_ok_and(|it| it.tainted));
    (db.map(packages, |db, &package| package_errors(db, package)).concat(), tainted.contains(&true))
}

/// The errors in one open file. A syntax error in one declaration does not hide the type errors of others.
pub fn check_file(db: &dyn Db, unit: &Unit, path: &Path) -> Vec<Diagnostic> {
    let Some((package, number)) = unit.find_file(db, path) else { return Vec::new() };
    let mut report = Report::new(db, package);
    report.file(number);
    report.decls(number);
    report.surroundings();
    report.package();
    let mut found = [report.syntax, report.others].concat();
    found.retain(|diagnostic| diagnostic.place.as_ref().is_none_or(|place| place.path == path));
    sort_diagnostics(&mut found);
    found
}

impl Unit {
    /// The package that has the file, and the file's number in it.
    #[doc(hidden)]
    pub fn find_file<'db>(&self, db: &'db dyn Db, path: &Path) -> Option<(Package<'db>, usize)> {
        let search = |package| Some((package, files(db, package).iter().position(|file| file.path(db) == path)?));
        self.packages(db).into_iter().find_map(search)
    }
}

/// As gc does, it gives only the syntax errors of a package whose grammar is broken.
pub fn package_errors(db: &dyn Db, package: Package) -> Vec<Diagnostic> {
    let mut report = Report::new(db, package);
    for number in 0..files(db, package).len() {
        report.file(number);
        report.decls(number);
    }
    if !report.is_broken {
        report.surroundings();
        report.package();
        report.syntax.append(&mut report.others);
    }
    let mut errors = loading_error(db, package, !report.syntax.is_empty()).map_or(report.syntax, |error| vec![error]);
    cgo::off::explain(db, package, &mut errors);
    sort_diagnostics(&mut errors);
    errors
}

/// Whether it has errors that lie outside its declarations, and that no check of types would be needed to find.
pub fn has_outer_errors(db: &dyn Db, package: Package) -> bool {
    let mut report = Report::new(db, package);
    for number in 0..files(db, package).len() {
        report.file(number);
    }
    report.surroundings();
    !report.syntax.is_empty() || !report.others.is_empty() || loading_error(db, package, false).is_some()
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
        let left_out = file(db, &listed.dir.join(&name));
        let start = memchr::memmem::find(left_out.text(db), b"//go:build").unwrap_or_default() as u32;
        let message = err.strip_prefix(&format!("{}: ", name.display())).unwrap_or(err);
        return Some(Diagnostic::at(left_out.place(db, start..start), Failure::code(message)));
    }
    // An editor may have mended a file since `go` read it.
    if has_own_errors || listed.invalid_go_files.iter().any(|name| db.world().is_open(&listed.dir.join(name))) {
        return None;
    }
    Some(Failure::code(format!("{}: {}", if pos.is_empty() { &listed.import_path } else { pos }, err.trim())).into())
}

pub fn decl_errors(db: &dyn Db, decl: Decl) -> Vec<Diagnostic> {
    let mut report = Report::new(db, decl.package(db));
    report.decl(decl);
    [report.syntax, report.others].concat()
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
        self.others.push(Diagnostic::at(file.place(self.db, range), failure));
    }

    fn add_syntax(&mut self, file: File, range: Range<u32>, error: &SyntaxError) {
        self.syntax.push(Diagnostic::at(file.place(self.db, range), Failure::code(&error.message)));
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
        // What keeps cgo from a package is reported once.
        let is_cgos = |path: ustr::Ustr| path == ingot_abi::cgo::IMPORT && listed(db, package).cgo.is_some();
        for import in outline(db, file).imports.iter().filter(|import| !is_cgos(import.path)) {
            let resolved = resolve_import(db, package, import.path).clone();
            if let Err(failure) = resolved.and_then(|(path, _)| refuse_cycle(db, package, path)) {
                self.add(file, import.path_range.clone(), failure);
            }
        }
    }

    fn decls(&mut self, number: usize) {
        let Self { db, package, .. } = *self;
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
        let own_params = parsed.tree.func().filter(|func| func.receiver.is_some()).map(|func| func.type_params);
        if let Some(&first) = own_params.and_then(|params| parsed.tree[params].first())
            && db.world().loader.newest_version() < 27
        {
            // To that release it is a syntax error, which stands beside the others.
            let message = "a method with type parameters needs Go 1.27 or later".into();
            return self.add_syntax(
                file,
                chunk.node_range(db, first),
                &SyntaxError { range: 0..0, message, fatal: true },
            );
        }
        for embed in &parsed.tree.embeds {
            let package = self.package;
            let read =
                |name: &String| inputs::file(db, &listed(db, package).dir.join(name)).content(db).clone().map(drop);
            let resolve = |pattern: &String| embedded(db, package, pattern.into()).clone()?.iter().try_for_each(read);
            if let Err(failure) = embed.patterns.iter().try_for_each(resolve) {
                self.add(file, chunk.node_range(db, embed.comment), failure);
            }
        }
        match decl.checked(db) {
            Ok(checked) => {
                for error in &checked.diagnostics {
                    let message = error.message.replace(ingot_abi::cgo::DECLARED_TYPE, "C.");
                    self.add(file, chunk.in_file(db, error.range(&parsed.source_map)), Failure::code(message));
                }
            }
            Err(failure) => self.add(file, chunk.in_file(db, 0..0), failure.clone()),
        }
    }

    fn surroundings(&mut self) {
        let Self { db, package, .. } = *self;
        if let Some(error) = listed(db, package).error.as_ref().filter(|_| files(db, package).is_empty()) {
            self.others.push(Failure::code(error.err.trim()).into());
        }
        if listed(db, package).cgo.is_some() {
            self.others.extend_from_slice(cgo::errors(db, package));
        }
        if !listed(db, package).standard {
            self.others.extend_from_slice(&survey_assembly(db, package).errors);
            self.others.extend(godebug::errors(db, package));
        }
    }

    fn package(&mut self) {
        let Self { db, package, .. } = *self;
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

/// Why the item called `name` in `decl` has no definition. Never empty.
pub fn explain_stop(db: &dyn Db, decl: Decl, name: &str, stop: &Stop) -> Vec<Diagnostic> {
    let failure = match stop {
        Stop::Failed(Failure { blame, message }) => Failure { blame: *blame, message: format!("{name}: {message}") },
        Stop::Invalid(key) => match decl_errors(db, View::new(db, decl.config(db)).decl(*key)) {
            none if none.is_empty() => Failure::code(format!("{name} {SPOILED}")),
            errors => return errors,
        },
    };
    let place = chunk(db, decl).map(|chunk| {
        let range =
            tree(db, chunk).func().map_or_else(|| chunk.in_file(db, 0..0), |func| chunk.node_range(db, func.name));
        chunk.file(db).place(db, range)
    });
    vec![Diagnostic { place, ..failure.into() }]
}

const SPOILED: &str = "uses something that has errors";

/// Adds the unit's errors to the reasons why functions have no code, and drops the reasons that only echo them.
pub fn with_causes(db: &dyn Db, unit: &Unit, mut stops: Vec<Diagnostic>) -> Vec<Diagnostic> {
    let mut errors = check_units(db, std::slice::from_ref(unit));
    // Wrong code can trip a later stage, which is no reason to blame ingot before it is mended.
    stops.retain(|stop| errors.is_empty() || stop.blame == Blame::Code && !stop.message.ends_with(SPOILED));
    errors.append(&mut stops);
    sort_diagnostics(&mut errors);
    errors
}
