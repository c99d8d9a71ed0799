//! Spells a term in the theory of integers, where a quotient is two inequalities and no circuit.
//!
//! A term becomes an integer that agrees with it in as many low bits as it has. It is brought into range only where
//! the higher bits would matter. What the theory cannot say, such as a bitwise and, becomes any number.

use rustc_hash::FxHashMap;

use super::reciprocals::Arithmetic;
use super::{Precision, Question};
use crate::term::{Kind, Node, Term, Terms, ones, signed};

struct Writer<'a> {
    terms: &'a Terms,
    question: Question,
    /// With whether it is in the unsigned range already.
    names: FxHashMap<Term, (String, bool)>,
    /// If products of unknowns are to be avoided.
    arithmetic: Option<Arithmetic>,
}

pub(crate) fn in_integers(terms: &Terms, root: Term, precision: Precision) -> Question {
    let question = Question { check: "(check-sat-using smt)".into(), ..Question::default() };
    let arithmetic = matches!(precision, Precision::Rough).then(Arithmetic::default);
    let mut writer = Writer { terms, question, names: FxHashMap::default(), arithmetic };
    for part in terms.parts(&[root]) {
        let name = if terms.width(part) == 1 { (writer.truth(part), true) } else { writer.integer(part) };
        writer.names.insert(part, name);
    }
    writer.question.constraints.push(writer.names[&root].0.clone());
    if let Some(arithmetic) = writer.arithmetic {
        arithmetic.describe(&mut writer.question);
    }
    writer.question
}

pub(super) fn power(exponent: u32) -> String {
    1u128.checked_shl(exponent).map_or_else(|| format!("(* 2 {})", power(exponent - 1)), |power| power.to_string())
}

fn literal(number: i128) -> String {
    if number < 0 { format!("(- {})", number.unsigned_abs()) } else { number.to_string() }
}

impl Writer<'_> {
    fn loose(&self, term: Term) -> String {
        let name = &self.names[&term].0;
        if self.terms.width(term) == 1 { format!("(ite {name} 1 0)") } else { name.clone() }
    }

    fn unsigned(&self, term: Term) -> String {
        match self.terms.value(term) {
            Some(bits) => bits.to_string(),
            None if self.names[&term].1 => self.loose(term),
            None if self.terms[term].kind == Kind::SExt => {
                format!("(ite (< {0} 0) (+ {0} {1}) {0})", self.loose(term), power(self.terms.width(term)))
            }
            None => format!("(mod {} {})", self.loose(term), power(self.terms.width(term))),
        }
    }

    fn signed(&self, term: Term) -> String {
        let width = self.terms.width(term);
        let (half, whole, loose) = (power(width - 1), power(width), self.loose(term));
        match self.terms[term].kind {
            Kind::Const(bits) => literal(signed(bits, width)),
            Kind::SExt => loose,
            _ if self.names[&term].1 => format!("(ite (< {loose} {half}) {loose} (- {loose} {whole}))"),
            _ => format!("(- (mod (+ {loose} {half}) {whole}) {half})"),
        }
    }

    fn any_number(&mut self, width: u32) -> String {
        let name = self.question.declare("Int");
        self.question.constraints.push(format!("(<= 0 {name}) (<= {name} {})", ones(width)));
        name
    }

    fn truth(&mut self, term: Term) -> String {
        let Node { kind, ref args, .. } = self.terms[term];
        let operands = || args.iter().map(|arg| &*self.names[arg].0).collect::<Vec<_>>().join(" ");
        let expression = match kind {
            Kind::Const(bits) => return (bits != 0).to_string(),
            Kind::Not => format!("(not {})", operands()),
            Kind::And => format!("(and {})", operands()),
            Kind::Or => format!("(or {})", operands()),
            Kind::Xor => format!("(xor {})", operands()),
            Kind::Ite => format!("(ite {})", operands()),
            Kind::Eq => {
                let modulus = power(self.terms.width(args[0]));
                match args.iter().all(|&arg| self.names[&arg].1) {
                    true => format!("(= {} {})", self.unsigned(args[0]), self.unsigned(args[1])),
                    false => format!("(= (mod (- {}) {modulus}) 0)", operands()),
                }
            }
            Kind::ULt => format!("(< {} {})", self.unsigned(args[0]), self.unsigned(args[1])),
            Kind::SLt => format!("(< {} {})", self.signed(args[0]), self.signed(args[1])),
            Kind::Extract(bit) if bit + 1 == self.terms.width(args[0]) => format!("(< {} 0)", self.signed(args[0])),
            Kind::Extract(bit) => format!("(>= (mod {} {}) {})", operands(), power(bit + 1), power(bit)),
            _ => {
                let name = self.question.declare("Bool");
                self.question.variables.extend(self.terms.role(term).map(|_| (term, name.clone())));
                return name;
            }
        };
        self.question.bind(&expression)
    }

    fn integer(&mut self, term: Term) -> (String, bool) {
        let Node { kind, width, ref args } = self.terms[term];
        let is_in_range = |index: usize| self.names[&args[index]].1;
        let (expression, is_in_range) = match kind {
            Kind::Const(bits) => return (literal(signed(bits, width)), signed(bits, width) >= 0),
            Kind::Not => (format!("(- (- {}) 1)", self.loose(args[0])), false),
            Kind::Neg if is_in_range(0) && self.arithmetic.is_some() => {
                (format!("(ite (= {0} 0) 0 (- {1} {0}))", self.loose(args[0]), power(width)), true)
            }
            // One remainder then serves all that is done with a narrow operand.
            Kind::Extract(0) if self.terms.role(args[0]).is_some() && self.arithmetic.is_some() => {
                (format!("(mod {} {})", self.loose(args[0]), power(width)), true)
            }
            Kind::Neg => (format!("(- {})", self.loose(args[0])), false),
            Kind::Add => (format!("(+ {} {})", self.loose(args[0]), self.loose(args[1])), false),
            Kind::Mul if self.arithmetic.is_some() && args.iter().all(|&arg| self.terms.value(arg).is_none()) => {
                let product = [self.loose(args[0]), self.loose(args[1]), self.question.declare("Int")];
                self.arithmetic.iter_mut().for_each(|it| it.products.push(product.clone()));
                return (product[2].clone(), false);
            }
            Kind::Mul => (format!("(* {} {})", self.loose(args[0]), self.loose(args[1])), false),
            Kind::Extract(low) => {
                let is_in_range = is_in_range(0) && low + width == self.terms.width(args[0]);
                let whole = self.loose(args[0]);
                (if low == 0 { whole } else { format!("(div {whole} {})", power(low)) }, is_in_range)
            }
            Kind::Concat => {
                let (high, scale) = (self.loose(args[0]), power(self.terms.width(args[1])));
                (format!("(+ (* {high} {scale}) {})", self.unsigned(args[1])), is_in_range(0))
            }
            Kind::SExt => (self.signed(args[0]), false),
            Kind::Ite => {
                let (condition, [a, b]) = (&self.names[&args[0]].0, [1, 2].map(|index| self.loose(args[index])));
                (format!("(ite {condition} {a} {b})"), is_in_range(1) && is_in_range(2))
            }
            Kind::Reciprocal if let Some(exponent @ ..128) = self.terms.value(args[0]) => {
                let (name, divisor, power) =
                    (self.question.declare("Int"), self.unsigned(args[1]), power(exponent as u32));
                if let Some(arithmetic) = &mut self.arithmetic {
                    arithmetic.reciprocals.push((exponent as u32, [divisor, name.clone()]));
                    return (name, false);
                }
                let product = format!("(* {name} {divisor})");
                let bounds = format!("(< 0 {name}) (<= {power} {product}) (< {product} (+ {power} {divisor}))");
                self.question.constraints.push(format!("(=> (> {divisor} 0) (and {bounds}))"));
                return (name, false);
            }
            _ => {
                let name = self.any_number(width);
                self.describe(term, &name);
                return (name, true);
            }
        };
        (self.question.bind(&expression), is_in_range)
    }

    /// Says what is known of a term that has become a variable.
    fn describe(&mut self, term: Term, name: &str) {
        let Node { kind, width, ref args } = self.terms[term];
        let is_one_less = |less: Term, than: Term| {
            let Node { kind, ref args, .. } = self.terms[less];
            kind == Kind::Add && args[0] == than && self.terms.value(args[1]) == Some(ones(width))
        };
        let fact = match kind {
            Kind::Var(_) => return self.question.variables.push((term, name.into())),
            Kind::UDiv => {
                let [a, b] = [args[0], args[1]].map(|arg| self.unsigned(arg));
                if let Some(arithmetic) = &mut self.arithmetic {
                    return arithmetic.quotients.push([a, b, name.into()]);
                }
                let product = format!("(* {name} {b})");
                format!("(ite (= {b} 0) (= {name} 0) (and (<= {product} {a}) (< {a} (+ {product} {b}))))")
            }
            // The test for a power of two.
            Kind::And if is_one_less(args[1], args[0]) => {
                let tested = self.question.bind(&self.unsigned(args[0]));
                let powers: String = (0..width).map(|bit| format!(" (= {tested} {})", power(bit))).collect();
                format!("(= (= {name} 0) (or (= {tested} 0){powers}))")
            }
            _ => return,
        };
        self.question.constraints.push(fact);
    }
}
