//! The constants and helpers that `s390x.rules` may name, beyond the engine's own.

use ingot_ssa::Vocabulary;
use ingot_targets::Rotation;

use crate::table::{ALWAYS, CARRY, EQ, GT, LT, NE};

pub(crate) fn extend(vocabulary: &mut Vocabulary) {
    let masks = [("EQ", EQ), ("NE", NE), ("LT", LT), ("GT", GT), ("ALWAYS", ALWAYS), ("CARRY", CARRY)];
    for (name, mask) in masks.into_iter().chain([("LE", LT | EQ), ("GE", GT | EQ), ("BORROW", ALWAYS ^ CARRY)]) {
        vocabulary.constant(name, mask);
    }
    Rotation::define(vocabulary);
}
