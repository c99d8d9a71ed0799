//! Runs the generic rules, and defines the helpers that only they use.

use ingot_abi::names;
use ingot_ssa::{
    Aux, Function, Op, OpTable, Order, Reach, RuleError, RuleLoop, RuleSet, Site, SymbolKind, Ty, ValueId, Vocabulary,
    evaluate, fold, known_zeros, merge_equal_values,
};

use crate::Machine;
use crate::address::is_offset;
use crate::allocators::is_new_object;
use crate::context::Context;

pub const GENERIC_RULES: &str = include_str!("generic.rules");

/// Rules that hide what a value means wait until the passes that reason about it have run.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Phase {
    Early,
    Remainders,
    Divisibility,
    Late,
}

/// `phase()` in a rule is below this.
pub const RULE_PHASES: i64 = Phase::Late as i64 + 1;

pub(crate) fn run(func: &mut Function, cx: &Context, phase: Phase) -> Result<(), RuleLoop> {
    let divides_by_constant = |value: ValueId| {
        matches!(func[value].op, Op::SDiv | Op::UDiv | Op::NatDiv | Op::SRem | Op::URem | Op::NatRem)
            && func[func.arg(value, 1)].op == Op::Const
    };
    if matches!(phase, Phase::Remainders | Phase::Divisibility) && !func.listed().any(divides_by_constant) {
        return Ok(());
    }
    if cx.options.rules.rewrite_in_phase(func, Order::OperandsFirst, phase as i64)? && phase == Phase::Remainders {
        merge_equal_values(func, OpTable::GENERIC, |_| Reach::Dominated);
    }
    Ok(())
}

/// Loads [`GENERIC_RULES`], or an edited copy of them.
pub fn load_rules(text: &str, machine: Machine) -> Result<RuleSet, RuleError> {
    RuleSet::load("generic.rules", text, &vocabulary(machine))
}

/// The names that generic rules may use.
pub fn vocabulary(machine: Machine) -> Vocabulary {
    let mut vocabulary = Vocabulary::new(OpTable::GENERIC);
    vocabulary.constant("REMAINDERS", Phase::Remainders as i64);
    vocabulary.constant("DIVISIBILITY", Phase::Divisibility as i64);
    vocabulary.constant("LATE", Phase::Late as i64);
    vocabulary.constant("has_select", machine.conditional_select);
    vocabulary.site_helper("phase", |site: &Site| site.phase);
    vocabulary.site_helper("can_fold", |site: &Site| fold(site.func, site.root).is_some());
    vocabulary.site_helper("folded", |site: &Site| fold(site.func, site.root).unwrap_or(0));
    vocabulary.site_helper("is_first", |site: &Site, x: ValueId| site.arg(site.root, 0) == x);
    vocabulary.site_helper("possible_ones", |site: &Site, x: ValueId| {
        let ty = site.func[x].ty;
        (!known_zeros(site.func, x) & ty.mask()) as i64
    });
    vocabulary.site_helper("is_never_nil", |site: &Site, x: ValueId| is_never_nil(site.func, x));
    vocabulary.site_helper("is_offset", |site: &Site, x: ValueId, p: ValueId| is_offset(site.func, x, p));
    vocabulary.helper("are_distinct", are_distinct);
    vocabulary.helper("has_bytes", move |s: Aux, at: i64, t: Ty| read(s, at, t, machine).is_some());
    vocabulary.helper("bytes", move |s: Aux, at: i64, t: Ty| read(s, at, t, machine).unwrap_or(0));
    vocabulary.helper(
        "float",
        |t: Ty, c: i64| if t == Ty::F32 { (c as f32).to_bits().into() } else { (c as f64).to_bits() as i64 },
    );
    vocabulary.helper("is_nan", |t: Ty, c: i64| evaluate(Op::FNe, Ty::Bool, t, &[c, c]) == Some(1));
    vocabulary.helper("exact_reciprocal", exact_reciprocal);
    vocabulary.helper("reciprocal", reciprocal);
    vocabulary.helper("inverse", inverse);
    vocabulary.helper("udiv", |a: i64, b: i64| (a as u64).checked_div(b as u64).unwrap_or(0) as i64);
    vocabulary
}

pub(crate) fn is_never_nil(func: &Function, pointer: ValueId) -> bool {
    matches!(func[pointer].op, Op::Addr | Op::SlotAddr | Op::Context) || is_new_object(func, pointer)
}

/// Whether two symbols surely have different addresses: descriptors and itabs do, if their names differ.
fn are_distinct(a: Aux, b: Aux) -> bool {
    let (Aux::Symbol(a), Aux::Symbol(b)) = (a, b) else { return false };
    let both_start = |prefix: &str| a.name().starts_with(prefix) && b.name().starts_with(prefix);
    a.kind() == SymbolKind::ReadOnly
        && a.name() != b.name()
        && (both_start(names::DESCRIPTOR) || both_start(names::ITAB))
}

/// The number at an offset in a constant symbol.
fn read(symbol: Aux, offset: i64, ty: Ty, machine: Machine) -> Option<i64> {
    let Aux::Symbol(symbol) = symbol else { return None };
    let bytes = symbol.content()?.get(usize::try_from(offset).ok()?..)?.get(..ty.size() as usize)?;
    let append = |number: i64, &byte: &u8| number << 8 | i64::from(byte);
    let number = if machine.big_endian { bytes.iter().fold(0, append) } else { bytes.iter().rev().fold(0, append) };
    (ty != Ty::Ptr).then_some(number)
}

/// The bits of `1 / c` for a float that is a power of two with a normal reciprocal, and 0 for any other.
fn exact_reciprocal(ty: Ty, bits: i64) -> i64 {
    let (fraction_bits, bias) = if ty == Ty::F32 { (23, 127) } else { (52, 1023) };
    let exponent = bits >> fraction_bits & (2 * bias + 1);
    let is_exact = bits & ((1 << fraction_bits) - 1) == 0 && (1..2 * bias).contains(&exponent);
    if is_exact { bits ^ (exponent ^ (2 * bias - exponent)) << fraction_bits } else { 0 }
}

/// The low 64 bits of `2^power / divisor`, rounded up.
fn reciprocal(power: i64, divisor: i64) -> i64 {
    (1u128 << power.clamp(0, 127)).div_ceil(u128::from((divisor as u64).max(1))) as i64
}

/// The number that an odd one must be multiplied by to give 1, modulo 2^64. Each step doubles the right bits.
fn inverse(odd: i64) -> i64 {
    (0..5).fold(odd, |guess, _| guess.wrapping_mul(2i64.wrapping_sub(odd.wrapping_mul(guess))))
}
