//! Keeping to a budget of memory changes no result.

use std::fs;

use ingot_db::{Database, Options, on_deep_stack};

use crate::served::{Running, client};
use crate::support::{Project, finish};

/// A chain of packages, each of which inlines, instantiates and passes a pointer to the one before it.
fn chain() -> Project {
    let main = "package main\n\nimport \"example.com/p/p5\"\n\nfunc main() { println(p5.Get(new(int))) }\n";
    let first = "package p0\n\nfunc Get(p *int) int { return *p }\n\nfunc Same[T any](v T) T { return v }\n";
    let project = Project::module(&[("main.go", main), ("p0/p.go", first), (".run/.keep", "")]);
    let padding = "// Makes the package too large to share a batch.\n".repeat(60);
    for (before, own) in (0..5).zip(1..) {
        let text = format!(
            "package p{own}\n\nimport before \"example.com/p/p{before}\"\n\n//go:noinline\n\
             func Get(p *int) int {{\n{padding}n := *p + 1; return before.Get(Same(&n)) }}\n\n\
             func Same[T any](v T) T {{ return before.Same(v) }}\n"
        );
        project.write(&format!("p{own}/p.go"), text);
    }
    project
}

#[test]
fn a_build_in_batches_and_a_server_without_room_give_the_same_bytes() {
    let project = chain();
    let build = |mut command: std::process::Command, cache: &str, megabytes: &str| {
        finish(command.env("INGOT_CACHE", project.cache(cache)).env("INGOT_MEMORY_MB", megabytes)).expect(0, &[]);
        fs::read(project.path("p")).unwrap()
    };
    let whole = build(project.command("build"), ".whole", "2048");
    assert!(build(project.command("build"), ".batches", "1") == whole);

    let mut serve = client(&project, "serve");
    let mut server = Running::start(serve.env("INGOT_CACHE", project.cache(".served")).env("INGOT_MEMORY_MB", "1"));
    server.wait_for("serving");
    assert!(build(client(&project, "build"), ".served", "1") == whole);
    finish(&mut client(&project, "serve --status")).expect(0, &["for lack of memory"]);
    finish(&mut std::process::Command::new(project.path("p"))).expect(0, &["5\n"]);
}

#[test]
fn an_editor_starts_over_after_many_new_names_but_never_for_edits_of_bodies() {
    let project = Project::loose(&[("p.go", "package p\n")]);
    let path = project.path("p.go");
    let mut db = Database::new(Options { editable: true, verify: false, without_go: true });
    let mut bystander_compiles = |texts: &mut dyn Iterator<Item = String>| {
        db.take_runs();
        let mut count = 0;
        for text in texts {
            db.keep_to_budget();
            db.set_text(&path, format!("package p\n\nfunc bystander() {{}}\n\n{text}\n").as_bytes().into());
            let (snapshot, path) = (db.clone(), &path);
            let listed = on_deep_stack(move || snapshot.list_file(&snapshot.unit_of(path, None).unwrap(), path, None));
            assert_eq!(listed.len(), 2);
            count += db.take_runs()["encode"].iter().filter(|name| name.ends_with(".bystander")).count();
        }
        count
    };
    assert_eq!(bystander_compiles(&mut (0..300).map(|n| format!("func f() int {{ return {n} }}"))), 1);
    let renewals = bystander_compiles(&mut (0..300).map(|n| format!("func f{n}() {{}}")));
    assert!((2..=10).contains(&renewals), "{renewals}");
}
