//! `ingot build` and `ingot run`, and starting what they make.

use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus};

use ingot_db::{Blame, Database, Executable, Failure, Result, Target, Unit, find_program};

use crate::console::Console;
use crate::{cli, progress};

pub fn build(db: &Database, arguments: &cli::Build, console: &mut Console) -> Result<()> {
    let units = db.units(&arguments.packages.setup()?, &arguments.packages.names)?;
    let output = arguments.output.as_deref();
    let is_one_file =
        output.is_some_and(|path| !is_folder(path) && path.metadata().map_or(true, |file| file.is_file()));
    if is_one_file && (units.len() > 1 || !db.is_program(&units[0])) {
        return Err(Failure::setup("-o needs one main package, or else a folder"));
    }
    // As with `go build`, several packages are only compiled unless -o says where programs go.
    let is_linked = |unit: &Unit| db.is_program(unit) && (output.is_some() || units.len() == 1);
    let (programs, libraries): (Vec<Unit>, Vec<Unit>) = units.iter().cloned().partition(is_linked);
    let errors = progress::shown(arguments.verbose, |progress| db.compile(&libraries, progress));
    errors.iter().for_each(|error| console.report(error));
    for unit in &programs {
        if let Some(executable) = link(db, unit, &arguments.linking, arguments.verbose, console) {
            executable.install(&destination(output, unit))?;
        }
    }
    Ok(())
}

pub fn run(db: &Database, arguments: &cli::Run, console: &mut Console) -> Result<()> {
    if arguments.packages.names.is_empty() {
        return Err(Failure::setup("`ingot run` needs a package or .go files, such as `.`"));
    }
    let units = db.units(&arguments.packages.setup()?, &arguments.packages.names)?;
    let [unit] = &units[..] else { return Err(Failure::setup("`ingot run` needs exactly one package")) };
    let emulator = emulator(unit.target())?;
    let Some(executable) = link(db, unit, &arguments.linking, false, console) else { return Ok(()) };
    let mut command = command(emulator.as_deref(), executable.path());
    let status = supervise(command.args(&arguments.arguments))?;
    if !status.success() {
        console.say(describe(status));
        console.blame(Blame::Code);
    }
    Ok(())
}

/// `None` after reporting why there is no executable.
pub fn link(
    db: &Database,
    unit: &Unit,
    linking: &cli::Linking,
    verbose: bool,
    console: &mut Console,
) -> Option<Executable> {
    let linked = progress::shown(verbose, |progress| db.link(unit, &linking.ldflags, progress));
    linked.map_err(|errors| errors.iter().for_each(|error| console.report(error))).ok()
}

pub fn is_folder(output: &Path) -> bool {
    output.is_dir() || output.as_os_str().as_encoded_bytes().ends_with(b"/")
}

pub fn destination(output: Option<&Path>, unit: &Unit) -> PathBuf {
    match output {
        Some(file) if !is_folder(file) => file.into(),
        folder => folder.unwrap_or("".as_ref()).join(unit.executable_name()),
    }
}

/// What runs the target's executables on this machine, if they cannot run by themselves.
pub fn emulator(target: Target) -> Result<Option<PathBuf>> {
    let find = |name: String| {
        let missing = || {
            Failure::setup(format!("running {} programs here needs {name} on PATH: install qemu-user", target.arch()))
        };
        find_program(&name).or_else(|| find_program(&format!("{name}-static"))).ok_or_else(missing)
    };
    target.emulator().map(find).transpose()
}

pub fn command(emulator: Option<&Path>, executable: &Path) -> Command {
    let mut command = Command::new(emulator.unwrap_or(executable));
    command.args(emulator.map(|_| executable));
    command
}

/// Runs `command` to its end. Ctrl-C is left to the child, so that ingot
/// lives to remove its temporary files; and the child does not outlive ingot.
pub fn supervise(command: &mut Command) -> Result<ExitStatus> {
    // SAFETY: `prctl` and `signal` are single system calls on plain numbers, and no handler is installed.
    let run = |command: &mut Command| unsafe {
        let tie_to_parent = || Ok(_ = libc::prctl(libc::PR_SET_PDEATHSIG, libc::SIGTERM));
        let mut child = command.pre_exec(tie_to_parent).spawn()?;
        let before = [libc::SIGINT, libc::SIGQUIT].map(|signal| (signal, libc::signal(signal, libc::SIG_IGN)));
        let status = child.wait();
        before.into_iter().for_each(|(signal, action)| _ = libc::signal(signal, action));
        status
    };
    run(command).map_err(|error| Failure::io("run", command.get_program().as_ref(), &error))
}

/// In Go's words.
pub fn describe(status: ExitStatus) -> String {
    match (status.code(), status.signal()) {
        (Some(code), _) => format!("exit status {code}"),
        (_, Some(libc::SIGINT)) => "signal: interrupt".into(),
        _ => status.to_string(),
    }
}
