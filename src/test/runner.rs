//! Runs one package's tests, and says how they did.

use std::io::{self, BufRead, BufReader, Read};
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus, Stdio};
use std::sync::mpsc;
use std::time::{Duration, Instant, SystemTime};

use ingot_db::{Executable, Failure, Result};

use super::board::{Board, Sheet};
use super::cover::{Coverage, joined};
use super::flags::TestFlags;
use super::results::{Lookup, Passed, Results};
use crate::building::Events;
use crate::jobs::Found;
use crate::launcher::{self, Launcher};

/// What a test prints, and the remark that this earns.
const WARNINGS: [(&str, &str); 3] = [
    ("testing: warning: no tests to run", " [no tests to run]"),
    ("testing: warning: no fuzz tests to fuzz", " [no fuzz tests to fuzz]"),
    ("testing: warning: -fuzz matches more than one", " [-fuzz matches more than one fuzz test, won't fuzz]"),
];

pub(super) struct Task<'a> {
    pub number: usize,
    pub found: Found,
    pub work: Work<'a>,
}

pub(super) enum Work<'a> {
    Nothing,
    NoTests,
    /// The errors have been reported.
    Broken,
    Reuse {
        passed: Passed,
        is_unaffected: bool,
    },
    Run {
        executable: Executable,
        command: Command,
        lookup: Option<Box<Lookup<'a>>>,
    },
    /// `go test` for this package.
    Go(Command),
}

pub(super) struct Runner<'a> {
    pub flags: &'a TestFlags<'a>,
    pub launcher: &'a Launcher,
    pub board: &'a Board,
    pub results: &'a Results<'a>,
    pub coverage: Option<&'a Coverage>,
    /// Where the command was given.
    pub folder: PathBuf,
    /// Where the fuzzer keeps the inputs that it has found interesting.
    pub corpus: PathBuf,
}

enum News {
    Printed(Vec<u8>),
    Closed,
    Ended(io::Result<ExitStatus>),
}

struct Ending {
    status: ExitStatus,
    process: u32,
    /// What ingot has to add, if it had to stop waiting.
    complaint: Option<String>,
}

impl Runner<'_> {
    pub(super) fn command(&self, found: &Found, executable: &Path, is_logged: bool) -> Result<Command> {
        let (mut command, path) = (self.launcher.command(executable), found.unit.import_path());
        command.current_dir(&found.listed.dir).env("PWD", &found.listed.dir).stdin(Stdio::null());
        command.args(is_logged.then(|| joined("-test.testlogfile=", &Lookup::log(executable))));
        command.args(["-test.paniconexit0", "-test.timeout=10m0s"]);
        command.args(self.flags.fuzzes().then(|| joined("-test.fuzzcachedir=", &self.corpus.join(path))));
        self.coverage.iter().try_for_each(|coverage| coverage.instruct(&mut command, path))?;
        // Profiles go where ingot was started, although the test runs in its package's folder.
        command.arg(joined("-test.outputdir=", &self.folder)).args(self.flags.words(&["coverprofile"]));
        Ok(command)
    }

    pub(super) fn perform(&self, Task { number, found, work }: Task) {
        let path = found.unit.import_path();
        let mut sheet = self.board.sheet(number, path);
        let mut profile = None;
        let outcome = match work {
            _ if self.board.has_stopped() => Ok(()),
            Work::Nothing => Ok(()),
            Work::NoTests => self.without_tests(sheet, path),
            Work::Broken => {
                sheet.fail_before_running("build", &Events::name_of(&found.unit));
                Ok(())
            }
            Work::Reuse { passed, is_unaffected } => {
                sheet.write(&passed.output);
                let why = if is_unaffected { " [nothing that it ran or read has changed]" } else { "" };
                sheet.conclude(&format!("ok  \t{path}\t(cached){}{why}\n", passed.remark), "pass", 0.0, None);
                profile = Some(passed.profile);
                Ok(())
            }
            Work::Run { executable, command, lookup } => self.run(sheet, path, &executable, command, lookup.as_deref()),
            Work::Go(command) => self.with_go(sheet, command),
        };
        self.coverage.inspect(|coverage| coverage.add(number, profile.unwrap_or_else(|| coverage.written(path))));
        outcome.unwrap_or_else(|failure| self.board.abort(failure));
    }

    fn without_tests(&self, sheet: Sheet, path: &str) -> Result<()> {
        match self.coverage.map(|coverage| coverage.untested(path)).transpose()?.flatten() {
            Some(line) => sheet.conclude(&line, "pass", 0.0, None),
            None => sheet.conclude(&format!("?   \t{path}\t[no test files]\n"), "skip", 0.0, None),
        }
        Ok(())
    }

    fn with_go(&self, mut sheet: Sheet, mut command: Command) -> Result<()> {
        let (mut child, _attendance) = launcher::start(command.stdout(Stdio::piped()))?;
        // The command has a last line of its own, if packages are named.
        let (is_named, mut last) = (!self.flags.arguments.packages.names.is_empty(), Vec::new());
        for line in BufReader::new(child.stdout.take().expect("it is a pipe")).split(b'\n').map_while(io::Result::ok) {
            sheet.write_as_it_is(&std::mem::take(&mut last));
            match [&line[..], b"\n"].concat() {
                line if is_named && line == b"FAIL\n" => last = line,
                line => sheet.write_as_it_is(&line),
            }
        }
        if !child.wait().is_ok_and(|status| status.success()) {
            sheet.note_failure();
        }
        Ok(())
    }

    fn run(
        &self,
        mut sheet: Sheet,
        path: &str,
        executable: &Executable,
        command: Command,
        lookup: Option<&Lookup>,
    ) -> Result<()> {
        let (started, clock, shows_passes) = (SystemTime::now(), Instant::now(), self.flags.shows_passes());
        let mut output = Vec::new();
        let Ending { status, process, complaint } = self.attend(command, |bytes| {
            // A fuzzer may run for days.
            output.drain(..if self.flags.fuzzes() { output.len().saturating_sub(1 << 16) } else { 0 });
            output.extend(bytes);
            shows_passes.then(|| sheet.write(bytes));
        })?;
        let (seconds, has_passed) = (clock.elapsed().as_secs_f64(), status.success() && complaint.is_none());
        if !has_passed && !shows_passes {
            sheet.write(&output);
        }
        if (shows_passes || !has_passed) && output.last().is_some_and(|&last| last != b'\n') {
            output.push(b'\n');
            sheet.write(b"\n");
        }
        if has_passed {
            let remark = self.remark(&String::from_utf8_lossy(&output));
            sheet.conclude(&format!("ok  \t{path}\t{seconds:.3}s{remark}\n"), "pass", seconds, None);
            let profile = self.coverage.map(|coverage| coverage.written(path)).unwrap_or_default();
            let passed = Passed { output: if shows_passes { output } else { Vec::new() }, remark, profile };
            lookup.and_then(|lookup| lookup.keep(passed, executable.path(), started, process));
            return Ok(());
        }
        let says_status = !status.success() && (status.code().is_none() || output.is_empty() || self.flags.is_direct());
        for line in complaint.into_iter().chain(says_status.then(|| launcher::describe(status))) {
            sheet.write(format!("{line}\n").as_bytes());
        }
        sheet.note_failure();
        sheet.conclude(&format!("FAIL\t{path}\t{seconds:.3}s\n"), "fail", seconds, None);
        if status.signal() == Some(libc::SIGINT) { Err(Failure::code("interrupted")) } else { Ok(()) }
    }

    /// `go` does not see what goes straight to the terminal.
    fn remark(&self, output: &str) -> String {
        let lines = || output.lines().filter(|_| !self.flags.is_direct());
        let coverage =
            lines().filter(|_| self.coverage.is_some()).find_map(|line| Some(&line[line.find("coverage: ")?..]));
        let warning = WARNINGS.iter().rfind(|(words, _)| lines().any(|line| line.starts_with(words)));
        coverage.map(|it| format!("\t{it}")).unwrap_or_default() + warning.map_or("", |it| it.1)
    }

    /// Waits for a test within its limits, and passes on what it prints.
    fn attend(&self, mut command: Command, mut print: impl FnMut(&[u8])) -> Result<Ending> {
        let program = PathBuf::from(command.get_program());
        let failure = |error| Failure::io("run", &program, &error);
        let (mut reader, writer) = io::pipe().map_err(failure)?;
        let (mut child, _attendance) =
            launcher::start(command.stdout(writer.try_clone().map_err(failure)?).stderr(writer))?;
        drop(command);
        let (process, (ended, news)) = (child.id(), mpsc::channel());
        let printed = ended.clone();
        std::thread::spawn(move || ended.send(News::Ended(child.wait())));
        std::thread::spawn(move || {
            let mut buffer = vec![0; 1 << 16];
            while let Ok(count @ 1..) = reader.read(&mut buffer) {
                printed.send(News::Printed(buffer[..count].into())).ok()?;
            }
            printed.send(News::Closed).ok()
        });

        let after = |time: Option<Duration>| Instant::now().checked_add(time?);
        let (mut deadline, mut status, mut is_open, mut complaint) = (after(self.flags.limit()), None, true, None);
        while is_open || status.is_none() {
            let left = deadline.map_or(Duration::MAX, |deadline| deadline.saturating_duration_since(Instant::now()));
            match if left.is_zero() { None } else { news.recv_timeout(left).ok() } {
                Some(News::Printed(bytes)) => print(&bytes),
                Some(News::Closed) => is_open = false,
                Some(News::Ended(ended)) => {
                    (status, deadline) = (Some(ended.map_err(failure)?), after(Some(self.flags.grace())))
                }
                None if status.is_some() => {
                    complaint.get_or_insert(format!(
                        "*** Test I/O incomplete {} after exiting.",
                        in_gos_words(self.flags.grace())
                    ));
                    break;
                }
                None => {
                    // The first signal has it print its goroutines.
                    let signal = if complaint.is_none() { libc::SIGQUIT } else { libc::SIGKILL };
                    // SAFETY: it takes plain numbers, and the child has not been reported ended.
                    unsafe { libc::kill(process as libc::pid_t, signal) };
                    let limit = in_gos_words(self.flags.limit().unwrap_or_default());
                    (complaint, deadline) = (
                        Some(format!("*** Test killed with quit: ran too long ({limit}).")),
                        after(Some(self.flags.grace())),
                    );
                }
            }
        }
        Ok(Ending { status: status.expect("the loop ends only after it"), process, complaint })
    }
}

/// Such as `11m0s`.
fn in_gos_words(time: Duration) -> String {
    let (minutes, seconds) = (time.as_secs() / 60, (time.as_millis() % 60_000) as f64 / 1e3);
    match minutes {
        0 => format!("{seconds}s"),
        1..60 => format!("{minutes}m{seconds}s"),
        _ => format!("{}h{}m{seconds}s", minutes / 60, minutes % 60),
    }
}
