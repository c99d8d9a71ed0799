//! A program of the C toolchain, which a setting names with perhaps some first arguments.

use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};

use super::words_of;
use crate::failure::{Failure, Result};
use crate::go::find_program;
use crate::stamp::Stamp;

#[derive(Clone, PartialEq, Hash)]
pub struct Program {
    role: &'static str,
    setting: &'static str,
    words: Vec<String>,
    /// `None` if it is not installed.
    found: Option<(PathBuf, Stamp)>,
}

impl Program {
    /// `role` and `setting` are for messages.
    pub fn new(role: &'static str, setting: &'static str, value: &str) -> Result<Self> {
        let words = words_of(setting, value)?;
        let path = words.first().and_then(|name| match name.contains('/') {
            true => std::path::absolute(name).ok().filter(|path| path.is_file()),
            false => find_program(name),
        });
        Ok(Self { role, setting, words, found: path.map(|path| (path.clone(), Stamp::of(&path))) })
    }

    /// As a setting would give it.
    pub(super) fn spelled(&self) -> String {
        let quote = |word: &String| if word.contains('"') { format!("'{word}'") } else { format!("\"{word}\"") };
        self.words.iter().map(quote).collect::<Vec<_>>().join(" ")
    }

    pub fn command(&self, folder: &Path) -> Result<Command> {
        let Self { role, setting, words, found } = self;
        let (path, _) = found.as_ref().ok_or_else(|| {
            let name = words.first().map_or("", String::as_str);
            let remedy = format!("install it, name another in {setting}, or set CGO_ENABLED=0");
            Failure::setup(format!("cgo needs the {role} `{name}`, which is not there: {remedy}"))
        })?;
        let mut command = Command::new(path);
        // Its messages are read.
        command.args(&words[1..]).current_dir(folder).env("PWD", folder).envs([("TERM", "dumb"), ("LC_ALL", "C")]);
        Ok(command)
    }
}

/// Whether it succeeds or not.
pub(super) fn finish(command: &mut Command) -> Result<Output> {
    let done = command.stdin(Stdio::null()).output();
    done.map_err(|error| Failure::io("run", command.get_program().as_ref(), &error))
}

/// If it fails, that is the fault of the code, and the message is the program's own.
pub(super) fn judge(command: &mut Command) -> Result<()> {
    let done = finish(command)?;
    let words = String::from_utf8_lossy(&[done.stdout, done.stderr].concat()).trim().to_owned();
    match done.status.success() {
        true => Ok(()),
        false if words.is_empty() => {
            Err(Failure::setup(format!("{} failed: {}", command.get_program().display(), done.status)))
        }
        false => Err(Failure::code(words)),
    }
}
