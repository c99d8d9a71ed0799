//! Cuts from each file all that cgo needs of it: its C, its exports, and each use of C once. Reads what cgo makes of those.

use std::collections::BTreeSet;
use std::fmt::Write;
use std::ops::Range;
use std::path::PathBuf;

use ingot_abi::cgo;
use ingot_syntax::{DeclKind, NodeId, Ustr};
use ingot_types::{CUse, c_uses};

use super::importers;
use crate::inputs::{Db, File};
use crate::package::Package;
use crate::syntax::{Chunk, heads, lines, outline, parse, tree};

/// Starts the comment before each use, which holds its name and so survives cgo's rewriting.
const MARK: &str = "/*use ";

#[derive(PartialEq, Eq)]
pub(super) struct Extracts {
    /// Each with the path of the file that it is from.
    pub files: Vec<(PathBuf, Vec<u8>)>,
    /// The C in each.
    pub preambles: Vec<Vec<u8>>,
}

#[salsa::tracked(returns(deref))]
fn uses_in<'db>(db: &'db dyn Db, chunk: Chunk<'db>) -> Vec<(Ustr, CUse)> {
    c_uses(tree(db, chunk)).into_iter().map(|(_, name, how)| (name, how)).collect()
}

fn chunks(db: &dyn Db, file: File) -> impl Iterator<Item = Chunk<'_>> {
    heads(db, file).list.iter().map(move |&(head, _)| Chunk::new(db, file, head))
}

/// Re-runs with each edit of these files, and stops most.
#[salsa::tracked]
pub(super) fn extracts<'db>(db: &'db dyn Db, package: Package<'db>) -> Extracts {
    let files: Vec<File> = importers(db, package).collect();
    let exported = exports_with_types(db, &files);
    let mut extracts = Extracts { files: Vec::new(), preambles: Vec::new() };
    for &file in &files {
        let (mut text, preamble) = head(db, file);
        for (_, declaration) in exported.iter().filter(|(chunk, _)| chunk.file(db) == file) {
            text.extend([b"\n", &declaration[..], b"\n"].concat());
        }
        let uses: BTreeSet<(Ustr, CUse)> = chunks(db, file).flat_map(|chunk| uses_in(db, chunk)).copied().collect();
        text.extend(format!("\nfunc _() {{\n{}}}\n", uses.into_iter().map(statement).collect::<String>()).bytes());
        extracts.files.push((file.path(db).into(), text));
        extracts.preambles.push(preamble);
    }
    extracts
}

fn statement((name, how): (Ustr, CUse)) -> String {
    let arguments = |count| "_, ".repeat(count);
    match how {
        CUse::Call(count) => format!("{MARK}{name} */ _ = C.{name}({})\n", arguments(count)),
        CUse::CallWithErrno(count) => format!("{MARK}{name} */ _, _ = C.{name}({})\n", arguments(count)),
        _ => format!("{MARK}{name} */ _ = C.{name}\n"),
    }
}

/// Declares what only cgo's rewriting of the uses tells: each type, and which arguments of each function are checked.
pub(super) fn meanings<'a>(rewritten: impl Iterator<Item = &'a [u8]>) -> String {
    let (mut text, mut declared) = (String::new(), BTreeSet::new());
    for file in rewritten.map(String::from_utf8_lossy) {
        let uses = file.rsplit_once("\nfunc _() {").map_or("", |(_, body)| body).split(MARK).skip(1);
        for (name, meaning) in uses.filter_map(|it| it.split_once(" */ ")) {
            let meaning = without_comments(meaning.trim_end().trim_end_matches("\n}"));
            let meaning = meaning.split_once(" = ").map_or("", |(_, value)| value.trim());
            let checks = meaning.split("_cgoCheckPointer(_cgo").skip(1).filter_map(|it| Some(it.split_once(',')?.0));
            let checks = checks.collect::<Vec<_>>().join(" ");
            let prefixes = [cgo::FUNCTION, cgo::FUNCTION_WITH_ERRNO, cgo::FUNCTION_ADDRESS, cgo::VARIABLE, cgo::MACRO];
            let is_type = !prefixes.iter().chain(&cgo::CONSTANTS).any(|prefix| meaning.contains(prefix));
            if is_type && declared.insert(name.to_owned()) {
                _ = writeln!(
                    text,
                    "type {}{name} = {}",
                    cgo::TYPE,
                    meaning.split("(_, ").next().unwrap_or_default().trim_end_matches("()")
                );
            } else if !checks.is_empty() && declared.insert(name.to_owned()) {
                _ = writeln!(text, "const {}{name} = \"{checks}\"", cgo::CHECKED_ARGUMENTS);
            }
        }
    }
    text
}

fn without_comments(text: &str) -> String {
    text.split("/*").map(|part| part.split_once("*/").map_or(part, |(_, after)| after)).collect()
}

/// The package clause and each import of "C" with its comment, on the lines where they stand; and the C in them.
fn head(db: &dyn Db, file: File) -> (Vec<u8>, Vec<u8>) {
    let (source, outline) = (file.text(db), outline(db, file));
    let (mut text, mut c) = (format!("package {}\n", outline.package).into_bytes(), Vec::new());
    for import in outline.imports.iter().filter(|import| import.path == cgo::IMPORT) {
        let comments = preamble(source, import.range.start as usize, import.range.end as usize);
        if let Some((first, last)) = comments.first().zip(comments.last()) {
            let written = memchr::memchr_iter(b'\n', &text).count() + 1;
            text.extend(b"\n".repeat((lines(db, file).line(first.start as u32) as usize).saturating_sub(written)));
            text.extend([&source[first.start..last.end], b"\n"].concat());
        }
        text.extend(b"import \"C\"\n");
        for comment in comments.into_iter().map(|range| &source[range]) {
            let inside = comment.strip_prefix(b"/*").map_or(&comment[2..], |it| it.strip_suffix(b"*/").unwrap_or(it));
            let lines = inside.split(|&byte| byte == b'\n').filter(|it| !it.trim_ascii_start().starts_with(b"#cgo"));
            c.extend(lines.flat_map(|line| [line, b"\n"].concat()));
        }
    }
    (text, c)
}

/// The comments just above the import in this range, or else above a declaration that holds no other.
fn preamble(source: &[u8], start: usize, end: usize) -> Vec<Range<usize>> {
    let pieces: Vec<Range<usize>> = pieces(source).take_while(|piece| piece.start < start).collect();
    let is_comment = |piece: &Range<usize>| source[piece.start] == b'/';
    let above = |count: usize, mut next: usize| {
        let line_ends = |from: usize, to: usize| memchr::memchr_iter(b'\n', &source[from..to]).count();
        let adjoins = |piece: &&Range<usize>| line_ends(piece.end, std::mem::replace(&mut next, piece.start)) <= 1;
        let mut group: Vec<_> =
            pieces[..count].iter().rev().take_while(|it| is_comment(it)).take_while(adjoins).collect();
        // One on the line of the code before belongs to that.
        let code = pieces[..count].iter().rfind(|piece| !is_comment(piece)).map_or(0, |piece| piece.end);
        group.retain(|comment| line_ends(code, comment.start) > 0);
        group.into_iter().rev().cloned().collect::<Vec<_>>()
    };
    let own = above(pieces.len(), start);
    let mut code = pieces.iter().enumerate().rev().filter(|(_, piece)| !is_comment(piece));
    let mut keyword = code.next();
    if keyword.is_some_and(|(_, piece)| source[piece.start] == b'(') {
        let mut later =
            self::pieces(source).filter(|it| it.start >= end && !is_comment(it) && source[it.start] != b';');
        keyword = code.next().filter(|_| later.next().is_some_and(|piece| source[piece.start] == b')'));
    }
    match keyword.filter(|(_, piece)| own.is_empty() && source[(*piece).clone()] == *b"import") {
        Some((count, piece)) => above(count, piece.start),
        None => own,
    }
}

/// The comments, strings, words and signs at the top of a file.
fn pieces(source: &[u8]) -> impl Iterator<Item = Range<usize>> {
    let mut at = 0;
    std::iter::from_fn(move || {
        at += source[at..].iter().position(|byte| !byte.is_ascii_whitespace())?;
        let rest = &source[at..];
        let until = |from: usize, end: &[u8]| memchr::memmem::find(&rest[from..], end).map(|found| from + found);
        let len = match rest {
            [b'/', b'/', ..] => until(2, b"\n"),
            [b'/', b'*', ..] => until(2, b"*/").map(|end| end + 2),
            [b'"' | b'`', ..] => until(1, &rest[..1]).map(|end| end + 1),
            _ => Some(rest.iter().take_while(|byte| byte.is_ascii_alphanumeric()).count().max(1)),
        };
        let start = at;
        at += len.unwrap_or(rest.len());
        Some(start..at)
    })
}

/// The text of each exported function without its body, and of each type that those lead to.
fn exports_with_types<'db>(db: &'db dyn Db, files: &[File]) -> Vec<(Chunk<'db>, Vec<u8>)> {
    let all = || files.iter().flat_map(|&file| chunks(db, file));
    let names_before = |chunk: Chunk<'db>, end: u32| {
        let parsed = parse(db, chunk);
        let nodes = (0..parsed.tree.node_count() as u32).map(NodeId);
        nodes.filter(move |&node| parsed.source_map.range(node).start < end).filter_map(|node| parsed.tree.name(node))
    };
    let (mut found, mut names) = (Vec::new(), BTreeSet::new());
    for chunk in all().filter(|chunk| matches!(chunk.head(db).kind, DeclKind::Func | DeclKind::Method)) {
        let (source, range) = (chunk.file(db).text(db), chunk.range(db));
        let start = start_of_comments(source, range.start as usize);
        let mut comments =
            source[start..].split(|&it| it == b'\n').take_while(|line| line.trim_ascii().starts_with(b"//"));
        if comments.any(|line| line.trim_ascii().starts_with(b"//export "))
            && let Some(body) = tree(db, chunk).func().and_then(|func| func.body)
        {
            let end = parse(db, chunk).source_map.range(body).start;
            names.extend(names_before(chunk, end));
            found.push((chunk, [&source[start..(range.start + end) as usize], b"{}"].concat()));
        }
    }
    let mut types: Vec<Chunk> =
        all().filter(|chunk| !found.is_empty() && chunk.head(db).kind == DeclKind::Type).collect();
    let is_named =
        |chunk, names: &BTreeSet<Ustr>| tree(db, chunk).declared_names().iter().any(|it| names.contains(&it.name));
    while let Some(at) = types.iter().position(|&chunk| is_named(chunk, &names)) {
        let chunk = types.remove(at);
        names.extend(names_before(chunk, u32::MAX));
        found.push((chunk, crate::syntax::chunk_text(db, chunk).to_vec()));
    }
    found
}

/// Where the `//` lines start that stand just above the line of `offset`.
fn start_of_comments(source: &[u8], offset: usize) -> usize {
    let line_start = |end: usize| memchr::memrchr(b'\n', &source[..end]).map_or(0, |newline| newline + 1);
    let mut start = line_start(offset);
    while start > 0 && source[line_start(start - 1)..start].trim_ascii().starts_with(b"//") {
        start = line_start(start - 1);
    }
    start
}
