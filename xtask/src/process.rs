//! Running other programs.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};

/// The root of the checkout.
pub(crate) fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().expect("xtask is a folder of the workspace")
}

pub(crate) fn cargo() -> Command {
    let mut command = Command::new(std::env::var_os("CARGO").unwrap_or_else(|| "cargo".into()));
    command.current_dir(root());
    // Build scripts that watch these would run again, since `cargo run` set them for xtask alone.
    for (name, _) in std::env::vars_os() {
        if name.to_str().is_some_and(|name| name.starts_with("CARGO_PKG_") || name.starts_with("CARGO_MANIFEST_")) {
            command.env_remove(name);
        }
    }
    command
}

/// Runs `command` with our own output. An error unless it succeeds.
pub(crate) fn run(command: &mut Command) -> Result<()> {
    let status = command.status().with_context(|| format!("cannot run {}", name(command)))?;
    ensure!(status.success(), "{} failed: {status}", name(command));
    Ok(())
}

/// What `command` prints. An error unless it succeeds.
pub(crate) fn text(command: &mut Command) -> Result<String> {
    let output = command.output().with_context(|| format!("cannot run {}", name(command)))?;
    ensure!(output.status.success(), "{} failed: {}", name(command), String::from_utf8_lossy(&output.stderr));
    Ok(String::from_utf8_lossy(&output.stdout).trim_end().to_owned())
}

fn name(command: &Command) -> String {
    let words: Vec<_> = [command.get_program()].into_iter().chain(command.get_args().take(2)).collect();
    format!("`{}`", words.join(" ".as_ref()).display())
}

#[derive(PartialEq)]
pub(crate) enum Profile {
    Dev,
    Release,
}

/// The `ingot` to run: the one that `INGOT` names, or else this checkout's, brought up to date.
pub(crate) fn build_ingot(profile: Profile) -> Result<PathBuf> {
    if let Some(path) = std::env::var_os("INGOT") {
        return Ok(std::path::absolute(path)?);
    }
    let mut command = cargo();
    command.args(["build", "--bin", "ingot", "--message-format=json-render-diagnostics"]).stderr(Stdio::inherit());
    let messages = text(command.args(["--profile", if profile == Profile::Release { "release" } else { "test" }]))?;
    let executable =
        |line: &str| Some(serde_json::from_str::<serde_json::Value>(line).ok()?["executable"].as_str()?.into());
    messages.lines().rev().find_map(executable).context("cargo built no executable")
}
