//! `ingot serve` and `--watch`: never stale, the same results as without, and no damage from faults.

use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::os::unix::fs::PermissionsExt;
use std::os::unix::net::UnixStream;
use std::process::Command;

use crate::served::{Running, Served, client, serve};
use crate::support::{Project, finish};

const BASE: &str = "package base

//go:noinline
func Rate() int { return 3 }

func Fee(s []int) int { return s[0] + 5 }
";

const LAYERS: [(&str, &str); 3] = [
    ("base/base.go", BASE),
    (
        "mid/mid.go",
        "package mid\n\nimport \"example.com/p/base\"\n\n//go:noinline\nfunc Cost(s []int) int { return int(base.Rate()) * base.Fee(s) }\n",
    ),
    ("main.go", "package main\n\nimport \"example.com/p/mid\"\n\nfunc main() { println(mid.Cost([]int{1})) }\n"),
];

#[test]
fn a_rebuild_reaches_only_what_the_edit_can_affect() {
    let served = Served::new(&LAYERS);
    assert_eq!(served.rebuild().len(), 3);
    assert_eq!(served.rebuild(), [""; 0]);

    served.edit("base/base.go", "return 3", "return 4");
    assert_eq!(served.rebuild(), ["p/base: p/base.Rate, because base.go changed"]);

    served.edit("base/base.go", "return 4", "\n\treturn 5");
    assert_eq!(served.rebuild().len(), 1, "p/base.Fee has only moved");

    served.edit("base/base.go", "+ 5", "+ 6");
    assert_eq!(served.rebuild()[1..], ["p/mid: p/mid.Cost, because the body of p/base.Fee changed"]);

    served.edit("base/base.go", "Rate() int", "Rate() int8");
    assert_eq!(served.rebuild()[1..], ["p/mid: p/mid.Cost, because what it can see of p/base changed"]);
}

#[test]
fn every_command_gives_the_same_results_through_the_server() {
    let served = Served::new(&LAYERS);
    served.project.write("base/pinned.go", "package base\n\nfunc pinned() {} // arm64:\"ADD\"\n");
    served.project.write("wrong/wrong.go", "package wrong\n\nvar v int = \"\"\n");
    let commands = [
        "asm",
        "asm --json ../mid",
        "ssa --func Fee",
        "check ../...",
        "codegen-test",
        "run ..",
        "build ../wrong",
        "asm ./absent",
    ];
    for arguments in commands {
        let [with, without] =
            [client(&served.project, arguments), served.project.command(arguments)].map(|mut command| {
                let finished = finish(command.current_dir(served.project.path("base")).env("GOARCH", "arm64"));
                (finished.status, finished.stdout, finished.stderr)
            });
        assert_eq!(with, without, "ingot {arguments}");
        if arguments == "run .." {
            served.ingot("serve --status").expect(0, &["example.com/p/mid: all "]);
        }
    }
    served.project.write("tagged.go", "//go:build mine\n\npackage main\n\nfunc init() { println(\"tagged\") }\n");
    finish(client(&served.project, "run .").env("GOFLAGS", "-tags=mine")).expect(0, &["tagged"]);
}

#[test]
fn a_wildcard_sees_new_packages_and_renamed_files() {
    let served = Served::new(&LAYERS);
    served.ingot("check ./...").expect(0, &[]);
    served.project.write("new/deep/a_windows.go", "package deep\n\nvar v int = \"\"\n");
    served.ingot("check ./...").expect(0, &[]);
    fs::rename(served.project.path("new/deep/a_windows.go"), served.project.path("new/deep/a.go")).unwrap();
    served.ingot("check ./...").expect(1, &["new/deep/a.go:3"]);
}

#[test]
fn clients_are_served_at_once_and_one_may_be_killed() {
    let served = Served::new(&LAYERS);
    drop(Running::start(&mut client(&served.project, "build -o killed")));
    drop(UnixStream::connect(served.socket()).unwrap());
    let _silent = UnixStream::connect(served.socket()).unwrap();
    std::thread::scope(|scope| {
        for target in ["amd64", "arm64", "amd64/v3", "amd64"] {
            let mut command = client(&served.project, &format!("run --target {target} ."));
            scope.spawn(move || finish(&mut command).expect(0, &["18\n"]));
        }
    });
}

#[test]
fn a_server_stops_cleanly_and_a_killed_one_is_no_obstacle() {
    let mut served = Served::new(&LAYERS);
    let socket = served.socket();
    assert_eq!(fs::metadata(socket.parent().unwrap()).unwrap().permissions().mode() & 0o777, 0o700);
    served.ingot("serve").expect(2, &["already up"]);
    served.ingot("build").expect(0, &[]);
    assert_eq!((served.server.terminate(), socket.exists()), (Some(0), false));
    assert_eq!(served.ingot("build -v").expect(0, &[]).compiled(), [""; 0], "the server should have saved its objects");

    drop(serve(&served.project));
    assert!(socket.exists());
    served.ingot("serve --status").expect(1, &["no build server"]);
    served.ingot("run .").expect(0, &["18\n"]);

    served.server = serve(&served.project);
    served.ingot("serve --stop").expect(0, &["stopped"]);
    assert_eq!(served.server.child.wait().unwrap().code(), Some(0));
}

#[test]
fn a_server_of_another_version_or_toolchain_is_not_used() {
    let served = Served::new(&LAYERS);
    let mut stream = UnixStream::connect(served.socket()).unwrap();
    writeln!(stream, r#"{{"Job": {{"ingot": "another"}}}}"#).unwrap();
    assert!(BufReader::new(stream).lines().next().unwrap().unwrap().contains("another build of ingot"));

    let go = ingot_db::find_program("go").expect("Go 1.26 is on PATH");
    served.project.write(".bin/go", format!("#!/bin/sh\nexec '{}' \"$@\"\n", go.display()));
    fs::set_permissions(served.project.path(".bin/go"), fs::Permissions::from_mode(0o755)).unwrap();
    finish(client(&served.project, "run .").env("PATH", served.project.path(".bin"))).expect(0, &["18\n"]);
    served.ingot("serve --status").expect(0, &["recompiled nothing"]);
}

#[test]
fn an_output_that_is_running_or_full_is_not_damaged() {
    let served = Served::new(&[("main.go", "package main\n\nfunc main() {\n\tprintln(\"old\")\n\tfor {\n\t}\n}\n")]);
    served.ingot("build").expect(0, &[]);
    let mut old = Running::start(&mut Command::new(served.project.path("p")));
    old.wait_for("old");
    served.project.write("main.go", "package main\n\nfunc main() { println(\"new\") }\n");
    served.ingot("build").expect(0, &[]);
    assert!(old.child.try_wait().unwrap().is_none());
    drop(old);

    served.ingot("build -o /dev/full").expect(2, &["cannot write /dev/full"]);
    // A limit on the size of files stands in for a full disk.
    let mut limited = Command::new("sh");
    let ingot = served.project.command("");
    limited.args(["-c", "trap '' XFSZ; ulimit -f 100; exec \"$0\" build"]).arg(ingot.get_program());
    limited.envs(ingot.get_envs().filter_map(|(name, value)| Some((name, value?))));
    finish(limited.current_dir(served.project.path(""))).expect(2, &["cannot write"]);
    finish(&mut Command::new(served.project.path("p"))).expect(0, &["new"]);
}

#[test]
fn watch_runs_a_command_again_after_each_change() {
    let served = Served::new(&LAYERS);
    for (mut command, from, to) in
        [(client(&served.project, "run --watch ."), 3, 4), (served.project.command("run --watch ."), 4, 5)]
    {
        let mut watch = Running::start(&mut command);
        watch.wait_for(&format!("{}", from * 6));
        served.edit("base/base.go", &format!("return {from}"), "return nothing");
        watch.wait_for("failed; watching");
        served.edit("base/base.go", "return nothing", &format!("return {to}"));
        watch.wait_for(&format!("{}", to * 6));
        assert_eq!(watch.terminate(), Some(0));
    }
}

#[test]
fn clean_empties_the_cache() {
    let project = Project::module(&LAYERS);
    let ingot =
        |arguments| finish(project.command(arguments).env("INGOT_CACHE", project.path(".cache"))).expect(0, &[]);
    project.write(".cache/mine", "");
    ingot("check");
    assert_eq!(fs::read_dir(project.path(".cache")).unwrap().count(), 2);
    ingot("clean");
    assert_eq!(fs::read_dir(project.path(".cache")).unwrap().count(), 1);
}

#[test]
fn a_new_package_name_reaches_importers() {
    let served = Served::new(&LAYERS);
    assert!(served.assert_equals_clean_build(""));
    served.edit("base/base.go", "package base", "package renamed");
    assert!(!served.assert_equals_clean_build(""));
    served.edit("mid/mid.go", "import ", "import base ");
    assert!(served.assert_equals_clean_build(""));
}

#[test]
fn the_summary_of_an_instance_counts_even_if_its_call_is_removed() {
    let base = "package base\n\nvar Kept *int\nvar N uint8\n\nfunc visit(f func(*int), p *int) { f(p) }\n\n\
                type Box[T any] struct{}\n\n//go:noinline\nfunc (Box[T]) Use(p *int) { visit(func(*int) {}, p) }\n";
    let main = "package main\n\nimport \"example.com/p/base\"\n\nfunc main() {\n\tn := 0\n\
                \tif int(base.N)&1 > 2 {\n\t\tbase.Box[int]{}.Use(&n)\n\t}\n\tprintln(n)\n}\n";
    let served = Served::new(&[("base/base.go", base), ("main.go", main)]);
    assert!(served.assert_equals_clean_build(""));
    served.edit("base/base.go", "{ f(p) }", "{ f(p); Kept = p }");
    let report = served.rebuild();
    assert!(report[1].starts_with("p: main.main, because the body of p/base.visit changed"), "{report:?}");
}

#[test]
fn a_server_follows_go_env_w_and_included_files() {
    let project = Project::module(&[
        ("main.go", "package main\n\nvar k int64\n\nfunc main() { println(k) }\n"),
        ("tagged.go", "//go:build mine\n\npackage main\n\nfunc init() { k = -k }\n"),
        ("k.s", "#include \"defs/k.h\"\nDATA ·k(SB)/8, $K\nGLOBL ·k(SB), 16, $8\n"),
        (".run/.keep", ""),
    ]);
    let command = |arguments| {
        let mut command = client(&project, arguments);
        command.env("GOENV", project.path(".goenv"));
        command
    };
    let mut server = Running::start(&mut command("serve"));
    server.wait_for("serving");
    for (settings, k, printed) in
        [("", 1, "1\n"), ("", 2, "2\n"), ("GOFLAGS=-msan", 2, ""), ("GOFLAGS=-tags=mine", 2, "-2\n")]
    {
        project.write(".goenv", settings);
        project.write("defs/k.h", format!("#define K {k}\n"));
        if printed.is_empty() {
            finish(&mut command("check")).expect(2, &["GOFLAGS holds -msan"]);
        } else {
            assert_eq!(finish(&mut command("run .")).stderr, printed);
            finish(&mut command("serve --status")).expect(0, &["example.com/p: "]);
        }
    }
}

#[test]
fn a_server_starts_on_demand_and_ends_when_it_is_idle() {
    let project = Project::module(&[LAYERS[0], LAYERS[1], LAYERS[2], (".run/.keep", "")]);
    let run = |server: &str, idle: &str| {
        finish(client(&project, "run .").env("INGOT_SERVER", server).env("INGOT_SERVER_IDLE", idle))
    };
    let status = || finish(&mut client(&project, "serve --status"));
    run("always", "").expect(2, &["INGOT_SERVER takes `auto` or `off`"]);
    run("auto", "soon").expect(2, &["INGOT_SERVER_IDLE takes a number"]);
    run("", "").expect(0, &["18\n"]);
    status().expect(1, &["no build server"]);

    run("auto", "600").expect(0, &["18\n"]);
    project.write("base/base.go", BASE.replace("return 3", "return 4"));
    run("off", "").expect(0, &["24\n"]);
    let before = status().stdout;
    finish(&mut client(&project, "serve --stop")).expect(0, &["stopped"]);
    assert!(before.contains("serving") && !before.contains("base.go changed"), "{before}");

    let mut brief = Running::start(&mut client(&project, "serve --idle 1"));
    assert_eq!(brief.child.wait().unwrap().code(), Some(0));
    status().expect(1, &["no build server"]);
}
