//! Edits that write assertions from the current code: one that pins a line, and those that update a failed one.
//!
//! Invariant: an edit changes only comments, and what it writes holds on the code that it was made from.

use std::collections::BTreeMap;
use std::ops::Range;
use std::path::{Path, PathBuf};

use ingot_check::{Assertions, Check, Expect, Pattern};

use super::{Assertion, Judgement};
use crate::listing::{Instruction, Listing};

#[derive(Clone, PartialEq, Eq, Debug)]
pub struct Edit {
    pub path: PathBuf,
    /// The bytes that it replaces.
    pub range: Range<usize>,
    pub text: String,
}

/// Puts a comment above a line that asserts its mnemonics. The listings are of one file, target and compiler.
/// `None` if the line has no instruction that all its instances share, or no comment can stand above it.
pub fn pin(listings: &[Listing], line: u32) -> Option<Edit> {
    let first = listings.first()?;
    let is_pinned = |it: &&Instruction| it.line == line && !it.is_bookkeeping() && !it.text.starts_with("TEXT ");
    let mut copies: BTreeMap<&str, Vec<&str>> = BTreeMap::new();
    let has_shapes = listings.iter().any(|listing| listing.name.contains("go.shape"));
    for (listing, body) in listings.iter().filter_map(|listing| Some((listing, listing.body.as_ref().ok()?))) {
        let texts: Vec<&str> = body.instructions.iter().filter(is_pinned).map(|it| it.text.as_str()).collect();
        let arguments = listing.name.split_once('[').and_then(|(_, rest)| rest.rsplit_once(']')).map_or("", |it| it.0);
        if !texts.is_empty() && (!has_shapes || arguments.is_empty() || arguments.contains("go.shape")) {
            copies.entry(arguments).or_default().extend(texts);
        }
    }
    let checks = ingot_check::pinning(&copies.into_values().collect::<Vec<_>>())?;

    let source = std::str::from_utf8(&first.source).ok()?;
    let start: usize = source.split_inclusive('\n').take(line as usize - 1).map(str::len).sum();
    let code = source[start..].split_inclusive('\n').next()?;
    let indent = &code[..code.len() - code.trim_start_matches([' ', '\t']).len()];
    let ending = if code.ends_with("\r\n") || source[..start].ends_with("\r\n") { "\r\n" } else { "\n" };
    let text = format!("{indent}// {}:{checks}{ending}", first.target);
    // Inside a raw string it would be no comment, and would change the program.
    let read_back = ingot_check::scan(&[&source[..start], &text, code].concat()).checks;
    let is_read = read_back.iter().any(|check| (start..start + text.len()).contains(&check.range.start));
    is_read.then(|| Edit { path: first.file.clone(), range: start..start, text })
}

/// Finds the fixes for one file's assertions, in order.
pub(super) struct Fixer<'a> {
    path: &'a Path,
    text: &'a str,
    checks: &'a [Check],
    /// The patterns that earlier fixes wrote, with their lines, so that two do not pin one instruction.
    written: Vec<(u32, Pattern)>,
}

impl<'a> Fixer<'a> {
    pub(super) fn new(path: &'a Path, text: &'a str, found: &'a Assertions) -> Self {
        Self { path, text, checks: &found.checks, written: Vec::new() }
    }

    /// Empty if the assertion holds, or if no text would. A claim is never weakened.
    pub(super) fn fix<'j>(
        &mut self,
        assertion: Assertion,
        judgements: impl Iterator<Item = &'j Judgement>,
    ) -> Vec<Edit> {
        let judgements: Vec<&Judgement> = judgements.collect();
        if judgements.iter().all(|it| it.complaint.is_none()) || judgements.iter().any(|it| it.seen.is_empty()) {
            return Vec::new();
        }
        let seen: Vec<&str> = judgements.iter().flat_map(|judgement| &judgement.seen).map(String::as_str).collect();
        let changes = match assertion {
            Assertion::Check(check) => self.fix_check(check, &seen).map(|text| vec![(check.range.clone(), text)]),
            Assertion::Ordered(group) => group.amended(&seen),
            Assertion::Claim(_) => None,
        };
        changes.into_iter().flatten().map(|(range, text)| Edit { path: self.path.into(), range, text }).collect()
    }

    fn fix_check(&mut self, check: &Check, seen: &[&str]) -> Option<String> {
        let line = check.subject?.line;
        let is_beside = |other: &&Check| {
            other.subject == check.subject && other.platforms == check.platforms && other.expect != Expect::None
        };
        let written = self.written.iter().filter(|written| written.0 == line).map(|written| &written.1);
        let others = self.checks.iter().filter(is_beside).filter(|other| other.range != check.range);
        let neighbours: Vec<Pattern> = others.map(|other| &other.pattern).chain(written).cloned().collect();
        let copies: Vec<Vec<&str>> = seen.iter().map(|text| text.lines().collect()).collect();
        let (text, pattern) = check.amended(&self.text[check.range.clone()], &copies, &neighbours)?;
        self.written.push((line, pattern));
        Some(text)
    }
}
