//! For the rules that make one instruction of two accesses to neighbouring places.

use ingot_ssa::{Aux, Op, Site, ValueId};

#[derive(PartialEq)]
enum Base {
    Value(ValueId),
    Place(Aux),
}

/// Whether the generic address `second` is surely `distance` bytes after `first`.
pub fn follows(site: &Site, first: ValueId, second: ValueId, distance: i64) -> bool {
    let ((first_base, first), (second_base, second)) = (split(site, first), split(site, second));
    first_base == second_base && second.wrapping_sub(first) == distance
}

fn split(site: &Site, address: ValueId) -> (Base, i64) {
    let value = &site.func[address];
    match value.op {
        Op::OffPtr => (Base::Value(site.arg(address, 0)), value.imm),
        Op::Addr | Op::SlotAddr => (Base::Place(value.aux), value.imm),
        _ => (Base::Value(address), 0),
    }
}
