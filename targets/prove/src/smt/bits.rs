//! Spells a term in the theories of bit vectors and floats.

use rustc_hash::FxHashMap;

use super::Question;
use crate::term::{FloatOp, Kind, Node, Rounding, Term, Terms};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Precision {
    /// Of products, quotients and floats it says little more than that equal operands give equal results.
    Rough,
    Exact,
}

/// With more operations of one kind than this, they are not compared in pairs.
const MOST_COMPARED: usize = 24;

struct Writer<'a> {
    terms: &'a Terms,
    question: Question,
    names: FxHashMap<Term, String>,
    /// The operations that have become variables.
    unknown: Vec<Term>,
}

pub(crate) fn in_bits(terms: &Terms, root: Term, precision: Precision) -> Question {
    let question = Question { check: "(check-sat-using qfbv)".into(), ..Question::default() };
    let mut writer = Writer { terms, question, names: FxHashMap::default(), unknown: Vec::new() };
    for part in terms.parts(&[root]) {
        let name = writer.name(part, precision);
        writer.names.insert(part, name);
    }
    writer.relate_unknown();
    writer.question.constraints.push(writer.names[&root].clone());
    writer.question
}

fn number(width: u32, bits: u128) -> String {
    format!("(_ bv{bits} {width})")
}

fn sort(width: u32) -> String {
    if width == 1 { "Bool".into() } else { format!("(_ BitVec {width})") }
}

fn float_sort(width: u32) -> &'static str {
    if width == 32 { "(_ to_fp 8 24)" } else { "(_ to_fp 11 53)" }
}

impl Writer<'_> {
    /// The term as a bit vector, even if it has one bit.
    fn vector(&self, term: Term) -> String {
        let name = &self.names[&term];
        if self.terms.width(term) == 1 { format!("(ite {name} #b1 #b0)") } else { name.clone() }
    }

    fn name(&mut self, term: Term, precision: Precision) -> String {
        let Node { kind, width, .. } = self.terms[term];
        match kind {
            Kind::Const(bits) if width == 1 => (bits != 0).to_string(),
            Kind::Const(bits) => number(width, bits),
            Kind::Var(_) => {
                let name = self.question.declare(&sort(width));
                self.question.variables.push((term, name.clone()));
                name
            }
            Kind::Float(op) if precision == Precision::Exact => self.float(term, op),
            _ if matches!(kind, Kind::Reciprocal | Kind::Helper(_))
                || precision == Precision::Rough && self.terms.is_hard(term) =>
            {
                self.unknown.push(term);
                self.question.declare(&sort(width))
            }
            _ => {
                let expression = self.expression(term);
                self.question.bind(&expression)
            }
        }
    }

    fn expression(&mut self, term: Term) -> String {
        let Node { kind, width, ref args } = self.terms[term];
        let [a, b, c] = [0, 1, 2].map(|index| args.get(index).map_or("", |arg| &self.names[arg]));
        let (prefix, from) = (if width == 1 { "" } else { "bv" }, self.terms.width(args[0]));
        match kind {
            Kind::Not => format!("({prefix}not {a})"),
            Kind::And => format!("({prefix}and {a} {b})"),
            Kind::Or => format!("({prefix}or {a} {b})"),
            Kind::Xor => format!("({prefix}xor {a} {b})"),
            Kind::Neg => format!("(bvneg {a})"),
            Kind::Add => format!("(bvadd {a} {b})"),
            Kind::Mul => format!("(bvmul {a} {b})"),
            Kind::UDiv => format!("(ite (= {b} {zero}) {zero} (bvudiv {a} {b}))", zero = number(width, 0)),
            Kind::Shl | Kind::LShr | Kind::AShr => {
                let count = match width {
                    64 => b.to_owned(),
                    65.. => format!("((_ zero_extend {}) {b})", width - 64),
                    _ => {
                        let [limit, all] = [64, width].map(|bits| number(bits, width.into()));
                        format!("(ite (bvult {b} {limit}) ((_ extract {} 0) {b}) {all})", width - 1)
                    }
                };
                let name =
                    if kind == Kind::Shl { "bvshl" } else { ["bvlshr", "bvashr"][usize::from(kind == Kind::AShr)] };
                format!("({name} {a} {count})")
            }
            Kind::Extract(low) if width == 1 => format!("(= ((_ extract {low} {low}) {a}) #b1)"),
            Kind::Extract(low) => format!("((_ extract {} {low}) {a})", low + width - 1),
            Kind::Concat => format!("(concat {} {})", self.vector(args[0]), self.vector(args[1])),
            Kind::SExt => format!("((_ sign_extend {}) {})", width - from, self.vector(args[0])),
            Kind::Ite => format!("(ite {a} {b} {c})"),
            Kind::Eq => format!("(= {a} {b})"),
            Kind::ULt => format!("(bvult {a} {b})"),
            Kind::SLt => format!("(bvslt {a} {b})"),
            Kind::Ones => {
                let bits: String = (0..8).map(|bit| format!(" (concat #b000 ((_ extract {bit} {bit}) {a}))")).collect();
                format!("(concat #x0 (bvadd{bits}))")
            }
            Kind::Clz | Kind::Ctz => self.zeros(a.to_owned(), kind == Kind::Clz),
            _ => unreachable!("{kind:?} is no expression"),
        }
    }

    /// Halves the word until one bit is left. Each step gives one bit of the count.
    fn zeros(&mut self, word: String, from_top: bool) -> String {
        let (mut rest, mut digits) = (word.clone(), String::new());
        for half in [32, 16, 8, 4, 2, 1] {
            let [high, low] = [half, 0].map(|from| format!("((_ extract {} {from}) {rest})", from + half - 1));
            let (near, far) = if from_top { (high, low) } else { (low, high) };
            let is_empty = self.question.bind(&format!("(= {near} {})", number(half, 0)));
            rest = self.question.bind(&format!("(ite {is_empty} {far} {near})"));
            digits += &format!(" (ite {is_empty} #b1 #b0)");
        }
        format!("(ite (= {word} {}) #x40 (concat #b00{digits}))", number(64, 0))
    }

    fn float(&mut self, term: Term, op: FloatOp) -> String {
        self.question.check = "(check-sat-using qffpbv)".into();
        let Node { width, ref args, .. } = self.terms[term];
        let read = |arg: &Term| format!("({} {})", float_sort(self.terms.width(*arg)), self.names[arg]);
        let (operands, own) = (args.iter().map(read).collect::<Vec<_>>().join(" "), float_sort(width));
        let integer = &self.names[&args[0]];
        let operation = match op {
            FloatOp::Add => "fp.add RNE",
            FloatOp::Mul => "fp.mul RNE",
            FloatOp::Div => "fp.div RNE",
            FloatOp::Sqrt => "fp.sqrt RNE",
            FloatOp::Fma => "fp.fma RNE",
            FloatOp::Round(Rounding::ToEven) => "fp.roundToIntegral RNE",
            FloatOp::Round(Rounding::Down) => "fp.roundToIntegral RTN",
            FloatOp::Round(Rounding::Up) => "fp.roundToIntegral RTP",
            FloatOp::Round(Rounding::ToZero) => "fp.roundToIntegral RTZ",
            FloatOp::Round(Rounding::Away) => "fp.roundToIntegral RNA",
            FloatOp::Convert | FloatOp::FromSigned => &format!("{own} RNE"),
            FloatOp::FromUnsigned => &format!("{} RNE", own.replace("to_fp", "to_fp_unsigned")),
            FloatOp::ToSigned => return self.question.bind(&format!("((_ fp.to_sbv 64) RTZ {operands})")),
            FloatOp::ToUnsigned => return self.question.bind(&format!("((_ fp.to_ubv 64) RTZ {operands})")),
        };
        let operands = if matches!(op, FloatOp::FromSigned | FloatOp::FromUnsigned) { integer } else { &operands };
        // The theory has one NaN, so this leaves the bits of a NaN open.
        let result = self.question.declare(&sort(width));
        self.question.constraints.push(format!("(= ({own} {result}) ({operation} {operands}))"));
        result
    }

    fn relate_unknown(&mut self) {
        let Self { terms, names, unknown, question } = self;
        for (index, &term) in unknown.iter().enumerate() {
            let Node { kind, width, ref args } = terms[term];
            let is_like = |&&other: &&Term| {
                (terms[other].kind, terms[other].width, terms.width(terms[other].args[0]))
                    == (kind, width, terms.width(args[0]))
            };
            if kind == Kind::UDiv {
                let [own, a, b] = [term, args[0], args[1]].map(|it| &names[&it]);
                question.constraints.push(format!("(=> (= {b} {}) (= {own} {a}))", number(width, 1)));
            }
            if unknown.iter().filter(is_like).count() > MOST_COMPARED {
                continue;
            }
            let commutes = matches!(kind, Kind::Mul | Kind::Float(FloatOp::Add | FloatOp::Mul | FloatOp::Fma));
            for other in unknown[..index].iter().filter(is_like) {
                let mut theirs = terms[*other].args.clone();
                for is_swapped in [false, true].into_iter().take(1 + usize::from(commutes)) {
                    if is_swapped {
                        theirs.swap(0, 1);
                    }
                    let equal = |(a, b): (&Term, &Term)| format!(" (= {} {})", names[a], names[b]);
                    let operands: String = args.iter().zip(&theirs).map(equal).collect();
                    question.constraints.push(format!("(=> (and true{operands}){})", equal((&term, other))));
                }
            }
        }
    }
}
