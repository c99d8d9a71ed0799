//! Where the functions of an open file stand.

use std::ops::RangeInclusive;
use std::path::Path;

use ingot_queries::inputs::{Db, file};
use ingot_queries::syntax::{heads, lines, outline};
use ingot_queries::types::is_generic;
use ingot_queries::unit::Unit;
use ingot_queries::view::View;
use ingot_syntax::DeclKind;

use crate::list::decls_on;

/// A top-level declaration that may have code.
#[derive(Clone, PartialEq, Eq, Debug)]
pub struct Declaration {
    /// `F` or `T.M`.
    pub name: String,
    /// How many earlier ones in the file have that name.
    pub ordinal: u32,
    /// Physical, from 1, starting at the keyword.
    pub lines: RangeInclusive<u32>,
    pub bytes: std::ops::Range<usize>,
    /// Otherwise it declares variables.
    pub is_function: bool,
}

/// In order.
pub fn declarations(db: &dyn Db, path: &Path) -> Vec<Declaration> {
    let file = file(db, path);
    let (text, lines) = (file.text(db), lines(db, file));
    let chunks = outline(db, file).chunks.iter().zip(&heads(db, file).list);
    let may_have_code = |kind| matches!(kind, DeclKind::Func | DeclKind::Method | DeclKind::Var);
    let mut found: Vec<Declaration> = Vec::new();
    for (chunk, (head, _)) in chunks.filter(|(chunk, _)| may_have_code(chunk.kind)) {
        let (start, end) = (chunk.range.start as usize, chunk.range.end as usize);
        let is_above = |line: &&[u8]| matches!(line.trim_ascii(), [] | [b'/', b'/', ..]);
        let directives = text[start..end].split_inclusive(|&byte| byte == b'\n').take_while(is_above);
        let start = start + directives.map(<[u8]>::len).sum::<usize>();
        found.push(Declaration {
            name: head.receiver.map_or_else(|| head.name.to_string(), |owner| format!("{owner}.{}", head.name)),
            ordinal: head.ordinal,
            lines: lines.line(start as u32)..=lines.line(end.saturating_sub(1).max(start) as u32),
            bytes: start..end,
            is_function: chunk.kind != DeclKind::Var,
        });
    }
    // Listings are asked for by line.
    found.dedup_by(|later, earlier| later.lines == earlier.lines);
    found
}

pub fn is_generic_at(db: &dyn Db, unit: &Unit, path: &Path, line: u32) -> bool {
    let mut decls = decls_on(db, unit, path, Some(line)).into_iter();
    decls.any(|decl| is_generic(View::new(db, decl.config(db)), decl.key(db)))
}
