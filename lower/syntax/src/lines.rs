//! Turns file offsets into lines, both physical and as `//line` directives rename them.

use crate::Ustr;

/// `//line file:line[:column]` or its `/*line ...*/` form.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct LineDirective {
    /// The first offset that it governs.
    pub offset: u32,
    /// As written, so perhaps relative or empty. `None` keeps the file's own name.
    pub file: Option<Ustr>,
    pub line: u32,
}

/// The lines of one file, counted from 1.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct LineMap {
    starts: Vec<u32>,
    directives: Vec<LineDirective>,
}

impl LineMap {
    pub fn new(text: &[u8], directives: &[LineDirective]) -> Self {
        let later_starts = memchr::memchr_iter(b'\n', text).map(|newline| newline as u32 + 1);
        Self { starts: std::iter::once(0).chain(later_starts).collect(), directives: directives.to_vec() }
    }

    pub fn line(&self, offset: u32) -> u32 {
        self.starts.partition_point(|&start| start <= offset) as u32
    }

    /// In bytes, from 1.
    pub fn column(&self, offset: u32) -> u32 {
        offset - self.starts[self.line(offset) as usize - 1] + 1
    }

    /// The file (`None` for this one) and line that tracebacks show for `offset`.
    pub fn adjusted(&self, offset: u32) -> (Option<Ustr>, u32) {
        let line = self.line(offset);
        match self.directives[..self.directives.partition_point(|directive| directive.offset <= offset)].last() {
            Some(directive) => (directive.file, directive.line + (line - self.line(directive.offset))),
            None => (None, line),
        }
    }
}
