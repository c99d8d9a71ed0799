//! The one table of the flags of `go build`, `install`, `run` and `test`, for the command line and GOFLAGS alike.
//!
//! Invariant: each is obeyed, or named as what ingot lacks. To implement one, give its row a role and take away its limit.

use std::sync::OnceLock;

use crate::failure::{Failure, Result};

/// Who acts on a flag.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
#[non_exhaustive]
pub enum FlagRole {
    /// The command.
    Command,
    /// The database, once the flag is [chosen](GoFlag::choose).
    Database,
    /// The test executable, as `-test.NAME`.
    Test,
    /// Nobody: each value that is not refused asks for what ingot does anyway.
    None,
}

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
enum Kind {
    /// Takes a value only after `=`: a truth value, or one of these words.
    Switch(&'static [&'static str]),
    Number,
    Text,
}

#[derive(PartialEq, Eq, Debug)]
struct Row {
    name: &'static str,
    kind: Kind,
    commands: &'static [&'static str],
    role: FlagRole,
    /// The only values that ingot obeys, and what it lacks for the others.
    limit: Option<(&'static [&'static str], &'static str)>,
}

const fn row(name: &'static str, kind: Kind, commands: &'static [&'static str], role: FlagRole) -> Row {
    Row { name, kind, commands, role, limit: None }
}

const fn of_tests(name: &'static str, kind: Kind) -> Row {
    row(name, kind, TEST, FlagRole::Test)
}

impl Row {
    const fn only(self, values: &'static [&'static str], lacking: &'static str) -> Self {
        Self { limit: Some((values, lacking)), ..self }
    }
}

const ALL: &[&str] = &["build", "install", "run", "test"];
const TEST: &[&str] = &["test"];
const SWITCH: Kind = Kind::Switch(&[]);
const OFF: &[&str] = &["false"];
const EMPTY: &[&str] = &[""];
const BUILD_MODES: &[&str] = &["default", "exe", "pie", "c-archive", "c-shared"];
/// These may come several times, each for other packages.
const PER_PACKAGE: &[&str] = &["gcflags", "ldflags"];

const TABLE: &[Row] = {
    use FlagRole::{Command, Database, None};
    use Kind::{Number, Switch, Text};
    &[
        row("C", Text, ALL, Command),
        row("a", SWITCH, ALL, Command),
        row("buildmode", Text, ALL, Command).only(BUILD_MODES, "other build modes"),
        row("buildvcs", Switch(&["auto"]), ALL, Command),
        row("c", SWITCH, TEST, Command),
        row("cover", SWITCH, ALL, Command),
        row("covermode", Text, ALL, Command),
        row("coverpkg", Text, ALL, Command),
        row("exec", Text, &["run", "test"], Command),
        row("gcflags", Text, ALL, Command),
        row("json", SWITCH, ALL, Command),
        row("ldflags", Text, ALL, Command),
        row("n", SWITCH, ALL, Command),
        row("o", Text, &["build", "test"], Command),
        row("p", Number, ALL, Command),
        row("pgo", Text, ALL, Command),
        row("tags", Text, ALL, Command),
        row("v", SWITCH, &["build", "install", "run"], Command),
        row("vet", Text, TEST, Command),
        row("x", SWITCH, ALL, Command),
        row("mod", Text, ALL, Database).only(&["", "mod", "readonly", "vendor"], "such module mode"),
        row("modcacherw", SWITCH, ALL, Database),
        row("modfile", Text, ALL, Database),
        row("overlay", Text, ALL, Database),
        row("race", SWITCH, ALL, Database),
        row("trimpath", SWITCH, ALL, Database),
        // These change which files are compiled, so not even a listing or the editor can go on without them.
        row("asan", SWITCH, ALL, Database).only(OFF, "address sanitizer"),
        row("compiler", Text, ALL, Database).only(&["gc"], "runtime but gc's"),
        row("msan", SWITCH, ALL, Database).only(OFF, "memory sanitizer"),
        // `go` has no use for these two either, when gc compiles and nothing is installed.
        row("gccgoflags", Text, ALL, None),
        row("installsuffix", Text, ALL, None),
        row("asmflags", Text, ALL, None).only(&["", "all="], "flags for the assembler"),
        row("debug-actiongraph", Text, ALL, None).only(EMPTY, "action graph"),
        row("debug-runtime-trace", Text, ALL, None).only(EMPTY, "trace of a build"),
        row("debug-trace", Text, ALL, None).only(EMPTY, "trace of a build"),
        row("linkshared", SWITCH, ALL, None).only(OFF, "shared libraries"),
        row("pkgdir", Text, ALL, None).only(EMPTY, "folder of installed packages"),
        row("toolexec", Text, ALL, None).only(EMPTY, "separate tools to wrap"),
        row("work", SWITCH, ALL, None).only(OFF, "work folder to keep"),
        of_tests("artifacts", SWITCH),
        of_tests("bench", Text),
        of_tests("benchmem", SWITCH),
        of_tests("benchtime", Text),
        of_tests("blockprofile", Text),
        of_tests("blockprofilerate", Number),
        of_tests("count", Number),
        of_tests("coverprofile", Text),
        of_tests("cpu", Text),
        of_tests("cpuprofile", Text),
        of_tests("failfast", SWITCH),
        of_tests("fullpath", SWITCH),
        of_tests("fuzz", Text),
        of_tests("fuzzminimizetime", Text),
        of_tests("fuzztime", Text),
        of_tests("list", Text),
        of_tests("memprofile", Text),
        of_tests("memprofilerate", Number),
        of_tests("mutexprofile", Text),
        of_tests("mutexprofilefraction", Number),
        of_tests("outputdir", Text),
        of_tests("parallel", Number),
        of_tests("run", Text),
        of_tests("short", SWITCH),
        of_tests("shuffle", Text),
        of_tests("skip", Text),
        of_tests("timeout", Text),
        of_tests("trace", Text),
        of_tests("v", Switch(&["test2json"])),
    ]
};

/// GOFLAGS may also hold the flags of `go`'s other commands, which mean nothing to a build.
const OF_OTHER_COMMANDS: &str = "cache changed compat compiled d deps diff dropexclude dropgodebug dropignore \
    dropreplace droprequire dropretract droptool dropuse e exclude export f find fix fixtool fmt fuzzcache go godebug i \
    ignore insecure m modcache module print r replace require retract retracted reuse t test testcache tool toolchain u \
    use vendor versions vettool w";

static CHOSEN: OnceLock<Vec<GoFlag>> = OnceLock::new();

/// One of `go`'s flags, as it was given.
#[derive(Clone, PartialEq, Eq, Debug)]
pub struct GoFlag {
    row: &'static Row,
    value: String,
    is_from_goflags: bool,
}

fn find(command: &str, name: &str) -> Option<&'static Row> {
    let is_called =
        |row: &Row| row.name == name || row.role == FlagRole::Test && name.strip_prefix("test.") == Some(row.name);
    TABLE.iter().find(|row| row.commands.contains(&command) && is_called(row))
}

impl GoFlag {
    /// Reads `name` or `name=value` as `go COMMAND` would. `next` takes the following word, if that is the value.
    /// `None` if it has no such flag.
    pub fn read(command: &str, flag: &str, next: impl FnOnce() -> Option<String>) -> Result<Option<Self>> {
        let (name, value) = flag.split_once('=').map_or((flag, None), |(name, value)| (name, Some(value)));
        let Some(row) = find(command, name) else { return Ok(None) };
        let refuse = |wanted: &str, value: &str| Err(Failure::setup(format!("-{name} takes {wanted}, not `{value}`")));
        let value = match (row.kind, value) {
            (Kind::Switch(_), None | Some("1" | "t" | "T" | "true" | "True" | "TRUE")) => "true".into(),
            (Kind::Switch(_), Some("0" | "f" | "F" | "false" | "False" | "FALSE")) => "false".into(),
            (Kind::Switch(words), Some(word)) if !words.contains(&word) => return refuse("true or false", word),
            (_, Some(value)) => value.into(),
            (_, None) => next().ok_or_else(|| Failure::setup(format!("-{name} needs a value")))?,
        };
        if row.kind == Kind::Number && !value.trim_start_matches(['-', '+']).starts_with(|c: char| c.is_ascii_digit()) {
            return refuse("a number", &value);
        }
        Ok(Some(Self { row, value, is_from_goflags: false }))
    }

    /// The flags in the text of GOFLAGS that `go COMMAND` would take.
    pub fn read_goflags(command: &str, goflags: &str) -> Result<Vec<Self>> {
        let in_goflags = |failure: Failure| Failure::setup(format!("in GOFLAGS, {failure}"));
        let mut flags = Vec::new();
        for word in split_words(goflags).map_err(in_goflags)? {
            let flag = word.strip_prefix("--").or(word.strip_prefix('-')).unwrap_or_default();
            let name = flag.split('=').next().unwrap_or_default();
            let is_known = find("test", name).is_some() || OF_OTHER_COMMANDS.split(' ').any(|other| other == name);
            if !is_known || name == "C" {
                return Err(Failure::setup(format!("GOFLAGS holds `{word}`, which is no flag that `go` takes there")));
            }
            let read = Self::read(command, flag, || None).map_err(in_goflags)?;
            flags.extend(read.map(|flag| Self { is_from_goflags: true, ..flag }));
        }
        Ok(flags)
    }

    /// Keeps the last of each name, but for those that go by package, and refuses those that ingot cannot obey.
    pub fn settle(flags: impl IntoIterator<Item = Self>) -> Result<Vec<Self>> {
        let mut last: Vec<Self> = Vec::new();
        for flag in flags {
            last.retain(|earlier| earlier.row != flag.row || PER_PACKAGE.contains(&flag.name()));
            last.push(flag);
        }
        last.iter().try_for_each(Self::refuse_if_lacking)?;
        Ok(last)
    }

    fn refuse_if_lacking(&self) -> Result<()> {
        let Some((_, lacking)) = self.row.limit.filter(|(values, _)| !values.contains(&self.value())) else {
            return Ok(());
        };
        Err(match self.is_from_goflags {
            true => Failure::lacking(format!("GOFLAGS holds {self}, but ingot has no {lacking}"), "remove it"),
            false => Failure::lacking(format!("ingot has no {lacking} for {self}"), "leave that out"),
        })
    }

    /// Makes every later database of this process put these flags after those of GOFLAGS.
    pub fn choose(flags: Vec<Self>) {
        CHOSEN.get_or_init(|| flags);
    }

    pub(super) fn chosen() -> &'static [Self] {
        CHOSEN.get().map_or(&[], Vec::as_slice)
    }

    pub fn name(&self) -> &'static str {
        self.row.name
    }

    pub fn role(&self) -> FlagRole {
        self.row.role
    }

    /// `true` or `false` for a switch, however that was spelled.
    pub fn value(&self) -> &str {
        &self.value
    }

    /// The value as a list of words.
    pub fn words(&self) -> Result<Vec<&str>> {
        split_words(&self.value).map_err(|failure| Failure::setup(format!("in -{}, {failure}", self.name())))
    }

    pub fn is_switch(&self) -> bool {
        matches!(self.row.kind, Kind::Switch(_))
    }

    /// Whether the database does anything else for it than without it.
    pub(super) fn has_effect(&self) -> bool {
        let is_default = if self.is_switch() { self.value == "false" } else { self.value.is_empty() };
        !is_default && self.name() != "compiler"
    }
}

impl std::fmt::Display for GoFlag {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self.is_switch() && self.value == "true" {
            true => write!(f, "-{}", self.name()),
            false => write!(f, "-{}={}", self.name(), self.value),
        }
    }
}

/// Splits at spaces, as `go` does: a word may be wholly in quotes, and there are no escapes.
pub fn split_words(text: &str) -> Result<Vec<&str>> {
    let mut rest = text.trim_start();
    let mut words = Vec::new();
    while let Some(first) = rest.chars().next() {
        let (word, after) = match first {
            '"' | '\'' => {
                rest[1..].split_once(first).ok_or_else(|| Failure::setup(format!("a {first} is not closed")))?
            }
            _ => rest.split_once(char::is_whitespace).unwrap_or((rest, "")),
        };
        words.push(word);
        rest = after.trim_start();
    }
    Ok(words)
}
