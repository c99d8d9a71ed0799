//! Builds integer arithmetic in the smallest lanes that hold it. Go code widens bytes to `int` before it computes,
//! and a vector holds eight times fewer of those.
//!
//! Invariant: what is given back has the type and the value of what was asked for. Often it is an extension.

use ingot_ssa::{Op, Ty};

use super::expressions::{Expressions, Id, Node, Range, int_of, is_within, range_of};

/// The smallest type from `size` up that holds the range, and whether it does so with a sign.
fn holder(range: Range, size: u32) -> (Ty, bool) {
    let types = [Ty::I8, Ty::I16, Ty::I32].into_iter().filter(|ty| ty.size() >= size);
    let mut choices = types.flat_map(|ty| [(ty, false), (ty, true)]);
    choices.find(|&(ty, is_signed)| is_within(range, range_of(ty, is_signed))).unwrap_or((Ty::I64, true))
}

fn union(x: Range, y: Range) -> Range {
    (x.0.min(y.0), x.1.max(y.1))
}

pub(super) fn product(x: Range, y: Range) -> Range {
    let corners = [x.0 * y.0, x.0 * y.1, x.1 * y.0, x.1 * y.1];
    corners.into_iter().fold((corners[0], corners[0]), |range, corner| union(range, (corner, corner)))
}

impl Expressions {
    pub(super) fn extend(&mut self, x: Id, is_signed: bool, ty: Ty) -> Id {
        let (from, range) = (self[x].ty, self[x].range);
        if from == Ty::Bool {
            let [one, zero] = [if is_signed { -1 } else { 1 }, 0].map(|bits| self.constant(ty, bits));
            return self.select(x, one, zero);
        }
        let (is_signed, node) = (is_signed && range.0 < 0, self[x].node);
        match node {
            _ if from == ty => x,
            Node::Const(bits) => self.constant(ty, if is_signed { bits } else { from.unsigned(bits) as i64 }),
            Node::Apply(op @ (Op::ZExt | Op::SExt), [inner, ..]) if op == Op::ZExt || is_signed => {
                let whole = self.extend(inner, op == Op::SExt, ty);
                self.bound(whole, range)
            }
            // Masking or shifting is cheaper than packing and unpacking.
            _ if let Some(wide) = self.unpacked(x, 4).filter(|&wide| self[wide].ty.size() <= ty.size()) => {
                let above = u64::from(self[wide].ty.bits() - from.bits());
                let extended = if is_signed {
                    let raised = self.shift(Op::Shl, wide, above);
                    self.shift(Op::SShr, raised, above)
                } else {
                    let mask = self.constant(self[wide].ty, from.mask() as i64);
                    let fits = is_within(self[wide].range, range_of(from, false));
                    if fits { wide } else { self.arithmetic(Op::And, wide, mask) }
                };
                let whole = self.extend(extended, true, ty);
                if is_signed || range.0 >= 0 { self.bound(whole, range) } else { whole }
            }
            _ => {
                let whole = self.plain(if is_signed { Op::SExt } else { Op::ZExt }, ty, &[x]);
                self.bound(whole, if is_signed || range.0 >= 0 { range } else { range_of(from, false) })
            }
        }
    }

    /// A wider expression with the same low bits, if this one is made only of the low bits of wider ones.
    fn unpacked(&mut self, x: Id, depth: u32) -> Option<Id> {
        let Node::Apply(op, [first, second, _]) = self[x].node else { return None };
        match op {
            Op::Trunc => Some(first).filter(|&wide| self[wide].natural == self[wide].ty.size()),
            Op::Add | Op::Sub | Op::And | Op::Or | Op::Xor if depth > 0 => {
                let wide = [first, second].map(|arg| self.unpacked(arg, depth - 1));
                let ty = self[wide[0].or(wide[1])?].ty;
                let mut widened = |wide: Option<Id>, arg| {
                    wide.filter(|&wide| self[wide].ty == ty).or_else(|| Some(self.constant(ty, self.as_constant(arg)?)))
                };
                let args = [widened(wide[0], first)?, widened(wide[1], second)?];
                Some(self.plain(op, ty, &args))
            }
            _ => None,
        }
    }

    /// The low bits.
    pub(super) fn fit(&mut self, x: Id, ty: Ty) -> Id {
        if let Some(&low) = self.fitted.get(&(x, ty)) {
            return low;
        }
        let (from, range, natural) = (self[x].ty, self[x].range, self[x].natural);
        let low = match self[x].node {
            _ if from == ty => return x,
            Node::Const(bits) => return self.constant(ty, bits),
            node @ (Node::Uniform(_) | Node::Counter(..)) => self.leaf(node, ty),
            Node::Apply(op @ (Op::ZExt | Op::SExt), [inner, ..]) if self[inner].ty.size() < ty.size() => {
                self.extend(inner, op == Op::SExt, ty)
            }
            Node::Apply(Op::ZExt | Op::SExt | Op::Trunc, [inner, ..]) => self.fit(inner, ty),
            Node::Apply(op, args) if self.keeps_low_bits(op, args) && natural < from.size() => {
                let rebuilt = self.rebuilt(op, args, int_of(natural.max(ty.size())));
                if natural > ty.size() {
                    if is_within(range, range_of(self[rebuilt].ty, true)) {
                        self.bound(rebuilt, range);
                    }
                    self.plain(Op::Trunc, ty, &[rebuilt])
                } else {
                    rebuilt
                }
            }
            _ => self.plain(Op::Trunc, ty, &[x]),
        };
        self.fitted.insert((x, ty), low);
        if is_within(range, range_of(ty, true)) { self.bound(low, range) } else { low }
    }

    /// An operation that keeps low bits, on those of its operands.
    fn rebuilt(&mut self, op: Op, [x, y, z]: [Id; 3], ty: Ty) -> Id {
        match op {
            Op::Select => {
                let args = [x, self.fit(y, ty), self.fit(z, ty)];
                self.plain(op, ty, &args)
            }
            Op::ShlBounded if self.as_constant(y) >= Some(ty.bits().into()) => self.constant(ty, 0),
            Op::ShlBounded => {
                let args = [self.fit(x, ty), y];
                self.plain(op, ty, &args)
            }
            _ => {
                let args = [self.fit(x, ty), self.fit(y, ty)];
                self.plain(op, ty, &args)
            }
        }
    }

    /// An operation that keeps low bits, whose result lies in `range` unless it overflows.
    fn narrowed(&mut self, op: Op, ty: Ty, args: &[Id], range: Range) -> Id {
        let whole = self.plain(op, ty, args);
        if !is_within(range, range_of(ty, true)) {
            return whole;
        }
        if range.0 == range.1 {
            return self.constant(ty, range.0 as i64);
        }
        self.bound(whole, range);
        let (narrow, is_signed) = holder(range, self[whole].natural);
        if narrow.size() >= ty.size() {
            return whole;
        }
        let low = self.fit(whole, narrow);
        let extended = self.extend(low, is_signed, ty);
        self.bound(extended, range)
    }

    pub(super) fn arithmetic(&mut self, op: Op, x: Id, y: Id) -> Id {
        let (ty, a, b) = (self[x].ty, self[x].range, self[y].range);
        if b == (0, 0) && matches!(op, Op::Add | Op::Sub | Op::Or | Op::Xor) {
            return x;
        }
        let range = match op {
            Op::Add => (a.0 + b.0, a.1 + b.1),
            Op::Sub => (a.0 - b.1, a.1 - b.0),
            Op::Mul => product(a, b),
            Op::And if a.0 >= 0 || b.0 >= 0 => {
                (0, [a, b].iter().filter(|it| it.0 >= 0).map(|it| it.1).min().unwrap_or(0))
            }
            _ => {
                let (low, high) = union(a, b);
                let ones = (u128::MAX.unbounded_shr(high.max(!low).max(0).leading_zeros())) as i128;
                (if low < 0 { !ones } else { 0 }, ones)
            }
        };
        let result = self.narrowed(op, ty, &[x, y], range);
        if matches!(op, Op::Add | Op::Sub) && is_within(range, range_of(ty, true)) {
            self.sums.insert(result, (op, x, y));
        }
        result
    }

    /// Any of the shifts, or a rotation, by a constant.
    pub(super) fn shift(&mut self, op: Op, x: Id, count: u64) -> Id {
        let (ty, range) = (self[x].ty, self[x].range);
        let bits = u64::from(ty.bits());
        if op == Op::Rotl {
            let (left, right) = (self.shift(Op::Shl, x, count % bits), self.shift(Op::UShr, x, bits - count % bits));
            return self.arithmetic(Op::Or, left, right);
        }
        let is_signed = matches!(op, Op::SShr | Op::SShrBounded) && range.0 < 0;
        match count {
            0 => return x,
            _ if count >= bits && is_signed => return self.shift(op, x, bits - 1),
            _ if count >= bits => return self.constant(ty, 0),
            _ => {}
        }
        let by = self.constant(Ty::I64, count as i64);
        if matches!(op, Op::Shl | Op::ShlBounded) {
            return self.narrowed(Op::ShlBounded, ty, &[x, by], (range.0 << count, range.1 << count));
        }
        let op = if is_signed { Op::SShrBounded } else { Op::UShrBounded };
        let range = if is_signed || range.0 >= 0 { range } else { range_of(ty, false) };
        if range.0 >> count == range.1 >> count {
            return self.constant(ty, (range.0 >> count) as i64);
        }
        let (narrow, _) = holder(range, self[x].natural);
        let result = if narrow.size() < ty.size() {
            let low = self.fit(x, narrow);
            let shifted = self.shift(op, low, count);
            self.extend(shifted, is_signed, ty)
        } else {
            self.plain(op, ty, &[x, by])
        };
        self.bound(result, (range.0 >> count, range.1 >> count))
    }

    /// `x * factor >> count`, without overflow, by the smallest factor that gives the same. There is one only if the
    /// two stand for a division.
    pub(super) fn scaled_down(&mut self, x: Id, factor: i128, count: u32) -> Option<Id> {
        let (ty, range) = (self[x].ty, self[x].range);
        let largest = range.1.max(-range.0);
        if factor <= 0 || count > 100 || largest >= 1 << 24 {
            return None;
        }
        let divisor = Some(((1 << count) + factor / 2) / factor).filter(|divisor| (3..1 << 24).contains(divisor))?;
        // Then the product is further from zero than the exact quotient, by less than its distance to the next.
        let divides = |factor: i128, count: u32| {
            let excess = factor * divisor - (1 << count);
            excess > 0 && excess * largest < 1 << count
        };
        let smaller = (1..count.min(60)).map(|count| ((1 << count) / divisor + 1, count));
        let (small, less) = smaller.into_iter().find(|&(factor, count)| divides(factor, count))?;
        if !divides(factor, count) || !is_within(product(range, (small, small)), range_of(ty, true)) {
            return None;
        }
        let small = self.constant(ty, small as i64);
        let product = self.arithmetic(Op::Mul, x, small);
        Some(self.shift(Op::SShr, product, less.into()))
    }

    /// `Eq`, `SLt`, `ULt`, a minimum or a maximum, in the smallest type that holds both operands.
    pub(super) fn narrowed_pair(&mut self, op: Op, x: Id, y: Id) -> Id {
        const SIGNED_AND_NOT: [[Op; 2]; 3] = [[Op::SLt, Op::ULt], [Op::VSMin, Op::VUMin], [Op::VSMax, Op::VUMax]];
        let (ty, both) = (self[x].ty, union(self[x].range, self[y].range));
        let (narrow, is_signed) = match holder(both, self[x].natural.max(self[y].natural)) {
            (narrow, _) if narrow.size() >= ty.size() => (ty, true),
            other => other,
        };
        // An extension with the sign keeps both orders. More machines compare with a sign than without.
        let forms = SIGNED_AND_NOT.into_iter().find(|forms| forms.contains(&op)).unwrap_or([op; 2]);
        let op = match both.0 >= 0 {
            true => forms[usize::from(!is_within(both, range_of(narrow, true)))],
            false => op,
        };
        let args = [self.fit(x, narrow), self.fit(y, narrow)];
        if matches!(op, Op::Eq | Op::SLt | Op::ULt) {
            return self.plain(op, Ty::Bool, &args);
        }
        let extreme = self.plain(op, narrow, &args);
        let extreme = self.extend(extreme, is_signed, ty);
        self.bound(extreme, both)
    }

    pub(super) fn at_most(&mut self, is_signed: bool, x: Id, y: Id) -> Id {
        let (less, ty) = (if is_signed { Op::SLt } else { Op::ULt }, self[x].ty);
        let (lowest, highest) = range_of(ty, is_signed);
        let inside = |id, end: i128| self.as_constant(id).filter(|&bits| bits != ty.normalize(end as i64));
        match (inside(x, lowest), inside(y, highest)) {
            (_, Some(bits)) => {
                let above = self.constant(ty, bits.wrapping_add(1));
                self.narrowed_pair(less, x, above)
            }
            (Some(bits), _) => {
                let below = self.constant(ty, bits.wrapping_sub(1));
                self.narrowed_pair(less, below, y)
            }
            _ => {
                let greater = self.narrowed_pair(less, y, x);
                self.not(greater)
            }
        }
    }

    pub(super) fn select_int(&mut self, condition: Id, x: Id, y: Id) -> Id {
        let ty = self[x].ty;
        // Masking one operand takes less than blending two results.
        if let Node::Apply(op @ (Op::Add | Op::Sub | Op::Or | Op::Xor), [first, second, _]) = self[x].node
            && first == y
        {
            let zero = self.constant(ty, 0);
            let masked = self.select_int(condition, second, zero);
            return self.arithmetic(op, y, masked);
        }
        self.narrowed(Op::Select, ty, &[condition, x, y], union(self[x].range, self[y].range))
    }

    /// The minimum or maximum that a choice comes to, if any.
    pub(super) fn as_extreme(&mut self, condition: Id, x: Id, y: Id) -> Option<Id> {
        if !matches!(self[condition].node, Node::Apply(Op::SLt | Op::ULt, _)) {
            return None;
        }
        if let Some(op) = self.extreme_chosen(condition, x, y) {
            return Some(self.extreme(op, x, y));
        }
        // `if v > high { v = high } else if v < low { v = low }` tests the value from before the other limit.
        let (clamped, limit) = if self.as_constant(x).is_some() { (y, x) } else { (x, y) };
        let (&(inner, range), bits) = (self.clamps.get(&clamped)?, i128::from(self.as_constant(limit)?));
        let [x, y] = [x, y].map(|side| if side == clamped { inner } else { side });
        let op = self.extreme_chosen(condition, x, y).filter(|&op| matches!(op, Op::VSMin | Op::VSMax))?;
        is_within((bits, bits), range).then(|| self.extreme(op, clamped, limit))
    }

    fn extreme_chosen(&mut self, condition: Id, x: Id, y: Id) -> Option<Op> {
        let forms = [(Op::VSMin, Op::SLt, x, y), (Op::VSMax, Op::SLt, y, x)];
        let mut forms = forms.into_iter().chain([(Op::VUMin, Op::ULt, x, y), (Op::VUMax, Op::ULt, y, x)]);
        let found = forms.find(|&(_, less, low, high)| {
            self.narrowed_pair(less, low, high) == condition || self.at_most(less == Op::SLt, low, high) == condition
        });
        found.map(|form| form.0)
    }

    pub(super) fn extreme(&mut self, op: Op, x: Id, y: Id) -> Id {
        let (x, y) = if self.as_constant(x).is_some() { (y, x) } else { (x, y) };
        let (a, b) = (self[x].range, self[y].range);
        let range = match op {
            Op::VSMin => (a.0.min(b.0), a.1.min(b.1)),
            Op::VSMax => (a.0.max(b.0), a.1.max(b.1)),
            _ => return self.narrowed_pair(op, x, y),
        };
        let (inner, (low, high)) = self.clamps.get(&x).copied().unwrap_or((x, range_of(self[x].ty, true)));
        let limit = self.as_constant(y).map(i128::from).filter(|&limit| low <= limit && limit <= high);
        let limits = limit.map(|limit| if op == Op::VSMin { (low, limit) } else { (limit, high) });
        let saturated = limits.and_then(|limits| self.saturated(inner, limits));
        let result = saturated.unwrap_or_else(|| self.narrowed_pair(op, x, y));
        self.clamps.extend(limits.map(|limits| (result, (inner, limits))));
        self.bound(result, range)
    }

    /// A sum or a difference of small numbers that is held within `limits`, as one saturating operation.
    fn saturated(&mut self, sum: Id, limits: Range) -> Option<Id> {
        let (&(op, x, y), range) = (self.sums.get(&sum)?, self[sum].range);
        let cut = |limits: Range| (range.0.max(limits.0), range.1.min(limits.1));
        let natural = self[x].natural.max(self[y].natural);
        let mut choices = [Ty::I8, Ty::I16].into_iter().flat_map(|ty| [(ty, false), (ty, true)]);
        let (ty, is_signed) = choices.find(|&(ty, is_signed)| {
            let own = range_of(ty, is_signed);
            (natural..self[sum].ty.size()).contains(&ty.size())
                && is_within(union(self[x].range, self[y].range), own)
                && cut(own) == cut(limits)
                && cut(own).0 <= cut(own).1
        })?;
        let forms = if op == Op::Add { [Op::VUAddSat, Op::VSAddSat] } else { [Op::VUSubSat, Op::VSSubSat] };
        let args = [self.fit(x, ty), self.fit(y, ty)];
        let result = self.plain(forms[usize::from(is_signed)], ty, &args);
        Some(self.extend(result, is_signed, self[sum].ty))
    }
}
