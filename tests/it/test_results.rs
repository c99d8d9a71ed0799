//! `ingot test` says what `go test` says, and keeps results by its rules.

use std::collections::BTreeMap;

use crate::support::{Finished, Project, finish};

pub(crate) fn test_file(package: &str, imports: &str, body: &str) -> String {
    format!("package {package}\n\nimport (\"testing\"; {imports})\n\nfunc TestIt(t *testing.T) {{\n\t{body}\n}}\n")
}

/// No result is kept that rests on a file as new as the run.
pub(crate) fn let_the_clock_pass() {
    std::thread::sleep(std::time::Duration::from_millis(60));
}

fn every_outcome() -> Project {
    let waits = "for _, err := os.Stat(\"../done\"); err != nil; _, err = os.Stat(\"../done\") {\n\t}";
    Project::module(&[
        // It ends only once a later package has run.
        ("a/a_test.go", &test_file("a", "\"os\"", waits)),
        ("b/b_test.go", &test_file("b", "\"os\"", "os.WriteFile(\"../done\", nil, 0o600); t.Error(\"wrong\")")),
        ("broken/b_test.go", &test_file("broken", "", "absent()")),
        ("exits/e_test.go", &test_file("exits", "\"os\"", "print(\"no end\"); os.Exit(3)")),
        ("none/none.go", "package none\n"),
        ("quiet/q_test.go", "package quiet\n\nimport \"testing\"\n\nfunc TestMain(*testing.M) {}\n"),
        ("skips/s_test.go", &test_file("skips", "", "t.Run(\"sub\", func(t *testing.T) { t.Skip(\"why\") })")),
        ("unused/u_test.go", "package unused\n"),
    ])
}

fn without_numbers(text: &str) -> String {
    text.replace(|c: char| c.is_ascii_digit(), "")
}

#[test]
fn packages_run_at_once_and_print_in_gos_order_and_words() {
    let project = every_outcome();
    for flags in ["", "-v"] {
        let arguments = format!("test -vet=off -count=1 -p 2 -timeout 100s {flags} ./absent ./...");
        _ = std::fs::remove_file(project.path("done"));
        let (ours, theirs) = (project.ingot(&arguments).expect(1, &[]), project.go(&arguments));
        assert_eq!(without_numbers(&ours.stdout), without_numbers(&theirs.stdout));
    }
}

#[test]
fn events_are_gos() {
    let project = every_outcome();
    project.write("panics/p_test.go", test_file("panics", "", "t.Run(\"sub\", func(*testing.T) { panic(\"boom\") })"));
    let events = |finished: Finished| {
        let mut by_package: BTreeMap<String, Vec<String>> = BTreeMap::new();
        for event in finished.json_lines() {
            let package = event.get("Package").unwrap_or(&event["ImportPath"]).to_string();
            // Tracebacks and the words of errors are each compiler's own.
            let has_own_words = package.contains("panics") || event["Action"] == "build-output";
            let output = if has_own_words { String::new() } else { without_numbers(&event["Output"].to_string()) };
            let fields = ["Time", "Elapsed"].map(|name| event.get(name).is_some());
            let line = format!("{} {} {} {output} {fields:?}", event["Action"], event["Test"], event["FailedBuild"]);
            by_package.entry(package).or_default().push(line);
        }
        by_package.values_mut().for_each(Vec::dedup);
        by_package
    };
    let arguments = "test -vet=off -count=1 -p 2 -json ./...";
    assert_eq!(events(project.ingot(arguments).expect(1, &[])), events(project.go(arguments)));
}

#[test]
fn a_result_is_kept_until_its_executable_its_flags_or_its_inputs_change() {
    let body = "os.Getenv(\"MINE\"); os.ReadFile(\"testdata/in\"); os.Stat(\"absent\"); os.ReadDir(\"testdata/all\"); t.Log(F())";
    let project = Project::module(&[
        ("p.go", "package p\n\nfunc F() int { return 1 }\n"),
        ("p_test.go", &test_file("p", "\"os\"", body)),
        ("testdata/in", "1"),
        ("testdata/all/a", ""),
    ]);
    let is_cached = |flags: &str, value: &str| {
        let_the_clock_pass();
        let mut command = project.command(&format!("test {flags}"));
        finish(command.env("MINE", value).env("OTHER", flags)).expect(0, &["ok"]).stdout.contains("(cached)")
    };
    let runs_once = |flags: &str, value: &str| assert_eq!([(); 2].map(|()| is_cached(flags, value)), [false, true]);
    runs_once(".", "");
    assert!(is_cached("-p 1 .", ""));
    runs_once("-v .", "");
    project.ingot("test -v .").expect(0, &["p_test.go:6: 1"]);
    runs_once(".", "set");
    for (name, text) in [
        ("testdata/in", "2"),
        ("absent", ""),
        ("testdata/all/b", ""),
        ("p.go", "package p\n\nfunc F() int { return 2 }\n"),
    ] {
        project.write(name, text);
        runs_once(".", "set");
    }
    project.write("p.go", project.read("p.go") + "\nfunc unused() {}\n");
    assert!(is_cached(".", "set"), "the executable is the same");
    for flags in ["", "-count=1 .", "-exec env .", ". -args x"] {
        assert_eq!([(); 2].map(|()| is_cached(flags, "set")), [false; 2], "{flags}");
    }
    project.edit("p_test.go", "t.Log", "t.Error");
    for _ in 0..2 {
        project.ingot("test .").expect(1, &["--- FAIL"]);
    }
}

#[test]
fn vet_runs_only_when_asked() {
    let project = Project::module(&[("p_test.go", &test_file("p", "\"fmt\"", "fmt.Printf(\"%d\\n\", \"text\")"))]);
    project.ingot("test .").expect(0, &[]);
    project.ingot("test -vet=bools .").expect(0, &[]);
    project.ingot("test -vet=bools,printf .").expect(1, &["p_test.go:6", "[build failed]"]);
}

#[test]
fn a_child_that_keeps_the_output_open_is_not_waited_for() {
    let body = "c := exec.Command(\"sleep\", \"30\"); c.Stdout = os.Stdout; c.Start()";
    let project = Project::module(&[("p_test.go", &test_file("p", "\"os\"; \"os/exec\"", body))]);
    project.ingot("test -timeout 20s .").expect(1, &["*** Test I/O incomplete 5s after exiting."]);
    project.ingot("test -timeout soon .").expect(2, &["-timeout takes a time"]);
}

#[test]
fn a_save_during_a_run_does_not_lend_its_result_to_the_sources_before() {
    let test = test_file("p", "\"os\"", "if _ = os.Args; !OK {\n\t\tt.Fatal()\n\t}");
    let served = crate::served::Served::new(&[("a_test.go", &test)]);
    let save = |is_ok: bool, round: usize| {
        served.project.write(".next", format!("package p\n\nconst OK, N = {is_ok}, {round}\n"));
        std::fs::rename(served.project.path(".next"), served.project.path("a.go")).unwrap();
    };
    for round in 0..8 {
        save(false, round);
        std::thread::scope(|scope| {
            let run = scope.spawn(|| served.ingot("test ."));
            for is_ok in [true, false].into_iter().cycle().take_while(|_| !run.is_finished()) {
                save(is_ok, round);
                served.ingot("build .");
            }
        });
        save(false, round);
        served.ingot("test .").expect(1, &["FAIL"]);
    }
}

#[test]
fn a_link_into_the_module_and_a_folder_that_is_entered_are_inputs() {
    let away = Project::loose(&[("room/x", "")]);
    let (link, room) = (away.path("link"), away.path("room"));
    let body = format!(
        "text, _ := os.ReadFile({:?})\n\tif len(text) != 1 || os.Chdir({room:?}) != nil {{\n\t\tt.Fatal()\n\t}}",
        link.join("in")
    );
    let project = Project::module(&[("a_test.go", &test_file("p", "\"os\"", &body)), ("in", "x")]);
    std::os::unix::fs::symlink(project.path(""), link).unwrap();
    let passes = || {
        let_the_clock_pass();
        project.ingot("test .").expect(0, &["ok"]);
        project.ingot("test .").expect(0, &["(cached)"]);
    };
    passes();
    project.write("in", "xx");
    project.ingot("test .").expect(1, &["FAIL"]);
    project.write("in", "y");
    passes();
    std::fs::remove_dir_all(room).unwrap();
    project.ingot("test .").expect(1, &["FAIL"]);
}
