//! The rule engine. `docs/rules.md` describes the notation.
//!
//! Loading goes from text to rules without alternation or macros (`source`), then to checked rules (`compile`),
//! then to a decision tree per root operation (`tree`). `rewrite` applies them.

mod compile;
mod expr;
mod instance;
mod result;
mod rewrite;
mod source;
mod tree;
mod vocabulary;

use std::fmt;

use ustr::Ustr;

use self::compile::Rule;
pub use self::instance::Dice;
pub use self::rewrite::{Order, RuleLoop, Site};
use self::tree::Forest;
pub use self::vocabulary::Vocabulary;
use crate::OpTable;

/// Where a rule is written.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Debug)]
pub struct RuleName {
    pub file: Ustr,
    pub line: u32,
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

pub struct RuleSet {
    ops: OpTable,
    rules: Vec<Rule>,
    forest: Forest,
}

impl RuleSet {
    pub fn load(file: &str, text: &str, vocabulary: &Vocabulary) -> Result<Self, RuleError> {
        Self::load_all(&[(file, text)], vocabulary)
    }

    /// Loads several files, given by name and text, as one. Each can use the macros of those before it.
    pub fn load_all(files: &[(&str, &str)], vocabulary: &Vocabulary) -> Result<Self, RuleError> {
        let mut rules = Vec::new();
        let mut macros = source::Macros::default();
        for &(file, text) in files {
            let name = Ustr::from(file);
            let loaded = source::for_each_rule(text, &mut macros, |line, tokens| {
                rules.extend(compile::compile(RuleName { file: name, line }, tokens, vocabulary)?);
                Ok(())
            });
            loaded.map_err(|Mistake { offset, message }| {
                let before = &text[..text.floor_char_boundary(offset as usize)];
                let column = before.chars().rev().take_while(|&c| c != '\n').count() as u32 + 1;
                RuleError { file: file.into(), line: before.matches('\n').count() as u32 + 1, column, message }
            })?;
        }
        Ok(Self { ops: vocabulary.ops, forest: Forest::new(&rules, vocabulary.ops), rules })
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
