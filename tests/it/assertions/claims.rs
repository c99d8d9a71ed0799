//! Assertions about meaning, on both compilers' code: where each holds, where it fails and where it would be vacuous.

use std::collections::BTreeSet;

use crate::support::{Finished, Project};

const HELPERS: &str = "package p

var sink *int

func get(s []int, i int) int { return s[i] }

func double(x int) int { return 2 * x }

//go:noinline
func opaque(x int) int { return x }

//go:noinline
func keep(p *int) { sink = p }

//go:noinline
func read(p *int) int { return *p }

//go:noinline
func fresh() *int { return new(int) }

func each(s []int) func(func(int) bool) {
	return func(yield func(int) bool) {
		for _, v := range s {
			if !yield(v) {
				return
			}
		}
	}
}
";

fn project(code: &str) -> Project {
    Project::module(&[("p.go", &format!("package p\n{code}")), ("helpers.go", HELPERS)])
}

/// Checks the code with each compiler. Exactly the assertions whose comment ends in `FAILS` must fail.
#[track_caller]
fn verdicts(code: &str, compilers: &[&str], targets: &str) -> Finished {
    let marked = (2..).zip(code.lines()).filter(|(_, line)| line.ends_with("FAILS"));
    let expected: BTreeSet<u64> = marked.map(|(number, _)| number).collect();
    let choice = if compilers.len() == 2 { "both" } else { compilers[0] };
    let run = project(code).ingot(&format!("codegen-test --json --compiler {choice} --target {targets}"));
    let rows = run.json_lines();
    for (compiler, target) in compilers.iter().flat_map(|&it| targets.split(',').map(move |target| (it, target))) {
        let is_here = |row: &&serde_json::Value| {
            row["compiler"] == compiler && row["targets"].as_array().is_some_and(|all| all.contains(&target.into()))
        };
        let failed: BTreeSet<u64> = rows.iter().filter(is_here).map(|row| row["line"].as_u64().unwrap()).collect();
        assert_eq!(failed, expected, "with {compiler} on {target}:\n{}", run.stdout);
        assert!(rows.last().unwrap()["compilers"][compiler][target]["checked"].as_u64() > Some(0), "{}", run.stdout);
    }
    run.expect(i32::from(!expected.is_empty()), &[])
}

#[track_caller]
fn on_both(code: &str) -> Finished {
    verdicts(code, &["ingot", "gc"], "amd64/v1,arm64/v8.0")
}

#[test]
fn nobounds_covers_a_statement_a_loop_or_a_function_with_what_they_inline() {
    let code = "
func loops(a, b []int) (n int) {
	// ingot:nobounds
	for i := range a {
		n += a[i] + get(a, i)
	}
	// ingot:nobounds FAILS
	for i := range a {
		n++
		n += b[i]
	}
	n += get(b, n) // ingot:nobounds FAILS
	// ingot:nobounds FAILS
	n += double(n) +
		len(a[n:])
	return n
}

// ingot:nobounds FAILS
func negative(a []int, i int) int {
	if i < len(a) {
		return a[i]
	}
	return 0
}

// ingot:nobounds
func guarded(a []int, i uint) int {
	if i < uint(len(a)) {
		return a[i]
	}
	return 0
}

// ingot:nobounds FAILS
func closure(a []int) func() int {
	return func() int { return a[3] }
}

var table = []func([]int) int{
	func(a []int) int {
		return a[3] // ingot:nobounds FAILS
	},
}

func body(a, b []int) (n int) {
	for v := range each(a) {
		n += b[v] // ingot:nobounds FAILS
		n += b[v] // ingot:nobounds
	}
	return n
}
";
    let reasons = [
        "it would go if `i < len(b)` were known; `i >= 0` is",
        "it would go if `i >= 0` were known; `i < len(a)` is",
        "but nothing says `len(a) <= len(b)`",
        "it is in example.com/p.get, inlined from helpers.go:5",
    ];
    on_both(code).expect(1, &reasons);
}

#[test]
fn inline_is_about_every_call_and_needs_one() {
    let code = "
func costly(f func()) {
	f()
	opaque(1)
	opaque(2)
}

func calls(x int, f func()) int {
	x = double(double(x)) // ingot:inline
	x = double(opaque(x)) // ingot:inline FAILS
	costly(f)             // ingot:inline FAILS
	f()                   // ingot:inline FAILS
	defer double(x)       // ingot:inline FAILS
	x = int(int8(x))      // ingot:inline FAILS
	return min(x, 1)      // ingot:inline FAILS
}

// ingot:inline FAILS
func leaf(x int) int { return x }
";
    let reasons = [
        "over the budget of 78",
        "exceeds budget 80",
        "it is marked `//go:noinline`",
        "a func value that could be any",
        "there is no call here",
        "`//gcassert:inline` is about its callers",
    ];
    on_both(code).expect(1, &reasons);
}

#[test]
fn noalloc_sees_escapes_growth_and_callees() {
    let code = "
func allocations(s []int, m map[int]int, f func(), x int) any {
	a := x // ingot:noalloc
	x = read(&a) // ingot:noalloc
	b := x // ingot:noalloc FAILS
	keep(&b)
	s = append(s, x) // ingot:noalloc FAILS
	m[x] = len(s) // ingot:noalloc FAILS
	x += m[1] // ingot:noalloc
	x += *fresh() // ingot:noalloc FAILS
	f() // ingot:noalloc
	return x // ingot:noalloc FAILS
}
";
    let reasons = [
        "`b` escapes",
        "p.go:7: it is passed to example.com/p.keep, which lets it escape",
        "gc says: keep(&b) (call parameter)",
        "whenever the capacity runs out",
        "the call of example.com/p.fresh may allocate",
        "does not cover a callee whose code cannot be seen: line 12",
    ];
    on_both(code).expect(1, &reasons);
}

const CALLS: &str = "
func calls(a, b []int, p **int, f func(), x int) int {
	x = double(a[x]) / x // ingot:nocall
	*p = sink            // ingot:nocall
	copy(a, b)           // ingot:nocall FAILS
	x = opaque(x)        // ingot:nocall FAILS
	f()                  // ingot:nocall FAILS
	sink = new(int)      // ingot:noalloc FAILS
	x = a[x]             // ingot:nobounds FAILS
	for i := range b {   // ingot:nobounds,noalloc,nocall
		x += b[i]
	}
	return x
}
";

#[test]
fn nocall_allows_only_panics_barriers_and_stack_growth() {
    on_both(CALLS).expect(1, &["runtime.memmove is called"]);
}

#[test]
fn marks_are_found_on_every_architecture() {
    let own: Vec<String> = ingot_db::Target::baselines().map(|target| target.to_string()).collect();
    verdicts(CALLS, &["ingot"], &own.join(","));
    // On 32-bit arm and WebAssembly a division is a call.
    let others = "386/sse2,arm/7,loong64,mips/hardfloat,mips64/hardfloat,ppc64le/power8,riscv64/rva20u64,s390x,js/wasm";
    verdicts(&CALLS.replace(" / x", ""), &["gc"], others);
}

#[test]
fn nospill_is_checked_on_ingots_code_and_skipped_on_gcs() {
    let names: Vec<String> = (0..40).map(|number| format!("v{number}")).collect();
    let steps: String =
        names.iter().zip(names.iter().cycle().skip(1)).map(|(a, b)| format!("{a} += {b} ^ x;")).collect();
    let code = format!(
        "
func spills(s []int, n int) int {{
	for _, x := range s {{ // ingot:nospill
		n += x
	}}
	for _, x := range s {{ // ingot:nospill FAILS
		n += opaque(x)
	}}
	return n
}}

// ingot:nospill FAILS
func crowded(s []int) int {{
	var {} int
	for _, x := range s {{ {steps} }}
	return v0
}}

// ingot:nospill
func onTheStack(a [4]int, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p, q, r, s int) int {{ return a[1] + s }}
",
        names.join(", ")
    );
    let reasons = ["it lives across the call at p.go:8", "more values are live at once than there are registers"];
    verdicts(&code, &["ingot"], "amd64/v1,arm64/v8.0").expect(1, &reasons);
    project(&code)
        .ingot("codegen-test --compiler gc")
        .expect(1, &["0 passed, 0 failed, 4 skipped", "nothing was checked"]);
}

#[test]
fn gcassert_keeps_its_meanings() {
    let code = "
//gcassert:inline
func always(x int) int { return x + 1 }

//gcassert:inline FAILS
func sometimes(x int) int { return x + 2 }

//gcassert:inline FAILS
func uncalled() {}

func lines(a []int, x int) int {
	//gcassert:bce
	if len(a) > 0 && a[0] > 0 {
		x += a[x] //gcassert:bce FAILS
	}
	//gcassert:bce,inline
	x += always(opaque(x))
	x += opaque(x) //gcassert:inline FAILS
	go sometimes(sometimes(x))
	stays := x //gcassert:noescape
	moves := x //gcassert:noescape FAILS
	keep(&moves)
	a = append(a, x) //gcassert:noescape
	return read(&stays) + len(a)
}

//gcassert:noescape
func reads(p *int) int { return *p }

//gcassert:noescape FAILS
func leaks(p *int) { sink = p }

//gcassert:noescape FAILS
func returns(x int) *int { return &x }
";
    on_both(code)
        .expect(1, &["nothing in the checked packages calls uncalled", "the parameter `p` leaks", "leaking param: p"]);
}

#[test]
fn the_callers_in_other_packages_count() {
    let project = Project::module(&[
        ("a/a.go", "package a\n\n//gcassert:inline\nfunc F(x int) int { return x }\n"),
        ("b/b.go", "package b\n\nimport \"example.com/p/a\"\n\nfunc G() int { return a.F(1) }\n"),
    ]);
    project.ingot("codegen-test --compiler both ./...").expect(0, &["\n2 passed"]);
    project.write("a/a.go", "package a\n\n//gcassert:inline\n//go:noinline\nfunc F(x int) int { return x }\n");
    project.ingot("codegen-test --compiler both ./...").expect(1, &["line 5 in example.com/p/b.G (b.go)", "2 failed"]);
}

#[test]
fn no_claim_passes_without_code_or_a_statement() {
    let names = ["nobounds", "inline", "noalloc", "nocall", "nospill"].map(|name| format!("ingot:{name}"));
    let mut code = String::new();
    for (number, name) in
        names.iter().map(String::as_str).chain(["gcassert:bce", "gcassert:inline", "gcassert:noescape"]).enumerate()
    {
        code += &format!(
            "//{name} FAILS\nfunc generic{number}[T any](s []T) T {{ return s[0] }}\n\n//{name} FAILS\ntype t{number} int\n\n\
             func end{number}() {{\n\topaque(1)\n\t//{name} FAILS\n}}\n\n"
        );
    }
    code += "// ingot:nocall FAILS";
    on_both(&code).expect(1, &["is generic", "has no code", "no statement follows", "no line of code follows"]);

    project("\n// ingot:noalloc\nfunc f() int { return missing }")
        .ingot("codegen-test --compiler both")
        .expect(1, &["0 passed, 2 failed"]);
    project("\n// ingot:nobound\nfunc f() {}")
        .ingot("codegen-test")
        .expect(1, &["p.go:3:4", "did you mean `nobounds`?"]);
    project("\n//gcassert:bce\nfunc f(s []int) int {\n\treturn s[0]\n}")
        .ingot("codegen-test")
        .expect(0, &["warning: gcassert:bce checks nothing"]);
}

#[test]
fn each_instance_must_satisfy_a_claim() {
    let generic = "\nfunc box[T any](x T) any {\n\treturn x // ingot:noalloc";
    on_both(&format!("{generic}\n}}\n\nvar a = box[*int]"));
    on_both(&format!("{generic} FAILS\n}}\n\nvar a, b = box[*int], box[string]"));
}

#[test]
fn what_gc_cannot_place_is_skipped_and_not_passed() {
    let code = "\nfunc f(a, b []int) (n int) {\n\tfor v := range each(a) {\n\t\tn += get(b, v) // ingot:nobounds\n\t}\n\treturn n\n}";
    project(code).ingot("codegen-test --compiler both").expect(1, &["[ingot]", "0 passed, 1 failed, 1 skipped"]);
}

#[test]
fn files_and_packages_for_other_architectures_are_checked_on_those() {
    let function = "func f(s []int) int {\n\treturn s[0] // ingot:nobounds\n}\n";
    let project = Project::module(&[
        ("p.go", "package p\n"),
        ("only/f_arm64.go", &format!("package only\n\n{function}")),
        ("old/f_386.go", &format!("package old\n\n{function}")),
    ]);
    let mut command = project.command("codegen-test --compiler both ./...");
    let words = [
        "arm64/v8.0: 0 passed, 1 failed, 0 skipped (1 checked on ingot's",
        "fails on 386/sse2",
        "0 passed, 3 failed, 1 skipped",
    ];
    crate::support::finish(command.env("GOARCH", "amd64")).expect(1, &words);
}
