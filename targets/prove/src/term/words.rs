//! Makes terms that move bits or do arithmetic.
//!
//! Masks and shifts by constants become pieces side by side, and the low bits of a result are computed from the low
//! bits of its operands. So two ways to spell one computation mostly end as one term.

use super::{Kind, Node, Term, Terms, ones};

/// A constant with more runs of equal bits than this does not cut its partner into pieces.
const MOST_RUNS: u32 = 3;

impl Terms {
    /// A constant goes last.
    fn ordered(&self, a: Term, b: Term) -> [Term; 2] {
        if (self.value(a).is_some(), a) <= (self.value(b).is_some(), b) { [a, b] } else { [b, a] }
    }

    pub(super) fn halves(&self, term: Term) -> Option<[Term; 2]> {
        (self[term].kind == Kind::Concat).then(|| [self[term].args[0], self[term].args[1]])
    }

    pub(super) fn operand_of(&self, kind: Kind, term: Term) -> Option<Term> {
        (self[term].kind == kind).then(|| self[term].args[0])
    }

    /// The part below bit `at` comes last.
    pub(super) fn cut(&mut self, term: Term, at: u32) -> [Term; 2] {
        [self.extract(term, at, self.width(term) - at), self.low(term, at)]
    }

    /// How many of the top bits are plainly zero.
    pub(crate) fn leading_zeros(&self, term: Term) -> u32 {
        let top = self.halves(term).map_or(term, |halves| halves[0]);
        self.value(top).map_or(0, |bits| bits.leading_zeros() - (128 - self.width(top)))
    }

    pub(crate) fn not(&mut self, a: Term) -> Term {
        if let Some([high, low]) = self.halves(a) {
            let [high, low] = [high, low].map(|half| self.not(half));
            return self.concat(high, low);
        }
        self.operand_of(Kind::Not, a).unwrap_or_else(|| self.plain(Kind::Not, self.width(a), &[a]))
    }

    pub(crate) fn and(&mut self, a: Term, b: Term) -> Term {
        self.bitwise(Kind::And, a, b)
    }

    pub(crate) fn or(&mut self, a: Term, b: Term) -> Term {
        self.bitwise(Kind::Or, a, b)
    }

    pub(crate) fn xor(&mut self, a: Term, b: Term) -> Term {
        self.bitwise(Kind::Xor, a, b)
    }

    pub(super) fn bitwise(&mut self, kind: Kind, a: Term, b: Term) -> Term {
        let ([a, b], width) = (self.ordered(a, b), self.width(a));
        if self.value(a).is_some() {
            return self.plain(kind, width, &[a, b]);
        }
        let are_opposite = self.operand_of(Kind::Not, b) == Some(a);
        match (kind, self.value(b)) {
            (Kind::And, Some(0)) => return b,
            (_, Some(0)) => return a,
            (Kind::And, Some(bits)) if bits == ones(width) => return a,
            (Kind::Or, Some(bits)) if bits == ones(width) => return b,
            (_, Some(bits)) if bits == ones(width) => return self.not(a),
            (Kind::Xor, _) if a == b => return self.constant(width, 0),
            _ if a == b => return a,
            _ if are_opposite => return self.constant(width, if kind == Kind::And { 0 } else { u128::MAX }),
            _ => {}
        }
        let Some(at) = self.seam(b).or_else(|| self.seam(a)) else { return self.plain(kind, width, &[a, b]) };
        let ([a_high, a_low], [b_high, b_low]) = (self.cut(a, at), self.cut(b, at));
        let (high, low) = (self.bitwise(kind, a_high, b_high), self.bitwise(kind, a_low, b_low));
        self.concat(high, low)
    }

    /// A place at which cutting the term leaves a constant piece by itself, or brings it nearer to that.
    fn seam(&self, term: Term) -> Option<u32> {
        if let Some(bits) = self.value(term) {
            let changes = (bits ^ bits >> 1) & ones(self.width(term) - 1);
            return (1..MOST_RUNS).contains(&changes.count_ones()).then(|| changes.trailing_zeros() + 1);
        }
        let mut pieces = std::iter::successors(Some(term), |&rest| Some(self.halves(rest)?[1]));
        let is_constant = |rest: Term| self.value(self.halves(rest).map_or(rest, |halves| halves[0])).is_some();
        self.halves(term).filter(|_| pieces.any(is_constant)).map(|[_, low]| self.width(low))
    }

    pub(crate) fn neg(&mut self, a: Term) -> Term {
        match self.width(a) {
            1 => a,
            width => self.operand_of(Kind::Neg, a).unwrap_or_else(|| self.plain(Kind::Neg, width, &[a])),
        }
    }

    pub(crate) fn add(&mut self, a: Term, b: Term) -> Term {
        let ([a, b], width) = (self.ordered(a, b), self.width(a));
        match (self[a].kind, self.value(b)) {
            _ if width == 1 => self.xor(a, b),
            (_, Some(0)) => a,
            (Kind::Add, Some(bits)) if let Some(inner) = self.value(self[a].args[1]) => {
                let sum = self.constant(width, bits.wrapping_add(inner));
                self.add(self[a].args[0], sum)
            }
            _ => self.plain(Kind::Add, width, &[a, b]),
        }
    }

    pub(crate) fn sub(&mut self, a: Term, b: Term) -> Term {
        let negated = self.neg(b);
        self.add(a, negated)
    }

    pub(crate) fn mul(&mut self, a: Term, b: Term) -> Term {
        let ([a, b], width) = (self.ordered(a, b), self.width(a));
        match self.value(b) {
            _ if width == 1 => self.and(a, b),
            Some(0) => b,
            Some(bits) if bits.is_power_of_two() => self.shift_by(Kind::Shl, a, bits.trailing_zeros()),
            Some(bits) if bits == ones(width) => self.neg(a),
            _ => self.plain(Kind::Mul, width, &[a, b]),
        }
    }

    pub(crate) fn udiv(&mut self, a: Term, b: Term) -> Term {
        let width = self.width(a);
        let needed = (width - self.leading_zeros(a).min(self.leading_zeros(b))).next_power_of_two().max(8);
        match self.value(b) {
            Some(0) => b,
            Some(bits) if bits.is_power_of_two() => self.shift_by(Kind::LShr, a, bits.trailing_zeros()),
            _ if needed < width => {
                let [a, b] = [a, b].map(|operand| self.low(operand, needed));
                let quotient = self.udiv(a, b);
                self.zext(quotient, width)
            }
            _ => self.plain(Kind::UDiv, width, &[a, b]),
        }
    }

    pub(crate) fn abs(&mut self, a: Term) -> Term {
        if let Some(narrow) = self.operand_of(Kind::SExt, a) {
            let size = self.abs(narrow);
            return self.zext(size, self.width(a));
        }
        let (sign, negated) = (self.sign(a), self.neg(a));
        self.ite(sign, negated, a)
    }

    /// Toward zero, and 0 for a divisor of 0.
    pub(crate) fn sdiv(&mut self, a: Term, b: Term) -> Term {
        let ([a_size, b_size], [a_sign, b_sign]) = ([a, b].map(|it| self.abs(it)), [a, b].map(|it| self.sign(it)));
        let (size, is_negative) = (self.udiv(a_size, b_size), self.xor(a_sign, b_sign));
        let negated = self.neg(size);
        self.ite(is_negative, negated, size)
    }

    pub(crate) fn shift(&mut self, kind: Kind, a: Term, count: Term) -> Term {
        match self.value(count) {
            Some(count) => self.shift_by(kind, a, count.min(128) as u32),
            None if self.value(a) == Some(0) => a,
            None if self.width(a) == 1 && kind == Kind::AShr => a,
            None if self.width(a) == 1 => {
                let stays = self.is_zero(count);
                self.and(stays, a)
            }
            None => self.plain(kind, self.width(a), &[a, count]),
        }
    }

    pub(crate) fn shift_by(&mut self, kind: Kind, a: Term, count: u32) -> Term {
        let width = self.width(a);
        match kind {
            _ if count == 0 => a,
            Kind::AShr => {
                let count = count.min(width - 1);
                let kept = self.extract(a, count, width - count);
                self.sext(kept, width)
            }
            _ if count >= width => self.constant(width, 0),
            Kind::Shl => {
                let (kept, zeros) = (self.low(a, width - count), self.constant(count, 0));
                self.concat(kept, zeros)
            }
            _ => {
                let kept = self.extract(a, count, width - count);
                self.zext(kept, width)
            }
        }
    }

    pub(crate) fn sign(&mut self, a: Term) -> Term {
        self.extract(a, self.width(a) - 1, 1)
    }

    pub(crate) fn low(&mut self, a: Term, width: u32) -> Term {
        self.extract(a, 0, width)
    }

    pub(crate) fn extract(&mut self, a: Term, from: u32, width: u32) -> Term {
        if width == self.width(a) {
            return a;
        }
        if let Some(bits) = self.value(a) {
            return self.constant(width, bits >> from);
        }
        if let Some(&known) = self.extracts.get(&(a, from, width)) {
            return known;
        }
        let piece = self.extract_anew(a, from, width);
        self.extracts.insert((a, from, width), piece);
        piece
    }

    fn extract_anew(&mut self, a: Term, from: u32, width: u32) -> Term {
        let (Node { kind, mut args, width: whole }, end) = (self[a].clone(), from + width);
        let carries_upward = matches!(kind, Kind::Neg | Kind::Add | Kind::Mul | Kind::Shl);
        let narrowed = match kind {
            Kind::Extract(start) => return self.extract(args[0], start + from, width),
            Kind::Concat => {
                let seam = self.width(args[1]);
                if end <= seam {
                    return self.extract(args[1], from, width);
                }
                if from >= seam {
                    return self.extract(args[0], from - seam, width);
                }
                let (high, low) = (self.low(args[0], end - seam), self.extract(args[1], from, seam - from));
                return self.concat(high, low);
            }
            Kind::SExt => {
                let inner = self.width(args[0]);
                let start = from.min(inner - 1);
                let piece = self.extract(args[0], start, end.min(inner) - start);
                return self.sext(piece, width);
            }
            Kind::Not | Kind::And | Kind::Or | Kind::Xor => 0..args.len(),
            Kind::Ite => 1..3,
            Kind::Shl if from == 0 => 0..1,
            _ if carries_upward && from == 0 => 0..args.len(),
            _ if carries_upward && end < whole => {
                let low = self.low(a, end);
                return self.extract(low, from, width);
            }
            _ => return self.plain(Kind::Extract(from), width, &[a]),
        };
        for arg in &mut args[narrowed] {
            *arg = self.extract(*arg, from, width);
        }
        self.make(kind, width, &args)
    }

    pub(crate) fn concat(&mut self, high: Term, low: Term) -> Term {
        if let Some([top, rest]) = self.halves(high) {
            let low = self.concat(rest, low);
            return self.concat(top, low);
        }
        let (next, rest) = self.halves(low).map_or((low, None), |[next, rest]| (next, Some(rest)));
        match (self.joined(high, next), rest) {
            (Some(joined), Some(rest)) => self.concat(joined, rest),
            (Some(joined), None) => joined,
            _ => self.plain(Kind::Concat, self.width(high) + self.width(low), &[high, low]),
        }
    }

    /// One piece for two that belong together.
    fn joined(&mut self, high: Term, low: Term) -> Option<Term> {
        let (below, width) = (self.width(low), self.width(high) + self.width(low));
        match (self[high].kind, self[low].kind) {
            (Kind::Const(top), Kind::Const(bottom)) => Some(self.constant(width, top << below | bottom)),
            (Kind::Extract(from), _) => {
                let (whole, from) = (self[high].args[0], from.checked_sub(below)?);
                let joined = (self.extract(whole, from, below) == low).then(|| self.extract(whole, from, width));
                joined.filter(|&joined| self.halves(joined).is_none())
            }
            _ => None,
        }
    }

    /// To this width, whether that is more or less.
    pub(crate) fn zext(&mut self, a: Term, width: u32) -> Term {
        if width <= self.width(a) {
            return self.low(a, width);
        }
        let zeros = self.constant(width - self.width(a), 0);
        self.concat(zeros, a)
    }

    pub(crate) fn sext(&mut self, a: Term, width: u32) -> Term {
        if width == self.width(a) || self.leading_zeros(a) > 0 {
            return self.zext(a, width);
        }
        let a = self.operand_of(Kind::SExt, a).unwrap_or(a);
        self.plain(Kind::SExt, width, &[a])
    }
}
