//! Times rebuilds of a generated module beside `go build`.

use std::fs;
use std::io::{BufRead, BufReader};
use std::path::Path;
use std::process::{Child, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use tempfile::TempDir;

use super::median;
use crate::install::Tools;
use crate::process::text;

const FUNCTIONS: usize = 60;
const ROUNDS: usize = 5;

/// Packages that all import `base`, and a program that uses every one of them and `fmt`.
struct Module<'a> {
    tools: &'a Tools,
    ingot: &'a Path,
    folder: TempDir,
    /// How often the body, the signature and the inlined function in `base` have been edited.
    edits: [usize; 3],
    server: Option<Child>,
}

impl<'a> Module<'a> {
    fn generate(tools: &'a Tools, ingot: &'a Path, packages: usize) -> Result<Self> {
        let module = Self { tools, ingot, folder: tempfile::tempdir()?, edits: [0; 3], server: None };
        module.write("go.mod", "module bench\n\ngo 1.26\n")?;
        let (mut imports, mut calls) = (String::new(), String::new());
        for number in 0..packages {
            let mut source = format!(
                "package p{number}\n\nimport \"bench/base\"\n\nfunc F0(s []int) int {{ return int(base.Scale(len(s))) }}\n"
            );
            for function in 1..=FUNCTIONS {
                let body = format!(
                    "\tfor i, v := range s {{\n\t\tif v%{function} == 0 {{\n\t\t\ts = append(s, base.Mix(v, i))\n\t\t}}\n\t}}\n"
                );
                source += &format!(
                    "\n//go:noinline\nfunc F{function}(s []int) int {{\n{body}\treturn F{}(s) + base.Sum(s)\n}}\n",
                    function - 1
                );
            }
            module.write(&format!("p{number}/p.go"), &source)?;
            imports += &format!("\t\"bench/p{number}\"\n");
            calls += &format!("\ttotal += p{number}.F{FUNCTIONS}([]int{{1}})\n");
        }
        module.write("main.go", &format!("package main\n\nimport (\n\t\"fmt\"\n{imports})\n\nfunc main() {{\n\ttotal := 0\n{calls}\tfmt.Println(total)\n}}\n"))?;
        module.write_base()?;
        Ok(module)
    }

    fn write(&self, name: &str, text: &str) -> Result<()> {
        let path = self.folder.path().join(name);
        fs::create_dir_all(path.with_file_name(""))?;
        Ok(fs::write(path, text)?)
    }

    fn write_base(&self) -> Result<()> {
        let [body, signature, inlined] = self.edits;
        let result = ["int64", "int32"][signature % 2];
        // The name keeps Go's cache from knowing a signature that it has seen before.
        let source = format!(
            "package base\n\nfunc Mix(a, b int) int {{ return a*2 + b*{inlined} + 1 }}\n\n\
             //go:noinline\nfunc Scale(n{signature} int) {result} {{ return {result}(n{signature}) }}\n\n\
             //go:noinline\nfunc Sum(s []int) int {{\n\ttotal := {body}\n\tfor _, v := range s {{\n\t\ttotal += v\n\t}}\n\treturn total\n}}\n"
        );
        self.write("base/base.go", &source)
    }

    fn edit(&mut self, kind: Option<usize>) -> Result<()> {
        let Some(kind) = kind else { return Ok(()) };
        self.edits[kind] += 1;
        self.write_base()
    }

    fn time(&self, program: &Path, arguments: &[&str]) -> Result<Duration> {
        let started = Instant::now();
        text(self.tools.command(program).args(arguments).current_dir(&self.folder))?;
        Ok(started.elapsed())
    }

    fn build(&self) -> Result<Duration> {
        self.time(self.ingot, &["build", "-o", "ours"])
    }

    /// ingot writes no DWARF, so neither does the baseline.
    fn build_with_go(&self) -> Result<Duration> {
        self.time("go".as_ref(), &["build", "-gcflags=all=-dwarf=false", "-ldflags=-w", "-o", "theirs"])
    }

    /// The medians of both toolchains for one kind of edit.
    fn compare(&mut self, kind: Option<usize>) -> Result<(Duration, Duration)> {
        let (mut ours, mut theirs) = (Vec::new(), Vec::new());
        for _ in 0..ROUNDS {
            self.edit(kind)?;
            ours.push(self.build()?);
            theirs.push(self.build_with_go()?);
        }
        let output = |name| text(&mut self.tools.command(self.folder.path().join(name)));
        ensure!(output("ours")? == output("theirs")?, "the two executables print different things");
        Ok((median(ours), median(theirs)))
    }

    fn serve(&mut self) -> Result<()> {
        let server = self.server.insert(
            self.tools.command(self.ingot).arg("serve").current_dir(&self.folder).stderr(Stdio::piped()).spawn()?,
        );
        let greeting = BufReader::new(server.stderr.as_mut().context("the server has no pipe")?).lines().next();
        ensure!(greeting.transpose()?.is_some_and(|line| line.starts_with("serving")), "the server did not start");
        self.build().map(drop)
    }

    fn stop(&mut self) -> Result<()> {
        let Some(mut server) = self.server.take() else { return Ok(()) };
        self.time(self.ingot, &["serve", "--stop"])?;
        Ok(server.wait().map(drop)?)
    }
}

impl Drop for Module<'_> {
    fn drop(&mut self) {
        _ = self.stop();
    }
}

pub(super) fn times(tools: &Tools, ingot: &Path) -> Result<()> {
    println!("| Packages | Change | ingot | go build | Ratio |\n|--:|---|--:|--:|--:|");
    let body = ("A function's body", Some(0));
    let others = [
        ("A signature that every package uses", Some(1)),
        ("A function that every function inlines", Some(2)),
        ("None", None),
    ];
    for (packages, others) in [(20, &others[..]), (200, &[])] {
        let mut module = Module::generate(tools, ingot, packages)?;
        let row = |change: &str, (ours, theirs): (Duration, Duration)| {
            println!("| {packages} | {change} | {ours:.0?} | {theirs:.0?} | {:.1}x |", theirs.div_duration_f64(ours));
        };
        module.serve()?;
        module.build_with_go()?;
        for &(change, kind) in [body].iter().chain(others) {
            row(change, module.compare(kind)?);
        }
        module.stop()?;
        row("None, with no server and a warm cache", module.compare(None)?);
    }
    Ok(())
}

pub(super) fn memory(tools: &Tools, ingot: &Path) -> Result<()> {
    let mut module = Module::generate(tools, ingot, 20)?;
    module.serve()?;
    println!("| Edits | Server |\n|--:|---|");
    for edits in 1..=2000_usize {
        module.edit(Some(if edits.is_multiple_of(50) { 2 } else { 0 }))?;
        module.build()?;
        if edits.is_multiple_of(400) {
            let status = text(tools.command(ingot).args(["serve", "--status"]).current_dir(&module.folder))?;
            println!(
                "| {edits} | {} |",
                status.lines().find_map(|line| line.strip_prefix("memory: ")).unwrap_or_default()
            );
        }
    }
    Ok(())
}
