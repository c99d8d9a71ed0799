//! Go's compiler as ingot builds it, beside the one that Go ships, which gc has built with the same profile.

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Result, ensure};

use super::usage::measure;
use crate::install::Tools;
use crate::process::text;

/// Each one's time is the best of these, taken in turn.
const RUNS: usize = 7;
const PACKAGE: &str = "go/types";

pub(super) fn run(tools: &Tools, ingot: &Path) -> Result<()> {
    let (scratch, sources) = (tempfile::tempdir()?, tools.goroot()?.join("src"));
    let go = |arguments: &[&str]| text(tools.command("go").args(arguments));
    let mut compilers = vec![PathBuf::from(go(&["tool", "-n", "compile"])?.trim())];
    for pgo in ["off", "auto"] {
        let path = scratch.path().join(pgo);
        let mut build = tools.command(ingot);
        text(build.args(["build", "-pgo", pgo, "-o"]).arg(&path).current_dir(sources.join("cmd/compile")))?;
        compilers.push(path);
    }

    let imports = scratch.path().join("importcfg");
    let line = "{{if .Export}}packagefile {{.ImportPath}}={{.Export}}{{end}}";
    std::fs::write(&imports, go(&["list", "-export", "-deps", "-f", line, PACKAGE])?)?;
    let files = go(&["list", "-f", "{{join .GoFiles \" \"}}", PACKAGE])?;
    let compile = |compiler: &Path, flags: &[&str]| {
        let mut command = tools.command(compiler);
        command.args(flags).args(["-std", "-p", PACKAGE, "-importcfg"]).arg(&imports);
        command.arg("-o").arg(scratch.path().join("out.a")).args(files.split_whitespace());
        command.current_dir(sources.join(PACKAGE));
        command
    };
    let listings = compilers.iter().map(|it| text(&mut compile(it, &["-S"]))).collect::<Result<Vec<_>>>()?;
    ensure!(listings.iter().all(|it| !it.is_empty() && *it == listings[0]), "the compilers print different assembly");

    let mut best = [Duration::MAX; 3];
    for _ in 0..RUNS {
        for (compiler, best) in compilers.iter().zip(&mut best) {
            *best = measure(&mut compile(compiler, &[]))?.cpu.min(*best);
        }
    }
    let [plain, guided] = [best[1], best[2]].map(|ours| ours.div_duration_f64(best[0]));
    println!("| Go's own | ingot's, over that | With the profile |\n|--:|--:|--:|");
    println!("| {:.2?} | {plain:.2} | {guided:.2} |", best[0]);
    Ok(())
}
