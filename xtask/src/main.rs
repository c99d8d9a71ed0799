//! The project's tasks: `cargo xtask --help`.

mod bench;
mod conformance;
mod dist;
mod editors;
mod install;
mod macos;
mod process;
mod random;

use std::ffi::OsString;
use std::process::{Command, ExitCode};

use anyhow::{Result, ensure};
use clap::Parser;

use editors::Editor;
use install::Tools;
use process::{Profile, build_ingot, cargo, root, run, text};

#[derive(Parser)]
#[command(bin_name = "cargo xtask")]
enum Task {
    /// Run `ingot codegen-test`, by default on tests/codegen
    CodegenTest {
        #[arg(allow_hyphen_values = true, trailing_var_arg = true)]
        arguments: Vec<OsString>,
    },
    /// Find or install each supported Go, qemu, llvm-mc and z3, then run all tests
    Test {
        /// Passed to `cargo test`. With any, the editors and the release archive are not tested
        #[arg(allow_hyphen_values = true, trailing_var_arg = true)]
        arguments: Vec<OsString>,
    },
    /// Test the plugin in Neovim and the extension in VS Code, installing them if need be
    Editors {
        #[arg(default_values = ["nvim", "vscode"])]
        editors: Vec<Editor>,
    },
    /// Package the VS Code extension as editors/vscode/ingot.vsix
    Vsix,
    /// Make the release archive in target/dist
    Dist,
    /// Check formatting, lints and types, of Rust, Go, TypeScript and Lua, and the types of a build for macOS
    Lint,
    /// Time edits and rebuilds beside Go's own toolchain
    Bench(bench::Options),
    /// Run Go's own suites against the list of known failures
    Conformance(conformance::Options),
    /// Run every rewrite rule against the operations' definitions, and list the rules that no test fires
    Rules {
        /// `generic` or an architecture; by default, all of them
        sets: Vec<String>,
    },
    /// Compare ingot with gc on random programs
    Random(random::Options),
}

fn main() -> ExitCode {
    let outcome = match Task::parse() {
        Task::CodegenTest { arguments } => return codegen_test(arguments).unwrap_or_else(|error| fail(&error)),
        Task::Test { arguments } => test(&arguments),
        Task::Editors { editors } => editors::test(&editors),
        Task::Vsix => editors::package().map(drop),
        Task::Dist => dist::make(),
        Task::Lint => lint(),
        Task::Bench(options) => bench::run(&options),
        Task::Conformance(options) => conformance::run(&options),
        Task::Rules { sets } => rules(sets),
        Task::Random(options) => random::run(&options),
    };
    outcome.map_or_else(|error| fail(&error), |()| ExitCode::SUCCESS)
}

fn fail(error: &anyhow::Error) -> ExitCode {
    eprintln!("error: {error:#}");
    ExitCode::FAILURE
}

fn codegen_test(mut arguments: Vec<OsString>) -> Result<ExitCode> {
    let mut is_value = false;
    let names_package = arguments.iter().map(|word| word.to_string_lossy()).any(|word| {
        let takes_value =
            word.starts_with('-') && ["target", "tags", "compiler"].contains(&word.trim_start_matches('-'));
        !std::mem::replace(&mut is_value, takes_value) && !word.starts_with('-')
    });
    if !names_package {
        arguments.push(root().join("tests/codegen").into());
    }
    let status = Command::new(build_ingot(Profile::Dev)?).arg("codegen-test").args(arguments).status()?;
    Ok(status.code().map_or(ExitCode::FAILURE, |code| ExitCode::from(code as u8)))
}

fn test(arguments: &[OsString]) -> Result<()> {
    let tools = Tools::all()?;
    let mut command = cargo();
    for release in install::go_releases() {
        command.env(format!("GOROOT_{}", release.replace('.', "_")), Tools::with_go(release)?.goroot()?);
    }
    run(tools.apply(&mut command).args(["test", "--locked", "--workspace", "--no-fail-fast"]).args(arguments))?;
    if arguments.is_empty() {
        editors::test(&[Editor::Nvim, Editor::Vscode])?;
        dist::test()?;
    }
    Ok(())
}

/// Runs the two tests that enforce this, and lets them print.
fn rules(mut sets: Vec<String>) -> Result<()> {
    let (tools, everything) = (Tools::all()?, sets.is_empty());
    let generic = sets.extract_if(.., |set| set == "generic").count() > 0 || everything;
    let tests = [("ingot-opt", generic), ("ingot-targets-testing", everything || !sets.is_empty())];
    let packages = tests.into_iter().filter(|test| test.1).flat_map(|(package, _)| ["-p", package]);
    let mut command = cargo();
    tools
        .apply(&mut command)
        .env("INGOT_ARCHES", sets.join(","))
        .args(["test", "--quiet", "--no-fail-fast"])
        .args(packages);
    run(command.args(["--test", "it", "every_rule", "--", "--nocapture"]))
}

fn lint() -> Result<()> {
    run(cargo().args(["fmt", "--all", "--check"]))?;
    run(cargo().args(["clippy", "--locked", "--workspace", "--all-targets", "--", "-D", "warnings"]))?;
    // Only the newest gofmt can read all that the tests use.
    let tools = Tools::with_go(install::go_releases().last().expect("there are releases"))?;
    let folders = ["examples", "tests", "db/toolchain/library"];
    let unformatted =
        text(tools.command(tools.goroot()?.join("bin/gofmt")).arg("-l").args(folders).current_dir(root()))?;
    ensure!(unformatted.is_empty(), "gofmt would change:\n{unformatted}");
    // Test programs do on purpose what vet warns of, and the library cannot be loaded beside the real one.
    run(tools.command("go").args(["vet", "./..."]).current_dir(root().join("examples")))?;
    editors::lint()?;
    macos::check()
}
