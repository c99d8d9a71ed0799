//! `ingot build` and `ingot run`, and starting what they make.

use std::ffi::OsString;
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitStatus};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, OnceLock};

use ingot_db::{Blame, Executable, Failure, Linking, Result, Target, Unit, find_program};

use crate::cli;
use crate::compiler::Compiler;
use crate::console::Console;
use crate::jobs::{Found, Job};
use crate::watch::Watcher;

pub(crate) fn build(compiler: &mut Compiler, arguments: &cli::Build, console: &mut Console) -> Result<()> {
    compiler.verbose = arguments.verbose;
    let mut found = find(compiler, &arguments.packages, console)?;
    let is_wild = |name: &String| name.contains("...") || ["all", "cmd", "std", "work"].contains(&name.as_str());
    if arguments.packages.names.iter().any(is_wild) {
        found.retain(|it| !it.has_only_tests);
    } else if let Some(Found { folder, .. }) = found.iter().find(|it| it.has_only_tests) {
        return Err(Failure::code(format!("there are only tests to build in {}: use `ingot test`", folder.display())));
    }
    for it in &mut found {
        it.unit = it.unit.without_tests();
    }
    let (output, is_alone) = (arguments.output.as_deref(), found.len() == 1);
    let is_one_file =
        output.is_some_and(|path| !is_folder(path) && path.metadata().map_or(true, |file| file.is_file()));
    if is_one_file && !is_alone {
        return Err(Failure::setup("with several packages, -o must name a folder"));
    }
    // As with `go build`, several packages are only compiled unless -o says where programs go.
    let is_linked = |it: &Found| is_one_file || it.is_program && (output.is_some() || is_alone);
    let (programs, libraries): (Vec<Found>, Vec<Found>) = found.into_iter().partition(is_linked);
    if output.is_some_and(is_folder) && programs.is_empty() {
        return Err(Failure::setup("-o names a folder for programs, but none of the packages is `main`"));
    }
    if !libraries.is_empty() {
        compiler.perform(&Job::Compile(libraries.into_iter().map(|it| it.unit).collect()), console)?;
    }
    for Found { unit, .. } in &programs {
        if let Some(executable) = link(compiler, unit, &arguments.linking, console)? {
            executable.install(&destination(output, unit))?;
        }
    }
    Ok(())
}

pub(crate) fn run(
    compiler: &mut Compiler,
    arguments: &cli::Run,
    console: &mut Console,
    mut watcher: Option<&mut Watcher>,
) -> Result<()> {
    if arguments.packages.names.is_empty() {
        return Err(Failure::setup("`ingot run` needs a package or .go files, such as `.`"));
    }
    if let Some(name) = arguments.packages.names.iter().find(|name| name.ends_with("_test.go")) {
        return Err(Failure::setup(format!("`ingot run` takes no test files, such as {name}: use `ingot test`")));
    }
    compiler.verbose = arguments.verbose;
    let mut found = find(compiler, &arguments.packages, console)?;
    if found.len() > 1 {
        found.retain(|it| it.is_program);
    }
    let [Found { unit, .. }] = &found[..] else { return Err(Failure::setup("`ingot run` needs exactly one program")) };
    let launcher = Launcher::new(&arguments.exec, unit.target())?;
    let Some(executable) = link(compiler, unit, &arguments.linking, console)? else { return Ok(()) };
    let mut command = launcher.command(executable.path());
    let watch = |child: &mut Child| watcher.iter_mut().for_each(|watcher| watcher.outlast(child, compiler, console));
    let status = supervise(command.args(&arguments.arguments), watch)?;
    if !status.success() && !watcher.is_some_and(|watcher| watcher.has_changed()) {
        console.say(describe(status));
        console.blame(Blame::Code);
    }
    Ok(())
}

pub(crate) fn find(compiler: &mut Compiler, packages: &cli::Packages, console: &mut Console) -> Result<Vec<Found>> {
    Ok(compiler.perform(&Job::Find(packages.names.clone()), console)?.found)
}

/// `None` after reporting why there is no executable.
pub(crate) fn link(
    compiler: &mut Compiler,
    unit: &Unit,
    linking: &cli::Linking,
    console: &mut Console,
) -> Result<Option<Executable>> {
    let executable = Executable::new(unit)?;
    let linking = Linking { flags: linking.ldflags.clone(), by_go: linking.linker == cli::Linker::Go };
    let job = Job::Link { unit: unit.clone(), linking, output: executable.path().into() };
    Ok((!compiler.perform(&job, console)?.has_errors).then_some(executable))
}

pub(crate) fn is_folder(output: &Path) -> bool {
    output.is_dir() || output.as_os_str().as_encoded_bytes().ends_with(b"/")
}

pub(crate) fn destination(output: Option<&Path>, unit: &Unit) -> PathBuf {
    match output {
        Some(file) if !is_folder(file) => file.into(),
        folder => folder.unwrap_or("".as_ref()).join(unit.executable_name()),
    }
}

/// The words that go before an executable to run it.
#[derive(Default)]
pub(crate) struct Launcher(Vec<OsString>);

impl Launcher {
    /// Those of `-exec`, or else, if the target's executables cannot run here, the wrapper that `go` would use or qemu.
    pub(crate) fn new(exec: &[String], target: Target) -> Result<Self> {
        let Some(name) = target.emulator().filter(|_| exec.is_empty()) else {
            return Ok(Self(exec.iter().map(OsString::from).collect()));
        };
        if let Some(wrapper) = find_program(&format!("go_{}_{}_exec", target.os(), target.arch())) {
            return Ok(Self(vec![wrapper.into()]));
        }
        let missing = || {
            Failure::setup(format!("running {} programs here needs {name} on PATH: install qemu-user", target.arch()))
        };
        let emulator = find_program(&name).or_else(|| find_program(&format!("{name}-static"))).ok_or_else(missing)?;
        let cpu = target.emulated_cpu().into_iter().flat_map(|cpu| ["-cpu", cpu]).map(OsString::from);
        Ok(Self([emulator.into()].into_iter().chain(cpu).collect()))
    }

    pub(crate) fn command(&self, executable: &Path) -> Command {
        let Some((program, arguments)) = self.0.split_first() else { return Command::new(executable) };
        let mut command = Command::new(program);
        command.args(arguments).arg(executable);
        command
    }
}

/// Runs `command` to its end, calling `meanwhile` once it has started. Ctrl-C is left to the child, so that ingot
/// lives to remove its temporary files; and the child does not outlive ingot.
pub(crate) fn supervise(command: &mut Command, meanwhile: impl FnOnce(&mut Child)) -> Result<ExitStatus> {
    static SIGNALS: OnceLock<Arc<AtomicBool>> = OnceLock::new();
    let is_unattended = SIGNALS.get_or_init(|| {
        let is_unattended = Arc::new(AtomicBool::new(false));
        for signal in [libc::SIGINT, libc::SIGQUIT].into_iter().filter(|_| !Watcher::handles_signals()) {
            _ = signal_hook::flag::register_conditional_default(signal, is_unattended.clone());
        }
        is_unattended
    });
    is_unattended.store(false, Ordering::Relaxed);
    ingot_db::system::end_with_parent(command);
    let status = command.spawn().and_then(|mut child| {
        meanwhile(&mut child);
        child.wait()
    });
    is_unattended.store(true, Ordering::Relaxed);
    status.map_err(|error| Failure::io("run", command.get_program().as_ref(), &error))
}

/// In Go's words.
pub(crate) fn describe(status: ExitStatus) -> String {
    match (status.code(), status.signal()) {
        (Some(code), _) => format!("exit status {code}"),
        (_, Some(libc::SIGINT)) => "signal: interrupt".into(),
        _ => status.to_string(),
    }
}
