//! Functions built around an instance of one pattern: its operands may be loaded, or be instances themselves, and
//! its result is returned, stored, compared or chosen on.

use fastrand::Rng;
use ingot_ssa::{Aux, BlockId, Dice, Function, Intern, Layout, Op, RuleName, RuleSet, Ty, ValueId};

use super::{BUFFER, Builder, Case, INTS, number};

/// How often to throw the dice for types that fit a pattern.
const THROWS: usize = 12;

/// The patterns of some rules that name only generic arithmetic, each by its set and its index.
pub(crate) struct Patterns(Vec<(RuleSet, usize)>);

impl Patterns {
    pub(crate) fn of(sets: &[RuleSet], random: &mut Rng) -> Self {
        let all = sets.iter().flat_map(|set| (0..set.names().len()).map(|index| (set.clone(), index)));
        Self(all.filter(|(set, index)| (0..8).any(|_| instance(set, *index, random).is_some())).collect())
    }

    /// The rule of each pattern.
    pub(crate) fn names(&self) -> Vec<RuleName> {
        self.0.iter().filter_map(|(set, index)| set.names().nth(*index)).collect()
    }

    fn instance(&self, number: usize, random: &mut Rng) -> Option<Function> {
        instance(&self.0[number].0, self.0[number].1, random)
    }
}

struct Throws<'a>(&'a mut Rng);

impl Dice for Throws<'_> {
    fn below(&mut self, limit: usize) -> usize {
        self.0.usize(..limit)
    }

    fn constant(&mut self, ty: Ty) -> i64 {
        let random = &mut *self.0;
        let near_power = (1_i64 << random.u32(..ty.bits())).wrapping_add([0, 0, 0, 1, -1, 2, 4, 8][random.usize(..8)]);
        let float = [0.0, -0.0, 1.0, -2.5, 0.1][random.usize(..5)];
        match (ty, random.u8(..8)) {
            (Ty::F32, _) => (float as f32).to_bits().into(),
            (Ty::F64, _) => f64::to_bits(float) as i64,
            (_, 0 | 1) => random.i64(0..65) >> random.u32(..4),
            (_, 2 | 3) => near_power,
            (_, 4) => near_power.wrapping_neg(),
            _ => number(random),
        }
    }
}

fn instance(set: &RuleSet, index: usize, random: &mut Rng) -> Option<Function> {
    // Its result is up to the runtime, so only the functions of vectors ask it.
    let is_fixed = |function: &Function| function.values.iter().all(|value| value.op != Op::MustYield);
    (0..THROWS).find_map(|_| set.instance(index, &mut Throws(random)).filter(has_usual_conversions).filter(is_fixed))
}

/// The verifier allows more than lowering ever asks for.
fn has_usual_conversions(function: &Function) -> bool {
    function.values.iter().filter(|value| value.args.len() == 1).all(|value| {
        let (to, from) = (value.ty, function[value.args[0]].ty);
        match value.op {
            Op::SExt => from != Ty::Bool,
            Op::SIntToFloat => from.size() >= 4,
            Op::UIntToFloat => from == Ty::I64,
            Op::FloatToSInt | Op::FloatToUInt => to.size() >= 4,
            Op::FloatToFloat => from != to,
            _ => true,
        }
    })
}

struct Shaper<'a> {
    builder: Builder<'a>,
    patterns: &'a Patterns,
    /// The place that the result will be stored in, if an operand is to be loaded from there.
    updated: Option<ValueId>,
}

impl Case {
    /// A function named `name`, around pattern number `pattern`.
    pub(crate) fn shaped(name: &str, patterns: &Patterns, pattern: usize, random: &mut Rng) -> Option<Self> {
        let instance = patterns.instance(pattern, random)?;
        let mut shaper = Shaper { builder: Builder::new(name, random), patterns, updated: None };
        let result = shaper.put_to_use(&instance);
        Some(shaper.builder.finish(result))
    }

    /// A function that mostly reads and writes memory.
    pub(crate) fn with_accesses(name: &str, random: &mut Rng) -> Self {
        let patterns = &Patterns(Vec::new());
        let mut shaper = Shaper { builder: Builder::new(name, random), patterns, updated: None };
        let result = shaper.accesses();
        shaper.builder.finish(result)
    }
}

fn result_of(instance: &Function) -> ValueId {
    instance.arg(instance.terminator(BlockId::ENTRY), 0)
}

impl Shaper<'_> {
    fn one_in(&mut self, count: u32) -> bool {
        self.builder.random.u32(..count) == 0
    }

    /// Copies an instance into the function, and gives its result.
    fn graft(&mut self, instance: &Function, may_nest: bool) -> ValueId {
        let mut copies = Vec::new();
        for value in &instance.values[..instance.values.len() - 1] {
            let args: Vec<ValueId> = value.args.iter().map(|arg| copies[arg.index()]).collect();
            copies.push(match value.op {
                Op::EntryMemory => self.builder.memory,
                Op::Arg => self.operand(value.ty, may_nest),
                op => self.builder.add_imm(op, value.ty, value.imm, &args),
            });
        }
        copies[result_of(instance).index()]
    }

    fn operand(&mut self, ty: Ty, may_nest: bool) -> ValueId {
        if ty != Ty::Bool && (self.updated.is_some() || self.one_in(8)) {
            let address = self.updated.take().unwrap_or_else(|| self.address(ty.size().into()));
            return self.builder.add(Op::Load, ty, &[address, self.builder.memory]);
        }
        if may_nest && self.one_in(4) {
            let (patterns, random) = (self.patterns, &mut *self.builder.random);
            let mut others = (0..THROWS).filter_map(|_| patterns.instance(random.usize(..patterns.0.len()), random));
            if let Some(other) = others.find(|other| other[result_of(other)].ty == ty) {
                return self.graft(&other, false);
            }
        }
        if !ty.is_int() {
            return self.builder.value(ty, 0);
        }
        let argument = ValueId(self.builder.random.u32(1..4));
        if ty == Ty::I64 { argument } else { self.builder.add(Op::Trunc, ty, &[argument]) }
    }

    /// Gives what the function returns.
    fn put_to_use(&mut self, instance: &Function) -> ValueId {
        let ty = instance[result_of(instance)].ty;
        if self.one_in(4) {
            let address = self.address(8);
            self.updated = self.one_in(2).then_some(address);
            let value = self.graft(instance, true);
            self.builder.effect(Op::Store, &[address, value]);
            return ValueId(1);
        }
        let mut value = self.graft(instance, true);
        if ty.is_int() && self.one_in(3) {
            let zero = self.builder.constant(ty, 0);
            let op = self.builder.pick(&[Op::Eq, Op::Ne, Op::SLt, Op::SLe]);
            let args = if self.one_in(3) { [zero, value] } else { [value, zero] };
            value = self.builder.add(op, Ty::Bool, &args);
        }
        match (self.builder.function[value].ty, self.builder.random.u32(..4)) {
            (Ty::Bool, 0 | 1) => {
                self.builder.return_if(value, ValueId(1));
                self.builder.constant(Ty::I64, 12345)
            }
            (Ty::Bool, 2) => self.builder.add(Op::Select, Ty::I64, &[value, ValueId(2), ValueId(3)]),
            _ => self.as_word(value),
        }
    }

    fn as_word(&mut self, value: ValueId) -> ValueId {
        match self.builder.function[value].ty {
            Ty::I64 => value,
            Ty::F64 => self.builder.add(Op::Bitcast, Ty::I64, &[value]),
            Ty::F32 => {
                let bits = self.builder.add(Op::Bitcast, Ty::I32, &[value]);
                self.as_word(bits)
            }
            ty => {
                let op = if ty == Ty::Bool || self.one_in(2) { Op::ZExt } else { Op::SExt };
                self.builder.add(op, Ty::I64, &[value])
            }
        }
    }

    /// An address in the first half of the buffer, at a multiple of `size`, in any shape that an instruction may take.
    fn address(&mut self, size: i64) -> ValueId {
        let nearby = |this: &mut Self, pointer| match this.builder.random.i64(-8..8) {
            ..0 => pointer,
            count => this.builder.add_imm(Op::OffPtr, Ty::Ptr, count * size, &[pointer]),
        };
        let base = nearby(self, BUFFER);
        if self.one_in(3) {
            return base;
        }
        let with = |this: &mut Self, op, value, constant| {
            let constant = this.builder.constant(Ty::I64, constant);
            this.builder.add(op, Ty::I64, &[value, constant])
        };
        let mut offset =
            if self.one_in(8) { self.builder.constant(Ty::I64, 1) } else { with(self, Op::And, ValueId(1), 1) };
        // The offset is a multiple of the one, and at most the other.
        let (mut known, mut most) = (1, 1);
        for _ in 0..self.builder.random.u32(..4) {
            let (count, factor) = (self.builder.random.i64(1..5), self.builder.pick(&[3, 5, 9]));
            let (op, constant, after) = match self.builder.random.u32(..4) {
                0 => (Op::Add, count * known, (known, most + count * known)),
                1 => (Op::Mul, factor << count, (known << count, most * (factor << count))),
                _ => (Op::ShlBounded, count, (known << count, most << count)),
            };
            if after.1 <= 200 {
                (offset, (known, most)) = (with(self, op, offset, constant), after);
            }
        }
        if known < size {
            offset = with(self, Op::ShlBounded, offset, (size / known).ilog2().into());
        }
        let indexed = self.builder.add(Op::AddPtr, Ty::Ptr, &[base, offset]);
        nearby(self, indexed)
    }

    /// Gives what the function returns.
    fn accesses(&mut self) -> ValueId {
        let ty = self.builder.pick(&[&INTS[..], &[Ty::F32, Ty::F64]].concat());
        let size = i64::from(ty.size());
        let mut places = [0, 1, 2].map(|index| (index + 2) * size);
        self.builder.random.shuffle(&mut places);
        match self.builder.random.u32(..8) {
            0 | 1 => {
                let is_cleared = self.one_in(2);
                for offset in places {
                    let value = if is_cleared { self.builder.constant(ty, 0) } else { self.builder.value(ty, 0) };
                    let address = self.builder.at(offset);
                    self.builder.effect(Op::Store, &[address, value]);
                }
                ValueId(1)
            }
            2 => places.into_iter().fold(ValueId(1), |mixed, offset| {
                let address = self.builder.at(offset);
                let value = self.builder.add(Op::Load, ty, &[address, self.builder.memory]);
                let word = self.as_word(value);
                self.builder.add(Op::Sub, Ty::I64, &[word, mixed])
            }),
            3 => {
                let (unit, most) = (self.builder.pick(&[1, 4, 8]), self.builder.pick(&[16, 300, 1600, 2000]));
                let size = self.builder.random.i64(most * 3 / 4..most) / unit * unit;
                let blocks = [8, 2056].map(|offset| self.builder.at(offset));
                let (op, count) = self.builder.pick(&[(Op::Zero, 1), (Op::Move, 2)]);
                let effect = self.builder.effect(op, &blocks[..count]);
                self.builder.function[effect].aux = Aux::Layout(Intern::new(Layout::scalar(size as u64, unit as u8)));
                ValueId(1)
            }
            4 => {
                let (address, memory) = (self.address(size), self.builder.memory);
                let pointer = if self.one_in(2) {
                    self.builder.add(Op::NilCheck, Ty::Void, &[address, memory]);
                    address
                } else {
                    let condition = self.builder.condition(0);
                    self.builder.add(Op::Select, Ty::Ptr, &[condition, address, BUFFER])
                };
                let words =
                    [pointer, BUFFER].map(|pointer| self.builder.add(Op::PtrToInt, Ty::I64, &[pointer, memory]));
                self.builder.add(Op::Sub, Ty::I64, &words)
            }
            5 => {
                // An atomic operation whose result nothing uses.
                let (address, op) = (self.builder.at(8), self.builder.pick(&[Op::AtomicAnd, Op::AtomicOr]));
                let effect = self.builder.effect(op, &[address, ValueId(2)]);
                self.builder.function[effect].imm = 8;
                ValueId(1)
            }
            _ => {
                let address = self.address(size);
                let value = self.builder.add(Op::Load, ty, &[address, self.builder.memory]);
                self.as_word(value)
            }
        }
    }
}
