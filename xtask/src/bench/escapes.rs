//! Compares escape analysis with gc's, by what each prints for the standard library with `-gcflags=-m`.
//!
//! The two put an object on different lines of a long statement, so statements are what is counted. An object in
//! inlined code is left to the function that it is written in, since the two inline differently.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};

use crate::install::Tools;
use crate::process::text;

/// A file, and a line in it.
type Place = (PathBuf, usize);

pub(super) fn run(tools: &Tools, ingot: &Path) -> Result<()> {
    let root = tools.goroot()?.join("src");
    let list = |args: &[&str]| text(tools.command("go").env("CGO_ENABLED", "0").arg("list").args(args));
    // ingot's `-gcflags` do not reach the runtime and its imports.
    let (all, of_runtime) =
        (list(&["-f", "{{if .GoFiles}}{{.ImportPath}}{{end}}", "std"])?, list(&["-deps", "runtime"])?);
    let packages: Vec<&str> = all.lines().filter(|&package| !of_runtime.lines().any(|it| it == package)).collect();
    let report = |compiler: &Path| -> Result<String> {
        let output =
            tools.command(compiler).env("CGO_ENABLED", "0").args(["build", "-gcflags=-m"]).args(&packages).output()?;
        let printed = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
        ensure!(output.status.success(), "{} failed: {printed}", compiler.display());
        Ok(printed)
    };
    let mut statements = Statements::default();
    let theirs = Verdicts::of_gc(&report(Path::new("go"))?, &root, &mut statements)?;
    let ours = Verdicts::of_ingot(&report(ingot)?, &root, &mut statements)?;
    ensure!(!ours.sure.is_empty() && !theirs.sure.is_empty(), "a compiler reported no objects");

    let only_ours: Vec<_> = ours.sure.difference(&theirs.possible).collect();
    for (file, line) in &only_ours {
        eprintln!("only ingot allocates: {}:{line}", file.display());
    }
    println!("| Statements that put an object on the heap | Count |\n|---|--:|");
    println!("| With both | {} |", ours.sure.intersection(&theirs.possible).count());
    println!("| Only with ingot | {} |", only_ours.len());
    println!("| Only with gc | {} |", theirs.sure.difference(&ours.possible).count());
    Ok(())
}

/// The statements in which a compiler surely allocates an object that is written there, and those in which it may.
#[derive(Default)]
struct Verdicts {
    sure: BTreeSet<Place>,
    possible: BTreeSet<Place>,
}

impl Verdicts {
    fn add(&mut self, statement: Place, is_sure: bool) {
        self.sure.extend(is_sure.then(|| statement.clone()));
        self.possible.insert(statement);
    }

    fn of_gc(report: &str, root: &Path, statements: &mut Statements) -> Result<Self> {
        let inlined: BTreeSet<&str> =
            report.lines().filter_map(|it| Some(it.split_once(": inlining call to ")?.0)).collect();
        let (mut verdicts, mut package) = (Self::default(), "");
        for line in report.lines() {
            package = line.strip_prefix("# ").unwrap_or(package);
            let Some(((file, number), message)) = remark(line) else { continue };
            let object = message.strip_suffix(" escapes to heap");
            if object.is_none() && !message.starts_with("moved to heap: ") {
                continue;
            }
            let file = below(root, package, &file);
            // It also says that a constant escapes, or an empty slice.
            let is_made = object.is_none_or(|it| ["&", "new(", "make("].iter().any(|start| it.starts_with(start)));
            let is_inlined = line.split_once(": ").is_some_and(|(place, _)| inlined.contains(place));
            if file.exists() {
                verdicts.add(statements.around((file, number))?.0, is_made && !is_inlined);
            }
        }
        Ok(verdicts)
    }

    fn of_ingot(report: &str, root: &Path, statements: &mut Statements) -> Result<Self> {
        let mut verdicts = Self::default();
        for ((file, number), message) in
            report.lines().filter_map(remark).filter(|(_, message)| message.contains(" allocate"))
        {
            let (statement, source) = statements.around((below(root, "", &file), number))?;
            // gc allocates for these without a word, and says nothing of what a package variable starts as.
            let is_unreported = ["go ", "defer "].iter().any(|start| source.trim_start().starts_with(start))
                && !message.contains("func literal")
                || source.starts_with("var ")
                || message.contains(" += ");
            let is_own = message.contains(" escapes, so ") && !message.contains(", inlined from ");
            verdicts.add(statement, is_own && !is_unreported);
        }
        Ok(verdicts)
    }
}

/// A file's path below `root`. `go` repeats a package's remarks with the paths that they had when it first made them,
/// which may be relative, or lead to another copy of the library.
fn below(root: &Path, package: &str, file: &Path) -> PathBuf {
    let folder = file.parent().and_then(|folder| folder.to_str()?.rsplit_once("/src/"));
    root.join(folder.map_or(package, |it| it.1)).join(file.file_name().unwrap_or_default())
}

/// Takes `file:line: message` apart. A column may follow the line.
fn remark(line: &str) -> Option<(Place, &str)> {
    let (place, message) = line.split_once(": ")?;
    let mut parts = place.split(':');
    Some(((parts.next()?.into(), parts.next()?.parse().ok()?), message))
}

#[derive(Default)]
struct Statements {
    files: BTreeMap<PathBuf, Vec<String>>,
}

impl Statements {
    /// The place and the text of a statement's first line, as far as gofmt's line breaks show it.
    fn around(&mut self, (file, mut number): Place) -> Result<(Place, &str)> {
        if !self.files.contains_key(&file) {
            let code = |line: &str| line.split(" //").next().unwrap_or(line).trim_end().to_owned();
            self.files.insert(file.clone(), std::fs::read_to_string(&file)?.lines().map(code).collect());
        }
        let lines = &self.files[&file];
        let line = |number: usize| lines.get(number.wrapping_sub(1)).map_or("", String::as_str);
        let is_code = |number: &usize| !line(*number).is_empty() && !line(*number).trim_start().starts_with("//");
        while let Some(above) = (1..number).rfind(is_code) {
            // A brace opens a literal, rather than a block, if a comma ends the next line.
            let is_first_element =
                line(above).ends_with('{') && line(number).ends_with(',') && !line(number).contains("= ");
            if !is_first_element && !line(above).ends_with([',', '(', '+', '&', '|']) || line(above).ends_with("++") {
                break;
            }
            number = above;
        }
        Ok(((file, number), line(number)))
    }
}
