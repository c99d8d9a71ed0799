//! `ingot bench`. The times mean nothing here; only their form is checked.

use super::{HOT_FILES, git};
use crate::editing::shows;
use crate::support::Project;

#[test]
fn the_sides_take_turns_and_the_output_is_benchstats_input() {
    let printed = Project::module(&HOT_FILES).ingot("bench --count 6 --benchtime 1x").expect(0, &[]).stdout;
    let (mut side, mut turns) = ("", Vec::new());
    for line in printed.lines().filter(|line| !line.is_empty() && !line.starts_with("# ")) {
        match line.split_once(": ") {
            Some(("side", name)) => side = name,
            Some((key, _)) => assert!(["goos", "goarch", "pkg", "cpu"].contains(&key), "{line}"),
            None => turns.push((side, line.starts_with("BenchmarkChurn") && line.ends_with(" ns/op"))),
        }
    }
    assert_eq!(
        turns,
        ["ingot", "gc", "gc", "ingot"].repeat(3).into_iter().map(|side| (side, true)).collect::<Vec<_>>()
    );
    shows(&printed, &["pkg: example.com/p", "a ratio to that of gc", "# BenchmarkChurn", "(95% within "]);
}

#[test]
fn a_revision_is_the_other_side() {
    let project = Project::module(&HOT_FILES);
    project.ingot("bench --against HEAD").expect(2, &["--against takes `gc` or a git revision"]);
    [&["init", "-q"][..], &["add", "."], &["commit", "-qm", "first"]].iter().for_each(|it| git(&project, it));
    project.edit(
        "p_test.go",
        "func Bench",
        "func BenchmarkNew(b *testing.B) { b.Run(\"a\", BenchmarkChurn) }\n\nfunc Bench",
    );
    let printed = project.ingot("bench --against HEAD --count 2 --benchtime 1x").expect(0, &[]).stdout;
    shows(&printed, &["side: HEAD", "BenchmarkNew/a", "HEAD lacks it", "BenchmarkChurn", "too few turns"]);
    project.ingot("bench --bench Absent").expect(2, &["no benchmark matches `Absent`"]);
    project.edit("p.go", "return sum", "panic(\"sunk\")");
    project.ingot("bench --against HEAD --bench Churn").expect(1, &["built for ingot, failed", "sunk"]);
    project.edit("p.go", "key ^ sum", "absent");
    project.ingot("bench --against HEAD").expect(1, &["building example.com/p for ingot failed", "absent"]);
}
