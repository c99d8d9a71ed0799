//! Runs generated functions on a target, and holds their results against the definitions of their operations.

use ingot_ssa::{Features, Op, OpTable, Section, Support};
use ingot_targets::{Code, Family};

use crate::generate::{BUFFER_SIZE, Case, number};
use crate::program::{Driver, addresses, compile};

/// Runs each function on each row of inputs for which it is defined, and prints its result mixed with what it left in the buffer.
const DRIVER: &str = "package driver
import _ \"unsafe\"
//go:linkname functions main.functions
var functions [COUNT]func(a, b, c uint64, buffer *[WORDS]uint64) uint64
var inputs = [...][3]uint64{INPUTS}
var defined = [COUNT]uint32{DEFINED}
var buffer [WORDS]uint64
//go:linkname run main.main
func run() {
	for number, function := range &functions {
		for row, in := range &inputs {
			if defined[number]>>row&1 == 0 { continue }
			for i := range buffer { buffer[i] = uint64(i+1) * 0x9e3779b97f4a7c15 }
			sum := function(in[0], in[1], in[2], &buffer)
			for _, word := range &buffer { sum = sum*31 + word }
			println(sum)
		}
	}
}
";

/// Checks `count` random functions on one variant. `INGOT_SEED` picks others.
pub fn check_random_functions(family: &'static Family, level: usize, count: usize) {
    let mut random = fastrand::Rng::with_seed(std::env::var("INGOT_SEED").map_or(1, |seed| seed.parse().unwrap()));
    let suits = |case: &Case| could_be_lowered(case, &family.variants[level].features, family.emulator().is_none());
    let cases: Vec<Case> = (0..).map(|index| Case::random(index, &mut random)).filter(suits).take(count).collect();
    let inputs: Vec<_> = (0..12).map(|_| [(); 3].map(|()| number(&mut random))).collect();
    check(family, level, &cases, &inputs);
}

/// Checks branches that skip chains of these lengths, each step of which is two operations.
pub fn check_long_branches(family: &'static Family, lengths: impl IntoIterator<Item = u32>) {
    let cases: Vec<_> = lengths.into_iter().map(Case::with_long_branches).collect();
    check(family, 0, &cases, &[[0, 0, 3], [1, 0, 5], [0, 1, 7], [1, 1, 9]]);
}

/// Whether the earlier stages could give the function to a machine with these features.
pub(crate) fn could_be_lowered(case: &Case, features: &Features, is_host: bool) -> bool {
    // An emulator may lack what the runtime would have to ask for.
    let has = |support| support == Support::Yes || support != Support::No && is_host;
    case.function.listed().map(|id| &case.function[id]).all(|value| match value.op {
        Op::UIntToFloat | Op::FloatToUInt => features.unsigned_floats,
        Op::TrailingZeros | Op::TrailingZerosNonZero | Op::BitLen => features.count_zeros,
        Op::WideDiv | Op::WideRem => features.wide_divide == Support::Yes,
        Op::BitReverse => has(features.bit_reverse),
        Op::PopCount => has(features.pop_count),
        Op::FFloor | Op::FCeil | Op::FTrunc | Op::FRoundEven => has(features.rounding),
        Op::FRound => has(features.round_away),
        Op::FMulAdd => has(features.multiply_add),
        Op::Select => features.float_select || !value.ty.is_float(),
        _ => true,
    })
}

pub(crate) fn check(family: &'static Family, level: usize, cases: &[Case], inputs: &[[i64; 3]]) {
    let target = family.variants[level].back_end;
    let codes = compile(cases.iter().map(|case| case.function.clone()), target);
    let closure = |code: &Code| addresses(&format!("{}·f", code.symbol), Section::ReadOnly, &[code.symbol]);
    let mut data: Vec<_> = codes.iter().map(closure).collect();
    data.push(addresses("main.functions", Section::Scalars, &data.iter().map(|data| data.symbol).collect::<Vec<_>>()));
    let rows: String = inputs.iter().map(|row| format!("{{{:#x}, {:#x}, {:#x}}}, ", row[0], row[1], row[2])).collect();
    let results = |case: &Case| inputs.iter().map(|&input| case.expected(input, family)).collect();
    let expected: Vec<Vec<Option<u64>>> = cases.iter().map(results).collect();
    let mask =
        |results: &[Option<u64>]| results.iter().rev().fold(0, |mask, result| 2 * mask + u32::from(result.is_some()));
    let defined: String = expected.iter().map(|results| format!("{},\n", mask(results))).collect();
    let source =
        DRIVER.replace("COUNT", &cases.len().to_string()).replace("INPUTS", &rows).replace("DEFINED", &defined);
    let output =
        Driver::new(family, level, &source.replace("WORDS", &(BUFFER_SIZE / 8).to_string())).run(&codes, &data);

    let compared = expected.iter().flatten().flatten().count();
    assert_eq!(output.lines().count(), compared);
    let (mut lines, mut faults) = (output.lines(), Vec::new());
    for ((case, code), results) in cases.iter().zip(&codes).zip(expected) {
        let defined = inputs.iter().zip(results).filter_map(|(input, result)| Some((input, result?)));
        for ((input, expected), line) in defined.zip(&mut lines) {
            if line != expected.to_string() {
                let listing: Vec<_> = code.instructions(target).into_iter().map(|line| line.text).collect();
                let function = ingot_ssa::print(&case.function, OpTable::GENERIC);
                let line: u64 = line.parse().unwrap();
                faults
                    .push(format!("on {input:x?}, {line:#x} is not {expected:#x}\n{function}\n{}", listing.join("\n")));
            }
        }
    }
    let shortest = faults.iter().min_by_key(|fault| fault.len());
    assert!(faults.is_empty(), "{} results are wrong; {}", faults.len(), shortest.unwrap());
    assert!(compared > cases.len() * inputs.len() / 3);
}
