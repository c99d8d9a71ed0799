//! Holds the tables against the Go toolchain on PATH.

use std::process::Command;

use ingot_abi::layout::{Descriptor, Itab, ListDescriptor, MapHeader, MapIterator, SelectCase};
use ingot_abi::object::{flag, reloc};
use ingot_abi::{Architecture, LINUX, OTHER_PORTS, Release, SYSTEMS, names};

fn go(args: &[&str]) -> String {
    let output = Command::new("go").args(args).envs([("GOOS", "linux"), ("GOARCH", "amd64")]).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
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
        let is_listed = os == LINUX || OTHER_PORTS.iter().any(|known| known.0 == os && known.1.contains(&arch));
        assert!(is_listed || !Architecture::named(arch).unwrap().has_back_end, "{port}");
    }
}

#[test]
fn a_version_names_its_release() {
    let minor = |version| Release::of(version).map(|release| release.minor);
    assert_eq!(["go1.26.3", "go1.26rc1", "go1.26"].map(minor), [Some(26); 3]);
    assert_eq!(["go1.2", "go1.260", "devel", "go1."].map(minor), [None; 4]);
    assert_eq!([19, 26, 27, 40].map(|minor| Release::nearest(minor).minor), [26, 26, 27, 27]);
}

#[test]
fn a_relocation_is_never_read_as_another_kind() {
    let release = Release::of("go1.27").unwrap();
    assert_eq!(release.reloc_kind(release.reloc_number(reloc::INIT_ORDER)), reloc::INIT_ORDER);
    assert_eq!(release.reloc_kind(reloc::INIT_ORDER), reloc::UNKNOWN);
    assert_eq!(release.reloc_kind(reloc::CALL), reloc::CALL);
    let flags = flag::ABI_WRAPPER | flag::LINKNAME | flag::NO_SPLIT;
    assert_eq!(release.flag_bits(flags), 1 << 14 | 1 << 12 | 1 << 4);
    assert_eq!(release.flags(release.flag_bits(flags)), flags);
    assert_eq!(release.flags(1 << 13), flag::LINKNAME);
}

#[test]
fn an_allocator_takes_exactly_its_class_of_sizes() {
    let release = Release::of("go1.27").unwrap();
    let class = |size, has_pointers| release.sized_allocator(size, has_pointers).map(|name| &name[16..]);
    assert_eq!(
        [0, 15, 16, 17, 81].map(|size| class(size, false)),
        [None, Some("TinySC2"), Some("SmallNoScanSC2"), Some("SmallNoScanSC3"), None]
    );
    assert_eq!([8, 40].map(|size| class(size, true)), [Some("SmallScanNoHeaderSC1"), Some("SmallScanNoHeaderSC5")]);
    assert!(
        release.sized_allocators().all(names::is_sized_allocator) && !names::is_sized_allocator("runtime.mallocgc")
    );
}

#[test]
fn a_change_in_the_assembly_that_hashes_a_word_is_noticed() {
    let text = std::fs::read_to_string(format!("{}/src/runtime/asm_amd64.s", go(&["env", "GOROOT"]).trim())).unwrap();
    let hash = &Release::of("go1.26").unwrap().word_hash;
    assert!(hash.is_known(&text) && hash.is_known(&text.replace("// data", "")));
    assert!(!hash.is_known(&text.replace("aeskeysched+32(SB), X0", "aeskeysched+48(SB), X0")) && !hash.is_known(""));
}
