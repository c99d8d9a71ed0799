//! The constants and helpers that `amd64.rules` may name, beyond the engine's own.

use ingot_isa::amd64::CONDITIONS;
use ingot_ssa::{Op, Site, ValueId, Vocabulary};

use crate::x86::cc;

pub(crate) fn extend(vocabulary: &mut Vocabulary, level: u8) {
    for (number, (name, ..)) in (0i64..).zip(CONDITIONS) {
        vocabulary.constant(name, number);
    }
    vocabulary.constant("FEQ", cc::FLOAT_EQ);
    vocabulary.constant("FNE", cc::FLOAT_NE);
    vocabulary.constant("v3", level >= 3);
    vocabulary.helper("mirrored", cc::mirrored);
    vocabulary.site_helper("follows", ingot_targets::follows);
    vocabulary.site_helper("is_load", |site: &Site, value: ValueId| site.func[value].op == Op::Load);
    vocabulary.site_helper("compares", |site: &Site, value: ValueId| {
        matches!(site.func[value].op, Op::Eq | Op::Ne | Op::SLt | Op::SLe | Op::ULt | Op::ULe)
    });
    vocabulary.site_helper("is_slot_address", |site: &Site, value: ValueId| site.func[value].op == Op::SlotAddr);
    vocabulary.site_helper("clears_word", |site: &Site, write: ValueId| {
        let content = || &site.func[site.arg(write, 1)];
        site.func[write].op == Op::Store && content().constant() == Some(0) && content().ty.size() == 8
    });
    // Optimized functions number their values in order.
    vocabulary.site_helper("just_above", |site: &Site, value: ValueId| site.root.0.wrapping_sub(value.0) <= 2);
    vocabulary.site_helper("has_result", |site: &Site, atomic: ValueId| {
        let func = site.func;
        func[func[atomic].block].values.iter().any(|&id| func[id].op == Op::Pick && func[id].args[0] == atomic)
    });
}
