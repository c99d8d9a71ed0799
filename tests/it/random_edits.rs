//! Random edits of every kind of declaration and file. A server, and builds that have only the disk cache, must both
//! give a clean build's bytes. `INGOT_VERIFY` makes each compile what it has spared, and compare.

use std::fs;

use crate::served::Served;

/// For each file, the texts that it may have. An empty one means that the file does not exist.
const FILES: &[(&str, &[&str])] = &[
    ("go.mod", &["module example.com/p\n\ngo 1.26\n", "module example.com/p\n\ngo 1.21\n"]),
    (
        "base/a.go",
        &[
            "package base\n\ntype T struct{ N int }\n\nconst K = 1\n",
            "package base\n\ntype T struct{ N int }\n\nconst K = 2\n",
            "package base\n\ntype T struct {\n\tp *T\n\tN int\n}\n\nconst K = 1\n\nfunc (T) Extra() {}\n",
        ],
    ),
    (
        "base/b.go",
        &[
            "package base\n\n//go:noinline\nfunc Get(t *T) int { return t.N }\n\nfunc At(s []int) int { return s[K] }\n",
            "package base\n\n//go:noinline\nfunc Get(t *T) int {\n\treturn -t.N\n}\n\nfunc At(s []int) int { return s[K] }\n",
            "package base\n\nvar kept *T\n\n//go:noinline\nfunc Get(t *T) int { kept = t; return 0 }\n\nfunc At(s []int) int { return s[K] }\n",
            "package base\n\nfunc Get(t *T) int { return t.N }\n\n//line x.y:9\nfunc At(s []int) int { return s[K] }\n",
            "package base\n\nfunc Get(t *T) int { return t.N }\n\nfunc At(s []int) int { return far(far(s))[1] }\n\n//go:noinline\nfunc far(s []int) []int { return s }\n",
            "package base\n\nfunc Get(t *T) int { return t.N }\n\nfunc At(s []int) int { return far(far(s))[2] }\n\n//go:noinline\nfunc far(s []int) []int { return s }\n",
            "package base\n\nfunc Get(t *T) int { return t.N }\n\nfunc At(s []int) int { return far(s)[2] }\n\n//go:noinline\nfunc far(s []int) []int { return s }\n",
            "package base\n\nfunc Get(t T) int { return t.N }\n",
        ],
    ),
    (
        "base/c.go",
        &[
            "package base\n\nfunc Box[V any](v V) any {\n\ttype own struct{ v V }\n\treturn own{v}\n}\n",
            "package base\n\n// Moved.\nfunc Box[V any](v V) any {\n\ttype own struct{ v V }\n\treturn own{v}\n}\n",
            "package base\n\nfunc Box[V any](v V) any { return func() V { return v } }\n",
        ],
    ),
    (
        "base/0.go",
        &[
            "",
            "package base\n\nfunc init() {\n\ttype own int\n\tprintln(own(1))\n}\n",
            "//go:build mine\n\npackage base\n\nfunc init() {}\n",
        ],
    ),
    (
        "mid/e.go",
        &["package mid\n\nconst E = \"\"\n", "package mid\n\nimport _ \"embed\"\n\n//go:embed e*.txt\nvar E string\n"],
    ),
    (
        "base/d.go",
        &[
            "package base\n\ntype I interface{ Size() int }\n\nfunc (t T) Size() int { return t.N }\n",
            "package base\n\ntype I interface{ Size() int }\n\n//go:noinline\nfunc (t T) Size() int { return 8 }\n",
            "package base\n\ntype I interface {\n\tSize() int\n\tarea()\n}\n\ntype a = T\n\nfunc (a) Size() int { return 2 }\n\nfunc (T) area() {}\n",
            "package base\n\ntype I interface{ Size() int }\n\nfunc (t *T) Size() int { return t.N }\n",
        ],
    ),
    (
        "base/v.go",
        &[
            "package base\n\nvar V, W = 1, 2\n\nfunc New(n int) *T { return &T{N: n} }\n",
            "package base\n\nvar (\n\tV = int8(W)\n\tW = 3\n)\n\nfunc New(n int) *T { return &T{N: 7} }\n",
            "package base\n\nconst V, W = 1, 2\n\nfunc New(n int) *T { println(); return &T{N: n} }\n",
            "package base\n\nimport _ \"unsafe\"\n\n//go:linkname V elsewhere.V\nvar V, W int\n\nfunc New(n int) *T { return nil }\n",
        ],
    ),
    (
        "base/g.go",
        &[
            "package base\n\ntype List[E any] struct{ e []E }\n\nfunc (l *List[E]) Add(e E) { l.e = append(l.e, e) }\n",
            "package base\n\ntype List[E comparable] struct {\n\tn int\n\te E\n}\n\nfunc (l *List[E]) Add(e E) { l.n += K; l.e = e }\n",
            "package base\n\ntype List[E any] = set[E]\n\ntype set[E any] struct{}\n\n//go:noinline\nfunc (*set[E]) Add(E) { Get(&T{}) }\n",
        ],
    ),
    (
        "mid/use.go",
        &[
            "package mid\n\nimport \"example.com/p/base\"\n\nvar First = base.New(base.K)\n\nfunc G() base.I { return base.T{N: int(base.V)} }\n",
            "package mid\n\nimport . \"example.com/p/base\"\n\nvar First = New(1)\n\ntype w struct{ *T }\n\nfunc G() I { new(List[string]).Add(\"\"); return w{First} }\n",
        ],
    ),
    (
        "mid/own.go",
        &[
            "package mid\n\nvar a, b = c(), 1\n\nfunc c() int { return b }\n\nfunc init() { println(a, d(&b)) }\n",
            "package mid\n\nvar a, b = 1, c()\n\nfunc c() int { return a }\n\nfunc init() { println(a, d(&b)) }\n",
            "package mid\n\nfunc init() { n := c(); println(d(&n)) }\n\nfunc c() int { return len(E) }\n\nfunc init() { c() }\n",
            "package mid\n\nimport \"example.com/p/base\"\n\nvar a = []any{base.Box(c)}\n\nfunc c() int { return d(nil) }\n",
            "package mid\n\nimport \"example.com/p/base\"\n\nfunc c() int { return 0 }\n",
        ],
    ),
    (
        "mid/peer.go",
        &[
            "package mid\n\n//go:noinline\nfunc d(p *int) int { return *p }\n",
            "package mid\n\nvar held *int\n\n//go:noinline\nfunc d(p *int) int { held = p; return 0 }\n",
            "package mid\n\nfunc d(p *int) int { return c() + e(p) }\n\nfunc e(p *int) int { return d(p) }\n",
            "package mid\n\nfunc len(string) int { return 4 }\n\nfunc d[P any](p P) int { return 2 }\n",
        ],
    ),
    ("mid/e.txt", &["one", "two", ""]),
    ("mid/f.go", &["package mid\n\nfunc f() {}\n", "package mid\n\nfunc f()\n"]),
    ("mid/f.s", &["// Nothing.\n", "TEXT ·g(SB), 0, $0\n\tRET\n", "TEXT ·g(SB), 0, $8\n\tRET\n", ""]),
    (
        "mid/mid.go",
        &[
            "package mid\n\nimport \"example.com/p/base\"\n\ntype U = base.T\n\nfunc F(u U) int { return base.Get(&u) + base.At(nil) }\n",
            "package mid\n\nimport \"example.com/p/base\"\n\ntype U = base.T\n\n//go:noinline\nfunc F(u U) int { println(base.Box(u)); return base.Get(&u) }\n",
        ],
    ),
    (
        "main.go",
        &[
            "package main\n\nimport \"example.com/p/mid\"\n\nfunc main() { println(mid.F(mid.U{N: 1}), mid.E, mid.G().Size(), mid.First.N) }\n",
        ],
    ),
];

fn edit_at_random(seed: u64) {
    let served = Served::new(&[]);
    let (project, mut random) = (&served.project, fastrand::Rng::with_seed(seed));
    let put = |name: &str, text: &str, by_rename: bool| match text {
        "" => _ = fs::remove_file(project.path(name)),
        // As editors and version control do it.
        _ if by_rename => {
            project.write(".new", text);
            fs::rename(project.path(".new"), project.path(name)).unwrap();
        }
        _ => project.write(name, text),
    };
    for (name, texts) in FILES {
        put(name, texts[0], false);
    }
    let (mut standing, mut successes) = (vec![0; FILES.len()], 0);
    for _ in 0..40 {
        let at = random.usize(..FILES.len() - 1);
        let (name, texts) = FILES[at];
        let form = random.usize(..texts.len());
        put(name, texts[form], random.bool());
        if served.assert_equals_clean_build(if random.u8(..8) == 0 { "-tags mine" } else { "" }) {
            standing[at] = form;
            successes += 1;
        } else {
            put(name, texts[standing[at]], false);
        }
    }
    assert!(successes > 20);
}

#[test]
fn random_edits_and_file_operations_equal_clean_builds() {
    for seed in 1..=3 {
        edit_at_random(seed);
    }
}
