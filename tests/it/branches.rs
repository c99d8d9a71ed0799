//! Where loops lie, and branches that arm64 joins.

use std::fmt::Write;
use std::process::Command;

use crate::support::{Project, finish};

#[test]
fn a_short_loop_lies_in_one_fetched_block_wherever_it_starts() {
    let mut source = "package p\n\n//go:noinline\nfunc next(x uint) uint { return x / 2 }\n".to_owned();
    for count in 0..16 {
        let stores: String = (0..count).map(|index| format!("p[{}] = x\n", 2 * index)).collect();
        for (name, step) in [("F", "x*x>>3 ^ 5"), ("G", "next(x)")] {
            let body = format!("{stores}for x > 9 {{ x = {step} }}\nreturn x");
            _ = writeln!(source, "func {name}{count}(p *[32]uint, x uint) uint {{\n{body}\n}}");
        }
    }
    let project = Project::module(&[("p.go", &source)]);
    for (target, width) in [("amd64/v1", 64), ("arm64/v8.0", 32)] {
        let mut functions = project.ingot(&format!("asm --json --target {target}")).expect(0, &[]).json_lines();
        functions.retain(|function| function["name"] != "example.com/p.next");
        assert_eq!(functions.len(), 32);
        for function in functions {
            let mut branches = function["instructions"]
                .as_array()
                .unwrap()
                .iter()
                .filter_map(|it| Some((it["jump"].as_u64()?, it["offset"].as_u64()? + it["size"].as_u64()? - 1)));
            let (first, last) = branches.find(|(to, from)| to < from).expect("it has a loop");
            assert_eq!(first / width, last / width, "{function}");
        }
    }
}

const DRIVER: &str = "
func main() {
	numbers := []int{0, 1, 7, -1}
	floats := []float64{0, 1, -1, math.NaN()}
	for _, f := range functions {
		for i := range 256 {
			f(floats[i%4], floats[i/4%4], numbers[i/16%4], numbers[i/64])
		}
	}
	println(checked, wrong)
}

var checked, wrong int

//go:noinline
func opaque(b bool) bool { return b }

//go:noinline
func expect(b bool) {
	checked++
	if !b {
		wrong++
	}
}
";

/// Each function takes one branch twice: joined, and with calls that keep its tests apart.
#[test]
fn joined_branches_go_where_separate_ones_do() {
    let orders = ["<", "<=", "==", "!=", ">", ">="];
    let mut source = "package main\n\nimport \"math\"\n\nvar functions = []func(x, y float64, a, b int){\n".to_owned();
    let mut count = 0;
    for (first, second) in orders.iter().flat_map(|first| orders.map(|second| (first, second))) {
        for (left, join, right) in [
            (format!("x {first} y"), "&&", format!("a {second} b")),
            (format!("!(x {first} y)"), "||", format!("uint32(a) {second} uint32(b)")),
            (format!("a {first} b"), "||", format!("b {second} 7")),
        ] {
            let apart = format!("opaque({left}) {join} opaque({right})");
            let body = format!("if {left} {join} {right} {{ expect({apart}) }} else {{ expect(!({apart})) }}");
            _ = writeln!(source, "func(x, y float64, a, b int) {{ {body} }},");
            count += 1;
        }
    }
    let project = Project::module(&[("main.go", &(source + "}\n" + DRIVER))]);
    let listing = project.ingot("asm --target arm64/v8.0").expect(0, &[]).stdout;
    assert_eq!(listing.matches("CCMP").count(), count);
    project.ingot("build --target arm64/v8.0").expect(0, &[]);
    finish(Command::new("qemu-aarch64").arg(project.path("p"))).expect(0, &[&format!("{} 0\n", 256 * count)]);
}
