//! The constants and helpers that `arm64.rules` may name, beyond the engine's own.

use ingot_ssa::{Op, Site, Ty, ValueId, Vocabulary};
use ingot_targets::{Traits, follows};

use crate::regs::MACHINE;
use crate::{block, field, immediate, table};

pub(crate) fn extend(vocabulary: &mut Vocabulary) {
    for (number, name) in (0_i64..).zip(table::CONDITIONS) {
        vocabulary.constant(name, number);
    }
    vocabulary.constant("ROTATED", field::modifier(field::ROTATED, 0));
    vocabulary.constant("MAX_UNROLLED", block::MAX_UNROLLED);
    vocabulary.constant("SIGNED_RIGHT", field::SIGNED_RIGHT);
    vocabulary.helper("mirror", mirror);
    vocabulary.helper("flags_for", flags_for);
    vocabulary.helper("widen_logical", immediate::widen_logical);
    vocabulary.helper("field", field::new);
    vocabulary.helper("mask_field", field::of_mask);
    vocabulary.helper("unsigned_of_unsigned", field::unsigned_of_unsigned);
    vocabulary.helper("signed_of_unsigned", field::signed_of_unsigned);
    vocabulary.helper("signed_of_signed", field::signed_of_signed);
    vocabulary.helper("unsigned_shift", field::unsigned_shift);
    vocabulary.helper("signed_shift", field::signed_shift);
    vocabulary.helper("extension", field::extension);
    vocabulary.helper("fills", field::fills);
    vocabulary.site_helper("is_part", |site: &Site, value: ValueId| has_trait(site, value, Traits::FOLDED));
    vocabulary.site_helper("is_zero_extended", |site: &Site, value: ValueId| {
        has_trait(site, value, Traits::CLEARS_ABOVE_WIDTH)
            || site.func[value].ty == Ty::I32 && has_trait(site, value, Traits::CLEARS_UPPER_HALF)
    });
    vocabulary.site_helper("compares_words", |site: &Site, value: ValueId| {
        matches!(site.func[value].op, Op::Eq | Op::Ne | Op::SLt | Op::SLe | Op::ULt | Op::ULe)
            && site.func[site.arg(value, 0)].ty.size() >= 4
    });
    vocabulary.site_helper("is_last_carry", is_last_carry);
    vocabulary.site_helper("follows", follows);
}

fn has_trait(site: &Site, value: ValueId, traits: Traits) -> bool {
    MACHINE.def(site.func[value].op).is_some_and(|def| def.traits.contains(traits))
}

/// Whether the flags are likely to hold `carry` still at the root. Values are numbered much in the order in which
/// they run; a wrong guess only costs the instructions that save the carry and bring it back.
fn is_last_carry(site: &Site, carry: ValueId) -> bool {
    const FARTHEST: usize = 32;
    let changes_flags =
        |op| matches!(op, table::GetCarry | table::GetBorrow | table::CSET | Op::Call | Op::CheckBounds);
    let between = site.func.values.get(carry.index() + 1..site.root.index()).filter(|values| values.len() <= FARTHEST);
    site.func[carry].block == site.func[site.root].block
        && between.is_some_and(|values| !values.iter().any(|value| changes_flags(value.op)))
}

/// The condition that holds after a comparison with its operands exchanged.
fn mirror(condition: i64) -> i64 {
    let name = table::CONDITIONS[condition as usize];
    let pairs = [("LO", "HI"), ("LS", "HS"), ("LT", "GT"), ("LE", "GE")];
    let mirrored = pairs.iter().flat_map(|&(a, b)| [(a, b), (b, a)]).find(|pair| pair.0 == name);
    mirrored
        .and_then(|(_, other)| table::CONDITIONS.iter().position(|&name| name == other))
        .map_or(condition, |at| at as i64)
}

/// Values of the flags N, Z, C and V, from the highest bit down, under which the condition holds.
pub(crate) fn flags_for(condition: i64) -> i64 {
    match table::CONDITIONS[condition as usize] {
        "MI" | "LT" | "LE" => 0b1000,
        "EQ" => 0b0100,
        "HS" | "HI" => 0b0010,
        "VS" => 0b0001,
        _ => 0,
    }
}
