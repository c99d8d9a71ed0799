//! What one trip computes, as a graph of scalar operations without branches. Equal expressions are one node.
//!
//! Operations that scalars lack, such as a minimum, go by the names of their vector forms. Integer arithmetic is
//! built in [`narrowing`](super::narrowing).

use std::ops::Index;

use ingot_ssa::{Op, Ty, ValueId};
use rustc_hash::FxHashMap;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Id(u32);

/// The least and the greatest value.
pub(super) type Range = (i128, i128);

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Node {
    Const(i64),
    /// The same on every trip. Like the next, it is cut to the node's type.
    Uniform(ValueId),
    /// A phi of the header, with its step.
    Counter(ValueId, i64),
    /// From the stream with this number.
    Load(usize),
    /// Any other phi of the header.
    Carried(ValueId),
    /// The last operand is repeated to fill the array.
    Apply(Op, [Id; 3]),
}

#[derive(Clone, Copy)]
pub(super) struct Expression {
    pub node: Node,
    pub ty: Ty,
    /// Of an integer, read with its sign.
    pub range: Range,
    /// The size of lane below which computing it would take packing. That of a `Bool` is its mask's.
    pub natural: u32,
    /// A phi that it depends on, other than a counter.
    pub carried: Option<ValueId>,
}

pub(super) struct Expressions {
    all: Vec<Expression>,
    known: FxHashMap<(Node, Ty), Id>,
    /// The size of the smallest element. Smaller lanes gain nothing.
    floor: u32,
    /// For an expression that equals another held within a range: both.
    pub clamps: FxHashMap<Id, (Id, Range)>,
    /// For one that equals a sum or a difference without overflow: that.
    pub sums: FxHashMap<Id, (Op, Id, Id)>,
    /// The low bits of those that have been asked for.
    pub fitted: FxHashMap<(Id, Ty), Id>,
}

impl Index<Id> for Expressions {
    type Output = Expression;

    fn index(&self, id: Id) -> &Expression {
        &self.all[id.0 as usize]
    }
}

pub(super) fn range_of(ty: Ty, is_signed: bool) -> Range {
    let all = i128::from(ty.mask());
    if is_signed { (-(all >> 1) - 1, all >> 1) } else { (0, all) }
}

pub(super) fn is_within(inner: Range, outer: Range) -> bool {
    outer.0 <= inner.0 && inner.1 <= outer.1
}

pub(super) fn int_of(size: u32) -> Ty {
    Ty::int_of_size(size.into()).expect("a lane has the size of an integer")
}

impl Expressions {
    pub(super) fn new(floor: u32) -> Self {
        let (known, clamps, sums, fitted) = Default::default();
        Self { all: Vec::new(), known, floor, clamps, sums, fitted }
    }

    pub(super) fn leaf(&mut self, node: Node, ty: Ty) -> Id {
        let of = |args: &[Id; 3]| args.map(|arg| self[arg].natural).into_iter();
        let natural = match node {
            Node::Const(_) | Node::Uniform(_) | Node::Counter(..) => self.floor,
            Node::Apply(Op::And | Op::Or | Op::Xor | Op::Not, args) if ty == Ty::Bool => of(&args).min().unwrap_or(1),
            Node::Apply(_, [x, ..]) if ty == Ty::Bool => self[x].ty.size(),
            Node::Apply(Op::ZExt | Op::SExt, [x, ..]) => self[x].ty.size(),
            Node::Apply(op, args) if self.keeps_low_bits(op, args) => of(&args).max().unwrap_or(1),
            _ => ty.size(),
        };
        let (range, carried) = match node {
            Node::Const(bits) => ((bits.into(), bits.into()), None),
            Node::Carried(phi) => (range_of(ty, true), Some(phi)),
            Node::Apply(_, args) => (range_of(ty, true), args.iter().find_map(|&arg| self[arg].carried)),
            _ => (range_of(ty, true), None),
        };
        let natural = if ty == Ty::Bool { natural } else { natural.min(ty.size()) };
        *self.known.entry((node, ty)).or_insert_with(|| {
            self.all.push(Expression { node, ty, range, natural, carried });
            Id(self.all.len() as u32 - 1)
        })
    }

    /// Whether the low bits of the result follow from the low bits of the operands.
    pub(super) fn keeps_low_bits(&self, op: Op, args: [Id; 3]) -> bool {
        matches!(op, Op::Add | Op::Sub | Op::Mul | Op::And | Op::Or | Op::Xor | Op::Select)
            || op == Op::ShlBounded && self.as_constant(args[1]).is_some()
    }

    /// The operation as it stands.
    pub(super) fn plain(&mut self, op: Op, ty: Ty, args: &[Id]) -> Id {
        self.leaf(Node::Apply(op, [0, 1, 2].map(|index| args[index.min(args.len() - 1)])), ty)
    }

    pub(super) fn constant(&mut self, ty: Ty, bits: i64) -> Id {
        self.leaf(Node::Const(ty.normalize(bits)), ty)
    }

    pub(super) fn as_constant(&self, id: Id) -> Option<i64> {
        if let Node::Const(bits) = self[id].node { Some(bits) } else { None }
    }

    pub(super) fn operands_of(&self, id: Id, wanted: Op) -> Option<[Id; 3]> {
        if let Node::Apply(op, args) = self[id].node { (op == wanted).then_some(args) } else { None }
    }

    /// Notes a range that holds on every trip, whichever way it branches.
    pub(super) fn bound(&mut self, id: Id, (low, high): Range) -> Id {
        let range = &mut self.all[id.0 as usize].range;
        *range = (range.0.max(low), range.1.min(high));
        id
    }

    /// What a load of this type gives, where memory holds an integer of its size.
    pub(super) fn of_bits(&mut self, bits: Id, ty: Ty) -> Id {
        match ty {
            Ty::Bool => {
                let zero = self.constant(Ty::I8, 0);
                let is_false = self.plain(Op::Eq, ty, &[bits, zero]);
                self.not(is_false)
            }
            _ if ty.is_float() => self.plain(Op::Bitcast, ty, &[bits]),
            _ => bits,
        }
    }

    /// The other way round.
    pub(super) fn bits_of(&mut self, id: Id) -> Id {
        match self[id].ty {
            Ty::Bool => self.extend(id, false, Ty::I8),
            ty if ty.is_float() => self.plain(Op::Bitcast, int_of(ty.size()), &[id]),
            _ => id,
        }
    }

    /// A generic operation other than a shift. `None` if it has no vector form.
    pub(super) fn apply(&mut self, op: Op, ty: Ty, args: &[Id]) -> Option<Id> {
        let (x, y, from) = (*args.first()?, args[args.len().min(2) - 1], self[args[0]].ty);
        Some(match op {
            Op::FRounded => x,
            Op::Select => self.select(x, y, args[2]),
            Op::Not if ty == Ty::Bool => self.not(x),
            Op::And | Op::Or | Op::Xor if ty == Ty::Bool => self.logic(op, x, y),
            Op::Ne if from == Ty::Bool => self.logic(Op::Xor, x, y),
            Op::Eq if from == Ty::Bool => self.apply(Op::Ne, ty, args).map(|differ| self.not(differ))?,
            Op::Ne => self.apply(Op::Eq, ty, args).map(|equal| self.not(equal))?,
            Op::FNe => self.apply(Op::FEq, ty, args).map(|equal| self.not(equal))?,
            Op::Eq | Op::SLt | Op::ULt => self.narrowed_pair(op, x, y),
            Op::SLe | Op::ULe => self.at_most(op == Op::SLe, x, y),
            Op::Add | Op::Sub | Op::Mul | Op::And | Op::Or | Op::Xor => self.arithmetic(op, x, y),
            Op::Neg | Op::Not => {
                let minuend = self.constant(ty, -i64::from(op == Op::Not));
                self.arithmetic(Op::Sub, minuend, x)
            }
            Op::UAverage => {
                let difference = self.arithmetic(Op::Sub, x, y);
                let half = self.shift(Op::UShr, difference, 1);
                self.arithmetic(Op::Add, half, y)
            }
            Op::ZExt | Op::SExt => self.extend(x, op == Op::SExt, ty),
            Op::Trunc => self.fit(x, ty),
            Op::ByteSwap if ty == Ty::I16 => self.shift(Op::Rotl, x, 8),
            Op::PopCount => {
                let x = self.operands_of(x, Op::ZExt).map_or(x, |args| args[0]);
                let count = self.plain(op, self[x].ty, &[x]);
                self.bound(count, (0, self[x].ty.bits().into()));
                self.extend(count, false, ty)
            }
            Op::SIntToFloat | Op::UIntToFloat if op == Op::SIntToFloat || self[x].range.0 >= 0 => {
                let x = if is_within(self[x].range, range_of(Ty::I32, true)) { self.fit(x, Ty::I32) } else { x };
                (self[x].ty.size() <= ty.size()).then(|| self.plain(Op::SIntToFloat, ty, &[x]))?
            }
            Op::FloatToSInt if ty.size() > from.size() => {
                let double = self.plain(Op::FloatToFloat, Ty::F64, args);
                self.plain(op, ty, &[double])
            }
            Op::FAdd | Op::FSub | Op::FMul | Op::FDiv | Op::FMulAdd | Op::FMin | Op::FMax | Op::FSqrt => {
                self.plain(op, ty, args)
            }
            Op::FNeg | Op::FAbs | Op::FCopySign | Op::FFloor | Op::FCeil | Op::FTrunc | Op::FRoundEven => {
                self.plain(op, ty, args)
            }
            Op::FEq | Op::FLt | Op::FLe | Op::FloatToSInt | Op::FloatToFloat | Op::Bitcast | Op::ByteSwap => {
                self.plain(op, ty, args)
            }
            _ => return None,
        })
    }

    pub(super) fn not(&mut self, x: Id) -> Id {
        match self[x].node {
            Node::Const(bit) => self.constant(Ty::Bool, bit ^ 1),
            Node::Apply(Op::Not, [inner, ..]) => inner,
            _ => self.plain(Op::Not, Ty::Bool, &[x]),
        }
    }

    pub(super) fn logic(&mut self, op: Op, x: Id, y: Id) -> Id {
        let neutral = Some(i64::from(op == Op::And));
        match (self.operands_of(x, Op::Not), self.operands_of(y, Op::Not)) {
            _ if self.as_constant(x) == neutral => y,
            _ if self.as_constant(y) == neutral => x,
            (Some([x, ..]), Some([y, ..])) if op != Op::Xor && self[x].carried.or(self[y].carried).is_none() => {
                let opposite = self.logic(if op == Op::And { Op::Or } else { Op::And }, x, y);
                self.not(opposite)
            }
            _ => self.plain(op, Ty::Bool, &[x, y]),
        }
    }

    pub(super) fn select(&mut self, condition: Id, x: Id, y: Id) -> Id {
        if x == y {
            return x;
        }
        if let Some([opposite, ..]) = self.operands_of(condition, Op::Not) {
            return self.select(opposite, y, x);
        }
        let ty = self[x].ty;
        if ty == Ty::Bool {
            return self.select_bool(condition, x, y);
        }
        if let Some(extreme) = ty.is_int().then(|| self.as_extreme(condition, x, y)).flatten() {
            return extreme;
        }
        if let Some([inner, a, b]) = self.operands_of(x, Op::Select).filter(|args| args[2] == y) {
            let both = self.logic(Op::And, condition, inner);
            return self.select(both, a, b);
        }
        if let Some([inner, a, b]) = self.operands_of(y, Op::Select).filter(|args| args[1] == x) {
            let either = self.logic(Op::Or, condition, inner);
            return self.select(either, a, b);
        }
        if ty.is_float() { self.plain(Op::Select, ty, &[condition, x, y]) } else { self.select_int(condition, x, y) }
    }

    fn select_bool(&mut self, condition: Id, x: Id, y: Id) -> Id {
        let opposite = self.not(condition);
        match (self.as_constant(x), self.as_constant(y)) {
            (Some(1), _) => self.logic(Op::Or, condition, y),
            (Some(_), _) => self.logic(Op::And, opposite, y),
            (_, Some(0)) => self.logic(Op::And, condition, x),
            (_, Some(_)) => self.logic(Op::Or, opposite, x),
            _ if x == condition => self.logic(Op::Or, condition, y),
            _ if y == condition => self.logic(Op::And, condition, x),
            _ => {
                if let Some(simpler) = self.factored(condition, x, y).or_else(|| self.factored(opposite, y, x)) {
                    return simpler;
                }
                let (first, second) = (self.logic(Op::And, condition, x), self.logic(Op::And, opposite, y));
                self.logic(Op::Or, first, second)
            }
        }
    }

    /// A choice between a `Bool` and itself joined with another, as itself joined with something.
    fn factored(&mut self, condition: Id, joined: Id, alone: Id) -> Option<Id> {
        let Node::Apply(op @ (Op::And | Op::Or), [x, y, _]) = self[joined].node else { return None };
        let other = if x == alone { y } else { (y == alone).then_some(x)? };
        let neutral = self.constant(Ty::Bool, (op == Op::And).into());
        let share = self.select_bool(condition, other, neutral);
        Some(self.logic(op, share, alone))
    }

    /// The smallest size of lane that these need.
    pub(super) fn narrowest(&self, roots: impl Iterator<Item = Id>) -> u32 {
        let mut is_needed = vec![false; self.all.len()];
        roots.for_each(|root| is_needed[root.0 as usize] = true);
        let mut narrowest = self.floor;
        for (index, expression) in self.all.iter().enumerate().rev() {
            if !is_needed[index] {
                continue;
            }
            narrowest =
                narrowest.min(if expression.ty == Ty::Bool { expression.natural } else { expression.ty.size() });
            if let Node::Apply(_, args) = expression.node {
                args.iter().for_each(|arg| is_needed[arg.0 as usize] = true);
            }
        }
        narrowest
    }
}
