//! Times `ingot test ./...` beside `go test ./...` on esbuild.

use std::path::Path;
use std::process::Stdio;
use std::time::Duration;

use anyhow::Result;

use super::median;
use super::real::{Checkout, Function, PROGRAMS, WITHOUT_DWARF};
use super::server::Server;
use super::usage::measure;
use crate::install::Tools;

const ROUNDS: usize = 3;
const CHANGES: [(&str, Option<Function>); 3] = [
    ("None", None),
    ("A test", Some(("internal/css_lexer/css_lexer_test.go", "func TestTokens("))),
    ("A function that most tests run", Some(("internal/logger/logger.go", "func NewDeferLog("))),
];

pub(super) fn run(tools: &Tools, ingot: &Path) -> Result<()> {
    let checkout = Checkout::new(tools, &PROGRAMS[0])?;
    let time = |program: &Path, flags: &[&str], setting: (&str, &std::ffi::OsStr)| -> Result<Duration> {
        let mut command = checkout.command(program);
        command.args(["test", "-vet=off"]).args(flags).arg("./...").env(setting.0, setting.1).stdout(Stdio::null());
        Ok(measure(&mut command)?.elapsed)
    };
    // Its own cache keeps the server from finding the results of the run without it.
    let other_cache = checkout.scratch.path().join("served");
    let (served, alone) = (("INGOT_CACHE", other_cache.as_os_str()), ("INGOT_SERVER", "off".as_ref()));
    let _server = Server::start(&|| {
        let mut command = checkout.command(ingot);
        command.env(served.0, served.1);
        command
    })?;
    let all = || {
        Ok::<_, anyhow::Error>([
            time("go".as_ref(), &WITHOUT_DWARF, alone)?,
            time(ingot, &[], alone)?,
            time(ingot, &[], served)?,
        ])
    };
    let row = |change: &str, [go, alone, served]: [Duration; 3]| {
        let [first, second] = [alone, served].map(|ours| go.div_duration_f64(ours));
        println!("| {change} | {go:.2?} | {alone:.2?} | {first:.1}x | {served:.2?} | {second:.1}x |");
    };
    println!("| Change | go test | No server | Ratio | Server | Ratio |\n|---|--:|--:|--:|--:|--:|");
    row("Empty caches", all()?);
    for (change, function) in CHANGES {
        let (editor, mut times) = (function.map(|it| checkout.editor(it)).transpose()?, Vec::new());
        for round in 0..ROUNDS {
            editor.iter().try_for_each(|it| it.insert(&"\tprint(\"\")\n".repeat(round + 1)))?;
            times.push(all()?);
        }
        row(change, [0, 1, 2].map(|side| median(times.iter().map(|times| times[side]).collect())));
        drop(editor);
        all()?;
    }
    Ok(())
}
