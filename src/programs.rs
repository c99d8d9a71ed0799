//! `ingot build`, `install` and `run`.

use std::path::{Path, PathBuf};

use ingot_db::internal::BuildMode;
use ingot_db::{Blame, Failure, Result, Unit};

use crate::building::{Builder, Linked};
use crate::cli;
use crate::compiler::Compiler;
use crate::console::Console;
use crate::jobs::Found;
use crate::launcher::{self, Launcher};
use crate::watch::Watcher;

pub(crate) fn build(compiler: &mut Compiler, arguments: &cli::Build, console: &mut Console) -> Result<()> {
    compiler.verbose = arguments.verbose;
    let (builder, found) = find_buildable(compiler, &arguments.building, &arguments.packages, console)?;
    let (output, is_alone) = (arguments.output.as_deref(), found.len() == 1);
    let is_one_file =
        output.is_some_and(|path| !is_folder(path) && path.metadata().map_or(true, |file| file.is_file()));
    if is_one_file && !is_alone {
        return Err(Failure::setup("with several packages, -o must name a folder"));
    }
    if output.is_some_and(is_folder) && !found.iter().any(|it| it.is_program) {
        return Err(Failure::setup("-o names a folder for programs, but none of the packages is `main`"));
    }
    // As with `go build`, several packages are only compiled unless -o says where programs go.
    let is_linked = |it: &Found| is_one_file || it.is_program && (output.is_some() || is_alone);
    let is_named_archive = builder.recipe.mode == BuildMode::Archive && output.is_none_or(is_folder);
    let place =
        |it: &Found| destination(output, &it.unit).with_added_extension(if is_named_archive { "a" } else { "" });
    produce(builder, &found, |it| is_linked(it).then(|| place(it)), console)
}

pub(crate) fn install(compiler: &mut Compiler, arguments: &cli::Install, console: &mut Console) -> Result<()> {
    compiler.verbose = arguments.verbose;
    let (builder, found) = find_buildable(compiler, &arguments.building, &arguments.packages, console)?;
    if builder.recipe.mode.is_library() {
        return Err(Failure::lacking("ingot installs no libraries", "use `ingot build -o`"));
    }
    let folder = if found.iter().any(|it| it.is_program) { bin_folder(builder.compiler)? } else { PathBuf::new() };
    produce(builder, &found, |it| it.is_program.then(|| folder.join(it.unit.executable_name())), console)
}

/// Where `go install` puts programs.
fn bin_folder(Compiler { db, setup, .. }: &Compiler) -> Result<PathBuf> {
    let (settings, target) = (&db.toolchain()?.settings, setup.target);
    let is_foreign = target.arch() != settings.get("GOHOSTARCH") || target.os() != settings.get("GOHOSTOS");
    let (chosen, first) = (Path::new(settings.get("GOBIN")), std::env::split_paths(settings.get("GOPATH")).next());
    match (chosen.as_os_str().is_empty(), first.filter(|path| path.is_absolute())) {
        (false, _) if is_foreign => Err(Failure::code("GOBIN cannot take programs for another machine: unset it")),
        (false, _) if chosen.is_absolute() => Ok(chosen.into()),
        (false, _) => Err(Failure::code("GOBIN must be an absolute path")),
        (true, Some(path)) if is_foreign => Ok(path.join(format!("bin/{}_{}", target.os(), target.arch()))),
        (true, Some(path)) => Ok(path.join("bin")),
        (true, None) => Err(Failure::setup("there is no place to install to: set GOBIN or GOPATH")),
    }
}

fn find_buildable<'a>(
    compiler: &'a mut Compiler,
    building: &'a cli::Building,
    packages: &cli::Packages,
    console: &mut Console,
) -> Result<(Builder<'a>, Vec<Found>)> {
    let (builder, mut found) = Builder::find(compiler, building, packages, console)?;
    let is_wild = |name: &String| name.contains("...") || ["all", "cmd", "std", "work"].contains(&name.as_str());
    if packages.names.iter().any(is_wild) {
        found.retain(|it| !it.has_only_tests);
    } else if let Some(folder) = found.iter().find(|it| it.has_only_tests).map(|it| it.listed.dir.display()) {
        return Err(Failure::code(format!("there are only tests to build in {folder}: use `ingot test`")));
    }
    for it in &mut found {
        it.unit = it.unit.without_tests();
    }
    Ok((builder, found))
}

/// Links those that have a destination, and only compiles the others.
fn produce(
    mut builder: Builder,
    found: &[Found],
    destination: impl Fn(&Found) -> Option<PathBuf>,
    console: &mut Console,
) -> Result<()> {
    builder.cover_programs(found, console)?;
    builder.compile(&found.iter().filter(|it| destination(it).is_none()).collect::<Vec<_>>(), console)?;
    for (found, destination) in found.iter().filter_map(|it| Some((it, destination(it)?))) {
        let executable = builder.link(found, true, console)?.map(|it| it.executable);
        builder.takes_step(format_args!("# move it to {}", destination.display()), console);
        executable.iter().try_for_each(|executable| executable.install(&destination))?;
    }
    builder.show_code(found, console)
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
    let (mut builder, mut found) = Builder::find(compiler, &arguments.building, &arguments.packages, console)?;
    builder.keeps_executables = false;
    if found.len() > 1 {
        found.retain(|it| it.is_program);
    }
    let [program] = &found[..] else { return Err(Failure::setup("`ingot run` needs exactly one program")) };
    let launcher = Launcher::new(&builder.compiler.db, &arguments.exec, program.unit.target())?;
    builder.cover_programs(&found, console)?;
    let Some(Linked { executable, .. }) = builder.link(program, false, console)? else { return Ok(()) };
    builder.show_code(&found, console)?;
    let mut command = launcher.command(executable.path());
    builder.takes_step(spelled(command.args(&arguments.arguments)), console);
    console.flush();
    let (mut child, _attendance) = launcher::start(&mut command)?;
    watcher.iter_mut().for_each(|watcher| watcher.outlast(&mut child, builder.compiler, console));
    let status = child.wait().map_err(|error| Failure::io("wait for", executable.path(), &error))?;
    if !status.success() && !watcher.is_some_and(|watcher| watcher.has_changed()) {
        console.say(launcher::describe(status));
        console.blame(Blame::Code);
    }
    Ok(())
}

/// For `-x`.
pub(crate) fn spelled(command: &std::process::Command) -> String {
    let words: Vec<_> = [command.get_program()].into_iter().chain(command.get_args()).collect();
    words.join(" ".as_ref()).to_string_lossy().into_owned()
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
