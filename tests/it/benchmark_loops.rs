//! The body of `for b.Loop()` does its work on every trip.

use crate::support::Project;

const BENCHMARKS: &str = r#"package p

import (
	"slices"
	"testing"
)

var seed uint64

func mix(x uint64) uint64 { return x * x }
func first(x, _ uint64) uint64 { return x }

func BenchmarkCall(b *testing.B) {
	x := seed
	for b.Loop() {
		mix(x)
	}
}

func BenchmarkBlank(b *testing.B) {
	x := seed
	for (b.Loop()) {
		_, _ = x*x, 0
	}
}

func BenchmarkArgument(b *testing.B) {
	x := seed
	for b.Loop() {
		first(1, x*x)
	}
}

func BenchmarkStored(b *testing.B) {
	x := seed
	for b.Loop() {
		seed = x * x
	}
}

func BenchmarkInnerLoop(b *testing.B) {
	x := seed
	for b.Loop() {
		for range slices.Values([]int{1, 2}) {
			mix(x)
		}
	}
}
"#;

#[test]
fn work_that_never_changes_stays_in_the_loop() {
    let project = Project::module(&[("p_test.go", BENCHMARKS)]);
    let listed = project.ingot("asm --json --target amd64 p_test.go").expect(0, &[]).json_lines();
    let is_benchmark = |name: &str| name.contains(".Benchmark") && !name.contains("-range");
    let benchmarks: Vec<_> = listed.iter().filter(|it| is_benchmark(it["name"].as_str().unwrap())).collect();
    assert_eq!(benchmarks.len(), 5);
    for function in benchmarks {
        let code = function["instructions"].as_array().unwrap();
        let products = code.iter().filter(|it| it["text"].as_str().unwrap().starts_with("IMUL"));
        let products: Vec<_> = products.map(|it| it["offset"].as_u64().unwrap()).collect();
        // A jump to the very start follows the growth of the stack.
        let loops: Vec<_> = code
            .iter()
            .filter_map(|it| Some(it["jump"].as_u64().filter(|&to| to > 0)?..it["offset"].as_u64()?))
            .collect();
        let is_repeated = |product: &u64| loops.iter().any(|span| span.contains(product));
        assert!(!products.is_empty() && products.iter().all(is_repeated), "{function:#}");
    }
}
