//! Finds a file's comments, and the line of code that each is about.
//!
//! Knows only enough of Go's tokens to tell comments from strings and runes.

use std::ops::Range;

use crate::Subject;

/// One line's worth of a comment, without its delimiters.
pub(crate) struct Comment {
    pub range: Range<usize>,
    pub subject: Option<Subject>,
    /// The number of the top-level declaration that the subject is in.
    pub declaration: u32,
}

struct Scanner {
    comments: Vec<Comment>,
    /// How many comments already know their subject.
    placed: usize,
    line: u32,
    /// Where the current line's code starts.
    code: Option<usize>,
    /// How many brackets are open, now and at the start of the line.
    depth: u32,
    depth_at_start: u32,
    declaration: u32,
}

impl Scanner {
    fn comment(&mut self, range: Range<usize>) {
        self.comments.push(Comment { range, subject: None, declaration: u32::MAX });
    }

    fn end_line(&mut self) {
        if let Some(offset) = self.code.take() {
            self.declaration += u32::from(self.depth_at_start == 0);
            for comment in &mut self.comments[self.placed..] {
                comment.subject = Some(Subject { line: self.line, offset });
                comment.declaration = self.declaration;
            }
            self.placed = self.comments.len();
        }
        (self.line, self.depth_at_start) = (self.line + 1, self.depth);
    }
}

pub(crate) fn find(text: &str) -> Vec<Comment> {
    let bytes = text.as_bytes();
    let mut scanner =
        Scanner { comments: Vec::new(), placed: 0, line: 1, code: None, depth: 0, depth_at_start: 0, declaration: 0 };
    let position_of = |needle: &str, from: usize| text[from..].find(needle).map_or(text.len(), |at| from + at);
    let newlines = |range: Range<usize>| range.filter(|&at| bytes[at] == b'\n');
    let mut at = text.len() - text.trim_start_matches('\u{feff}').len();
    while at < bytes.len() {
        let start = at;
        at += 1;
        match (bytes[start], bytes.get(at)) {
            (b'\n', _) => scanner.end_line(),
            (b' ' | b'\t' | b'\r', _) => {}
            (b'/', Some(b'/')) => {
                at = position_of("\n", at);
                scanner.comment(start + 2..at);
            }
            (b'/', Some(b'*')) => {
                let mut piece = start + 2;
                let end = position_of("*/", piece);
                for newline in newlines(piece..end) {
                    scanner.comment(piece..newline);
                    scanner.end_line();
                    piece = newline + 1;
                }
                scanner.comment(piece..end);
                at = end + 2;
            }
            (b'`', _) => {
                scanner.code.get_or_insert(start);
                let end = position_of("`", at);
                for newline in newlines(at..end) {
                    scanner.end_line();
                    scanner.code = Some(newline + 1);
                }
                at = end + 1;
            }
            (quote @ (b'"' | b'\''), _) => {
                scanner.code.get_or_insert(start);
                at = end_of_literal(bytes, at, quote);
            }
            (byte, _) => {
                scanner.code.get_or_insert(start);
                scanner.depth += u32::from(b"([{".contains(&byte));
                scanner.depth = scanner.depth.saturating_sub(u32::from(b")]}".contains(&byte)));
            }
        }
    }
    scanner.end_line();
    scanner.comments
}

/// The offset after the closing quote. A half-typed literal ends with its line.
fn end_of_literal(bytes: &[u8], mut at: usize, quote: u8) -> usize {
    while let Some(&byte) = bytes.get(at) {
        match byte {
            b'\n' => break,
            b'\\' if bytes.get(at + 1) != Some(&b'\n') => at += 2,
            _ if byte == quote => return at + 1,
            _ => at += 1,
        }
    }
    at
}
