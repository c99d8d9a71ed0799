//! Listings: which functions a declaration has, and their instructions with lines.

use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use ingot_check::Platform;
use ingot_lower::declaration_of;
use ingot_ssa::Symbol;
use ingot_syntax::{DeclKind, LineMap};
use ingot_types::DeclKey;
use serde::ser::SerializeMap;
use serde::{Deserialize, Serialize};

use crate::database::file;
use crate::diagnostic::{self, Diagnostic, Place};
use crate::errors::decl_errors;
use crate::explain::{self, Hidden, Inlined, Mark, Rule};
use crate::fault::contain;
use crate::instances::{instances, is_generic};
use crate::package::{files, index};
use crate::pipeline::{Stop, declared_symbols, encode, ssa};
use crate::places::physical_lines;
use crate::syntax::{lines, outline, tree};
use crate::types::{Decl, View, chunk};
use crate::unit::is_test_file;
use crate::{Blame, Database, Db, Failure, Target, Unit};

/// Whose code a result is about.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Debug, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Compiler {
    Ingot,
    Gc,
}

impl fmt::Display for Compiler {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(if *self == Self::Ingot { "ingot" } else { "gc" })
    }
}

/// How much a listing says. Each level adds to the one before, and costs more.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Detail {
    Instructions,
    Origins,
    Reasons,
}

impl From<Target> for Platform {
    fn from(target: Target) -> Self {
        target.to_string().parse().expect("each of ingot's targets is one of Go's")
    }
}

impl TryFrom<Platform> for Target {
    type Error = Failure;

    fn try_from(platform: Platform) -> Result<Self, Failure> {
        platform.to_string().parse()
    }
}

/// One function, closure, instance or initializer. It serializes as `ingot asm --json` prints it.
#[derive(Clone, PartialEq, Eq, Debug)]
pub struct Listing {
    pub name: String,
    pub file: PathBuf,
    pub target: Platform,
    pub compiler: Compiler,
    /// The errors are never empty.
    pub body: Result<Body, Vec<Diagnostic>>,
    /// The whole file as it was compiled.
    pub source: Arc<[u8]>,
}

#[derive(Clone, PartialEq, Eq, Debug, Default)]
pub struct Body {
    /// Before relocation.
    pub code: Vec<u8>,
    pub instructions: Vec<Instruction>,
    /// In bytes, with the saved registers.
    pub frame: u32,
    /// In order of line. Empty unless reasons were asked for.
    pub marks: Vec<Mark>,
    pub(crate) hidden: Hidden,
}

#[derive(Clone, PartialEq, Eq, Debug, Default, Serialize)]
pub struct Instruction {
    pub offset: u32,
    pub size: u32,
    /// 0 for code of gc's that stands on no line of the file.
    pub line: u32,
    pub text: String,
    /// The offset that it may jump to.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub jump: Option<u32>,
    /// The callees that it was inlined from, outermost first. gc names only the innermost.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub inlined: Vec<Inlined>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub rules: Vec<Rule>,
}

impl Serialize for Listing {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut object = serializer.serialize_map(None)?;
        object.serialize_entry("name", &self.name)?;
        object.serialize_entry("file", &self.file.to_string_lossy())?;
        object.serialize_entry("target", &format_args!("{}", self.target))?;
        object.serialize_entry("compiler", &self.compiler)?;
        match &self.body {
            Ok(body) => {
                object.serialize_entry("code", &hex(&body.code))?;
                object.serialize_entry("instructions", &body.instructions)?;
            }
            Err(errors) => object.serialize_entry("error", &errors[0].message)?,
        }
        object.end()
    }
}

fn hex(bytes: &[u8]) -> String {
    bytes
        .iter()
        .flat_map(|byte| [byte >> 4, byte & 15])
        .filter_map(|digit| char::from_digit(digit.into(), 16))
        .collect()
}

impl Instruction {
    /// Whether it is one of gc's notes to the linker, which take no room.
    pub fn is_bookkeeping(&self) -> bool {
        self.size == 0
            && (self.text == "NOP" || ["PCDATA ", "FUNCDATA ", "NOP "].iter().any(|it| self.text.starts_with(it)))
    }

    /// Its mnemonic and all but the last of its operands, then `last`.
    fn ending_with(&self, last: &str) -> String {
        format!("{} {last}", self.text.rsplit_once(' ').map_or(self.text.as_str(), |(start, _)| start))
    }
}

/// Names for the offsets that a function jumps to: `L1`, `L2` and so on, in order.
pub struct Labels(Vec<u32>);

impl Labels {
    fn name(&self, offset: u32) -> Option<String> {
        self.0.binary_search(&offset).ok().map(|index| format!("L{}", index + 1))
    }

    pub fn before(&self, instruction: &Instruction) -> Option<String> {
        self.name(instruction.offset).filter(|_| instruction.size > 0)
    }

    pub fn jumped_to(&self, instruction: &Instruction) -> Option<String> {
        self.name(instruction.jump?)
    }

    /// The instruction's text, with a label in place of the offset that it jumps to.
    pub fn text(&self, instruction: &Instruction) -> String {
        self.jumped_to(instruction).map_or_else(|| instruction.text.clone(), |label| instruction.ending_with(&label))
    }
}

impl Body {
    pub fn labels(&self) -> Labels {
        let mut offsets: Vec<u32> = self.instructions.iter().filter_map(|instruction| instruction.jump).collect();
        offsets.sort_unstable();
        offsets.dedup();
        Labels(offsets)
    }

    pub fn bytes(&self, instruction: &Instruction) -> &[u8] {
        self.code
            .get(instruction.offset as usize..)
            .and_then(|rest| rest.get(..instruction.size as usize))
            .unwrap_or(&[])
    }

    /// Some of its instructions in columns: offset, bytes, label if the function has any, and text.
    pub fn rows<'a>(&self, instructions: impl IntoIterator<Item = &'a Instruction>) -> Vec<String> {
        let width = self.instructions.iter().map(|instruction| 2 * instruction.size as usize).max().unwrap_or_default();
        let labels = self.labels();
        let label_width = labels.0.len().checked_ilog10().map_or(0, |digits| digits as usize + 4);
        let row = |it: &Instruction| {
            let label = labels.before(it).map(|label| label + ":").unwrap_or_default();
            format!("{:04x}  {:width$}  {label:label_width$}{}", it.offset, hex(self.bytes(it)), labels.text(it))
        };
        instructions.into_iter().map(row).collect()
    }
}

/// A function that is lowered as one piece with its closures.
pub(crate) struct Root<'db> {
    pub decl: Decl<'db>,
    pub name: String,
    /// An error if the declaration is too broken to have a symbol.
    pub symbol: Result<Symbol, Stop>,
    /// The one closure that is asked for, if not all are.
    only: Option<String>,
}

impl Root<'_> {
    pub fn wants(&self, function: Symbol) -> bool {
        self.only.as_ref().is_none_or(|name| name == function.name())
    }
}

/// A declaration's own function, its initializers, or the instances that the unit, the `others` and their tests make.
pub(crate) fn roots<'db>(db: &'db dyn Db, unit: &Unit, others: &[Unit], decl: Decl<'db>) -> Vec<Root<'db>> {
    let (config, key) = (decl.config(db), decl.key(db));
    let mut symbols = match key.kind {
        DeclKind::Const | DeclKind::Type | DeclKind::Bad => return Vec::new(),
        _ if is_generic(View::new(db, config), key) => Ok(instances(db, unit, others, key)),
        _ => declared_symbols(db, decl).clone().map(|own| own.into_iter().map(|symbol| (config, symbol)).collect()),
    };
    if let Ok(symbols) = &mut symbols {
        symbols.retain(|&(_, symbol)| declaration_of(symbol) == Some(key));
        symbols.sort_by_key(|(_, symbol)| symbol.name());
        symbols.dedup();
    }
    let sound = |(config, symbol): (_, Symbol)| Root {
        decl: Decl::new(db, config, key),
        name: symbol.name().into(),
        symbol: Ok(symbol),
        only: None,
    };
    let broken = |stop| {
        let receiver = key.receiver.map(|receiver| format!("{receiver}.")).unwrap_or_default();
        vec![Root { decl, name: format!("{}.{receiver}{}", key.package, key.name), symbol: Err(stop), only: None }]
    };
    match symbols {
        Err(failure) => broken(failure.into()),
        Ok(none) if none.is_empty() && key.kind != DeclKind::Var && !decl_errors(db, decl).is_empty() => {
            broken(Stop::Invalid(key))
        }
        Ok(symbols) => symbols.into_iter().map(sound).collect(),
    }
}

/// The unit's functions that `name` stands for: `F`, `T.M` or a symbol's full name. All of them without one.
pub(crate) fn selected<'db>(db: &'db dyn Db, unit: &Unit, others: &[Unit], name: Option<&str>) -> Vec<Root<'db>> {
    let mut found = Vec::new();
    for package in unit.packages(db) {
        for &key in &index(db, package).decls {
            let all = || roots(db, unit, others, Decl::new(db, package.config(db), key));
            match name.filter(|name| !is_short_name(name, key)) {
                None => found.extend(all()),
                Some(name) if name.contains('.') && (name.contains(key.name.as_str()) || key.kind == DeclKind::Var) => {
                    found.extend(all().into_iter().filter_map(|root| narrow(db, root, name)));
                }
                Some(_) => {}
            }
        }
    }
    found
}

/// Whether `name` is the declaration's `F`, `T.M` or `(*T).M`.
fn is_short_name(name: &str, key: DeclKey) -> bool {
    match (name.strip_suffix(key.name.as_str()), key.receiver) {
        (Some(start), Some(receiver)) => start.replace(['(', '*', ')'], "").strip_suffix('.') == Some(&receiver),
        (start, _) => start == Some(""),
    }
}

/// `root`, as far as a symbol's full name means it. The name may leave the type arguments out.
fn narrow<'db>(db: &'db dyn Db, root: Root<'db>, name: &str) -> Option<Root<'db>> {
    let generic =
        root.name.split_once('[').and_then(|(before, rest)| Some(format!("{before}{}", rest.rsplit_once(']')?.1)));
    if root.name == name || generic.is_some_and(|generic| generic == name) {
        return Some(root);
    }
    let lowered = ssa(db, View::new(db, root.decl.config(db)).item(*root.symbol.as_ref().ok()?)).as_ref().ok()?;
    lowered.symbols.iter().any(|symbol| symbol.name() == name).then(|| Root { only: Some(name.into()), ..root })
}

/// The listings of a root and of its closures.
pub(crate) fn list_root(db: &dyn Db, root: &Root, detail: Detail) -> Vec<Listing> {
    let view = View::new(db, root.decl.config(db));
    let Some(file) = chunk(db, root.decl).map(|chunk| chunk.file(db)) else { return Vec::new() };
    let target = view.config.setup(db).target;
    let listing = |name: &str, body: Result<Body, Stop>| Listing {
        name: name.into(),
        file: file.path(db).into(),
        target: target.into(),
        compiler: Compiler::Ingot,
        body: body.map_err(|stop| explain(db, root.decl, name, &stop)),
        source: file.content(db).clone().unwrap_or_default(),
    };
    let body = |symbol| -> Result<Body, Stop> {
        let code = encode(db, view.item(symbol)).as_ref()?;
        Ok(contain(db, "the listing", || {
            let line = physical_lines(view, code);
            let describe = |it: ingot_targets::Instruction| Instruction {
                jump: it.jump,
                inlined: if detail >= Detail::Origins { explain::origins(view, code, it.pos) } else { Vec::new() },
                rules: Vec::new(),
                offset: it.offset,
                size: it.size,
                line: line(it.pos),
                text: it.text,
            };
            let instructions = code.instructions(target.parts().back_end).into_iter().map(describe).collect();
            Body { code: code.bytes.to_vec(), instructions, frame: code.frame.size, ..Body::default() }
        })?)
    };
    match root.symbol.as_ref().and_then(|&symbol| ssa(db, view.item(symbol)).as_ref()) {
        Ok(lowered) => {
            let mut bodies: Vec<_> = lowered.symbols.iter().map(|&it| root.wants(it).then(|| body(it))).collect();
            if detail == Detail::Reasons {
                explain::add_reasons(view, &lowered.symbols, &mut bodies);
            }
            lowered.symbols.iter().zip(bodies).filter_map(|(it, body)| Some(listing(it.name(), body?))).collect()
        }
        Err(stop) => vec![listing(&root.name, Err(stop.clone()))],
    }
}

/// Why the item called `name` in `decl` has no definition. Never empty.
pub(crate) fn explain(db: &dyn Db, decl: Decl, name: &str, stop: &Stop) -> Vec<Diagnostic> {
    let failure = match stop {
        Stop::Failed(Failure { blame, message }) => Failure { blame: *blame, message: format!("{name}: {message}") },
        Stop::Invalid(key) => match decl_errors(db, Decl::new(db, decl.config(db), *key)) {
            none if none.is_empty() => Failure::code(format!("{name} {SPOILED}")),
            errors => return errors,
        },
    };
    let place = chunk(db, decl).map(|chunk| {
        let range =
            tree(db, chunk).func().map_or_else(|| chunk.in_file(db, 0..0), |func| chunk.node_range(db, func.name));
        Place::new(db, chunk.file(db), range)
    });
    vec![Diagnostic { place, ..failure.into() }]
}

const SPOILED: &str = "uses something that has errors";

impl Database {
    /// The unit's functions, or those called `name`, and its errors. With a name, errors count only if they matter.
    pub fn list(&self, unit: &Unit, name: Option<&str>) -> (Vec<Listing>, Vec<Diagnostic>) {
        self.list_among(unit, &[], name)
    }

    /// As [`Database::list`], with the instances that the `others` make of the unit's generic code.
    pub fn list_among(&self, unit: &Unit, others: &[Unit], name: Option<&str>) -> (Vec<Listing>, Vec<Diagnostic>) {
        if name.is_none() {
            self.check(std::slice::from_ref(unit));
        }
        let roots = selected(self, unit, others, name);
        let listings = self.map(&roots, |db, root| list_root(db, root, Detail::Origins)).concat();
        let stops: Vec<Diagnostic> =
            listings.iter().filter_map(|listing| listing.body.as_ref().err()).flatten().cloned().collect();
        let is_enough = name.is_some() && !listings.is_empty() && stops.is_empty();
        (listings, if is_enough { stops } else { self.with_causes(unit, stops) })
    }

    /// The unit in which to look for the functions called `name`: with its tests, if they may declare one.
    pub fn unit_for(&self, unit: &Unit, name: &str) -> Unit {
        let words: Vec<&str> = name.split(|c: char| !c.is_alphanumeric() && c != '_').collect();
        let may_be = |&key: &DeclKey| is_short_name(name, key) || words.len() > 1 && words.contains(&&*key.name);
        let declares = |package| {
            let is_test = |&number: &usize| is_test_file(files(self, package)[number].path(self));
            let mut tests = (0..files(self, package).len()).filter(is_test);
            tests.any(|number| index(self, package).in_file(number).iter().any(may_be))
        };
        let tested = unit.with_tests();
        if unit.has_tests(self) && tested.packages(self).into_iter().any(declares) { tested } else { unit.clone() }
    }

    /// Adds the unit's errors to the reasons why functions have no code, and drops the reasons that only echo them.
    pub(crate) fn with_causes(&self, unit: &Unit, mut stops: Vec<Diagnostic>) -> Vec<Diagnostic> {
        let mut errors = self.check(std::slice::from_ref(unit));
        // Wrong code can trip a later stage, which is no reason to blame ingot before it is mended.
        stops.retain(|stop| errors.is_empty() || stop.blame == Blame::Code && !stop.message.ends_with(SPOILED));
        errors.append(&mut stops);
        diagnostic::sort(&mut errors);
        errors
    }

    /// The functions of an open file, or of the declarations on one of its lines.
    pub fn list_file(&self, unit: &Unit, path: &Path, line: Option<u32>) -> Vec<Listing> {
        self.list_lines(unit, path, line, Detail::Instructions)
    }

    /// As [`Database::list_file`], with each instruction's origin and rules, and with marks. It compiles them twice.
    pub fn explain_file(&self, unit: &Unit, path: &Path, line: Option<u32>) -> Vec<Listing> {
        self.list_lines(unit, path, line, Detail::Reasons)
    }

    fn list_lines(&self, unit: &Unit, path: &Path, line: Option<u32>, detail: Detail) -> Vec<Listing> {
        let roots: Vec<Root> =
            decls_on(self, unit, path, line).into_iter().flat_map(|decl| roots(self, unit, &[], decl)).collect();
        self.map(&roots, |db, root| list_root(db, root, detail)).into_iter().flatten().collect()
    }

    /// The physical line, from 1, of an offset in a file.
    pub fn line_at(&self, path: &Path, offset: usize) -> u32 {
        lines(self, file(self, path)).line(offset as u32)
    }
}

/// The declarations that touch a line of a file, or all of the file's.
pub(crate) fn decls_on<'db>(db: &'db dyn Db, unit: &Unit, path: &Path, line: Option<u32>) -> Vec<Decl<'db>> {
    let Some((package, number)) = unit.find_file(db, path) else { return Vec::new() };
    let file = files(db, package)[number];
    let chunks = &outline(db, file).chunks;
    let range = line.map_or(0..chunks.len(), |line| chunks_on(chunks, lines(db, file), line));
    index(db, package).in_file(number)[range].iter().map(|&key| Decl::new(db, package.config(db), key)).collect()
}

/// The numbers of the declarations that touch a line.
pub(crate) fn chunks_on(chunks: &[ingot_syntax::Chunk], lines: &LineMap, line: u32) -> std::ops::Range<usize> {
    let before = chunks.partition_point(|chunk| lines.line(chunk.range.end.saturating_sub(1)) < line);
    before..chunks.partition_point(|chunk| lines.line(chunk.range.start) <= line).max(before)
}
