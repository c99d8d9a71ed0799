//! Checks `//go:debug` lines. `go list` passes over a wrong one, and the program would run without its setting.

use ingot_toolchain::{Diagnostic, Failure};
use rustc_hash::FxHashSet;

use crate::inputs::Db;
use crate::package::{Package, files};
use crate::source::is_test_file;
use crate::syntax::outline;

pub fn errors(db: &dyn Db, package: Package) -> Vec<Diagnostic> {
    let (mut errors, mut seen) = (Vec::new(), FxHashSet::default());
    for &file in files(db, package).iter().filter(|file| !is_test_file(file.path(db))) {
        let outline = outline(db, file);
        let above_clause = outline.directives.iter().filter(|it| it.range.start < outline.package_range.start);
        for directive in above_clause.filter(|directive| directive.verb == "debug") {
            let fault = match directive.arguments.trim().split_once('=') {
                Some((name, _)) if !seen.insert(name) => Some(format!("an earlier line has already set {name}")),
                Some((name, value)) => fault(db, name, value),
                None => Some("it needs the form `name=value`".into()),
            };
            let place = || file.place(db, directive.range.clone());
            errors.extend(fault.map(|it| Diagnostic::at(place(), Failure::code(format!("invalid //go:debug: {it}")))));
        }
    }
    errors
}

fn fault(db: &dyn Db, name: &str, value: &str) -> Option<String> {
    if [name, value].iter().any(|part| part.contains([' ', '\t', ','])) {
        return Some("it takes one setting, without spaces or commas".into());
    }
    if name == "default" {
        let minor = value.strip_prefix("go1.").and_then(|rest| rest.split(['.', 'r', 'b']).next()?.parse::<u32>().ok());
        let newest = db.world().loader.newest_version();
        let is_valid = value == "go1" || minor.is_some_and(|minor| minor <= newest);
        return (!is_valid).then(|| format!("`default` takes a release up to go1.{newest}, not `{value}`"));
    }
    // The installed Go's own list, which patch releases add to. A setting that is gone has no package there.
    let go = db.world().loader.toolchain().ok()??;
    let table = std::fs::read_to_string(go.root().join("src/internal/godebugs/table.go")).ok()?;
    (!table.contains(&format!("{{Name: \"{name}\", Package:"))).then(|| format!("Go has no setting called `{name}`"))
}
