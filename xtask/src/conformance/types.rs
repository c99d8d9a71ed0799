//! The test data of Go's own type checker, laid out so that `ingot check` means the same as their harness.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Result;

use super::module;

const BASE: &str = "src/internal";
const FOLDERS: [&str; 4] = ["check", "examples", "fixedbugs", "spec"];

/// The files, and the folders that are one package each. Those that need cgo or a mode of the harness are left out.
pub(super) fn names(goroot: &Path) -> Result<Vec<String>> {
    let mut names = Vec::new();
    for folder in FOLDERS.map(|folder| format!("types/testdata/{folder}")) {
        for name in module::names(&goroot.join(BASE).join(&folder))?.iter().map(|name| format!("{folder}/{name}")) {
            let text = fs::read_to_string(goroot.join(BASE).join(&name)).unwrap_or_default();
            if !text.contains("import \"C\"")
                && flags(&text).all(|flag| flag.starts_with("-lang=") || flag == "-gotypesalias=1")
            {
                names.push(name);
            }
        }
    }
    Ok(names)
}

fn flags(text: &str) -> impl Iterator<Item = &str> {
    let first = text.lines().next().and_then(|line| line.strip_prefix("//"));
    first.filter(|line| line.trim_start().starts_with('-')).unwrap_or_default().split_whitespace()
}

/// Writes the case into `root` as a module, and gives its files.
pub(super) fn lay_out(goroot: &Path, name: &str, root: &Path) -> Result<Vec<PathBuf>> {
    let path = goroot.join(BASE).join(name);
    let sources =
        if path.is_dir() { module::names(&path)?.iter().map(|name| path.join(name)).collect() } else { vec![path] };
    let release = fs::read_to_string(goroot.join("VERSION"))?;
    let (mut files, mut version) = (Vec::new(), release.lines().next().unwrap_or_default().to_owned());
    for (index, source) in sources.iter().enumerate() {
        let text = fs::read_to_string(source)?;
        version = flags(&text).find_map(|flag| flag.strip_prefix("-lang=")).map_or(version, str::to_owned);
        // The harness asks for no `main` function, and takes a file whatever its name or constraint.
        let has_main = text.contains("func main") || text.contains("declare main");
        let text = text
            .replace("//go:build ignore", "//")
            .replace("\npackage main", if has_main { "\npackage main" } else { "\npackage p" });
        files.push(root.join(format!("file{index}.go")));
        fs::write(&files[index], without_assert(&text))?;
    }
    fs::write(root.join("go.mod"), format!("module test\n\ngo {}\n", version.trim_start_matches("go")))?;
    // It allows a function without a body, and `go build` does so only beside assembly.
    fs::write(root.join("empty.s"), "")?;
    Ok(files)
}

/// Like gc, ingot reports no type errors beside syntax errors, and the harness does. So if syntax errors are all that
/// `check` finds, and more lines are marked, a second check without the broken lines adds the others.
pub(super) fn past_syntax_errors(
    files: &[PathBuf],
    check: impl Fn() -> Result<(Option<i32>, String)>,
) -> Result<(Option<i32>, String)> {
    let broken_lines = |output: &str| -> BTreeSet<usize> {
        let errors = output
            .lines()
            .filter(|line| ["syntax error", "in parentheses", "needs Go 1.27"].iter().any(|it| line.contains(it)));
        errors.filter_map(|error| error.split(':').nth(1)?.parse().ok()).collect()
    };
    let (status, output) = check()?;
    let ([file], broken) = (files, broken_lines(&output)) else { return Ok((status, output)) };
    let text = fs::read_to_string(file)?;
    let is_found = |number: usize| output.contains(&format!(".go:{number}:"));
    if broken.is_empty() || text.lines().zip(1..).all(|(line, number)| !is_marked(line) || is_found(number)) {
        return Ok((status, output));
    }
    let mut lines: Vec<&str> = text.lines().collect();
    broken.iter().for_each(|number| lines[number - 1] = "");
    fs::write(file, lines.join("\n"))?;
    let mut others = check()?.1;
    // A function may not parse without such a line.
    if let Some(&number) = broken_lines(&others).first() {
        blank_function(&mut lines, number - 1);
        fs::write(file, lines.join("\n"))?;
        others = check()?.1;
    }
    fs::write(file, &text)?;
    Ok((status, output + &others))
}

fn blank_function(lines: &mut [&str], inside: usize) {
    let start = lines[..=inside].iter().rposition(|line| line.starts_with("func ")).unwrap_or(inside);
    let length = lines[start..].iter().position(|line| *line == "}").unwrap_or(0);
    lines[start..=start + length].fill("");
}

/// The harness has a built-in `assert`. Its stand-in is a constant too, and has two equal keys if the claim is false.
fn without_assert(text: &str) -> String {
    let rewrite = |line: &str| {
        let (before, rest) = line.split_once("assert(").filter(|(before, _)| !before.contains("func "))?;
        let mut depth = 1;
        let end = rest.find(|letter| {
            depth += i32::from(letter == '(') - i32::from(letter == ')');
            depth == 0
        })?;
        let start = if before.trim().is_empty() { "_ = " } else { "" };
        Some(format!(
            "{before}{start}(len([1]map[bool]int{{{{false: 0, ({}): 1}}}}) == 1){}",
            &rest[..end],
            &rest[end + 1..]
        ))
    };
    let mut lines: Vec<&str> = text.lines().collect();
    // These test the harness's own built-ins.
    while let Some(at) = lines
        .iter()
        .position(|line| ["func assert1", "func assert2", "func trace"].iter().any(|it| line.starts_with(it)))
    {
        blank_function(&mut lines, at);
    }
    lines.into_iter().map(|line| rewrite(line).unwrap_or_else(|| line.into()) + "\n").collect()
}

/// Whether a comment on the line starts with `ERROR` or `ERRORx`.
pub(super) fn is_marked(line: &str) -> bool {
    let is_mark = |comment: &str| {
        ["ERROR ", "ERRORx "].iter().any(|mark| comment.strip_prefix(' ').unwrap_or(comment).starts_with(mark))
    };
    let mut rest = line;
    while let Some((_, after)) = rest.split_once('/') {
        rest = match after.split_at_checked(1) {
            Some(("/", comment)) => return is_mark(comment),
            Some(("*", comment)) if is_mark(comment) => return true,
            Some(("*", comment)) => comment.split_once("*/").map_or("", |parts| parts.1),
            _ => after,
        };
    }
    false
}
