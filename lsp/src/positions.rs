//! The one place that converts between the protocol's positions and byte offsets.

use std::borrow::Cow;
use std::ops::Range;

use tower_lsp::lsp_types::{self as lsp, ClientCapabilities, Position, PositionEncodingKind};

#[derive(Clone, Copy, PartialEq, Default)]
pub(crate) enum Encoding {
    Utf8,
    #[default]
    Utf16,
}

impl Encoding {
    pub(crate) fn negotiate(client: &ClientCapabilities) -> Self {
        let offered = client.general.as_ref().and_then(|general| general.position_encodings.as_ref());
        if offered.is_some_and(|kinds| kinds.contains(&PositionEncodingKind::UTF8)) { Self::Utf8 } else { Self::Utf16 }
    }

    pub(crate) fn kind(self) -> PositionEncodingKind {
        if self == Self::Utf8 { PositionEncodingKind::UTF8 } else { PositionEncodingKind::UTF16 }
    }
}

/// It counts line ends afresh for each position: on a 12,000-line file, building an index cost a tenth of an edit.
pub(crate) struct Positions<'a> {
    /// Every line ends in `\n`, and all offsets are the original's.
    text: Cow<'a, str>,
    encoding: Encoding,
}

fn line_ends(bytes: &[u8]) -> usize {
    memchr::memchr_iter(b'\n', bytes).count()
}

impl<'a> Positions<'a> {
    pub(crate) fn new(text: &'a str, encoding: Encoding) -> Self {
        // The protocol ends a line at a lone carriage return too.
        let text = match memchr::memchr(b'\r', text.as_bytes()) {
            Some(_) => text.split("\r\n").map(|part| part.replace('\r', "\n")).collect::<Vec<_>>().join("\r\n").into(),
            None => text.into(),
        };
        Self { text, encoding }
    }

    fn width(&self, character: char) -> usize {
        if self.encoding == Encoding::Utf8 { character.len_utf8() } else { character.len_utf16() }
    }

    fn line_start(&self, line: usize) -> Option<usize> {
        const BLOCK: usize = 4096;
        let Some(mut ends_to_pass) = line.checked_sub(1) else { return Some(0) };
        for (number, block) in self.text.as_bytes().chunks(BLOCK).enumerate() {
            match ends_to_pass.checked_sub(line_ends(block)) {
                Some(rest) => ends_to_pass = rest,
                None => return Some(number * BLOCK + memchr::memchr_iter(b'\n', block).nth(ends_to_pass)? + 1),
            }
        }
        None
    }

    /// A position past the end of its line or of the text means that end.
    pub(crate) fn offset(&self, Position { line, character }: Position) -> usize {
        let Some(start) = self.line_start(line as usize) else { return self.text.len() };
        let mut column = 0;
        let is_reached = |next: char| {
            column += self.width(next);
            column > character as usize || next == '\r' || next == '\n'
        };
        self.text[start..].find(is_reached).map_or(self.text.len(), |length| start + length)
    }
}

/// For a request that converts many positions. Its own lines are Go's: from 1, and ended only by `\n`.
pub(crate) struct Lines<'a> {
    text: &'a str,
    positions: Positions<'a>,
    starts: Vec<usize>,
    /// The protocol's, which are more if the text has a lone carriage return.
    protocol_starts: Vec<usize>,
}

impl<'a> Lines<'a> {
    pub(crate) fn new(text: &'a str, encoding: Encoding) -> Self {
        let starts_in = |text: &str| -> Vec<usize> {
            [0].into_iter().chain(memchr::memchr_iter(b'\n', text.as_bytes()).map(|end| end + 1)).collect()
        };
        let positions = Positions::new(text, encoding);
        Self { text, starts: starts_in(text), protocol_starts: starts_in(&positions.text), positions }
    }

    pub(crate) fn offset(&self, position: Position) -> usize {
        self.positions.offset(position)
    }

    /// In the protocol's columns.
    pub(crate) fn width(&self, text: &str) -> u32 {
        text.chars().map(|character| self.positions.width(character) as u32).sum()
    }

    pub(crate) fn position(&self, offset: usize) -> Position {
        let offset = self.text.floor_char_boundary(offset);
        let line = self.protocol_starts.partition_point(|&start| start <= offset) - 1;
        Position::new(line as u32, self.width(self.text[self.protocol_starts[line]..offset].trim_end_matches('\r')))
    }

    pub(crate) fn range(&self, range: &Range<usize>) -> lsp::Range {
        lsp::Range::new(self.position(range.start), self.position(range.end))
    }

    pub(crate) fn line_at(&self, offset: usize) -> u32 {
        self.starts.partition_point(|&start| start <= offset) as u32
    }

    pub(crate) fn start(&self, line: u32) -> usize {
        self.starts.get(line.saturating_sub(1) as usize).copied().unwrap_or(self.text.len())
    }

    /// Before its line break.
    pub(crate) fn end(&self, line: u32) -> usize {
        self.start(line) + self.text(line).len()
    }

    pub(crate) fn text(&self, line: u32) -> &'a str {
        self.text[self.start(line)..].lines().next().unwrap_or_default()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn positions_convert_both_ways_and_are_clamped() {
        let text = "a\r\né😀x\ry";
        for (encoding, column) in [(Encoding::Utf8, 6), (Encoding::Utf16, 3)] {
            let positions = Lines::new(text, encoding);
            assert_eq!(positions.offset(Position::new(1, column)), 9);
            assert_eq!(positions.position(9), Position::new(1, column));
            assert_eq!(positions.offset(Position::new(0, u32::MAX)), 1);
            assert_eq!(positions.offset(Position::new(2, 0)), 11);
            assert_eq!(positions.offset(Position::new(9, 9)), text.len());
        }
        let long = "abc\n".repeat(3000);
        let positions = Positions::new(&long, Encoding::Utf16);
        assert!((0..3000).all(|line| positions.offset(Position::new(line, 1)) == 4 * line as usize + 1));
    }
}
