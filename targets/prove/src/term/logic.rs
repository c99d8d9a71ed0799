//! Makes terms that compare and choose.

use super::{Kind, Term, Terms, ones, signed};

impl Terms {
    pub(crate) fn all(&mut self, conditions: impl IntoIterator<Item = Term>) -> Term {
        conditions.into_iter().fold(Term::TRUE, |all, condition| self.and(all, condition))
    }

    pub(crate) fn any(&mut self, conditions: impl IntoIterator<Item = Term>) -> Term {
        conditions.into_iter().fold(Term::FALSE, |any, condition| self.or(any, condition))
    }

    pub(crate) fn implies(&mut self, condition: Term, consequence: Term) -> Term {
        let fails = self.not(condition);
        self.or(fails, consequence)
    }

    /// The truth values that must all hold for this one to.
    pub(crate) fn conjuncts(&mut self, condition: Term) -> Vec<Term> {
        let (mut found, mut waiting) = (Vec::new(), vec![condition]);
        while let Some(next) = waiting.pop() {
            match self.operand_of(Kind::Not, next).filter(|&inner| self[inner].kind == Kind::Or) {
                Some(either) => waiting.extend(self[either].args.clone().into_iter().map(|arm| self.not(arm))),
                None if self[next].kind == Kind::And => waiting.extend(&self[next].args),
                None if next == Term::TRUE || found.contains(&next) => {}
                None => found.push(next),
            }
        }
        found
    }

    pub(crate) fn ite(&mut self, condition: Term, a: Term, b: Term) -> Term {
        let width = self.width(a);
        if condition == Term::TRUE || a == b {
            return a;
        }
        if condition == Term::FALSE {
            return b;
        }
        if let Some(opposite) = self.operand_of(Kind::Not, condition) {
            return self.ite(opposite, b, a);
        }
        if width == 1 && (self.value(a).is_some() || self.value(b).is_some()) {
            let opposite = self.not(condition);
            return match (a, b) {
                (Term::TRUE, _) => self.or(condition, b),
                (Term::FALSE, _) => self.and(opposite, b),
                (_, Term::TRUE) => self.or(opposite, a),
                _ => self.and(condition, a),
            };
        }
        match self.leading_zeros(a).min(self.leading_zeros(b)) {
            0 => self.plain(Kind::Ite, width, &[condition, a, b]),
            zeros => {
                let [a, b] = [a, b].map(|arm| self.low(arm, width - zeros));
                let chosen = self.ite(condition, a, b);
                self.zext(chosen, width)
            }
        }
    }

    pub(crate) fn is_zero(&mut self, a: Term) -> Term {
        let zero = self.constant(self.width(a), 0);
        self.eq(a, zero)
    }

    pub(crate) fn is_set(&mut self, a: Term) -> Term {
        let is_zero = self.is_zero(a);
        self.not(is_zero)
    }

    pub(crate) fn eq(&mut self, a: Term, b: Term) -> Term {
        let (a, b) = if (self.value(a).is_some(), a) <= (self.value(b).is_some(), b) { (a, b) } else { (b, a) };
        if a == b {
            return Term::TRUE;
        }
        if self.value(a).is_some() {
            return Term::FALSE;
        }
        if self.width(a) == 1 {
            let differ = self.xor(a, b);
            return self.not(differ);
        }
        if let Some((variable, constant)) = self.simple_difference(a, b).or_else(|| self.simple_difference(b, a)) {
            let Some(variable) = variable else { return if constant == 0 { Term::TRUE } else { Term::FALSE } };
            let value = self.constant(self.width(a), constant.wrapping_neg());
            return self.eq(variable, value);
        }
        let is_constant = self.value(b).is_some();
        let seam_of = |term| self.halves(term).map(|[_, low]| self.width(low));
        if let Some(at) = seam_of(a).filter(|&at| is_constant || seam_of(b) == Some(at)) {
            let ([a_high, a_low], [b_high, b_low]) = (self.cut(a, at), self.cut(b, at));
            let (high, low) = (self.eq(a_high, b_high), self.eq(a_low, b_low));
            return self.and(high, low);
        }
        if let Some([a, b]) = self.before_sign_extension(a, b) {
            return self.eq(a, b);
        }
        match self[a].args[..] {
            [_] if is_constant && self[a].kind == Kind::SExt => Term::FALSE,
            [condition, x, y]
                if is_constant && self[a].kind == Kind::Ite && self.value(x).or(self.value(y)).is_some() =>
            {
                let [x, y] = [x, y].map(|arm| self.eq(arm, b));
                self.ite(condition, x, y)
            }
            _ => self.plain(Kind::Eq, 1, &[a, b]),
        }
    }

    /// The same two numbers in fewer bits, if both are sign extensions.
    fn before_sign_extension(&mut self, a: Term, b: Term) -> Option<[Term; 2]> {
        let width = self.width(a);
        let inner = |term| self.operand_of(Kind::SExt, term).map(|inner| self.width(inner));
        let narrow = inner(a).max(inner(b))?;
        let fits = |bits: u128| signed(bits & ones(narrow), narrow) == signed(bits, width);
        let is_narrow = |term| inner(term).is_some() || self.value(term).is_some_and(fits);
        (is_narrow(a) && is_narrow(b)).then(|| [a, b].map(|term| self.low(term, narrow)))
    }

    pub(crate) fn ult(&mut self, a: Term, b: Term) -> Term {
        let (width, [a_zeros, b_zeros]) = (self.width(a), [a, b].map(|it| self.leading_zeros(it)));
        if a == b || self.value(b) == Some(0) || self.value(a).is_some_and(|bits| bits >= ones(width - b_zeros)) {
            return Term::FALSE;
        }
        if self.value(b).is_some_and(|bits| bits > ones(width - a_zeros)) {
            return Term::TRUE;
        }
        if width == 1 {
            let is_clear = self.not(a);
            return self.and(is_clear, b);
        }
        match a_zeros.min(b_zeros) {
            0 => self.plain(Kind::ULt, 1, &[a, b]),
            zeros => {
                let [a, b] = [a, b].map(|term| self.low(term, width - zeros));
                self.ult(a, b)
            }
        }
    }

    pub(crate) fn ule(&mut self, a: Term, b: Term) -> Term {
        let is_above = self.ult(b, a);
        self.not(is_above)
    }

    pub(crate) fn slt(&mut self, a: Term, b: Term) -> Term {
        if self.value(b) == Some(0) {
            return self.sign(a);
        }
        if a == b || self.width(a) == 1 {
            return self.ult(b, a);
        }
        if self.leading_zeros(a).min(self.leading_zeros(b)) > 0 {
            return self.ult(a, b);
        }
        match self.before_sign_extension(a, b) {
            Some([a, b]) => self.slt(a, b),
            None => self.plain(Kind::SLt, 1, &[a, b]),
        }
    }
}
