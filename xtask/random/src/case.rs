//! One random function, and how to shrink it.
//!
//! Invariant: any part can be replaced by its stand-in and the function still compiles. So many smaller variants
//! can be tried in one program.

use std::collections::BTreeSet;
use std::ops::Range;
use std::rc::Rc;

use crate::source::Source;

/// About how much source the variants in one program may have.
const BATCH_BYTES: usize = 100_000;

/// A statement or expression.
pub(crate) struct Part {
    pub range: Range<usize>,
    pub stand_in: String,
}

pub(crate) struct Variable {
    pub name: String,
    pub ty: String,
    /// In terms of the arguments x, y and z.
    pub first_value: String,
}

pub(crate) struct Body {
    pub text: String,
    /// Outer parts come before those inside them, and earlier before later.
    pub parts: Vec<Part>,
    pub variables: Vec<Variable>,
}

#[derive(Clone)]
pub struct Case {
    body: Rc<Body>,
    /// Indices into the body's parts.
    replaced: BTreeSet<usize>,
}

impl Case {
    pub fn generate(seed: u64) -> Case {
        Case { body: Rc::new(crate::generate::body(seed)), replaced: BTreeSet::new() }
    }

    /// The case as a Go function, after the declarations that it needs.
    pub fn function(&self, name: &str) -> String {
        let Source { library, main } = self.source(name);
        library + &main
    }

    pub(crate) fn source(&self, name: &str) -> Source {
        let (mut text, mut copied) = (String::new(), 0);
        for part in self.replaced.iter().map(|&index| &self.body.parts[index]) {
            if part.range.start >= copied {
                text.extend([&self.body.text[copied..part.range.start], &part.stand_in]);
                copied = part.range.end;
            }
        }
        text.push_str(&self.body.text[copied..]);
        Source::new(name, &text, &self.body.variables)
    }

    /// The parts that are still there, largest first.
    fn remaining(&self) -> Vec<usize> {
        let (mut remaining, mut hidden_until) = (Vec::new(), 0);
        for (index, part) in self.body.parts.iter().enumerate() {
            if self.replaced.contains(&index) {
                hidden_until = hidden_until.max(part.range.end);
            } else if part.range.start >= hidden_until && part.range.len() > part.stand_in.len() {
                remaining.push(index);
            }
        }
        remaining.sort_by_key(|&index| std::cmp::Reverse(self.body.parts[index].range.len()));
        remaining
    }

    fn without(&self, parts: &[usize]) -> Case {
        Case { body: self.body.clone(), replaced: self.replaced.iter().chain(parts).copied().collect() }
    }
}

/// Shrinks a failing case. `fails` tells, for each of some cases, whether it fails too.
pub fn reduce<E>(mut case: Case, mut fails: impl FnMut(&[Case]) -> Result<Vec<bool>, E>) -> Result<Case, E> {
    let mut needed = BTreeSet::new();
    loop {
        let batch = (BATCH_BYTES / case.function("").len()).max(12);
        let parts: Vec<usize> =
            case.remaining().into_iter().filter(|part| !needed.contains(part)).take(batch).collect();
        if parts.is_empty() {
            return Ok(case);
        }
        let verdicts = fails(&parts.iter().map(|&part| case.without(&[part])).collect::<Vec<_>>())?;
        let (spare, kept): (Vec<_>, Vec<_>) =
            parts.into_iter().zip(verdicts).partition(|&(_, still_fails)| still_fails);
        needed.extend(kept.into_iter().map(|(part, _)| part));
        // Parts that can each go may not be able to go together, so take as many as can.
        let spare: Vec<usize> = spare.into_iter().map(|(part, _)| part).collect();
        let mut variants: Vec<Case> = (1..=spare.len()).map(|count| case.without(&spare[..count])).collect();
        if !variants.is_empty() {
            case = variants.swap_remove(fails(&variants)?.iter().rposition(|&still_fails| still_fails).unwrap_or(0));
        }
    }
}
