//! Times what a person waits for in the editor, in a 12,000-line file: a hover while typing, and a rule's effect.
//!
//! The client also asks for what an editor would after each key, so the answers compete as they do in use.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};
use xtask::{Client, position, uri};

use crate::install::Tools;
use crate::process::text;

const FILE: &str = "src/net/http/h2_bundle.go";
/// Each is typed into a function of its own, key by key, between what the editor has put there already.
/// About half of the states on the way compile.
const STATEMENTS: [[&str; 3]; 3] = [
    ["println(", "123456789 + 987654321*12", ")"],
    ["", "for i := range 9 { println(i << 3) }", ""],
    ["println(\"", "every key here leaves it valid", "\")"],
];
const FUNCTIONS: usize = 12;
/// Milliseconds between keys, in turn. Diagnostics start in the longer gaps, and the next key cuts them short.
const GAPS: [u64; 5] = [15, 45, 30, 60, 120];
const HOVER_BAR: Duration = Duration::from_millis(25);

const RULE_EDITS: usize = 40;
const RULE_BAR: Duration = Duration::from_millis(100);

struct Session {
    client: Client,
    path: PathBuf,
    /// The first lines, from 0, of the bodies of some long functions, from the last to the first.
    bodies: Vec<usize>,
}

impl Session {
    /// The whole file has been compiled once, as after scrolling through it.
    fn start(tools: &Tools, ingot: &Path, settings: Value) -> Result<Self> {
        let path = tools.goroot()?.join(FILE);
        let source = fs::read_to_string(&path)?;
        let lines: Vec<&str> = source.lines().collect();
        let headers = super::edit::long_functions(&lines);
        let bodies = headers.iter().rev().step_by((headers.len() / FUNCTIONS).max(1)).map(|at| at + 1).collect();
        let start = json!({"capabilities": {}, "initializationOptions": settings});
        let (mut client, _) = Client::start_with(tools.command(ingot), start)?;
        client.open(&path, &source)?;
        client.assembly(&path, "amd64", None)?;
        client.diagnostics()?;
        Ok(Self { client, path, bodies })
    }

    fn at(&self, line: usize) -> Value {
        json!({"textDocument": {"uri": uri(&self.path)}, "position": position((line, 1))})
    }

    /// Asks for a screen of hints and for the lenses, without waiting.
    fn ask_for_decorations(&mut self, line: usize) -> Result<[i64; 2]> {
        let range = json!({"start": position((line.saturating_sub(40), 0)), "end": position((line + 40, 0))});
        let params = json!({"textDocument": {"uri": uri(&self.path)}, "range": range});
        Ok([
            self.client.ask("textDocument/inlayHint", params.clone())?,
            self.client.ask("textDocument/codeLens", params)?,
        ])
    }

    /// A line of the function at `line` that has instructions.
    fn line_with_code(&mut self, line: usize) -> Result<usize> {
        let functions = self.client.assembly(&self.path, "amd64", Some(line))?;
        let lines = functions[0]["instructions"].as_array().into_iter().flatten().filter_map(|it| it["line"].as_u64());
        Ok(lines.max().context("a long function has no code")? as usize - 1)
    }
}

pub(super) fn hover(tools: &Tools, ingot: &Path) -> Result<()> {
    let mut session = Session::start(tools, ingot, json!({"targets": ["amd64"]}))?;
    let folder = tempfile::tempdir()?;
    let mut profiler = tools.command(ingot);
    profiler.args(["test", "-run=^$", "-bench=ClientServerParallel/^4$/h2", "-benchtime=3s", "-cpuprofile=cpu.pprof"]);
    text(profiler.arg("net/http").current_dir(&folder))?;
    let load = json!({"command": "ingot.loadProfile", "arguments": [folder.path().join("cpu.pprof")]});
    session.client.request("workspace/executeCommand", load)?;
    let (path, mut times) = (session.path.clone(), Vec::new());
    for (body, [before, typed, after]) in session.bodies.clone().into_iter().zip(STATEMENTS.iter().cycle()) {
        session.client.edit(&path, [(body, 0); 2], &format!("{before}{after}\n"))?;
        session.client.request("ingot/pane", session.at(body))?;
        let hovered = session.line_with_code(body)?;
        for (column, key) in typed.char_indices() {
            let started = Instant::now();
            session.client.edit(&path, [(body, before.len() + column); 2], key.encode_utf8(&mut [0; 4]))?;
            let pane = session.client.ask("ingot/pane", session.at(body))?;
            let others = session.ask_for_decorations(body)?;
            let hover = session.client.request("textDocument/hover", session.at(hovered))?;
            times.push(started.elapsed());
            ensure!(hover.to_string().contains("```asm"), "a hover has no instructions: {hover}");
            std::thread::sleep(Duration::from_millis(GAPS[times.len() % GAPS.len()]).saturating_sub(started.elapsed()));
            session.client.ignore(others.into_iter().chain([pane]));
        }
    }
    report("Key to hover, in the function being typed in, with a profile", HOVER_BAR, vec![("h2_bundle.go", times)]);
    Ok(())
}

/// The rule's pattern is a constant, which nearly every function has, so none of what is on screen is spared.
pub(super) fn rules(tools: &Tools, ingot: &Path) -> Result<()> {
    let folder = tempfile::tempdir()?;
    let mut rows = Vec::new();
    for name in ["generic-bench.rules", "amd64-bench.rules"] {
        let mut session = Session::start(tools, ingot, json!({"targets": ["amd64"], "rules": folder.path()}))?;
        let (rules, path, line) = (folder.path().join(name), session.path.clone(), session.bodies[0]);
        session.client.edit(&path, [(line, 0); 2], "\tprintln(20011)\n")?;
        session.client.open(&rules, "")?;
        session.client.request("ingot/pane", session.at(line))?;
        let mut times = Vec::new();
        for number in 30_000..30_000 + RULE_EDITS {
            let started = Instant::now();
            session.client.edit(&rules, [(0, 0), (1, 0)], &format!("(Const <I64> [20011]) => (Const [{number}])\n"))?;
            let others = session.ask_for_decorations(line)?;
            let pane = session.client.request("ingot/pane", session.at(line))?;
            times.push(started.elapsed());
            ensure!(pane.to_string().contains(&format!("${number}")), "the pane does not show the rule's effect");
            std::thread::sleep(Duration::from_millis(GAPS[number % GAPS.len()]));
            session.client.ignore(others);
        }
        rows.push((name, times));
    }
    report("Rule edit to the pane's new assembly", RULE_BAR, rows);
    Ok(())
}

fn report(title: &str, bar: Duration, rows: Vec<(&str, Vec<Duration>)>) {
    println!("| {title} | Times | Median | 95th percentile | Worst | Under {bar:?} at the 95th |");
    println!("|---|--:|--:|--:|--:|---|");
    for (name, mut times) in rows {
        times.sort_unstable();
        let [median, high, worst] = [50, 95, 100].map(|percent| times[(times.len() * percent).div_ceil(100) - 1]);
        let verdict = if high < bar { "yes" } else { "NO" };
        println!("| {name} | {} | {median:.1?} | {high:.1?} | {worst:.1?} | {verdict} |", times.len());
    }
}
