//! The one place that converts between the protocol's positions and byte offsets.

use std::ops::Range;

use line_index::{LineCol, LineIndex, TextSize, WideEncoding, WideLineCol};
use tower_lsp::lsp_types::{self as lsp, ClientCapabilities, Position, PositionEncodingKind};

#[derive(Clone, Copy, PartialEq, Default)]
pub enum Encoding {
    Utf8,
    #[default]
    Utf16,
}

impl Encoding {
    pub fn negotiate(client: &ClientCapabilities) -> Self {
        let offered = client.general.as_ref().and_then(|general| general.position_encodings.as_ref());
        if offered.is_some_and(|kinds| kinds.contains(&PositionEncodingKind::UTF8)) { Self::Utf8 } else { Self::Utf16 }
    }

    pub fn kind(self) -> PositionEncodingKind {
        if self == Self::Utf8 { PositionEncodingKind::UTF8 } else { PositionEncodingKind::UTF16 }
    }
}

pub struct Positions<'a> {
    text: &'a str,
    index: LineIndex,
    encoding: Encoding,
}

impl<'a> Positions<'a> {
    pub fn new(text: &'a str, encoding: Encoding) -> Self {
        // The protocol ends a line at a lone carriage return too.
        let index = match text.contains('\r') {
            true => LineIndex::new(&text.replace("\r\n", " \n").replace('\r', "\n")),
            false => LineIndex::new(text),
        };
        Self { text, index, encoding }
    }

    /// A position past the end of its line or of the text means that end.
    pub fn offset(&self, Position { line, character }: Position) -> usize {
        let Some(range) = self.index.line(line) else { return self.text.len() };
        let content = self.text[range].trim_end_matches(['\r', '\n']);
        let col = character.min(content.len() as u32);
        let column = match self.encoding {
            Encoding::Utf8 => col,
            Encoding::Utf16 => {
                self.index.to_utf8(WideEncoding::Utf16, WideLineCol { line, col }).map_or(col, |at| at.col)
            }
        };
        usize::from(range.start()) + content.floor_char_boundary(column as usize)
    }

    pub fn position(&self, offset: usize) -> Position {
        let at @ LineCol { line, col } =
            self.index.line_col(TextSize::new(self.text.floor_char_boundary(offset) as u32));
        let wide = self.index.to_wide(WideEncoding::Utf16, at).filter(|_| self.encoding == Encoding::Utf16);
        Position::new(line, wide.map_or(col, |wide| wide.col))
    }

    pub fn range(&self, range: &Range<usize>) -> lsp::Range {
        lsp::Range::new(self.position(range.start), self.position(range.end))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn positions_convert_both_ways_and_are_clamped() {
        let text = "a\r\né😀x\ry";
        for (encoding, column) in [(Encoding::Utf8, 6), (Encoding::Utf16, 3)] {
            let positions = Positions::new(text, encoding);
            assert_eq!(positions.offset(Position::new(1, column)), 9);
            assert_eq!(positions.position(9), Position::new(1, column));
            assert_eq!(positions.offset(Position::new(0, u32::MAX)), 1);
            assert_eq!(positions.offset(Position::new(2, 0)), 11);
            assert_eq!(positions.offset(Position::new(9, 9)), text.len());
        }
    }
}
