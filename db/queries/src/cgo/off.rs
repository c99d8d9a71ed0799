//! Finds the files that a package goes without because cgo is off, and says so where it matters.

use ingot_toolchain::{Diagnostic, Failure, Place, header};

use crate::index::index;
use crate::inputs::{Db, File, file};
use crate::package::{Package, listed};
use crate::source::is_test_file;
use crate::syntax::{Chunk, grouped_names, heads, outline};

pub fn needed_by(user: &str) -> Failure {
    Failure::setup(format!("{user} needs cgo, which is off: install a C compiler, and set CGO_ENABLED=1"))
}

/// The files that `go` would add to the package on this target if cgo were on.
pub fn files(db: &dyn Db, package: Package) -> Vec<File> {
    let (listed, config) = (listed(db, package), package.config(db));
    let has_tests = package.is_subject(db) && config.subject(db).as_ref().is_some_and(|subject| subject.tests);
    let (target, tags) = (config.setup(db).target, db.world().loader.tags(config.setup(db)));
    let with_cgo = [&tags[..], &["cgo".to_owned()]].concat();
    let is_added = |file: &File| {
        let (name, header) = (file.path(db).file_name().unwrap_or_default(), header::scan(file.text(db)));
        let is_built =
            |tags| header::is_built(&name.to_string_lossy(), &header, target, tags, db.world().loader.newest_version());
        is_built(&with_cgo) && (header.imports.contains(&"C") || !is_built(&tags))
    };
    let ignored = listed.ignored_go_files.iter().filter(|name| has_tests || !is_test_file(name));
    let ignored = ignored.filter(|_| !super::is_on(db, target));
    ignored.map(|name| file(db, &listed.dir.join(name))).filter(is_added).collect()
}

/// Puts the true cause in place of the errors that follow from a missing cgo file.
pub fn explain(db: &dyn Db, package: Package, errors: &mut Vec<Diagnostic>) {
    if !errors.is_empty() && !listed(db, package).standard {
        for file in files(db, package) {
            let (missing, before) = (missing_names(db, package, file), errors.len());
            let is_empty_shell = listed(db, package).go_files.is_empty() || missing.contains(&"main");
            errors.retain(|error| !is_empty_shell && !stands_on(error, &missing));
            if errors.len() < before {
                errors.push(Diagnostic::at(place(db, file), needed_by("this file")));
                return;
            }
        }
    }
}

pub(super) fn place(db: &dyn Db, file: File) -> Place {
    let outline = outline(db, file);
    let import = outline.imports.iter().find(|import| import.path == "C");
    file.place(db, import.map_or(&outline.package_range, |import| &import.path_range).clone())
}

/// What the file declares, and the package lacks.
fn missing_names(db: &dyn Db, package: Package, file: File) -> Vec<&'static str> {
    let index = index(db, package);
    let mut names = Vec::new();
    for &(head, grouped) in &heads(db, file).list {
        let declared = if grouped { grouped_names(db, Chunk::new(db, file, head)) } else { &[head.name][..] };
        let is_there = |name| match head.receiver {
            Some(receiver) => index.methods.get(&receiver).is_some_and(|all| all.iter().any(|it| it.name == name)),
            None => index.scope.contains_key(&name),
        };
        names.extend(declared.iter().filter(|&&name| !is_there(name)).map(|name| name.as_str()));
    }
    names
}

fn stands_on(error: &Diagnostic, names: &[&str]) -> bool {
    let marked = error.place.as_ref().map(|place| String::from_utf8_lossy(&place.text[place.range.clone()]));
    marked.is_some_and(|marked| marked.rsplit('.').next().is_some_and(|name| names.contains(&name)))
}
