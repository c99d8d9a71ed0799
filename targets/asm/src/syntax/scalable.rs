//! Parses the addresses of arm64's SVE, whose base comes last and may be a vector.

use ingot_isa::{Offset, Operand, ScalableAddress};

use super::expression::Cursor;
use super::lex::Token;
use super::operands::OperandParser;
use crate::emitter::Outcome;

impl OperandParser<'_> {
    /// `8(Z1.D)`, `(-VL*2)(R1)` or `(Z2.S.UXTW<<2)(R1)`.
    pub(super) fn scalable_address(self, cursor: &mut Cursor) -> Outcome<Operand> {
        let offset = match cursor.rest {
            [open, Token { text: "VL", .. }, ..] | [open, _, Token { text: "VL", .. }, ..] if open.is("(") => {
                Offset::Vectors(vectors(cursor)?)
            }
            [open, rest @ ..] if open.is("(") && self.starts_with_register(rest) => {
                match rest.iter().skip_while(|token| !token.is(")")).any(|token| token.is("(")) {
                    true => Offset::Index(self.in_parentheses(cursor)?),
                    false => Offset::Bytes(0),
                }
            }
            _ => Offset::Bytes(cursor.expression()?),
        };
        Ok(ScalableAddress { base: self.in_parentheses(cursor)?, offset }.into())
    }
}

/// The number in `(VL*2)` or `(-VL*2)`.
fn vectors(cursor: &mut Cursor) -> Outcome<i64> {
    cursor.expect("(")?;
    let sign = if cursor.eat_one_of(&["+", "-"]) == Some("-") { -1 } else { 1 };
    if cursor.next().is_none_or(|token| token.text != "VL") {
        return Err("only a sign can stand before VL".into());
    }
    cursor.expect("*")?;
    let count = cursor.factor()?;
    cursor.expect(")").map(|()| count.wrapping_mul(sign))
}
