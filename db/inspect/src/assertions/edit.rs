//! Edits that update a failed assertion from the current code.
//!
//! Invariant: an edit changes only comments, and what it writes holds on the code that it was made from.

use std::ops::Range;
use std::path::{Path, PathBuf};

use ingot_check::{Assertions, Check, Expect, Pattern, Platform};

use super::pins::Pin;
use super::{Assertion, Judgement};

#[derive(Clone, PartialEq, Eq, Debug)]
pub struct Edit {
    pub path: PathBuf,
    /// The bytes that it replaces.
    pub range: Range<usize>,
    pub text: String,
}

/// Finds the fixes for one file's assertions, in order.
pub(super) struct Fixer<'a> {
    path: &'a Path,
    text: &'a str,
    checks: &'a [Check],
    /// The patterns that earlier fixes wrote, with their lines, so that two do not pin one instruction.
    written: Vec<(u32, Pattern)>,
    /// Where the last removal ended.
    removed_to: usize,
}

impl<'a> Fixer<'a> {
    pub(super) fn new(path: &'a Path, text: &'a str, found: &'a Assertions) -> Self {
        Self { path, text, checks: &found.checks, written: Vec::new(), removed_to: 0 }
    }

    /// Empty if the assertion holds, or if no text would. A claim is never weakened.
    pub(super) fn fix(&mut self, assertion: Assertion, judgements: &[(Platform, &Judgement)]) -> Vec<Edit> {
        let all = || judgements.iter().map(|it| it.1);
        let seen: Vec<&str> = all().flat_map(|judgement| &judgement.seen).map(String::as_str).collect();
        let changes = match assertion {
            _ if all().all(|it| it.complaint.is_none()) => None,
            Assertion::Claim(claim) => {
                let pins: Option<Vec<_>> =
                    judgements.iter().map(|(platform, it)| Some((*platform, it.pin.as_ref()?))).collect();
                let text =
                    pins.zip(claim.subject).and_then(|(pins, subject)| Pin::spell(&pins, self.text, subject.line));
                text.map(|text| vec![(claim.range.clone(), text)])
            }
            _ if all().any(|it| it.seen.is_empty()) => None,
            Assertion::Check(check) => {
                let worthy: Vec<&str> = all().flat_map(|judgement| &judgement.worthy).map(String::as_str).collect();
                self.fix_check(check, &seen, &worthy).map(|change| vec![change])
            }
            Assertion::Ordered(group) => group.amended(&seen),
        };
        changes.into_iter().flatten().map(|(range, text)| Edit { path: self.path.into(), range, text }).collect()
    }

    fn fix_check(&mut self, check: &Check, seen: &[&str], worthy: &[&str]) -> Option<(Range<usize>, String)> {
        let line = check.subject?.line;
        let is_beside = |other: &&Check| {
            other.subject == check.subject && other.platforms == check.platforms && other.expect != Expect::None
        };
        let written = self.written.iter().filter(|written| written.0 == line).map(|written| &written.1);
        let others = self.checks.iter().filter(is_beside).filter(|other| other.range != check.range);
        let neighbours: Vec<Pattern> = others.map(|other| &other.pattern).chain(written).cloned().collect();
        let [copies, worthy] =
            [seen, worthy].map(|texts| texts.iter().map(|text| text.lines().collect()).collect::<Vec<Vec<_>>>());
        let is_taken = |text: &&str| !check.pattern.matches(text) && neighbours.iter().any(|it| it.matches(text));
        if check.expect != Expect::None && worthy.iter().all(|texts| !texts.is_empty() && texts.iter().all(is_taken)) {
            return self.removal(check).map(|range| (range, String::new()));
        }
        let (text, pattern) = check.amended_among(&self.text[check.range.clone()], &copies, &worthy, &neighbours)?;
        self.written.push((line, pattern));
        Some((check.range.clone(), text))
    }

    /// A check, and what parts it from another of its list. `None` if it is the only one.
    fn removal(&mut self, check: &Check) -> Option<Range<usize>> {
        let is_gap =
            |gap: Range<usize>| self.text.get(gap).is_some_and(|it| it.trim_matches([',', ' ', '\t']).is_empty());
        let (Range { start, end }, ranges) = (check.range.clone(), || self.checks.iter().map(|it| &it.range));
        let to_next = ranges().find(|next| is_gap(end..next.start)).map(|next| start..next.start);
        let from_last = || ranges().find(|last| is_gap(last.end..start)).map(|last| last.end.max(self.removed_to)..end);
        let range = to_next.or_else(from_last)?;
        self.removed_to = range.end;
        Some(range)
    }
}
