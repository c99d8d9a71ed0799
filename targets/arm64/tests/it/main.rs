//! Compiled functions run under qemu, and give what the generic operations are defined to give.

mod generate;
#[path = "../../../link/tests/it/program.rs"]
mod program;
mod run;

use generate::Case;
use run::check;

#[test]
fn random_functions_compute_what_their_operations_define() {
    let seed = std::env::var("INGOT_SEED").map_or(1, |seed| seed.parse().unwrap());
    let mut random = fastrand::Rng::with_seed(seed);
    for minor in [0, 1] {
        let cases: Vec<Case> = (0..3000).map(|number| Case::random(number, &mut random)).collect();
        let inputs: Vec<_> = (0..12).map(|_| [(); 3].map(|()| generate::number(&mut random))).collect();
        check(ingot_arm64::target(minor), &cases, &inputs);
    }
}

#[test]
fn branches_reach_across_long_functions() {
    // Past the reach of a test of one bit, and past that of any conditional branch.
    let cases = [5_000, 150_000].map(Case::with_long_branches);
    check(ingot_arm64::target(0), &cases, &[[0, 0, 3], [1, 0, 5], [0, 1, 7], [1, 1, 9]]);
}
