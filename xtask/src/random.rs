//! Compares ingot with gc on random programs, and shrinks the cases on which they differ.

use std::fs::File;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use ingot_random::{Case, loop_function, loop_program, module, program, reduce};
use tempfile::TempDir;

use crate::install::{Tools, qemu};
use crate::process::{Profile, build_ingot, root, text};

const CASES_PER_PROGRAM: usize = 100;
const LOOPS_PER_PROGRAM: usize = 500;
/// gc without its optimizer, whose faults would hide the same ones in ingot.
const PLAIN: &str = "-gcflags=random/...=-N -l";
/// Only there so that a program that hangs is a failure.
const PATIENCE: Duration = Duration::from_secs(60);

#[derive(clap::Args)]
pub(crate) struct Options {
    /// The seed of the first case; the others count up from it
    #[arg(long, default_value_t = 0)]
    seed: u64,
    /// How many cases to try
    #[arg(long, default_value_t = 1000)]
    count: u64,
    /// Such as amd64, amd64/v3 or arm64
    #[arg(long, default_value = host())]
    target: String,
    /// How many failures to shrink and show
    #[arg(long, default_value_t = 3)]
    show: usize,
    /// Try loops that may be vectorized, on slices that overlap, end at a guard page or are too short
    #[arg(long)]
    loops: bool,
}

fn host() -> &'static str {
    if cfg!(target_arch = "aarch64") { "arm64" } else { "amd64" }
}

struct Compilers {
    tools: Tools,
    ingot: PathBuf,
    target: String,
    folder: TempDir,
}

pub(crate) fn run(options: &Options) -> Result<()> {
    let (tools, ingot) = (Tools::go()?, build_ingot(Profile::Dev)?);
    let compilers = Compilers { tools, ingot, target: options.target.clone(), folder: TempDir::new()? };
    if compilers.architecture() != host() {
        compilers.tools.provide_qemu()?;
    }
    if options.loops {
        return compare_loops(&compilers, options);
    }
    let seeds: Vec<u64> = (options.seed..options.seed.saturating_add(options.count)).collect();
    let mut failures = 0;
    for seeds in seeds.chunks(CASES_PER_PROGRAM) {
        let cases: Vec<Case> = seeds.iter().copied().map(Case::generate).collect();
        let wrong = match compilers.compare(&cases) {
            Ok(wrong) => wrong,
            Err(error) => {
                let path = save(seeds[0], &cases)?;
                println!("{}: {}", path.display(), error.to_string().lines().take(8).collect::<Vec<_>>().join("\n"));
                failures += 1;
                continue;
            }
        };
        for ((&seed, case), _) in seeds.iter().zip(cases).zip(wrong).filter(|&(_, wrong)| wrong) {
            failures += 1;
            println!("seed {seed}: ingot's result is wrong");
            if failures <= options.show {
                let small = reduce(case.clone(), |variants| compilers.compare(variants)).unwrap_or(case);
                println!("{}\n{}", save(seed, std::slice::from_ref(&small))?.display(), small.function("case0"));
            }
        }
    }
    ensure!(failures == 0, "{failures} failures in {} cases on {}", seeds.len(), options.target);
    println!("ingot agrees with gc on {} cases on {}", seeds.len(), options.target);
    Ok(())
}

/// Each loop is a few lines, so none is shrunk.
fn compare_loops(compilers: &Compilers, options: &Options) -> Result<()> {
    let (end, folder) = (options.seed.saturating_add(options.count), compilers.folder.path());
    let mut failures = 0;
    std::fs::write(folder.join("go.mod"), "module random\n\ngo 1.26\n")?;
    for first in (options.seed..end).step_by(LOOPS_PER_PROGRAM) {
        let seeds = first..end.min(first.saturating_add(LOOPS_PER_PROGRAM as u64));
        std::fs::write(folder.join("main.go"), loop_program(seeds.clone()))?;
        let wrong = compilers.differences(seeds.clone().count()).with_context(|| format!("seeds {seeds:?}"))?;
        for (seed, _) in seeds.zip(wrong).filter(|&(_, wrong)| wrong) {
            failures += 1;
            let shown = if failures <= options.show { loop_function(seed) } else { String::new() };
            println!("seed {seed}: ingot's result is wrong{shown}");
        }
    }
    ensure!(failures == 0, "{failures} failures in {} loops on {}", options.count, options.target);
    println!("ingot agrees with gc on {} loops on {}", options.count, options.target);
    Ok(())
}

/// Writes the module that was compared, and beside it the same as one file, which is easier to read.
fn save(seed: u64, cases: &[Case]) -> Result<PathBuf> {
    let folder = root().join(format!("target/random/seed{seed}"));
    write_module(&folder, cases)?;
    std::fs::write(folder.with_extension("go"), program(cases))?;
    Ok(folder)
}

fn write_module(folder: &Path, cases: &[Case]) -> Result<()> {
    for (name, text) in module(cases) {
        let path = folder.join(name);
        std::fs::create_dir_all(path.parent().unwrap_or(folder))?;
        std::fs::write(path, text)?;
    }
    Ok(())
}

impl Compilers {
    fn architecture(&self) -> &str {
        self.target.split('/').next().unwrap_or_default()
    }

    /// For each case, whether ingot's result is wrong. An error if the program cannot be built or does not finish.
    fn compare(&self, cases: &[Case]) -> Result<Vec<bool>> {
        write_module(self.folder.path(), cases)?;
        self.differences(cases.len())
    }

    /// The same for the module that is in the folder.
    fn differences(&self, count: usize) -> Result<Vec<bool>> {
        let mut go = self.tools.command("go");
        let expected = self.results(go.env("GOARCH", self.architecture()).args(["build", PLAIN]), count)?;
        let mut ingot = self.tools.command(&self.ingot);
        let found = self.results(ingot.env("INGOT_VERIFY", "1").args(["build", "--target", &self.target]), count)?;
        // What a case checks by itself must hold, whatever gc makes of it.
        Ok(found.iter().zip(expected).map(|(found, expected)| *found != expected.replace("false", "true")).collect())
    }

    /// Builds the program with a `build` command, runs it, and gives its line for each case.
    fn results(&self, build: &mut Command, count: usize) -> Result<Vec<String>> {
        let (executable, log) = (self.folder.path().join("program"), self.folder.path().join("log"));
        text(build.arg("-o").arg(&executable).current_dir(&self.folder))?;
        let is_native = self.architecture() == host();
        let mut command =
            if is_native { Command::new(&executable) } else { self.tools.command(qemu(self.architecture())) };
        command.env("GODEBUG", "clobberfree=1");
        let mut child = command.args((!is_native).then_some(&executable)).stderr(File::create(&log)?).spawn()?;
        let started = Instant::now();
        while child.try_wait()?.is_none() {
            if started.elapsed() > PATIENCE {
                child.kill()?;
            }
            std::thread::sleep(Duration::from_millis(10));
        }
        let lines: Vec<String> = String::from_utf8_lossy(&std::fs::read(log)?).lines().map(String::from).collect();
        let finished =
            lines.iter().enumerate().take_while(|(index, line)| line.starts_with(&format!("{index} "))).count();
        let status = child.wait()?;
        ensure!(
            status.success() && finished == count,
            "case{finished} stopped with {status}\n{}",
            lines[finished..].join("\n")
        );
        Ok(lines)
    }
}
