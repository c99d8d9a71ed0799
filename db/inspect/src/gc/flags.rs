//! The flags after `// asmcheck` on a file's first line.
//!
//! They come from a source file, perhaps one that was only opened in an editor. So only flags that change the
//! generated code are passed on, and none that runs a program or names a file.

use std::path::Path;

use ingot_toolchain::{Failure, Result};

const FOR_GO: &[&str] = &["race", "msan", "asan", "tags"];
const FOR_GC: &[&str] = &[
    "B",
    "N",
    "l",
    "d",
    "m",
    "wb",
    "lang",
    "race",
    "shared",
    "dynlink",
    "spectre",
    "smallframes",
    "clobberdead",
    "clobberdeadreg",
];

#[derive(Default)]
pub(super) struct Flags {
    pub for_go: Vec<String>,
    pub for_gc: Vec<String>,
    pub environment: Vec<(&'static str, String)>,
}

impl Flags {
    pub(super) fn read(path: &Path, text: &[u8]) -> Result<Self> {
        let first_line = String::from_utf8_lossy(text.split(|&byte| byte == b'\n').next().unwrap_or_default());
        let refuse = |flag: &str| Failure::code(format!("{}:1: ingot does not pass `{flag}` on to gc", path.display()));
        let mut words = split(first_line.split_once("asmcheck").map_or("", |(_, rest)| rest)).into_iter();
        let mut flags = Self::default();
        while let Some(word) = words.next() {
            let name = name_of(&word).ok_or_else(|| refuse(&word))?;
            let mut value =
                || word.split_once('=').map(|(_, value)| value.to_owned()).or_else(|| words.next()).unwrap_or_default();
            match name {
                "gcflags" => flags.for_gc.extend(value().split_whitespace().map(str::to_owned)),
                "goexperiment" => flags.environment.push(("GOEXPERIMENT", value())),
                "tags" => flags.for_go.push(format!("-tags={}", value())),
                _ if FOR_GO.contains(&name) => {
                    // `go` insists on cgo with these, though compiling a package does not use it.
                    flags.environment.push(("CGO_ENABLED", "1".into()));
                    flags.for_go.push(word);
                }
                _ => return Err(refuse(&word)),
            }
        }
        match flags.for_gc.iter().find(|flag| !name_of(flag).is_some_and(|name| FOR_GC.contains(&name))) {
            Some(flag) => Err(refuse(flag)),
            None => Ok(flags),
        }
    }
}

fn name_of(flag: &str) -> Option<&str> {
    flag.strip_prefix('-')?.trim_start_matches('-').split('=').next()
}

/// Words, in which quotes keep spaces.
fn split(line: &str) -> Vec<String> {
    let (mut words, mut quote) = (vec![String::new()], None);
    for c in line.chars() {
        match (c, quote) {
            ('"' | '\'', None) => quote = Some(c),
            _ if Some(c) == quote => quote = None,
            (_, None) if c.is_whitespace() => words.push(String::new()),
            _ => words.last_mut().expect("there is always a word").push(c),
        }
    }
    words.retain(|word| !word.is_empty());
    words
}
