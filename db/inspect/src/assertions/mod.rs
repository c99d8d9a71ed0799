//! Holds the assertions in a file's comments against either compiler's code.
//!
//! Invariant: an assertion passes only on code that exists. On each target that it is about, with each compiler,
//! it is counted as passed, failed or skipped.

mod claims;
pub(crate) mod edit;
mod evidence;
mod lint;
pub(crate) mod pins;
mod scope;
mod texts;
mod worth;

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::path::Path;

use ingot_check::{AnyClaim, Assertions, Check, Ordered, Platform, Subject};
use ingot_queries::errors::check_units;
use ingot_queries::inputs::{Db, File, file};
use ingot_queries::source::{Source, is_test_file};
use ingot_queries::unit::Unit;
use ingot_queries::workspace;
use ingot_toolchain::{Blame, Diagnostic, Failure, Place, Result, Target, header, sort_diagnostics};

use self::edit::Edit;
use self::evidence::{Compiled, Evidence, GcOutputs};
use crate::gc::listings::GcOutput;
use crate::instances::importers;
use crate::list::Detail;
use crate::listing::Compiler;

/// What a run checks.
pub struct Checking {
    pub compilers: Vec<Compiler>,
    /// The targets for assertions that name none.
    pub selected: Vec<Platform>,
    /// Assertions that name other targets are left out. Otherwise a file that is not built for the selected
    /// targets is checked on one that it is built for.
    pub is_narrowed: bool,
    /// Problems come with fixes. So that one holds on all targets of its assertion, these are never narrowed.
    pub wants_fixes: bool,
}

#[derive(Default, Debug)]
pub struct Outcome {
    /// Failed and malformed assertions, and errors in the code, in source order.
    pub problems: Vec<Problem>,
    /// Assertions that may prove less than they seem to.
    pub warnings: Vec<Diagnostic>,
    pub verdicts: Vec<Verdict>,
}

#[derive(Debug)]
pub struct Problem {
    pub diagnostic: Diagnostic,
    /// `None` unless it is an assertion that fails.
    pub compiler: Option<Compiler>,
    pub targets: Vec<Platform>,
    /// Its places in [`Outcome::verdicts`].
    pub verdicts: Vec<usize>,
    /// What makes the assertion hold on the current code. Empty if nothing does.
    pub fix: Vec<Edit>,
}

/// One assertion on one target.
#[derive(Clone, Copy, Debug)]
pub struct Verdict {
    /// That of the code that it is about, or of the comment if there is none.
    pub line: u32,
    pub compiler: Compiler,
    pub target: Platform,
    pub status: Status,
}

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Status {
    Passed,
    Failed,
    /// The compiler lacks the target, the file is not built for it, or gc's output cannot tell.
    Skipped,
}

impl From<Diagnostic> for Problem {
    fn from(diagnostic: Diagnostic) -> Self {
        Self { diagnostic, compiler: None, targets: Vec::new(), verdicts: Vec::new(), fix: Vec::new() }
    }
}

/// Why one assertion fails on one target.
#[derive(Clone, PartialEq)]
struct Complaint {
    blame: Blame,
    reason: String,
    notes: Vec<String>,
    /// The part of the assertion to point at, if not all of it.
    range: Option<Range<usize>>,
}

impl Complaint {
    fn new(reason: impl Into<String>) -> Self {
        Self { blame: Blame::Code, reason: reason.into(), notes: Vec::new(), range: None }
    }
}

impl From<Failure> for Complaint {
    fn from(Failure { blame, message }: Failure) -> Self {
        Self { blame, ..Self::new(message) }
    }
}

/// What one assertion comes to on one target. The default is that it holds.
#[derive(Clone, Default)]
struct Judgement {
    complaint: Option<Complaint>,
    is_skipped: bool,
    warnings: Vec<String>,
    /// The text that a pattern or a group was held against, for each copy of the code.
    seen: Vec<String>,
    /// The same, as far as a new pattern may ask for it. Only if fixes are wanted.
    worthy: Vec<String>,
    pin: Option<pins::Pin>,
}

impl Judgement {
    fn skipped() -> Self {
        Self { is_skipped: true, ..Self::default() }
    }
}

impl From<Complaint> for Judgement {
    fn from(complaint: Complaint) -> Self {
        Self { complaint: Some(complaint), ..Self::default() }
    }
}

#[derive(Clone, Copy)]
enum Assertion<'a> {
    Check(&'a Check),
    Claim(&'a AnyClaim),
    Ordered(&'a Ordered),
}

impl<'a> Assertion<'a> {
    /// In source order.
    fn all((Assertions { checks, ordered, .. }, claims): &'a (Assertions, Vec<AnyClaim>)) -> Vec<Self> {
        let patterns = checks.iter().map(Self::Check).chain(ordered.iter().map(Self::Ordered));
        let mut all: Vec<Self> = patterns.chain(claims.iter().map(Self::Claim)).collect();
        all.sort_by_key(|assertion| assertion.parts().0.start);
        all
    }

    /// Its bytes, its subject and the platforms that it names.
    fn parts(self) -> (&'a Range<usize>, Option<Subject>, &'a [Platform]) {
        match self {
            Self::Check(check) => (&check.range, check.subject, &check.platforms),
            Self::Claim(claim) => (&claim.range, claim.subject, &[]),
            Self::Ordered(group) => (&group.range, group.subject, &group.platforms),
        }
    }
}

#[salsa::tracked]
fn assertions(db: &dyn Db, file: File) -> (Assertions, Vec<AnyClaim>) {
    ingot_check::scan_all(valid_text(db, file))
}

/// Invalid UTF-8 is an error of its own, and what follows it has no reliable offsets.
fn valid_text(db: &dyn Db, file: File) -> &str {
    file.text(db).utf8_chunks().next().map_or("", |chunk| chunk.valid())
}

fn is_about_generics(db: &dyn Db, file: File) -> bool {
    let subjects = Assertion::all(assertions(db, file)).into_iter().filter_map(|assertion| assertion.parts().1);
    subjects.filter_map(|subject| scope::chunk_on(db, file, subject.line)).any(|chunk| scope::is_generic(db, chunk))
}

fn place(db: &dyn Db, file: File, range: &Range<usize>) -> Place {
    file.place(db, range.start as u32..range.end as u32)
}

/// Checks all files of the units, tests and other architectures' included.
pub fn check_assertions(db: &dyn Db, units: &[Unit], checking: &Checking) -> Outcome {
    let mut outcome = Outcome::default();
    let mut compiled: Vec<Unit> = Vec::new();
    for unit in units {
        let (listed, before, gc) = (unit.listed(db), compiled.len(), GcOutputs::default());
        let lists = [&listed.go_files, &listed.test_go_files, &listed.x_test_go_files, &listed.ignored_go_files];
        for path in lists.into_iter().flatten().map(|name| listed.dir.join(name)) {
            let unit = Unit { tests: is_test_file(&path), ..unit.clone() };
            let run = Run { checking, units, unit: &unit, path: &path, gc: &gc };
            compiled.extend(run.check(db, &mut outcome));
        }
        let is_left_out = listed.go_files.is_empty() && !listed.ignored_go_files.is_empty();
        if compiled.len() == before && !is_left_out && checking.compilers.contains(&Compiler::Ingot) {
            compiled.push(unit.clone());
        }
        // A test with errors makes no instances, so an assertion could pass for the lack of one.
        if listed.go_files.iter().any(|name| is_about_generics(db, file(db, &listed.dir.join(name)))) {
            let makers = [unit.clone()].into_iter().chain(importers(db, unit, units));
            compiled.extend(makers.filter(|maker| maker.has_tests(db)).map(|maker| maker.with_tests()));
        }
    }
    outcome.problems.extend(check_units(db, &compiled).into_iter().map(Problem::from));
    outcome.sorted()
}

/// Checks one file of a unit on ingot's code. `selected` is for the assertions that name no target.
pub fn check_file_assertions(db: &dyn Db, unit: &Unit, path: &Path, selected: &[Target]) -> Outcome {
    let selected = selected.iter().map(|&target| target.into()).collect();
    let checking = Checking { compilers: vec![Compiler::Ingot], selected, is_narrowed: false, wants_fixes: true };
    check_one(db, unit, path, &checking, &GcOutputs::default())
}

/// Checks one file on gc's code for one platform. The file's text must be what gc was given.
pub fn check_gc_assertions(db: &dyn Db, unit: &Unit, path: &Path, output: &GcOutput) -> Outcome {
    let selected = vec![output.platform];
    let checking = Checking { compilers: vec![Compiler::Gc], selected, is_narrowed: true, wants_fixes: false };
    check_one(db, unit, path, &checking, &GcOutputs::only(output))
}

fn check_one(db: &dyn Db, unit: &Unit, path: &Path, checking: &Checking, gc: &GcOutputs) -> Outcome {
    let mut outcome = Outcome::default();
    Run { checking, units: &surroundings(db, unit, path, None), unit, path, gc }.check(db, &mut outcome);
    outcome.sorted()
}

/// The unit, and the workspace's others if the line is in generic code. Without a line: if any assertion is.
fn surroundings(db: &dyn Db, unit: &Unit, path: &Path, line: Option<u32>) -> Vec<Unit> {
    let file = file(db, path);
    let is_on = |line| scope::chunk_on(db, file, line).is_some_and(|chunk| scope::is_generic(db, chunk));
    let is_generic = line.map_or_else(|| is_about_generics(db, file), is_on);
    let others = if is_generic { workspace::neighbours(db, unit) } else { Vec::new() };
    [unit.clone()].into_iter().chain(others.into_iter().filter(|other| other.source != unit.source)).collect()
}

/// The lowest variant that each check on a line names.
pub fn asserted_targets(db: &dyn Db, path: &Path, line: u32) -> Vec<Target> {
    let checks = assertions(db, file(db, path)).0.checks.iter();
    checks
        .filter(|check| check.subject.is_some_and(|subject| subject.line == line))
        .filter_map(|check| check.platforms.iter().filter_map(|&it| Target::try_from(it).ok()).min())
        .collect()
}

impl Outcome {
    fn sorted(mut self) -> Self {
        fn key(problem: &Problem) -> Option<(&Path, usize)> {
            problem.diagnostic.place.as_ref().map(|place| (&*place.path, place.range.start))
        }
        self.problems.sort_by(|a, b| key(a).cmp(&key(b)));
        sort_diagnostics(&mut self.warnings);
        self
    }
}

/// The checking of one file.
#[derive(Clone, Copy)]
struct Run<'a> {
    checking: &'a Checking,
    /// All that are being checked, in which a function's callers and instances are looked for.
    units: &'a [Unit],
    unit: &'a Unit,
    path: &'a Path,
    gc: &'a GcOutputs<'a>,
}

/// By assertion: what it comes to with each compiler on each target.
type Judged = Vec<Vec<(Compiler, Platform, Judgement)>>;

impl<'a> Run<'a> {
    /// Gives the units that ingot compiled.
    fn check(self, db: &dyn Db, outcome: &mut Outcome) -> Vec<Unit> {
        let file = file(db, self.path);
        let found = assertions(db, file);
        let malformed =
            found.0.errors.iter().map(|it| Diagnostic::at(place(db, file, &it.range), Failure::code(&it.message)));
        outcome.problems.extend(malformed.map(Problem::from));
        let all = Assertion::all(found);
        let mut judged: Judged = vec![Vec::new(); all.len()];
        for &compiler in self.checking.compilers.iter().filter(|_| !all.is_empty()) {
            self.judge(db, compiler, &all, &mut judged);
        }

        let mut compiled = BTreeSet::new();
        let mut fixer = edit::Fixer::new(self.path, valid_text(db, file), &found.0);
        for (&assertion, judgements) in all.iter().zip(&judged) {
            let checked = || judgements.iter().filter(|(_, _, judgement)| !judgement.is_skipped);
            compiled.extend(checked().filter(|it| it.0 == Compiler::Ingot).map(|it| it.1));
            outcome.warnings.extend(lint::warnings(db, file, assertion, checked().map(|it| it.1)));
            let each: Vec<_> = checked().map(|it| (it.1, &it.2)).collect();
            let fix = if self.checking.wants_fixes { fixer.fix(assertion, &each) } else { Vec::new() };
            record(db, file, assertion, judgements, &fix, outcome);
        }
        let units = compiled.into_iter().filter_map(|platform| Some(self.unit.with_target(platform.try_into().ok()?)));
        units.filter(|unit| unit.find_file(db, self.path).is_some()).collect()
    }

    fn evidence(self, compiler: Compiler, platform: Platform) -> Evidence<'a> {
        Evidence { compiler, platform, units: self.units, gc: self.gc }
    }

    fn judge(self, db: &dyn Db, compiler: Compiler, all: &[Assertion], judged: &mut Judged) {
        let needs_selection = all.iter().any(|assertion| assertion.parts().2.is_empty());
        let selected = if needs_selection { self.selection(db, compiler) } else { Vec::new() };
        let mut by_platform: BTreeMap<Platform, Vec<usize>> = BTreeMap::new();
        for (index, assertion) in all.iter().enumerate() {
            for platform in self.platforms(assertion.parts().2, &selected) {
                by_platform.entry(platform).or_default().push(index);
            }
        }
        let runs: Vec<(Platform, Vec<usize>)> = by_platform.into_iter().collect();
        let judge_run = |db: &dyn Db, (platform, indices): &(Platform, Vec<usize>)| {
            let assertions: Vec<Assertion> = indices.iter().map(|&index| all[index]).collect();
            self.judge_on(db, self.evidence(compiler, *platform), &assertions)
        };
        // ingot compiles a platform's functions side by side, and gc one package.
        let results = match compiler {
            Compiler::Ingot => runs.iter().map(|run| judge_run(db, run)).collect(),
            Compiler::Gc => db.map(&runs, judge_run),
        };
        for ((platform, indices), judgements) in runs.iter().zip(results) {
            for (&index, judgement) in indices.iter().zip(judgements) {
                judged[index].push((compiler, *platform, judgement));
            }
        }
    }

    fn platforms(self, named: &[Platform], selected: &[Platform]) -> Vec<Platform> {
        let Checking { selected: only, is_narrowed, wants_fixes, .. } = self.checking;
        let wanted: Vec<Platform> = named.iter().copied().filter(|it| !is_narrowed || only.contains(it)).collect();
        match named {
            [] => selected.to_vec(),
            _ if *wants_fixes && !wanted.is_empty() => named.to_vec(),
            _ => wanted,
        }
    }

    /// The targets for the file's assertions that name none.
    fn selection(self, db: &dyn Db, compiler: Compiler) -> Vec<Platform> {
        let is_built =
            |&platform: &Platform| self.evidence(compiler, platform).builds(db, self.unit, self.path) != Ok(false);
        let selected = &self.checking.selected;
        if self.checking.is_narrowed || selected.iter().any(is_built) {
            return selected.clone();
        }
        // The words of its name and of its constraint are architectures or systems that it may be built for.
        let constraint = header::scan(file(db, self.path).text(db)).constraint.unwrap_or_default();
        let text = format!("{} {constraint}", self.path.file_stem().unwrap_or_default().display());
        let words = text.split(|c: char| !c.is_ascii_alphanumeric());
        let names = words.flat_map(|word| [word.to_owned(), format!("{word}/amd64"), format!("{word}/arm64")]);
        let candidates = names.filter_map(|name| name.parse().ok()).chain(
            Target::on_every_system()
                .filter(|&target| {
                    workspace::is_built(db, file(db, self.path), target) || Target::all().any(|it| it == target)
                })
                .map(Platform::from),
        );
        let mut candidates = candidates.filter(|&platform| self.evidence(compiler, platform).has_platform());
        candidates.find(is_built).map_or_else(|| selected.clone(), |platform| vec![platform])
    }

    fn judge_on(self, db: &dyn Db, evidence: Evidence, assertions: &[Assertion]) -> Vec<Judgement> {
        let builds = |platform| self.evidence(evidence.compiler, platform).builds(db, self.unit, self.path);
        let unbuilt = |assertion: &Assertion| match assertion.parts().2 {
            named if named.is_empty() || matches!(self.unit.source, Source::Files(_)) => Judgement::skipped(),
            named if named.iter().any(|&other| builds(other) != Ok(false)) => Judgement::skipped(),
            _ => Complaint::new("the file's name or build constraints leave it out").into(),
        };
        match builds(evidence.platform) {
            _ if !evidence.has_platform() => return vec![Judgement::skipped(); assertions.len()],
            Ok(false) => return assertions.iter().map(unbuilt).collect(),
            Err(failure) => return vec![Complaint::from(failure).into(); assertions.len()],
            Ok(true) => {}
        }
        let is_claim = |assertion: &Assertion| matches!(assertion, Assertion::Claim(_));
        let most_detail =
            |some: &[Assertion]| if some.iter().any(is_claim) { Detail::Reasons } else { Detail::Instructions };
        let file = file(db, self.path);
        let declaration = |assertion: &Assertion| scope::chunk_on(db, file, assertion.parts().1?.line);
        let groups: Vec<&[Assertion]> = assertions.chunk_by(|a, b| declaration(a) == declaration(b)).collect();
        let judge_group = |db: &dyn Db, group: &&[Assertion]| -> Vec<Judgement> {
            let detail = most_detail(if evidence.compiler == Compiler::Gc { assertions } else { group });
            let line = group.iter().find_map(|assertion| assertion.parts().1).map_or(0, |subject| subject.line);
            let compiled = evidence.compiled(db, self.unit, self.path, line, detail);
            group
                .iter()
                .map(|&it| self.judge_one(db, evidence, it, &compiled).unwrap_or_else(Judgement::from))
                .collect()
        };
        match evidence.compiler {
            Compiler::Ingot => db.map(&groups, judge_group).concat(),
            Compiler::Gc => groups.iter().flat_map(|group| judge_group(db, group)).collect(),
        }
    }

    fn judge_one(
        self,
        db: &dyn Db,
        evidence: Evidence,
        assertion: Assertion,
        compiled: &Result<Compiled, Complaint>,
    ) -> Result<Judgement, Complaint> {
        let subject = assertion.parts().1.ok_or_else(|| Complaint::new("no line of code follows the comment"))?;
        let compiled = compiled.as_ref().map_err(Complaint::clone)?;
        match assertion {
            Assertion::Check(check) => {
                let mut judgement = texts::judge_check(db, file(db, self.path), check, subject.line, compiled);
                if self.checking.wants_fixes {
                    judgement.worthy = texts::worthy(compiled, check, evidence.platform.arch, subject.line);
                }
                Ok(judgement)
            }
            Assertion::Ordered(group) => texts::judge_group(db, group, compiled),
            Assertion::Claim(claim) => {
                claims::judge(db, evidence, (self.unit, self.path), claim.demand, subject, compiled)
            }
        }
    }
}

/// Counts an assertion's verdicts, and reports each different complaint once for all the targets that have it.
fn record(
    db: &dyn Db,
    file: File,
    assertion: Assertion,
    judgements: &[(Compiler, Platform, Judgement)],
    fix: &[Edit],
    outcome: &mut Outcome,
) {
    let (range, subject, _) = assertion.parts();
    let line = subject.map_or_else(|| place(db, file, range).line, |subject| subject.line);
    let mut complaints: Vec<(Compiler, &Complaint, Vec<usize>)> = Vec::new();
    for &(compiler, target, ref judgement) in judgements {
        let status = match judgement {
            Judgement { is_skipped: true, .. } => Status::Skipped,
            Judgement { complaint: Some(_), .. } => Status::Failed,
            _ => Status::Passed,
        };
        outcome.verdicts.push(Verdict { line, compiler, target, status });
        let warning = |message| Diagnostic::at(place(db, file, range), Failure::code(message));
        outcome.warnings.extend(judgement.warnings.iter().map(warning));
        let Some(complaint) = &judgement.complaint else { continue };
        match complaints.iter_mut().find(|other| (other.0, other.1) == (compiler, complaint)) {
            Some((_, _, verdicts)) => verdicts.push(outcome.verdicts.len() - 1),
            None => complaints.push((compiler, complaint, vec![outcome.verdicts.len() - 1])),
        }
    }
    outcome.problems.extend(complaints.into_iter().map(|(compiler, complaint, verdicts)| {
        let targets: Vec<Platform> = verdicts.iter().map(|&index| outcome.verdicts[index].target).collect();
        let names: Vec<String> = targets.iter().map(Platform::to_string).collect();
        let diagnostic = Diagnostic {
            blame: complaint.blame,
            message: format!("assertion fails on {}: {} [{compiler}]", names.join(", "), complaint.reason),
            place: Some(place(db, file, complaint.range.as_ref().unwrap_or(range))),
            notes: complaint.notes.clone(),
        };
        Problem { diagnostic, compiler: Some(compiler), targets, verdicts, fix: fix.to_vec() }
    }));
}
