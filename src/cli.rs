//! The command line. Go's flags keep their spelling, so one dash does as well as two.

use std::ffi::OsString;
use std::path::PathBuf;

use clap::{Args, CommandFactory, Parser, Subcommand, ValueEnum};
use ingot_db::{Failure, Platform, Result, Setup, Target};
use serde::{Deserialize, Serialize};

/// An incremental Go compiler.
///
/// Exit status: 0 success; 1 the code has errors, or an assertion or test fails; 2 wrong usage or set-up;
/// 3 a fault or missing feature in ingot.
#[derive(Parser)]
#[command(name = "ingot", version)]
pub struct Cli {
    #[command(subcommand)]
    pub command: Command,
    /// Put this folder's .rules files over the built-in ones; it may be repeated
    #[arg(long, global = true, value_name = "DIR")]
    pub rules: Vec<PathBuf>,
}

#[derive(Subcommand)]
pub enum Command {
    /// Print source lines interleaved with their assembly
    Asm(Asm),
    /// Say why a line's code is as it is: its rules, bounds checks, allocations, calls and spills
    Explain(Explain),
    /// Print a function's IR as text
    Ssa(Ssa),
    /// Report all errors that need no code generation
    Check(Check),
    /// Check assembly assertions, on every target that they name
    CodegenTest(CodegenTest),
    /// Compile packages, and link a program
    Build(Build),
    /// Build a program and run it
    Run(Run),
    /// Build and run tests; the flags of `go test` apply
    Test(Test),
    /// Be the build server of the current module, which other commands then use
    Serve(Serve),
    /// Empty the disk cache
    Clean,
    /// Serve the language server protocol on standard input and output
    Lsp {
        /// Accepted because some editors pass it
        #[arg(long, hide = true)]
        stdio: bool,
    },
}

#[derive(Args, Clone, Default, Serialize, Deserialize)]
pub struct Packages {
    /// Such as amd64, amd64/v3 or arm64 [default: GOARCH and its kin, else the host]
    #[arg(long)]
    pub target: Option<String>,
    /// Build tags, separated by commas
    #[arg(long, default_value = "", hide_default_value = true)]
    tags: String,
    /// Packages as `go` names them, or .go files [default: .]
    #[arg(value_name = "PKG")]
    pub names: Vec<String>,
    /// What the client's environment selects, for a job that may run in the server.
    #[arg(skip)]
    default_target: String,
}

impl Packages {
    pub fn setup(&self) -> Result<Setup> {
        let target = self.target.as_deref().map_or_else(Target::from_environment, str::parse)?;
        self.setup_for(target)
    }

    fn setup_for(&self, target: Target) -> Result<Setup> {
        let tags = self.tags.split([',', ' ']).filter(|tag| !tag.is_empty()).map(str::to_owned).collect();
        Ok(Setup { target, tags, folder: current_folder()? })
    }

    /// For a command that may be about gc's code, and so about a target that ingot lacks. Packages are then found
    /// for one that it has.
    pub fn resolve(&mut self, compiler: Compiler) -> Result<Setup> {
        if self.target.is_none() {
            self.default_target = match Target::from_environment() {
                Err(_) if compiler != Compiler::Ingot => ingot_db::platform_from_environment()?.to_string(),
                target => target?.to_string(),
            };
        }
        let first = self.platforms(compiler)?[0];
        self.setup_for(first.try_into().unwrap_or(Target::all().next().expect("ingot has targets")))
    }

    /// For each name in `--target`, all that it stands for in an assertion. Without one, the environment's target.
    fn named_platforms(&self, compiler: Compiler) -> Result<Vec<Vec<Platform>>> {
        // One variant of arm has a comma in it.
        let names = self.target.as_ref().unwrap_or(&self.default_target).replace(",softfloat", "\0softfloat");
        let read = |name: &str| {
            let name = name.replace('\0', ",");
            let named = Platform::named(&name).map_err(Failure::setup);
            if compiler == Compiler::Ingot && named.iter().flatten().all(|&it| Target::try_from(it).is_err()) {
                name.parse::<Target>()?;
            }
            named
        };
        names.split(',').map(read).collect()
    }

    /// An architecture stands for all its variants.
    pub fn platforms(&self, compiler: Compiler) -> Result<Vec<Platform>> {
        Ok(without_repeats(self.named_platforms(compiler)?.concat()))
    }

    /// An architecture stands for its lowest variant.
    pub fn lowest_platforms(&self, compiler: Compiler) -> Result<Vec<Platform>> {
        Ok(without_repeats(self.named_platforms(compiler)?.iter().map(|named| named[0]).collect()))
    }
}

fn without_repeats(mut platforms: Vec<Platform>) -> Vec<Platform> {
    let mut seen = std::collections::BTreeSet::new();
    platforms.retain(|&platform| seen.insert(platform));
    platforms
}

pub fn current_folder() -> Result<PathBuf> {
    std::env::current_dir().map_err(|error| Failure::io("find", "the current folder".as_ref(), &error))
}

#[derive(Args, Clone, Serialize, Deserialize)]
pub struct Asm {
    /// Only F, T.M or a full symbol name, with its closures and instances
    #[arg(long, value_name = "NAME")]
    pub func: Option<String>,
    /// Whose code to list: ingot's, that of the Go on PATH, or each
    #[arg(long, value_enum, default_value = "ingot")]
    pub compiler: Compiler,
    /// Compare, line by line, with `gc`, with another target or with a git revision
    #[arg(long, value_name = "OTHER")]
    pub diff: Option<String>,
    #[arg(long, value_enum, default_value = "go")]
    pub syntax: Syntax,
    /// Print one JSON object a line
    #[arg(long)]
    pub json: bool,
    /// Print a web page that links source and assembly by colour
    #[arg(long, conflicts_with_all = ["json", "diff"])]
    pub html: bool,
    #[command(flatten)]
    pub packages: Packages,
}

#[derive(Clone, Copy, PartialEq, ValueEnum, Serialize, Deserialize)]
pub enum Syntax {
    /// That of Go's assembler, which assertions use
    Go,
    /// Intel's for amd64, and Arm's for arm64
    Native,
}

#[derive(Args, Clone, Serialize, Deserialize)]
pub struct Explain {
    #[arg(value_name = "FILE:LINE")]
    place: String,
    /// Whose code to explain: ingot's, that of the Go on PATH, or each
    #[arg(long, value_enum, default_value = "ingot")]
    pub compiler: Compiler,
    /// Such as amd64, amd64/v3 or arm64 [default: GOARCH and its kin, else the host]
    #[arg(long)]
    target: Option<String>,
    /// Build tags, separated by commas
    #[arg(long, default_value = "", hide_default_value = true)]
    tags: String,
    /// Print one JSON object for each function that has the line
    #[arg(long)]
    pub json: bool,
    /// Set by [`Explain::resolve`].
    #[arg(skip)]
    pub packages: Packages,
}

impl Explain {
    pub fn resolve(&mut self) -> Result<Setup> {
        self.packages = Packages { target: self.target.clone(), tags: self.tags.clone(), ..Packages::default() };
        self.packages.resolve(self.compiler)
    }

    /// The file and the line. A column may follow, as in an error message.
    pub fn place(&self) -> Result<(&str, u32)> {
        let place = self.place.rsplit_once(".go:").and_then(|(stem, numbers)| {
            Some((&self.place[..stem.len() + ".go".len()], numbers.split(':').next()?.parse().ok()?))
        });
        place.ok_or_else(|| Failure::setup(format!("expected FILE.go:LINE, not `{}`", self.place)))
    }
}

#[derive(Args, Clone, Serialize, Deserialize)]
pub struct Ssa {
    /// F, T.M or a full symbol name, with its closures and instances
    #[arg(long, value_name = "NAME")]
    pub func: String,
    /// The pass after which to print [default: the last before instruction selection]
    #[arg(long, value_name = "PASS")]
    pub after: Option<String>,
    #[command(flatten)]
    pub packages: Packages,
}

#[derive(Args, Clone, Serialize, Deserialize)]
pub struct Check {
    /// Print one `path:line:column: message` for each error
    #[arg(long)]
    pub short: bool,
    /// Check test files too
    #[arg(long)]
    pub tests: bool,
    #[command(flatten)]
    pub packages: Packages,
}

#[derive(Clone, Copy, PartialEq, ValueEnum, Serialize, Deserialize)]
pub enum Compiler {
    Ingot,
    Gc,
    Both,
}

impl Compiler {
    pub fn each(self) -> Vec<ingot_db::Compiler> {
        use ingot_db::Compiler::{Gc, Ingot};
        match self {
            Self::Ingot => vec![Ingot],
            Self::Gc => vec![Gc],
            Self::Both => vec![Ingot, Gc],
        }
    }
}

#[derive(Args, Clone, Serialize, Deserialize)]
pub struct CodegenTest {
    /// Do it again whenever a source file changes
    #[arg(long)]
    pub watch: bool,
    /// Whose code to check: ingot's, that of the Go on PATH, or each
    #[arg(long, value_enum, default_value = "ingot")]
    pub compiler: Compiler,
    /// Print one JSON object a line: each failure, then a summary
    #[arg(long)]
    pub json: bool,
    /// Also print failures and warnings as annotations for GitHub Actions
    #[arg(long, conflicts_with = "json")]
    pub github: bool,
    /// Rewrite the patterns and CHECK lines that fail, from the current code
    #[arg(long, conflicts_with = "watch")]
    pub bless: bool,
    #[command(flatten)]
    pub packages: Packages,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Linker {
    Ingot,
    Go,
}

#[derive(Args)]
pub struct Linking {
    /// Whose linker to use
    #[arg(long, value_enum, default_value = "ingot")]
    pub linker: Linker,
    /// Flags for the linker, such as '-X main.version=1.2'
    #[arg(long, default_value = "", hide_default_value = true, allow_hyphen_values = true)]
    pub ldflags: String,
}

#[derive(Args)]
pub struct Build {
    /// Do it again whenever a source file changes
    #[arg(long)]
    pub watch: bool,
    /// The executable to write, or a folder for it
    #[arg(short, value_name = "FILE")]
    pub output: Option<PathBuf>,
    /// Name each package as it is compiled
    #[arg(short)]
    pub verbose: bool,
    #[command(flatten)]
    pub linking: Linking,
    #[command(flatten)]
    pub packages: Packages,
}

#[derive(Args)]
pub struct Run {
    /// Do it again whenever a source file changes
    #[arg(long)]
    pub watch: bool,
    #[command(flatten)]
    pub linking: Linking,
    #[command(flatten)]
    pub packages: Packages,
    /// The program's arguments; the `--` may be left out
    #[arg(last = true)]
    pub arguments: Vec<OsString>,
}

#[derive(Args)]
pub struct Test {
    /// Do it again whenever a source file changes
    #[arg(long)]
    pub watch: bool,
    /// Write the test executable and do not run it
    #[arg(short)]
    pub compile_only: bool,
    /// Where to write the test executable
    #[arg(short, value_name = "FILE")]
    pub output: Option<PathBuf>,
    /// Print events as `go test -json` does
    #[arg(long)]
    pub json: bool,
    #[command(flatten)]
    pub linking: Linking,
    #[command(flatten)]
    pub packages: Packages,
    /// -run, -bench, -v, -short, -count and the like; the `--` may be left out
    #[arg(last = true)]
    pub arguments: Vec<OsString>,
}

#[derive(Args)]
pub struct Serve {
    /// Show the server's memory and last build; the exit status is 0 if one is up
    #[arg(long, conflicts_with = "stop")]
    pub status: bool,
    /// Stop the server
    #[arg(long)]
    pub stop: bool,
}

const TEST_SWITCHES: &[&str] = &["artifacts", "benchmem", "failfast", "fullpath", "short", "v"];
const TEST_OPTIONS: &[&str] = &[
    "bench",
    "benchtime",
    "blockprofile",
    "blockprofilerate",
    "count",
    "cpu",
    "cpuprofile",
    "list",
    "memprofile",
    "memprofilerate",
    "mutexprofile",
    "mutexprofilefraction",
    "outputdir",
    "parallel",
    "run",
    "shuffle",
    "skip",
    "timeout",
    "trace",
];
/// Flags of `go` that ask for code that ingot does not make.
const LACKING: &[(&str, &str)] = &[
    ("race", "race detector"),
    ("msan", "memory sanitizer"),
    ("asan", "address sanitizer"),
    ("cover", "coverage instrumentation"),
    ("covermode", "coverage instrumentation"),
    ("coverpkg", "coverage instrumentation"),
    ("coverprofile", "coverage instrumentation"),
    ("fuzz", "fuzzing instrumentation"),
    ("buildmode", "other build modes"),
    ("gcflags", "use for gc's flags"),
];

/// Respells a command line in Go's manner as clap wants it, with what belongs to the built program after `--`.
pub fn respell(arguments: impl IntoIterator<Item = OsString>) -> Result<Vec<OsString>> {
    let mut rest = arguments.into_iter().peekable();
    let mut own: Vec<OsString> = rest.by_ref().take(2).collect();
    // `--rules DIR` may come before the command too.
    while let Some(flag) =
        own.last().and_then(|word| word.to_str()?.strip_prefix('-')).map(|it| it.trim_start_matches('-'))
        && let Some(value) = flag.strip_prefix("rules").filter(|value| value.is_empty() || value.starts_with('='))
        && rest.peek().is_some()
    {
        let (spelled, count) = (format!("--rules{value}"), if value.is_empty() { 2 } else { 1 });
        own.pop();
        own.extend([spelled.into()].into_iter().chain(rest.by_ref().take(count)));
    }
    let mut grammar = Cli::command();
    // That hands the global flags down to each command.
    grammar.build();
    let Some(command) = own.last().and_then(|name| grammar.find_subcommand(name)) else { return Ok(own) };
    let mut passed_on: Vec<OsString> = Vec::new();
    while let Some(word) = rest.next() {
        let text = word.to_string_lossy().into_owned();
        let Some(flag) = text.strip_prefix("--").or(text.strip_prefix('-')) else {
            own.push(word);
            if command.get_name() == "run" {
                let is_file = |word: &OsString| text.ends_with(".go") && word.as_encoded_bytes().ends_with(b".go");
                own.extend(std::iter::from_fn(|| rest.next_if(is_file)));
                rest.next_if(|word| word == "--");
                passed_on.extend(rest.by_ref());
            }
            continue;
        };
        let (name, has_value) = flag.split_once('=').map_or((flag, false), |(name, _)| (name, true));
        let is_test = command.get_name() == "test";
        let test_name = name.strip_prefix("test.").unwrap_or(name);
        let known = command.get_arguments().find(|known| {
            known.get_long() == Some(name) || known.get_short().is_some_and(|letter| name == letter.to_string())
        });
        if let Some((_, what)) = LACKING.iter().find(|lacking| lacking.0 == name) {
            return Err(Failure::setup(format!("ingot has no {what}: leave out -{name}, or use `go` itself")));
        } else if flag.is_empty() && !is_test {
            own.push(word);
            own.extend(rest.by_ref());
        } else if is_test && ["", "args"].contains(&flag) {
            passed_on.extend(rest.by_ref());
        } else if is_test && (TEST_SWITCHES.contains(&test_name) || TEST_OPTIONS.contains(&test_name)) {
            let mut spelled = OsString::from(format!("-test.{}", flag.strip_prefix("test.").unwrap_or(flag)));
            if TEST_OPTIONS.contains(&test_name) && !has_value {
                spelled.push("=");
                spelled.push(rest.next().ok_or_else(|| Failure::setup(format!("-{name} needs a value")))?);
            }
            passed_on.push(spelled);
        } else if is_test && known.is_none() && !["h", "help"].contains(&name) {
            // As with `go test`, this is one of the test's own flags, and a word after it is its value.
            passed_on.push(word);
            passed_on.extend(rest.next_if(|next| !has_value && !next.as_encoded_bytes().starts_with(b"-")));
        } else {
            own.push(if name.len() == 1 { format!("-{flag}") } else { format!("--{flag}") }.into());
            own.extend(rest.next_if(|_| !has_value && known.is_some_and(|known| known.get_action().takes_values())));
        }
    }
    if !passed_on.is_empty() {
        own.push("--".into());
        own.append(&mut passed_on);
    }
    Ok(own)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn respelled(line: &str) -> String {
        let words = respell(line.split(' ').map(OsString::from)).unwrap();
        Cli::try_parse_from(&words).unwrap();
        words.join(" ".as_ref()).into_string().unwrap()
    }

    #[test]
    fn go_spellings_are_understood() {
        assert_eq!(respelled("i build -tags a -ldflags -X -o=x ."), "i build --tags a --ldflags -X -o=x .");
        assert_eq!(respelled("i run -tags=a a.go b.go -race c.go"), "i run --tags=a a.go b.go -- -race c.go");
        assert_eq!(respelled("i -rules a run -rules b . -c"), "i --rules a run --rules b . -- -c");
        assert_eq!(respelled("i run . a.go"), "i run . -- a.go");
        assert_eq!(
            respelled("i test -v -run A . -count=2 -json -mine 3 -args x"),
            "i test . --json -- -test.v -test.run=A -test.count=2 -mine 3 x"
        );
    }
}
