//! The generator and the reducer, with gc as the only compiler.

use std::process::Command;

use ingot_random::{Case, module, program, reduce};

fn output_of_gc(cases: &[Case], flags: &str) -> String {
    output_of_files(&[("main.go", program(cases))], flags)
}

fn output_of_files(files: &[(&str, String)], flags: &str) -> String {
    let folder = tempfile::tempdir().unwrap();
    for (name, text) in files {
        let path = folder.path().join(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, text).unwrap();
    }
    let run =
        Command::new("go").args(["run", flags, "main.go"]).current_dir(&folder).output().expect("`go` must be on PATH");
    let printed = String::from_utf8_lossy(&run.stderr).into_owned();
    assert!(run.status.success(), "{printed}");
    printed
}

#[test]
fn a_seed_always_gives_the_same_case() {
    let [first, again, other] = [7, 7, 8].map(|seed| Case::generate(seed).function("f"));
    assert_eq!(first, again);
    assert_ne!(first, other);
}

#[test]
fn results_do_not_depend_on_optimization() {
    // Go 1.26.3 itself miscompiles a few cases on amd64.
    let is_safe = |case: &Case| !case.function("f").contains("gc's optimizer may get this wrong");
    let cases: Vec<Case> = (100..).map(Case::generate).filter(is_safe).take(40).collect();
    let optimized = output_of_gc(&cases, "-gcflags=");
    assert_eq!(optimized.lines().count(), cases.len());
    assert_eq!(optimized, output_of_gc(&cases, "-gcflags=-N -l"));
    assert_eq!(output_of_files(&module(&cases), "-gcflags=").lines().count(), cases.len());
}

#[test]
fn reduction_keeps_the_fault_and_little_else() {
    let has_fault = |case: &Case| case.function("f").contains(" &^ ");
    let large =
        (0..).map(Case::generate).find(|case| has_fault(case) && case.function("f").lines().count() > 80).unwrap();
    let small = reduce(large, |cases| Ok::<_, ()>(cases.iter().map(has_fault).collect())).unwrap();
    assert!(has_fault(&small));
    assert!(small.function("f").lines().count() < 30, "{}", small.function("f"));
    assert_eq!(output_of_gc(&[small], "-gcflags=").lines().count(), 1);
}
