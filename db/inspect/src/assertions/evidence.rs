//! The code that assertions are held against, from either compiler.

use std::collections::BTreeMap;
use std::ops::Deref;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

use ingot_check::Platform;
use ingot_queries::errors::decl_errors;
use ingot_queries::inputs::{Db, file};
use ingot_queries::unit::Unit;
use ingot_queries::view::View;
use ingot_ssa::Symbol;
use ingot_syntax::DeclKind;
use ingot_toolchain::{Result, Target};
use rustc_hash::FxHashMap;

use super::Complaint;
use crate::explain::marks_of_function;
use crate::gc::listings::GcOutput;
use crate::gc::{gc_job, gc_job_among};
use crate::list::{Detail, Root, decls_on, list_root, roots};
use crate::listing::{Body, Compiler};
use crate::marks::Mark;
use crate::ssa_text::ssa_of;
use ingot_queries::types::is_generic;

/// With whether origins are asked for.
type Question = (Unit, Platform, bool);

const NO_INSTANCE: &str = "the function is generic, and neither the checked packages nor their tests instantiate it";
const NO_CODE: &str = "this declaration has no code";
/// gc compiles a generic function once for each shape of its type arguments, and names the copies so.
const SHAPE: &str = "go.shape";

/// What gc has been asked so far about one package.
#[derive(Default)]
pub(super) struct GcOutputs<'a> {
    /// If there is one, gc is not run.
    given: Option<&'a GcOutput>,
    outputs: Mutex<FxHashMap<Question, Result<Arc<GcOutput>>>>,
    built: Mutex<FxHashMap<(PathBuf, Platform), Result<bool>>>,
}

enum Output<'a> {
    Given(&'a GcOutput),
    Made(Arc<GcOutput>),
}

impl Deref for Output<'_> {
    type Target = GcOutput;

    fn deref(&self) -> &GcOutput {
        match self {
            Self::Given(output) => output,
            Self::Made(output) => output,
        }
    }
}

/// The lock is not held while `make` runs: each platform has a thread of its own.
fn remembered<K: Eq + std::hash::Hash, V: Clone>(
    known: &Mutex<FxHashMap<K, V>>,
    key: K,
    make: impl FnOnce() -> V,
) -> V {
    let lock = || known.lock().unwrap_or_else(PoisonError::into_inner);
    let found = lock().get(&key).cloned();
    found.unwrap_or_else(|| {
        let made = make();
        lock().insert(key, made.clone());
        made
    })
}

impl<'a> GcOutputs<'a> {
    pub(super) fn only(output: &'a GcOutput) -> Self {
        Self { given: Some(output), ..Self::default() }
    }

    fn get(&self, db: &dyn Db, unit: &Unit, others: &[Unit], platform: Platform, origins: bool) -> Result<Output<'a>> {
        let compile = || Ok(Arc::new(gc_job_among(db, unit, others, platform)?.compile(origins)?));
        match self.given {
            Some(output) => Ok(Output::Given(output)),
            None => remembered(&self.outputs, (unit.clone(), platform, origins), compile).map(Output::Made),
        }
    }
}

/// One compiler on one platform.
#[derive(Clone, Copy)]
pub(super) struct Evidence<'a> {
    pub compiler: Compiler,
    pub platform: Platform,
    pub units: &'a [Unit],
    pub gc: &'a GcOutputs<'a>,
}

/// One declaration's code.
pub(super) struct Compiled<'a> {
    /// Each compilation of its lines, on which an assertion must hold: one, or one for each instance.
    /// A copy has the name and body of a function and of its closures, and is never empty.
    pub copies: Vec<Vec<(String, Body)>>,
    maker: Maker<'a>,
}

enum Maker<'a> {
    /// With the roots of each copy.
    Ingot(&'a dyn Db, Unit, Vec<Vec<Root<'a>>>),
    Gc(Output<'a>),
}

impl<'a> Evidence<'a> {
    pub(super) fn has_platform(self) -> bool {
        self.compiler == Compiler::Gc || Target::try_from(self.platform).is_ok()
    }

    /// The unit as ingot compiles it, or at least checks its types, for this platform.
    pub(super) fn retarget(self, unit: &Unit) -> Unit {
        self.platform.try_into().map_or_else(|_| unit.clone(), |target| unit.with_target(target))
    }

    /// Whether the file is part of its package here. If that cannot be told, it is taken to be.
    pub(super) fn builds(self, db: &dyn Db, unit: &Unit, path: &Path) -> Result<bool> {
        match (self.compiler, self.gc.given) {
            (Compiler::Ingot, _) => Ok(!self.has_platform() || self.retarget(unit).find_file(db, path).is_some()),
            (_, Some(output)) => Ok(output.platform != self.platform || output.source(path).is_some()),
            _ => remembered(&self.gc.built, (path.into(), self.platform), || {
                gc_job(db, unit, self.platform, &[])?.builds(path)
            }),
        }
    }

    /// The code of the declaration on a line. Only that is compiled by ingot.
    pub(super) fn compiled<'b>(
        self,
        db: &'b dyn Db,
        unit: &Unit,
        path: &Path,
        line: u32,
        detail: Detail,
    ) -> Result<Compiled<'b>, Complaint>
    where
        'a: 'b,
    {
        let no_function = || Complaint::new("this line is in no function");
        if self.compiler == Compiler::Gc {
            let chunk = super::scope::chunk_on(db, file(db, path), line).ok_or_else(no_function)?;
            let output = self.gc.get(db, &self.retarget(unit), self.units, self.platform, detail == Detail::Reasons)?;
            if output.source(path) != Some(file(db, path).text(db)) {
                return Err(Complaint::new("the file changed while gc compiled it"));
            }
            let mut copies = gc_copies(&output, path, line);
            if copies.is_empty() && chunk.head(db).kind == DeclKind::Var {
                copies.push(static_data(&chunk.head(db).name));
            }
            if copies.is_empty() {
                return Err(Complaint::new(if super::scope::is_generic(db, chunk) { NO_INSTANCE } else { NO_CODE }));
            }
            return Ok(Compiled { copies, maker: Maker::Gc(output) });
        }
        let unit = self.retarget(unit);
        let decl = *decls_on(db, &unit, path, Some(line)).first().ok_or_else(no_function)?;
        let (roots, mut copies) = (roots(db, &unit, self.units, decl), Vec::new());
        if roots.is_empty() {
            let (view, key) = (View::new(db, decl.config(db)), decl.key(db));
            if key.kind == DeclKind::Var && decl_errors(db, decl).is_empty() {
                return Ok(Compiled {
                    copies: vec![static_data(&key.name)],
                    maker: Maker::Ingot(db, unit, vec![Vec::new()]),
                });
            }
            return Err(Complaint::new(if is_generic(view, key) { NO_INSTANCE } else { NO_CODE }));
        }
        for root in &roots {
            let bodies = list_root(db, root, detail).into_iter().map(|listing| match listing.body {
                Ok(body) => Ok((listing.name, body)),
                Err(errors) => Err(Complaint {
                    blame: errors[0].blame,
                    ..Complaint::new(format!("{} has no code: {}", listing.name, errors[0].message))
                }),
            });
            copies.push(bodies.collect::<Result<Vec<_>, _>>()?);
        }
        let roots = if decl.key(db).kind == DeclKind::Var {
            copies = vec![copies.concat()];
            vec![roots]
        } else {
            roots.into_iter().map(|root| vec![root]).collect()
        };
        if copies.iter().any(Vec::is_empty) {
            return Err(Complaint::new(NO_CODE));
        }
        Ok(Compiled { copies, maker: Maker::Ingot(db, unit, roots) })
    }
}

/// A variable that needs no initializer. That it has no instructions is a fact worth asserting.
fn static_data(name: &str) -> Vec<(String, Body)> {
    vec![(name.into(), Body::default())]
}

fn gc_copies(output: &GcOutput, path: &Path, line: u32) -> Vec<Vec<(String, Body)>> {
    let listings = output.list_file(path, Some(line));
    let is_generic = listings.iter().any(|listing| listing.name.contains(SHAPE));
    let mut copies: BTreeMap<String, Vec<_>> = BTreeMap::new();
    // The other functions of a generic declaration only pass a dictionary to a shape's.
    for listing in listings.into_iter().filter(|listing| listing.name.contains(SHAPE) == is_generic) {
        let arguments = listing.name.split_once('[').and_then(|(_, rest)| rest.rsplit_once(']')).filter(|_| is_generic);
        let copy = copies.entry(arguments.map_or("", |(arguments, _)| arguments).into()).or_default();
        copy.extend(listing.body.ok().map(|body| (listing.name, body)));
    }
    copies.into_values().collect()
}

impl Compiled<'_> {
    pub(super) fn bodies(&self) -> impl Iterator<Item = &(String, Body)> {
        self.copies.iter().flatten()
    }

    /// The marks of a function that one of the copies calls. `None` if its code cannot be seen.
    pub(super) fn marks_of(&self, copy: usize, callee: Symbol) -> Option<Vec<Mark>> {
        match &self.maker {
            Maker::Ingot(db, _, roots) => {
                marks_of_function(View::new(*db, roots[copy].first()?.decl.config(*db)), callee)
            }
            Maker::Gc(output) => output.marks_of(callee.name()).map(<[Mark]>::to_vec),
        }
    }

    /// Each copy's SSA after a pass. `None` for gc's code.
    pub(super) fn ssa(&self, db: &dyn Db, pass: &str) -> Option<Result<Vec<String>, Complaint>> {
        let Maker::Ingot(_, unit, roots) = &self.maker else { return None };
        let of_root = |root: &Root| match ssa_of(db, unit, std::slice::from_ref(root), Some(pass)) {
            Ok((texts, errors)) if errors.is_empty() && !texts.is_empty() => Ok(texts.concat()),
            Ok(_) => Err(Complaint::new(format!("{} has no SSA after {pass}", root.name))),
            Err(unknown_pass) => Err(Complaint::new(unknown_pass.message)),
        };
        Some(roots.iter().map(|own| own.iter().map(of_root).collect()).collect())
    }
}

impl Complaint {
    /// Whether it says only that a sound declaration needs no code.
    pub(super) fn is_for_lack_of_code(&self) -> bool {
        [NO_INSTANCE, NO_CODE].contains(&self.reason.as_str())
    }
}
