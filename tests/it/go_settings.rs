//! `go`'s flags and settings are obeyed or refused by name, wherever they come from.

use std::fs;
use std::process::Command;

use crate::support::{Finished, Project, finish};

const WHERE: &str = "package main\n\nimport \"runtime\"\n\nvar version = \"none\"\n\n\
                     func main() {\n\t_, file, _, _ := runtime.Caller(0)\n\tprintln(version, flavour, file)\n}\n";

fn flavoured() -> Project {
    Project::module(&[
        ("main.go", WHERE),
        ("plain.go", "//go:build !hot && !amd64.v2\n\npackage main\n\nconst flavour = \"plain\"\n"),
        ("hot.go", "//go:build hot\n\npackage main\n\nconst flavour = \"hot\"\n"),
        ("v2.go", "//go:build !hot && amd64.v2\n\npackage main\n\nconst flavour = \"second\"\n"),
    ])
}

/// With `settings` in the file that `go env -w` writes.
fn with_written(project: &Project, settings: &str, arguments: &str) -> Finished {
    project.write(".goenv", settings);
    finish(project.command(arguments).env("GOENV", project.path(".goenv")))
}

#[test]
fn no_flag_that_go_documents_swallows_the_packages() {
    let project = Project::module(&[("p.go", "package p\n"), ("q/q.go", "package q\n\nvar wrong int = \"\"\n")]);
    let help =
        ["build", "test", "testflag"].map(|topic| finish(Command::new("go").args(["help", topic])).stdout).concat();
    let mut count = 0;
    for line in help.lines().filter(|line| line.starts_with("\t-") && !line.starts_with("\t-args")) {
        let (flag, value) = line.trim().split_once(' ').map_or((line.trim(), ""), |(flag, _)| (flag, "1"));
        let value = if flag == "-C" { "." } else { value };
        let done = project.ingot(&format!("test {flag} {value} ./..."));
        let is_named = done.status == Some(2) && done.stderr.contains(flag);
        let is_named = is_named || flag == "-n" && done.stderr.contains("example.com/p/q");
        assert!(
            is_named || done.status == Some(1) && [&done.stderr, &done.stdout].iter().any(|it| it.contains("q.go:3")),
            "{line}: {done:?}"
        );
        count += 1;
    }
    assert!(count > 50, "only {count} flags were found");
    project.ingot("test -trimpth ./...").expect(2, &["-trimpth is no flag", "name the packages first"]);
    project.ingot("test -count many").expect(2, &["-count takes a number"]);
    project.ingot("test -c . -mine").expect(2, &["-mine"]);
}

#[test]
fn goflags_are_defaults_for_the_command_line() {
    let project = flavoured();
    let with = |goflags: &str, arguments| finish(project.command(arguments).env("GOFLAGS", goflags));
    let goflags = "--tags=hot '-ldflags=-s -X main.version=7' -count=1 -u -buildmode=exe";
    with(goflags, "run .").expect(0, &["7 hot /"]);
    with(goflags, "run -tags= -ldflags= .").expect(0, &["none plain /"]);
    with("-msan", "run -msan=0 .").expect(0, &["none plain"]);
    with("-asmflags=-S", "build").expect(2, &["GOFLAGS holds -asmflags=-S"]);
    with("-asmflags=-S", "check").expect(0, &[]);
    with("-frob", "check").expect(2, &["GOFLAGS holds `-frob`"]);
    with("-tags", "build").expect(2, &["in GOFLAGS, -tags needs a value"]);
    project.ingot("build -ldflags s").expect(2, &["PATTERN=flags"]);
}

#[test]
fn the_flags_that_are_cheap_are_obeyed() {
    let project = flavoured();
    project.ingot("run -trimpath .").expect(0, &["plain example.com/p/main.go\n"]);
    project.ingot("run -trimpath main.go hot.go").expect(0, &["hot ./main.go\n"]);
    project.ingot("build -trimpath -o app").expect(0, &[]);
    let (app, folder) = (fs::read(project.path("app")).unwrap(), project.path(""));
    assert!(!app.windows(folder.as_os_str().len()).any(|bytes| bytes == folder.as_os_str().as_encoded_bytes()));

    finish(project.command("run -exec").args(["echo 'instead of'", "."])).expect(0, &["instead of /"]);
    finish(project.command("-C").arg(&folder).args(["run", "."]).current_dir("/")).expect(0, &["none plain"]);

    project.write("other.mod", "module example.com/other\n\ngo 1.26\n");
    project.ingot("asm --func main -modfile other.mod").expect(0, &["main.main"]);
    project.write("other.mod", "module example.com/other\n\ngo 1.99\n");
    project.ingot("asm --func main -modfile other.mod").expect(2, &["1.99"]);
}

#[test]
fn what_go_env_w_wrote_counts_as_a_variable_does() {
    let project = flavoured();
    with_written(&project, "GOARCH=amd64\nGOAMD64=v2\n", "asm --json --func main").expect(0, &["amd64/v2"]);
    with_written(&project, "GOARCH=arm64\n", "asm --json --func main").expect(0, &["arm64/v8.0"]);
    with_written(&project, "GOFLAGS=-tags=hot\n", "run .").expect(0, &["none hot"]);
    with_written(&project, "GOFLAGS=-tags=hot\n", "run -tags= .").expect(0, &["none plain"]);
    with_written(&project, "GOTMPDIR=/absent/folder\n", "build").expect(2, &["/absent/folder"]);
    for (setting, words) in [
        ("GOOS=darwin", "only for Linux"),
        ("GOARCH=386", "no target `386`"),
        ("GOFIPS140=latest", "FIPS"),
        ("GOEXPERIMENT=jsonv2,fieldtrack", "GOEXPERIMENT holds fieldtrack"),
    ] {
        with_written(&project, setting, "build").expect(2, &[words]);
    }
    project.write("hot.go", "//go:build goexperiment.arenas\n\npackage main\n\nvar wrong int = \"\"\n");
    with_written(&project, "GOEXPERIMENT=loopvar,noloopvar", "check").expect(0, &[]);
    with_written(&project, "GOEXPERIMENT=arenas", "check").expect(1, &["hot.go:5"]);
}

#[test]
fn a_shim_is_asked_each_time_and_in_the_users_folder() {
    let project = flavoured();
    let go = ingot_db::find_program("go").expect("Go 1.26 is on PATH");
    let shim = format!(
        "#!/bin/sh\nread choice < .choice\ncase $choice in\n\
         old) echo '{{\"GOVERSION\": \"go1.25.4\"}}'; exit;;\nhot) export GOFLAGS=-tags=hot;;\nesac\nexec '{}' \"$@\"\n",
        go.display()
    );
    project.write_program(".bin/go", &shim);
    for (choice, status, words) in [("new\n", 0, "none plain"), ("old\n", 2, "go1.25.4"), ("hot\n", 0, "none hot")] {
        project.write(".choice", choice);
        finish(project.command("run .").env("PATH", project.path(".bin"))).expect(status, &[words]);
    }
}

#[test]
fn a_toolchain_line_is_followed_as_go_follows_it() {
    let project = flavoured();
    let check = || finish(project.command("check").env("GOTOOLCHAIN", "path"));
    check().expect(0, &[]);
    project.write("go.mod", "module example.com/p\n\ngo 1.26\n\ntoolchain go1.26.999\n");
    check().expect(2, &["go1.26.999"]);
    project.ingot("check").expect(0, &[]);
}

#[test]
fn an_editors_database_follows_new_settings_and_keeps_its_texts() {
    // The settings are the process's, so the test runs again in one of its own.
    let Some(folder) = std::env::var_os("INGOT_TEST_PROJECT").map(std::path::PathBuf::from) else {
        let project = flavoured();
        let mut again = Command::new(std::env::current_exe().unwrap());
        again.arg("an_editors_database_follows_new_settings").env("INGOT_TEST_PROJECT", project.path(""));
        again.env("GOENV", project.path(".goenv")).env("GOFLAGS", "").env("INGOT_CACHE", project.path(".cache"));
        finish(&mut again).expect(0, &["1 passed"]);
        return;
    };
    ingot_db::on_deep_stack(|| {
        let mut db = ingot_db::Database::new(ingot_db::Options { editable: true, ..Default::default() });
        let main = folder.join("main.go");
        db.set_text(&main, b"package main\n\nvar _ [len(flavour)]int = [3]int{}\n\nfunc main() {}\n"[..].into());
        for (settings, errors) in [("", 1), ("GOFLAGS=-tags=hot\n", 0), ("", 1)] {
            fs::write(folder.join(".goenv"), settings).unwrap();
            db.refresh();
            assert_eq!(db.check_file(&db.unit_of(&main, None).unwrap(), &main).len(), errors, "{settings}");
        }
    });
}
