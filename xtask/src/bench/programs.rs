//! Real programs, from Debian's sources: a build from empty caches, and a rebuild after an edit.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};

use super::median;
use super::server::Server;
use super::usage::measure;
use crate::install::{Tools, debian_gopath};
use crate::process::text;

const EDITS: usize = 9;
/// ingot writes no DWARF, so neither does the baseline.
const WITHOUT_DWARF: [&str; 2] = ["-gcflags=all=-dwarf=false", "-ldflags=-w"];

struct Program {
    name: &'static str,
    packages: &'static [&'static str],
    module: &'static str,
    main: &'static str,
    /// The file to edit, and the start of the function that gets a new statement.
    edited: (&'static str, &'static str),
}

const PROGRAMS: [Program; 2] = [
    Program {
        name: "esbuild",
        packages: &["golang-github-evanw-esbuild-dev", "golang-golang-x-sys-dev"],
        module: "github.com/evanw/esbuild",
        main: "./cmd/esbuild",
        edited: ("internal/js_parser/js_parser.go", "func (p *parser) parseStmtsUpTo("),
    },
    Program {
        name: "rclone",
        packages: &[
            "golang-github-rclone-rclone-dev",
            "golang-github-aalpar-deheap-dev",
            "golang-github-coreos-go-semver-dev",
            "golang-github-hanwen-go-fuse-dev",
            "golang-github-youmark-pkcs8-dev",
        ],
        module: "github.com/rclone/rclone",
        main: ".",
        edited: ("fs/fspath/path.go", "func Parse("),
    },
];

/// Puts a file's text back.
struct Original(PathBuf, String);

impl Drop for Original {
    fn drop(&mut self) {
        _ = fs::write(&self.0, &self.1);
    }
}

pub(super) fn run(tools: &Tools, ingot: &Path) -> Result<()> {
    println!(
        "| Program | Size | From empty caches | Ratio | No change | An edit | Ratio | Writing its size | Server |\n\
         |---|--:|--:|--:|--:|--:|--:|--:|--:|"
    );
    PROGRAMS.iter().try_for_each(|program| row(tools, ingot, program))
}

fn row(tools: &Tools, ingot: &Path, program: &Program) -> Result<()> {
    let (gopath, scratch) = (debian_gopath(program.name, program.packages)?, tempfile::tempdir()?);
    let (module, go) = (gopath.join("src").join(program.module), Path::new("go"));
    let [ours, theirs] = ["ours", "theirs"].map(|name| scratch.path().join(name));
    let command = |program: &Path| {
        let mut command = tools.command(program);
        command.env("GOCACHE", scratch.path().join("go")).env("INGOT_CACHE", scratch.path().join("ingot"));
        command.env("GOPATH", &gopath).env("GO111MODULE", "off").current_dir(&module);
        command
    };
    let build = || measure(command(ingot).args(["build", "-o"]).arg(&ours).arg(program.main));
    let build_with_go =
        || measure(command(go).arg("build").args(WITHOUT_DWARF).arg("-o").arg(&theirs).arg(program.main));

    text(command(go).args(["build", "runtime"]))?;
    text(command(go).arg("build").args(WITHOUT_DWARF).arg("runtime"))?;
    let cold = (build()?.cpu, build_with_go()?.cpu);

    let mut server = Server::start(&|| command(ingot))?;
    let unchanged = median((0..EDITS).map(|_| Ok(build()?.elapsed)).collect::<Result<_>>()?);
    let path = module.join(program.edited.0);
    let original = Original(path.clone(), fs::read_to_string(&path)?);
    let start = original.1.find(program.edited.1).context("the function to edit is gone")?;
    let body = start + original.1[start..].find("{\n").context("the function has no body")? + 2;
    let (mut with_ingot, mut with_go, mut writes) = (Vec::new(), Vec::new(), Vec::new());
    for edit in 1..=EDITS {
        let (mut source, marker) = (original.1.clone(), format!("edit {edit} of the benchmark"));
        source.insert_str(body, &format!("\tprintln({marker:?})\n").repeat(edit));
        fs::write(&path, source)?;
        with_ingot.push(build()?.elapsed);
        with_go.push(build_with_go()?.elapsed);
        let executable = fs::read(&ours)?;
        ensure!(executable.windows(marker.len()).any(|it| it == marker.as_bytes()), "the executable is stale");
        writes.push(time_to_write(&scratch.path().join("copy"), &executable)?);
    }
    let version = |path: &Path| text(command(path).arg("--version"));
    ensure!(version(&ours)? == version(&theirs)?, "the two executables print different things");

    let (edit, size) = (median(with_ingot), fs::metadata(&ours)?.len() / 1_000_000);
    println!(
        "| {} | {size} MB | {:.1?} | {:.1}x | {unchanged:.0?} | {edit:.0?} | {:.0}x | {:.0?} | {} |",
        program.name,
        cold.0,
        cold.1.div_duration_f64(cold.0),
        median(with_go).div_duration_f64(edit),
        median(writes),
        server.memory()?
    );
    Ok(())
}

fn time_to_write(path: &Path, bytes: &[u8]) -> Result<Duration> {
    let started = Instant::now();
    fs::write(path, bytes)?;
    let elapsed = started.elapsed();
    fs::remove_file(path)?;
    Ok(elapsed)
}
