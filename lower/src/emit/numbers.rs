//! Conversions between numbers, and complex arithmetic.

use ingot_abi::Runtime;
use ingot_ssa::{Likely, Op, Ty, ValueId};
use smallvec::smallvec;

use super::{Builder, Emit, Scalars};
use crate::Target;

/// A scalar type, with the sign that SSA types lack.
#[derive(Clone, Copy)]
pub(crate) struct Number {
    pub ty: Ty,
    pub signed: bool,
}

const TWO_TO_THE_63: f64 = 9_223_372_036_854_775_808.0;

impl Builder {
    pub(crate) fn convert_number(&mut self, x: ValueId, from_signed: bool, to: Number, target: &Target) -> ValueId {
        match (self.ty(x).is_float(), to.ty.is_float()) {
            (false, false) => self.resize(x, from_signed, to.ty),
            (true, true) if self.ty(x) == to.ty => self.unary(Op::FRounded, x),
            (true, true) => self.resize_float(x, to.ty),
            (false, true) => self.int_to_float(x, from_signed, to.ty, target),
            (true, false) => self.float_to_int(x, to, target),
        }
    }

    pub(crate) fn resize_float(&mut self, x: ValueId, to: Ty) -> ValueId {
        if self.ty(x) == to { x } else { self.value(Op::FloatToFloat, to, &[x]) }
    }

    fn int_to_float(&mut self, x: ValueId, signed: bool, to: Ty, target: &Target) -> ValueId {
        let size = self.ty(x).size();
        if signed || size < 8 {
            let holds_it = if size < 4 || (signed && size == 4) { Ty::I32 } else { Ty::I64 };
            let wide = self.resize(x, signed, holds_it);
            return self.value(Op::SIntToFloat, to, &[wide]);
        }
        if target.unsigned_floats {
            return self.value(Op::UIntToFloat, to, &[x]);
        }
        let top_bit_set = self.compare_imm(Op::SLt, x, 0);
        let halve_and_double = |b: &mut Self| {
            // The lost bit is folded back in, so that the one rounding still sees it.
            let (half, odd) = (b.shift(Op::UShrBounded, x, 1), b.binary_imm(Op::And, x, 1));
            let sticky = b.binary(Op::Or, half, odd);
            let float = b.value(Op::SIntToFloat, to, &[sticky]);
            b.binary(Op::FAdd, float, float)
        };
        self.choose_one(top_bit_set, Likely::Second, halve_and_double, |b| b.value(Op::SIntToFloat, to, &[x]))
    }

    fn float_to_int(&mut self, x: ValueId, to: Number, target: &Target) -> ValueId {
        let through = |b: &mut Self, ty| {
            let wide = b.value(Op::FloatToSInt, ty, &[x]);
            b.resize(wide, true, to.ty)
        };
        match to.ty {
            Ty::I8 | Ty::I16 => through(self, Ty::I32),
            ty if to.signed => through(self, ty),
            ty if target.unsigned_floats => self.value(Op::FloatToUInt, ty, &[x]),
            Ty::I32 => through(self, Ty::I64),
            _ => {
                let half_range = self.float(self.ty(x), TWO_TO_THE_63);
                let small = self.compare(Op::FLt, x, half_range);
                let upper_half = |b: &mut Self| {
                    let excess = b.binary(Op::FSub, x, half_range);
                    let low = b.value(Op::FloatToSInt, Ty::I64, &[excess]);
                    b.binary_imm(Op::Or, low, i64::MIN)
                };
                self.choose_one(small, Likely::First, |b| through(b, Ty::I64), upper_half)
            }
        }
    }

    /// Multiplies or divides. Both are done in double precision, as gc does them.
    pub(crate) fn complex_product(&mut self, divide: bool, x: &[ValueId], y: &[ValueId]) -> Scalars {
        let ty = self.ty(x[0]);
        let [a, b, c, d] = [x[0], x[1], y[0], y[1]].map(|part| self.resize_float(part, Ty::F64));
        let wide: Scalars = if divide {
            self.runtime(Runtime::DivideComplex, &[a, b, c, d])
        } else {
            let [ac, bd, ad, bc] = [(a, c), (b, d), (a, d), (b, c)].map(|(p, q)| self.binary(Op::FMul, p, q));
            smallvec![self.binary(Op::FSub, ac, bd), self.binary(Op::FAdd, ad, bc)]
        };
        wide.into_iter().map(|part| self.resize_float(part, ty)).collect()
    }
}
