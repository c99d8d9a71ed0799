//! The outline and the parser, seen from outside.

mod fragments;
mod outline;
mod parser;
mod robustness;

use ingot_syntax::{LineMap, outline, parse};

/// The lines of a file on which the outline or the parser reports an error.
fn error_lines(source: &[u8]) -> Vec<u32> {
    let (outline, lines) = (outline(source), LineMap::new(source, &[]));
    let mut offsets: Vec<u32> = outline.errors.iter().map(|error| error.range.start).collect();
    for chunk in &outline.chunks {
        let parsed = parse(&source[chunk.range.start as usize..chunk.range.end as usize]);
        offsets.extend(parsed.errors.iter().map(|error| chunk.range.start + error.range.start));
    }
    offsets.sort_unstable();
    offsets.into_iter().map(|offset| lines.line(offset)).collect()
}
