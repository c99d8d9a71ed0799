//! Puts cases together, as one package or as a module of three.

use regex::{Captures, Regex};

use crate::Case;
use crate::source::Source;

/// The words that mean the same in every package: Go's own, and the names of what the prelude imports.
const SHARED_WORDS: &str = "break case chan const continue default defer else fallthrough for func go goto if import \
    interface map package range return select struct switch type var \
    any bool byte comparable complex64 complex128 error float32 float64 int int8 int16 int32 int64 rune string uint \
    uint8 uint16 uint32 uint64 uintptr true false iota nil append cap clear close complex copy delete imag len make \
    max min new panic println real recover init main binary bits cmp math reflect runtime unsafe";

/// A `main` package that prints, on standard error, each case's index, a hash of its results, and whether the rules
/// that it checks by itself hold.
pub fn program(cases: &[Case]) -> String {
    let Source { library, main } = gather(cases);
    format!("{}{library}{main}", include_str!("prelude.go"))
}

/// The same program as the files of a module, each with its path: the prelude and the library are packages too.
pub fn module(cases: &[Case]) -> Vec<(&'static str, String)> {
    let Source { library, main } = gather(cases);
    let (start, prelude) = include_str!("prelude.go").split_once("\ntype ").expect("a type follows the imports");
    let file = |name: &str, imports: &[&str], declarations: &str| {
        let clause: String = imports.iter().map(|name| format!("\nimport . \"random/{name}\"")).collect();
        let uses: String = imports.iter().map(|name| format!("const _ = Imported_{name}\n")).collect();
        let start = start.replacen("package main", &format!("package {name}\n{clause}"), 1);
        format!("{start}\nconst Imported_{name} = true\n{uses}{}", exported(declarations))
    };
    vec![
        ("go.mod", "module random\n\ngo 1.26\n".into()),
        ("prelude/prelude.go", file("prelude", &[], &format!("\ntype {prelude}"))),
        ("library/library.go", file("library", &["prelude"], &library)),
        ("main.go", file("main", &["prelude", "library"], &main)),
    ]
}

fn gather(cases: &[Case]) -> Source {
    let runs: String = (0..cases.len()).map(|index| format!("\trun({index}, case{index})\n")).collect();
    let mut all = Source { library: String::new(), main: format!("\nfunc main() {{\n{runs}}}\n") };
    for (index, case) in cases.iter().enumerate() {
        let Source { library, main } = case.source(&format!("case{index}"));
        all.library.extend(["\n", &library]);
        all.main.extend(["\n", &main]);
    }
    all
}

/// Puts a capital before each of the program's own names, so that all packages can use them.
fn exported(declarations: &str) -> String {
    let tokens = Regex::new(r#"//.*|"(?:\\.|[^"])*"|'.'|[0-9A-Z_][0-9A-Za-z_]*|([a-z][0-9A-Za-z_]*)"#);
    let shared: Vec<&str> = SHARED_WORDS.split(' ').collect();
    let export = |token: &Captures| match token.get(1) {
        Some(name) if !shared.contains(&name.as_str()) => format!("X{}", name.as_str()),
        _ => token[0].into(),
    };
    tokens.expect("the pattern is sound").replace_all(declarations, export).into_owned()
}
