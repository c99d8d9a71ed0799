//! ppc64's shifts by a constant and its masks, which are all rotations with the ends of a run of ones.

use ingot_isa::Operand;

/// The first and the last one, counted from the top of `width` bits. The run may wrap around.
pub(super) fn run_of_ones(mask: u64, width: u32) -> Option<(i64, i64)> {
    let bit = |place: u32| mask >> (width - 1 - place % width) & 1 != 0;
    let mut starts = (0..width).filter(|&place| bit(place) && !bit(place + width - 1));
    let ones = (0..width).filter(|&place| bit(place)).count() as u32;
    match (starts.next(), starts.next()) {
        (Some(first), None) => Some((first.into(), ((first + ones - 1) % width).into())),
        _ => (ones == width).then_some((0, i64::from(width) - 1)),
    }
}

/// The instruction of the table that this one is another way to write.
pub(super) fn as_rotation(mnemonic: &str, operands: &[Operand]) -> Option<(String, Vec<Operand>)> {
    use Operand::Integer;
    let (stem, record) = mnemonic.strip_suffix("CC").map_or((mnemonic, ""), |stem| (stem, "CC"));
    let (count, from, third, to) = match operands {
        [count, from, to] | [count, from @ to] => (count, from, None, to),
        [count, from, Integer(third), to] => (count, from, Some(*third), to),
        _ => return None,
    };
    let by = |count: i64| Integer(count);
    let (general, count, ends) = match (stem, count, third) {
        ("SLD", &Integer(bits @ 0..64), None) => ("RLDICR", by(bits), vec![63 - bits]),
        ("SRD", &Integer(bits @ 0..64), None) => ("RLDICL", by(-bits & 63), vec![bits]),
        ("SLW", &Integer(bits @ 0..32), None) => ("RLWNM", by(bits), vec![0, 31 - bits]),
        ("SRW", &Integer(bits @ 0..32), None) => ("RLWNM", by(-bits & 31), vec![bits, 31]),
        ("CLRLSLWI", &Integer(cleared @ 0..32), Some(bits @ 0..)) => {
            ("RLWNM", by(bits), vec![cleared - bits, 31 - bits])
        }
        ("CLRLSLDI", &Integer(cleared @ 0..64), Some(bits @ 0..)) => ("RLDIC", by(bits), vec![cleared - bits]),
        ("RLWNM" | "RLWMI", _, Some(mask)) => {
            (stem, count.clone(), <[_; 2]>::from(run_of_ones(mask as u64, 32)?).into())
        }
        ("RLDC" | "RLDMI", &Integer(bits), Some(mask)) => {
            let (first, _) = run_of_ones(mask as u64, 64).filter(|ends| 63 - ends.1 == bits)?;
            (if stem == "RLDC" { "RLDIC" } else { "RLDIMI" }, by(bits), vec![first])
        }
        ("RLDCR", &Integer(bits @ 1..), Some(mask)) => {
            ("RLDICR", by(bits), vec![run_of_ones(mask as u64, 64).filter(|ends| ends.0 == 0)?.1])
        }
        ("RLDCL" | "RLDCR", Operand::Register(_) | Integer(0), Some(mask)) => {
            let end = match (stem, run_of_ones(mask as u64, 64)?) {
                ("RLDCL", (first, 63)) => first,
                ("RLDCR", (0, last)) => last,
                _ => return None,
            };
            let count = if *count == Integer(0) { super::ZERO.into() } else { count.clone() };
            return Some((format!("{mnemonic}.AT"), vec![count, from.clone(), end.into(), to.clone()]));
        }
        _ => return None,
    };
    let operands = [count, from.clone()].into_iter().chain(ends.into_iter().map(Integer)).chain([to.clone()]);
    Some((format!("{general}{record}"), operands.collect()))
}
