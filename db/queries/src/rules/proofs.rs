//! Lists the rules that there are to prove, each with the sets that it is part of.
//!
//! A claim holds all that its proof needs, so the proof runs outside the database, and no edit waits for it.

use std::collections::BTreeMap;
use std::hash::{DefaultHasher, Hasher};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use ingot_prove::Subject;
pub use ingot_prove::{Confirmation, Counterexample, Prover, Verdict};
use ingot_ssa::{RuleName, RuleSet};
use ingot_toolchain::{Diagnostic, Failure, Result, Target, find_program};

use super::review::{Gravity, looks_like_rules};
use super::rule_files;
use crate::inputs::Db;
use crate::rule_files::{RuleFiles, Stage, Text, built_in, name_of, sets_of, vocabulary};

/// One rule as it is written.
#[derive(Clone)]
pub struct Claim {
    name: RuleName,
    source: Text,
    /// `generic`, or each family that has the rule, with its variants.
    sets: Vec<(&'static str, Arc<[Subject]>)>,
}

/// The program that `INGOT_Z3` names, or else `z3` on PATH, or else the one that `cargo xtask` has installed beside
/// this build.
pub fn find_solver() -> Option<PathBuf> {
    let installed =
        || Some(std::env::current_exe().ok()?.parent()?.parent()?.join("tools/bin/z3")).filter(|it| it.is_file());
    match std::env::var_os("INGOT_Z3") {
        Some(chosen) => (!chosen.is_empty()).then(|| chosen.into()),
        None => find_program("z3").or_else(installed),
    }
}

impl Claim {
    pub fn file(&self) -> &'static str {
        self.name.file.as_str()
    }

    pub fn line(&self) -> u32 {
        self.name.line
    }

    pub fn text(&self) -> &'static str {
        self.name.text.as_str()
    }

    /// Equal for two that must get the same verdict.
    pub fn key(&self) -> u64 {
        let mut hasher = DefaultHasher::new();
        for subject in self.subjects() {
            subject.hash_rule(self.name, &mut hasher);
        }
        hasher.finish()
    }

    fn subjects(&self) -> impl Iterator<Item = &Subject> {
        self.sets.iter().flat_map(|set| set.1.iter())
    }

    /// The verdict of a built-in rule that no edit has touched.
    pub fn known(&self) -> Option<Verdict> {
        let is_built_in =
            self.subjects().filter_map(|subject| subject.is_as_built_in(self.name)).reduce(|a, b| a && b)?;
        let mut lines = built_in(self.file())?.lines();
        let is_spelled_so =
            lines.any(|line| line.starts_with(|c: char| c != ' ') && self.text().starts_with(line.trim_end()));
        (is_built_in && is_spelled_so).then(|| Verdict::of_built_in(self.file(), self.text()))
    }

    /// Gives the verdict, and that in each set.
    pub fn prove(&self, prover: &Prover, is_wanted: &dyn Fn() -> bool) -> (Verdict, Vec<(&'static str, Verdict)>) {
        let prove = |variants: &[Subject]| prover.prove(&variants.iter().collect::<Vec<_>>(), self.name, is_wanted);
        let each: Vec<_> = self.sets.iter().map(|(set, variants)| (*set, prove(variants))).collect();
        (each.iter().fold(Verdict::NeverApplies, |all, (_, next)| all.and(next.clone())), each)
    }

    /// On the rule's first line.
    pub fn diagnostic(&self, failure: Failure) -> Diagnostic {
        let finding = self.source.finding(Gravity::Remark, self.source.line(self.line()), String::new());
        Diagnostic::at(finding.diagnostic.place.expect("a finding has a place"), failure)
    }

    pub fn refutation(&self, example: &Counterexample) -> Diagnostic {
        let mut diagnostic = self.diagnostic(Failure::code(format!("this rule is refuted: {example}")));
        diagnostic.notes.push(match &example.confirmation {
            Ok(Confirmation::Interpreter) => "confirmed by the interpreter".into(),
            Ok(_) => "confirmed by running both sides".into(),
            Err(reason) => format!("found from the definitions alone: {reason}"),
        });
        diagnostic
    }
}

/// The rules of the files that are put over the built-in ones, or without any folder of those the built-in rules.
/// `target` narrows them to those of its architecture.
pub fn claims(db: &dyn Db, target: Option<Target>) -> Result<Vec<Claim>> {
    let files = rule_files(db).as_ref().map_err(Failure::clone)?;
    let is_chosen = |own: Target| target.is_none_or(|target| target.arch() == own.arch());
    gather(files, &|name| files.folders.is_empty() || files.texts.contains_key(name), &is_chosen, true)
}

/// Those of an open file that have no mistake.
pub fn claims_in(db: &dyn Db, path: &Path, text: Arc<str>) -> Result<Vec<Claim>> {
    let mut files = rule_files(db).clone()?;
    let Some(name) = name_of(path).filter(|_| files.has(path) || looks_like_rules(&text)) else {
        return Ok(Vec::new());
    };
    files.put(path, text);
    gather(&files, &|own| own == name, &|_| true, false)
}

/// Those of a file that is in effect. `None` if it is built in, and so is all that its rules lean on.
pub fn claims_of_file(db: &dyn Db, name: &str) -> Result<Option<Vec<Claim>>> {
    let files = rule_files(db).as_ref().map_err(Failure::clone)?;
    if built_in(name).is_some() && files.texts.keys().all(|own| built_in(own).is_none()) {
        return Ok(None);
    }
    gather(files, &|own| own == name, &|_| true, false).map(Some)
}

fn gather(
    files: &RuleFiles,
    is_listed: &dyn Fn(&str) -> bool,
    is_chosen: &dyn Fn(Target) -> bool,
    is_strict: bool,
) -> Result<Vec<Claim>> {
    let mut groups: Vec<(Stage, &'static str, Vec<Target>)> = Vec::new();
    for stage in [Stage::Generic, Stage::Selection] {
        for target in Target::all().filter(|&target| is_chosen(target)) {
            let own = stage.built_in(target);
            let has_file = |name: &&String| {
                sets_of(name).0 == stage && sets_of(name).1.iter().any(|it| it.arch() == target.arch())
            };
            if !own.iter().map(|file| file.0).chain(files.texts.keys().filter(has_file).map(|it| &**it)).any(is_listed)
            {
                continue;
            }
            let set = own[0].0.trim_end_matches(".rules");
            match groups.last_mut() {
                Some(group) if group.1 == set => group.2.push(target),
                _ => groups.push((stage, set, vec![target])),
            }
        }
    }
    let (mut claims, mut places) = (Vec::<Claim>::new(), BTreeMap::new());
    for (stage, set, targets) in groups {
        let variants: Arc<[Subject]> = subjects(files, stage, &targets, is_strict)?.into();
        for &name in variants[0].written().iter().filter(|name| is_listed(&name.file)) {
            let place = *places.entry((name.file.as_str(), name.line)).or_insert_with(|| {
                let as_built_in =
                    || Text { path: name.file.as_str().into(), text: built_in(&name.file).unwrap_or_default().into() };
                let earlier = claims.last().filter(|last| last.name.file == name.file).map(|last| last.source.clone());
                let source = earlier.or_else(|| files.texts.get(&*name.file).cloned()).unwrap_or_else(as_built_in);
                claims.push(Claim { name, source, sets: Vec::new() });
                claims.len() - 1
            });
            claims[place].sets.push((set, variants.clone()));
        }
    }
    Ok(claims)
}

/// One for each of the targets that the rules can tell from those before it.
fn subjects(files: &RuleFiles, stage: Stage, targets: &[Target], is_strict: bool) -> Result<Vec<Subject>> {
    let (mut subjects, mut seen) = (Vec::new(), Vec::new());
    for &target in targets {
        let (features, family) = (target.parts().optimizer, target.family());
        let vocabulary = vocabulary(stage, target);
        let load = || {
            RuleSet::load_all(&stage.built_in(target), &vocabulary).map_err(|error| Failure::setup(error.to_string()))
        };
        let marks = match stage {
            Stage::Generic => (None, usize::from(features.big_endian) + 2 * usize::from(features.conditional_select)),
            Stage::Selection => (Some(features), load()?.checked().len()),
        };
        if seen.contains(&marks) {
            continue;
        }
        seen.push(marks);
        let (base, extras) = files.layers(stage, target);
        let ((rules, errors), built_in) = (RuleSet::load_layers(&base, &extras, &vocabulary), load()?);
        if let Some(error) = errors.first().filter(|_| is_strict) {
            return Err(Failure::setup(files.describe(error)));
        }
        let level = family.variants.iter().position(|variant| variant.name == target.variant()).unwrap_or(0);
        subjects.push(Subject::new(rules, &built_in, vocabulary, (family, level)).map_err(Failure::setup)?);
    }
    Ok(subjects)
}
