//! Holds the tables against the Go toolchain on PATH.

use std::collections::HashMap;
use std::process::Command;

use ingot_abi::layout::{Descriptor, Itab, ListDescriptor, MapHeader, MapIterator, SelectCase};
use ingot_abi::names::{self, Comparable, linker};
use ingot_abi::{Architecture, Release, Role, Runtime, SYSTEMS};

fn go(args: &[&str]) -> String {
    let output = Command::new("go").args(args).envs([("GOOS", "linux"), ("GOARCH", "amd64")]).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

/// The size of each symbol that the runtime and its imports define.
fn runtime_symbols() -> HashMap<String, u64> {
    let archives = go(&["list", "-export", "-deps", "-f", "{{.Export}}", "runtime"]);
    let table = go(&[&["tool", "nm", "-size"], &archives.split_whitespace().collect::<Vec<_>>()[..]].concat());
    let definition = |line: &str| match line.split_whitespace().collect::<Vec<_>>()[..] {
        [.., size, kind, name] if kind != "U" => Some((name.to_owned(), size.parse().ok()?)),
        _ => None,
    };
    table.lines().filter_map(definition).collect()
}

#[test]
fn the_runtime_defines_what_is_named_here() {
    let symbols = runtime_symbols();
    let functions = Runtime::ALL.iter().filter(|function| function.prototype().role != Some(Role::AsksItab));
    let fixed = [
        names::ZERO_BASE,
        names::SMALL_NUMBERS,
        names::BARRIER_FLAG,
        names::EMPTY_ASSERT_CACHE,
        names::EMPTY_SWITCH_CACHE,
        names::X86_HAS_POPCNT,
        names::X86_HAS_SSE41,
        names::X86_HAS_FMA,
        names::ARM64_HAS_ATOMICS,
        names::LOONG64_HAS_LSX,
        names::RISCV64_HAS_ZBB,
        names::PANIC_BOUNDS,
        names::MORE_STACK,
        names::MORE_STACK_NO_CONTEXT,
        linker::READ_MEMORY_PROFILE,
        linker::LAST_MODULE,
        linker::RUNTIME_TASKS,
        linker::NO_MEMORY_PROFILE,
    ];
    let made = [names::write_barrier(8), Comparable::Bytes(16).equal(), Comparable::AnyBytes.hash()];
    let all = functions.map(|function| function.name()).chain(fixed).chain(names::KEEP_NOTHING.iter().copied());
    let missing =
        Vec::from_iter(all.chain(made.iter().map(String::as_str)).filter(|&name| !symbols.contains_key(name)));
    assert_eq!(missing, [""; 0]);

    let release = Release::of(go(&["env", "GOVERSION"]).trim()).unwrap();
    assert_eq!(symbols[linker::FIRST_MODULE], release.module.bytes());
}

#[test]
fn records_are_laid_out_as_go_lays_them_out() {
    assert_eq!([Descriptor::HASH.offset, Descriptor::KIND.offset, Descriptor::NAME.offset], [16, 23, 40]);
    assert_eq!([Descriptor::BYTES, ListDescriptor::BYTES, Itab::BYTES], [48, 80, 24]);
    assert_eq!([MapHeader::BYTES, MapIterator::BYTES, SelectCase::BYTES], [48, 96, 16]);
}

#[test]
fn every_port_of_go_is_in_the_tables() {
    for port in go(&["tool", "dist", "list"]).lines() {
        let (os, arch) = port.split_once('/').unwrap();
        assert!(SYSTEMS.contains(&os) && Architecture::named(arch).is_some(), "{port}");
    }
}

#[test]
fn a_version_names_its_release() {
    let minor = |version| Release::of(version).map(|release| release.minor);
    assert_eq!(["go1.26.3", "go1.26rc1", "go1.26"].map(minor), [Some(26); 3]);
    assert_eq!(["go1.2", "go1.260", "devel", "go1."].map(minor), [None; 4]);
}
