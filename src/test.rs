//! `ingot test`, which prints what `go test` prints.

use std::collections::HashMap;
use std::io::{self, Read, Seek};
use std::os::unix::process::ExitStatusExt;
use std::path::Path;
use std::process::{Command, ExitStatus, Stdio};
use std::time::Instant;

use ingot_db::{Blame, Executable, Failure, Result};
use serde_json::json;

use crate::compiler::Compiler;
use crate::console::Console;
use crate::jobs::{Found, Job};
use crate::programs::Launcher;
use crate::{cli, programs};

pub(crate) fn run(compiler: &mut Compiler, arguments: &cli::Test, console: &mut Console) -> Result<()> {
    let packages = programs::find(compiler, &arguments.packages, console)?;
    let output = arguments.output.as_deref();
    if packages.len() > 1 && output.is_some_and(|path| !programs::is_folder(path) && path != Path::new("/dev/null")) {
        return Err(Failure::setup("with several packages, -o must name a folder"));
    }
    if let Some(profile) = profile(arguments).filter(|_| packages.len() > 1) {
        return Err(Failure::setup(format!(
            "-{profile} takes one package, or each would overwrite the last one's file"
        )));
    }
    if arguments.compile_only && output.is_none() || output.is_some_and(programs::is_folder) {
        refuse_equal_names(&packages)?;
    }
    let launcher = match arguments.compile_only {
        true => Launcher::default(),
        false => Launcher::new(&arguments.exec, compiler.setup.target)?,
    };
    let mut session = Session { compiler, arguments, console, launcher, has_failed: false };
    for found in &packages {
        session.package(found)?;
        if session.has_failed && arguments.arguments.iter().any(|word| word == "-test.failfast") {
            break;
        }
    }
    if session.has_failed && !arguments.json && !arguments.packages.names.is_empty() {
        console.print("FAIL");
    }
    Ok(())
}

/// The name of a flag that asks for a profile.
fn profile(arguments: &cli::Test) -> Option<&str> {
    let mut flags =
        arguments.arguments.iter().filter_map(|word| word.to_str()?.strip_prefix("-test.")?.split_once('='));
    flags.find(|(name, file)| (name.ends_with("profile") || *name == "trace") && !file.is_empty()).map(|flag| flag.0)
}

fn refuse_equal_names(packages: &[Found]) -> Result<()> {
    let mut names = HashMap::new();
    for unit in packages.iter().filter(|found| found.has_tests).map(|found| &found.unit) {
        let (name, path) = (unit.with_tests().executable_name(), unit.import_path());
        if let Some(other) = names.insert(name.clone(), path) {
            return Err(Failure::setup(format!("the tests of {other} and {path} would both be written to {name}")));
        }
    }
    Ok(())
}

struct Session<'a> {
    compiler: &'a mut Compiler,
    arguments: &'a cli::Test,
    console: &'a mut Console,
    launcher: Launcher,
    has_failed: bool,
}

impl Session<'_> {
    fn package(&mut self, found: &Found) -> Result<()> {
        let (arguments, unit) = (self.arguments, &found.unit);
        let path = unit.import_path();
        if !found.has_tests {
            match self.compiler.perform(&Job::Compile(vec![unit.clone()]), self.console)?.has_errors {
                true => self.conclude(path, "fail", &format!("FAIL\t{path} [build failed]")),
                false => self.conclude(path, "skip", &format!("?   \t{path}\t[no test files]")),
            }
            return Ok(());
        }
        let unit = unit.with_tests();
        let Some(executable) = programs::link(self.compiler, &unit, &arguments.linking, self.console)? else {
            self.conclude(path, "fail", &format!("FAIL\t{path} [build failed]"));
            return Ok(());
        };
        // pprof needs the executable to make sense of a profile.
        if arguments.compile_only || arguments.output.is_some() || profile(arguments).is_some_and(|it| it != "trace") {
            executable.install(&programs::destination(arguments.output.as_deref(), &unit))?;
        }
        if arguments.compile_only {
            return Ok(());
        }
        let status = if arguments.json { self.run_as_json(found, &executable)? } else { self.run(found, &executable)? };
        if !status.success() {
            self.has_failed = true;
            self.console.blame(Blame::Code);
        }
        if status.signal() == Some(libc::SIGINT) { Err(Failure::code("interrupted")) } else { Ok(()) }
    }

    /// Prints a package's last line, which is all there is to say if its tests did not run.
    fn conclude(&mut self, package: &str, action: &str, line: &str) {
        self.has_failed |= action == "fail";
        if self.arguments.json {
            self.console.print(json!({"Action": "start", "Package": package}));
            self.console.print(json!({"Action": "output", "Package": package, "Output": format!("{line}\n")}));
            self.console.print(json!({"Action": action, "Package": package, "Elapsed": 0}));
        } else {
            self.console.print(line);
        }
        self.console.flush();
    }

    fn command(&self, executable: &Executable) -> Command {
        let mut command = self.launcher.command(executable.path());
        // Profiles go where ingot was started, although the test runs in its package's folder.
        command
            .arg("-test.paniconexit0")
            .args(["-test.timeout=10m0s", "-test.outputdir"])
            .arg(&self.compiler.setup.folder);
        command.args(self.arguments.json.then_some("-test.v=test2json"));
        let is_replaced = |word: &&std::ffi::OsString| {
            self.arguments.json && word.to_string_lossy().split('=').next() == Some("-test.v")
        };
        command.args(self.arguments.arguments.iter().filter(|word| !is_replaced(word)));
        command
    }

    fn start(&mut self, found: &Found, command: &mut Command) -> Result<ExitStatus> {
        self.console.flush();
        programs::supervise(command.current_dir(&found.folder).env("PWD", &found.folder).stdin(Stdio::null()), |_| {})
    }

    fn run(&mut self, found: &Found, executable: &Executable) -> Result<ExitStatus> {
        let asks_for_output = |word: &std::ffi::OsString| {
            let word = word.to_string_lossy();
            ["-test.v", "-test.v=true", "-test.v=test2json"].contains(&&*word)
                || word.starts_with("-test.bench=")
                || word.starts_with("-test.list=")
        };
        let streams = self.arguments.packages.names.is_empty() || self.arguments.arguments.iter().any(asks_for_output);
        let no_log = |error| Failure::io("keep the output of", executable.path(), &error);
        let mut log = tempfile::tempfile().map_err(no_log)?;
        let mut command = self.command(executable);
        if streams {
            command.stderr(io::stdout());
        } else {
            command.stdout(log.try_clone().map_err(no_log)?).stderr(log.try_clone().map_err(no_log)?);
        }
        let started = Instant::now();
        let status = self.start(found, &mut command)?;
        let (path, seconds) = (found.unit.import_path(), started.elapsed().as_secs_f64());

        let mut bytes = Vec::new();
        log.rewind().and_then(|()| log.read_to_end(&mut bytes)).map_err(no_log)?;
        let output = String::from_utf8_lossy(&bytes);
        if status.success() {
            let remark = if output.contains("testing: warning: no tests to run") { " [no tests to run]" } else { "" };
            self.conclude(path, "pass", &format!("ok  \t{path}\t{seconds:.3}s{remark}"));
        } else {
            self.console.print(if output.is_empty() { programs::describe(status) } else { output.trim_end().into() });
            self.conclude(path, "fail", &format!("FAIL\t{path}\t{seconds:.3}s"));
        }
        Ok(status)
    }

    fn run_as_json(&mut self, found: &Found, executable: &Executable) -> Result<ExitStatus> {
        let test = self.command(executable);
        let mut converter = self.compiler.db.go_tool("test2json")?;
        converter.args(["-t", "-p", found.unit.import_path()]).arg(test.get_program()).args(test.get_args());
        self.start(found, &mut converter)
    }
}
