//! Errors as clients get them: a message, and the text around it.

use std::ops::Range;
use std::path::PathBuf;
use std::sync::Arc;

use crate::failure::{Blame, Failure};

#[derive(Clone, PartialEq, Eq, Debug)]
pub struct Diagnostic {
    pub blame: Blame,
    pub message: String,
    pub place: Option<Place>,
    /// Further lines, such as the instructions that an assertion was held against.
    pub notes: Vec<String>,
}

/// A run of bytes in a file.
#[derive(Clone, PartialEq, Eq)]
pub struct Place {
    pub path: PathBuf,
    /// The whole file as it was compiled. It need not be UTF-8.
    pub text: Arc<[u8]>,
    pub range: Range<usize>,
    /// Physical, from 1.
    pub line: u32,
    /// In bytes, from 1.
    pub column: u32,
}

impl std::fmt::Debug for Place {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}:{}:{}", self.path.display(), self.line, self.column)
    }
}

impl Diagnostic {
    #[doc(hidden)]
    pub fn at(place: Place, failure: Failure) -> Self {
        Self { place: Some(place), ..failure.into() }
    }
}

impl From<Failure> for Diagnostic {
    fn from(Failure { blame, message }: Failure) -> Self {
        Self { blame, message, place: None, notes: Vec::new() }
    }
}

impl From<Failure> for Vec<Diagnostic> {
    fn from(failure: Failure) -> Self {
        vec![failure.into()]
    }
}

/// Puts diagnostics in the order of the source, without repeats.
pub fn sort_diagnostics(diagnostics: &mut Vec<Diagnostic>) {
    fn key(diagnostic: &Diagnostic) -> (Option<(&PathBuf, usize)>, &str) {
        (diagnostic.place.as_ref().map(|place| (&place.path, place.range.start)), &diagnostic.message)
    }
    diagnostics.sort_by(|a, b| key(a).cmp(&key(b)));
    diagnostics.dedup_by(|a, b| key(a) == key(b));
}
