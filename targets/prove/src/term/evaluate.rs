//! Computes terms from the values of their variables.

use ingot_ssa::checked::{Datum, Helper, Kind as DatumKind};
use ingot_ssa::{Function, Intern, Pos, Signature, Symbol, Ty, ValueId};
use smallvec::SmallVec;

use super::{FloatOp, Kind, Node, Rounding, Term, Terms, ones, signed};

/// The value of each variable. Those that it does not list are zero.
#[derive(Clone, Default, Debug)]
pub(crate) struct Model {
    values: Vec<u128>,
    /// Which bits of a new NaN differ from those of the usual one.
    pub nan_bits: u64,
}

impl Model {
    pub(crate) fn get(&self, number: u32) -> u128 {
        self.values.get(number as usize).copied().unwrap_or(0)
    }

    pub(crate) fn set(&mut self, terms: &Terms, variable: Term, bits: u128) {
        let Kind::Var(number) = terms[variable].kind else { unreachable!("only a variable can be set") };
        self.values.resize(self.values.len().max(number as usize + 1), 0);
        self.values[number as usize] = bits & ones(terms.width(variable));
    }
}

/// Computes the same terms again and again.
pub(crate) struct Evaluator {
    parts: Vec<Term>,
    values: Vec<u128>,
}

impl Evaluator {
    pub(crate) fn new(terms: &Terms, roots: &[Term]) -> Self {
        let parts = terms.parts(roots);
        Self { values: vec![0; parts.last().map_or(0, |last| last.index() + 1)], parts }
    }

    pub(crate) fn run(&mut self, terms: &Terms, model: &Model) -> &Self {
        for &part in &self.parts {
            let node = &terms[part];
            self.values[part.index()] = match node.kind {
                Kind::Const(bits) => bits,
                Kind::Var(number) => model.get(number),
                _ => {
                    let args: SmallVec<[u128; 4]> = node.args.iter().map(|arg| self.values[arg.index()]).collect();
                    terms.compute(node, &args).unwrap_or_else(|| nan(node.width, model.nan_bits))
                }
            };
        }
        self
    }

    pub(crate) fn value(&self, term: Term) -> u128 {
        self.values[term.index()]
    }
}

fn nan(width: u32, changed: u64) -> u128 {
    let (usual, exponent) = match width {
        32 => (f32::NAN.to_bits().into(), f32::INFINITY.to_bits().into()),
        _ => (f64::NAN.to_bits(), f64::INFINITY.to_bits()),
    };
    u128::from(usual ^ changed & !exponent) & ones(width)
}

/// Runs a helper that takes only numbers, booleans and types, each given as a number.
pub(crate) fn call_plain(helper: &Helper, args: &[u128]) -> i64 {
    thread_local! {
        static NOWHERE: Function = Function::new(Symbol::func(""), Intern::new(Signature::default()), Pos::default());
    }
    let datum = |(kind, &bits): (&DatumKind, &u128)| match kind {
        DatumKind::Boolean => Datum::Boolean(bits != 0),
        DatumKind::Type => Datum::Type(Ty::WITH_VECTORS[bits as usize]),
        _ => Datum::Number(bits as i64),
    };
    let data: SmallVec<[Datum; 4]> = helper.params.iter().zip(args).map(datum).collect();
    match NOWHERE.with(|func| helper.call(func, ValueId(0), &data)) {
        Datum::Number(number) => number,
        Datum::Boolean(holds) => holds.into(),
        _ => unreachable!("a plain helper gives a number or a boolean"),
    }
}

impl Terms {
    pub(crate) fn evaluate(&self, term: Term, model: &Model) -> u128 {
        Evaluator::new(self, &[term]).run(self, model).value(term)
    }

    /// `None` for a new NaN.
    pub(super) fn compute(&self, node: &Node, args: &[u128]) -> Option<u128> {
        let (a, b, from) = (args[0], args.get(1).copied().unwrap_or(0), self.width(node.args[0]));
        let count = b.min(128) as u32;
        let bits = match node.kind {
            Kind::Const(_) | Kind::Var(_) => unreachable!("these have no operands"),
            Kind::Not => !a,
            Kind::And => a & b,
            Kind::Or => a | b,
            Kind::Xor => a ^ b,
            Kind::Neg => a.wrapping_neg(),
            Kind::Add => a.wrapping_add(b),
            Kind::Mul => a.wrapping_mul(b),
            Kind::UDiv => a.checked_div(b).unwrap_or(0),
            Kind::Shl => a.unbounded_shl(count),
            Kind::LShr => a.unbounded_shr(count),
            Kind::AShr => signed(a, from).unbounded_shr(count) as u128,
            Kind::Extract(low) => a >> low,
            Kind::Concat => a << self.width(node.args[1]) | b,
            Kind::SExt => signed(a, from) as u128,
            Kind::Ite => args[if a != 0 { 1 } else { 2 }],
            Kind::Eq => (a == b).into(),
            Kind::ULt => (a < b).into(),
            Kind::SLt => (signed(a, from) < signed(b, from)).into(),
            Kind::Clz => (a as u64).leading_zeros().into(),
            Kind::Ctz => (a as u64).trailing_zeros().into(),
            Kind::Ones => a.count_ones().into(),
            Kind::Reciprocal => (1u128 << (a as i64).clamp(0, 127)).div_ceil(b.max(1)),
            Kind::Float(op) => on_floats(op, node.width, from, args)?.into(),
            Kind::Helper(number) => call_plain(&self.helpers[number as usize], args) as u128,
        };
        Some(bits & ones(node.width))
    }
}

fn on_floats(op: FloatOp, width: u32, from: u32, args: &[u128]) -> Option<u64> {
    let read = |&bits: &u128| if from == 32 { f32::from_bits(bits as u32).into() } else { f64::from_bits(bits as u64) };
    let [x, y, z] = [0, 1, 2].map(|index| args.get(index).map_or(0.0, read));
    // A result of 32 bits is rounded twice, which is harmless for all that are not singled out.
    let result: f64 = match op {
        FloatOp::Add => x + y,
        FloatOp::Mul => x * y,
        FloatOp::Div => x / y,
        FloatOp::Sqrt => x.sqrt(),
        FloatOp::Fma if width == 32 => (x as f32).mul_add(y as f32, z as f32).into(),
        FloatOp::Fma => x.mul_add(y, z),
        FloatOp::Round(Rounding::ToEven) => x.round_ties_even(),
        FloatOp::Round(Rounding::Down) => x.floor(),
        FloatOp::Round(Rounding::Up) => x.ceil(),
        FloatOp::Round(Rounding::ToZero) => x.trunc(),
        FloatOp::Round(Rounding::Away) => x.round(),
        FloatOp::Convert => x,
        FloatOp::FromSigned if width == 32 => (args[0] as i64 as f32).into(),
        FloatOp::FromSigned => args[0] as i64 as f64,
        FloatOp::FromUnsigned if width == 32 => (args[0] as u64 as f32).into(),
        FloatOp::FromUnsigned => args[0] as u64 as f64,
        FloatOp::ToSigned => return Some(x as i64 as u64),
        FloatOp::ToUnsigned => return Some(x as u64),
    };
    (!result.is_nan()).then(|| if width == 32 { (result as f32).to_bits().into() } else { result.to_bits() })
}
