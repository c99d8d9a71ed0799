//! Constant expressions: unsigned, of 64 bits, with Go's precedence.

use super::lex::{Kind, Token, unquote, with_ascii_separators};
use crate::emitter::Outcome;

/// Deeper nesting could overflow the stack.
const MAX_NESTING: usize = 200;

/// The tokens of one operand that are still to be read.
pub(super) struct Cursor<'a> {
    pub rest: &'a [Token],
    nesting: usize,
}

impl<'a> Cursor<'a> {
    pub(super) fn new(rest: &'a [Token]) -> Self {
        Self { rest, nesting: 0 }
    }

    pub(super) fn next(&mut self) -> Option<Token> {
        self.rest.split_off_first().copied()
    }

    pub(super) fn at(&self, mark: &str) -> bool {
        self.rest.first().is_some_and(|token| token.is(mark))
    }

    pub(super) fn eat(&mut self, mark: &str) -> bool {
        self.eat_one_of(&[mark]).is_some()
    }

    pub(super) fn eat_one_of(&mut self, marks: &[&str]) -> Option<&'static str> {
        marks.iter().find(|mark| self.at(mark))?;
        self.next().map(|token| token.text)
    }

    pub(super) fn expect(&mut self, mark: &str) -> Outcome {
        if self.eat(mark) { Ok(()) } else { Err(self.expected(&format!("`{mark}`"))) }
    }

    pub(super) fn expected(&self, what: &str) -> String {
        match self.rest.first() {
            Some(Token { kind: Kind::Invalid, text, .. }) => (*text).to_owned(),
            Some(token) => format!("expected {what}, found `{}`", token.text),
            None => format!("expected {what} at the end of the operand"),
        }
    }

    pub(super) fn finish<T>(&self, value: T) -> Outcome<T> {
        if self.rest.is_empty() { Ok(value) } else { Err(self.expected("the end of the operand")) }
    }

    pub(super) fn expression(&mut self) -> Outcome<i64> {
        let mut value = self.term()?;
        while let Some(operator) = self.eat_one_of(&["+", "-", "|", "^"]) {
            let other = self.term()?;
            value = match operator {
                "+" => value.wrapping_add(other),
                "-" => value.wrapping_sub(other),
                "|" => value | other,
                _ => value ^ other,
            };
        }
        Ok(value)
    }

    fn term(&mut self) -> Outcome<i64> {
        let mut value = self.factor()?;
        while let Some(operator) = self.eat_one_of(&["*", "/", "%", "<<", ">>", "&"]) {
            let other = self.factor()?;
            value = match operator {
                "*" => value.wrapping_mul(other),
                "&" => value & other,
                // The result would depend on whether the writer took it as signed.
                "/" | "%" | ">>" if value < 0 => {
                    return Err(format!("the left side of `{operator}` has its top bit set"));
                }
                "/" | "%" if other == 0 => return Err("division by zero".into()),
                "/" => (value as u64 / other as u64) as i64,
                "%" => (value as u64 % other as u64) as i64,
                _ if other < 0 => return Err("negative shift count".into()),
                _ if other >= 64 => 0,
                "<<" => value << other,
                _ => value >> other,
            };
        }
        Ok(value)
    }

    pub(super) fn factor(&mut self) -> Outcome<i64> {
        if let Some(mark) = self.eat_one_of(&["+", "-", "~", "("]) {
            self.nesting += 1;
            if self.nesting > MAX_NESTING {
                return Err("this expression is nested too deeply".into());
            }
            let value = match mark {
                "+" => self.factor()?,
                "-" => self.factor()?.wrapping_neg(),
                "~" => !self.factor()?,
                _ => self.expression().and_then(|value| self.expect(")").map(|()| value))?,
            };
            self.nesting -= 1;
            return Ok(value);
        }
        let value = match self.rest.first() {
            Some(Token { kind: Kind::Integer, text, .. }) => integer(text).ok_or(format!("invalid number {text}"))?,
            Some(Token { kind: Kind::Character, text, .. }) => character(text).ok_or(format!("invalid {text}"))?,
            Some(Token { kind: Kind::Name, text, .. }) => return Err(undefined(text)),
            _ => return Err(self.expected("a number")),
        };
        self.next();
        Ok(value)
    }

    /// A floating-point number takes only signs and parentheses.
    pub(super) fn float(&mut self) -> Outcome<f64> {
        let (mut sign, mut open) = (1.0, 0);
        while let Some(mark) = self.eat_one_of(&["+", "-", "("]) {
            sign *= if mark == "-" { -1.0 } else { 1.0 };
            open += usize::from(mark == "(");
        }
        let Some(Token { kind: Kind::Float, text, .. }) = self.rest.first() else {
            return Err(self.expected("a floating-point number"));
        };
        let value: f64 = text.parse().ok().filter(|it: &f64| it.is_finite()).ok_or(format!("invalid number {text}"))?;
        self.next();
        (0..open).try_for_each(|_| self.expect(")"))?;
        Ok(sign * value)
    }
}

pub(super) fn undefined(name: &str) -> String {
    format!("`{name}` is not defined")
}

fn integer(text: &str) -> Option<i64> {
    let digits = text.replace('_', "").to_ascii_lowercase();
    let (radix, digits) = match digits.split_at_checked(2) {
        Some(("0x", rest)) => (16, rest),
        Some(("0o", rest)) => (8, rest),
        Some(("0b", rest)) => (2, rest),
        _ => (if digits.starts_with('0') { 8 } else { 10 }, digits.as_str()),
    };
    u64::from_str_radix(digits, radix).ok().map(|value| value as i64)
}

fn character(text: &str) -> Option<i64> {
    let bytes = unquote(&with_ascii_separators(text))?;
    let mut letters = str::from_utf8(&bytes).ok()?.chars();
    letters.next().filter(|_| letters.next().is_none()).map(|letter| letter as i64)
}
