//! Tells a `go` that always runs the same toolchain from a version manager's shim, which chooses one on every run.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

/// Enough for any script that only passes its arguments on.
const LONGEST_WRAPPER: usize = 4096;

/// The file of Go's own that `program` is, links to or wraps. `None` if only running it can tell.
pub(super) fn fixed_binary(program: &Path) -> Option<PathBuf> {
    let (file, start) = open(program)?;
    if is_gos_own(&file, &start) {
        return Some(file);
    }
    let script = std::str::from_utf8(&start).ok().filter(|script| script.len() < LONGEST_WRAPPER)?;
    let (file, start) = open(wrapped(script)?.as_ref())?;
    is_gos_own(&file, &start).then_some(file)
}

fn open(program: &Path) -> Option<(PathBuf, Vec<u8>)> {
    let file = program.canonicalize().ok()?;
    let mut start = Vec::with_capacity(LONGEST_WRAPPER);
    File::open(&file).ok()?.take(LONGEST_WRAPPER as u64).read_to_end(&mut start).ok()?;
    Some((file, start))
}

fn is_gos_own(file: &Path, start: &[u8]) -> bool {
    let root = file.ancestors().nth(2).filter(|_| file.ends_with("bin/go"));
    start.starts_with(b"\x7fELF") && root.is_some_and(|root| root.join("pkg/tool").is_dir())
}

/// The program that a shell script ends by running, if nothing in it can read a file or a variable.
fn wrapped(script: &str) -> Option<&str> {
    let mut lines = script.lines().map(str::trim).filter(|line| !line.is_empty() && !line.starts_with('#'));
    let program = lines.next_back()?.strip_prefix("exec ")?.strip_suffix(" \"$@\"")?.trim_matches(['"', '\'']);
    let is_literal = |text: &str| {
        let without_arguments = ["$@", "$*", "$1"].iter().fold(text.to_owned(), |text, it| text.replace(it, ""));
        !without_arguments.contains(['$', '`', ';', '&', '|', '<', '\\'])
    };
    let is_fixed = |line: &str| ["echo ", "export GOROOT=", "export GOPATH="].iter().any(|it| line.starts_with(it));
    (program.starts_with('/') && is_literal(program) && lines.all(|line| is_fixed(line) && is_literal(line)))
        .then_some(program)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_script_without_choices_is_a_wrapper() {
        assert_eq!(wrapped("#!/bin/sh\nexport GOROOT=/r\n\nexec '/r/bin/go' \"$@\"\n"), Some("/r/bin/go"));
        for shim in [
            "exec asdf exec go \"$@\"",
            "exec /v/$VERSION/bin/go \"$@\"",
            "export GOROOT=$(cat .root)\nexec /r/bin/go \"$@\"",
            ". ./settings\nexec /r/bin/go \"$@\"",
            "[ -f .old ] && exec /old/bin/go \"$@\"\nexec /r/bin/go \"$@\"",
        ] {
            assert_eq!(wrapped(shim), None, "{shim}");
        }
    }
}
