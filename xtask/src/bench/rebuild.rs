//! Times rebuilds of a generated module beside `go build`.

use std::fs;
use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use tempfile::TempDir;

use super::median;
use super::server::Server;
use crate::install::Tools;
use crate::process::text;

const PACKAGES: usize = 20;
const FUNCTIONS: usize = 60;
const ROUNDS: usize = 5;

/// Packages that all import `base`, and a program that uses every one of them and `fmt`.
struct Module<'a> {
    tools: &'a Tools,
    ingot: &'a Path,
    folder: TempDir,
    /// How often the body, the signature and the inlined function in `base` have been edited.
    edits: [usize; 3],
}

impl<'a> Module<'a> {
    fn generate(tools: &'a Tools, ingot: &'a Path) -> Result<Self> {
        let module = Self { tools, ingot, folder: tempfile::tempdir()?, edits: [0; 3] };
        module.write("go.mod", "module bench\n\ngo 1.26\n")?;
        let (mut imports, mut calls) = (String::new(), String::new());
        for number in 0..PACKAGES {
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
        self.time(self.ingot, &["build", "-ldflags=-w", "-o", "ours"])
    }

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

    fn serve(&self) -> Result<Server> {
        let server = Server::start(&|| {
            let mut command = self.tools.command(self.ingot);
            command.current_dir(&self.folder);
            command
        })?;
        self.build().map(|_| server)
    }
}

pub(super) fn times(tools: &Tools, ingot: &Path) -> Result<()> {
    println!("| Change | ingot | go build | Ratio |\n|---|--:|--:|--:|");
    let row = |change: &str, (ours, theirs): (Duration, Duration)| {
        println!("| {change} | {ours:.0?} | {theirs:.0?} | {:.1}x |", theirs.div_duration_f64(ours));
    };
    let mut module = Module::generate(tools, ingot)?;
    let server = module.serve()?;
    module.build_with_go()?;
    let changes =
        ["A function's body", "A signature that every package uses", "A function that every function inlines"];
    for (kind, change) in changes.into_iter().enumerate() {
        row(change, module.compare(Some(kind))?);
    }
    drop(server);
    row("None, with no server and a warm cache", module.compare(None)?);
    Ok(())
}

pub(super) fn memory(tools: &Tools, ingot: &Path) -> Result<()> {
    let mut module = Module::generate(tools, ingot)?;
    let mut server = module.serve()?;
    println!("| Edits | Server |\n|--:|---|");
    for edits in 1..=2000_usize {
        module.edit(Some(if edits.is_multiple_of(50) { 2 } else { 0 }))?;
        module.build()?;
        if edits.is_multiple_of(400) {
            println!("| {edits} | {} |", server.memory()?);
        }
    }
    Ok(())
}
