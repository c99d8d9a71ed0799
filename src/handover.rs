//! Hands to `go` the commands that are its own, and the builds that ingot cannot do.

use std::ffi::OsString;
use std::os::unix::process::CommandExt;
use std::process::Command;

use ingot_db::{Failure, Result, find_program};

use crate::console::Console;
use crate::spelling::Line;

pub(crate) fn is_on() -> Result<bool> {
    match std::env::var_os("INGOT_FALLBACK").unwrap_or_default().to_string_lossy().as_ref() {
        "" | "on" => Ok(true),
        "off" => Ok(false),
        other => Err(Failure::setup(format!("INGOT_FALLBACK takes `on` or `off`, not `{other}`"))),
    }
}

/// Whether a build that ingot cannot do goes to `go`, and is not refused.
pub(crate) fn is_allowed(line: &Line) -> Result<bool> {
    Ok(is_on()? && line.go_command.is_some() && !line.is_ingots_own)
}

pub(crate) fn go(arguments: &[OsString]) -> Result<Command> {
    let missing = || Failure::setup("this needs Go itself: install it from go.dev/dl, and put `go` on PATH");
    let go = find_program("go").ok_or_else(missing)?;
    if go.canonicalize().ok() == std::env::current_exe().ok() {
        return Err(Failure::setup(format!("{} is ingot, which needs Go's own `go` first on PATH", go.display())));
    }
    let mut command = Command::new(go);
    command.args(arguments);
    Ok(command)
}

/// Has `go` take this process's place. It returns only if that fails.
pub(crate) fn become_go(arguments: &[OsString]) -> Failure {
    ingot_db::internal::finish_sharing();
    match go(arguments) {
        Ok(mut command) => {
            let error = command.exec();
            Failure::io("run", command.get_program().as_ref(), &error)
        }
        Err(failure) => failure,
    }
}

pub(crate) fn announce(console: &mut Console, what: &str, lack: &str) {
    console.say(format_args!("note: ingot hands {what} to go, because {}", lack.replace('\n', " ")));
}

/// Gives the failure back unless `go` can do what ingot could not.
pub(crate) fn instead(failure: Failure, line: &Line, console: &mut Console) -> Failure {
    let Some(lack) = Failure::lacked_in(&failure.message).filter(|_| is_allowed(line) == Ok(true)) else {
        return failure;
    };
    announce(console, "this build", lack);
    become_go(&line.for_go_with(&line.names, None))
}
