//! The constants and helpers that `arm64.rules` may name, beyond the engine's own.

use ingot_ssa::{Aux, Op, Site, Ty, ValueId, Vocabulary};
use ingot_targets::Traits;

use crate::{MACHINE, block, field, immediate, table};

pub fn extend(vocabulary: &mut Vocabulary) {
    for (number, name) in (0_i64..).zip(table::CONDITIONS) {
        vocabulary.constant(name, number);
    }
    vocabulary.constant("ROTATED", field::modifier(field::ROTATED, 0));
    vocabulary.constant("MAX_UNROLLED", block::MAX_UNROLLED);
    vocabulary.helper("mirror", mirror);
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
    vocabulary.site_helper("is_last_carry", is_last_carry);
    vocabulary.site_helper("follows", |site: &Site, first: ValueId, second: ValueId, distance: i64| {
        let ((first_base, first), (second_base, second)) = (split_address(site, first), split_address(site, second));
        first_base == second_base && second.wrapping_sub(first) == distance
    });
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

#[derive(PartialEq)]
enum Base {
    Value(ValueId),
    Place(Aux),
}

/// A generic address as a base and an offset.
fn split_address(site: &Site, address: ValueId) -> (Base, i64) {
    let value = &site.func[address];
    match value.op {
        Op::OffPtr => (Base::Value(site.arg(address, 0)), value.imm),
        Op::Addr | Op::SlotAddr => (Base::Place(value.aux), value.imm),
        _ => (Base::Value(address), 0),
    }
}
