//! Expressions in rules: their parser and type checker, and their evaluation at a match.

use std::sync::Arc;

use super::compile::Compiler;
use super::source::{Token, Word};
use super::vocabulary::{Datum, Helper, Kind, MOST_PARAMS, Term};
use super::{Mistake, Site};
use crate::{ValueId, unpack_imm};

/// A variable is replaced by the expression that reads it, so a match binds nothing but the pattern's nodes.
#[derive(Clone)]
pub enum Expr {
    Constant(Datum),
    /// The value that matched this node of the pattern.
    Node(u8),
    TypeOf(u8),
    AuxOf(u8),
    ImmOf(u8),
    FirstImmOf(u8),
    SecondImmOf(u8),
    /// With the operator's mark. That of `[a, b]` is a comma, here and for the test that both numbers fit.
    Arithmetic(&'static str, fn(i64, i64) -> i64, Box<[Expr; 2]>),
    Compare(&'static str, fn(i64, i64) -> bool, Box<[Expr; 2]>),
    Equal(Box<[Expr; 2]>),
    If(Box<[Expr; 3]>),
    Call(Arc<Helper>, Box<[Expr]>),
}

const TRUE: Expr = Expr::Constant(Datum::Boolean(true));
const FALSE: Expr = Expr::Constant(Datum::Boolean(false));

impl Expr {
    pub(super) fn number(number: i64) -> Expr {
        Expr::Constant(Datum::Number(number))
    }

    pub(super) fn equal(self, other: Expr) -> Expr {
        match (&self, &other) {
            (Expr::Constant(a), Expr::Constant(b)) => Expr::Constant(Datum::Boolean(a == b)),
            _ => Expr::Equal(Box::new([self, other])),
        }
    }

    fn choose(self, if_true: Expr, if_false: Expr) -> Expr {
        match self {
            Expr::Constant(Datum::Boolean(true)) => if_true,
            Expr::Constant(Datum::Boolean(false)) => if_false,
            _ => Expr::If(Box::new([self, if_true, if_false])),
        }
    }

    #[inline]
    pub(super) fn get<T: Term>(&self, site: &Site, nodes: &[ValueId]) -> T {
        // Most are one of these, which are not worth a call.
        T::unwrap(match self {
            Expr::Constant(datum) => *datum,
            Expr::ImmOf(node) => Datum::Number(site.func[nodes[usize::from(*node)]].imm),
            Expr::TypeOf(node) => Datum::Type(site.func[nodes[usize::from(*node)]].ty),
            _ => self.evaluate(site, nodes),
        })
    }

    fn evaluate(&self, site: &Site, nodes: &[ValueId]) -> Datum {
        let value = |node: &u8| &site.func[nodes[usize::from(*node)]];
        match self {
            Expr::Constant(datum) => *datum,
            Expr::Node(node) => Datum::Value(nodes[usize::from(*node)]),
            Expr::TypeOf(node) => Datum::Type(value(node).ty),
            Expr::AuxOf(node) => Datum::Aux(value(node).aux),
            Expr::ImmOf(node) => Datum::Number(value(node).imm),
            Expr::FirstImmOf(node) => Datum::Number(unpack_imm(value(node).imm).0),
            Expr::SecondImmOf(node) => Datum::Number(unpack_imm(value(node).imm).1),
            Expr::Arithmetic(_, apply, args) => {
                Datum::Number(apply(args[0].get(site, nodes), args[1].get(site, nodes)))
            }
            Expr::Compare(_, apply, args) => Datum::Boolean(apply(args[0].get(site, nodes), args[1].get(site, nodes))),
            Expr::Equal(args) => Datum::Boolean(args[0].evaluate(site, nodes) == args[1].evaluate(site, nodes)),
            Expr::If(args) => args[if args[0].get(site, nodes) { 1 } else { 2 }].evaluate(site, nodes),
            Expr::Call(helper, args) => {
                let mut data = [Datum::Number(0); MOST_PARAMS];
                data.iter_mut().zip(args).for_each(|(datum, arg)| *datum = arg.evaluate(site, nodes));
                (helper.body)(site, &data)
            }
        }
    }

    /// Calls `visit` on each node of the pattern that the expression reads.
    pub(super) fn for_each_node(&self, visit: &mut impl FnMut(u8)) {
        let args: &[Expr] = match self {
            Expr::Constant(_) => &[],
            Expr::Node(node) | Expr::TypeOf(node) | Expr::AuxOf(node) => return visit(*node),
            Expr::ImmOf(node) | Expr::FirstImmOf(node) | Expr::SecondImmOf(node) => return visit(*node),
            Expr::Arithmetic(.., args) | Expr::Compare(.., args) | Expr::Equal(args) => &args[..],
            Expr::If(args) => &args[..],
            Expr::Call(_, args) => args,
        };
        args.iter().for_each(|arg| arg.for_each_node(visit));
    }
}

/// The precedence of comparisons: an expression from here up holds no `&&` or `||` outside parentheses.
pub(super) const COMPARISON: u8 = 3;

fn precedence(mark: &str) -> u8 {
    match mark {
        "||" => 1,
        "&&" => 2,
        "==" | "!=" | "<" | "<=" | ">" | ">=" => COMPARISON,
        "+" | "-" | "|" | "^" => 4,
        "*" | "/" | "%" | "<<" | ">>" | ">>>" | "&" | "&^" => 5,
        _ => 0,
    }
}

/// Every operator is total, so that no rule can make the engine panic.
fn arithmetic(mark: &str) -> fn(i64, i64) -> i64 {
    fn count(number: i64) -> u32 {
        (number as u64).min(64) as u32
    }
    match mark {
        "+" => i64::wrapping_add,
        "-" => i64::wrapping_sub,
        "*" => i64::wrapping_mul,
        "/" => |a, b| if b == 0 { 0 } else { a.wrapping_div(b) },
        "%" => |a, b| if b == 0 { a } else { a.wrapping_rem(b) },
        "|" => |a, b| a | b,
        "^" => |a, b| a ^ b,
        "&" => |a, b| a & b,
        "&^" => |a, b| a & !b,
        "<<" => |a, b| a.unbounded_shl(count(b)),
        ">>" => |a, b| a.unbounded_shr(count(b)),
        _ => |a, b| (a as u64).unbounded_shr(count(b)) as i64,
    }
}

fn combine(mark: &'static str, left: Expr, right: Expr) -> Expr {
    let apply = arithmetic(mark);
    match (&left, &right) {
        (&Expr::Constant(Datum::Number(a)), &Expr::Constant(Datum::Number(b))) => Expr::number(apply(a, b)),
        _ => Expr::Arithmetic(mark, apply, Box::new([left, right])),
    }
}

impl Compiler<'_> {
    /// An expression of the given kind.
    pub(super) fn expression(&mut self, kind: Kind) -> Result<Expr, Mistake> {
        self.expression_from(1, kind)
    }

    /// The same, with no operator below the given precedence.
    pub(super) fn expression_from(&mut self, lowest: u8, wanted: Kind) -> Result<Expr, Mistake> {
        let start = self.peek();
        let (expr, kind) = self.any_expression(lowest)?;
        if kind == wanted { Ok(expr) } else { Err(mismatch(start, wanted, kind)) }
    }

    pub(super) fn any_expression(&mut self, lowest: u8) -> Result<(Expr, Kind), Mistake> {
        let start = self.peek();
        let (mut left, mut kind) = self.unary()?;
        while let Word::Mark(mark) = self.peek().word
            && let level = precedence(mark)
            && level >= lowest
        {
            self.advance();
            let wanted = match mark {
                "==" | "!=" => kind,
                "&&" | "||" => Kind::Boolean,
                _ => Kind::Number,
            };
            if kind != wanted {
                return Err(mismatch(start, wanted, kind));
            }
            let right = self.expression_from(level + 1, wanted)?;
            left = match mark {
                "||" => left.choose(TRUE, right),
                "&&" => left.choose(right, FALSE),
                "==" => left.equal(right),
                "!=" => left.equal(right).choose(FALSE, TRUE),
                "<" => Expr::Compare(mark, |a, b| a < b, Box::new([left, right])),
                "<=" => Expr::Compare(mark, |a, b| a <= b, Box::new([left, right])),
                ">" => Expr::Compare(mark, |a, b| a > b, Box::new([left, right])),
                ">=" => Expr::Compare(mark, |a, b| a >= b, Box::new([left, right])),
                _ => combine(mark, left, right),
            };
            kind = if level <= COMPARISON { Kind::Boolean } else { Kind::Number };
        }
        Ok((left, kind))
    }

    pub(super) fn unary(&mut self) -> Result<(Expr, Kind), Mistake> {
        const TIGHTEST: u8 = 6;
        let token = self.advance();
        Ok(match token.word {
            Word::Number(number) => (Expr::number(number), Kind::Number),
            Word::Mark(mark @ ("-" | "^")) => {
                let left = Expr::number(if mark == "-" { 0 } else { -1 });
                (combine(mark, left, self.expression_from(TIGHTEST, Kind::Number)?), Kind::Number)
            }
            Word::Mark("!") => (self.expression_from(TIGHTEST, Kind::Boolean)?.choose(FALSE, TRUE), Kind::Boolean),
            Word::Mark("(") => {
                let inner = self.any_expression(1)?;
                self.expect(")")?;
                inner
            }
            Word::Name(name) if self.eat("(") => self.call(token, name)?,
            Word::Name(name) => self.meaning(token).ok_or_else(|| token.mistake(format!("{name} is not defined")))?,
            Word::Mark(_) => return Err(token.mistake("expected an expression")),
        })
    }

    fn call(&mut self, token: Token, name: ustr::Ustr) -> Result<(Expr, Kind), Mistake> {
        if name == "if" {
            let condition = self.expression(Kind::Boolean)?;
            self.expect(",")?;
            let (if_true, kind) = self.any_expression(1)?;
            self.expect(",")?;
            let if_false = self.expression(kind)?;
            self.expect(")")?;
            return Ok((condition.choose(if_true, if_false), kind));
        }
        let helper =
            self.vocabulary.helpers.get(&name).ok_or_else(|| token.mistake(format!("{name} is not a helper")))?;
        let miscount = || token.mistake(format!("{name} takes {} arguments", helper.params.len()));
        let mut args = Vec::with_capacity(helper.params.len());
        for &kind in helper.params {
            if !args.is_empty() && !self.eat(",") {
                return Err(miscount());
            }
            args.push(self.expression(kind)?);
        }
        if !self.eat(")") {
            return Err(miscount());
        }
        Ok((Expr::Call(helper.clone(), args.into()), helper.result))
    }
}

pub(super) fn mismatch(at: Token, wanted: Kind, found: Kind) -> Mistake {
    at.mistake(format!("expected {}, but this is {}", wanted.noun(), found.noun()))
}
