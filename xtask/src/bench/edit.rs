//! Times the way from an edit to that function's new assembly, beside `go build -gcflags=-S`.

use std::fs;
use std::path::Path;
use std::time::{Duration, Instant, SystemTime};

use anyhow::{Result, ensure};
use serde_json::json;
use xtask::Client;

use crate::install::Tools;
use crate::process::text;

const EDITS: usize = 40;
/// Longer functions are never inlined, so an edit to one recompiles only that one.
const LONG: usize = 40;

pub(super) fn run(tools: &Tools, ingot: &Path, files: &[String], targets: &[String]) -> Result<()> {
    println!("| File | Lines | Target | First listing | Edit, median | Edit, worst | gc | Ratio |");
    println!("|---|--:|---|--:|--:|--:|--:|--:|");
    for file in files {
        let path = tools.goroot()?.join("src").join(file);
        let source = fs::read_to_string(&path)?;
        for target in targets {
            let started = Instant::now();
            let (mut client, _) = Client::start(tools.command(ingot), json!({}))?;
            client.open(&path, &source)?;
            client.assembly(&path, target, None)?;
            let first = started.elapsed();
            let edits = time_edits(&mut client, &path, &source, target)?;
            let (median, gc) = (edits[EDITS / 2], time_gc(tools, &path, &source, target)?);
            println!(
                "| {} | {} | {target} | {first:.0?} | {median:.1?} | {:.1?} | {gc:.2?} | {:.0}x |",
                file.rsplit('/').next().unwrap_or(file),
                source.lines().count(),
                edits[EDITS - 1],
                gc.div_duration_f64(median)
            );
        }
    }
    Ok(())
}

/// The numbers of their first lines, from 0.
pub(super) fn long_functions(lines: &[&str]) -> Vec<usize> {
    let is_long = |&at: &usize| {
        let length = lines[at..].iter().take_while(|line| **line != "}").count();
        lines[at].starts_with("func ") && lines[at].ends_with('{') && length > LONG
    };
    (0..lines.len()).filter(is_long).collect()
}

/// Adds a statement to each long function in turn. The times come sorted.
fn time_edits(client: &mut Client, path: &Path, source: &str, target: &str) -> Result<Vec<Duration>> {
    let mut headers = long_functions(&source.lines().collect::<Vec<_>>());
    ensure!(!headers.is_empty(), "{} has no function of more than {LONG} lines", path.display());
    let mut times = Vec::new();
    for edit in 0..EDITS {
        let chosen = edit % headers.len();
        let (line, marker) = (headers[chosen] + 1, 20_011 + edit);
        headers[chosen + 1..].iter_mut().for_each(|header| *header += 1);
        let started = Instant::now();
        client.edit(path, [(line, 0); 2], &format!("\tprintln({marker})\n"))?;
        let functions = client.assembly(path, target, Some(line))?;
        times.push(started.elapsed());
        ensure!(functions.to_string().contains(&format!("${marker}")), "line {} does not show the edit", line + 1);
    }
    times.sort_unstable();
    Ok(times)
}

/// The median of three builds, after one that fills Go's cache with the package's imports.
fn time_gc(tools: &Tools, path: &Path, source: &str, target: &str) -> Result<Duration> {
    let scratch = tempfile::tempdir()?;
    let (edited, overlay) = (scratch.path().join("edited.go"), scratch.path().join("overlay.json"));
    fs::write(&overlay, json!({"Replace": {path.to_string_lossy(): edited}}).to_string())?;
    let mut times = Vec::new();
    for _ in 0..4 {
        fs::write(&edited, format!("{source}\n// {:?}\n", SystemTime::now()))?;
        let mut go = tools.command("go");
        go.args(["build", "-gcflags=-S", "-overlay"]).arg(&overlay).arg("-o").arg(scratch.path().join("out"));
        let started = Instant::now();
        text(go.env("GOARCH", target.split('/').next().unwrap_or(target)).current_dir(path.with_file_name("")))?;
        times.push(started.elapsed());
    }
    Ok(super::median(times.split_off(1)))
}
