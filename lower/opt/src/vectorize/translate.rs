//! Makes vector code of expressions, for one group of trips at a time.
//!
//! The narrowest values of a group fill one vector. Wider ones take several, which are numbered as parts. Lanes are
//! in the order of the first stream's addresses, which is against that of the trips if it descends.

use ingot_ssa::{BlockId, Op, Ty, ValueId};
use rustc_hash::FxHashMap;

use super::code::{Code, sign_of};
use super::cost_of;
use super::expressions::{Expressions, Id, Node, int_of, is_within, range_of};
use super::guard::Trip;
use super::plan::Store;
use super::scalars::Scalars;

/// A vector whose lanes all hold what a counter is on the first of the trips that go round together.
pub(super) struct Counter {
    node: Node,
    pub phi: ValueId,
    pub lane: u32,
    pub step: i64,
}

pub(super) struct Translator<'a, 'f> {
    pub code: Code<'a, 'f>,
    /// The first trip of all.
    first: &'a Trip<'f>,
    pub expressions: &'f Expressions,
    pub head: BlockId,
    /// How many trips are done: before the loop, and in it.
    done: [ValueId; 2],
    pub memory: ValueId,
    pub counters: Vec<Counter>,
    /// By stream: its address once those trips are done.
    bases: FxHashMap<usize, ValueId>,
    /// How many trips come between those and the group at hand.
    skipped: u32,
    parts: FxHashMap<(Id, u32), ValueId>,
    /// By a shift's count and size of lane: the count within the width, and all ones if it was within already.
    counts: FxHashMap<(ValueId, u32), (ValueId, ValueId)>,
}

impl<'a, 'f> Translator<'a, 'f> {
    pub(super) fn new(code: Code<'a, 'f>, first: &'a Trip<'f>, done: [ValueId; 2], memory: ValueId) -> Self {
        let (head, expressions) = (code.scalars.func[done[1]].block, &first.plan.expressions);
        let (counters, bases, parts, counts) = Default::default();
        Self { code, first, expressions, head, done, memory, counters, bases, skipped: 0, parts, counts }
    }

    pub(super) fn start_group(&mut self, number: u32) {
        self.skipped = number * self.lanes();
        self.parts.retain(|&(id, _), _| matches!(self.expressions[id].node, Node::Uniform(_)));
    }

    fn lanes(&self) -> u32 {
        self.first.plan.lanes(self.code.width)
    }

    /// The numbers of the parts that values of this size take.
    pub(super) fn parts_of(&self, size: u32) -> std::ops::Range<u32> {
        0..size / self.first.plan.narrowest
    }

    /// Whether a stream's addresses run against the lanes.
    fn is_reversed(&self, stream: usize) -> bool {
        self.first.plan.streams[stream].descends != self.first.plan.streams[0].descends
    }

    fn address(&mut self, number: usize, part: u32) -> ValueId {
        let stream = &self.first.plan.streams[number];
        let (size, lanes, skipped) = (i64::from(stream.size), i64::from(self.lanes()), i64::from(self.skipped));
        let part = if self.is_reversed(number) { self.parts_of(stream.size).end - 1 - part } else { part };
        let lowest = if stream.descends { -(skipped + lanes - 1) } else { skipped };
        let code = &mut *self.code.scalars;
        let cost = code.cost;
        let base = *self.bases.entry(number).or_insert_with(|| {
            let start = self.first.address_of(code, stream.access);
            let distance = code.times(self.done[1], if stream.descends { -size } else { size });
            code.op(Op::AddPtr, code.func[start].ty, &[start, distance])
        });
        // Addresses come with their accesses.
        code.cost = cost;
        let offset = lowest * size - stream.offset + i64::from(part * self.code.width.size());
        if offset == 0 {
            return base;
        }
        let address = code.func.append(code.block, code.pos, Op::OffPtr, code.func[base].ty, &[base]);
        code.func[address].imm = offset;
        address
    }

    fn access(&mut self, op: Op, ty: Ty, args: &[ValueId]) -> ValueId {
        self.code.cost += cost_of(op);
        let code = &mut *self.code.scalars;
        code.func.append(code.block, code.pos, op, ty, args)
    }

    fn in_order_of(&mut self, stream: usize, x: ValueId) -> ValueId {
        if self.is_reversed(stream) { self.code.reverse(self.first.plan.streams[stream].size, x) } else { x }
    }

    /// Makes the group's stores, after the last of its loads.
    pub(super) fn store(&mut self) {
        let mut parts = Vec::new();
        for &Store { stream, value, condition } in &self.first.plan.stores {
            let size = self.first.plan.streams[stream].size;
            for part in self.parts_of(size) {
                let vectors = [Some(self.part(value, part)), condition.map(|id| self.mask(id, size, part))];
                let vectors: Vec<_> = vectors.into_iter().flatten().map(|it| self.in_order_of(stream, it)).collect();
                parts.push((stream, part, vectors));
            }
        }
        for (stream, part, vectors) in parts {
            let args = [&[self.address(stream, part)], &vectors[..], &[self.memory]].concat();
            if vectors.len() == 1 {
                self.memory = self.access(Op::Store, Ty::Mem, &args);
            } else {
                self.memory = self.access(Op::VStoreIf, Ty::Mem, &args);
                self.code.scalars.func[self.memory].imm = self.first.plan.streams[stream].size.into();
            }
        }
    }

    /// A part of a `Bool`, in lanes of any size.
    pub(super) fn mask(&mut self, id: Id, size: u32, part: u32) -> ValueId {
        let expression = self.expressions[id];
        match expression.node {
            Node::Const(_) | Node::Uniform(_) => self.part(id, 0),
            _ if size == expression.natural => self.part(id, part),
            _ if size > expression.natural => {
                let narrower = self.mask(id, size / 2, part / 2);
                self.code.widen(size / 2, narrower, part % 2 == 1, true)
            }
            _ => {
                let pair = [0, 1].map(|half| self.mask(id, 2 * size, 2 * part + half));
                self.code.narrow(2 * size, pair, [false, true])
            }
        }
    }

    /// A part of an integer, extended or cut to `size`.
    fn resized(&mut self, id: Id, size: u32, part: u32, is_signed: bool) -> ValueId {
        let expression = self.expressions[id];
        if size == expression.ty.size() {
            self.part(id, part)
        } else if size > expression.ty.size() {
            let narrower = self.resized(id, size / 2, part / 2, is_signed);
            self.code.widen(size / 2, narrower, part % 2 == 1, is_signed)
        } else {
            let pair = [0, 1].map(|half| self.resized(id, 2 * size, 2 * part + half, is_signed));
            let fits = [false, true].map(|is_signed| is_within(expression.range, range_of(int_of(size), is_signed)));
            self.code.narrow(2 * size, pair, fits)
        }
    }

    pub(super) fn part(&mut self, id: Id, part: u32) -> ValueId {
        let expression = self.expressions[id];
        let part = if matches!(expression.node, Node::Const(_) | Node::Uniform(_)) { 0 } else { part };
        if let Some(&vector) = self.parts.get(&(id, part)) {
            return vector;
        }
        let (ty, lane) = (expression.ty, expression.ty.size());
        let vector = match expression.node {
            Node::Const(bits) => self.code.constant(lane, if ty == Ty::Bool { -bits } else { bits }),
            Node::Uniform(value) => {
                let value = self.first.get(self.code.scalars, value);
                let scalar = self.code.ahead(|code| match ty {
                    Ty::Bool => {
                        let bit = code.op(Op::ZExt, Ty::I64, &[value]);
                        code.op(Op::Neg, Ty::I64, &[bit])
                    }
                    _ => code.resize(value, false, ty),
                });
                self.code.splat(scalar)
            }
            Node::Counter(phi, step) => self.counter(expression.node, phi, step, ty, part),
            Node::Load(stream) => {
                let args = [self.address(stream, part), self.memory];
                let loaded = self.access(Op::Load, self.code.width, &args);
                self.in_order_of(stream, loaded)
            }
            Node::Carried(_) => unreachable!("only a total depends on one"),
            Node::Apply(op, args) if ty == Ty::Bool => self.test(op, args, expression.natural, part),
            Node::Apply(op, args) => self.operation(op, ty, args, part),
        };
        self.parts.insert((id, part), vector);
        vector
    }

    fn counter(&mut self, node: Node, phi: ValueId, step: i64, ty: Ty, part: u32) -> ValueId {
        let lane = ty.size();
        let known = self.counters.iter().find(|counter| counter.node == node && counter.lane == lane);
        let base = known.map(|counter| counter.phi).unwrap_or_else(|| {
            let (start, done) = (self.first.get(self.code.scalars, phi), self.done[0]);
            let start = self.code.ahead(|code| {
                let whole = code.stepped(start, step, done);
                code.resize(whole, false, ty)
            });
            let start = self.code.splat(start);
            let phi = self.code.scalars.phi(self.head, &[start]);
            self.counters.push(Counter { node, phi, lane, step });
            phi
        });
        let (lanes, skipped, descends) = (self.lanes(), self.skipped, self.first.plan.streams[0].descends);
        let before = part * self.code.width.size() / lane;
        let trip = |number| skipped + if descends { lanes - 1 - before - number } else { before + number };
        let steps = self.code.constants(lane, |number| i64::from(trip(number)) * step);
        self.code.op(Op::VAdd, lane, &[base, steps])
    }

    fn test(&mut self, op: Op, [x, y, _]: [Id; 3], lane: u32, part: u32) -> ValueId {
        let negated = |id| self.expressions.operands_of(id, Op::Not).map(|args| args[0]);
        let (op, args) = match (op, negated(x), negated(y)) {
            (Op::Not, ..) => {
                let mask = self.mask(x, lane, part);
                return self.code.not(mask);
            }
            (Op::And, _, Some(y)) => (Op::VAndNot, [x, y]),
            (Op::And, Some(x), _) => (Op::VAndNot, [y, x]),
            (Op::SLt, ..) => (Op::VSGt, [y, x]),
            (Op::ULt, ..) => (Op::VUGt, [y, x]),
            _ => (vector_form(op), [x, y]),
        };
        let is_logic = self.expressions[x].ty == Ty::Bool;
        let args = args.map(|arg| if is_logic { self.mask(arg, lane, part) } else { self.part(arg, part) });
        self.code.op(op, lane, &args)
    }

    fn operation(&mut self, op: Op, ty: Ty, [x, y, z]: [Id; 3], part: u32) -> ValueId {
        let (expressions, lane) = (self.expressions, ty.size());
        let from = expressions[x].ty.size();
        match op {
            Op::ZExt | Op::SExt | Op::Trunc | Op::Bitcast => return self.resized(x, lane, part, op == Op::SExt),
            Op::Select => return self.select(x, [y, z], lane, part),
            Op::SIntToFloat | Op::FloatToFloat if lane > from => {
                let source = self.part(x, part / 2);
                let half = self.code.half(source, part % 2 == 1);
                let op = if op == Op::SIntToFloat { Op::VSIntToDouble } else { Op::VFloatToDouble };
                return self.code.op(op, 0, &[half]);
            }
            Op::FloatToSInt | Op::FloatToFloat if lane < from => {
                let op = if op == Op::FloatToSInt { Op::VDoubleToSInt } else { Op::VDoubleToFloat };
                let halves = [0, 1].map(|half| {
                    let source = self.part(x, 2 * part + half);
                    self.code.typed(op, Ty::V128, 0, &[source])
                });
                return self.code.op(Op::VJoin, 0, &halves);
            }
            _ => {}
        }
        let first = self.part(x, part);
        let is_half = |id: Id| is_within(expressions[id].range, range_of(Ty::I32, false));
        match op {
            Op::Shl | Op::UShr | Op::SShr | Op::ShlBounded | Op::UShrBounded | Op::SShrBounded => {
                self.shift(op, ty, first, y)
            }
            Op::FNeg => self.code.flip_sign(lane, first),
            Op::FAbs => self.code.with_constant(Op::VAnd, lane, first, !sign_of(lane)),
            Op::FCopySign => {
                let second = self.part(y, part);
                let size = self.code.with_constant(Op::VAnd, lane, first, !sign_of(lane));
                let sign = self.code.with_constant(Op::VAnd, lane, second, sign_of(lane));
                self.code.op(Op::VOr, lane, &[size, sign])
            }
            Op::ByteSwap => self.code.permute(first, lane - 1),
            Op::PopCount => {
                let bytes = self.code.op(Op::VPopCount, 1, &[first]);
                match lane {
                    8 => self.code.op(Op::VSumBytes, 1, &[bytes]),
                    _ => (0..lane.ilog2()).fold(bytes, |counts, step| self.code.add_pairs(1 << step, counts)),
                }
            }
            _ => {
                let op = if op == Op::Mul && lane == 8 && is_half(x) && is_half(y) {
                    Op::VMulHalves
                } else {
                    vector_form(op)
                };
                let arity = op.generic_info().and_then(|info| info.arity).unwrap_or(1);
                let args: Vec<_> = [x, y, z][..arity.into()].iter().map(|&arg| self.part(arg, part)).collect();
                self.code.op(op, lane, &args)
            }
        }
    }

    fn select(&mut self, condition: Id, [x, y]: [Id; 2], lane: u32, part: u32) -> ValueId {
        let mask = self.mask(condition, lane, part);
        match [x, y].map(|id| self.expressions.as_constant(id)) {
            [_, Some(0)] => {
                let args = [self.part(x, part), mask];
                self.code.op(Op::VAnd, lane, &args)
            }
            [Some(0), _] => {
                let args = [self.part(y, part), mask];
                self.code.op(Op::VAndNot, lane, &args)
            }
            _ => {
                let args = [mask, self.part(x, part), self.part(y, part)];
                self.code.op(Op::VSelect, lane, &args)
            }
        }
    }

    fn shift(&mut self, op: Op, ty: Ty, x: ValueId, count: Id) -> ValueId {
        let (form, lane) = (vector_form(op), ty.size());
        let count = match self.expressions[count].node {
            Node::Uniform(value) => self.first.get(self.code.scalars, value),
            Node::Const(count) => return self.code.shift_by(form, lane, x, count as u32),
            _ => unreachable!("a count is the same on every trip"),
        };
        // Even a bounded count may be too large, on a trip that would not have come to the shift.
        let bound = |code: &mut Scalars| {
            let most = code.constant(Ty::I64, (ty.bits() - 1).into());
            let is_small = code.compare(Op::ULe, count, most);
            let bit = code.op(Op::ZExt, Ty::I64, &[is_small]);
            (code.select(is_small, count, most), code.op(Op::Neg, Ty::I64, &[bit]))
        };
        let (bounded, kept) = *self.counts.entry((count, lane)).or_insert_with(|| self.code.ahead(bound));
        let shifted = self.code.shift(form, lane, x, bounded);
        if !matches!(op, Op::Shl | Op::UShr) {
            return shifted;
        }
        let kept = self.code.splat(kept);
        self.code.op(Op::VAnd, lane, &[shifted, kept])
    }
}

/// The operation that does to each lane what this one does to a scalar.
pub(super) fn vector_form(op: Op) -> Op {
    match op {
        Op::Add => Op::VAdd,
        Op::Sub => Op::VSub,
        Op::Mul => Op::VMul,
        Op::And => Op::VAnd,
        Op::Or => Op::VOr,
        Op::Xor => Op::VXor,
        Op::Eq => Op::VEq,
        Op::Shl | Op::ShlBounded => Op::VShl,
        Op::UShr | Op::UShrBounded => Op::VUShr,
        Op::SShr | Op::SShrBounded => Op::VSShr,
        Op::FAdd => Op::VFAdd,
        Op::FSub => Op::VFSub,
        Op::FMul => Op::VFMul,
        Op::FDiv => Op::VFDiv,
        Op::FMulAdd => Op::VFMulAdd,
        Op::FMin => Op::VFMin,
        Op::FMax => Op::VFMax,
        Op::FSqrt => Op::VFSqrt,
        Op::FFloor => Op::VFFloor,
        Op::FCeil => Op::VFCeil,
        Op::FTrunc => Op::VFTrunc,
        Op::FRoundEven => Op::VFRoundEven,
        Op::FEq => Op::VFEq,
        Op::FLt => Op::VFLt,
        Op::FLe => Op::VFLe,
        Op::SIntToFloat => Op::VSIntToFloat,
        Op::FloatToSInt => Op::VFloatToSInt,
        vector => vector,
    }
}
