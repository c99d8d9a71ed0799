//! Asks llvm-mca how many cycles a trip takes.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::Command;

use ingot_toolchain::{Failure, Result, find_program};

use crate::flow::Trip;

/// Enough for the start of the loop not to count.
const TRIPS: u32 = 200;

/// Go's name, LLVM's, the processor unless one is chosen, and the extensions that Go's variants may use.
const MACHINES: [(&str, &str, &str, &str); 6] = [
    ("amd64", "x86_64", "skylake", ""),
    ("arm64", "aarch64", "neoverse-n1", "+lse"),
    ("riscv64", "riscv64", "sifive-u74", "+m,+a,+f,+d,+c,+zba,+zbb,+zbs"),
    ("ppc64le", "powerpc64le", "pwr10", ""),
    ("ppc64", "powerpc64", "pwr10", ""),
    ("s390x", "s390x", "z15", ""),
];

/// The installed llvm-mca, with the disassembler that comes with it.
pub struct Simulator {
    mca: PathBuf,
    disassembler: PathBuf,
}

#[derive(Clone, PartialEq, Debug)]
#[non_exhaustive]
pub struct Estimate {
    pub cycles: f64,
    pub cpu: String,
}

impl Simulator {
    /// Debian puts a version after the names.
    pub fn find() -> Option<Self> {
        [String::new()].into_iter().chain((14..40).rev().map(|version| format!("-{version}"))).find_map(|version| {
            let [mca, disassembler] = ["llvm-mca", "llvm-mc"].map(|name| find_program(&format!("{name}{version}")));
            Some(Self { mca: mca?, disassembler: disassembler? })
        })
    }

    pub fn estimate(&self, trip: &Trip, cpu: Option<&str>) -> Result<Estimate> {
        let unknown = || Failure::setup(format!("llvm-mca has no model of {}", trip.arch));
        let &(_, triple, usual, extensions) = MACHINES.iter().find(|it| it.0 == trip.arch).ok_or_else(unknown)?;
        let cpu = cpu.unwrap_or(usual);
        let bytes: String = trip.code.iter().map(|byte| format!("{byte:#04x} ")).collect();
        let common = |triple_flag: &str, cpu: &str| {
            [format!("{triple_flag}={triple}"), format!("-mcpu={cpu}"), format!("-mattr={extensions}")]
        };
        let text = run(&self.disassembler, common("-triple", usual), &["--disassemble"], &bytes)?;
        let views = [&format!("-iterations={TRIPS}"), "-all-views=false", "-summary-view"];
        let report = run(&self.mca, common("-mtriple", cpu), &views, &text)?;
        let total = report.lines().find_map(|line| line.strip_prefix("Total Cycles:")?.trim().parse::<f64>().ok());
        let total = total.ok_or_else(|| Failure::setup(format!("llvm-mca gives no cycles for `{cpu}`")))?;
        Ok(Estimate { cycles: total / f64::from(TRIPS), cpu: cpu.into() })
    }
}

/// A warning counts as a failure, since it means that an instruction or the processor was passed over.
fn run(program: &Path, machine: [String; 3], flags: &[&str], input: &str) -> Result<String> {
    let start = || {
        let mut file = tempfile::NamedTempFile::new()?;
        file.write_all(input.as_bytes())?;
        Command::new(program).args(machine).args(flags).arg(file.path()).output()
    };
    let done = start().map_err(|error| Failure::io("run", program, &error))?;
    let complaints = String::from_utf8_lossy(&done.stderr);
    match complaints.lines().next() {
        None if done.status.success() => Ok(String::from_utf8_lossy(&done.stdout).into_owned()),
        first => {
            let name = program.file_name().unwrap_or_default().display();
            Err(Failure::setup(format!("{name} says: {}", first.unwrap_or("nothing"))))
        }
    }
}
