//! Holds the comments of a `.s` file against its code: assertions, and encodings such as `ADD R1, R2 // 4200018b`.

use std::collections::BTreeMap;
use std::ops::Range;
use std::path::Path;

use ingot_check::{Check, Platform};
use ingot_queries::inputs::{Db, File, file};
use ingot_toolchain::{Diagnostic, Failure, sort_diagnostics};

use super::list_assembly;
use crate::assertions::edit::Edit;
use crate::assertions::{Checking, Outcome, Problem, Status, Verdict};
use crate::listing::Compiler;

/// Asks `--bless` for the bytes. So does an empty comment, which otherwise says nothing.
const BLANK: &str = "?";

/// The comment after a line's code, if it gives bytes or has room for them.
struct Encoding<'a> {
    line: u32,
    range: Range<usize>,
    text: &'a str,
}

/// By line, each instruction's bytes in hexadecimal and its text.
type Lines = BTreeMap<u32, Vec<(String, String)>>;

fn encodings(text: &str) -> Vec<Encoding<'_>> {
    let is_bytes =
        |word: &str| word.len().is_multiple_of(2) && word.bytes().all(|it| matches!(it, b'0'..=b'9' | b'a'..=b'f'));
    let (mut all, mut start) = (Vec::new(), 0);
    for (line, whole) in (1..).zip(text.split_inclusive('\n')) {
        let code = whole
            .split("//")
            .next()
            .unwrap_or_default()
            .trim_matches(|it: char| it.is_whitespace() || it == '\u{feff}');
        if let Some((_, comment)) =
            whole.trim_end().rsplit_once("//").filter(|_| !code.is_empty() && !code.starts_with('#'))
        {
            let (end, text) = (start + whole.trim_end().len(), comment.trim_start());
            all.extend((text == BLANK || text.split(" or ").all(is_bytes)).then(|| Encoding {
                line,
                range: end - text.len()..end,
                text,
            }));
        }
        start += whole.len();
    }
    all
}

struct Checker<'a> {
    db: &'a dyn Db,
    input: File,
    outcome: Outcome,
}

/// `is_sure` says that every comment which looks like bytes is meant so. Otherwise that is taken to be so only if
/// one of them is right, since `// 16` may be a remark.
pub fn check_assembly(db: &dyn Db, path: &Path, checking: &Checking, is_sure: bool) -> Outcome {
    let input = file(db, path);
    let text = input.text(db).utf8_chunks().next().map_or("", |chunk| chunk.valid());
    let (found, mut checker) = (ingot_check::scan(text), Checker { db, input, outcome: Outcome::default() });
    let mut errors: Vec<Diagnostic> =
        found.errors.iter().map(|it| checker.diagnostic(&it.range, &it.message)).collect();
    let others = found.claims.iter().map(|it| &it.range).chain(found.ordered.iter().map(|it| &it.range));
    errors.extend(others.map(|range| checker.diagnostic(range, "this kind of assertion is only for Go files")));

    let is_wanted = |platform: &&Platform| !checking.is_narrowed || checking.selected.contains(platform);
    let named = found.checks.iter().flat_map(|check| &check.platforms).filter(is_wanted);
    let mut code: BTreeMap<Platform, Lines> = BTreeMap::new();
    for &platform in checking.selected.iter().chain(named) {
        let (listings, own_errors) = list_assembly(db, path, platform, None);
        errors.extend(own_errors);
        let mut lines = Lines::new();
        for body in listings.iter().filter(|it| it.file == path).filter_map(|it| it.body.as_ref().ok()) {
            for it in &body.instructions {
                let bytes = body.bytes(it).iter().map(|byte| format!("{byte:02x}")).collect();
                lines.entry(it.line).or_default().push((bytes, it.text.clone()));
            }
        }
        code.insert(platform, lines);
    }
    for check in &found.checks {
        let complaints = check.platforms.iter().filter(is_wanted).map(|&it| (it, complaint(check, &code[&it])));
        let line = check.subject.map_or(0, |subject| subject.line);
        checker.record(line, &check.range, complaints.collect(), None);
    }
    let (all, selected): (_, Vec<_>) = (encodings(text), checking.selected.iter().map(|it| (*it, &code[it])).collect());
    let is_right = |it: &Encoding| selected.iter().any(|(_, lines)| it.complaint(lines).is_none());
    if is_sure || all.iter().any(is_right) {
        all.iter().for_each(|encoding| checker.encoding(encoding, &selected, checking.wants_fixes));
    }
    sort_diagnostics(&mut errors);
    checker.outcome.problems.extend(errors.into_iter().map(Problem::from));
    checker.outcome.problems.sort_by_key(|problem| problem.diagnostic.place.as_ref().map(|place| place.range.start));
    checker.outcome
}

fn complaint(check: &Check, lines: &Lines) -> Option<String> {
    match check.subject.and_then(|subject| lines.get(&subject.line)) {
        Some(instructions) => check.evaluate(instructions.iter().map(|it| &it.1)).err().map(|it| it.to_string()),
        None => Some("the line has no instructions".into()),
    }
}

impl Encoding<'_> {
    fn actual(&self, lines: &Lines) -> Option<String> {
        lines.get(&self.line).map(|instructions| instructions.iter().map(|it| it.0.as_str()).collect())
    }

    fn complaint(&self, lines: &Lines) -> Option<String> {
        let Some(actual) = self.actual(lines) else { return Some("the line has no instructions".into()) };
        // The no-op in a delay slot need not be written.
        let slot = lines[&self.line].last().filter(|last| last.1 == "NOOP" && lines[&self.line].len() > 1);
        let before_slot = slot.map(|slot| &actual[..actual.len() - slot.0.len()]);
        let holds = self.text.split(" or ").any(|choice| choice == actual || Some(choice) == before_slot);
        (!holds).then(|| format!("the line's bytes are {actual}"))
    }
}

impl Checker<'_> {
    fn diagnostic(&self, range: &Range<usize>, message: &str) -> Diagnostic {
        Diagnostic::at(self.input.place(self.db, range.start as u32..range.end as u32), Failure::code(message))
    }

    fn encoding(&mut self, encoding: &Encoding, code: &[(Platform, &Lines)], wants_fixes: bool) {
        let actual = code.first().and_then(|(_, lines)| encoding.actual(lines));
        let agreed =
            actual.filter(|first| code.iter().all(|(_, lines)| encoding.actual(lines).as_ref() == Some(first)));
        let is_tight = self.input.text(self.db)[..encoding.range.start].ends_with(b"/");
        let fix = agreed.filter(|_| wants_fixes).map(|bytes| Edit {
            path: self.input.path(self.db).into(),
            range: encoding.range.clone(),
            text: if is_tight { format!(" {bytes}") } else { bytes },
        });
        if !encoding.text.is_empty() || fix.is_some() {
            let complaints = code.iter().map(|(platform, lines)| (*platform, encoding.complaint(lines)));
            self.record(encoding.line, &encoding.range, complaints.collect(), fix);
        }
    }

    /// Counts a verdict for each platform, and reports each different complaint once.
    fn record(&mut self, line: u32, range: &Range<usize>, judged: Vec<(Platform, Option<String>)>, fix: Option<Edit>) {
        let mut failed: BTreeMap<String, (Vec<Platform>, Vec<usize>)> = BTreeMap::new();
        for (target, complaint) in judged {
            let status = if complaint.is_some() { Status::Failed } else { Status::Passed };
            if let Some(reason) = complaint {
                let (targets, verdicts) = failed.entry(reason).or_default();
                targets.push(target);
                verdicts.push(self.outcome.verdicts.len());
            }
            self.outcome.verdicts.push(Verdict { line, compiler: Compiler::Ingot, target, status });
        }
        for (reason, (targets, verdicts)) in failed {
            let names: Vec<String> = targets.iter().map(Platform::to_string).collect();
            let diagnostic = self.diagnostic(range, &format!("assertion fails on {}: {reason}", names.join(", ")));
            let (compiler, fix) = (Some(Compiler::Ingot), fix.iter().cloned().collect());
            self.outcome.problems.push(Problem { diagnostic, compiler, targets, verdicts, fix });
        }
    }
}
