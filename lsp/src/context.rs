//! All that a request may read: a snapshot of the database, and the session as it was at that moment.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use dashmap::DashMap;
use ingot_db::{Compiler, Database, Outcome, Result, Status, Unit};
use tower_lsp::lsp_types::Url;

use crate::cycles::Cycles;
use crate::gc::Gc;
use crate::memory::{Compiled, Memory};
use crate::positions::Lines;
use crate::profile::Profile;
use crate::proofs::Proofs;
use crate::settings::{Abilities, Settings};

#[derive(Clone)]
pub(crate) struct Document {
    pub uri: Url,
    pub path: PathBuf,
    pub version: i32,
    pub text: Arc<str>,
}

pub(crate) fn is_rule_file(path: &Path) -> bool {
    path.extension().is_some_and(|end| end == "rules")
}

/// A file, and a declaration in it.
pub(crate) type Named = (PathBuf, String);

#[derive(Clone, Default)]
pub(crate) struct Session {
    pub abilities: Abilities,
    pub settings: Settings,
    pub open: BTreeMap<PathBuf, Document>,
    pub rule_folders: Vec<PathBuf>,
    pub profile: Profile,
    /// The type arguments that were picked.
    pub instances: BTreeMap<Named, String>,
    /// What each has last said.
    pub benchmarks: BTreeMap<Named, String>,
    /// Counts the changes to anything that an answer depends on.
    pub revision: u64,
    /// Counts those of them that gc could see.
    pub source_revision: u64,
}

/// What outlives a revision.
pub(crate) struct Shared {
    pub gc: Gc,
    pub cycles: Cycles,
    pub proofs: Proofs,
    pub memory: Memory,
    /// By unit and first line: the code that the built-in rules make of one revision of the sources.
    pub built_in: DashMap<(PathBuf, Unit, u32), (u64, Arc<Compiled>)>,
    /// Each lens and each code action needs the whole file's.
    pub assertions: DashMap<PathBuf, (u64, Arc<Outcome>)>,
}

impl Shared {
    pub(crate) fn new(gc: Gc, cycles: Cycles, proofs: Proofs) -> Self {
        Self { gc, cycles, proofs, memory: Memory::default(), built_in: DashMap::new(), assertions: DashMap::new() }
    }
}

pub(crate) struct Context {
    pub db: Database,
    pub session: Arc<Session>,
    pub shared: Arc<Shared>,
}

/// One compiler's code for one target.
#[derive(Clone)]
pub(crate) struct Side {
    pub unit: Unit,
    pub compiler: Compiler,
}

impl Side {
    /// ingot's own code goes by its target alone.
    pub(crate) fn label(&self) -> String {
        match self.compiler {
            Compiler::Ingot => self.unit.target().to_string(),
            Compiler::Gc => format!("gc {}", self.unit.target()),
        }
    }
}

impl Context {
    pub(crate) fn lines<'a>(&self, document: &'a Document) -> Lines<'a> {
        Lines::new(&document.text, self.session.abilities.encoding)
    }

    /// Never empty.
    pub(crate) fn units(&self, path: &Path) -> Result<Vec<Unit>> {
        self.db.units_of(path, &self.session.settings.targets)
    }

    /// Each chosen compiler on each of the `units`.
    pub(crate) fn sides(&self, units: &[Unit]) -> Vec<Side> {
        let compilers = self.session.settings.compilers;
        units.iter().flat_map(|unit| compilers.iter().map(|&compiler| Side { unit: unit.clone(), compiler })).collect()
    }

    /// The file's assertions, held against each chosen compiler's code. gc's verdicts are there once it has run.
    pub(crate) fn assertions(&self, path: &Path) -> Result<Arc<Outcome>> {
        let revision = self.session.revision;
        if let Some(known) = self.shared.assertions.get(path).filter(|known| known.0 == revision) {
            return Ok(known.1.clone());
        }
        let (units, compilers) = (self.units(path)?, self.session.settings.compilers);
        let targets: Vec<_> = units.iter().map(Unit::target).collect();
        let mut outcome = self.db.check_file_assertions(&units[0], path, &targets);
        let has_assertions = !outcome.verdicts.is_empty();
        self.excuse_callers(&units[0], path, &mut outcome);
        outcome.problems.retain(|problem| problem.compiler.is_none_or(|compiler| compilers.contains(&compiler)));
        outcome.verdicts.retain(|verdict| compilers.contains(&verdict.compiler));
        for unit in units.iter().filter(|_| has_assertions && compilers.contains(&Compiler::Gc)) {
            if let Some(Ok(output)) = self.shared.gc.output(self, unit) {
                let gc = self.db.check_gc_assertions(unit, path, &output);
                outcome.problems.extend(gc.problems.into_iter().filter(|problem| problem.compiler.is_some()));
                outcome.verdicts.extend(gc.verdicts);
            }
        }
        let outcome = Arc::new(outcome);
        self.shared.assertions.insert(path.into(), (revision, outcome.clone()));
        Ok(outcome)
    }

    /// While a callee is broken, an assertion may fail or hold for that reason alone. It counts as skipped.
    fn excuse_callers(&self, unit: &Unit, path: &Path, Outcome { problems, verdicts, .. }: &mut Outcome) {
        let declarations = if verdicts.is_empty() { Vec::new() } else { self.db.declarations(path) };
        let mut is_excused = BTreeMap::new();
        for verdict in verdicts.iter_mut() {
            let Some(start) =
                declarations.iter().find(|it| it.lines.contains(&verdict.line)).map(|it| *it.lines.start())
            else {
                continue;
            };
            if *is_excused.entry(start).or_insert_with(|| self.db.broken_callee(unit, path, start).is_some()) {
                verdict.status = Status::Skipped;
            }
        }
        problems.retain(|problem| problem.verdicts.first().is_none_or(|&it| verdicts[it].status != Status::Skipped));
    }
}
