//! An edit in a large package costs the functions that it changes, and no save is missed.

use std::fs;

use crate::served::Served;

fn large() -> Served {
    let function =
        |n: usize| format!("//go:noinline\nfunc F{n}(t *T) int {{\n\treturn F{}(t) + small({n})\n}}\n\n", n + 1);
    let text = format!(
        "package large\n\ntype T struct{{ n int }}\n\ntype U struct{{ n int }}\n\nconst K = 1\n\n\
         func small(n int) int {{ return n * 3 }}\n\n{}\
         //go:noinline\nfunc F500(t *T) int {{ return t.n + K + last(&U{{}}) }}\n\n\
         //go:noinline\nfunc last(u *U) int {{ return u.n }}\n",
        (0..500).map(function).collect::<String>()
    );
    let main = "package main\n\nimport \"example.com/p/large\"\n\nfunc main() { println(large.F0(new(large.T))) }\n";
    let served = Served::new(&[("large/large.go", &text), ("main.go", main)]);
    served.rebuild();
    served
}

#[test]
fn only_the_readers_of_a_declaration_are_compiled_again() {
    let served = large();
    let edits = [
        ("+ small(7)\n", "+ small(7) +\n\n\t\t1\n", "p/large.F7"),
        ("const K = 1\n", "const K = 2\n", "p/large.F500"),
        ("const K = 2\n", "const K = 2\n\n// All below moves.\n", "no function"),
        ("const K = 2\n", "const K = 2\n\nfunc Added() {}\n", "p/large.Added"),
        ("func Added() {}\n", "", "no function"),
        ("type U struct{ n", "type U struct{ m, n", "p/large.F500, p/large.last"),
        ("n * 3", "n * 5", "501 functions"),
    ];
    for (old, new, compiled) in edits {
        served.edit("large/large.go", old, new);
        assert_eq!(served.rebuild(), [format!("p/large: {compiled}, because large.go changed")]);
    }
}

#[test]
fn an_error_in_a_function_that_nothing_calls_is_still_found() {
    let served = large();
    served.edit("large/large.go", "const K = 1\n", "const K = 1\n\nfunc unused() int8 { return K }\n");
    assert!(served.assert_equals_clean_build(""));
    served.edit("large/large.go", "const K = 1\n", "const K = 300\n");
    assert!(!served.assert_equals_clean_build(""));
    served.edit("large/large.go", "const K = 300\n", "const K = 30\n");
    assert!(served.assert_equals_clean_build(""));
}

#[test]
fn every_way_of_saving_is_seen_at_once() {
    let text = |n: usize| format!("package sub\n\nconst N = {n}\n");
    let main = "package main\n\nimport \"example.com/p/a/sub\"\n\nfunc main() { println(sub.N) }\n";
    let served = Served::new(&[("a/sub/sub.go", &text(0)), ("main.go", main)]);
    let (project, file) = (&served.project, served.project.path("a/sub/sub.go"));
    let rename = |from: &str, to: &str| fs::rename(project.path(from), project.path(to)).unwrap();
    let link = |target: &str, name: &str| {
        std::os::unix::fs::symlink(project.path(target), project.path(".link")).unwrap();
        rename(".link", name);
    };
    let ways: [&dyn Fn(String); 9] = [
        &|text| {
            let before = fs::metadata(&file).unwrap().modified().unwrap();
            fs::write(&file, text).unwrap();
            fs::File::open(&file).unwrap().set_modified(before).unwrap();
        },
        &|text| {
            fs::hard_link(&file, project.path(".twin")).unwrap();
            project.write(".twin", text);
        },
        &|text| project.write(".twin", text),
        // A folder above the package is swapped.
        &|text| {
            project.write(".b/sub/sub.go", text);
            rename("a", ".old");
            rename(".b", "a");
        },
        &|text| {
            fs::remove_dir_all(project.path("a")).unwrap();
            project.write("a/sub/sub.go", text);
        },
        &|text| {
            project.write(".far/one.txt", text);
            link(".far/one.txt", ".far/hop");
            link(".far/hop", "a/sub/sub.go");
        },
        &|text| project.write(".far/one.txt", text),
        &|text| {
            project.write(".far/two.txt", text);
            link(".far/two.txt", ".far/hop");
        },
        // The writer has not closed the file.
        &|text| {
            let mut open = fs::File::create(&file).unwrap();
            std::io::Write::write_all(&mut open, text.as_bytes()).unwrap();
            std::mem::forget(open);
        },
    ];
    // The second run is the first that trusts what it watches.
    let expect = |n: usize| (0..2).for_each(|_| assert_eq!(served.ingot("run .").stderr, format!("{n}\n")));
    expect(0);
    for (save, n) in ways.into_iter().zip(1..) {
        save(text(n));
        expect(n);
    }
}

#[test]
fn a_long_group_of_variables_follows_what_each_of_them_reads() {
    let group: String =
        (0..100).map(|n| format!("\tV{n} = &T{{n: K + {n}, f: func() int {{ return J }}}}\n")).collect();
    let own = format!("package main\n\nvar (\n{group})\n\nfunc main() {{ println(V7.n, V9.f()) }}\n");
    let others = "package main\n\nconst K = 1\n\nconst J = 2\n\ntype T struct {\n\tn int\n\tf func() int\n}\n";
    let served = Served::new(&[("main.go", &own), ("others.go", others)]);
    for (old, new) in [("", ""), ("K = 1", "K = 2"), ("J = 2", "J = 1"), ("n int\n", "m, n int16\n")] {
        served.edit("others.go", old, new);
        assert!(served.assert_equals_clean_build(""));
    }
}

#[test]
fn inlined_code_follows_its_lines_wherever_they_move() {
    let library = "package lib\n\nimport \"runtime\"\n\n// Above.\n\
                   func Line() int { return line() }\n\n\
                   //go:noinline\nfunc line() int {\n\t_, _, n, _ := runtime.Caller(1)\n\treturn n\n}\n";
    let main = "package main\n\nimport \"example.com/p/lib\"\n\nfunc main() { println(lib.Line()) }\n";
    let served = Served::new(&[("lib/lib.go", library), ("main.go", main)]);
    let mut line = 6;
    // The larger steps make the tables of lines longer.
    for step in [0, 1, 2, 100, 1, 9000] {
        served.edit("lib/lib.go", "// Above.\n", &format!("{}// Above.\n", "\n".repeat(step)));
        line += step;
        assert_eq!(served.ingot("run .").stderr, format!("{line}\n"));
    }
    assert!(served.assert_equals_clean_build(""));
}

/// Only the field's type leads to the method `Inner.Name`, which must come and go with the field.
#[test]
fn the_methods_that_a_program_keeps_follow_a_structs_fields() {
    let main = "package main\n\ntype Inner int\n\nfunc (Inner) Name() string { return \"inner\" }\n\n\
                type Outer struct{ a int }\n\nfunc (Outer) Name() string { return \"outer\" }\n\n\
                var held any = Outer{}\n\n\
                func main() { println(held.(interface{ Name() string }).Name()) }\n";
    let served = Served::new(&[("main.go", main)]);
    for (old, new, keeps_inner) in [
        ("", "", false),
        ("{ a int }", "{ b, a int }", false),
        ("{ b, a int }", "{ b Inner }", true),
        ("{ b Inner }", "{ c bool; b Inner }", true),
        ("{ c bool; b Inner }", "{ c bool }", false),
    ] {
        served.edit("main.go", old, new);
        served.ingot("build -o program").expect(0, &[]);
        let names = served.project.go("tool nm program").expect(0, &["Outer).Name"]).stdout;
        assert_eq!(names.contains("Inner).Name"), keeps_inner, "with {new}");
    }
    assert!(served.assert_equals_clean_build(""));
}
