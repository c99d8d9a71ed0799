//! Recognizes totals: variables into which each trip folds something, by one operation whose order does not matter.

use ingot_ssa::{Op, Ty, ValueId};

use super::expressions::{Expressions, Id, Node, is_within, range_of};
use super::narrowing::product;
use super::obstacle::{Obstacle, Outcome};
use super::reading::Reader;
use super::shape::Edge;

/// How many operations and choices a total is followed through.
const MOST_FOLLOWED: u32 = 200;

pub(super) struct Reduction {
    pub phi: ValueId,
    pub fold: Fold,
}

pub(super) enum Fold {
    /// Each term is added, or subtracted if it says so. `constant` is added on every trip too.
    Sum { terms: Vec<(Term, bool)>, constant: i64 },
    /// The share may be smaller than the total. Then its own total is extended, with a sign or not.
    Other { op: Op, share: Id, is_signed: bool },
    /// A `Bool` that becomes `value` once `decides` has held.
    Flag { decides: Id, value: bool },
}

/// Lanes may be summed in any order, so small numbers are added up before they are widened.
#[derive(Clone, Copy)]
pub(super) enum Term {
    /// Of the total's size.
    Whole(Id),
    /// A smaller number that, with `offset` added, lies between 0 and `most`.
    Small { number: Id, offset: i64, most: u64 },
    /// The product of two `I16`s. The sum of two, with `offset` added, lies between 0 and `most`.
    Product { factors: [Id; 2], offset: i64, most: u64 },
    /// One if this holds.
    Count(Id),
    /// The number of bits that are set in this.
    Bits(Id),
}

/// What a trip folds in, each with whether it is subtracted.
type Shares = Vec<(Id, bool)>;

struct Chain<'a> {
    expressions: &'a mut Expressions,
    phi: ValueId,
    op: Option<Op>,
    budget: u32,
}

impl Reduction {
    pub(super) fn find(reader: &mut Reader, phi: ValueId) -> Outcome<Self> {
        let ty = reader.survey.func[phi].ty;
        let next = reader.merged(phi, Edge::Back)?;
        let mut chain = Chain { expressions: &mut reader.expressions, phi, op: None, budget: MOST_FOLLOWED };
        let shares = chain.shares(next);
        let (Some(shares), Some(op)) = (shares, chain.op) else {
            let is_float_total = ty.is_float() && chain.expressions[next].carried == Some(phi);
            return Err(if is_float_total { Obstacle::FloatOrder } else { Obstacle::Carried }.at(phi));
        };
        let fold = match op {
            Op::Add => sum(chain.expressions, &shares, ty),
            Op::Xor if ty == Ty::Bool => return Err(Obstacle::Carried.at(phi)),
            _ if ty == Ty::Bool => {
                let share = chain.joined(&shares, ty);
                Fold::Flag {
                    decides: if op == Op::Or { share } else { chain.expressions.not(share) },
                    value: op == Op::Or,
                }
            }
            _ => {
                let share = chain.joined(&shares, ty);
                match (chain.expressions[share].node, op) {
                    (Node::Apply(Op::SExt, [share, ..]), _) if op != Op::Mul => {
                        Fold::Other { op, share, is_signed: true }
                    }
                    (Node::Apply(Op::ZExt, [share, ..]), _) if op != Op::Mul => {
                        Fold::Other { op, share, is_signed: false }
                    }
                    _ => Fold::Other { op, share, is_signed: true },
                }
            }
        };
        Ok(Self { phi, fold })
    }

    pub(super) fn operands(&self) -> Vec<Id> {
        let of_term = |&(term, _): &(Term, bool)| match term {
            Term::Product { factors, .. } => factors,
            Term::Whole(id) | Term::Small { number: id, .. } | Term::Count(id) | Term::Bits(id) => [id; 2],
        };
        match &self.fold {
            Fold::Sum { terms, .. } => terms.iter().flat_map(of_term).collect(),
            Fold::Other { share: id, .. } | Fold::Flag { decides: id, .. } => vec![*id],
        }
    }
}

/// What leaves a total as it is.
pub(super) fn identity(op: Op, ty: Ty) -> i64 {
    let float = |number: f64| if ty == Ty::F32 { (number as f32).to_bits().into() } else { number.to_bits() as i64 };
    match op {
        Op::Mul => 1,
        Op::And | Op::VUMin => -1,
        Op::VSMin => range_of(ty, true).1 as i64,
        Op::VSMax => range_of(ty, true).0 as i64,
        Op::FMin => float(f64::INFINITY),
        Op::FMax => float(f64::NEG_INFINITY),
        _ => 0,
    }
}

impl Chain<'_> {
    /// What has been folded into the phi to give this.
    fn shares(&mut self, id: Id) -> Option<Shares> {
        self.budget = self.budget.checked_sub(1)?;
        let is_plain = |id: Id| self.expressions[id].carried.is_none();
        let (op, [x, y, z]) = match self.expressions[id].node {
            Node::Carried(phi) if phi == self.phi => return Some(Vec::new()),
            Node::Apply(op, args) => (op, args),
            _ => return None,
        };
        if op == Op::Select {
            let (mut first, second) = is_plain(x).then_some(()).and_then(|()| self.shares(y).zip(self.shares(z)))?;
            let common = first.iter().zip(&second).take_while(|(a, b)| a == b).count();
            let ty = self.op.map(|_| self.expressions[id].ty)?;
            let (if_so, otherwise) = (self.joined(&first[common..], ty), self.joined(&second[common..], ty));
            first.truncate(common);
            first.push((self.expressions.select(x, if_so, otherwise), false));
            return Some(first);
        }
        let (chain, share) = if is_plain(y) || op == Op::Sub { (x, y) } else { (y, x) };
        let kind = if op == Op::Sub { Op::Add } else { op };
        let is_fold = matches!(kind, Op::Add | Op::Mul | Op::And | Op::Or | Op::Xor | Op::FMin | Op::FMax)
            || matches!(kind, Op::VSMin | Op::VSMax | Op::VUMin | Op::VUMax);
        if !is_fold || !is_plain(share) || *self.op.get_or_insert(kind) != kind {
            return None;
        }
        let mut shares = self.shares(chain)?;
        shares.push((share, op == Op::Sub));
        Some(shares)
    }

    fn joined(&mut self, shares: &[(Id, bool)], ty: Ty) -> Id {
        let (op, expressions) = (self.op.expect("an operation has been met"), &mut *self.expressions);
        let (start, rest) = match shares {
            [(first, false), rest @ ..] => (*first, rest),
            _ => (expressions.constant(ty, identity(op, ty)), shares),
        };
        rest.iter().fold(start, |so_far, &(share, is_subtracted)| {
            let op = if is_subtracted { Op::Sub } else { op };
            expressions.apply(op, ty, &[so_far, share]).unwrap_or_else(|| expressions.extreme(op, so_far, share))
        })
    }
}

fn sum(expressions: &mut Expressions, shares: &[(Id, bool)], ty: Ty) -> Fold {
    let (mut terms, mut constant) = (Vec::new(), 0i64);
    for &(share, is_subtracted) in shares {
        let (term, rest) = match expressions.as_constant(share) {
            Some(bits) => (None, bits),
            None => {
                let (term, rest) = term(expressions, share, ty);
                (Some(term), rest)
            }
        };
        terms.extend(term.map(|term| (term, is_subtracted)));
        constant = constant.wrapping_add(if is_subtracted { rest.wrapping_neg() } else { rest });
    }
    Fold::Sum { terms, constant }
}

/// The share as a term and a constant.
fn term(expressions: &mut Expressions, share: Id, ty: Ty) -> (Term, i64) {
    let (number, is_signed) = match expressions[share].node {
        Node::Apply(op @ (Op::ZExt | Op::SExt), [number, ..]) => (number, op == Op::SExt),
        _ => (share, true),
    };
    let small = expressions[number].ty;
    match expressions[number].node {
        Node::Apply(Op::Select, [condition, x, y])
            if [x, y].map(|id| expressions.as_constant(id)) == [Some(1), Some(0)] =>
        {
            return (Term::Count(condition), 0);
        }
        Node::Apply(Op::PopCount, [bits, ..]) => return (Term::Bits(bits), 0),
        Node::Apply(Op::Mul, [x, y, _]) if small.size() >= 2 && ty.size() >= 4 => {
            let is_short =
                |id: Id| expressions[id].natural <= 2 && is_within(expressions[id].range, range_of(Ty::I16, true));
            let range = product(expressions[x].range, expressions[y].range);
            if is_short(x) && is_short(y) && is_within(range, range_of(small, is_signed)) {
                let factors = [expressions.fit(x, Ty::I16), expressions.fit(y, Ty::I16)];
                // A total of four bytes wraps as the pairs do.
                let low = if ty.size() == 4 { 0 } else { range.0.min(0) };
                return (
                    Term::Product { factors, offset: -2 * low as i64, most: 2 * (range.1 - low).max(0) as u64 },
                    low as i64,
                );
            }
        }
        _ => {}
    }
    if small == ty {
        return (Term::Whole(share), 0);
    }
    let (low, high) = expressions[share].range;
    let low = low.min(0);
    (Term::Small { number, offset: -low as i64, most: (high - low) as u64 }, low as i64)
}
