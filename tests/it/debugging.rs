//! What debuggers make of tests/debugger: the answers that they give for gc's build, and in optimized code no wrong one.

use std::collections::BTreeSet;
use std::fs;
use std::process::Command;

use ingot_db::Target;
use regex::Regex;

use crate::served::Served;
use crate::support::{Finished, Project, finish};

const PROGRAM: &str = include_str!("../debugger/main.go");
/// Only for the program's own package, which spares compiling the library once more.
const UNOPTIMIZED: &str = "-gcflags=-N -l";
/// How often the program calls `use`.
const PROBES: usize = 35;

/// With `ours` and `theirs` built unoptimized, by ingot and by gc.
fn built_by_both() -> Project {
    let project = Project::module(&[("main.go", PROGRAM)]);
    finish(project.command("build -o ours").arg(UNOPTIMIZED)).expect(0, &[]);
    finish(project.go_command("build -o theirs").arg(UNOPTIMIZED)).expect(0, &[]);
    project
}

fn without(pattern: &str, text: &str) -> String {
    Regex::new(pattern).unwrap().replace_all(text, "").into_owned()
}

/// The answer to each command, without addresses, listings of source, and the type arguments in functions' names.
fn delve(project: &Project, executable: &str, commands: &[&str]) -> Vec<String> {
    project.write(".commands", commands.join("\n") + "\nquit\n");
    let mut delve = Command::new("sh");
    let script = r#"dlv exec --allow-non-terminal-interactive --check-go-version=false "$0" <.commands 2>&1"#;
    delve.args(["-c", script, executable]);
    delve.current_dir(project.path("")).env("XDG_CONFIG_HOME", project.path(".config")).env("TERM", "dumb");
    let said = finish(&mut delve).expect(0, &[]).stdout;
    assert!(!said.contains("Command failed"), "{said}");
    let said = without(r"(?m)^(=>)? *\d+:\t.*\n|0x[0-9a-f]{5,}|^Warning: debugging optimized.*\n", &said);
    let said = Regex::new(r"main\.Last\[.*\]").unwrap().replace_all(&said, "main.Last");
    said.split("(dlv) ").skip(1).take(commands.len()).map(str::to_owned).collect()
}

/// At each call of `use`, the variables of its caller, as `name = value`.
fn variables_at_probes(project: &Project, executable: &str) -> Vec<BTreeSet<String>> {
    let probe = ["continue", "frame 1 args -v", "frame 1 locals -v"];
    let commands = [&["config max-array-values 200", "break main.use"], &probe.repeat(PROBES)[..]].concat();
    let variables = |answers: &[String]| {
        assert!(answers[0].contains("main.use()"), "{answers:?}");
        let text = Regex::new(r"\n([\t}\]])").unwrap().replace_all(&answers[1..].concat(), "$1").into_owned();
        // The rest of a channel depends on the scheduler and on the linker.
        let text = without("closed: .*", &text);
        text.lines().filter(|line| line.contains(" = ") && !line.starts_with(['~', '.'])).map(str::to_owned).collect()
    };
    delve(project, executable, &commands)[2..].chunks(probe.len()).map(variables).collect()
}

fn llvm_dwarfdump(project: &Project, arguments: &str) -> Finished {
    let is_installed = |name: &&str| Command::new(name).arg("--version").output().is_ok();
    let name =
        ["llvm-dwarfdump-19", "llvm-dwarfdump"].into_iter().find(is_installed).expect("llvm-dwarfdump is on PATH");
    finish(Command::new(name).args(arguments.split(' ')).current_dir(project.path("")))
}

fn section(project: &Project, executable: &str, name: &str) -> Option<Vec<u8>> {
    use object::{Object, ObjectSection};
    let bytes = fs::read(project.path(executable)).unwrap();
    object::File::parse(&*bytes).unwrap().section_by_name(name).map(|section| section.data().unwrap().to_vec())
}

#[test]
fn variables_are_those_of_gc_and_optimizing_only_hides_some() {
    let project = built_by_both();
    let theirs = variables_at_probes(&project, "./theirs");
    for (ours, theirs) in variables_at_probes(&project, "./ours").iter().zip(&theirs) {
        assert_eq!(ours, theirs);
    }

    project.ingot("build -o optimized").expect(0, &[]);
    let mut shown = 0;
    let comparable = |variable: &String| without(r"cap: \d+|^\(|\) =|=", variable).replace(' ', "");
    for (ours, theirs) in variables_at_probes(&project, "./optimized").iter().zip(&theirs) {
        let theirs: Vec<_> = theirs.iter().map(comparable).collect();
        for variable in ours.iter().filter(|variable| !variable.contains("unreadable")) {
            assert!(theirs.contains(&comparable(variable)), "{variable} is not among {theirs:#?}");
            shown += 1;
        }
    }
    assert!(shown >= 50, "{shown}");
}

#[test]
fn delve_steps_and_evaluates_as_with_gc() {
    let project = built_by_both();
    let next = |count| vec!["next"; count];
    let scripts = [
        vec!["break main.numbers", "continue", "print main.origin", "print main.palette", "print main.answer"],
        vec!["whatis main.total", "print main.Blue", "next", "set small = 4", "next", "print sum", "stepout"],
        [vec!["break main.scopes", "continue"], next(30)].concat(),
        vec!["break main.containers", "continue", "next", "call text = \"new\"", "call double(len(text))", "clearall"],
        vec!["break main.kinds", "continue", "next", "step", "stack", "stepout", "print value.(main.Point).Name"],
        vec!["clearall", "break main.closures.func1", "continue", "next", "locals", "clearall"],
        [vec!["break main.ranges", "continue"], next(16), vec!["locals"]].concat(),
        [vec!["break main.deferring", "continue"], next(3), vec!["stack -defer 1", "clearall"]].concat(),
        vec!["break main.worker", "continue", "args", "stack", "clearall"],
        // The stack grows on the way down, and no call may count twice.
        vec!["break down main.deep", "cond -hitcount down == 150", "continue", "print levels", "frame 9 print *mark"],
    ];
    let commands = scripts.concat();
    let [ours, theirs] = ["./ours", "./theirs"].map(|executable| delve(&project, executable, &commands));
    // Breakpoints are cleared in any order.
    for ((command, ours), theirs) in commands.iter().zip(&ours).zip(&theirs).filter(|it| *it.0.0 != "clearall") {
        assert_eq!(without(r"goroutine\(\d+\)", ours), without(r"goroutine\(\d+\)", theirs), "{command}");
    }
    assert_eq!(ours[commands.len() - 2], "51\n");
}

#[test]
fn gdb_sees_frames_and_values_and_both_find_inlined_calls() {
    let project = Project::module(&[("main.go", PROGRAM)]);
    project.ingot("build -o optimized").expect(0, &[]);
    let answers = delve(&project, "./optimized", &["break errors.New", "continue", "stack"]);
    assert!(["errors.New", "main.main", "runtime.main"].iter().all(|name| answers[2].contains(name)), "{answers:?}");

    let mut gdb = Command::new("gdb");
    gdb.args(["-batch", "-nx", "-iex", "set auto-load safe-path /", "optimized"]).current_dir(project.path(""));
    for command in ["break main.containers", "run", "backtrace", "print 'main.origin'"] {
        gdb.args(["-ex", command]);
    }
    finish(gdb.env("LC_ALL", "C.UTF-8"))
        .expect(0, &["main.containers (text=", "in main.main () at ", "Name = \"origin\""]);
}

#[test]
fn every_target_has_valid_dwarf_and_the_same_code_without_it() {
    let project = Project::module(&[("main.go", PROGRAM)]);
    // The executable records its flags, so they must be equally long.
    for target in Target::baselines() {
        project.ingot(&format!("build --target {target} -o with -ldflags=-w=0")).expect(0, &[]);
        project.ingot(&format!("build --target {target} -o without -ldflags=-w=1")).expect(0, &[]);
        assert!(
            section(&project, "with", ".text").unwrap() == section(&project, "without", ".text").unwrap(),
            "{target}"
        );
        let verified = llvm_dwarfdump(&project, "--verify with").expect(0, &["No errors."]);
        assert!(!(verified.stdout + &verified.stderr).contains("warning"), "{target}");
        llvm_dwarfdump(&project, "--name=main.numbers --show-children with").expect(0, &["\"ratio\"", "DW_OP_reg"]);
    }
}

#[test]
fn dwarf_is_written_where_go_writes_it() {
    let probe = "package main\n\nimport \"os\"\n\nfunc main() {\n\tself, _ := os.ReadFile(\"/proc/self/exe\")\n\t\
                 os.WriteFile(\"out\", self, 0o777)\n}\n";
    let test = "package main\n\nimport \"testing\"\n\nfunc Test(*testing.T) { main() }\n";
    let project = Project::module(&[("main.go", probe), ("main_test.go", test)]);
    for (arguments, ldflags, is_written) in [
        ("build -o out", "", true),
        ("build -o out", "-w", false),
        ("build -o out", "-s", false),
        ("build -o out", "-s -w=0", true),
        ("run", "", false),
        ("test -count=1", "", false),
        ("test -c -o out", "", true),
        ("test -cpuprofile=cpu", "", true),
    ] {
        finish(project.command(arguments).arg(format!("-ldflags={ldflags}")).arg(".")).expect(0, &[]);
        assert_eq!(section(&project, "out", ".debug_info").is_some(), is_written, "{arguments} {ldflags}");
        fs::remove_file(project.path("out")).unwrap();
    }
}

#[test]
fn a_patched_executable_describes_the_edited_source() {
    let served = Served::new(&[("main.go", PROGRAM)]);
    served.assert_equals_clean_build("");
    for (old, new) in [
        ("type Color int", "\n\ntype Color int"),
        ("\tNote  string\n", "\tNote  string\n\tAdded *Color\n"),
        ("func use(n int) {\n\ttotal += n", "func use(renamed int) {\n\ttotal += renamed"),
        ("const answer = 42", "const answer, question = 42, 54"),
        ("func double(", "//line elsewhere.y:900\nfunc double("),
    ] {
        served.edit("main.go", old, new);
        assert!(served.assert_equals_clean_build(""));
    }
    llvm_dwarfdump(&served.project, "--verify served").expect(0, &["No errors."]);
    llvm_dwarfdump(&served.project, "--name=main.Wide --show-children served").expect(0, &["\"Added\""]);
    let commands = ["break main.use", "continue", "args", "print main.question", "break main.numbers"];
    let answers = delve(&served.project, "./served", &commands).concat();
    for words in ["renamed = 9\n", "54\n", "elsewhere.y:905"] {
        assert!(answers.contains(words), "{words:?} is not in {answers}");
    }
}
