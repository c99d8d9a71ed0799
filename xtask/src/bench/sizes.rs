//! Compiles single functions and tables of growing size.

use std::fs;
use std::path::Path;

use anyhow::Result;

use super::usage::measure;
use crate::install::Tools;

fn long_function(lines: usize) -> String {
    let line = |n: usize| match n % 4 {
        0 => format!("\tx = x*{} + s[{}]\n", n + 3, n % 64),
        1 => format!("\tif x > y+{n} {{ y ^= x }} else {{ s[y&15] = {n} }}\n"),
        2 => format!("\ty += g(x, {n})\n"),
        _ => format!("\tfor i := range s {{ s[i] += y >> {} }}\n", n % 61),
    };
    let body: String = (0..lines).map(line).collect();
    format!("var g func(int, int) int\n\nfunc F(s []int, x, y int) int {{\n{body}\treturn x + y\n}}\n")
}

fn long_switch(cases: usize) -> String {
    let body: String = (0..cases).map(|n| format!("\tcase {}:\n\t\ty = y*{} + g(y)\n", 3 * n, n + 2)).collect();
    format!("var g func(int) int\n\nfunc F(x, y int) int {{\n\tswitch x {{\n{body}\t}}\n\treturn y\n}}\n")
}

fn long_table(rows: usize) -> String {
    let body: String = (0..rows).map(|n| format!("\t{{{n}, \"row {n}\"}},\n")).collect();
    format!("var Table = []struct {{\n\tn int\n\ts string\n}}{{\n{body}}}\n")
}

pub(super) fn run(tools: &Tools, ingot: &Path) -> Result<()> {
    type Shape = (&'static str, usize, fn(usize) -> String);
    const SHAPES: [Shape; 3] = [
        ("Lines of a function", 10_000, long_function),
        ("Cases of a switch", 10_000, long_switch),
        ("Rows of a table", 100_000, long_table),
    ];
    let scratch = tempfile::tempdir()?;
    let compile = |source: String| {
        fs::write(scratch.path().join("p.go"), format!("package p\n\n{source}"))?;
        let mut command = tools.command(ingot);
        measure(command.env("INGOT_CACHE", scratch.path().join("cache")).current_dir(&scratch).args([
            "build",
            "-ldflags=-w",
            "p.go",
        ]))
    };
    compile(String::new())?;
    println!("| What | Count | CPU | Memory | CPU at ten times | Memory at ten times |\n|---|--:|--:|--:|--:|--:|");
    for (name, count, make) in SHAPES {
        let (small, large) = (compile(make(count))?, compile(make(10 * count))?);
        println!(
            "| {name} | {count} | {:.2?} | {} MB | {:.2?} | {} MB |",
            small.cpu, small.peak_megabytes, large.cpu, large.peak_megabytes
        );
    }
    Ok(())
}
