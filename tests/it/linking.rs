//! Assembly may call the Go functions of other packages that gc lets it.

use ingot_db::Target;

use crate::support::Project;

const LIBRARY: &str = r#"package lib

import _ "unsafe"

//go:linkname Offered
func Offered(n int) int { return n + 1 }

//go:linkname pushed elsewhere.Renamed
func pushed(p *int, by float64) int { return *p * int(by) }

func Private(n int) int { return n + 3 }
"#;

const MAIN: &str = r#"package main

import (
	_ "example.com/p/lib"
	"os"
	"syscall"
	_ "unsafe"
)

func offered(n int) int
func renamed(p *int, by float64) int
func pulled(n int) int
func raw(trap, a, b, c uintptr) (r, _ uintptr, err syscall.Errno)

//go:linkname private example.com/p/lib.Private
func private(n int) int

func main() {
	n := 21
	pid, _, _ := raw(syscall.SYS_GETPID, 0, 0, 0)
	println(offered(1), renamed(&n, 2), pulled(4), int(pid) == os.Getpid())
}
"#;

const JUMPS: &str = "TEXT ·offered(SB), 4, $0-16\n\tJMP example·com∕p∕lib·Offered(SB)
TEXT ·renamed(SB), 4, $0-24\n\tJMP elsewhere·Renamed(SB)
TEXT ·pulled(SB), 4, $0-16\n\tJMP example·com∕p∕lib·Private(SB)
TEXT ·raw(SB), 4, $0-56\n\tJMP syscall·RawSyscall(SB)\n";

#[test]
fn assembly_reaches_linknamed_functions_on_every_target() {
    let project = Project::module(&[("main.go", MAIN), ("jumps.s", JUMPS), ("lib/lib.go", LIBRARY)]);
    for target in Target::baselines() {
        project.ingot(&format!("run --target {target} .")).expect(0, &["2 42 7 true\n"]);
    }
    project.ingot("run --linker=go .").expect(0, &["2 42 7 true\n"]);
}
