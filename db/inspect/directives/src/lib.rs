//! The language of assembly assertions: comments such as `// arm64:"ADDS" -"CMP"`.
//!
//! [`scan`] finds the three kinds in a file's text: a [`Check`] of one line's instructions, a [`Claim`] about the
//! meaning of a statement's code, and an [`Ordered`] group in FileCheck's notation.
//!
//! Invariant: text that looks like an assertion becomes one, or an [`Error`]; none is dropped.
//!
//! Knows nothing of the compiler, not even which targets it has.

mod amend;
mod claim;
mod comments;
mod ordered;
mod parse;
mod pattern;
mod platform;
mod regexp;

use std::fmt;
use std::ops::Range;

pub use amend::pinning;
pub use claim::{AnyClaim, Claim, Demand, Property};
pub use ordered::{Directive, Mismatch, Ordered};
pub use parse::{scan, scan_all};
pub use pattern::Pattern;
pub use platform::Platform;

/// All that one file asserts, in source order.
#[derive(Clone, PartialEq, Eq, Debug, Default)]
pub struct Assertions {
    pub checks: Vec<Check>,
    pub claims: Vec<Claim>,
    pub ordered: Vec<Ordered>,
    pub errors: Vec<Error>,
}

/// Something that was meant as an assertion and cannot be read as one.
#[derive(Clone, PartialEq, Eq, Debug)]
pub struct Error {
    /// In bytes from the start of the file.
    pub range: Range<usize>,
    pub message: String,
}

/// One quoted pattern, with the platforms and the line that it is about.
#[derive(Clone, PartialEq, Eq, Debug)]
pub struct Check {
    /// The bytes of the pattern, with its quotes and its `-` or count.
    pub range: Range<usize>,
    /// Never empty. The check must hold on each.
    pub platforms: Vec<Platform>,
    /// `None` if no code follows the comment, which makes the check fail.
    pub subject: Option<Subject>,
    pub expect: Expect,
    pub pattern: Pattern,
}

/// The line of code that a check is about.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub struct Subject {
    /// The physical line, counted from 1.
    pub line: u32,
    /// Where the line's code starts, in bytes from the start of the file.
    pub offset: usize,
}

/// How many of a line's instructions must match.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Expect {
    AtLeastOne,
    None,
    Exactly(u32),
}

/// Why a check does not hold. It prints as a sentence that names the pattern.
#[derive(Clone, PartialEq, Eq, Debug)]
pub struct Failure {
    pub expect: Expect,
    pub pattern: Pattern,
    /// The indices of the instructions that matched.
    pub matched: Vec<usize>,
}

impl Check {
    /// Holds the check against the text of each instruction of its line.
    ///
    /// A negative check holds on an empty line, so the caller must first see that the function has code.
    pub fn evaluate<S: AsRef<str>>(&self, instructions: impl IntoIterator<Item = S>) -> Result<(), Failure> {
        let matched: Vec<usize> = instructions
            .into_iter()
            .enumerate()
            .filter_map(|(index, text)| self.pattern.matches(text.as_ref()).then_some(index))
            .collect();
        let holds = match self.expect {
            Expect::AtLeastOne => !matched.is_empty(),
            Expect::None => matched.is_empty(),
            Expect::Exactly(count) => matched.len() == count as usize,
        };
        if holds { Ok(()) } else { Err(Failure { expect: self.expect, pattern: self.pattern.clone(), matched }) }
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.matched.len() {
            0 => write!(f, "no instruction matches {}", self.pattern)?,
            1 => write!(f, "1 instruction matches {}", self.pattern)?,
            count => write!(f, "{count} instructions match {}", self.pattern)?,
        }
        match self.expect {
            Expect::AtLeastOne => Ok(()),
            Expect::None => f.write_str(", but none should"),
            Expect::Exactly(count) => write!(f, ", but exactly {count} should"),
        }
    }
}
