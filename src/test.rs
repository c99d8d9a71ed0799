//! `ingot test`, which prints what `go test` prints.

use std::io::{self, Read, Seek};
use std::os::unix::process::ExitStatusExt;
use std::path::Path;
use std::process::{Command, ExitStatus};
use std::time::Instant;

use ingot_db::{Blame, Database, Executable, Failure, Result, Unit};
use serde_json::json;

use crate::console::Console;
use crate::{cli, programs};

pub fn run(db: &Database, arguments: &cli::Test, console: &mut Console) -> Result<()> {
    let units = db.units(&arguments.packages.setup()?, &arguments.packages.names)?;
    let output = arguments.output.as_deref();
    if units.len() > 1 && output.is_some_and(|path| !programs::is_folder(path) && path != Path::new("/dev/null")) {
        return Err(Failure::setup("with several packages, -o must name a folder"));
    }
    let emulator = if arguments.compile_only { None } else { programs::emulator(units[0].target())? };
    let mut session = Session { db, arguments, console, emulator: emulator.as_deref(), has_failed: false };
    for unit in &units {
        session.package(unit)?;
    }
    if session.has_failed && !arguments.json && !arguments.packages.names.is_empty() {
        console.print("FAIL");
    }
    Ok(())
}

struct Session<'a> {
    db: &'a Database,
    arguments: &'a cli::Test,
    console: &'a mut Console,
    emulator: Option<&'a Path>,
    has_failed: bool,
}

impl Session<'_> {
    fn package(&mut self, unit: &Unit) -> Result<()> {
        let Self { db, arguments, .. } = *self;
        let path = unit.import_path();
        if !db.has_tests(unit) {
            let errors = db.check(std::slice::from_ref(unit));
            errors.iter().for_each(|error| self.console.report(error));
            if errors.is_empty() {
                self.conclude(path, "skip", &format!("?   \t{path}\t[no test files]"));
            } else {
                self.conclude(path, "fail", &format!("FAIL\t{path} [build failed]"));
            }
            return Ok(());
        }
        let unit = unit.with_tests();
        let Some(executable) = programs::link(db, &unit, &arguments.linking, false, self.console) else {
            self.conclude(path, "fail", &format!("FAIL\t{path} [build failed]"));
            return Ok(());
        };
        if arguments.compile_only || arguments.output.is_some() {
            executable.install(&programs::destination(arguments.output.as_deref(), &unit))?;
        }
        if arguments.compile_only {
            return Ok(());
        }
        let status = if arguments.json { self.run_as_json(&unit, &executable)? } else { self.run(&unit, &executable)? };
        if !status.success() {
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

    fn command(&self, unit: &Unit, executable: &Executable) -> Command {
        let mut command = programs::command(self.emulator, executable.path());
        // Profiles go where ingot was started, although the test runs in its package's folder.
        command.arg("-test.paniconexit0").args(["-test.timeout=10m0s", "-test.outputdir"]).arg(unit.working_folder());
        command.args(self.arguments.json.then_some("-test.v=test2json"));
        let is_replaced = |word: &&std::ffi::OsString| self.arguments.json && *word == "-test.v";
        command.args(self.arguments.arguments.iter().filter(|word| !is_replaced(word)));
        command
    }

    fn start(&mut self, unit: &Unit, command: &mut Command) -> Result<ExitStatus> {
        let folder = self.db.folder(unit);
        self.console.flush();
        programs::supervise(command.current_dir(&folder).env("PWD", &folder).stdin(std::process::Stdio::null()))
    }

    fn run(&mut self, unit: &Unit, executable: &Executable) -> Result<ExitStatus> {
        let asks_for_output = |word: &std::ffi::OsString| {
            let word = word.to_string_lossy();
            ["-test.v", "-test.v=true"].contains(&&*word)
                || word.starts_with("-test.bench=")
                || word.starts_with("-test.list=")
        };
        let streams = self.arguments.packages.names.is_empty() || self.arguments.arguments.iter().any(asks_for_output);
        let no_log = |error| Failure::io("keep the output of", executable.path(), &error);
        let mut log = tempfile::tempfile().map_err(no_log)?;
        let mut command = self.command(unit, executable);
        if streams {
            command.stderr(io::stdout());
        } else {
            command.stdout(log.try_clone().map_err(no_log)?).stderr(log.try_clone().map_err(no_log)?);
        }
        let started = Instant::now();
        let status = self.start(unit, &mut command)?;
        let (path, seconds) = (unit.import_path(), started.elapsed().as_secs_f64());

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

    fn run_as_json(&mut self, unit: &Unit, executable: &Executable) -> Result<ExitStatus> {
        let test = self.command(unit, executable);
        let mut converter = self.db.go_tool("test2json")?;
        converter.args(["-t", "-p", unit.import_path()]).arg(test.get_program()).args(test.get_args());
        self.start(unit, &mut converter)
    }
}
