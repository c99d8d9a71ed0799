//! Programs that meet the system's linker or loader: build modes, libraries, and objects from other compilers.

use std::fs;
use std::process::Command;

use crate::cgo::FOR_ARM64;
use crate::support::{Finished, Project, finish};

/// It needs descriptors, itabs, a jump table, static pointers, the collector and a second thread.
const BUSY: &str = "package main

import \"runtime\"

type shape interface{ sides() int }

type square struct{ name *string }

func (square) sides() int { return 4 }

var name = \"square\"
var shapes = map[string]shape{\"a\": square{&name}}

//go:noinline
func pick(n int) string {
	switch n {
	case 0: return \"zero\"
	case 1: println(); return \"one\"
	case 2: return name
	case 3: panic(n)
	case 4: return *shapes[\"a\"].(square).name
	case 5: runtime.Gosched()
	case 6: return name[1:]
	case 7: return name[:1]
	}
	return \"\"
}

func work() string {
	done := make(chan string)
	go func() {
		runtime.LockOSThread()
		runtime.GC()
		pc, _, _, _ := runtime.Caller(0)
		done <- pick(shapes[\"a\"].sides()) + \" \" + runtime.FuncForPC(pc).Name()
	}()
	return <-done
}

func main() { println(work()) }
";

const WORKED: &str = "square main.work.func1\n";

fn on_both_targets(check: impl Fn(&[(&str, &str)])) {
    check(&[]);
    check(&FOR_ARM64);
}

fn run_in(project: &Project, settings: &[(&str, &str)], words: &str) -> Finished {
    let mut words = words.split(' ').map(|word| match word {
        "CC" if settings.is_empty() => "gcc",
        "CC" => FOR_ARM64[1].1,
        "RUN" if settings.is_empty() => "env",
        "RUN" => "qemu-aarch64",
        _ => word,
    });
    let mut command = Command::new(words.next().unwrap());
    finish(command.args(words).current_dir(project.path("")).envs(settings.iter().copied()))
}

fn headers(project: &Project) -> String {
    run_in(project, &[], "readelf --wide -hld program").expect(0, &[]).stdout
}

#[test]
fn a_position_independent_executable_needs_no_c_compiler() {
    let project = Project::module(&[("main.go", BUSY)]);
    on_both_targets(|settings| {
        let mut build = project.command("build -buildmode=pie -o program");
        finish(build.envs(settings.iter().copied()).envs([("CGO_ENABLED", "0"), ("CC", "absent")])).expect(0, &[]);
        assert!(headers(&project).contains("DYN") && !headers(&project).contains("TEXTREL"));
        run_in(&project, settings, "RUN ./program").expect(0, &[WORKED]);
    });
}

#[test]
fn the_systems_linker_takes_flags_as_with_go() {
    let project = Project::module(&[("main.go", BUSY)]);
    project.write_program(".bin/linker", "#!/bin/sh\necho \"$*\" > .linked\nexec gcc \"$@\"\n");
    let chosen = format!("-extld={}", project.path(".bin/linker").display());
    for (mode, flags, is_dynamic, kind) in
        [("exe", "-extldflags=-static", false, "EXEC"), ("pie", "", true, "DYN"), ("exe", &chosen, true, "EXEC")]
    {
        let mut build = project.with_c(&format!("build -buildmode={mode} -o program"));
        finish(build.arg(format!("-ldflags=-linkmode=external {flags}"))).expect(0, &[]);
        let headers = headers(&project);
        assert!(headers.contains(kind) && headers.contains("INTERP") == is_dynamic, "{headers}");
        assert!(!headers.contains("RWE") && !headers.contains("TEXTREL"), "{headers}");
        run_in(&project, &[], "./program").expect(0, &[WORKED]);
    }
    assert!(project.read(".linked").contains("/go.o"));
}

#[test]
fn c_programs_use_an_archive_and_a_shared_library() {
    let project = Project::module(&[
        ("lib/main.go", BUSY),
        (
            "lib/api.go",
            "package main\n\nimport \"C\"\n\n//export Work\nfunc Work(n int) (*C.char, int) { return C.CString(work()), n + 1 }\n",
        ),
        (
            "user.c",
            "#include <stdio.h>\n#include \"libw.h\"\nint main() { struct Work_return w = Work(1); printf(\"%d %s\\n\", (int)w.r1, w.r0); }\n",
        ),
    ]);
    on_both_targets(|settings| {
        for (mode, library) in [("c-archive", "libw.a"), ("c-shared", "libw.so")] {
            _ = fs::remove_file(project.path("libw.h"));
            let mut build = project.with_c(&format!("build -buildmode={mode} -o {library} ./lib"));
            finish(build.envs(settings.iter().copied())).expect(0, &[]);
            run_in(&project, settings, &format!("CC -o user user.c ./{library}")).expect(0, &[]);
            run_in(&project, settings, "RUN ./user").expect(0, &[&format!("2 {WORKED}")]);
        }
    });
}

#[test]
fn assembly_calls_into_an_object_file_with_cgo_or_without() {
    let project = Project::module(&[
        ("main.go", "package main\n\nfunc next() int\n\nfunc main() { println(next(), next()) }\n"),
        ("next_amd64.s", "TEXT ·next(SB), $4096-8\n\tCALL count(SB)\n\tMOVQ AX, ret+0(FP)\n\tRET\n"),
        ("next_arm64.s", "TEXT ·next(SB), $4096-8\n\tCALL count(SB)\n\tMOVD R0, ret+0(FP)\n\tRET\n"),
        (".c/count.c", "static long n = 40, zero;\nlong *p = &n;\nlong count(void) { return ++*p + zero++; }\n"),
    ]);
    on_both_targets(|settings| {
        run_in(&project, settings, "CC -O1 -c -o count.syso .c/count.c").expect(0, &[]);
        for mut command in [project.command("run ."), project.with_c("run -ldflags=-linkmode=external .")] {
            finish(command.envs(settings.iter().copied())).expect(0, &["41 43\n"]);
        }
    });
}

#[test]
fn the_loader_binds_imports_without_cgo() {
    let main = "package main

//go:cgo_import_dynamic libc_getpid getpid \"libc.so.6\"

func pid() int32

func main() { println(pid() > 0) }
";
    let project = Project::module(&[
        ("main.go", main),
        ("pid_amd64.s", "TEXT ·pid(SB), $4096-4\n\tCALL libc_getpid(SB)\n\tMOVL AX, ret+0(FP)\n\tRET\n"),
        ("pid_arm64.s", "TEXT ·pid(SB), $4096-4\n\tCALL libc_getpid(SB)\n\tMOVW R0, ret+0(FP)\n\tRET\n"),
    ]);
    on_both_targets(|settings| {
        let mut build = project.command("build -o program");
        finish(build.envs(settings.iter().copied()).env("CGO_ENABLED", "0")).expect(0, &[]);
        assert!(headers(&project).contains("[libc.so.6]"));
        run_in(&project, settings, "RUN ./program").expect(0, &["true\n"]);
    });
}

#[test]
fn os_user_stays_pure_go_unless_cgo_is_asked_for_or_needed() {
    let main =
        "package main\n\nimport \"os/user\"\n\nfunc main() { u, _ := user.LookupId(\"0\"); println(u.Username) }\n";
    let project = Project::module(&[("main.go", main)]);
    // As where Go finds a C compiler.
    project.write(".goenv", "CGO_ENABLED=1\n");
    let go = ingot_db::find_program("go").unwrap();
    let script = format!("#!/bin/sh\nCGO_ENABLED=${{CGO_ENABLED:-1}} exec '{}' \"$@\"\n", go.display());
    project.write_program(".bin/go", &script);
    let path = format!("{}:{}", project.path(".bin").display(), std::env::var("PATH").unwrap());
    let is_dynamic = |setting: Option<(&str, &str)>| {
        let mut build = project.with_c("build -o program");
        finish(build.env_remove("CGO_ENABLED").env("PATH", &path).envs(setting)).expect(0, &[]);
        run_in(&project, &[], "./program").expect(0, &["root\n"]);
        headers(&project).contains("INTERP")
    };
    assert!(!is_dynamic(None));
    assert!(is_dynamic(Some(("CGO_ENABLED", "1"))));
    assert!(is_dynamic(Some(("GOENV", project.path(".goenv").to_str().unwrap()))));
    project.write("c.go", "package main\n\nimport \"C\"\n");
    assert!(is_dynamic(None));
}
