//! Finds what is wrong with a rule file: mistakes in its text, and new generic rules that change results.

use std::collections::BTreeMap;
use std::ops::Range;
use std::path::Path;
use std::sync::Arc;

use ingot_ssa::{RuleError, RuleSet, Verdict};
use ingot_toolchain::{Diagnostic, Failure, Place, Result, Target};

use crate::fault::contain;
use crate::inputs::Db;
use crate::rule_files::{RuleFiles, Stage, Text, built_in, name_of, sets_of};
use crate::rules::Overlay;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Debug)]
pub enum Gravity {
    /// The rule cannot be loaded.
    Mistake,
    /// The rule is used, and makes wrong code.
    Unsound,
    Remark,
}

#[derive(Clone, PartialEq, Eq, Debug)]
pub struct Finding {
    pub gravity: Gravity,
    pub diagnostic: Diagnostic,
}

impl Text {
    pub(super) fn finding(&self, gravity: Gravity, range: Range<usize>, message: String) -> Finding {
        let before = &self.text[..range.start];
        let line = before.matches('\n').count() as u32 + 1;
        let column = before.rsplit('\n').next().unwrap_or_default().len() as u32 + 1;
        let place = Place { path: self.path.clone(), text: self.text.clone().into(), range, line, column };
        Finding { gravity, diagnostic: Diagnostic::at(place, Failure::setup(message)) }
    }

    /// The word or the character at `offset`.
    fn token(&self, offset: usize) -> Range<usize> {
        let rest = &self.text[offset..];
        let word = rest.find(|c: char| !c.is_ascii_alphanumeric() && c != '_').unwrap_or(rest.len());
        offset..offset + word.max(rest.chars().next().map_or(0, char::len_utf8))
    }

    pub(super) fn line(&self, number: u32) -> Range<usize> {
        let mut lines = self.text.split_inclusive('\n');
        let start = lines.by_ref().take(number as usize - 1).map(str::len).sum();
        start..start + lines.next().unwrap_or_default().trim_end().len()
    }
}

/// What is wrong with the files that are put over the built-in rules.
pub fn review_rules(db: &dyn Db) -> Result<Vec<Finding>> {
    let files = Overlay::get(db).files(db).as_ref().map_err(Failure::clone)?;
    let each: Result<Vec<_>> = files.texts.keys().map(|name| review(db, files, name)).collect();
    Ok(each?.concat())
}

/// What is wrong with an open rule file, or would be if it were in a folder of rules.
pub fn review_rule_file(db: &dyn Db, path: &Path, text: Arc<str>) -> Result<Vec<Finding>> {
    let Some(name) = name_of(path) else { return Ok(Vec::new()) };
    let mut files = Overlay::get(db).files(db).clone()?;
    let is_in_effect = files.has(path);
    if !is_in_effect && !looks_like_rules(&text) {
        return Ok(Vec::new());
    }
    files.put(path, text);
    let mut findings = review(db, &files, name)?;
    if !is_in_effect {
        let message = "edits here change no assembly: the file is not in a folder that the `rules` setting names";
        findings.push(files.texts[name].finding(Gravity::Remark, 0..0, message.into()));
    }
    Ok(findings)
}

/// Other programs have `.rules` files too.
pub(super) fn looks_like_rules(text: &str) -> bool {
    text.lines().any(|line| line.starts_with('(') && line.contains("=>") || line.starts_with("macro "))
}

fn review(db: &dyn Db, files: &RuleFiles, name: &str) -> Result<Vec<Finding>> {
    let (own, (stage, mut targets)) = (&files.texts[name], sets_of(name));
    if stage == Stage::Generic {
        // They read the same on every target.
        targets.truncate(1);
    }
    let mut findings = Vec::new();
    for target in targets {
        db.unwind_if_revision_cancelled();
        let (rules, errors) = contain(db, "the rules", || files.load(stage, target))?;
        let mut found: Vec<Finding> = errors.iter().filter_map(|error| mistake(files, name, error)).collect();
        if stage == Stage::Generic {
            found.extend(contain(db, "the trial of a rule", || try_new_rules(db, own, name, &rules, target))?);
        }
        found.retain(|finding| !findings.contains(finding));
        findings.append(&mut found);
    }
    if built_in(name).is_some_and(|whole| own.text.len() < whole.len() / 4) {
        let stem = name.trim_end_matches(".rules");
        let message = format!("this file replaces all of the built-in {name}; to add rules, call it {stem}-mine.rules");
        findings.push(own.finding(Gravity::Remark, 0..0, message));
    }
    findings.sort_by_key(|finding| finding.diagnostic.place.as_ref().map(|place| place.range.start));
    Ok(findings)
}

fn try_new_rules(db: &dyn Db, own: &Text, name: &str, rules: &RuleSet, target: Target) -> Vec<Finding> {
    let names: Vec<_> = rules.names().collect();
    let built_in = RuleFiles::default().load(Stage::Generic, target).0;
    // Of a line's alternatives, some may match nothing that is well typed.
    let mut by_line: BTreeMap<u32, Verdict> = BTreeMap::new();
    for index in rules.new_since(&built_in).into_iter().filter(|&index| names[index].file == name) {
        let so_far = by_line.entry(names[index].line).or_insert(Verdict::Untried);
        if matches!(so_far, Verdict::Refuted(_)) {
            continue;
        }
        let (verdicts, key) = (&db.world().verdicts, (rules.digest_of(index), names[index].text));
        let known = verdicts.get(&key).map(|verdict| verdict.clone());
        let poll = || db.unwind_if_revision_cancelled();
        let verdict = known.unwrap_or_else(|| rules.trial(index, ingot_opt::RULE_PHASES, &poll));
        verdicts.insert(key, verdict.clone());
        if verdict != Verdict::Untried {
            *so_far = verdict;
        }
    }
    let report = |(line, verdict)| {
        let (gravity, message) = match verdict {
            Verdict::Held => return None,
            Verdict::Untried => (
                Gravity::Remark,
                "this rule is not tested by samples, which take only arithmetic; `ingot prove` takes more".into(),
            ),
            Verdict::Refuted(example) => (Gravity::Unsound, format!("this rule changes results: {example}")),
        };
        Some(own.finding(gravity, own.line(line), message))
    };
    by_line.into_iter().filter_map(report).collect()
}

/// `None` if it is for another file's review to report.
fn mistake(files: &RuleFiles, name: &str, error: &RuleError) -> Option<Finding> {
    let own = &files.texts[name];
    if error.file != name {
        let is_caused_here = built_in(name).is_some() && !files.texts.contains_key(&error.file);
        let message = format!("a built-in file that uses this one's macros has a mistake: {error}");
        return is_caused_here.then(|| own.finding(Gravity::Mistake, 0..0, message));
    }
    let mut finding = own.finding(Gravity::Mistake, own.token(error.offset), error.message.clone());
    if error.message.starts_with("no operation") && built_in(name).is_none() && sets_of(name).0 == Stage::Generic {
        let note = "these are generic rules: for selection, put the architecture in the name, as in arm64-mine.rules";
        finding.diagnostic.notes.push(note.into());
    }
    Some(finding)
}
