//! Compiled functions run under qemu, and give what the generic operations are defined to give.

use ingot_arm64::ARM64;
use ingot_targets_testing::{check_long_branches, check_random_functions};

#[test]
fn random_functions_compute_what_their_operations_define() {
    for minor in [0, 1] {
        check_random_functions(&ARM64, minor, 3000);
    }
}

#[test]
fn branches_reach_across_long_functions() {
    // Past the reach of a test of one bit, and past that of any conditional branch.
    check_long_branches(&ARM64, [5_000, 150_000]);
}
