//! Reads what gc prints: the listing of `-S`, and the remarks of `-m` and of `-d=ssa/check_bce`.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

/// A file and a physical line.
pub(super) type Position = (Arc<Path>, u32);

pub(super) struct Row {
    pub offset: u32,
    /// For inlined code, that of the outermost call. `None` for generated code.
    pub at: Option<Position>,
    /// Where the code is written.
    pub origin: Option<Position>,
    pub text: String,
}

#[derive(Default)]
pub(super) struct Function {
    pub name: String,
    pub frame: u32,
    pub rows: Vec<Row>,
    pub code: Vec<u8>,
}

#[derive(PartialEq)]
pub(super) struct Remark {
    pub column: u32,
    /// One that goes on from the one before starts with a space.
    pub text: String,
}

#[derive(Default)]
pub(super) struct Report {
    pub functions: Vec<Function>,
    pub remarks: BTreeMap<Position, Vec<Remark>>,
}

struct Reader<'a> {
    /// That of the package whose code is wanted.
    home: &'a Path,
    /// That of the package that gc is compiling. `go` shortens it, and its cache replays that for wherever the first
    /// run was.
    folder: &'a Path,
    paths: FxHashMap<&'a str, Arc<Path>>,
    report: Report,
    is_in_function: bool,
}

/// `folders` has each package's, by the name that `go` prints above its output.
pub(super) fn report(printed: &str, home: &Path, folders: &FxHashMap<&str, &Path>) -> Report {
    let mut reader =
        Reader { home, folder: home, paths: <_>::default(), report: Report::default(), is_in_function: false };
    // A package that is compiled again with its tests is read only that time.
    let retested: FxHashSet<&str> =
        printed.lines().filter_map(|line| Some(line.strip_prefix("# ")?.split_once(" [")?.0)).collect();
    let mut is_wanted = true;
    for line in printed.lines() {
        match (line.strip_prefix("# "), line.strip_prefix("\t0x")) {
            (Some(package), _) => {
                is_wanted = !retested.contains(package);
                reader.folder = folders.get(package).unwrap_or(&home);
                reader.paths.clear();
            }
            _ if !is_wanted => {}
            (_, Some(row)) => _ = reader.row(row),
            _ if line.starts_with('\t') => {}
            _ => _ = reader.remark(line),
        }
    }
    // Each package has its own copy of an instance.
    let mut seen = FxHashSet::default();
    reader.report.functions.retain(|function| seen.insert(function.rows[0].text.clone()));
    reader.report
}

impl Report {
    /// Takes the positions of a listing of the same code as the origins of this one's.
    pub(super) fn add_origins(&mut self, innermost: Report) {
        let mut others: FxHashMap<String, Function> =
            innermost.functions.into_iter().map(|function| (function.rows[0].text.clone(), function)).collect();
        for function in &mut self.functions {
            let other = others.remove(&function.rows[0].text).filter(|other| other.rows.len() == function.rows.len());
            for (row, other) in function.rows.iter_mut().zip(other.into_iter().flat_map(|other| other.rows)) {
                row.origin = other.at;
            }
        }
    }
}

impl<'a> Reader<'a> {
    /// Reads `file:line`. After a `//line` directive, the physical one follows in brackets.
    fn position(&mut self, text: &'a str) -> Option<Position> {
        let (path, line) = physical(text).rsplit_once(':')?;
        let line = line.parse().ok().filter(|_| !path.starts_with('<'))?;
        let whole = || match Path::new(path) {
            short if short.is_relative() => {
                let name = short.file_name().unwrap_or_default();
                let is_home = self.home.strip_prefix(self.folder).is_ok_and(|below| short.ends_with(below.join(name)));
                (if is_home { self.home } else { self.folder }).join(name).into()
            }
            whole => whole.into(),
        };
        Some((self.paths.entry(path).or_insert_with(whole).clone(), line))
    }

    /// After the `0x`: `0004 00004 (p.go:3)\tADDQ\tBX, AX`, or else up to sixteen bytes and their characters.
    fn row(&mut self, row: &'a str) -> Option<()> {
        let (_, rest) = row.split_once(' ')?;
        let Some((offset, rest)) = rest.split_once(" (").filter(|(digits, _)| !digits.contains(' ')) else {
            let bytes = rest.split("  ").next()?.split(' ').filter_map(|byte| u8::from_str_radix(byte, 16).ok());
            return self.report.functions.last_mut().filter(|_| self.is_in_function).map(|it| it.code.extend(bytes));
        };
        let (position, text) = rest.split_once(")\t")?;
        let (at, text) = (self.position(position), text.replace('\t', " "));
        if let Some(header) = text.strip_prefix("TEXT ") {
            let name = header.rsplit_once("(SB)")?.0.to_owned();
            // It ends in `$frame-arguments`. A function without a frame may say `$-8-0`.
            let frame = header.rsplit_once('$')?.1.split('-').next()?.parse().unwrap_or(0);
            self.report.functions.push(Function { name, frame, ..Function::default() });
            self.is_in_function = true;
        }
        let function = self.report.functions.last_mut().filter(|_| self.is_in_function)?;
        function.rows.push(Row { offset: offset.parse().ok()?, origin: at.clone(), at, text });
        Some(())
    }

    /// A line at the margin: `p.go:3:8: text`, or the header of a symbol.
    fn remark(&mut self, line: &'a str) -> Option<()> {
        self.is_in_function = false;
        let ends_position = |&(at, _): &(usize, &str)| line[..at].ends_with(|c: char| c.is_ascii_digit() || c == ']');
        let (end, _) = line.match_indices(": ").find(ends_position)?;
        let (position, column) = physical(&line[..end]).rsplit_once(':')?;
        let remark = Remark { column: column.parse().ok()?, text: line[end + 2..].into() };
        let position = self.position(position)?;
        self.report.remarks.entry(position).or_default().push(remark);
        Some(())
    }
}

fn physical(position: &str) -> &str {
    let start = position.match_indices('[').find(|&(at, _)| position[..at].ends_with(|c: char| c.is_ascii_digit()));
    start.and_then(|(at, _)| position[at + 1..].strip_suffix(']')).unwrap_or(position)
}
