//! Every pass has file tests on its own output.

use std::fs;

#[test]
fn each_pass_is_checked_in_tests_passes() {
    let folder = fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/../../tests/passes")).unwrap();
    let files: Vec<String> = folder.map(|entry| fs::read_to_string(entry.unwrap().path()).unwrap()).collect();
    let headers = files.iter().flat_map(|file| file.lines()).filter(|line| line.starts_with("// ingot:filecheck"));
    let checked: Vec<&str> = headers.filter_map(|line| Some(line.split_once("after=")?.1)).collect();
    let unchecked: Vec<&str> = ingot_opt::pass_names().filter(|pass| !checked.contains(pass)).collect();
    assert!(unchecked.is_empty(), "no group in tests/passes reads the output of {unchecked:?}");
}
