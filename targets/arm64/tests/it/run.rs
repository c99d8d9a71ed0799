//! Runs generated functions on a target, and holds their results against the definitions of their operations.

use ingot_ssa::{OpTable, Section};
use ingot_targets::{Code, Target};

use crate::generate::{BUFFER_SIZE, Case};
use crate::program::{Driver, addresses, compile};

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

pub fn check(target: &'static dyn Target, cases: &[Case], inputs: &[[i64; 3]]) {
    let codes = compile(cases.iter().map(|case| case.function.clone()), target);
    let closure = |code: &Code| addresses(&format!("{}·f", code.symbol), Section::ReadOnly, &[code.symbol]);
    let mut data: Vec<_> = codes.iter().map(closure).collect();
    data.push(addresses("main.functions", Section::Scalars, &data.iter().map(|data| data.symbol).collect::<Vec<_>>()));
    let rows: String = inputs.iter().map(|row| format!("{{{:#x}, {:#x}, {:#x}}}, ", row[0], row[1], row[2])).collect();
    let source = DRIVER.replace("COUNT", &cases.len().to_string()).replace("INPUTS", &rows);
    let output = Driver::new(target, &source.replace("WORDS", &(BUFFER_SIZE / 8).to_string())).run(&codes, &data);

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
