//! From a file's text to its functions and variables.

mod data;
mod expression;
mod file;
mod labels;
mod lex;
mod operands;
mod preprocess;
mod scalable;

use std::ops::Range;
use std::path::PathBuf;
use std::sync::Arc;

use ingot_isa::Symbol;
use ustr::Ustr;

pub(crate) use self::data::Variable;
pub use self::file::parse;
use crate::code::Code;
use crate::dialect::Dialect;
use crate::text::Text;

#[derive(Clone, PartialEq, Eq, Debug)]
pub struct Source {
    pub path: PathBuf,
    pub text: Arc<[u8]>,
}

pub struct Options<'a> {
    pub dialect: Dialect,
    /// The package's path as symbols spell it.
    pub prefix: &'a str,
    /// Macros that are defined as 1.
    pub defined: &'a [String],
}

/// Where a statement stands. For one that comes out of a macro, that is the macro's use.
#[derive(Clone, PartialEq, Eq, Debug, Default)]
#[non_exhaustive]
pub struct Origin {
    /// An index into [`File::sources`].
    pub source: usize,
    pub range: Range<usize>,
    pub line: u32,
    /// The file and line for tracebacks, which `#line` can set.
    pub(crate) reported: (Ustr, u32),
}

#[derive(Clone, PartialEq, Eq, Debug)]
#[non_exhaustive]
pub struct Error {
    pub origin: Origin,
    pub message: String,
}

#[derive(Clone, PartialEq, Eq, Debug)]
#[non_exhaustive]
pub struct Function {
    pub text: Arc<Text>,
    /// For each statement.
    pub origins: Vec<Origin>,
}

impl Function {
    /// Those of its code, with their places.
    pub fn errors(&self, code: &Code) -> impl Iterator<Item = Error> {
        let placed = |(statement, message): &(usize, String)| Error {
            origin: self.origins[*statement].clone(),
            message: message.clone(),
        };
        code.errors.iter().map(placed)
    }
}

/// What the compiler must know to bridge the two calling conventions.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
#[non_exhaustive]
pub struct SymbolUse {
    pub symbol: Symbol,
    /// Otherwise it is referred to.
    pub is_defined: bool,
}

#[derive(Clone, PartialEq, Eq, Debug, Default)]
#[non_exhaustive]
pub struct File {
    /// The file itself, and then what it includes.
    pub sources: Vec<Source>,
    pub functions: Vec<Function>,
    /// Those of symbols that other files can name. An error in another operand hides none.
    pub uses: Vec<SymbolUse>,
    /// Those of single statements.
    pub errors: Vec<Error>,
    /// Those of directives and macros, which spoil the file as a whole.
    pub malformations: Vec<Error>,
    pub(crate) variables: Vec<Variable>,
    pub(crate) prefix: String,
}

/// Stands in for one of the headers that Go installs.
pub fn builtin_header(name: &str) -> Option<Source> {
    let text: &[u8] = match name {
        "textflag.h" => include_bytes!("../../include/textflag.h"),
        "funcdata.h" => include_bytes!("../../include/funcdata.h"),
        _ => return None,
    };
    Some(Source { path: name.into(), text: text.into() })
}
