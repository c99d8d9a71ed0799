//! Which of Go's tests apply to ingot, and what each must do.

use std::collections::BTreeSet;
use std::fs;
use std::io::{Read, Seek};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};

use super::module::Module;
use super::recipe::Recipe;
use super::types;
use crate::install::{Tools, qemu};
use crate::process::text;

/// The folders of GOROOT/test whose files are tests.
const FOLDERS: &[&str] =
    &["", "abi", "chan", "fixedbugs", "interface", "ken", "syntax", "typeparam", "typeparam/mdempsky"];
/// What a test mentions if it needs the network, or runs Go's own tools.
const OUTSIDE_WORLD: &[&str] =
    &["\"net\"", "\"net/http", "testenv.GoTool", "testenv.MustHaveGo", "testenv.MustHaveCGO"];
const MARKS: [&str; 3] = ["// ERROR \"", "// ERROR `", "// GC_ERROR \""];
const TIME_LIMIT: &str = "300";

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Debug, clap::ValueEnum)]
pub(super) enum Suite {
    /// Programs that must print what their `.out` file holds, or else nothing
    Run,
    /// Files that must be refused, with errors on exactly the lines marked ERROR
    Errorcheck,
    /// Files that must compile
    Compile,
    /// The standard library's tests, with -short
    Std,
    /// Programs of several packages, or with assembly
    Rundir,
    /// Packages that import each other and must compile
    Compiledir,
    /// Packages that import each other, with errors on exactly the lines marked ERROR
    Errorcheckdir,
    /// Programs that print a program, which must run in turn
    Runoutput,
    /// The type checker's test data: valid files, and errors on exactly the marked lines
    Types,
}

impl Suite {
    /// The words with which its files start.
    fn actions(self) -> &'static [&'static str] {
        match self {
            Self::Run => &["run"],
            Self::Errorcheck => &["errorcheck"],
            Self::Compile => &["compile"],
            Self::Std | Self::Types => &[],
            Self::Rundir => &["rundir", "runindir", "buildrundir"],
            Self::Compiledir => &["compiledir", "builddir"],
            Self::Errorcheckdir => &["errorcheckdir"],
            Self::Runoutput => &["runoutput"],
        }
    }
}

pub(super) struct Case {
    pub suite: Suite,
    /// A file below GOROOT/test, an import path, or a path below GOROOT/src/internal.
    pub name: String,
}

pub(super) struct Runner<'a> {
    tools: &'a Tools,
    ingot: PathBuf,
    arch: &'a str,
    goroot: PathBuf,
    /// GOROOT/test, which is that of another release if this one comes without.
    tests: PathBuf,
    emulator: Option<String>,
}

impl<'a> Runner<'a> {
    pub(super) fn new(tools: &'a Tools, ingot: PathBuf, arch: &'a str) -> Result<Self> {
        let emulator = (text(tools.command("go").args(["env", "GOHOSTARCH"]))? != arch).then(|| qemu(arch));
        if emulator.is_some() {
            tools.provide_qemu()?;
        }
        let goroot = tools.goroot()?;
        let tests = if goroot.join("test").is_dir() { goroot.clone() } else { Tools::go()?.goroot()? }.join("test");
        Ok(Self { tools, ingot, arch, goroot, tests, emulator })
    }

    fn go_list(&self, folder: &Path, arguments: &[&str]) -> Result<String> {
        text(self.tools.command("go").args(["list", "-e"]).args(arguments).env("GOARCH", self.arch).current_dir(folder))
    }

    pub(super) fn cases(&self, suite: Suite) -> Result<Vec<Case>> {
        let names = match suite {
            Suite::Std => self.packages()?,
            Suite::Types => types::names(&self.goroot)?,
            _ => self.files(suite.actions())?,
        };
        Ok(names.into_iter().map(|name| Case { suite, name }).collect())
    }

    /// The files that ask for one of `actions` with no flags for gc, and whose build constraints hold.
    fn files(&self, actions: &[&str]) -> Result<Vec<String>> {
        let mut names = Vec::new();
        for folder in FOLDERS {
            let path = self.tests.join(folder);
            let mut go = self.tools.command("go");
            go.args(["list", "-e", "-f", "{{join .IgnoredGoFiles \" \"}}", "."]).env("GO111MODULE", "off");
            let ignored = text(go.env("GOARCH", self.arch).current_dir(&path))?;
            for entry in fs::read_dir(&path)? {
                let name = entry?.file_name().to_string_lossy().into_owned();
                if name.ends_with(".go") && !ignored.split(' ').any(|other| other == name) {
                    let source = read(&path.join(&name));
                    let applies = Recipe::of(&source).is_some_and(|recipe| actions.contains(&recipe.action));
                    if applies && !source.contains("import \"C\"") {
                        names.push(Path::new(folder).join(name).to_string_lossy().into_owned());
                    }
                }
            }
        }
        names.sort_unstable();
        Ok(names)
    }

    /// The public packages whose tests need nothing but themselves.
    fn packages(&self) -> Result<Vec<String>> {
        let format = "{{.ImportPath}}{{range .TestGoFiles}} {{.}}{{end}}{{range .XTestGoFiles}} {{.}}{{end}}";
        let applies = |line: &str| {
            let (path, files) = line.split_once(' ')?;
            let sources: String =
                files.split(' ').map(|name| read(&self.goroot.join("src").join(path).join(name))).collect();
            let is_apart = path.split('/').any(|part| ["internal", "vendor", "runtime", "net"].contains(&part));
            let needs_more = OUTSIDE_WORLD.iter().any(|sign| sources.contains(sign));
            (!is_apart && !needs_more).then(|| path.to_owned())
        };
        Ok(self.go_list(&self.goroot, &["-f", format, "std"])?.lines().filter_map(applies).collect())
    }

    pub(super) fn run(&self, case: &Case) -> Result<()> {
        let scratch = tempfile::tempdir()?;
        let (tests, scratch) = (&self.tests, scratch.path().canonicalize()?);
        let (file, program) = (tests.join(&case.name), scratch.join("program"));
        let ingot = |arguments: &[&str], subjects: &[PathBuf]| {
            let mut command = self.limited();
            command.arg(&self.ingot).args(arguments).args(["--target", self.arch]).args(subjects);
            finish(command.current_dir(&scratch))
        };
        let execute = |folder: &Path, arguments: &[&str]| {
            succeeded(finish(self.limited().args(&self.emulator).arg(&program).args(arguments).current_dir(folder))?)
        };
        // Leaving out DWARF saves time, and one suite is a sample of builds with it.
        let ldflags = if matches!(case.suite, Suite::Rundir) { "-ldflags=" } else { "-ldflags=-w" };
        let output_of = |subjects: &[PathBuf]| {
            succeeded(ingot(&["build", ldflags, "-o", "program"], subjects)?)?;
            execute(tests, &[])
        };
        let expect = |output: String| {
            ensure!(output == read(&file.with_extension("out")), "wrong output");
            Ok(())
        };
        let (source, alone) = (read(&file), std::slice::from_ref(&file));
        let recipe = || Recipe::of(&source).context("the file names no action");
        let module = || Module::lay_out(&file.with_extension("dir"), &recipe()?, &scratch);
        match case.suite {
            Suite::Run => expect(output_of(alone)?),
            Suite::Errorcheck => compare_errors(ingot(&["check", "--short"], alone)?, alone, &scratch, is_marked),
            Suite::Compile => succeeded(ingot(&["asm", "--json"], alone)?).map(drop),
            Suite::Std => {
                succeeded(ingot(&["test", "-c", ldflags, "-o", "program"], &[case.name.as_str().into()])?)?;
                execute(&self.goroot.join("src").join(&case.name), &["-test.short"]).map(drop)
            }
            Suite::Rundir => expect(output_of(module()?.packages.last_chunk::<1>().context("it has no package")?)?),
            Suite::Compiledir => succeeded(ingot(&["build", ldflags], &module()?.packages)?).map(drop),
            Suite::Errorcheckdir => {
                let Module { packages, files } = module()?;
                compare_errors(ingot(&["check", "--short"], &packages)?, &files, &scratch, is_marked)
            }
            Suite::Types => {
                let files = types::lay_out(&self.goroot, &case.name, &scratch)?;
                let check = || ingot(&["check", "--short"], &[".".into()]);
                compare_errors(types::past_syntax_errors(&files, check)?, &files, &scratch, types::is_marked)
            }
            Suite::Runoutput => {
                let others = recipe()?.files.into_iter().map(|name| file.with_file_name(name));
                let printed = scratch.join("printed.go");
                fs::write(&printed, output_of(&[file.clone()].into_iter().chain(others).collect::<Vec<_>>())?)?;
                expect(output_of(&[printed])?)
            }
        }
    }

    fn limited(&self) -> Command {
        let mut command = self.tools.command("timeout");
        command.arg(TIME_LIMIT).stdin(Stdio::null());
        command
    }
}

fn is_marked(line: &str) -> bool {
    MARKS.iter().any(|mark| line.contains(mark)) && !line.contains("////")
}

/// Holds what `ingot check --short` printed in `folder` against the lines that are marked in `files`.
fn compare_errors(
    (status, output): (Option<i32>, String),
    files: &[PathBuf],
    folder: &Path,
    is_marked: fn(&str) -> bool,
) -> Result<()> {
    let place = |path: &Path, line: usize| format!("{}:{line}", path.file_name().unwrap_or_default().display());
    let place_of = |error: &str| {
        let mut parts = error.split(':');
        let path = Some(folder.join(parts.next()?)).filter(|path| files.contains(path))?;
        Some(place(&path, parts.next()?.parse().ok()?))
    };
    let found: BTreeSet<String> = output.lines().filter_map(place_of).collect();
    let mut marked = BTreeSet::new();
    for file in files {
        for (line, number) in read(file).lines().zip(1..) {
            if is_marked(line) {
                marked.insert(place(file, number));
            }
        }
    }
    ensure!(found.is_empty() == marked.is_empty(), "the verdict is wrong: {marked:?} are marked, and {found:?} found");
    ensure!(found == marked, "errors are missing on {:?} and extra on {:?}", &marked - &found, &found - &marked);
    ensure!(status == Some(i32::from(!marked.is_empty())), "the exit status is {status:?}");
    Ok(())
}

/// Empty if there is no such file.
fn read(path: &Path) -> String {
    String::from_utf8_lossy(&fs::read(path).unwrap_or_default()).into_owned()
}

/// The exit status, and both streams as they were interleaved.
fn finish(command: &mut Command) -> Result<(Option<i32>, String)> {
    let mut log = tempfile::tempfile()?;
    let status = command.stdout(log.try_clone()?).stderr(log.try_clone()?).status()?;
    let mut bytes = Vec::new();
    log.rewind()?;
    log.read_to_end(&mut bytes)?;
    Ok((status.code(), String::from_utf8_lossy(&bytes).into_owned()))
}

fn succeeded((status, output): (Option<i32>, String)) -> Result<String> {
    let is_telling = |line: &&str| ["error", "panic", "fatal", "--- FAIL"].iter().any(|start| line.starts_with(start));
    let reason = output.lines().find(is_telling).or(output.lines().last()).unwrap_or_default();
    ensure!(status == Some(0), "status {}: {reason:.200}", status.map_or("unknown".into(), |code| code.to_string()));
    Ok(output)
}
