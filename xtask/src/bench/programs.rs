//! Times real programs: a build from empty caches, and a rebuild after an edit.

use std::fs;
use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};

use super::median;
use super::real::{Checkout, Program, WITHOUT_DWARF};
use super::server::Server;
use super::usage::measure;
use crate::install::Tools;
use crate::process::text;

const EDITS: usize = 9;
/// `go` builds only the last few, since each takes it up to a minute.
const EDITS_FOR_GO: usize = 3;

pub(super) fn run(tools: &Tools, ingot: &Path, programs: &[Program]) -> Result<()> {
    println!(
        "| Program | Size | From empty caches | Ratio | No change | An edit | Ratio | Writing its size | Server |\n\
         |---|--:|--:|--:|--:|--:|--:|--:|--:|"
    );
    programs.iter().try_for_each(|program| row(tools, ingot, program))
}

fn row(tools: &Tools, ingot: &Path, program: &Program) -> Result<()> {
    let (checkout, go) = (Checkout::new(tools, program)?, Path::new("go"));
    let [ours, theirs, copy] = ["ours", "theirs", "copy"].map(|name| checkout.scratch.path().join(name));
    let main = checkout.main(program)?;
    let command = |program: &Path| checkout.command(program);
    let build = || measure(command(ingot).arg("build").args(WITHOUT_DWARF).arg("-o").arg(&ours).arg(&main));
    let build_with_go = || measure(command(go).arg("build").args(WITHOUT_DWARF).arg("-o").arg(&theirs).arg(&main));

    let cold = (build()?.cpu, build_with_go()?.cpu);

    let mut server = Server::start(&|| command(ingot))?;
    let unchanged = median((0..EDITS).map(|_| Ok(build()?.elapsed)).collect::<Result<_>>()?);
    let editor = checkout.editor(program.edited)?;
    let (mut with_ingot, mut with_go, mut writes) = (Vec::new(), Vec::new(), Vec::new());
    for edit in 1..=EDITS {
        let marker = format!("edit {edit} of the benchmark");
        editor.insert(&format!("\tprintln({marker:?})\n").repeat(edit))?;
        with_ingot.push(build()?.elapsed);
        if edit > EDITS - EDITS_FOR_GO {
            with_go.push(build_with_go()?.elapsed);
        }
        let executable = fs::read(&ours)?;
        ensure!(executable.windows(marker.len()).any(|it| it == marker.as_bytes()), "the executable is stale");
        writes.push(time_to_write(&copy, &executable)?);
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
