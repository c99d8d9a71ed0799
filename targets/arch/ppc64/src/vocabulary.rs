//! The constants and helpers that `ppc64.rules` may name, beyond the engine's own.

use ingot_ssa::{ValueId, Vocabulary};
use ingot_targets::Rotation;

use crate::{Power, rotate, table};

pub(crate) fn extend(vocabulary: &mut Vocabulary, power: Power) {
    for (number, name) in (0_i64..).zip(table::CONDITIONS) {
        vocabulary.constant(name, number);
    }
    vocabulary.constant("power9", power.has_power9());
    vocabulary.constant("power10", power.has_prefixes());
    Rotation::define(vocabulary);
    vocabulary.helper("is_single", rotate::is_single);
    vocabulary.helper("is_older", |first: ValueId, second: ValueId| first.index() < second.index());
}
