//! Finds the functions that a name, a file or a line stands for, and lists ingot's code for them.

use std::path::Path;

use ingot_lower::declaration_of;
use ingot_queries::errors::{check_units, decl_errors, explain_stop, with_causes};
use ingot_queries::fault::contain;
use ingot_queries::index::index;
use ingot_queries::inputs::{Db, file};
use ingot_queries::package::files;
use ingot_queries::pipeline::stop::Stop;
use ingot_queries::places::physical_lines;
use ingot_queries::source::is_test_file;
use ingot_queries::syntax::{chunks_on, lines, outline};
use ingot_queries::types::{chunk, is_generic};
use ingot_queries::unit::Unit;
use ingot_queries::view::{Decl, View};
use ingot_queries::workspace::neighbours;
use ingot_ssa::Symbol;
use ingot_syntax::DeclKind;
use ingot_targets::Code;
use ingot_toolchain::{Diagnostic, Result};
use ingot_types::DeclKey;

use crate::explain::{origins, used, with_reasons};
use crate::instances::instances;
use crate::listing::{Body, Compiler, Instruction, Listing, without_arguments};

/// How much a listing says. Each level adds to the one before, and costs more.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Detail {
    Instructions,
    Origins,
    Reasons,
}

/// A function that is lowered as one piece with its closures.
pub(crate) struct Root<'db> {
    pub decl: Decl<'db>,
    pub name: String,
    /// An error if the declaration is too broken to have a symbol.
    pub symbol: Result<Symbol, Stop>,
    /// The one closure that is asked for, if not all are.
    only: Option<String>,
}

impl Root<'_> {
    pub(crate) fn wants(&self, function: Symbol) -> bool {
        self.only.as_ref().is_none_or(|name| name == function.name())
    }
}

/// A declaration's own function, its initializers, or the instances that the unit, the `others` and their tests make.
pub(crate) fn roots<'db>(db: &'db dyn Db, unit: &Unit, others: &[Unit], decl: Decl<'db>) -> Vec<Root<'db>> {
    let (config, key) = (decl.config(db), decl.key(db));
    let mut symbols = match key.kind {
        DeclKind::Const | DeclKind::Type | DeclKind::Bad => return Vec::new(),
        _ if is_generic(View::new(db, config), key) => Ok(instances(db, unit, others, key)),
        _ => View::new(db, config)
            .declared_symbols(key)
            .clone()
            .map(|own| own.into_iter().map(|symbol| (config, symbol)).collect()),
    };
    if let Ok(symbols) = &mut symbols {
        symbols.retain(|&(_, symbol)| declaration_of(symbol) == Some(key));
        symbols.sort_by_key(|(_, symbol)| symbol.name());
        symbols.dedup();
    }
    let sound = |(config, symbol): (_, Symbol)| Root {
        decl: Decl::new(db, config, key),
        name: symbol.name().into(),
        symbol: Ok(symbol),
        only: None,
    };
    let broken = |stop| {
        let receiver = key.receiver.map(|receiver| format!("{receiver}.")).unwrap_or_default();
        vec![Root { decl, name: format!("{}.{receiver}{}", key.package, key.name), symbol: Err(stop), only: None }]
    };
    match symbols {
        Err(failure) => broken(failure.into()),
        Ok(none) if none.is_empty() && key.kind != DeclKind::Var && !decl_errors(db, decl).is_empty() => {
            broken(Stop::Invalid(key))
        }
        Ok(symbols) => symbols.into_iter().map(sound).collect(),
    }
}

/// The unit's functions that `name` stands for: `F`, `T.M` or a symbol's full name. All of them without one.
pub(crate) fn selected<'db>(db: &'db dyn Db, unit: &Unit, others: &[Unit], name: Option<&str>) -> Vec<Root<'db>> {
    let mut found = Vec::new();
    for package in unit.packages(db) {
        for &key in &index(db, package).decls {
            let all = || roots(db, unit, others, Decl::new(db, package.config(db), key));
            match name.filter(|name| !is_short_name(name, key)) {
                None => found.extend(all()),
                Some(name) if name.contains('.') && (name.contains(key.name.as_str()) || key.kind == DeclKind::Var) => {
                    found.extend(all().into_iter().filter_map(|root| narrow(db, root, name)));
                }
                Some(_) => {}
            }
        }
    }
    found
}

/// Whether `name` is the declaration's `F`, `T.M` or `(*T).M`.
fn is_short_name(name: &str, key: DeclKey) -> bool {
    match (name.strip_suffix(key.name.as_str()), key.receiver) {
        (Some(start), Some(receiver)) => start.replace(['(', '*', ')'], "").strip_suffix('.') == Some(&receiver),
        (start, _) => start == Some(""),
    }
}

/// `root`, as far as a symbol's full name means it. The name may leave the type arguments out.
fn narrow<'db>(db: &'db dyn Db, root: Root<'db>, name: &str) -> Option<Root<'db>> {
    if root.name == name || without_arguments(&root.name) == name {
        return Some(root);
    }
    let functions = View::new(db, root.decl.config(db)).functions_of(*root.symbol.as_ref().ok()?).as_ref().ok()?;
    functions.iter().any(|symbol| symbol.name() == name).then(|| Root { only: Some(name.into()), ..root })
}

/// The listings of a root and of its closures.
pub(crate) fn list_root(db: &dyn Db, root: &Root, detail: Detail) -> Vec<Listing> {
    let view = View::new(db, root.decl.config(db));
    let Some(file) = chunk(db, root.decl).map(|chunk| chunk.file(db)) else { return Vec::new() };
    let target = view.config.setup(db).target;
    let listing = |name: &str, body: Result<Body, Stop>| Listing {
        name: name.into(),
        file: file.path(db).into(),
        target: target.into(),
        compiler: Compiler::Ingot,
        body: body.map_err(|stop| explain_stop(db, root.decl, name, &stop)),
        source: file.content(db).clone().unwrap_or_default(),
    };
    let body = |code: &Code| -> Result<Body, Stop> {
        Ok(contain(db, "the listing", || {
            let line = physical_lines(view, code);
            let describe = |it: ingot_targets::Instruction| Instruction {
                jump: it.jump,
                inlined: if detail >= Detail::Origins { origins(view, code, it.pos) } else { Vec::new() },
                rules: Vec::new(),
                offset: it.offset,
                size: it.size,
                line: line(it.pos),
                text: it.text,
            };
            let instructions = code.instructions(target.parts().back_end).into_iter().map(describe).collect();
            Body { code: code.bytes.to_vec(), instructions, frame: code.frame.size, ..Body::default() }
        })?)
    };
    let plain = |&function: &Symbol| listing(function.name(), view.code(function).clone().and_then(|code| body(&code)));
    match root.symbol.as_ref().and_then(|&symbol| view.functions_of(symbol).as_ref()) {
        Ok(functions) if detail < Detail::Reasons => {
            functions.iter().filter(|&&it| root.wants(it)).map(plain).collect()
        }
        Ok(functions) => {
            let traced = view.traced(functions[0]).as_ref();
            let is_used = traced.map(|traced| used(traced)).unwrap_or_default();
            let explained = |(number, function): (usize, &Symbol)| {
                let traced = traced.map(|all| &all[number]).map_err(Stop::from);
                listing(function.name(), traced.and_then(|it| with_reasons(view, body(&it.code)?, it, is_used[number])))
            };
            functions.iter().enumerate().filter(|&(_, &it)| root.wants(it)).map(explained).collect()
        }
        Err(stop) => vec![listing(&root.name, Err(stop.clone()))],
    }
}

/// The unit's functions, or those called `name`, with the instances that the `others` make of its generic code.
/// With a name, the unit's errors count only if they matter.
pub fn list_among(db: &dyn Db, unit: &Unit, others: &[Unit], name: Option<&str>) -> (Vec<Listing>, Vec<Diagnostic>) {
    list_in_detail(db, unit, others, name, Detail::Origins)
}

/// As [`list_among`], with all that [`explain_file`] gives.
pub fn explain_among(db: &dyn Db, unit: &Unit, others: &[Unit], name: Option<&str>) -> (Vec<Listing>, Vec<Diagnostic>) {
    list_in_detail(db, unit, others, name, Detail::Reasons)
}

fn list_in_detail(
    db: &dyn Db,
    unit: &Unit,
    others: &[Unit],
    name: Option<&str>,
    detail: Detail,
) -> (Vec<Listing>, Vec<Diagnostic>) {
    if name.is_none() {
        check_units(db, std::slice::from_ref(unit));
    }
    let roots = selected(db, unit, others, name);
    let listings = db.map(&roots, |db, root| list_root(db, root, detail)).concat();
    let stops: Vec<Diagnostic> =
        listings.iter().filter_map(|listing| listing.body.as_ref().err()).flatten().cloned().collect();
    let is_enough = name.is_some() && !listings.is_empty() && stops.is_empty();
    (listings, if is_enough { stops } else { with_causes(db, unit, stops) })
}

/// The unit in which to look for the functions called `name`: with its tests, if they may declare one.
pub fn unit_for(db: &dyn Db, unit: &Unit, name: &str) -> Unit {
    let words: Vec<&str> = name.split(|c: char| !c.is_alphanumeric() && c != '_').collect();
    let may_be = |&key: &DeclKey| is_short_name(name, key) || words.len() > 1 && words.contains(&&*key.name);
    let declares = |package| {
        let is_test = |&number: &usize| is_test_file(files(db, package)[number].path(db));
        let mut tests = (0..files(db, package).len()).filter(is_test);
        tests.any(|number| index(db, package).in_file(number).iter().any(may_be))
    };
    let tested = unit.with_tests();
    if unit.has_tests(db) && tested.packages(db).into_iter().any(declares) { tested } else { unit.clone() }
}

/// The functions of an open file, or of the declarations on one of its lines.
pub fn list_file(db: &dyn Db, unit: &Unit, path: &Path, line: Option<u32>) -> Vec<Listing> {
    list_lines(db, unit, path, line, Detail::Instructions)
}

/// As [`Database::list_file`], with each instruction's origin and rules, and with marks.
pub fn explain_file(db: &dyn Db, unit: &Unit, path: &Path, line: Option<u32>) -> Vec<Listing> {
    list_lines(db, unit, path, line, Detail::Reasons)
}

fn list_lines(db: &dyn Db, unit: &Unit, path: &Path, line: Option<u32>, detail: Detail) -> Vec<Listing> {
    db.map(&roots_on(db, unit, path, line), |db, root| list_root(db, root, detail)).into_iter().flatten().collect()
}

/// With the instances that the whole workspace makes.
pub(crate) fn roots_on<'db>(db: &'db dyn Db, unit: &Unit, path: &Path, line: Option<u32>) -> Vec<Root<'db>> {
    let decls = decls_on(db, unit, path, line);
    let has_generics = decls.iter().any(|decl| is_generic(View::new(db, decl.config(db)), decl.key(db)));
    let others = if has_generics { neighbours(db, unit) } else { Vec::new() };
    decls.into_iter().flat_map(|decl| roots(db, unit, &others, decl)).collect()
}

/// The physical line, from 1, of an offset in a file.
pub fn line_at(db: &dyn Db, path: &Path, offset: usize) -> u32 {
    lines(db, file(db, path)).line(offset as u32)
}

/// The declarations that touch a line of a file, or all of the file's.
pub(crate) fn decls_on<'db>(db: &'db dyn Db, unit: &Unit, path: &Path, line: Option<u32>) -> Vec<Decl<'db>> {
    let Some((package, number)) = unit.find_file(db, path) else { return Vec::new() };
    let file = files(db, package)[number];
    let chunks = &outline(db, file).chunks;
    let range = line.map_or(0..chunks.len(), |line| chunks_on(chunks, lines(db, file), line));
    index(db, package).in_file(number)[range].iter().map(|&key| Decl::new(db, package.config(db), key)).collect()
}
