//! Writes the package `main` that hands a package's tests, benchmarks, fuzz targets and examples to `testing`.

use std::fmt::Write;

use ingot_syntax::{DeclKind, Expr, Tree, UnaryOp};
use ingot_toolchain::{Diagnostic, Failure, Recipe, Result};

use crate::inputs::{Db, File};
use crate::source::is_test_file;
use crate::syntax::{Chunk, heads, tree};
use crate::treatment::{EARLY_READ, MARKS_SIZE, READERS, mark_of};

/// A function's prefix, the type that its parameter points to, and the type of its entry in `testing`.
const KINDS: [(&str, &str, &str); 4] = [
    ("Test", "T", "InternalTest"),
    ("Benchmark", "B", "InternalBenchmark"),
    ("Fuzz", "F", "InternalFuzzTarget"),
    ("Example", "", "InternalExample"),
];

#[derive(Default)]
struct Found {
    /// The rows of each of [`KINDS`].
    tables: [String; 4],
    main: Option<String>,
}

/// `files` are those of the package at the path `own`, and those of its external tests.
pub fn write_test_main(
    db: &dyn Db,
    module: &str,
    own: &str,
    files: [&[File]; 2],
    recipe: &Recipe,
) -> Result<String, Vec<Diagnostic>> {
    let mut found = Found::default();
    let mut text = String::from("package main\n\nimport (\n\t\"os\"\n\t\"testing\"\n\t\"testing/internal/testdeps\"\n");
    for (files, (alias, path)) in files.into_iter().zip([("own", own.to_owned()), ("external", format!("{own}_test"))])
    {
        let is_used = found.add_package(db, files, alias)?;
        if !files.is_empty() {
            _ = writeln!(text, "\t{} {}", if is_used { alias } else { "_" }, quote(&path));
        }
    }
    let Additions { imports, declarations, statements } = Additions::of(recipe, own);
    _ = write!(text, "{imports}{})\n\n{declarations}", if found.main.is_some() { "\t\"reflect\"\n" } else { "" });

    _ = writeln!(
        text,
        "func main() {{\n{statements}\ttestdeps.ModulePath, testdeps.ImportPath = {}, {}",
        quote(module),
        quote(own)
    );
    text.push_str("\tsuite := testing.MainStart(testdeps.TestDeps{},\n");
    for ((_, _, entry), rows) in KINDS.iter().zip(&found.tables) {
        _ = writeln!(text, "\t\t[]testing.{entry}{{\n{rows}\t\t}},");
    }
    _ = match found.main {
        // A `TestMain` may return instead of exiting, and `testing` keeps the status to itself.
        Some(main) => {
            let status = "int(reflect.ValueOf(suite).Elem().FieldByName(\"exitCode\").Int())";
            writeln!(text, "\t)\n\t{main}(suite)\n\tos.Exit({status})\n}}")
        }
        None => writeln!(text, "\t)\n\tos.Exit(suite.Run())\n}}"),
    };
    Ok(text)
}

/// What a recipe adds to the package.
#[derive(Default)]
struct Additions {
    imports: String,
    declarations: String,
    /// They come first in `main`.
    statements: String,
}

impl Additions {
    fn of(recipe: &Recipe, own: &str) -> Self {
        let mut all = Self::default();
        if recipe.marks {
            // The hooks that are added first run last. A copy of the test that it starts has another number.
            all.imports += "\t\"internal/runtime/exithook\"\n\t\"strconv\"\n";
            _ = writeln!(all.declarations, "var ran [{MARKS_SIZE}]byte\n");
            let [file, folder] = READERS.map(|name| mark_of(name.as_bytes()));
            _ = writeln!(all.statements, "\tran[{EARLY_READ}] = ran[{file}] | ran[{folder}]");
            all.statements += "\tnotes := os.Args[0] + \".\" + strconv.Itoa(os.Getpid())\n\
                               \texithook.Add(exithook.Hook{F: func() { os.WriteFile(notes, ran[:], 0o600) }})\n";
        }
        if recipe.fuzzes {
            let (name, size) = (ingot_abi::names::linker::FUZZ_COUNTERS[0], ingot_lower::FUZZ_COUNTERS);
            all.imports += "\t_ \"unsafe\"\n";
            _ = writeln!(all.declarations, "//go:linkname counters {name}\nvar counters [{size}]byte\n");
        }
        if let Some(cover) = &recipe.cover {
            let paths =
                cover.packages.iter().flatten().map(String::as_str).chain(cover.packages.is_none().then_some(own));
            let (mode, remark, paths) =
                (quote(&cover.mode), quote(&cover.remark), paths.map(quote).collect::<Vec<_>>());
            all.imports += "\t\"internal/coverage/cfile\"\n";
            _ = write!(
                all.statements,
                "\tcfile.InitHook(true)\n\
                 \ttestdeps.CoverMode, testdeps.Covered, testdeps.CoverSelectedPackages = {mode}, {remark}, []string{{{}}}\n\
                 \ttestdeps.CoverSnapshotFunc, testdeps.CoverProcessTestDirFunc = cfile.Snapshot, cfile.ProcessCoverTestDir\n\
                 \ttestdeps.CoverMarkProfileEmittedFunc = cfile.MarkProfileEmitted\n",
                paths.join(", ")
            );
        }
        all
    }
}

impl Found {
    /// Whether it has anything to run.
    fn add_package(&mut self, db: &dyn Db, files: &[File], alias: &str) -> Result<bool, Vec<Diagnostic>> {
        let mut is_used = false;
        for &file in files.iter().filter(|file| is_test_file(file.path(db))) {
            for &(head, _) in heads(db, file).list.iter().filter(|(head, _)| head.kind == DeclKind::Func) {
                let name = head.name;
                let has_prefix =
                    |prefix| name.strip_prefix(prefix).is_some_and(|rest: &str| !rest.starts_with(char::is_lowercase));
                let Some(kind) = KINDS.iter().position(|kind| has_prefix(kind.0)) else { continue };
                let chunk = Chunk::new(db, file, head);
                let tree = tree(db, chunk);
                let Some(func) = tree.func().filter(|_| !tree.broken) else { continue };
                let refuse = |message| {
                    vec![Diagnostic::at(file.place(db, chunk.node_range(db, func.name)), Failure::code(message))]
                };
                let (wanted, taken) = (KINDS[kind].1, parameter(tree));
                let row = format!("\t\t\t{{\"{name}\", {alias}.{name}");
                if name == "TestMain" && taken == Some("M") {
                    if self.main.replace(format!("{alias}.{name}")).is_some() {
                        return Err(refuse("a package and its external tests may have only one TestMain".to_owned()));
                    }
                } else if wanted.is_empty() {
                    let is_plain = matches!(tree.signature(func.ty), ([], []));
                    let Some(body) = func.body.filter(|_| is_plain).map(|body| chunk.node_range(db, body)) else {
                        continue;
                    };
                    let source = String::from_utf8_lossy(&file.text(db)[body.start as usize..body.end as usize]);
                    let Some((output, unordered)) = expected_output(&source) else { continue };
                    if !func.type_params.is_empty() {
                        return Err(refuse(format!(
                            "{name} has an output to check, so it cannot have type parameters"
                        )));
                    }
                    _ = writeln!(self.tables[kind], "{row}, {}, {unordered}}},", quote(&output));
                } else if taken == Some(wanted) {
                    _ = writeln!(self.tables[kind], "{row}}},");
                } else {
                    let wanted = if name == "TestMain" { "M" } else { wanted };
                    return Err(refuse(format!("{name} must have the signature func(*testing.{wanted})")));
                }
                is_used = true;
            }
        }
        Ok(is_used)
    }
}

/// For a function without results or type parameters: `T` if it takes one `*x.T`.
fn parameter(tree: &Tree) -> Option<&'static str> {
    let func = tree.func().filter(|func| func.type_params.is_empty())?;
    let ([field], []) = tree.signature(func.ty) else { return None };
    let field = tree.field(*field);
    let Expr::Unary { op: UnaryOp::Deref, operand } = tree.expr(field.ty) else { return None };
    let name = match tree.expr(operand) {
        Expr::Selector { name, .. } => name,
        _ => operand,
    };
    tree.name(name).map(|name| name.as_str())
}

/// What an example's last comment says that it prints, and whether in any order.
fn expected_output(body: &str) -> Option<(String, bool)> {
    let body = body.replace('\r', "");
    let mut lines: Vec<&str> =
        last_comment(&body).into_iter().flat_map(|text| text.split('\n')).map(str::trim_ascii_end).collect();
    lines.dedup_by(|a, b| a.is_empty() && b.is_empty());
    let text = lines.join("\n");
    let text = text.trim_ascii();
    [("output:", false), ("unordered output:", true)].into_iter().find_map(|(label, unordered)| {
        let (start, rest) = text.split_at_checked(label.len())?;
        let rest = rest.trim_start_matches(' ');
        let output = rest.strip_prefix('\n').unwrap_or(rest);
        start
            .eq_ignore_ascii_case(label)
            .then(|| (if output.is_empty() { String::new() } else { format!("{output}\n") }, unordered))
    })
}

/// The texts of the last run of comments that no code or blank line interrupts, without its directives.
fn last_comment(source: &str) -> Vec<&str> {
    let mut run = Vec::new();
    // Line ends since the last comment. Code counts as a blank line, and a comment beside code stands alone.
    let (mut gap, mut beside_code) = (2, false);
    let mut rest = source;
    while let Some(first) = rest.chars().next() {
        let comment = match (rest.strip_prefix("//"), rest.strip_prefix("/*")) {
            (Some(text), _) => {
                let (line, after) = text.split_at(text.find('\n').unwrap_or(text.len()));
                Some(((!is_directive(line)).then(|| line.strip_prefix(' ').unwrap_or(line)), after))
            }
            (_, Some(text)) => text.split_once("*/").map(|(text, after)| (Some(text), after)),
            _ => None,
        };
        if let Some((text, after)) = comment {
            if gap > 1 {
                run.clear();
            }
            run.extend(text);
            (gap, rest) = (usize::from(beside_code), after);
            continue;
        }
        rest = &rest[first.len_utf8()..];
        match first {
            '\n' => (gap, beside_code) = (gap + 1, false),
            ' ' | '\t' | '\r' => {}
            _ => (gap, beside_code) = (2, true),
        }
        if let '"' | '\'' | '`' = first {
            let mut escaped = false;
            let closes = |next: char| {
                let is_literal = escaped;
                escaped = !is_literal && next == '\\' && first != '`';
                !is_literal && next == first
            };
            rest = rest.split_once(closes).map_or("", |(_, after)| after);
        }
    }
    run
}

/// Whether what follows a `//` is meant for a tool, as `nolint:all` is.
fn is_directive(line: &str) -> bool {
    let is_plain = |own: char| own.is_ascii_lowercase() || own.is_ascii_digit();
    let names_tool =
        |(tool, rest): (&str, &str)| !tool.is_empty() && tool.chars().all(is_plain) && rest.starts_with(is_plain);
    line.split_once(':').is_some_and(names_tool)
        || line.split_once(' ').is_some_and(|(word, _)| ["export", "extern", "line"].contains(&word))
}

/// A Go string literal.
pub(crate) fn quote(text: &str) -> String {
    format!("\"{}\"", text.as_bytes().escape_ascii().to_string().replace("\\'", "'"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_last_comment_gives_an_examples_output() {
        let output = |body: &str| expected_output(&format!("func Example() {{\n{body}\n}}"));
        assert_eq!(output("f() // why\n// Output: a\n//  b"), Some(("a\n b\n".into(), false)));
        assert_eq!(output("// why\n\n// unordered output:\n// a\n//\n//\n// b"), Some(("a\n\nb\n".into(), true)));
        assert_eq!(
            output("//lint:ignore X\n// Output: a\n//go:b\n// c:d\n//E:f"),
            Some(("a\nc:d\nE:f\n".into(), false))
        );
        assert_eq!(output("/* Output: */"), Some((String::new(), false)));
        assert_eq!(output("// Output: a\nf()\n// why"), None);
        assert_eq!(output("f(\"\\\"// Output: a\", '\"', `\\`, `\n// Output: b\n`)"), None);
    }
}
