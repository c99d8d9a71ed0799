//! Terms over bit vectors of up to 128 bits. A term of one bit is a truth value.
//!
//! Equal terms are stored once, and each is simplified as it is made, so most cases of most rules need no solver.
//!
//! Invariant: a term's operands have lower numbers than it has.

mod evaluate;
mod logic;
mod polynomial;
mod words;

use std::rc::Rc;
use std::sync::Arc;

use ingot_ssa::checked::Helper;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

pub(crate) use self::evaluate::{Evaluator, Model, call_plain};
use self::polynomial::Polynomial;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Debug)]
pub(crate) struct Term(u32);

impl Term {
    pub(crate) const FALSE: Term = Term(0);
    pub(crate) const TRUE: Term = Term(1);

    pub(crate) fn index(self) -> usize {
        self.0 as usize
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub(crate) enum Kind {
    Const(u128),
    Var(u32),
    Not,
    And,
    Or,
    Xor,
    Neg,
    Add,
    Mul,
    /// Gives 0 for a divisor of 0.
    UDiv,
    /// The count has 64 bits, here and in the next two. One past the width shifts everything out.
    Shl,
    LShr,
    AShr,
    /// From this bit up.
    Extract(u32),
    /// The upper part comes first, and is itself no `Concat`.
    Concat,
    SExt,
    Ite,
    Eq,
    ULt,
    SLt,
    /// Of 64 bits, in eight, like the next.
    Clz,
    Ctz,
    /// The number of ones in a byte.
    Ones,
    /// `power, divisor`: the low 64 bits of two to that power, divided and rounded up.
    Reciprocal,
    Float(FloatOp),
    /// A rule's helper that has no definition. It can be run, but nothing is known of it.
    Helper(u32),
}

/// A NaN that one of these gives has any sign and payload.
#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub(crate) enum FloatOp {
    Add,
    Mul,
    Div,
    Sqrt,
    Fma,
    Round(Rounding),
    Convert,
    FromSigned,
    FromUnsigned,
    /// Toward zero, to 64 bits, like the next. Out of range they are not to be used.
    ToSigned,
    ToUnsigned,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash, Debug)]
pub(crate) enum Rounding {
    ToEven,
    Down,
    Up,
    ToZero,
    Away,
}

/// What a variable stands for, which guides the searches.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub(crate) enum Role {
    Operand,
    /// A number that is known when the rule fires.
    Constant,
    /// Undefined bits, or the answer of a helper.
    Other,
}

#[derive(Clone, PartialEq, Eq, Hash, Debug)]
pub(crate) struct Node {
    pub kind: Kind,
    pub width: u32,
    pub args: SmallVec<[Term; 4]>,
}

pub(crate) type Substitution = FxHashMap<Term, Term>;

pub(crate) struct Terms {
    nodes: Vec<Node>,
    numbers: FxHashMap<Node, Term>,
    extracts: FxHashMap<(Term, u32, u32), Term>,
    polynomials: FxHashMap<(Term, u32), Rc<Polynomial>>,
    pub variables: Vec<(Term, Role)>,
    pub helpers: Vec<Arc<Helper>>,
}

/// So many low ones.
pub(crate) fn ones(width: u32) -> u128 {
    u128::MAX.unbounded_shr(128 - width)
}

pub(crate) fn signed(bits: u128, width: u32) -> i128 {
    (bits << (128 - width)) as i128 >> (128 - width)
}

impl std::ops::Index<Term> for Terms {
    type Output = Node;

    fn index(&self, term: Term) -> &Node {
        &self.nodes[term.index()]
    }
}

impl Terms {
    pub(crate) fn new() -> Self {
        let (extracts, polynomials, variables, helpers) = Default::default();
        let numbers = FxHashMap::with_capacity_and_hasher(256, Default::default());
        let mut terms = Self { nodes: Vec::with_capacity(256), numbers, extracts, polynomials, variables, helpers };
        terms.constant(1, 0);
        terms.constant(1, 1);
        terms
    }

    pub(crate) fn width(&self, term: Term) -> u32 {
        self[term].width
    }

    pub(crate) fn value(&self, term: Term) -> Option<u128> {
        if let Kind::Const(bits) = self[term].kind { Some(bits) } else { None }
    }

    pub(crate) fn constant(&mut self, width: u32, bits: u128) -> Term {
        self.store(Node { kind: Kind::Const(bits & ones(width)), width, args: SmallVec::new() })
    }

    pub(crate) fn word(&mut self, bits: i64) -> Term {
        self.constant(64, bits as u128)
    }

    pub(crate) fn variable(&mut self, width: u32, role: Role) -> Term {
        let term = self.store(Node { kind: Kind::Var(self.variables.len() as u32), width, args: SmallVec::new() });
        self.variables.push((term, role));
        term
    }

    pub(crate) fn role(&self, term: Term) -> Option<Role> {
        if let Kind::Var(number) = self[term].kind { Some(self.variables[number as usize].1) } else { None }
    }

    fn store(&mut self, node: Node) -> Term {
        let Self { nodes, numbers, .. } = self;
        *numbers.entry(node).or_insert_with_key(|node| {
            nodes.push(node.clone());
            Term(nodes.len() as u32 - 1)
        })
    }

    /// Without simplifying it, unless all operands are constants.
    pub(crate) fn plain(&mut self, kind: Kind, width: u32, args: &[Term]) -> Term {
        let node = Node { kind, width, args: args.into() };
        let known: Option<SmallVec<[u128; 4]>> = args.iter().map(|&arg| self.value(arg)).collect();
        match known.and_then(|known| self.compute(&node, &known)) {
            Some(bits) => self.constant(width, bits),
            None => self.store(node),
        }
    }

    /// Any operation, simplified.
    pub(crate) fn make(&mut self, kind: Kind, width: u32, args: &[Term]) -> Term {
        match (kind, args) {
            (Kind::Not, &[a]) => self.not(a),
            (Kind::And | Kind::Or | Kind::Xor, &[a, b]) => self.bitwise(kind, a, b),
            (Kind::Neg, &[a]) => self.neg(a),
            (Kind::Add, &[a, b]) => self.add(a, b),
            (Kind::Mul, &[a, b]) => self.mul(a, b),
            (Kind::UDiv, &[a, b]) => self.udiv(a, b),
            (Kind::Shl | Kind::LShr | Kind::AShr, &[a, count]) => self.shift(kind, a, count),
            (Kind::Extract(low), &[a]) => self.extract(a, low, width),
            (Kind::Concat, &[high, low]) => self.concat(high, low),
            (Kind::SExt, &[a]) => self.sext(a, width),
            (Kind::Ite, &[condition, a, b]) => self.ite(condition, a, b),
            (Kind::Eq, &[a, b]) => self.eq(a, b),
            (Kind::ULt, &[a, b]) => self.ult(a, b),
            (Kind::SLt, &[a, b]) => self.slt(a, b),
            (Kind::Float(FloatOp::Add | FloatOp::Mul | FloatOp::Fma), &[a, b, ref rest @ ..]) if b < a => {
                self.plain(kind, width, &[&[b, a], rest].concat())
            }
            _ => self.plain(kind, width, args),
        }
    }

    /// `known` says what to put in place of some terms, and gains what became of the others.
    pub(crate) fn substitute(&mut self, term: Term, known: &mut Substitution) -> Term {
        if let Some(&result) = known.get(&term) {
            return result;
        }
        let Node { kind, width, args } = self[term].clone();
        let new: SmallVec<[Term; 4]> = args.iter().map(|&arg| self.substitute(arg, known)).collect();
        let made = if new == args { term } else { self.make(kind, width, &new) };
        let result = known.get(&made).copied().unwrap_or(made);
        known.insert(term, result);
        result
    }

    /// All that the roots are made of, operands first.
    pub(crate) fn parts(&self, roots: &[Term]) -> Vec<Term> {
        let mut is_reached = vec![false; roots.iter().max().map_or(0, |last| last.index() + 1)];
        for root in roots {
            is_reached[root.index()] = true;
        }
        let mut parts = Vec::new();
        for number in (0..is_reached.len()).rev() {
            if is_reached[number] {
                parts.push(Term(number as u32));
                for arg in &self.nodes[number].args {
                    is_reached[arg.index()] = true;
                }
            }
        }
        parts.reverse();
        parts
    }

    pub(crate) fn contains(&self, roots: &[Term], is_wanted: impl Fn(Kind) -> bool) -> bool {
        self.parts(roots).into_iter().any(|part| is_wanted(self[part].kind))
    }

    pub(crate) fn variables_of(&self, term: Term) -> Vec<Term> {
        self.parts(&[term]).into_iter().filter(|&part| self.role(part).is_some()).collect()
    }

    /// Whether it is of a kind that a solver of bit vectors is slow to reason about.
    pub(crate) fn is_hard(&self, term: Term) -> bool {
        let Node { kind, ref args, .. } = self[term];
        match kind {
            Kind::Mul => self.value(args[1]).is_none(),
            _ => matches!(kind, Kind::UDiv | Kind::Reciprocal | Kind::Float(_) | Kind::Helper(_)),
        }
    }
}
