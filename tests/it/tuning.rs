//! Tuning a hot loop: profiles, the loop view, names, advice, pins and `ingot bench`.

mod advice;
mod bench;
mod editor;
mod loops;
mod pins;
mod profiles;

use std::path::PathBuf;
use std::process::Command;

use crate::support::{Project, finish};

/// Nearly all of the benchmark's time goes to the division, on line 7.
const HOT: &str = "package p

//go:noinline
func Churn(keys []uint64, by uint64) (sum uint64) {
	for _, key := range keys {
		mixed := key ^ sum
		sum += (mixed | 1<<63) / by / (by | 1) // <b>&amp;
	}
	return sum
}

func Idle(a int) int { return a + 1 }
";

const HOT_TEST: &str = "package p

import \"testing\"

var keys, sink = make([]uint64, 4096), uint64(3)

func BenchmarkChurn(b *testing.B) {
	for range b.N {
		sink = Churn(keys, sink|3)
	}
}
";

const HOT_FILES: [(&str, &str); 2] = [("p.go", HOT), ("p_test.go", HOT_TEST)];

fn module(body: &str) -> Project {
    Project::module(&[("p.go", &format!("package p\n\n{body}\n"))])
}

fn go_source() -> PathBuf {
    PathBuf::from(finish(Command::new("go").args(["env", "GOROOT"])).expect(0, &[]).stdout.trim()).join("src")
}

pub(crate) fn git(project: &Project, arguments: &[&str]) {
    let mut command = Command::new("git");
    command.args(["-c", "user.name=test", "-c", "user.email=test@example.com", "-c", "commit.gpgsign=false"]);
    finish(command.args(arguments).current_dir(project.path(""))).expect(0, &[]);
}
