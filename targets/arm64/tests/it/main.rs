//! Compiled functions run under qemu, and give what the generic operations are defined to give.

mod generate;
#[path = "../../../link/tests/it/program.rs"]
mod program;

use ingot_ssa::{OpTable, Section};

use generate::{BUFFER_SIZE, Case};
use program::{Driver, addresses, compile};

/// Runs each function on each row of inputs, and prints its result mixed with what it left in the buffer.
const DRIVER: &str = "package driver
import _ \"unsafe\"
//go:linkname functions main.functions
var functions [COUNT]func(a, b, c uint64, buffer *[WORDS]uint64) uint64
var inputs = [...][3]uint64{INPUTS}
var buffer [WORDS]uint64
//go:linkname run main.main
func run() {
	for _, function := range &functions {
		for _, in := range &inputs {
			for i := range buffer { buffer[i] = uint64(i+1) * 0x9e3779b97f4a7c15 }
			sum := function(in[0], in[1], in[2], &buffer)
			for _, word := range &buffer { sum = sum*31 + word }
			println(sum)
		}
	}
}
";

fn check(minor: u8, cases: &[Case], inputs: &[[i64; 3]]) {
    let target = ingot_arm64::target(minor);
    let codes = compile(cases.iter().map(|case| case.function.clone()), target);
    let closure =
        |code: &ingot_targets::Code| addresses(&format!("{}·f", code.symbol), Section::ReadOnly, &[code.symbol]);
    let mut data: Vec<_> = codes.iter().map(closure).collect();
    data.push(addresses("main.functions", Section::Scalars, &data.iter().map(|data| data.symbol).collect::<Vec<_>>()));
    let rows: String = inputs.iter().map(|row| format!("{{{:#x}, {:#x}, {:#x}}}, ", row[0], row[1], row[2])).collect();
    let source = DRIVER.replace("COUNT", &cases.len().to_string()).replace("INPUTS", &rows);
    let output = Driver::new(&source.replace("WORDS", &(BUFFER_SIZE / 8).to_string())).run(&codes, &data);

    assert_eq!(output.lines().count(), cases.len() * inputs.len());
    let mut lines = output.lines();
    let mut compared = 0;
    for (case, code) in cases.iter().zip(&codes) {
        for (input, line) in inputs.iter().zip(&mut lines) {
            let Some(expected) = case.expected(*input) else { continue };
            compared += 1;
            if line != expected.to_string() {
                let listing: Vec<_> = code.instructions(target).into_iter().map(|line| line.text).collect();
                let function = ingot_ssa::print(&case.function, OpTable::GENERIC);
                panic!("on {input:x?}, {line} is not {expected}\n{function}\n{}", listing.join("\n"));
            }
        }
    }
    assert!(compared > cases.len() * inputs.len() / 2);
}

#[test]
fn random_functions_compute_what_their_operations_define() {
    let seed = std::env::var("INGOT_SEED").map_or(1, |seed| seed.parse().unwrap());
    let mut random = fastrand::Rng::with_seed(seed);
    for minor in [0, 1] {
        let cases: Vec<Case> = (0..3000).map(|number| Case::random(number, &mut random)).collect();
        let inputs: Vec<_> = (0..12).map(|_| [(); 3].map(|()| generate::number(&mut random))).collect();
        check(minor, &cases, &inputs);
    }
}

#[test]
fn branches_reach_across_long_functions() {
    // Past the reach of a test of one bit, and past that of any conditional branch.
    let cases = [5_000, 150_000].map(Case::with_long_branches);
    check(0, &cases, &[[0, 0, 3], [1, 0, 5], [0, 1, 7], [1, 1, 9]]);
}
