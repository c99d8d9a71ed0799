//! Turns gc's report into listings like ingot's own, with the marks that its output can prove: all but spills.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use ingot_abi::names;
use ingot_check::Platform;
use ingot_queries::syntax::chunks_on;
use ingot_ssa::Symbol;
use ingot_syntax::{Chunk, Expr, LineMap, Node, NodeId, Outline, Parsed};
use rustc_hash::{FxHashMap, FxHashSet};

use super::parse::{Function, Position, Remark, Report, Row};
use crate::explain::excerpt::Excerpt;
use crate::explain::helpers::Helper;
use crate::explain::remarks::{NIL_CHECK_REASON, branches};
use crate::explain::renaming::Renaming;
use crate::listing::{Body, Compiler, Instruction, Listing, without_arguments};
use crate::marks::{self, Inlined, Mark, MarkKind, RemarkKind};
use crate::reading::callee;

/// All of one package's code on one platform.
pub struct GcOutput {
    pub platform: Platform,
    /// In the order of the source.
    listings: Vec<Listing>,
    files: BTreeMap<PathBuf, SourceFile>,
    by_name: FxHashMap<String, usize>,
}

struct SourceFile {
    text: Arc<[u8]>,
    outline: Outline,
    lines: LineMap,
    /// By declaration: the listings that have code of it.
    listings: Vec<Vec<usize>>,
    /// By declaration, once a bounds check in it needs words.
    parsed: Vec<OnceLock<Accesses>>,
}

/// A declaration's tree, and its index, slice and call expressions with their columns, by line.
type Accesses = (Parsed, BTreeMap<u32, Vec<(u32, NodeId)>>);

impl SourceFile {
    fn new(text: Arc<[u8]>) -> Self {
        let outline = ingot_syntax::outline(&text);
        let (listings, parsed) = outline.chunks.iter().map(|_| Default::default()).unzip();
        Self { lines: LineMap::new(&text, &[]), listings, parsed, outline, text }
    }

    /// The index, slice and call expressions on a line, with their columns.
    fn accesses(&self, line: u32) -> Option<(Excerpt<'_>, &[(u32, NodeId)])> {
        let number = self.numbers_on(line).next()?;
        let range = &self.outline.chunks[number].range;
        let text = &self.text[range.start as usize..range.end as usize];
        let (parsed, by_line) = self.parsed[number].get_or_init(|| {
            let (parsed, mut by_line) = (ingot_syntax::parse(text), BTreeMap::<_, Vec<_>>::new());
            for node in (0..parsed.tree.node_count() as u32).map(NodeId) {
                if let Node::Expr(Expr::Index { .. } | Expr::Slice { .. } | Expr::Call { .. }) = parsed.tree.node(node)
                {
                    let at = range.start + parsed.source_map.anchor(node);
                    by_line.entry(self.lines.line(at)).or_default().push((self.lines.column(at), node));
                }
            }
            (parsed, by_line)
        });
        Some((Excerpt { tree: &parsed.tree, nodes: &parsed.source_map, text }, by_line.get(&line)?))
    }

    fn numbers_on(&self, line: u32) -> std::ops::Range<usize> {
        chunks_on(&self.outline.chunks, &self.lines, line)
    }

    fn chunk_on(&self, line: u32) -> Option<&Chunk> {
        self.outline.chunks[self.numbers_on(line)].first()
    }

    fn lines_around(&self, line: u32) -> RangeInclusive<u32> {
        self.chunk_on(line)
            .map_or(line..=line, |it| self.lines.line(it.range.start)..=self.lines.line(it.range.end - 1))
    }
}

/// `F` or `T.M`.
fn short_name(chunk: &Chunk) -> String {
    chunk.receiver.map_or_else(|| chunk.name.to_string(), |receiver| format!("{receiver}.{}", chunk.name))
}

type Read<'a> = &'a dyn Fn(&Path) -> Option<Arc<[u8]>>;

impl GcOutput {
    pub(super) fn new(platform: Platform, report: Report, sources: BTreeMap<PathBuf, Arc<[u8]>>, read: Read) -> Self {
        let mut files: BTreeMap<_, _> = sources.into_iter().map(|(path, text)| (path, SourceFile::new(text))).collect();
        let mut callees: FxHashMap<&Path, Option<SourceFile>> = FxHashMap::default();
        let inlined = report.functions.iter().flat_map(|function| &function.rows).filter(|row| row.origin != row.at);
        for (path, _) in inlined.filter_map(|row| row.origin.as_ref()) {
            callees.entry(path).or_insert_with(|| read(path).map(SourceFile::new));
        }
        let remarks = report.remarks.values().flatten();
        let refusals =
            remarks.filter_map(|remark| remark.text.strip_prefix("cannot inline ")?.split_once(": ")).collect();
        let names = report.functions.iter().map(|function| function.name.as_str()).collect();

        let mut listings = Vec::new();
        for function in &report.functions {
            // Only the package's initializer has code from several files.
            let mut paths: Vec<&Arc<Path>> = function.rows.iter().filter_map(|row| Some(&row.at.as_ref()?.0)).collect();
            paths.dedup();
            paths.sort_unstable();
            paths.dedup();
            for (path, file) in paths.into_iter().filter_map(|path| Some((path, files.get(&**path)?))) {
                let reader = Reader {
                    platform,
                    function,
                    path,
                    file,
                    report: &report,
                    callees: &callees,
                    refusals: &refusals,
                    names: &names,
                };
                let (name, source, body) = (function.name.clone(), file.text.clone(), Ok(reader.body()));
                listings.push(Listing {
                    name,
                    file: path.to_path_buf(),
                    target: platform,
                    compiler: Compiler::Gc,
                    body,
                    source,
                });
            }
        }
        listings.sort_by_cached_key(|listing| (listing.file.clone(), lines_of(listing).next(), listing.name.clone()));
        for (index, listing) in listings.iter().enumerate() {
            let file = files.get_mut(&listing.file).expect("listings are made of these files");
            for number in lines_of(listing).flat_map(|line| file.numbers_on(line)).collect::<Vec<_>>() {
                if file.listings[number].last() != Some(&index) {
                    file.listings[number].push(index);
                }
            }
        }
        let by_name = listings.iter().map(|listing| listing.name.clone()).zip(0..).collect();
        Self { platform, listings, files, by_name }
    }

    /// All functions, or those that `name` stands for: `F`, `T.M` or a symbol's full name.
    pub fn list(&self, name: Option<&str>) -> Vec<Listing> {
        let Some(name) = name else { return self.listings.clone() };
        let (plain, mut found) = (name.replace(['(', '*', ')'], ""), Vec::new());
        let is_named =
            |&index: &usize| self.listings[index].name == name || without_arguments(&self.listings[index].name) == name;
        for file in self.files.values() {
            for (chunk, indices) in file.outline.chunks.iter().zip(&file.listings) {
                // The first is the function itself, and so stands for its closures.
                let is_whole =
                    short_name(chunk) == plain || !name.contains('[') && indices.first().is_some_and(is_named);
                found.extend(indices.iter().copied().filter(|index| is_whole || is_named(index)));
            }
        }
        self.copies_of(found)
    }

    /// The functions of a file, or of the declarations on one of its lines.
    pub fn list_file(&self, path: &Path, line: Option<u32>) -> Vec<Listing> {
        let Some(file) = self.files.get(path) else { return Vec::new() };
        self.copies_of(file.listings[line.map_or(0..file.listings.len(), |line| file.numbers_on(line))].concat())
    }

    fn copies_of(&self, mut indices: Vec<usize>) -> Vec<Listing> {
        indices.sort_unstable();
        indices.dedup();
        indices.into_iter().map(|index| self.listings[index].clone()).collect()
    }

    /// The text that gc was given for a file of the package.
    pub(crate) fn source(&self, path: &Path) -> Option<&[u8]> {
        Some(&self.files.get(path)?.text)
    }

    pub(crate) fn marks_of(&self, function: &str) -> Option<&[Mark]> {
        Some(&self.listings[*self.by_name.get(function)?].body.as_ref().ok()?.marks)
    }
}

fn lines_of(listing: &Listing) -> impl Iterator<Item = u32> {
    listing.body.iter().flat_map(|body| &body.instructions).map(|it| it.line).filter(|&line| line != 0)
}

/// One function, as far as it is in one file.
struct Reader<'a> {
    platform: Platform,
    function: &'a Function,
    path: &'a Arc<Path>,
    file: &'a SourceFile,
    report: &'a Report,
    callees: &'a FxHashMap<&'a Path, Option<SourceFile>>,
    /// Why gc cannot inline each function, by its name without the package.
    refusals: &'a FxHashMap<&'a str, &'a str>,
    names: &'a FxHashSet<&'a str>,
}

impl<'a> Reader<'a> {
    fn line(&self, position: &Option<Position>) -> u32 {
        position.as_ref().filter(|(path, _)| path == self.path).map_or(0, |&(_, line)| line)
    }

    fn remarks(&self, line: u32) -> &'a [Remark] {
        self.report.remarks.get(&(self.path.clone(), line)).map_or(&[], Vec::as_slice)
    }

    fn body(&self) -> Body {
        let Function { rows, code, frame, .. } = self.function;
        let mut body = Body { code: code.clone(), frame: *frame, ..Body::default() };
        for (index, row) in rows.iter().enumerate() {
            let (line, text) = (self.line(&row.at), row.text.clone());
            let mut instruction = Instruction { offset: row.offset, line, text, ..Instruction::default() };
            // WebAssembly's offsets count blocks, not bytes.
            if self.platform.arch != "wasm" {
                let end = rows.get(index + 1).map_or_else(|| self.end(row), |next| next.offset);
                (instruction.size, instruction.jump) =
                    (end.min(code.len() as u32).saturating_sub(row.offset), self.jump(row));
            }
            instruction.inlined.extend(self.origin(row));
            body.marks.extend(self.mark(row).filter(|_| line != 0));
            body.instructions.push(instruction);
        }
        self.add_remarks(&mut body);
        body
    }

    /// Where the last instruction ends. Zero words pad a function for arm64.
    fn end(&self, last: &Row) -> u32 {
        let is_padded = self.platform.arch == "arm64" && !last.text.contains("WORD");
        let words = self.function.code.rchunks(4).take_while(|word| is_padded && *word == [0; 4]).count();
        (self.function.code.len() - 4 * words) as u32
    }

    fn jump(&self, row: &Row) -> Option<u32> {
        let (mnemonic, last) = (row.text.split(' ').next()?, row.text.rsplit(' ').next()?);
        let offset = match last.strip_prefix('$') {
            Some(distance) if self.platform.arch == "riscv64" && RISCV_JUMPS.contains(&mnemonic) => {
                row.offset.checked_add_signed(distance.parse().ok()?)?
            }
            _ if mnemonic.contains("MOV") || mnemonic.contains("WORD") => return None,
            _ => last.parse().ok()?,
        };
        self.function.rows.binary_search_by_key(&offset, |row| row.offset).is_ok().then_some(offset)
    }

    fn origin(&self, row: &Row) -> Option<Inlined> {
        let (path, line) = row.origin.as_ref().filter(|_| row.origin != row.at)?;
        let file = self.callees.get(&**path)?.as_ref()?;
        let function = format!("{}.{}", file.outline.package, short_name(file.chunk_on(*line)?));
        Some(Inlined { function, file: path.to_path_buf(), line: *line })
    }

    fn mark(&self, row: &Row) -> Option<Mark> {
        let callee = callee(&row.text)?;
        let (outer, inner) = (self.line(&row.at), self.line(&row.origin));
        let is_inside = row.origin.is_none() || self.file.lines_around(outer).contains(&inner);
        let line = if is_inside && inner != 0 { inner } else { outer };
        let is_helper =
            |name: &&str| name.strip_prefix(names::RUNTIME).is_some_and(|it| it.starts_with(char::is_lowercase));
        let mut mark = match callee.filter(is_helper) {
            Some(helper) => Helper::mark(helper, line)?,
            None => self.call(callee, line, is_inside),
        };
        if mark.kind == MarkKind::Allocation && Helper::named(callee?) == Helper::Allocates {
            mark.reasons.extend(self.escape_ways(outer, None));
        }
        if let Some(Inlined { function, file, line }) = self.origin(row).filter(|_| !is_inside) {
            let name = file.file_name().unwrap_or_default().display();
            mark.reasons.insert(0, format!("it is in {function}, inlined from {name}:{line}"));
        }
        let is_literal = |name: &str| name.contains(".func") || name.contains("-range");
        let inlines_literal = |remark: &Remark| remark.text.strip_prefix(INLINING).is_some_and(is_literal);
        mark.site.outer_lines.extend((line != outer).then_some(outer));
        mark.site.is_unplaced = !is_inside && self.remarks(outer).iter().any(inlines_literal);
        Some(if mark.kind == MarkKind::BoundsCheck { self.with_facts(mark, row) } else { mark })
    }

    fn call(&self, callee: Option<&str>, line: u32, is_written: bool) -> Mark {
        let message =
            format!("the call of {} is not inlined", callee.unwrap_or("a func value or an interface's method"));
        let mut mark = Mark::new(MarkKind::Call, line, message);
        // Functions that compare and hash are the compiler's own.
        if !callee.is_some_and(|name| name.starts_with("type:")) {
            (mark.site.is_written, mark.site.callee) = (is_written, Some(callee.map(Symbol::func)));
        }
        mark.reasons.extend(callee.map(|callee| {
            let is_ours = self.names.contains(callee);
            let mut endings = callee.match_indices('.').map(|(at, _)| &callee[at + 1..]);
            match endings.find_map(|name| self.refusals.get(name)).filter(|_| is_ours) {
                Some(reason) => format!("gc says: {reason}"),
                None if is_ours => "gc can inline it, but not here: it recurs, or the caller is very large".into(),
                None => "gc says why only for the callee's own package, with `go build -gcflags=-m=2`".into(),
            }
        }));
        mark
    }

    /// Adds the fact that would remove a check. gc does not say which of a line's checks a call is for.
    fn with_facts(&self, mut mark: Mark, row: &Row) -> Mark {
        let Some((path, line)) = row.origin.as_ref() else { return mark };
        let file = if path == self.path { Some(self.file) } else { self.callees.get(&**path).and_then(Option::as_ref) };
        let Some((excerpt, accesses)) = file.and_then(|file| file.accesses(*line)) else { return mark };
        let found = self.remarks(*line).iter().filter(|it| row.origin == row.at && it.text.starts_with(FOUND));
        let columns: Vec<u32> = found.map(|remark| remark.column).collect();
        let is_access = |node| !matches!(excerpt.tree.node(node), Node::Expr(Expr::Call { .. }));
        let checked = accesses
            .iter()
            .filter(|(column, node)| is_access(*node) && (columns.is_empty() || columns.contains(column)));
        let renaming = (row.origin != row.at).then(|| self.renaming(self.line(&row.at), excerpt)).flatten();
        let describe = |&(_, node): &(u32, NodeId)| {
            let mut mark = excerpt.bounds_check(node, None, None);
            renaming.iter().for_each(|renaming| renaming.apply(&mut mark.message, &mut mark.reasons));
            mark
        };
        match &checked.take(MOST_FACTS).map(describe).collect::<Vec<_>>()[..] {
            [only] => {
                mark.message.clone_from(&only.message);
                mark.reasons.extend_from_slice(&only.reasons);
            }
            several => mark.reasons.extend(several.iter().flat_map(|it| &it.reasons).cloned()),
        }
        mark
    }

    /// gc names only the innermost callee and the outermost line, so this takes the line's one call of that name.
    fn renaming(&self, line: u32, callee: Excerpt) -> Option<Renaming> {
        let ((caller, nodes), name) = (self.file.accesses(line)?, callee.quote(callee.tree.func()?.name));
        let mut calls = nodes.iter().map(|it| it.1).filter(|&node| match caller.tree.node(node) {
            Node::Expr(Expr::Call { callee, .. }) => caller.quote(callee).rsplit('.').next() == Some(&name),
            _ => false,
        });
        Renaming::at(caller, calls.next().filter(|_| calls.next().is_none())?, callee)
    }

    /// The steps of gc's accounts of what escapes on a line, or at one column of it.
    fn escape_ways(&self, line: u32, column: Option<u32>) -> Vec<String> {
        let (mut ways, mut is_wanted) = (Vec::new(), false);
        for remark in self.remarks(line).iter().filter(|remark| column.is_none_or(|column| column == remark.column)) {
            if !remark.text.starts_with(' ') {
                is_wanted =
                    remark.text.ends_with(':') && (column.is_some() || remark.text.contains(" escapes to heap"));
            } else if let Some((step, place)) =
                remark.text.trim().strip_prefix("from ").and_then(|it| it.rsplit_once(" at "))
            {
                let place = place.rsplit('/').next().unwrap_or(place);
                let step = format!("{}: gc says: {step}", place.rsplit_once(':').map_or(place, |(line, _)| line));
                ways.extend((is_wanted && !ways.contains(&step)).then_some(step));
            }
        }
        ways
    }

    /// Adds what gc says of the lines that this function's declarations span.
    fn add_remarks(&self, body: &mut Body) {
        let mut spans: Vec<_> =
            body.instructions.iter().filter(|it| it.line != 0).map(|it| self.file.lines_around(it.line)).collect();
        spans.sort_unstable_by_key(|span| *span.start());
        spans.dedup();
        let is_object = |mark: &&Mark| mark.kind == MarkKind::Allocation && !mark.message.ends_with("may allocate");
        body.hidden.escapes = body.marks.iter().filter(is_object).cloned().collect();
        body.hidden.remarks = branches(body, self.path, |_| None);
        for span in spans {
            let lines = (self.path.clone(), *span.start())..=(self.path.clone(), *span.end());
            for (&(_, line), remarks) in self.report.remarks.range(lines) {
                for Remark { column, text } in remarks {
                    if text.starts_with(INLINING) {
                        body.hidden.inlined_calls.push((line, *column));
                    } else if text == NIL_CHECK && body.instructions.iter().any(|it| it.line == line) {
                        let (message, reasons) = ("a nil check remains".into(), vec![NIL_CHECK_REASON.into()]);
                        let own = body.instructions.iter().filter(|it| it.line == line).flat_map(|it| &it.inlined);
                        let inner_lines = own.filter(|it| *it.file == **self.path).map(|it| it.line).collect();
                        body.hidden.remarks.push(marks::Remark {
                            line,
                            kind: RemarkKind::NilCheck,
                            message,
                            reasons,
                            inner_lines,
                        });
                    } else if text.ends_with(" escapes to heap") || ESCAPES.iter().any(|start| text.starts_with(start))
                    {
                        let reasons = self.escape_ways(line, Some(*column));
                        let mark = Mark::new(MarkKind::Allocation, line, format!("gc says: {text}"));
                        body.hidden.escapes.push(Mark { reasons, ..mark });
                    }
                }
            }
        }
        Mark::sort(&mut body.marks);
        marks::Remark::sort(&mut body.hidden.remarks);
    }
}

const MOST_FACTS: usize = 8;
const INLINING: &str = "inlining call to ";
const NIL_CHECK: &str = "generated nil check";
const FOUND: &str = "Found Is";
const ESCAPES: [&str; 2] = ["moved to heap: ", "leaking param: "];
const RISCV_JUMPS: [&str; 7] = ["JAL", "BEQ", "BNE", "BLT", "BLTU", "BGE", "BGEU"];
