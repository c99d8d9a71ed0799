//! The rule engine. `docs/rules.md` describes the notation.
//!
//! Loading goes from text to rules without alternation or macros (`source`), then to checked rules (`compile`),
//! then to a decision tree per root operation (`tree`). `rewrite` applies them.
//! For rules that are being edited, `reach` tells which can affect a function, and `trial` tests one.

mod compile;
mod expr;
mod instance;
mod reach;
mod result;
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
    forest: Arc<Forest>,
    /// Only in a set from [`RuleSet::watched`].
    met: Option<Arc<Mutex<OpSet>>>,
}

/// A rule file's name and text.
pub type RuleFile<'a> = (&'a str, &'a str);

struct Loader<'a> {
    vocabulary: &'a Vocabulary,
    takes_digests: bool,
    rules: Vec<Rule>,
    errors: Vec<RuleError>,
}

impl Loader<'_> {
    /// A rule with a mistake is left out, with all its alternatives.
    fn read(&mut self, (file, text): RuleFile, macros: &mut Macros) {
        let file = Ustr::from(file);
        for item in source::items(text) {
            let (name, before) = (RuleName { file, line: item.line, text: item.on_one_line() }, self.rules.len());
            let loaded = item.expand(macros, |tokens| {
                let digest = if self.takes_digests { reach::digest(tokens) } else { 0 };
                self.rules.extend(compile::compile(name, tokens, self.vocabulary)?.map(|rule| Rule { digest, ..rule }));
                Ok(())
            });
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
        (RuleSet { ops, forest: Forest::new(&rules, ops).into(), rules: rules.into(), met: None }, self.errors)
    }
}

impl RuleSet {
    pub fn load(file: &str, text: &str, vocabulary: &Vocabulary) -> Result<Self, RuleError> {
        Self::load_all(&[(file, text)], vocabulary)
    }

    /// Loads several files as one. Each can use the macros of those before it.
    pub fn load_all(files: &[RuleFile], vocabulary: &Vocabulary) -> Result<Self, RuleError> {
        let mut loader = Loader { vocabulary, takes_digests: false, rules: Vec::new(), errors: Vec::new() };
        let mut macros = Macros::default();
        files.iter().for_each(|&file| loader.read(file, &mut macros));
        let (rules, errors) = loader.finish();
        errors.into_iter().next().map_or(Ok(rules), Err)
    }

    /// Loads `base` as one, and puts the rules of `extras` before it. Each of those can use its macros.
    /// Gives every rule that has no mistake, and all the mistakes.
    pub fn load_layers(base: &[RuleFile], extras: &[RuleFile], vocabulary: &Vocabulary) -> (Self, Vec<RuleError>) {
        let mut loader = Loader { vocabulary, takes_digests: true, rules: Vec::new(), errors: Vec::new() };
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
}

impl fmt::Debug for RuleSet {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} rules", self.rules.len())
    }
}
