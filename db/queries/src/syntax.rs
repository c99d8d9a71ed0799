//! From a file's text to its declarations' trees. All configurations share these queries.
//!
//! An edit changes the outline and the lines of its file. It stops at each declaration's text, if that is
//! the same, and else at its tree, which holds no positions.

use std::ops::Range;
use std::sync::Arc;

use ingot_syntax::{DeclKind, LineMap, NodeId, Outline, SourceMap, SyntaxError, Tree, Ustr};
use ingot_toolchain::Place;
use rustc_hash::FxHashMap;
use salsa::plumbing::AsId;

use crate::inputs::{Db, File};

/// A declaration's name within its file.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub struct Head {
    pub kind: DeclKind,
    pub receiver: Option<Ustr>,
    pub name: Ustr,
    /// How many earlier declarations of the file agree in the other fields.
    pub ordinal: u32,
}

#[salsa::interned(revisions = usize::MAX)]
pub struct Chunk<'db> {
    #[returns(copy)]
    pub file: File,
    #[returns(copy)]
    pub head: Head,
}

/// In bytes. A smaller one is scanned whole after each edit.
const LARGE_FILE: usize = 32 << 10;

#[salsa::tracked]
pub fn outline(db: &dyn Db, file: File) -> Outline {
    match file.content(db) {
        Ok(text) if db.world().options.editable && text.len() > LARGE_FILE => {
            let outliner = db.world().shortcuts.outliners.remove(&file.as_id());
            let mut outliner = outliner.map(|known| known.1).unwrap_or_default();
            let outline = outliner.outline(text);
            db.world().shortcuts.outliners.insert(file.as_id(), outliner);
            outline
        }
        _ => ingot_syntax::outline(file.text(db)),
    }
}

#[salsa::tracked]
pub fn lines(db: &dyn Db, file: File) -> LineMap {
    LineMap::new(file.text(db), &outline(db, file).line_directives)
}

impl File {
    pub fn place(self, db: &dyn Db, range: Range<u32>) -> Place {
        let text = self.content(db).clone().unwrap_or_default();
        let end = text.len().min(range.end as usize);
        let start = end.min(range.start as usize);
        let lines = lines(db, self);
        let (line, column) = (lines.line(start as u32), lines.column(start as u32));
        Place { path: self.path(db).into(), text, range: start..end, line, column }
    }
}

/// What stands above a file's declarations, without positions.
#[derive(PartialEq, Eq)]
pub struct Preamble {
    pub package: Ustr,
    /// The name given, if any, and the path as written.
    pub imports: Vec<(Option<Ustr>, Ustr)>,
    pub build_version: Option<u32>,
    /// Each `//go:linkname local [target]`.
    pub linknames: Vec<(Ustr, Option<Ustr>)>,
    /// Its first line is `// asmcheck`, which makes it a package of its own.
    pub stands_alone: bool,
}

#[salsa::tracked]
pub fn preamble(db: &dyn Db, file: File) -> Preamble {
    let outline = outline(db, file);
    let text = file.text(db);
    let after_mark = text.strip_prefix("\u{feff}".as_bytes()).unwrap_or(text).strip_prefix(b"// asmcheck");
    Preamble {
        package: outline.package,
        imports: outline.imports.iter().map(|import| (import.name, import.path)).collect(),
        build_version: outline.build_version,
        linknames: outline.linknames().map(|(local, target)| (local.into(), target.map(Ustr::from))).collect(),
        stands_alone: after_mark.is_some_and(|rest| rest.first().is_none_or(u8::is_ascii_whitespace)),
    }
}

/// A file's declarations in order, each with whether it may declare more names than its first.
#[derive(PartialEq, Eq)]
pub struct Heads {
    pub list: Vec<(Head, bool)>,
    /// The place in `list` of each head.
    index: FxHashMap<Head, u32>,
}

/// Changes only when a declaration is added, removed, renamed or moved past another.
#[salsa::tracked]
pub fn heads(db: &dyn Db, file: File) -> Heads {
    let chunks = &outline(db, file).chunks;
    let mut heads = Heads { list: Vec::with_capacity(chunks.len()), index: FxHashMap::default() };
    let mut repeats: FxHashMap<Head, u32> = FxHashMap::default();
    heads.index.reserve(chunks.len());
    for chunk in chunks {
        let mut head = Head { kind: chunk.kind, receiver: chunk.receiver, name: chunk.name, ordinal: 0 };
        if heads.index.contains_key(&head) {
            head.ordinal = *repeats.entry(head).and_modify(|count| *count += 1).or_insert(1);
        }
        heads.index.insert(head, heads.list.len() as u32);
        heads.list.push((head, chunk.grouped));
    }
    heads
}

impl<'db> Chunk<'db> {
    /// Where it stands in its file. Empty once it has been deleted.
    pub fn range(self, db: &'db dyn Db) -> Range<u32> {
        let file = self.file(db);
        let index = heads(db, file).index.get(&self.head(db));
        index.map_or(0..0, |&index| outline(db, file).chunks[index as usize].range.clone())
    }

    /// Where one of its nodes stands in its file.
    pub fn node_range(self, db: &'db dyn Db, node: NodeId) -> Range<u32> {
        self.in_file(db, parse(db, self).source_map.range(node))
    }

    pub fn in_file(self, db: &'db dyn Db, range: Range<u32>) -> Range<u32> {
        let start = self.range(db).start;
        start + range.start..start + range.end
    }
}

#[salsa::tracked(returns(deref))]
pub fn chunk_text<'db>(db: &'db dyn Db, chunk: Chunk<'db>) -> Box<[u8]> {
    let range = chunk.range(db);
    chunk.file(db).text(db)[range.start as usize..range.end as usize].into()
}

#[derive(PartialEq, Eq)]
pub struct Parsed {
    pub tree: Arc<Tree>,
    pub source_map: SourceMap,
    pub errors: Vec<SyntaxError>,
}

/// Re-runs when the declaration's text changes, a comment in it included.
#[salsa::tracked]
pub fn parse<'db>(db: &'db dyn Db, chunk: Chunk<'db>) -> Parsed {
    let ingot_syntax::Parsed { tree, source_map, errors } = ingot_syntax::parse(chunk_text(db, chunk));
    Parsed { tree: Arc::new(tree), source_map, errors }
}

/// A comment or a blank line stops here.
#[salsa::tracked]
pub fn tree<'db>(db: &'db dyn Db, chunk: Chunk<'db>) -> Arc<Tree> {
    parse(db, chunk).tree.clone()
}

/// The names in a group, apart from their values, so that editing a value leaves the package's scope alone.
#[salsa::tracked(returns(deref))]
pub fn grouped_names<'db>(db: &'db dyn Db, chunk: Chunk<'db>) -> Vec<Ustr> {
    tree(db, chunk).declared_names().iter().map(|declared| declared.name).collect()
}

/// The numbers of the declarations that touch a line.
pub fn chunks_on(chunks: &[ingot_syntax::Chunk], lines: &LineMap, line: u32) -> std::ops::Range<usize> {
    let before = chunks.partition_point(|chunk| lines.line(chunk.range.end.saturating_sub(1)) < line);
    before..chunks.partition_point(|chunk| lines.line(chunk.range.start) <= line).max(before)
}
