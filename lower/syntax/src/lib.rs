//! An error-tolerant Go parser that works one declaration at a time.
//!
//! [`outline`] cuts a file into chunks, and [`parse`] turns one chunk's text into a [`Tree`] and a [`SourceMap`].
//!
//! Invariant: a tree holds no positions, so a new comment or blank line gives an equal tree.
//!
//! Knows nothing of types, other files or the editor.

mod ast;
mod constraint;
mod directive;
mod lexer;
mod lines;
mod literal;
mod outline;
mod outliner;
mod parser;
mod tree;

pub use ast::*;
pub use constraint::Constraint;
pub use lines::{LineDirective, LineMap};
pub use literal::{StringLiteral, string_literal};
pub use outline::{Chunk, DeclKind, Directive, ImportSpec, Outline, outline};
pub use outliner::Outliner;
pub use parser::parse;
pub use tree::{DeclaredName, List, NodeId, Parsed, SourceMap, SyntaxError, Text, Tree};
pub use ustr::Ustr;

/// How deep brackets, blocks and unary operators may nest.
pub const MAX_NESTING: u32 = 12_500;
/// How long a chain of binary operators, calls, selectors or `else if` may be.
pub const MAX_CHAIN: u32 = 125_000;

/// Whether other packages may use `name`.
pub fn is_exported(name: &str) -> bool {
    use unicode_general_category::{GeneralCategory, get_general_category};
    match name.chars().next() {
        Some(first) if first.is_ascii() => first.is_ascii_uppercase(),
        Some(first) => get_general_category(first) == GeneralCategory::UppercaseLetter,
        None => false,
    }
}
