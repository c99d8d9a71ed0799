//! Exact constants and their arithmetic.
//!
//! Invariant: a number has one form, whatever its type: `2.0` is stored as the integer 2. So equal values are `==`.

mod real;

use std::cmp::Ordering;
use std::fmt;
use std::sync::Arc;

use dashu_base::{BitTest, UnsignedAbs};
use dashu_int::IBig;
use ingot_syntax::BinaryOp;
use real::Real;

use crate::Basic;

/// gc's limit on an untyped integer.
const MAX_INTEGER_BITS: usize = 512;

/// An exact constant. A typed one is already rounded to its type.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Constant(Value);

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
enum Value {
    Bool(bool),
    String(Arc<Vec<u8>>),
    Small(i64),
    Big(Arc<IBig>),
    Real(Arc<Real>),
    Complex(Arc<(Real, Real)>),
}

impl From<bool> for Constant {
    fn from(value: bool) -> Self {
        Constant(Value::Bool(value))
    }
}

impl From<&[u8]> for Constant {
    fn from(bytes: &[u8]) -> Self {
        Constant(Value::String(Arc::new(bytes.to_vec())))
    }
}

impl From<u64> for Constant {
    fn from(value: u64) -> Self {
        i64::try_from(value)
            .map_or_else(|_| Constant::from_integer(value.into()), |small| Constant(Value::Small(small)))
    }
}

impl Constant {
    fn from_integer(value: IBig) -> Constant {
        Constant(i64::try_from(&value).map_or_else(|_| Value::Big(Arc::new(value)), Value::Small))
    }

    fn from_parts(real: Real, imag: Real) -> Constant {
        match real.as_integer() {
            _ if !imag.is_zero() => Constant(Value::Complex(Arc::new((real, imag)))),
            Some(integer) => Constant::from_integer(integer.clone()),
            None => Constant(Value::Real(Arc::new(real))),
        }
    }

    pub(crate) fn parse_integer(text: &[u8]) -> Option<Constant> {
        let text = std::str::from_utf8(text).ok()?;
        let value = match text.as_bytes() {
            [b'0', b'0'..=b'9', ..] => IBig::from_str_radix(text, 8),
            _ => IBig::from_str_with_radix_prefix(text).map(|(value, _)| value),
        };
        value.ok().map(Constant::from_integer)
    }

    pub(crate) fn parse_float(text: &[u8]) -> Option<Constant> {
        Some(Constant::from_parts(Real::parse(std::str::from_utf8(text).ok()?)?, Real::ZERO))
    }

    pub(crate) fn complex(real: &Constant, imag: &Constant) -> Constant {
        Constant::from_parts(real.parts().0, imag.parts().0)
    }

    fn integer(&self) -> Option<IBig> {
        match &self.0 {
            Value::Small(value) => Some((*value).into()),
            Value::Big(value) => Some((**value).clone()),
            _ => None,
        }
    }

    fn parts(&self) -> (Real, Real) {
        match &self.0 {
            Value::Real(real) => ((**real).clone(), Real::ZERO),
            Value::Complex(parts) => (**parts).clone(),
            _ => (self.integer().map_or(Real::ZERO, Real::from), Real::ZERO),
        }
    }

    pub fn as_bool(&self) -> Option<bool> {
        if let Value::Bool(value) = self.0 { Some(value) } else { None }
    }

    pub fn as_bytes(&self) -> Option<&[u8]> {
        if let Value::String(bytes) = &self.0 { Some(bytes) } else { None }
    }

    /// The value, if it is an integer in range.
    pub fn to_i64(&self) -> Option<i64> {
        if let Value::Small(value) = self.0 { Some(value) } else { None }
    }

    /// The low 64 bits of an integer in two's complement; 0 or 1 for a boolean.
    pub fn to_bits(&self) -> u64 {
        match &self.0 {
            Value::Bool(value) => u64::from(*value),
            Value::Small(value) => *value as u64,
            Value::Big(value) => u64::try_from(&**value & IBig::from(u64::MAX)).unwrap_or(0),
            _ => 0,
        }
    }

    /// The real part, rounded once.
    pub fn to_f64(&self) -> f64 {
        self.to_i64().map_or_else(|| self.parts().0.round(53, -1074), |small| small as f64)
    }

    /// The real part, rounded once.
    pub fn to_f32(&self) -> f32 {
        self.to_i64().map_or_else(|| self.parts().0.round(24, -149) as f32, |small| small as f32)
    }

    pub fn real(&self) -> Constant {
        Constant::from_parts(self.parts().0, Real::ZERO)
    }

    pub fn imag(&self) -> Constant {
        Constant::from_parts(self.parts().1, Real::ZERO)
    }

    pub(crate) fn is_integer(&self) -> bool {
        matches!(self.0, Value::Small(_) | Value::Big(_))
    }

    pub(crate) fn is_number(&self) -> bool {
        !matches!(self.0, Value::Bool(_) | Value::String(_))
    }

    pub(crate) fn is_real(&self) -> bool {
        self.is_integer() || matches!(self.0, Value::Real(_))
    }

    /// Zero, or a complex number so small that its norm is.
    pub(crate) fn is_zero_divisor(&self) -> bool {
        match &self.0 {
            Value::Complex(parts) => parts.0.mul(&parts.0).add(&parts.1.mul(&parts.1)).is_zero(),
            value => *value == Value::Small(0),
        }
    }

    pub(crate) fn is_negative(&self) -> bool {
        self.is_real() && self.compare(&0.into()).is_lt()
    }

    /// Whether it is too large even for an untyped constant of that kind.
    pub(crate) fn overflows(&self, kind: Basic) -> bool {
        match &self.0 {
            Value::Big(value) => kind.is_integer() && (&**value).unsigned_abs().bit_len() > MAX_INTEGER_BITS,
            Value::Real(real) => real.overflows(),
            Value::Complex(parts) => parts.0.overflows() || parts.1.overflows(),
            _ => false,
        }
    }

    /// The value as a constant of type `basic`, if it has one. Floats are rounded.
    pub(crate) fn represent(&self, basic: Basic) -> Option<Constant> {
        let fits = match &self.0 {
            Value::Bool(_) => basic.is_boolean(),
            Value::String(_) => basic.is_string(),
            Value::Small(_) | Value::Big(_) if basic.is_untyped() => basic.is_numeric(),
            Value::Small(value) if basic.is_unsigned() => *value >= 0 && (*value as u128) >> (basic.size() * 8) == 0,
            Value::Small(value) if basic.is_integer() => matches!(value >> (basic.size() * 8 - 1), 0 | -1),
            Value::Small(value) if value.unsigned_abs() <= 1 << 24 => basic.is_numeric(),
            Value::Big(value) if basic.is_unsigned() => basic.size() == 8 && u64::try_from(&**value).is_ok(),
            Value::Complex(_) if !basic.is_complex() => false,
            _ if !basic.is_float() && !basic.is_complex() => false,
            _ if basic.is_untyped() => true,
            _ => {
                let single = matches!(basic, Basic::Float32 | Basic::Complex64);
                let round = |part: Constant| Real::from_f64(if single { part.to_f32().into() } else { part.to_f64() });
                return Some(Constant::from_parts(round(self.real())?, round(self.imag())?));
            }
        };
        fits.then(|| self.clone())
    }

    /// Unequal complex numbers and booleans compare as greater.
    pub(crate) fn compare(&self, other: &Constant) -> Ordering {
        match (&self.0, &other.0) {
            (Value::Small(left), Value::Small(right)) => left.cmp(right),
            (Value::String(left), Value::String(right)) => left.cmp(right),
            _ if self == other => Ordering::Equal,
            _ if self.is_real() && other.is_real() => self.parts().0.compare(&other.parts().0),
            _ => Ordering::Greater,
        }
    }

    /// `self op other` for any operator that suits the operands. Division truncates if `integral`.
    pub(crate) fn apply(mut self, op: BinaryOp, other: &Constant, integral: bool) -> Constant {
        use BinaryOp::*;
        if op.is_comparison() {
            let order = self.compare(other);
            let holds = match op {
                Eq => order.is_eq(),
                Ne => order.is_ne(),
                Lt => order.is_lt(),
                Le => order.is_le(),
                Gt => order.is_gt(),
                _ => order.is_ge(),
            };
            return holds.into();
        }
        match (&mut self.0, &other.0) {
            (Value::Bool(left), Value::Bool(right)) => {
                *left = if op == LogicalAnd { *left & right } else { *left | right }
            }
            (Value::String(left), Value::String(right)) => Arc::make_mut(left).extend_from_slice(right),
            _ => {
                return match (self.integer(), other.integer()) {
                    (Some(left), Some(right)) if integral => Constant::from_integer(integer_result(left, op, right)),
                    _ => complex_result(self.parts(), op, other.parts()),
                };
            }
        }
        self
    }
}

fn integer_result(left: IBig, op: BinaryOp, right: IBig) -> IBig {
    let count = || usize::try_from(&right).unwrap_or(0);
    match op {
        BinaryOp::Add => left + right,
        BinaryOp::Sub => left - right,
        BinaryOp::Mul => left * right,
        BinaryOp::Div if !right.is_zero() => left / right,
        BinaryOp::Rem if !right.is_zero() => left % right,
        BinaryOp::And => left & right,
        BinaryOp::Or => left | right,
        BinaryOp::Xor => left ^ right,
        BinaryOp::AndNot => left & !right,
        BinaryOp::Shl => left << count(),
        BinaryOp::Shr => left >> count(),
        _ => IBig::ZERO,
    }
}

fn complex_result((a, b): (Real, Real), op: BinaryOp, (c, d): (Real, Real)) -> Constant {
    let (real, imag) = match op {
        BinaryOp::Add => (a.add(&c), b.add(&d)),
        BinaryOp::Sub => (a.sub(&c), b.sub(&d)),
        BinaryOp::Mul => (a.mul(&c).sub(&b.mul(&d)), a.mul(&d).add(&b.mul(&c))),
        _ if d.is_zero() => (a.div(&c), b.div(&c)),
        _ => {
            let norm = c.mul(&c).add(&d.mul(&d));
            (a.mul(&c).add(&b.mul(&d)).div(&norm), b.mul(&c).sub(&a.mul(&d)).div(&norm))
        }
    };
    Constant::from_parts(real, imag)
}

/// A short form, for messages. With `#`, an integer has all its digits.
impl fmt::Display for Constant {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.0 {
            Value::Bool(value) => write!(out, "{value}"),
            Value::String(bytes) if bytes.len() > 40 => write!(out, "{:?}...", String::from_utf8_lossy(&bytes[..40])),
            Value::String(bytes) => write!(out, "{:?}", String::from_utf8_lossy(bytes)),
            Value::Small(value) => write!(out, "{value}"),
            Value::Big(value) if out.alternate() || value.bit_len() <= 128 => write!(out, "{value}"),
            Value::Big(_) | Value::Real(_) => write!(out, "{:?}", self.to_f64()),
            Value::Complex(_) => write!(out, "({} + {}i)", self.real(), self.imag()),
        }
    }
}
