//! Holds a group of directives against a text, and rewrites the directives that fail.
//!
//! Labels cut the text into blocks. In a block, each ordered directive matches after the one before, and the
//! `-DAG` and `-NOT` lines between two of them are about the text between their matches.

use std::ops::Range;

use super::template::{Template, Variables, squeeze};
use super::{Kind, Mismatch, Ordered};

struct Run<'a> {
    group: &'a Ordered,
    input: &'a [u8],
    variables: Variables,
}

impl Ordered {
    pub fn run(&self, input: &str) -> Result<(), Mismatch> {
        let input = squeeze(input);
        let mut run = Run { group: self, input: input.as_bytes(), variables: Variables::default() };
        let (mut first, mut start) = (0, 0);
        for label in (0..self.directives.len()).filter(|&index| self.directives[index].kind == Kind::Label) {
            let end = run.require(label, start..input.len())?.end;
            run.block(first..label + 1, start..end)?;
            (first, start) = (label + 1, end);
        }
        run.block(first..self.directives.len(), start..input.len())
    }

    /// New patterns, each with the bytes that it replaces, with which the group holds on all inputs.
    /// A line that fails becomes the input's line that is most like it. A `CHECK-NOT` is never changed.
    pub fn amended(&self, inputs: &[&str]) -> Option<Vec<(Range<usize>, String)>> {
        let (mut group, mut edits) = (self.clone(), Vec::<(Range<usize>, String)>::new());
        while let Some((input, mismatch)) = inputs.iter().find_map(|input| Some((input, group.run(input).err()?))) {
            let directive = &mut group.directives[mismatch.directive];
            let range = directive.start..directive.range.end;
            let Range { start, end } = mismatch.searched;
            // The search starts in the line of the match before.
            let start = start + usize::from(mismatch.directive > 0);
            let lines = input
                .lines()
                .take(end)
                .skip(start)
                .map(|line| squeeze(line.split(" //").next().unwrap_or(line).trim()));
            let line = match directive.kind {
                _ if edits.iter().any(|edit| edit.0 == range) => return None,
                Kind::Not | Kind::Same => return None,
                Kind::Next => lines.into_iter().next()?,
                _ => lines.min_by_key(|line| strsim::levenshtein(line, directive.template.source()))?,
            };
            let pattern = line.replace("{{", "{{[{][{]}}").replace("[[", "{{\\[\\[}}").replace("*/", "*{{/}}");
            directive.template = Template::new(&pattern).ok()?;
            edits.push((range, pattern));
        }
        Some(edits)
    }
}

impl Run<'_> {
    fn line(&self, offset: usize) -> usize {
        self.input[..offset].iter().filter(|&&byte| byte == b'\n').count()
    }

    fn mismatch(&self, directive: usize, within: &Range<usize>, found: Option<usize>, what: &str) -> Mismatch {
        let template = &self.group.directives[directive].template;
        let mut reason = format!("`{}` {what}", template.source());
        for (name, value) in template.uses(&self.variables) {
            reason.extend(value.map(|value| format!(", with {name} as `{}`", String::from_utf8_lossy(value))));
        }
        let searched = self.line(within.start)..self.line(within.end) + 1;
        Mismatch { directive, reason, searched, found: found.map(|offset| self.line(offset)) }
    }

    fn find(&mut self, directive: usize, within: Range<usize>) -> Result<Option<Range<usize>>, Mismatch> {
        let template = &self.group.directives[directive].template;
        if let Some((name, _)) = template.uses(&self.variables).find(|(_, value)| value.is_none()) {
            return Err(self.mismatch(directive, &within, None, &format!("uses {name}, which nothing has defined")));
        }
        let found = template.find(&self.input[within.clone()], &mut self.variables);
        Ok(found.map(|found| within.start + found.start..within.start + found.end))
    }

    fn require(&mut self, directive: usize, within: Range<usize>) -> Result<Range<usize>, Mismatch> {
        self.find(directive, within.clone())?.ok_or_else(|| self.mismatch(directive, &within, None, "is not found"))
    }

    fn forbid(&mut self, directives: &mut Vec<usize>, within: Range<usize>) -> Result<(), Mismatch> {
        directives.drain(..).try_for_each(|directive| match self.find(directive, within.clone())? {
            Some(found) => Err(self.mismatch(directive, &within, Some(found.start), "is found, but should not be")),
            None => Ok(()),
        })
    }

    fn block(&mut self, directives: Range<usize>, Range { start: mut at, end }: Range<usize>) -> Result<(), Mismatch> {
        let kind = |index: usize| self.group.directives[index].kind;
        let (mut forbidden, mut unordered) = (Vec::new(), Vec::new());
        for index in directives.clone() {
            match kind(index) {
                Kind::Not => forbidden.push(index),
                Kind::Dag => {
                    self.unordered(index, at..end, &mut unordered)?;
                    if index + 1 == directives.end || kind(index + 1) != Kind::Dag {
                        self.forbid(&mut forbidden, at..unordered[0].start)?;
                        at = unordered.drain(..).next_back().map_or(at, |last| last.end);
                    }
                }
                ordered => {
                    let found = self.ordered(index, ordered, at..end)?;
                    self.forbid(&mut forbidden, at..found.start)?;
                    at = found.end;
                }
            }
        }
        self.forbid(&mut forbidden, at..end)
    }

    fn ordered(&mut self, directive: usize, kind: Kind, within: Range<usize>) -> Result<Range<usize>, Mismatch> {
        let mut found = self.require(directive, within.clone())?;
        let lines_on = self.input[within.start..found.start].iter().filter(|&&byte| byte == b'\n').count();
        let misplaced = match kind {
            Kind::Next if lines_on != 1 => "is not on the line after the match before it",
            Kind::Same if lines_on != 0 => "is not on the line of the match before it",
            Kind::Count(count) => {
                for seen in 1..count {
                    let too_few = format!("is found {seen} times, not {count}");
                    let next = self.find(directive, found.end..within.end)?;
                    match next.ok_or_else(|| self.mismatch(directive, &within, None, &too_few))? {
                        // It matches nothing, and would again each time.
                        next if next.end == found.end => break,
                        next => found.end = next.end,
                    }
                }
                return Ok(found);
            }
            _ => return Ok(found),
        };
        Err(self.mismatch(directive, &within, Some(found.start), misplaced))
    }

    /// Adds a match that overlaps none of `taken`, which is sorted.
    fn unordered(
        &mut self,
        directive: usize,
        within: Range<usize>,
        taken: &mut Vec<Range<usize>>,
    ) -> Result<(), Mismatch> {
        let (mut from, mut place) = (within.start, 0);
        loop {
            let found = self.find(directive, from..within.end)?;
            let what = if place == 0 { "is not found" } else { "is found only where another CHECK-DAG has matched" };
            let found = found.ok_or_else(|| self.mismatch(directive, &within, None, what))?;
            place += taken[place..].iter().take_while(|other| other.end <= found.start).count();
            match taken.get(place).filter(|other| other.start < found.end) {
                Some(other) => (from, place) = (other.end, place + 1),
                None => {
                    taken.insert(place, found);
                    return Ok(());
                }
            }
        }
    }
}
