//! Respells a command line in Go's manner as clap wants it.
//!
//! Which flags `go` has, and which take a value, is known only to [`GoFlag`]. Any other flag is ingot's own, or a test's.

use std::ffi::OsString;
use std::iter::Peekable;

use clap::CommandFactory;
use ingot_db::{Failure, FlagRole, GoFlag, Result};

use crate::cli::Cli;

/// A command line, sorted into its parts.
#[derive(Default)]
pub(crate) struct Line {
    /// `build`, `install`, `run` or `test`, which take all of `go`'s flags.
    pub go_command: Option<String>,
    /// The command and its arguments, if it is `go`'s alone.
    pub for_go: Option<Vec<OsString>>,
    /// It has a flag that means something only to ingot.
    pub is_ingots_own: bool,
    /// The words that name packages or files.
    pub names: Vec<OsString>,
    /// Up to the command's name, then ingot's own flags and the packages.
    own: Vec<OsString>,
    flags: Vec<GoFlag>,
    /// What belongs to the built program.
    passed_on: Vec<OsString>,
    /// The first flag that is there only because nobody else knows it.
    unknown: Option<OsString>,
}

/// Those of `go`'s commands that compile nothing, or nothing that ingot could.
const OF_GO_ALONE: &[&str] = &[
    "bug",
    "doc",
    "env",
    "fix",
    "fmt",
    "generate",
    "get",
    "list",
    "mod",
    "telemetry",
    "tool",
    "version",
    "vet",
    "work",
];

type Words = Peekable<std::vec::IntoIter<OsString>>;

fn without_dashes(word: &str) -> Option<&str> {
    word.strip_prefix("--").or(word.strip_prefix('-'))
}

fn next_text(rest: &mut Words) -> Option<String> {
    rest.next().map(|word| word.to_string_lossy().into_owned())
}

impl Line {
    pub(crate) fn read(arguments: Vec<OsString>) -> Result<Self> {
        let mut rest = arguments.into_iter().peekable();
        let mut line = Self { own: rest.next().into_iter().collect(), ..Self::default() };
        // `--rules DIR` and `-C DIR` may come before the command too.
        while let Some(flag) = rest.peek().and_then(|word| without_dashes(word.to_str()?)).map(str::to_owned) {
            let name = flag.split('=').next().unwrap_or_default();
            if rest.next_if(|_| ["C", "rules"].contains(&name)).is_none() {
                break;
            } else if name == "C" {
                line.flags.extend(GoFlag::read("build", &flag, || next_text(&mut rest))?);
            } else {
                line.is_ingots_own = true;
                line.own.push(format!("--{flag}").into());
                line.own.extend(rest.next_if(|_| flag == "rules"));
            }
        }
        let mut grammar = Cli::command();
        let words: Vec<OsString> = rest.clone().collect();
        let is_for_go = match words.iter().map(|word| word.to_str().unwrap_or_default()).collect::<Vec<_>>()[..] {
            ["clean", first, ..] => !["-h", "--help"].contains(&first) && !first.contains("rules"),
            ["help", topic, ..] => grammar.find_subcommand(topic).is_none() && topic != "help",
            [name, ..] => OF_GO_ALONE.contains(&name),
            [] => false,
        };
        if is_for_go {
            return Ok(Self { for_go: Some(words), ..line });
        }
        // That hands the global flags down to each command.
        grammar.build();
        let command = rest.peek().and_then(|name| grammar.find_subcommand(name));
        line.own.extend(rest.next());
        match command {
            Some(command) => line.read_arguments(command, &mut rest)?,
            None => line.own.extend(rest),
        }
        Ok(line)
    }

    fn read_arguments(&mut self, command: &clap::Command, rest: &mut Words) -> Result<()> {
        self.go_command =
            ["build", "install", "run", "test"].contains(&command.get_name()).then(|| command.get_name().into());
        let is_test = command.get_name() == "test";
        let takes_packages = command.get_arguments().any(|known| known.get_id() == "tags");
        while let Some(word) = rest.next() {
            let text = word.to_string_lossy().into_owned();
            let Some(flag) = without_dashes(&text) else {
                let first = self.own.len();
                self.own.push(word);
                if command.get_name() == "run" {
                    let is_file = |word: &OsString| text.ends_with(".go") && word.as_encoded_bytes().ends_with(b".go");
                    self.own.extend(std::iter::from_fn(|| rest.next_if(is_file)));
                    rest.next_if(|word| word == "--");
                    self.passed_on.extend(rest.by_ref());
                }
                self.names.extend_from_slice(&self.own[first..]);
                continue;
            };
            let (name, has_value) = flag.split_once('=').map_or((flag, false), |(name, _)| (name, true));
            let known = command.get_arguments().find(|known| known.get_long() == Some(name));
            // The other commands that take packages find them as a build does, but have flags of their own.
            let as_go = self
                .go_command
                .as_deref()
                .or((takes_packages && (known.is_none() || name == "tags")).then_some("build"));
            if is_test && ["", "args"].contains(&flag) {
                self.passed_on.extend(rest.by_ref());
            } else if flag.is_empty() && command.get_name() == "run" {
                // For clap, `--` comes after the package.
            } else if flag.is_empty() {
                self.names.extend(rest.clone());
                self.own.push(word);
                self.own.extend(rest.by_ref());
            } else if let Some(as_go) = as_go
                && let Some(flag) = GoFlag::read(as_go, flag, || next_text(rest))?
            {
                self.flags.push(flag);
            } else if is_test && known.is_none() && name != "h" {
                self.pass_to_test(word, rest.next_if(|next| !has_value && !next.as_encoded_bytes().starts_with(b"-")))?;
            } else {
                // `go` does all that `--changed` would spare.
                self.is_ingots_own |= name != "changed";
                self.own.push(if name.len() == 1 { format!("-{flag}") } else { format!("--{flag}") }.into());
                let takes_value = known.is_some_and(|known| known.get_action().takes_values());
                self.own.extend(rest.next_if(|_| takes_value && !has_value));
            }
        }
        Ok(())
    }

    /// As with `go test`, an unknown flag is the test's own, and the word after it is its value.
    fn pass_to_test(&mut self, flag: OsString, value: Option<OsString>) -> Result<()> {
        if let Some(pattern) = value.as_ref().filter(|value| value.as_encoded_bytes().ends_with(b"/...")) {
            let (flag, pattern) = (flag.display(), pattern.display());
            return Err(Failure::setup(format!(
                "{flag} is no flag of `go test`, so {pattern} would be its value and go untested: \
                 name the packages first, or write {flag}={pattern}"
            )));
        }
        self.unknown.get_or_insert_with(|| flag.clone());
        self.passed_on.extend([flag].into_iter().chain(value));
        Ok(())
    }

    /// The folder of `-C`.
    pub(crate) fn folder(&self) -> Option<&str> {
        self.flags.iter().rfind(|flag| flag.name() == "C").map(GoFlag::value)
    }

    /// The flags that the database must know of. Tags travel with each job, but no tags there means those of GOFLAGS.
    pub(crate) fn database_flags(&self) -> Vec<GoFlag> {
        let has_no_tags = |flag: &GoFlag| flag.name() == "tags" && flag.value().is_empty();
        self.flags.iter().filter(|flag| flag.role() == FlagRole::Database || has_no_tags(flag)).cloned().collect()
    }

    /// The arguments that have `go` do the same for the packages with these `names`. `more` are further flags.
    pub(crate) fn for_go_with(&self, names: &[OsString], more: Option<OsString>) -> Vec<OsString> {
        let flags = self.flags.iter().filter(|flag| flag.name() != "C").map(|flag| flag.to_string().into());
        let is_test = self.go_command.as_deref() == Some("test");
        let arguments = (is_test && !self.passed_on.is_empty()).then(|| "-args".into());
        let command = self.go_command.iter().map(OsString::from);
        command.chain(flags).chain(more).chain(names.to_vec()).chain(arguments).chain(self.passed_on.clone()).collect()
    }

    /// The words for clap, with what belongs to the built program after `--`. `defaults` are the flags of GOFLAGS.
    pub(crate) fn words(&self, defaults: Vec<GoFlag>) -> Result<Vec<OsString>> {
        let (mut for_command, mut passed_on): (Vec<OsString>, Vec<OsString>) = Default::default();
        for flag in GoFlag::settle(defaults.into_iter().chain(self.flags.clone()))? {
            let (name, value) = (flag.name(), flag.value());
            let dashes = if name.len() == 1 { "-" } else { "--" };
            match (flag.role(), name) {
                (FlagRole::Test, "outputdir") if !value.is_empty() => {
                    let folder = std::path::absolute(value).map_err(|it| Failure::io("find", value.as_ref(), &it))?;
                    passed_on.push(format!("-test.outputdir={}", folder.display()).into());
                }
                (FlagRole::Test, "outputdir") | (_, "C") => {}
                (FlagRole::Test, _) => passed_on.push(flag.to_string().replacen('-', "-test.", 1).into()),
                (_, "exec") => for_command.extend(flag.words()?.iter().map(|word| format!("--exec={word}").into())),
                // These say nothing to a command that builds no program.
                (_, "p" | "buildvcs" | "buildmode") if self.go_command.is_none() => {}
                (_, "gcflags") if self.go_command.is_none() && ["", "all="].contains(&value) => {}
                (_, "buildvcs" | "gcflags" | "ldflags") => for_command.push(format!("--{name}={value}").into()),
                (FlagRole::Command, _) if flag.is_switch() => {
                    for_command.extend((value == "true").then(|| format!("{dashes}{name}").into()));
                }
                (FlagRole::Command, _) if !value.is_empty() => {
                    for_command.push(format!("{dashes}{name}={value}").into())
                }
                _ => {}
            }
        }
        if let Some(word) = self.unknown.as_ref().filter(|_| for_command.iter().any(|word| word == "-c")) {
            return Err(Failure::setup(format!("-c runs no test, so nothing would take {}", word.display())));
        }
        passed_on.extend(self.passed_on.iter().cloned());
        let mut words = self.own.clone();
        let end = words.iter().position(|word| word == "--").unwrap_or(words.len());
        words.splice(end..end, for_command);
        words.extend((!passed_on.is_empty()).then(|| "--".into()));
        words.append(&mut passed_on);
        Ok(words)
    }
}

#[cfg(test)]
mod tests {
    use clap::Parser;

    use super::*;

    fn respelled(line: &str) -> String {
        let words = Line::read(line.split(' ').map(OsString::from).collect()).unwrap().words(Vec::new()).unwrap();
        Cli::try_parse_from(&words).unwrap();
        words.join(" ".as_ref()).into_string().unwrap()
    }

    #[test]
    fn go_spellings_are_understood() {
        assert_eq!(respelled("i build -tags a -ldflags -X --o x ."), "i build . --tags=a --ldflags=-X -o=x");
        assert_eq!(respelled("i -C d build -v=1 -o=x -v=F -o y -p 2 -trimpath ."), "i build . -o=y -p=2");
        assert_eq!(respelled("i run -tags=a a.go b.go -race c.go"), "i run a.go b.go --tags=a -- -race c.go");
        assert_eq!(respelled("i -rules a run -rules b . -c"), "i --rules a run --rules b . -- -c");
        assert_eq!(respelled("i run -- . a.go"), "i run . -- a.go");
        assert_eq!(respelled("i asm -json -mod vendor -tags a ."), "i asm --json . --tags=a");
        assert_eq!(
            respelled("i test -v -run A . --test.count=2 -json -short=0 -mine 3 -args x"),
            "i test . --json -- -test.v -test.run=A -test.count=2 -test.short=false -mine 3 x"
        );
    }
}
