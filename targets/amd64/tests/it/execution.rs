//! Compiled functions run, and give what the generic operations are defined to give.

use ingot_amd64::AMD64;
use ingot_targets_testing::{check_long_branches, check_random_functions};

#[test]
fn random_functions_compute_what_their_operations_define() {
    for level in [0, 2] {
        check_random_functions(&AMD64, level, 4000);
    }
}

#[test]
fn branches_reach_across_long_functions() {
    check_long_branches(&AMD64, (10..24).chain([5_000]));
}
