//! Every `.s` file that Go's library has for Linux gives the object that `go tool asm` gives.

use std::collections::BTreeSet;
use std::path::Path;

use crate::support::*;

/// Stands in for `go_asm.h`, which would take a compiler to make: each name that the file lacks gets a small number.
fn made_up_header(path: &Path, prefix: &str, target: Target) -> String {
    let (mut names, mut header) = (BTreeSet::new(), String::new());
    loop {
        let known = names.len();
        let macros = ["GOEXPERIMENT_regabiargs".to_owned()];
        for error in [&macros[..], &[]].iter().flat_map(|it| with_ingot(path, prefix, target, &header, it).errors()) {
            let name = error.strip_suffix("` is not defined").or(error.strip_suffix("` is no label or register"));
            names.extend(name.and_then(|start| Some(start.split_once('`')?.1.to_owned())));
        }
        if names.len() == known {
            return header;
        }
        header = names.iter().map(|name| format!("#define {name} {}\n", 8 + 8 * (name.len() % 3))).collect();
    }
}

fn agrees(target: Target) {
    let format = "{{range .SFiles}}{{$.ImportPath}} {{.}}\n{{end}}";
    let listed = target.command("go").args(["list", "-e", "-f", format, "std"]).output().unwrap();
    let listed = String::from_utf8(listed.stdout).unwrap();
    let files: Vec<_> =
        listed.lines().filter_map(|line| line.split_once(' ')).filter(|it| it.1.ends_with(".s")).collect();
    assert!(files.len() > 20, "{files:?}");
    let mut found = Vec::new();
    for (package, name) in files {
        let path = GOROOT.join("src").join(package).join(name);
        found.extend(differences(&path, package, target, &made_up_header(&path, package, target)));
    }
    assert!(found.is_empty(), "{} differences:\n{}", found.len(), found.join("\n"));
}

#[test]
fn amd64() {
    agrees(AMD64);
    agrees(Target("amd64", "GOAMD64", "v3"));
}

#[test]
fn arm64() {
    agrees(ARM64);
}

#[test]
fn mips64() {
    agrees(MIPS64);
    agrees(Target("mips64le", "GOMIPS64", "softfloat"));
}

#[test]
fn mips() {
    agrees(MIPS);
    agrees(Target("mipsle", "GOMIPS", "hardfloat"));
}

#[test]
fn loong64() {
    agrees(LOONG64);
}

#[test]
fn riscv64() {
    agrees(RISCV64);
    agrees(Target("riscv64", "GORISCV64", "rva23u64"));
}

#[test]
fn ppc64() {
    agrees(PPC64LE);
    agrees(Target("ppc64", "GOPPC64", "power10"));
}

#[test]
fn s390x() {
    agrees(S390X);
}

/// Runs this module's other tests again.
#[test]
fn the_same_holds_with_go_1_27() {
    pass_with_go_1_27(&["goroot::"], 8);
}
