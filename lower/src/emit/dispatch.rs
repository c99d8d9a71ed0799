//! A jump on an integer among many constants: by table where they are dense, else by halving.

use ingot_ssa::{BlockId, Likely, Op, Ty, ValueId};

use super::Builder;

/// A table pays for its indirect jump from this many ranges on.
const TABLE_LEAST_RANGES: usize = 8;
/// At least one entry in this many must be a case.
const TABLE_MOST_SPARSE: i128 = 4;
const LINEAR_MOST_RANGES: usize = 3;

/// Consecutive constants that go to one block.
#[derive(Clone, Copy)]
struct Range {
    low: i128,
    high: i128,
    to: BlockId,
}

struct Subject {
    value: ValueId,
    signed: bool,
    otherwise: BlockId,
}

impl Builder {
    /// Ends the block. Of two equal constants, the first counts.
    pub(crate) fn dispatch(&mut self, value: ValueId, signed: bool, cases: &[(i64, BlockId)], otherwise: BlockId) {
        let mask = u64::MAX >> (64 - self.ty(value).bits());
        let number = |bits: i64| if signed { i128::from(bits) } else { i128::from(bits as u64 & mask) };
        let mut cases: Vec<_> = cases.iter().map(|&(bits, to)| (number(bits), to)).collect();
        cases.sort_by_key(|case| case.0);
        cases.dedup_by_key(|case| case.0);
        let ranges: Vec<_> = cases
            .chunk_by(|a, b| a.0 + 1 == b.0 && a.1 == b.1)
            .map(|run| Range { low: run[0].0, high: run[run.len() - 1].0, to: run[0].1 })
            .collect();
        self.search(&Subject { value, signed, otherwise }, &ranges);
    }

    fn search(&mut self, subject: &Subject, ranges: &[Range]) {
        if ranges.len() <= LINEAR_MOST_RANGES {
            for range in ranges {
                let hit = self.in_range(subject.value, range);
                self.if_jump(hit, range.to, Likely::Unknown);
            }
            return self.jump(subject.otherwise);
        }
        let span = ranges[ranges.len() - 1].high - ranges[0].low + 1;
        let covered: i128 = ranges.iter().map(|range| range.high - range.low + 1).sum();
        if ranges.len() >= TABLE_LEAST_RANGES && span <= covered * TABLE_MOST_SPARSE {
            return self.jump_by_table(subject, ranges, span as usize);
        }
        let (below, above) = ranges.split_at(ranges.len() / 2);
        let less = if subject.signed { Op::SLt } else { Op::ULt };
        let is_below = self.compare_imm(less, subject.value, above[0].low as i64);
        let upper = self.block();
        self.unless_jump(is_below, upper, Likely::Unknown);
        self.search(subject, below);
        self.enter(upper);
        self.search(subject, above);
    }

    fn in_range(&mut self, value: ValueId, range: &Range) -> ValueId {
        if range.low == range.high {
            return self.compare_imm(Op::Eq, value, range.low as i64);
        }
        let offset = self.binary_imm(Op::Sub, value, range.low as i64);
        self.compare_imm(Op::ULe, offset, (range.high - range.low) as i64)
    }

    fn jump_by_table(&mut self, subject: &Subject, ranges: &[Range], span: usize) {
        let low = ranges[0].low;
        let wide = self.resize(subject.value, subject.signed, Ty::I64);
        let index = self.binary_imm(Op::Sub, wide, low as i64);
        let inside = self.compare_imm(Op::ULt, index, span as i64);
        self.unless_jump(inside, subject.otherwise, Likely::First);
        let mut table = vec![subject.otherwise; span];
        for range in ranges {
            table[(range.low - low) as usize..=(range.high - low) as usize].fill(range.to);
        }
        self.terminate(Op::JumpTable, &[index], &table);
    }
}
