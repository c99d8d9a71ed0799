//! Warns of a negative pattern that holds only because it could never match: it misspells a mnemonic, or names a
//! function that the runtime no longer has.
//!
//! Listings spell instructions as Go's assembler does, so the installed Go's tables say which there are.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

use ingot_abi::Architecture;
use ingot_check::{Expect, Pattern, Platform};
use ingot_queries::inputs::{Db, File};
use ingot_toolchain::{Diagnostic, Failure, Target};
use ustr::Ustr;

use super::{Assertion, place};

/// `platforms` are those on which the assertion was checked.
pub(super) fn warnings(
    db: &dyn Db,
    file: File,
    assertion: Assertion,
    platforms: impl Iterator<Item = Platform>,
) -> Vec<Diagnostic> {
    let architectures: BTreeSet<&str> = platforms.map(|platform| platform.arch).collect();
    let ruled_out: Vec<_> = match assertion {
        Assertion::Check(check) if check.expect == Expect::None => vec![(&check.range, check.pattern.source(), true)],
        Assertion::Ordered(group) if group.pass.is_none() => {
            group.directives.iter().filter_map(|it| Some((&it.range, it.forbidden_text()?, false))).collect()
        }
        _ => Vec::new(),
    };
    let mut warnings = Vec::new();
    for (range, source, is_anchored) in ruled_out {
        let doubts =
            architectures.iter().filter_map(|&arch| doubt(db, file, arch.into(), source.into(), is_anchored).clone());
        warnings.extend(doubts.map(|message| Diagnostic::at(place(db, file, range), Failure::code(message))));
    }
    warnings
}

/// A pattern that is not anchored is plain text.
#[salsa::tracked]
fn doubt(db: &dyn Db, _file: File, arch: Ustr, source: Ustr, is_anchored: bool) -> Option<String> {
    let shown = source.replace('\t', "\\t");
    let table = Architecture::named(&arch)?.assembler;
    let mut known = mnemonics(db, Table::new(db, table)).to_vec();
    let target = arch.parse::<Target>().ok().filter(|_| !known.is_empty());
    known.extend(target.into_iter().flat_map(|target| target.parts().back_end.further_mnemonics()));
    let is_possible = match is_anchored {
        true => Pattern::new(&source).ok()?.admits_any(&known),
        // A shorter word, or one with digits, may be a register or a condition.
        false if source.len() < 4 || !source.bytes().all(|byte| byte.is_ascii_uppercase()) => true,
        false => known.iter().any(|mnemonic| mnemonic.contains(source.as_str())),
    };
    if !is_possible && !known.is_empty() {
        let advice = match is_anchored && source.contains(char::is_lowercase) {
            true => "; a pattern matches from the start of an instruction, so put `.*` before an operand",
            false => "",
        };
        return Some(format!("no mnemonic of {arch} can match `{shown}`, so this always holds{advice}"));
    }
    let words: Vec<&str> =
        source.split(|c: char| !c.is_ascii_alphanumeric() && c != '_').filter(|it| !it.is_empty()).collect();
    if arch != "wasm" && words.iter().any(|word| word.starts_with("panicIndex") || word.starts_with("panicSlice")) {
        return Some(format!(
            "`{shown}` never matches: a failed bounds check calls runtime.panicBounds now; use ingot:nobounds"
        ));
    }
    let name = words.windows(2).find(|pair| pair[0] == "runtime")?[1];
    // The next letter may be optional, or the start of a repetition.
    let stem = if source.contains(&format!("{name}?")) || source.contains(&format!("{name}*")) {
        &name[..name.len() - 1]
    } else {
        name
    };
    let is_known = runtime_words(db).range(stem.to_owned()..).next().is_some_and(|word| word.starts_with(stem));
    (!is_known && !runtime_words(db).is_empty())
        .then(|| format!("the runtime has nothing called {name}, so `{shown}` never matches"))
}

#[salsa::interned(revisions = usize::MAX)]
struct Table<'db> {
    #[returns(copy)]
    folder: &'static str,
}

fn go_source(db: &dyn Db) -> Option<std::path::PathBuf> {
    Some(db.world().loader.toolchain().ok()??.root().join("src"))
}

fn texts_in(folder: &Path, is_wanted: impl Fn(&str) -> bool) -> impl Iterator<Item = String> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    entries
        .filter(move |entry| entry.file_name().to_str().is_some_and(&is_wanted))
        .filter_map(|it| fs::read_to_string(it.path()).ok())
}

/// Empty without Go. They are the strings of the lists of names: the shared one, and the architecture's.
#[salsa::tracked(returns(deref))]
fn mnemonics<'db>(db: &'db dyn Db, table: Table<'db>) -> Vec<String> {
    let Some(shared) = go_source(db).map(|source| source.join("cmd/internal/obj")) else { return Vec::new() };
    let names_in = |text: String| -> Vec<String> {
        let lists = text.split("Anames = ").skip(1).filter_map(|rest| Some(rest.split_once("\n}")?.0));
        lists.flat_map(|list| list.split('"').skip(1).step_by(2)).map(str::to_owned).collect()
    };
    let folder = shared.join(table.folder(db));
    let own = texts_in(&folder, |name| name.starts_with("anames") || name.ends_with("gtables.go"));
    let mut names: Vec<String> = own.flat_map(names_in).collect();
    if !names.is_empty() {
        names.extend(texts_in(&shared, |name| name == "util.go").flat_map(names_in));
    }
    names
}

/// The words in the runtime's declarations of functions and variables, and in the compiler's list of its helpers.
#[salsa::tracked]
fn runtime_words(db: &dyn Db) -> BTreeSet<String> {
    let Some(source) = go_source(db) else { return BTreeSet::new() };
    let is_code = |name: &str| (name.ends_with(".go") || name.ends_with(".s")) && !name.ends_with("_test.go");
    let folders = [source.join("runtime"), source.join("cmd/compile/internal/typecheck/_builtin")];
    let mut words = BTreeSet::from(["duffcopy", "duffzero", "gcbits"].map(str::to_owned));
    for text in folders.iter().flat_map(|folder| texts_in(folder, is_code)) {
        let declarations =
            text.lines().filter(|line| ["func ", "var ", "TEXT ", "GLOBL "].iter().any(|it| line.starts_with(it)));
        let all = declarations.flat_map(|line| line.split(|c: char| !c.is_ascii_alphanumeric() && c != '_'));
        words.extend(all.map(str::to_owned));
    }
    words
}
