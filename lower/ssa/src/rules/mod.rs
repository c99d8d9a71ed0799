//! The rule engine. `docs/rules.md` describes the notation.
//!
//! Loading goes from text to rules without alternation or macros (`source`), then to checked rules (`compile`,
//! `result_types`), then to a decision tree per root operation (`tree`). `rewrite` applies them.
//! For rules that are being edited, `reach` tells which can affect a function, and `trial` tests one.

mod compile;
mod expr;
mod instance;
mod reach;
mod result;
mod result_types;
mod rewrite;
mod source;
mod tree;
mod trial;
mod vocabulary;

use std::fmt;
use std::sync::{Arc, Mutex};

use ustr::Ustr;

use self::compile::Rule;
pub use self::instance::Dice;
pub use self::reach::OpSet;
pub use self::rewrite::{Order, RuleLoop, Site};
use self::source::Macros;
use self::tree::Forest;
pub use self::trial::Verdict;
pub use self::vocabulary::Vocabulary;
use crate::OpTable;

/// Checked rules as data, for the prover and the back end. It is no stable interface.
pub mod checked {
    pub use super::compile::{Node, Rule};
    pub use super::expr::Expr;
    pub use super::result::{Operand, Outcome, Step};
    pub use super::result_types::{Classes, InputClass};
    pub use super::vocabulary::{Datum, Helper, Kind};
    pub use crate::typing::{Operand as OperandType, TypeSet, Typing, mixes_words, typing};
}

/// Where a rule is written.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Debug)]
pub struct RuleName {
    pub file: Ustr,
    /// When it was loaded. A result can outlive an edit that moves the rule, so the file and the text identify it.
    pub line: u32,
    /// The rule as it is written, on one line.
    pub text: Ustr,
}

impl RuleName {
    /// No file has this many lines.
    const STORED: u32 = 1 << 31;

    /// Stands in [`Function::fired`](crate::Function) for a variable that holds the value, so that the name follows
    /// the value through the passes. Only explanations make these.
    #[doc(hidden)]
    pub fn of_variable(name: &str) -> Self {
        Self { file: Ustr::default(), line: u32::MAX, text: name.into() }
    }

    /// The same for a variable in memory, at this offset from the value.
    #[doc(hidden)]
    pub fn of_stored_variable(name: &str, offset: u16) -> Self {
        Self { line: Self::STORED + u32::from(offset), ..Self::of_variable(name) }
    }

    #[doc(hidden)]
    pub fn is_rule(self) -> bool {
        self.line < Self::STORED
    }

    #[doc(hidden)]
    pub fn variable(self) -> Option<&'static str> {
        (self.line == u32::MAX).then(|| self.text.as_str())
    }

    /// Its offset, and the variable.
    #[doc(hidden)]
    pub fn stored_variable(self) -> Option<(u16, Self)> {
        Some((self.line.checked_sub(Self::STORED)?.try_into().ok()?, Self { line: u32::MAX, ..self }))
    }
}

impl fmt::Display for RuleName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.file, self.line)
    }
}

#[derive(Clone, PartialEq, Eq, Debug)]
pub struct RuleError {
    pub file: String,
    pub line: u32,
    pub column: u32,
    /// In bytes.
    pub offset: usize,
    pub message: String,
}

impl fmt::Display for RuleError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}:{}: {}", self.file, self.line, self.column, self.message)
    }
}

impl std::error::Error for RuleError {}

/// An error at a byte offset in the rule file.
struct Mistake {
    offset: u32,
    message: String,
}

/// A clone shares the rules.
#[derive(Clone)]
pub struct RuleSet {
    ops: OpTable,
    rules: Arc<[Rule]>,
    /// Only in a layered set: each rule as it is written, also where no alternative's conditions can hold.
    written: Option<Arc<[RuleName]>>,
    forest: Arc<Forest>,
    /// Only in a set from [`RuleSet::watched`].
    met: Option<Arc<Mutex<OpSet>>>,
}

/// A rule file's name and text.
pub type RuleFile<'a> = (&'a str, &'a str);

struct Loader<'a> {
    vocabulary: &'a Vocabulary,
    /// Only for a layered set, which also has digests.
    written: Option<Vec<RuleName>>,
    rules: Vec<Rule>,
    errors: Vec<RuleError>,
}

impl Loader<'_> {
    /// A rule with a mistake is left out, with all its alternatives.
    fn read(&mut self, (file, text): RuleFile, macros: &mut Macros) {
        let file = Ustr::from(file);
        for item in source::items(text) {
            let (name, before) = (RuleName { file, line: item.line, text: item.on_one_line() }, self.rules.len());
            let (mut alternatives, mut ill_typed) = (0, Vec::new());
            let loaded = item.expand(macros, |tokens| {
                alternatives += 1;
                let Some(rule) = compile::compile(name, tokens, self.vocabulary)? else { return Ok(()) };
                match result_types::check(&rule, self.vocabulary) {
                    Ok(()) => {}
                    // Its conditions may be there to rule it out.
                    Err(message) if !rule.conditions.is_empty() => ill_typed.push(result_types::at(tokens, message)),
                    Err(message) => return Err(result_types::at(tokens, message)),
                }
                self.rules
                    .push(Rule { digest: if self.written.is_some() { reach::digest(tokens) } else { 0 }, ..rule });
                Ok(())
            });
            let has_use = ill_typed.len() < self.rules.len() - before;
            let loaded = loaded.and(ill_typed.into_iter().next().filter(|_| !has_use).map_or(Ok(()), Err));
            if let (Some(written), Ok(()), 1..) = (&mut self.written, &loaded, alternatives) {
                written.push(name);
            }
            if let Err(Mistake { offset, message }) = loaded {
                self.rules.truncate(before);
                let offset = text.floor_char_boundary(offset as usize).max(item.start);
                let line = item.line + text[item.start..offset].matches('\n').count() as u32;
                let column = text[..offset].chars().rev().take_while(|&c| c != '\n').count() as u32 + 1;
                self.errors.push(RuleError { file: file.to_string(), line, column, offset, message });
            }
        }
    }

    fn finish(self) -> (RuleSet, Vec<RuleError>) {
        let (ops, rules) = (self.vocabulary.ops, self.rules);
        let (forest, written) = (Forest::new(&rules, ops).into(), self.written.map(Arc::from));
        (RuleSet { ops, forest, rules: rules.into(), written, met: None }, self.errors)
    }
}

impl RuleSet {
    pub fn load(file: &str, text: &str, vocabulary: &Vocabulary) -> Result<Self, RuleError> {
        Self::load_all(&[(file, text)], vocabulary)
    }

    /// Loads several files as one. Each can use the macros of those before it.
    pub fn load_all(files: &[RuleFile], vocabulary: &Vocabulary) -> Result<Self, RuleError> {
        let mut loader = Loader { vocabulary, written: None, rules: Vec::new(), errors: Vec::new() };
        let mut macros = Macros::default();
        files.iter().for_each(|&file| loader.read(file, &mut macros));
        let (rules, errors) = loader.finish();
        errors.into_iter().next().map_or(Ok(rules), Err)
    }

    /// Loads `base` as one, and puts the rules of `extras` before it. Each of those can use its macros.
    /// Gives every rule that has no mistake, and all the mistakes.
    pub fn load_layers(base: &[RuleFile], extras: &[RuleFile], vocabulary: &Vocabulary) -> (Self, Vec<RuleError>) {
        let mut loader = Loader { vocabulary, written: Some(Vec::new()), rules: Vec::new(), errors: Vec::new() };
        let mut macros = Macros::default();
        base.iter().for_each(|&file| loader.read(file, &mut macros));
        let in_base = loader.rules.len();
        extras.iter().for_each(|&file| loader.read(file, &mut macros.inherited()));
        loader.rules.rotate_left(in_base);
        loader.finish()
    }

    pub fn ops(&self) -> OpTable {
        self.ops
    }

    /// Each alternative, in the order in which they are tried.
    #[doc(hidden)]
    pub fn checked(&self) -> &[Rule] {
        &self.rules
    }

    /// Each rule as it is written, if the set is [layered](Self::load_layers).
    #[doc(hidden)]
    pub fn written(&self) -> Option<&[RuleName]> {
        self.written.as_deref()
    }

    #[doc(hidden)]
    pub fn filtered(&self, keeps: impl Fn(&Rule) -> bool) -> Self {
        let rules: Vec<Rule> = self.rules.iter().filter(|rule| keeps(rule)).cloned().collect();
        Self { forest: Forest::new(&rules, self.ops).into(), rules: rules.into(), ..self.clone() }
    }
}

impl fmt::Debug for RuleSet {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} rules", self.rules.len())
    }
}
