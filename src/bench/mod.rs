//! `ingot bench`: runs each benchmark in turns on two sides, so that a drift in the machine's speed hits both.
//!
//! What it prints is in the format that benchstat reads. Its own conclusions are lines that benchstat passes over.

mod interval;

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use ingot_db::{Database, Failure, Result, Setup, Unit};

use self::interval::{Ratio, median};
use crate::cli::Bench;
use crate::console::Console;
use crate::launcher::{self, Launcher};
use crate::revision::Checkout;
use crate::spelling::Line;

const OWN: &str = "ingot";
const CHOICES: &str = "--against takes `gc` or a git revision";

/// One side's test executable for one package.
struct Side {
    name: String,
    executable: PathBuf,
    folder: PathBuf,
}

struct Session<'a> {
    db: &'a Database,
    setup: Setup,
    arguments: &'a Bench,
    rules: Vec<PathBuf>,
    /// Those of `go`'s flags that choose modules and files.
    flags: Vec<String>,
    launcher: Launcher,
    /// `None` for gc.
    checkout: Option<Checkout>,
    scratch: tempfile::TempDir,
    /// The last line of each key that has been printed.
    settings: Vec<String>,
}

/// A benchmark's name, and its nanoseconds per operation in each turn of each side.
type Times = (String, [Vec<f64>; 2]);

pub(crate) fn run(
    db: &Database,
    arguments: &Bench,
    rules: &[PathBuf],
    line: &Line,
    console: &mut Console,
) -> Result<()> {
    db.require_go()?;
    let setup = arguments.packages.setup(db)?;
    setup.target.require_linux()?;
    let revision =
        (arguments.against != "gc").then(|| arguments.against.strip_prefix("git:").unwrap_or(&arguments.against));
    let mut session = Session {
        db,
        arguments,
        rules: rules.iter().map(|folder| setup.folder.join(folder)).collect(),
        flags: line.database_flags().iter().map(ToString::to_string).collect(),
        launcher: Launcher::new(db, &[], setup.target)?,
        checkout: revision.map(|revision| Checkout::new(&setup.folder, revision, CHOICES)).transpose()?,
        scratch: tempfile::tempdir().map_err(|error| Failure::io("write to", &std::env::temp_dir(), &error))?,
        settings: Vec::new(),
        setup,
    };
    let mut conclusions = Vec::new();
    for unit in db.units(&session.setup, &arguments.packages.names)?.iter().filter(|unit| db.has_tests(unit)) {
        conclusions.extend(session.compare(unit, console)?);
    }
    if conclusions.is_empty() {
        return Err(Failure::setup(format!("no benchmark matches `{}`", arguments.bench)));
    }
    console.print(format_args!("\n# The time of {OWN} as a ratio to that of {}", arguments.against));
    conclusions.iter().for_each(|conclusion| console.print(format_args!("# {conclusion}")));
    Ok(())
}

/// Gives what it printed.
fn finish(command: &mut Command, what: &str) -> Result<String> {
    let (child, _attendance) =
        launcher::start(command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped()))?;
    let done =
        child.wait_with_output().map_err(|error| Failure::io("wait for", command.get_program().as_ref(), &error))?;
    let [printed, said] = [&done.stdout, &done.stderr].map(|bytes| String::from_utf8_lossy(bytes));
    match done.status.success() {
        true => Ok(printed.into_owned()),
        false => Err(Failure::code(
            format!("{what} failed with {}\n{printed}{said}", launcher::describe(done.status)).trim_end(),
        )),
    }
}

impl Session<'_> {
    fn compare(&mut self, unit: &Unit, console: &mut Console) -> Result<Vec<String>> {
        let (outer, inner) =
            self.arguments.bench.split_at(self.arguments.bench.find('/').unwrap_or(self.arguments.bench.len()));
        let own = self.build(unit, 0)?;
        let listed = finish(self.command(&own).arg(format!("-test.list={outer}")), "listing the benchmarks")?;
        let names: Vec<&str> =
            listed.lines().filter(|name| name.starts_with("Benchmark") && !name.contains(' ')).collect();
        let Some(other) = names.first().map(|_| self.build(unit, 1)).transpose()? else { return Ok(Vec::new()) };
        let (sides, mut times) = ([own, other], Vec::<Times>::new());
        for name in names {
            for turn in 0..self.arguments.count.get() {
                // Neither always runs first.
                for side in [turn % 2, 1 - turn % 2] {
                    for (name, time) in self.take_turn(&sides[side], &format!("^{name}${inner}"), console)? {
                        let known = times.iter().position(|it| it.0 == name).unwrap_or(times.len());
                        times.extend((known == times.len()).then(|| (name, Default::default())));
                        times[known].1[side].push(time);
                    }
                }
            }
        }
        Ok(times.iter().map(|times| conclude(times, &sides[1].name)).collect())
    }

    /// Side 0 is the working tree's, by ingot.
    fn build(&self, unit: &Unit, side: usize) -> Result<Side> {
        let (Setup { target, tags, folder: here }, other) = (&self.setup, self.checkout.as_ref().filter(|_| side == 1));
        let place = |folder: &Path| other.map_or(Ok(folder.into()), |checkout| checkout.counterpart(folder));
        let mut command = match (side, other) {
            (1, None) => self.db.toolchain()?.go(*target),
            _ => {
                let own = std::env::current_exe().map_err(|error| Failure::io("find", OWN.as_ref(), &error))?;
                let mut command = Command::new(own);
                command.env("INGOT_FALLBACK", "off").envs(other.map(|_| ("INGOT_SERVER", "off")));
                command.args(self.rules.iter().flat_map(|folder| ["--rules".as_ref(), folder.as_os_str()]));
                command
            }
        };
        let (executable, here) = (self.scratch.path().join(format!("{side}.test")), place(here)?);
        command
            .args(["test", "-c", "-vet=off", "-o"])
            .arg(&executable)
            .args(&self.flags)
            .current_dir(&here)
            .env("PWD", &here);
        command.args((!tags.is_empty()).then(|| format!("-tags={}", tags.join(","))));
        command.args((side == 0 || other.is_some()).then(|| format!("--target={target}")));
        match unit.import_path() {
            "command-line-arguments" => {
                let names = self.arguments.packages.names.iter();
                command.args(names.map(|name| other.map_or(name.clone(), |checkout| checkout.rename(name))))
            }
            path => command.arg(path),
        };
        let name = if side == 0 { OWN } else { &self.arguments.against };
        _ = std::fs::remove_file(&executable);
        finish(&mut command, &format!("building {} for {name}", unit.import_path()))?;
        let folder = self.db.folder(unit);
        let folder = if folder.starts_with(self.db.toolchain()?.root()) { folder } else { place(&folder)? };
        Ok(Side { name: name.into(), executable, folder })
    }

    fn command(&self, side: &Side) -> Command {
        let mut command = self.launcher.command(&side.executable);
        command.current_dir(&side.folder).env("PWD", &side.folder);
        command
    }

    /// Prints the results, and gives each name with its time.
    fn take_turn(&mut self, side: &Side, pattern: &str, console: &mut Console) -> Result<Vec<(String, f64)>> {
        // A revision may have no tests yet.
        if !side.executable.exists() {
            return Ok(Vec::new());
        }
        let Bench { benchtime, benchmem, .. } = self.arguments;
        let flags = [
            format!("bench={pattern}"),
            format!("benchtime={benchtime}"),
            format!("benchmem={benchmem}"),
            "run=^$".into(),
        ];
        let what = format!("the benchmark, built for {},", side.name);
        let (printed, mut times) =
            (finish(self.command(side).args(flags.map(|flag| format!("-test.{flag}"))), &what)?, Vec::new());
        for line in printed.lines() {
            let words: Vec<&str> = line.split_whitespace().collect();
            let time = words.windows(2).find(|pair| pair[1] == "ns/op").and_then(|pair| pair[0].parse().ok());
            if let Some(time) = time.filter(|_| line.starts_with("Benchmark")) {
                self.set(&format!("side: {}", side.name), console);
                console.print(line);
                times.push((words[0].to_owned(), time));
            } else if words.first().is_some_and(|key| ["goos:", "goarch:", "pkg:", "cpu:"].contains(key)) {
                self.set(line, console);
            }
        }
        console.flush();
        Ok(times)
    }

    fn set(&mut self, line: &str, console: &mut Console) {
        if !self.settings.iter().any(|known| known == line) {
            self.settings.retain(|known| known.split(':').next() != line.split(':').next());
            self.settings.push(line.into());
            console.print(line);
        }
    }
}

fn conclude((name, [own, others]): &Times, other: &str) -> String {
    let spell = |times: &[f64]| match median(times) {
        nanoseconds if nanoseconds < 1e4 => format!("{nanoseconds:.1} ns"),
        nanoseconds if nanoseconds < 1e7 => format!("{:.1} µs", nanoseconds / 1e3),
        nanoseconds => format!("{:.1} ms", nanoseconds / 1e6),
    };
    match (own.is_empty(), others.is_empty()) {
        (true, _) => format!("{name}: only {other} has it"),
        (_, true) => format!("{name}: {other} lacks it; {}", spell(own)),
        _ => {
            let ratio = Ratio::of(own.iter().zip(others).map(|(own, other)| own / other).collect());
            format!("{name}: {ratio}; {} against {}", spell(own), spell(others))
        }
    }
}
