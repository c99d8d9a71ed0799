//! Follows docs/pinning.md: writes its files, applies its patches, and runs its commands.

use std::fs;

use crate::support::{Project, finish};

/// Whether a line has the pieces of `expected` between its `...`, in order.
fn resembles(line: &str, expected: &str) -> bool {
    expected.split("...").try_fold(line, |rest, piece| Some(rest.split_once(piece.trim())?.1)).is_some()
}

fn run(project: &Project, command: &str, shown: &[&str]) {
    let mut words = command.split(' ');
    if words.next() == Some("git") {
        return crate::tuning::git(project, &words.collect::<Vec<_>>());
    }
    let mut ingot = project.command(&words.collect::<Vec<_>>().join(" "));
    let fails = shown.iter().any(|line| line.starts_with("error"));
    let done = finish(ingot.env("GOARCH", "amd64")).expect(i32::from(fails), &[]);
    let printed = done.stderr + &done.stdout;
    let mut lines = printed.lines();
    for expected in shown {
        assert!(
            expected.trim() == "..." || lines.any(|line| resembles(line, expected)),
            "`{command}` lacks {expected:?}:\n{printed}"
        );
    }
}

#[test]
fn the_guide_works_as_it_is_written() {
    let guide = fs::read_to_string(concat!(env!("CARGO_MANIFEST_DIR"), "/docs/pinning.md")).unwrap();
    let (project, mut commands) = (Project::loose(&[("go.mod", "module example.com/audio\n\ngo 1.26\n")]), 0);
    for (language, block) in guide.split("```").skip(1).step_by(2).map(|block| block.split_once('\n').unwrap()) {
        match language {
            "go" => project.write(if block.contains("testing") { "mix_test.go" } else { "mix.go" }, block),
            "diff" => {
                let side = |other: char| -> String {
                    block
                        .lines()
                        .filter(|line| !line.starts_with(other))
                        .map(|line| format!("{}\n", line.get(1..).unwrap_or("")))
                        .collect()
                };
                let text = fs::read_to_string(project.path("mix.go")).unwrap();
                assert!(text.contains(&side('+')), "this patch does not fit:\n{block}");
                project.write("mix.go", text.replace(&side('+'), &side('-')));
            }
            "console" => {
                for step in format!("\n{block}").split("\n$ ").skip(1) {
                    let lines: Vec<&str> = step.lines().filter(|line| !line.is_empty()).collect();
                    run(&project, lines[0], &lines[1..]);
                    commands += 1;
                }
            }
            other => assert_eq!(other, "yaml"),
        }
    }
    assert!(commands >= 11);
}
