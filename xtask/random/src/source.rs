//! Turns the text of a case into declarations: its function, and what its statements have lifted out of it.

use std::collections::BTreeSet;

use crate::case::Variable;

/// Ends each package-level name, and is replaced by the name of the case.
pub(crate) const OWN: &str = "_CASE";

#[derive(Default)]
pub(crate) struct Source {
    /// It uses nothing of `main`, so it can be a package that `main` imports.
    pub library: String,
    pub main: String,
}

impl Source {
    /// In `text`, `@end` closes the lines that `@function`, `@library` or `@main` opens.
    pub(crate) fn new(name: &str, text: &str, variables: &[Variable]) -> Self {
        let mut source = Self::default();
        let used = words(text.lines());
        let header = format!("func {name}(x, y, z uint64) {{");
        let mut own = vec![header];
        for Variable { name, ty, first_value } in variables {
            if name.ends_with(OWN) && used.contains(name.as_str()) {
                source.library += &format!("var {name} {ty}\n");
                own.push(format!("{name} = {first_value}"));
            }
        }
        let mut lifted: Vec<(&str, Vec<String>)> = Vec::new();
        for line in text.lines().filter(|line| !line.is_empty()) {
            match line {
                "@function" | "@library" | "@main" => lifted.push((line, Vec::new())),
                "@end" => match lifted.pop().expect("the grammar closes only what it has opened") {
                    ("@function", lines) => source.library += &indented(with_locals(lines, variables)),
                    ("@library", lines) => source.library += &indented(lines),
                    (_, lines) => source.main += &indented(lines),
                },
                _ => lifted.last_mut().map_or(&mut own, |(_, lines)| lines).push(line.into()),
            }
        }
        own.push("}".into());
        source.main += &indented(with_locals(own, variables));
        let [library, main] = [source.library, source.main].map(|text| text.replace(OWN, &format!("_{name}")));
        Self { library, main }
    }
}

fn words<'a>(lines: impl Iterator<Item = &'a str>) -> BTreeSet<&'a str> {
    lines.flat_map(|line| line.split(|char: char| !char.is_alphanumeric() && char != '_')).collect()
}

/// Declares the variables that a function uses, but for its parameters and those of the package.
fn with_locals(mut lines: Vec<String>, variables: &[Variable]) -> Vec<String> {
    let locals = &words(lines.iter().map(String::as_str)) - &words(lines[0].lines());
    let declarations: Vec<String> = variables
        .iter()
        .filter(|variable| locals.contains(variable.name.as_str()) && !variable.name.ends_with(OWN))
        .map(|Variable { name, ty, first_value }| format!("var {name} {ty} = {first_value}; _ = {name}"))
        .collect();
    lines.splice(1..1, declarations);
    lines
}

fn indented(lines: Vec<String>) -> String {
    let (mut text, mut depth) = (String::new(), 0);
    for line in &lines {
        depth -= usize::from(line.starts_with('}'));
        text.extend(["\t".repeat(depth).as_str(), line, "\n"]);
        depth += usize::from(line.ends_with('{'));
    }
    text
}
