//! The run time of ingot's code over gc's, on benchmarks of the standard library.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::{Result, ensure};

use crate::install::Tools;
use crate::process::text;

/// Each side's time is the best of these, taken in turn.
const RUNS: usize = 5;

/// A package, and a pattern for `-bench`.
const BENCHMARKS: [(&str, &str); 14] = [
    ("bufio", "^BenchmarkReaderReadString$"),
    ("compress/lzw", "^BenchmarkDecoder$/^1e5$"),
    ("crypto/md5", "^BenchmarkHash8K$"),
    ("crypto/sha512", "^BenchmarkHash8K$/Sum512"),
    ("encoding/hex", "^BenchmarkDecode$/^4096$"),
    ("encoding/xml", "^BenchmarkUnmarshal$"),
    ("go/scanner", "^BenchmarkScan$"),
    ("hash/crc64", "^BenchmarkCrc64$/ISO64KB"),
    ("image/gif", "^BenchmarkDecode$"),
    ("math/big", "^BenchmarkScanPi$"),
    ("net/url", "^BenchmarkString$"),
    ("regexp", "^BenchmarkAnchoredLongMatch$"),
    ("sort", "^BenchmarkStableString1K$"),
    ("text/tabwriter", "^BenchmarkCode$"),
];

pub(super) fn run(tools: &Tools, ingot: &Path) -> Result<()> {
    let scratch = tempfile::tempdir()?;
    let mut ratios = Vec::new();
    println!("| Package | Benchmark | ingot's time over gc's |\n|---|---|--:|");
    for (package, pattern) in BENCHMARKS {
        let folder = tools.goroot()?.join("src").join(package);
        let programs = ["ours", "theirs"].map(|name| scratch.path().join(name));
        for (compiler, program) in [ingot, Path::new("go")].into_iter().zip(&programs) {
            // The tags put compiled code in the place of assembly.
            let flags = ["test", "-c", "-tags", "purego,math_big_pure_go", "-o"];
            text(tools.command(compiler).current_dir(&folder).args(flags).arg(program))?;
        }
        let mut best: BTreeMap<String, [f64; 2]> = BTreeMap::new();
        for side in (0..2 * RUNS).map(|run| run % 2) {
            let flags = ["-test.run=^$", "-test.benchtime=100ms", "-test.cpu=1", "-test.bench", pattern];
            for line in text(tools.command(&programs[side]).current_dir(&folder).args(flags))?.lines() {
                if let [name, _, time, "ns/op", ..] = line.split_whitespace().collect::<Vec<_>>()[..] {
                    let best = &mut best.entry(name.into()).or_insert([f64::INFINITY; 2])[side];
                    *best = best.min(time.parse()?);
                }
            }
        }
        ensure!(!best.is_empty() && best.values().flatten().all(|time| time.is_finite()), "{package} ran no {pattern}");
        for (name, [ours, theirs]) in best {
            println!("| {package} | {} | {:.2} |", name.trim_start_matches("Benchmark"), ours / theirs);
            ratios.push(ours / theirs);
        }
    }
    let mean = (ratios.iter().map(|ratio| ratio.ln()).sum::<f64>() / ratios.len() as f64).exp();
    println!("| | Geometric mean | {mean:.2} |");
    Ok(())
}
