//! Finds go.mod and go.work files, and reads their lines.
//!
//! Only `go` interprets module files. They are read here just far enough to find the others that they name.

use std::path::{Path, PathBuf};

/// The folder of the go.mod that governs `folder`.
pub fn module_root(folder: &Path) -> Option<&Path> {
    folder.ancestors().find(|folder| folder.join("go.mod").is_file())
}

/// The go.work that `go` uses in `folder`.
pub(super) fn workspace_file(folder: &Path) -> Option<PathBuf> {
    match std::env::var_os("GOWORK").filter(|choice| !choice.is_empty() && choice != "auto") {
        Some(choice) => (choice != "off").then(|| choice.into()),
        None => folder.ancestors().map(|folder| folder.join("go.work")).find(|file| file.is_file()),
    }
}

pub(super) fn has_main_module(folder: &Path) -> bool {
    module_root(folder).is_some() || workspace_file(folder).is_some()
}

/// The lines from which `go`, run in `folder`, chooses a toolchain.
pub(super) fn toolchain_lines(folder: &Path) -> Vec<Vec<String>> {
    let file = workspace_file(folder).or_else(|| Some(module_root(folder)?.join("go.mod")));
    file.iter().flat_map(|file| lines(file)).filter(|words| ["go", "toolchain"].contains(&&*words[0])).collect()
}

/// The numbers of the newest version that those lines name.
pub(super) fn wanted_version(folder: &Path) -> Option<Vec<u32>> {
    let numbers = |version: &String| version.split(|c: char| !c.is_ascii_digit()).flat_map(str::parse).collect();
    toolchain_lines(folder).iter().filter_map(|words| words.get(1)).map(numbers).max()
}

/// The words of each line of a module file. Within a block, each line starts with the block's keyword.
pub(super) fn lines(file: &Path) -> Vec<Vec<String>> {
    let text = std::fs::read(file).unwrap_or_default();
    let (mut found, mut block) = (Vec::new(), None);
    for line in String::from_utf8_lossy(&text).lines() {
        let line = words(line);
        match &line.iter().map(String::as_str).collect::<Vec<_>>()[..] {
            [] => {}
            [keyword, "("] => block = Some((*keyword).to_owned()),
            [")"] => block = None,
            _ => found.push(block.iter().cloned().chain(line).collect()),
        }
    }
    found
}

fn words(line: &str) -> Vec<String> {
    let (mut words, mut rest) = (Vec::new(), line.trim_start());
    while let Some(first) = rest.chars().next().filter(|_| !rest.starts_with("//")) {
        let (word, after) = match first {
            '"' | '`' => rest[1..].split_once(first).unwrap_or((&rest[1..], "")),
            '(' | ')' => rest.split_at(1),
            _ => {
                let ends = [rest.find(|c: char| c.is_whitespace() || c == '(' || c == ')'), rest.find("//")];
                rest.split_at(ends.into_iter().flatten().min().unwrap_or(rest.len()))
            }
        };
        words.push(word.to_owned());
        rest = after.trim_start();
    }
    words
}
