//! The constants and helpers that the three targets' rules may name, beyond the engine's own.

use ingot_ssa::{Op, Site, Ty, ValueId, Vocabulary};
use ingot_targets::Traits;

use crate::{Conventions, table};

/// How far above a value its operands are looked at.
const DEPTH: u32 = 4;

pub(crate) fn extend(vocabulary: &mut Vocabulary, conventions: &'static Conventions) {
    for (number, name) in (0_i64..).zip(table::CONDITIONS) {
        vocabulary.constant(name, number);
    }
    for (name, number) in [("FEQ", table::FEQ), ("FLT", table::FLT), ("FLE", table::FLE)] {
        vocabulary.constant(name, number);
    }
    vocabulary.constant("unaligned_access", conventions.unaligned_access);
    for (name, op) in [("is_addend", conventions.core.add), ("is_short_mask", conventions.core.and)] {
        let fits = conventions.machine.def(op).and_then(|def| def.inputs[1].immediate).expect("it takes an immediate");
        vocabulary.helper(name, move |value: i64| fits(value, Ty::I64));
    }
    vocabulary.site_helper("unsigned_bits", |site: &Site, value: ValueId| widths(conventions, site, value, DEPTH).0);
    vocabulary.site_helper("signed_bits", |site: &Site, value: ValueId| widths(conventions, site, value, DEPTH).1);
}

/// How many low bits of the value's register give all of it by zero extension, and how many by sign extension.
/// Nothing is known of a generic operation, whose upper bits are still open.
fn widths(conventions: &Conventions, site: &Site, id: ValueId, depth: u32) -> (i64, i64) {
    let (value, core) = (&site.func[id], conventions.core);
    let operand = |index| widths(conventions, site, site.arg(id, index), depth - 1);
    let bits = |ty: Ty| if ty == Ty::Bool { 1 } else { i64::from(ty.bits()) };
    let has = |traits| conventions.machine.def(value.op).is_some_and(|def| def.traits.contains(traits));
    let (unsigned, signed) = match value.op {
        Op::Const => (64 - value.imm.leading_zeros() as i64, 65 - (value.imm ^ value.imm >> 63).leading_zeros() as i64),
        table::LOADU => (bits(value.ty).min(8 * value.imm), 64),
        table::LOADS => (64, 8 * value.imm),
        table::ZEXT => (bits(site.func[site.arg(id, 0)].ty), 64),
        table::SEXT => (64, site.func[site.arg(id, 0)].ty.bits().into()),
        op if op == core.less || op == core.below => (1, 64),
        _ if has(Traits::CLEARS_ABOVE_WIDTH) => (bits(value.ty), 64),
        _ if has(Traits::FILLS_WITH_SIGN) => (64, bits(value.ty)),
        _ if depth == 0 => (64, 64),
        Op::Trunc | table::Extended => operand(0),
        op if op == core.and || op == core.or || op == core.xor => {
            let (x, y) = (operand(0), operand(1));
            (if op == core.and { x.0.min(y.0) } else { x.0.max(y.0) }, x.1.max(y.1))
        }
        op if op == core.shift_right => {
            ((operand(0).0 - site.func[site.arg(id, 1)].constant().map_or(0, |count| count & 63)).max(0), 64)
        }
        _ => (64, 64),
    };
    (unsigned, signed.min(unsigned + 1))
}
