//! Starts built programs and tests, and waits for them.

use std::ffi::OsString;
use std::io;
use std::os::unix::process::ExitStatusExt;
use std::path::Path;
use std::process::{Child, Command, ExitStatus};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};
use std::time::Duration;

use ingot_db::{Database, Failure, Result, Target, find_program};

use crate::watch::Watcher;

#[derive(Default)]
pub(crate) struct Launcher {
    /// Those that go before an executable to run it.
    pub words: Vec<OsString>,
    /// As with `go`, a program finds the Go that it was built with first.
    pub path: Option<OsString>,
}

impl Launcher {
    pub(crate) fn new(db: &Database, exec: &[String], target: Target) -> Result<Self> {
        let inherited = std::env::var_os("PATH").unwrap_or_default();
        let folders = [db.toolchain()?.root().join("bin")].into_iter().chain(std::env::split_paths(&inherited));
        Ok(Self { words: Self::words(exec, target)?, path: std::env::join_paths(folders).ok() })
    }

    /// Those of `-exec`, or else, if the target's executables cannot run here, the wrapper that `go` would use or qemu.
    fn words(exec: &[String], target: Target) -> Result<Vec<OsString>> {
        let Some(name) = target.emulator().filter(|_| exec.is_empty()) else {
            return Ok(exec.iter().map(OsString::from).collect());
        };
        if let Some(wrapper) = find_program(&format!("go_{}_{}_exec", target.os(), target.arch())) {
            return Ok(vec![wrapper.into()]);
        }
        let missing = || {
            Failure::setup(format!("running {} programs here needs {name} on PATH: install qemu-user", target.arch()))
        };
        let emulator = find_program(&name).or_else(|| find_program(&format!("{name}-static"))).ok_or_else(missing)?;
        let cpu = target.emulated_cpu().into_iter().flat_map(|cpu| ["-cpu", cpu]).map(OsString::from);
        Ok([emulator.into()].into_iter().chain(cpu).collect())
    }

    pub(crate) fn command(&self, executable: &Path) -> Command {
        let mut words = self.words.iter().map(OsString::as_os_str).chain([executable.as_os_str()]);
        let mut command = Command::new(words.next().expect("the executable is one"));
        command.args(words).envs(self.path.iter().map(|path| ("PATH", path)));
        command
    }
}

/// While there is one, Ctrl-C is left to the children, so that ingot lives to remove its temporary files.
pub(crate) struct Attendance(&'static AtomicBool);

static CHILDREN: Mutex<usize> = Mutex::new(0);

impl Attendance {
    fn count(&self, change: isize) {
        let mut count = CHILDREN.lock().unwrap_or_else(PoisonError::into_inner);
        *count = count.saturating_add_signed(change);
        self.0.store(*count == 0, Ordering::Relaxed);
    }
}

impl Drop for Attendance {
    fn drop(&mut self) {
        self.count(-1);
    }
}

/// The child does not outlive the thread that calls this.
pub(crate) fn start(command: &mut Command) -> Result<(Child, Attendance)> {
    static IS_UNATTENDED: OnceLock<Arc<AtomicBool>> = OnceLock::new();
    let attendance = Attendance(IS_UNATTENDED.get_or_init(|| {
        let is_unattended = Arc::new(AtomicBool::new(false));
        for signal in [libc::SIGINT, libc::SIGQUIT].into_iter().filter(|_| !Watcher::handles_signals()) {
            _ = signal_hook::flag::register_conditional_default(signal, is_unattended.clone());
        }
        is_unattended
    }));
    attendance.count(1);
    ingot_db::system::end_with_parent(command);
    let mut child = command.spawn();
    // Another child that is just starting may still hold the new executable open for writing.
    for _ in 0..500 {
        if child.as_ref().is_err_and(|error| error.kind() == io::ErrorKind::ExecutableFileBusy) {
            std::thread::sleep(Duration::from_millis(4));
            child = command.spawn();
        }
    }
    Ok((child.map_err(|error| Failure::io("run", command.get_program().as_ref(), &error))?, attendance))
}

/// In Go's words.
pub(crate) fn describe(status: ExitStatus) -> String {
    let signal = match status.signal() {
        Some(libc::SIGABRT) => "aborted",
        Some(libc::SIGINT) => "interrupt",
        Some(libc::SIGKILL) => "killed",
        Some(libc::SIGQUIT) => "quit",
        Some(libc::SIGSEGV) => "segmentation fault",
        Some(libc::SIGTERM) => "terminated",
        _ => return status.code().map_or_else(|| status.to_string(), |code| format!("exit status {code}")),
    };
    format!("signal: {signal}")
}
