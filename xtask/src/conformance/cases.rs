//! Which of Go's tests apply to ingot, and what each must do.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::fs;
use std::io::{Read, Seek};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Result, ensure};

use crate::install::{Tools, qemu};
use crate::process::text;

/// The folders of GOROOT/test whose files are tests.
const FOLDERS: &[&str] =
    &["", "abi", "chan", "fixedbugs", "interface", "ken", "syntax", "typeparam", "typeparam/mdempsky"];
/// What a test mentions if it needs the network, or runs Go's own tools.
const OUTSIDE_WORLD: &[&str] =
    &["\"net\"", "\"net/http", "testenv.GoTool", "testenv.MustHaveGo", "testenv.MustHaveCGO"];
const TIME_LIMIT: &str = "300";

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Debug, clap::ValueEnum)]
pub enum Suite {
    /// Programs that must print what their `.out` file holds, or else nothing
    Run,
    /// Files that must be refused, with errors on exactly the lines marked ERROR
    Errorcheck,
    /// Files that must compile
    Compile,
    /// The standard library's tests, with -short
    Std,
}

pub struct Case {
    pub suite: Suite,
    /// A file below GOROOT/test, or an import path.
    pub name: String,
}

pub struct Runner<'a> {
    tools: &'a Tools,
    ingot: PathBuf,
    arch: &'a str,
    goroot: PathBuf,
    emulator: Option<String>,
}

impl<'a> Runner<'a> {
    pub fn new(tools: &'a Tools, ingot: PathBuf, arch: &'a str) -> Result<Self> {
        let emulator = (text(tools.command("go").args(["env", "GOHOSTARCH"]))? != arch).then(|| qemu(arch));
        if emulator.is_some() {
            tools.provide_qemu()?;
        }
        Ok(Self { tools, ingot, arch, goroot: tools.goroot()?, emulator })
    }

    fn go_list(&self, folder: &Path, arguments: &[&str]) -> Result<String> {
        text(self.tools.command("go").args(["list", "-e"]).args(arguments).env("GOARCH", self.arch).current_dir(folder))
    }

    pub fn cases(&self, suite: Suite) -> Result<Vec<Case>> {
        let names =
            if suite == Suite::Std { self.packages()? } else { self.files(&format!("// {suite:?}").to_lowercase())? };
        Ok(names.into_iter().map(|name| Case { suite, name }).collect())
    }

    /// The files that ask for `action` with no flags for gc, and whose build constraints hold.
    fn files(&self, action: &str) -> Result<Vec<String>> {
        let mut names = Vec::new();
        for folder in FOLDERS {
            let path = self.goroot.join("test").join(folder);
            let mut go = self.tools.command("go");
            go.args(["list", "-e", "-f", "{{join .IgnoredGoFiles \" \"}}", "."]).env("GO111MODULE", "off");
            let ignored = text(go.env("GOARCH", self.arch).current_dir(&path))?;
            for entry in fs::read_dir(&path)? {
                let name = entry?.file_name().to_string_lossy().into_owned();
                if name.ends_with(".go") && !ignored.split(' ').any(|other| other == name) {
                    let source = read(&path.join(&name));
                    let first = source
                        .lines()
                        .map(str::trim_end)
                        .find(|line| !line.is_empty() && !line.starts_with("//go:build"));
                    if first == Some(action) && !source.contains("import \"C\"") {
                        names.push(Path::new(folder).join(name).to_string_lossy().into_owned());
                    }
                }
            }
        }
        names.sort_unstable();
        Ok(names)
    }

    /// The public packages that ingot compiles and whose tests need nothing but themselves.
    fn packages(&self) -> Result<Vec<String>> {
        let left_to_gc = self.go_list(&self.goroot, &["-deps", "runtime"])?;
        let format = "{{.ImportPath}}{{range .TestGoFiles}} {{.}}{{end}}{{range .XTestGoFiles}} {{.}}{{end}}";
        let applies = |line: &str| {
            let (path, files) = line.split_once(' ')?;
            let sources: String =
                files.split(' ').map(|name| read(&self.goroot.join("src").join(path).join(name))).collect();
            let is_apart = path.split('/').any(|part| ["internal", "vendor", "runtime", "net"].contains(&part));
            let needs_more = OUTSIDE_WORLD.iter().any(|sign| sources.contains(sign));
            (!is_apart && !needs_more && !left_to_gc.lines().any(|other| other == path)).then(|| path.to_owned())
        };
        Ok(self.go_list(&self.goroot, &["-f", format, "std"])?.lines().filter_map(applies).collect())
    }

    pub fn run(&self, case: &Case) -> Result<()> {
        let scratch = tempfile::tempdir()?;
        let (file, program) = (self.goroot.join("test").join(&case.name), scratch.path().join("program"));
        let ingot = |arguments: &[&str], subject: &OsStr| {
            let mut command = self.limited();
            command.arg(&self.ingot).args(arguments).args(["--target", self.arch]).arg(subject);
            finish(command.current_dir(&scratch))
        };
        let execute = |folder: PathBuf, arguments: &[&str]| {
            succeeded(finish(self.limited().args(&self.emulator).arg(&program).args(arguments).current_dir(folder))?)
        };
        match case.suite {
            Suite::Run => {
                succeeded(ingot(&["build", "-o", "program"], file.as_ref())?)?;
                ensure!(execute(self.goroot.join("test"), &[])? == read(&file.with_extension("out")), "wrong output");
            }
            Suite::Errorcheck => {
                let (status, output) = ingot(&["check", "--short"], file.as_ref())?;
                let line = |error: &str| error.strip_prefix(file.to_str()?)?.split(':').nth(1)?.parse().ok();
                let found: BTreeSet<usize> = output.lines().filter_map(line).collect();
                let is_marked = |line: &str| {
                    (line.contains("// ERROR \"") || line.contains("// GC_ERROR \"")) && !line.contains("////")
                };
                let marked: BTreeSet<usize> =
                    read(&file).lines().zip(1..).filter(|(line, _)| is_marked(line)).map(|it| it.1).collect();
                ensure!(
                    found == marked,
                    "errors are missing on lines {:?} and extra on {:?}",
                    &marked - &found,
                    &found - &marked
                );
                ensure!(status == Some(i32::from(!marked.is_empty())), "the exit status is {status:?}");
            }
            Suite::Compile => _ = succeeded(ingot(&["asm", "--json"], file.as_ref())?)?,
            Suite::Std => {
                succeeded(ingot(&["test", "-c", "-o", "program"], case.name.as_ref())?)?;
                execute(self.goroot.join("src").join(&case.name), &["-test.short"])?;
            }
        }
        Ok(())
    }

    fn limited(&self) -> Command {
        let mut command = self.tools.command("timeout");
        command.arg(TIME_LIMIT).stdin(Stdio::null());
        command
    }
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
