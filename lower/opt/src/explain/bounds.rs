//! Which half of a bounds check range analysis could not prove.
//!
//! It puts each half, as a comparison that nothing uses, before the check, and sees which the pass decides.

use ingot_ssa::{Function, Op, Ty};

use super::Trail;
use crate::context::Context;
use crate::edit::{holds, relist};
use crate::ranges;

/// What is known of the two halves of `0 <= x && x < y`, or of `x <= y` for a slice. `None` is the doubt.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub struct Doubt {
    /// The `imm` of the `CheckBounds`.
    pub kind: i64,
    pub is_natural: Option<bool>,
    pub is_within: Option<bool>,
}

pub(super) fn doubts(func: &Function, cx: &Context) -> Vec<(Trail, Doubt)> {
    if !holds(func, |op| op == Op::CheckBounds) {
        return Vec::new();
    }
    let (mut probed, mut probes) = (func.clone(), Vec::new());
    for block in probed.block_ids() {
        relist(&mut probed, block, |cursor, check| {
            if let (Op::CheckBounds, &[_, x, y, _]) = (cursor.func[check].op, &cursor.func[check].args[..]) {
                let (kind, zero) = (cursor.func[check].imm, cursor.constant(Ty::I64, 0));
                let is_index = kind | 1 == ingot_ssa::BoundsKind::Index.imm(true);
                let natural = cursor.value(Op::SLe, Ty::Bool, &[zero, x]);
                let within = cursor.value(if is_index { Op::SLt } else { Op::SLe }, Ty::Bool, &[x, y]);
                probes.push((Trail::of(func, cursor.pos), kind, natural, within));
            }
            true
        });
    }
    ranges::run(&mut probed, cx);
    let verdict = |probe| probed[probed.resolve(probe)].constant().map(|bits| bits != 0);
    let doubt = |(trail, kind, natural, within)| {
        (trail, Doubt { kind, is_natural: verdict(natural), is_within: verdict(within) })
    };
    probes.into_iter().map(doubt).collect()
}
