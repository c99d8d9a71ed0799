//! Compiled functions run, and give what the generic operations are defined to give.

use ingot_ssa::Op;

use crate::generate::{Case, number};
use crate::run::check;

/// Whether lowering could give the function to this target.
fn is_for_amd64(case: &Case) -> bool {
    let func = &case.function;
    func.listed().all(|id| match func[id].op {
        Op::UIntToFloat | Op::FloatToUInt | Op::BitReverse | Op::FRound => false,
        Op::Select => !func[id].ty.is_float(),
        // For zero, `BSF` leaves whatever the register held, which differs from run to run.
        Op::TrailingZerosNonZero => false,
        _ => true,
    })
}

#[test]
fn random_functions_compute_what_their_operations_define() {
    let mut random = fastrand::Rng::with_seed(1);
    for level in [1, 3] {
        let cases: Vec<Case> = (0..6000).map(|index| Case::random(index, &mut random)).filter(is_for_amd64).collect();
        let inputs: Vec<_> = (0..12).map(|_| [(); 3].map(|()| number(&mut random))).collect();
        check(ingot_amd64::target(level), &cases, &inputs);
    }
}

#[test]
fn branches_reach_across_long_functions() {
    let cases: Vec<_> = (10..24).chain([5_000]).map(Case::with_long_branches).collect();
    check(ingot_amd64::target(1), &cases, &[[0, 0, 3], [1, 0, 5], [0, 1, 7], [1, 1, 9]]);
}
