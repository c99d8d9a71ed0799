//! Shortens the way to the elements of `b[i:]`.
//!
//! Cutting a slice masks the offset, so that the pointer of an empty one stays inside its object. By the time that an
//! element is accessed, a check has usually shown that the mask is all ones.

use ingot_ssa::{Function, Op, Ty, ValueId};
use rustc_hash::FxHashMap;

use super::facts::Facts;
use crate::address::split_offset;
use crate::edit::Cursor;

/// For one block.
#[derive(Default)]
pub(super) struct Windows {
    unmasked: FxHashMap<ValueId, ValueId>,
}

impl Windows {
    /// Gives a load or a store an address without the mask, if it has such a mask.
    pub(super) fn shorten_address(&mut self, cursor: &mut Cursor, facts: &Facts, access: ValueId) {
        if !matches!(cursor.func[access].op, Op::Load | Op::Store) {
            return;
        }
        let (start, offset) = split_offset(cursor.func, cursor.func[access].args[0]);
        // Farther away, the pointer would trade one register for two.
        if cursor.func[start].op != Op::AddPtr || cursor.func[start].block != cursor.block {
            return;
        }
        let Some(plain) = self.unmasked.get(&start).copied().or_else(|| unmask(cursor, facts, start)) else { return };
        self.unmasked.insert(start, plain);
        cursor.func[access].args[0] = cursor.offset(plain, offset);
    }
}

/// Whether a pointer leads into an element of an array or a slice, and so is not nil. Like gc, this takes it that
/// arithmetic through `unsafe` never gives nil. Cutting a nil slice does, and is told by its mask.
pub(super) fn is_element(func: &Function, pointer: ValueId) -> bool {
    let (start, _) = split_offset(func, pointer);
    func[start].op == Op::AddPtr && !matches!(func[unscaled(func, func[start].args[1]).0].op, Op::And | Op::Const)
}

/// An offset as an index and perhaps a factor.
fn unscaled(func: &Function, offset: ValueId) -> (ValueId, Option<ValueId>) {
    match func[offset].args[..] {
        [index, scale] if func[offset].op == Op::Mul => (index, Some(scale)),
        _ => (offset, None),
    }
}

fn unmask(cursor: &mut Cursor, facts: &Facts, start: ValueId) -> Option<ValueId> {
    let func = &*cursor.func;
    let (base, offset) = (func[start].args[0], func[start].args[1]);
    let (masked, scale) = unscaled(func, offset);
    let (Op::And, &[x, y]) = (func[masked].op, &func[masked].args[..]) else { return None };
    let (index, _) = [(x, y), (y, x)].into_iter().find(|&(_, mask)| is_all_ones(func, facts, mask))?;
    let offset = scale.map_or(index, |scale| cursor.value(Op::Mul, Ty::I64, &[index, scale]));
    Some(cursor.value(Op::AddPtr, cursor.func[start].ty, &[base, offset]))
}

/// Whether the mask is the sign of a number that is negative here.
fn is_all_ones(func: &Function, facts: &Facts, mask: ValueId) -> bool {
    let (Op::SShrBounded, &[number, count]) = (func[mask].op, &func[mask].args[..]) else { return false };
    let is_negative = || {
        facts.interval(func, number).max < 0
            || facts.as_difference(func, number).is_some_and(|(x, y)| facts.is_at_most(func, x, y, -1))
    };
    func[count].constant() == Some(63) && is_negative()
}
