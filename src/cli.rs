//! The command line. Go's flags keep their spelling, so one dash does as well as two.

use std::ffi::OsString;
use std::num::NonZeroUsize;
use std::path::PathBuf;

use clap::{Args, Parser, Subcommand, ValueEnum};
use ingot_db::{Database, Failure, Platform, Result, Setup, Target, current_folder};
use serde::{Deserialize, Serialize};

/// An incremental Go compiler.
///
/// Go's other commands, such as `vet`, `mod` and `env`, run `go`.
///
/// Exit status: 0 success; 1 the code has errors, or an assertion or test fails; 2 wrong usage or set-up;
/// 3 a fault or missing feature in ingot.
#[derive(Parser)]
#[command(name = "ingot", version)]
pub(crate) struct Cli {
    #[command(subcommand)]
    pub command: Command,
    /// Put this folder's .rules files over the built-in ones; it may be repeated
    #[arg(long, global = true, value_name = "DIR")]
    pub rules: Vec<PathBuf>,
}

#[derive(Subcommand)]
pub(crate) enum Command {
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
    /// Prove the rewrite rules of --rules, or else the built-in ones, with the solver z3
    Prove(crate::prove::Prove),
    /// Compile packages, and link a program
    Build(Build),
    /// Build programs, and put them in GOBIN
    Install(Install),
    /// Build a program and run it
    Run(Run),
    /// Build and run tests; the flags of `go test` apply
    Test(Test),
    /// Run benchmarks in turns with gc's code or a revision's, and compare the times
    Bench(Bench),
    /// Be the build server of the current module, which other commands then use
    Serve(Serve),
    /// Empty the disk cache; with arguments, run `go clean`
    Clean,
    /// Print the script that completes ingot's words in a shell
    Completions { shell: clap_complete::Shell },
    /// Serve the language server protocol on standard input and output
    Lsp {
        /// Accepted because some editors pass it
        #[arg(long, hide = true)]
        stdio: bool,
    },
}

impl Command {
    /// For one that `go` has too.
    pub(crate) fn building(&self) -> Option<(&Building, &Packages)> {
        match self {
            Self::Build(Build { building, packages, .. })
            | Self::Install(Install { building, packages, .. })
            | Self::Run(Run { building, packages, .. })
            | Self::Test(Test { building, packages, .. }) => Some((building, packages)),
            _ => None,
        }
    }
}

#[derive(Args, Clone, Default, Serialize, Deserialize)]
pub(crate) struct Packages {
    /// Such as amd64, amd64/v3 or arm64 [default: GOARCH and its kin, else the host]
    #[arg(long)]
    pub target: Option<String>,
    /// Build tags, separated by commas
    #[arg(long, default_value = "", hide_default_value = true)]
    pub tags: String,
    /// Packages as `go` names them, or .go files [default: .]
    #[arg(value_name = "PKG")]
    pub names: Vec<String>,
    /// What the client's environment selects, for a job that may run in the server.
    #[arg(skip)]
    default_target: String,
}

impl Packages {
    pub(crate) fn setup(&self, db: &Database) -> Result<Setup> {
        let target = self.target.as_deref().map_or_else(|| db.default_target(), str::parse)?;
        self.setup_for(target)
    }

    fn setup_for(&self, target: Target) -> Result<Setup> {
        let tags = self.tags.split([',', ' ']).filter(|tag| !tag.is_empty()).map(str::to_owned).collect();
        Ok(Setup { target, tags, folder: current_folder()? })
    }

    /// For a command that may be about gc's code, and so about a target that ingot lacks. Packages are then found
    /// for one that it has.
    pub(crate) fn resolve(&mut self, db: &Database, compiler: Compiler) -> Result<Setup> {
        if self.target.is_none() {
            self.default_target = match db.default_target() {
                Err(_) if compiler != Compiler::Ingot => ingot_db::platform_from_environment()?.to_string(),
                target if crate::handwritten::is_named(&self.names) => {
                    db.assembly_platform(&current_folder()?.join(&self.names[0]), target?).to_string()
                }
                target => self.system_of_files(db, target?)?.to_string(),
            };
        }
        let first = self.platforms(compiler)?[0];
        self.setup_for(first.try_into().unwrap_or(Target::all().next().expect("ingot has targets")))
    }

    /// A file such as `x_darwin.go` that is named first chooses its system.
    fn system_of_files(&self, db: &Database, usual: Target) -> Result<Target> {
        let Some(name) = self.names.first().filter(|name| name.ends_with(".go")) else { return Ok(usual) };
        Ok(db.other_system_of(&current_folder()?.join(name), usual).unwrap_or(usual))
    }

    /// For each name in `--target`, all that it stands for in an assertion. Without one, the environment's target.
    fn named_platforms(&self, compiler: Compiler) -> Result<Vec<Vec<Platform>>> {
        // One variant of arm has a comma in it.
        let names = self.target.as_ref().unwrap_or(&self.default_target).replace(",softfloat", "\0softfloat");
        let read = |name: &str| {
            let name = name.replace('\0', ",");
            let named = Platform::named(&name).map_err(Failure::setup);
            let is_go = !crate::handwritten::is_named(&self.names);
            if is_go && compiler == Compiler::Ingot && named.iter().flatten().all(|&it| Target::try_from(it).is_err()) {
                name.parse::<Target>()?;
            }
            named
        };
        names.split(',').map(read).collect()
    }

    /// An architecture stands for all its variants.
    pub(crate) fn platforms(&self, compiler: Compiler) -> Result<Vec<Platform>> {
        Ok(without_repeats(self.named_platforms(compiler)?.concat()))
    }

    /// An architecture stands for its lowest variant.
    pub(crate) fn lowest_platforms(&self, compiler: Compiler) -> Result<Vec<Platform>> {
        Ok(without_repeats(self.named_platforms(compiler)?.iter().map(|named| named[0]).collect()))
    }
}

fn without_repeats(mut platforms: Vec<Platform>) -> Vec<Platform> {
    let mut seen = std::collections::BTreeSet::new();
    platforms.retain(|&platform| seen.insert(platform));
    platforms
}

#[derive(Args, Clone, Serialize, Deserialize)]
pub(crate) struct Asm {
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
    /// Show the hot path apart from cold code, with arrows for jumps, and what a trip of each loop costs
    #[arg(long, conflicts_with = "diff")]
    pub loops: bool,
    /// The processor, by LLVM's name, for which llvm-mca estimates a trip's cycles
    #[arg(long, value_name = "NAME", requires = "loops")]
    pub cpu: Option<String>,
    /// Show each line's and instruction's share of a CPU profile; without --func, of the functions that it has
    #[arg(long, value_name = "FILE", conflicts_with = "diff")]
    pub profile: Option<PathBuf>,
    #[command(flatten)]
    pub packages: Packages,
}

#[derive(Clone, Copy, PartialEq, ValueEnum, Serialize, Deserialize)]
pub(crate) enum Syntax {
    /// That of Go's assembler, which assertions use
    Go,
    /// Intel's for amd64, and Arm's for arm64
    Native,
}

#[derive(Args, Clone, Serialize, Deserialize)]
pub(crate) struct Explain {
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
    pub(crate) fn resolve(&mut self, db: &Database) -> Result<Setup> {
        self.packages = Packages { target: self.target.clone(), tags: self.tags.clone(), ..Packages::default() };
        self.packages.resolve(db, self.compiler)
    }

    /// The file and the line. A column may follow, as in an error message.
    pub(crate) fn place(&self) -> Result<(&str, u32)> {
        let place = self.place.rsplit_once(".go:").and_then(|(stem, numbers)| {
            Some((&self.place[..stem.len() + ".go".len()], numbers.split(':').next()?.parse().ok()?))
        });
        place.ok_or_else(|| Failure::setup(format!("expected FILE.go:LINE, not `{}`", self.place)))
    }
}

#[derive(Args, Clone, Serialize, Deserialize)]
pub(crate) struct Ssa {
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
pub(crate) struct Check {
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
pub(crate) enum Compiler {
    Ingot,
    Gc,
    Both,
}

impl Compiler {
    pub(crate) fn each(self) -> Vec<ingot_db::Compiler> {
        use ingot_db::Compiler::{Gc, Ingot};
        match self {
            Self::Ingot => vec![Ingot],
            Self::Gc => vec![Gc],
            Self::Both => vec![Ingot, Gc],
        }
    }
}

#[derive(Args, Clone, Serialize, Deserialize)]
pub(crate) struct CodegenTest {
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
pub(crate) enum Linker {
    Ingot,
    Go,
}

/// What `build`, `install`, `run` and `test` have in common.
#[derive(Args)]
pub(crate) struct Building {
    /// Whose linker to use
    #[arg(long, value_enum, default_value = "ingot")]
    pub linker: Linker,
    /// Flags for the linker, such as '-X main.version=1.2'
    #[arg(long, value_name = "[PATTERN=]FLAGS", allow_hyphen_values = true)]
    pub ldflags: Vec<String>,
    /// -N not to optimize, -l not to inline, -B for no bounds checks; -m prints decisions, and -S assembly
    #[arg(long, value_name = "[PATTERN=]FLAGS", allow_hyphen_values = true)]
    pub gcflags: Vec<String>,
    /// What to make of a main package
    #[arg(long, value_parser = ["default", "exe", "pie", "c-archive", "c-shared"], default_value = "default")]
    pub buildmode: String,
    /// Compile everything anew
    #[arg(short = 'a')]
    pub anew: bool,
    /// Print the steps, and take none
    #[arg(short = 'n')]
    pub is_dry: bool,
    /// Print the steps
    #[arg(short = 'x')]
    pub shows_steps: bool,
    /// How many threads compile, and how many packages are tested at once [default: the number of processors]
    #[arg(short = 'p', value_name = "N")]
    pub parallel: Option<NonZeroUsize>,
    /// Whether a program records its git revision
    #[arg(long, value_parser = ["auto", "true", "false"], default_value = "auto")]
    pub buildvcs: String,
    /// A CPU profile to optimize by, or `off`; `auto` takes the default.pgo beside a main package
    #[arg(long, value_name = "FILE", default_value = "auto")]
    pub pgo: PathBuf,
    /// Count the statements that run
    #[arg(long)]
    pub cover: bool,
    #[arg(long, value_parser = ["set", "count", "atomic"])]
    pub covermode: Option<String>,
    /// The packages to cover, separated by commas
    #[arg(long, value_name = "PATTERNS")]
    pub coverpkg: Option<String>,
    /// Print events as `go` does with -json
    #[arg(long)]
    pub json: bool,
}

#[derive(Args)]
pub(crate) struct Install {
    /// Name each package as it is compiled
    #[arg(short)]
    pub verbose: bool,
    #[command(flatten)]
    pub building: Building,
    #[command(flatten)]
    pub packages: Packages,
}

#[derive(Args)]
pub(crate) struct Build {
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
    pub building: Building,
    #[command(flatten)]
    pub packages: Packages,
}

#[derive(Args)]
pub(crate) struct Run {
    /// Do it again whenever a source file changes
    #[arg(long)]
    pub watch: bool,
    /// Name each package as it is compiled
    #[arg(short)]
    pub verbose: bool,
    /// Run the program through this command
    #[arg(long, value_name = "COMMAND")]
    pub exec: Vec<String>,
    #[command(flatten)]
    pub building: Building,
    #[command(flatten)]
    pub packages: Packages,
    /// The program's arguments; the `--` may be left out
    #[arg(last = true)]
    pub arguments: Vec<OsString>,
}

#[derive(Args)]
pub(crate) struct Test {
    /// Do it again whenever a source file changes
    #[arg(long)]
    pub watch: bool,
    /// Write the test executable and do not run it
    #[arg(short)]
    pub compile_only: bool,
    /// Where to write the test executable
    #[arg(short, value_name = "FILE")]
    pub output: Option<PathBuf>,
    /// Run each test executable through this command
    #[arg(long, value_name = "COMMAND")]
    pub exec: Vec<String>,
    /// Also reuse a package's passing result if nothing that its tests ran or read has changed
    #[arg(long)]
    pub changed: bool,
    /// The checks of `go vet` to run first, separated by commas, or `all`
    #[arg(long, value_name = "CHECKS", default_value = "off")]
    pub vet: String,
    #[command(flatten)]
    pub building: Building,
    #[command(flatten)]
    pub packages: Packages,
    /// -run, -bench, -v, -short, -count and the like; the `--` may be left out
    #[arg(last = true)]
    pub arguments: Vec<OsString>,
}

#[derive(Args)]
pub(crate) struct Bench {
    /// `gc`, or a git revision; `git:` before it makes it one whatever its name
    #[arg(long, value_name = "OTHER", default_value = "gc")]
    pub against: String,
    /// Only the benchmarks that match, as with `go test`
    #[arg(long, value_name = "REGEXP", default_value = ".")]
    pub bench: String,
    /// How many turns each side takes; an interval needs 6
    #[arg(long, value_name = "N", default_value = "10")]
    pub count: NonZeroUsize,
    /// How long a turn runs, as with `go test`
    #[arg(long, value_name = "TIME", default_value = "200ms")]
    pub benchtime: String,
    /// Report allocations too
    #[arg(long)]
    pub benchmem: bool,
    #[command(flatten)]
    pub packages: Packages,
}

#[derive(Args)]
pub(crate) struct Serve {
    /// Show the server's memory and last build; the exit status is 0 if one is up
    #[arg(long, conflicts_with = "stop")]
    pub status: bool,
    /// Stop the server
    #[arg(long)]
    pub stop: bool,
    /// End after this long without a command
    #[arg(long, value_name = "SECONDS", conflicts_with_all = ["status", "stop"])]
    pub idle: Option<u64>,
}
