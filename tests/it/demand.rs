//! Libraries are compiled as far as programs reach them, and equal instances of generic code are folded.

use std::fs;
use std::process::Command;

use crate::support::{Project, finish};

fn program(imports: &str, body: &str) -> String {
    format!("package main\n\nimport ({imports})\n\nfunc main() {{\n\t{body}\n}}\n")
}

#[test]
fn what_other_programs_have_reached_changes_no_executable() {
    let few = program("\"strconv\"; \"strings\"", "println(strconv.Itoa(strings.Count(\"aa\", \"a\")))");
    let more = program(
        "\"strconv\"; \"strings\"",
        "var r any = strings.NewReplacer(\"a\", \"b\")\n\t\
         println(strconv.Quote(r.(interface{ Replace(string) string }).Replace(\"aa\")))",
    );
    let project = Project::module(&[("few/main.go", &few), ("more/main.go", &more)]);
    let build = |name: &str, cache: &str| {
        let mut command = project.command(&format!("build -v -o out ./{name}"));
        let compiled = finish(command.env("INGOT_CACHE", project.cache(cache))).expect(0, &[]).stderr;
        (fs::read(project.path("out")).unwrap(), compiled.lines().any(|line| line == "strings"))
    };
    let (few_first, _) = build("few", ".one");
    let (more_second, has_compiled) = build("more", ".one");
    assert!(has_compiled, "the first program should have left most of the library alone");
    finish(&mut Command::new(project.path("out"))).expect(0, &["\"bb\"\n"]);
    assert!(build("more", ".two").0 == more_second);
    assert!(build("few", ".two").0 == few_first);
    assert!(build("more", ".one") == (more_second, false));
}

#[test]
fn a_linkname_reaches_into_a_library() {
    let main = "package main\n\nimport (\n\t_ \"math/bits\"\n\t_ \"strings\"\n\t_ \"unsafe\"\n)\n\n\
                //go:linkname spaces strings.asciiSpace\nvar spaces [256]uint8\n\n\
                //go:linkname repeat strings.Repeat\nfunc repeat(string, int) string\n\n\
                func main() { println(spaces[' '], repeat(\"ab\", 2)) }\n";
    let project = Project::module(&[("main.go", main)]);
    finish(project.command("run .").env("INGOT_CACHE", project.cache(".cache"))).expect(0, &["1 abab\n"]);
}

#[test]
fn instances_with_the_same_code_share_it_and_keep_their_types() {
    let sorting = |count: usize| {
        let types: String = (0..count).map(|n| format!("type T{n} struct{{ n int }}\n")).collect();
        let call = |n| format!("\tshow([]*T{n}{{{{2}}, {{1}}}}, func(a, b *T{n}) int {{ return a.n - b.n }})\n");
        let text = format!(
            "package main\n\nimport (\n\t\"fmt\"\n\t\"slices\"\n)\n\n{types}\n//go:noinline\n\
             func show[E any](s []E, order func(a, b E) int) {{\n\tslices.SortFunc(s, order)\n\t\
             fmt.Printf(\"%#v\\n\", s[0])\n}}\n\nfunc main() {{\n{}}}\n",
            (0..count).map(call).collect::<String>()
        );
        let project = Project::module(&[("main.go", &text)]);
        project.ingot("build -ldflags=-s").expect(0, &[]);
        let wanted: String = (0..count).map(|n| format!("&main.T{n}{{n:1}}\n")).collect();
        assert_eq!(finish(&mut Command::new(project.path("p"))).stdout, wanted);
        fs::metadata(project.path("p")).unwrap().len()
    };
    // One instance of the sort takes about 10 KB.
    assert!(sorting(42) - sorting(2) < 40 * 2500);
}

#[test]
fn the_tables_of_a_long_literal_grow_as_it_does() {
    let size = |count: usize| {
        let rows: String = (0..count).map(|n| format!("\t{{\"{n}\", \"\"}}: {{{{\"a\", \"b\"}}: {n}}},\n")).collect();
        let text = program("", "println(len(table))")
            + &format!("\ntype key struct{{ a, b string }}\n\nvar table = map[key]map[key]int{{\n{rows}}}\n");
        let project = Project::module(&[("main.go", &text)]);
        project.ingot("build").expect(0, &[]);
        finish(&mut Command::new(project.path("p"))).expect(0, &[&format!("{count}\n")]);
        fs::metadata(project.path("p")).unwrap().len()
    };
    let growth = size(2000) - size(1);
    assert!(growth < 2000 * 600, "{growth}");
}
