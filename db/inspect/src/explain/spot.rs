//! A node of a function that has source.

use ingot_lower::declaration_of;
use ingot_opt::explain::Trail;
use ingot_queries::syntax::{Chunk, lines, parse};
use ingot_queries::types::chunk;
use ingot_queries::view::View;
use ingot_ssa::Symbol;
use ingot_syntax::NodeId;

use crate::explain::excerpt::Excerpt;

#[derive(Clone, Copy)]
pub(super) struct Spot<'db> {
    pub(super) view: View<'db>,
    pub(super) chunk: Chunk<'db>,
    pub(super) node: NodeId,
}

impl<'db> Spot<'db> {
    pub(super) fn of(view: View<'db>, (function, node): (Symbol, u32)) -> Option<Self> {
        Some(Self { view, chunk: chunk(view.db, view.decl(declaration_of(function)?))?, node: NodeId(node) })
    }

    /// The innermost step of a trail that has source.
    pub(super) fn last(view: View<'db>, trail: &Trail) -> Option<Self> {
        trail.0.iter().rev().find_map(|&step| Self::of(view, step))
    }

    pub(super) fn excerpt(self) -> Excerpt<'db> {
        let (db, parsed) = (self.view.db, parse(self.view.db, self.chunk));
        let text = &self.chunk.file(db).text(db)[self.chunk.range(db).start as usize..];
        Excerpt { tree: &parsed.tree, nodes: &parsed.source_map, text }
    }

    /// In its file.
    pub(super) fn offset(self) -> u32 {
        self.chunk.range(self.view.db).start + parse(self.view.db, self.chunk).source_map.anchor(self.node)
    }

    pub(super) fn line_and_column(self) -> (u32, u32) {
        let (lines, offset) = (lines(self.view.db, self.chunk.file(self.view.db)), self.offset());
        (lines.line(offset), lines.column(offset))
    }

    /// Such as `sum.go:12`.
    pub(super) fn place(self) -> String {
        let path = self.chunk.file(self.view.db).path(self.view.db);
        format!("{}:{}", path.file_name().unwrap_or_default().display(), self.line_and_column().0)
    }
}
