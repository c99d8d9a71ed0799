//! Random functions of three numbers and a buffer, shaped so that selection rules often apply.

mod expected;
mod shapes;
mod vectors;

use fastrand::Rng;
use ingot_ssa::{
    Aux, BlockId, Function, Intern, Layout, Op, OpTable, Pos, Symbol, Ty, ValueId, parse, remove_dead_code,
};

pub(crate) use self::shapes::Patterns;
pub(crate) use self::vectors::vector_operations;

pub(crate) const BUFFER_SIZE: i64 = 4096;
const INTS: [Ty; 6] = [Ty::I8, Ty::I16, Ty::I32, Ty::I32, Ty::I64, Ty::I64];
const FLOATS: [Ty; 2] = [Ty::F32, Ty::F64];

const START: &str = r#"func "f" (I64, I64, I64, Ptr) (I64)
b0:
  v0 = EntryMemory <Mem>
  v1 = Arg <I64> [0]
  v2 = Arg <I64> [1]
  v3 = Arg <I64> [2]
  v4 = Arg <Ptr> [3]
"#;
const BUFFER: ValueId = ValueId(4);

/// Small numbers, runs of ones, their neighbours, and anything.
pub(crate) fn number(random: &mut Rng) -> i64 {
    let run = (u64::MAX >> random.u32(..64) << (random.u32(..64) * random.u32(..2))) as i64;
    let power = 1 << [7, 8, 12, 15, 16, 31, 32, 63][random.usize(..8)];
    let choices = [random.i64(-1..2), random.i64(-40..70), run, !run, power, power ^ random.i64(-2..2), random.i64(..)];
    choices[random.usize(..choices.len())]
}

pub(crate) struct Case {
    pub function: Function,
}

struct Builder<'a> {
    function: Function,
    random: &'a mut Rng,
    block: BlockId,
    memory: ValueId,
}

impl Builder<'_> {
    fn new<'a>(name: &str, random: &'a mut Rng) -> Builder<'a> {
        let mut function = parse(START, OpTable::GENERIC).unwrap();
        function.symbol = Symbol::func(name);
        Builder { function, random, block: BlockId::ENTRY, memory: ValueId(0) }
    }

    fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.random.usize(..choices.len())]
    }

    fn add(&mut self, op: Op, ty: Ty, args: &[ValueId]) -> ValueId {
        self.function.append(self.block, Pos::default(), op, ty, args)
    }

    fn add_imm(&mut self, op: Op, ty: Ty, imm: i64, args: &[ValueId]) -> ValueId {
        let value = self.add(op, ty, args);
        self.function[value].imm = imm;
        value
    }

    fn constant(&mut self, ty: Ty, bits: i64) -> ValueId {
        self.add_imm(Op::Const, ty, ty.normalize(bits), &[])
    }

    /// An operation on fresh operands of these types.
    fn of(&mut self, ops: &[Op], ty: Ty, operands: &[Ty], depth: u32) -> ValueId {
        let args: Vec<_> = operands.iter().map(|&ty| self.value(ty, depth)).collect();
        let op = self.pick(ops);
        self.add(op, ty, &args)
    }

    fn value(&mut self, ty: Ty, depth: u32) -> ValueId {
        let earlier = ValueId(self.random.u32(..self.function.values.len() as u32));
        // An unrounded product may or may not be fused, so it has no one right use.
        if self.function[earlier].ty == ty && self.function[earlier].op != Op::FMul && self.random.bool() {
            return earlier;
        }
        match ty {
            Ty::Bool => self.condition(depth.saturating_sub(1)),
            Ty::F32 | Ty::F64 => self.float(ty, depth),
            _ if self.random.u32(..6) == 0 => {
                let bits = number(self.random) * self.random.i64(0..4).min(1);
                self.constant(ty, bits)
            }
            _ if depth > 0 => self.integer(ty, depth - 1),
            _ if self.random.u32(..6) == 0 => {
                let address = self.address(ty.size().into());
                self.add(Op::Load, ty, &[address, self.memory])
            }
            _ => {
                let argument = ValueId(self.random.u32(1..4));
                if ty == Ty::I64 { argument } else { self.add(Op::Trunc, ty, &[argument]) }
            }
        }
    }

    fn integer(&mut self, ty: Ty, depth: u32) -> ValueId {
        let other = self.pick(&INTS);
        let shifts = [Op::Shl, Op::UShr, Op::SShr, Op::Rotl, Op::ShlBounded, Op::UShrBounded, Op::SShrBounded];
        let common = [Op::Add, Op::Sub, Op::Mul, Op::And, Op::Or, Op::Xor];
        let with = |this: &mut Self, ops: &[Op], second: ValueId| {
            let (op, first) = (this.pick(ops), this.value(ty, depth));
            this.add(op, ty, &[first, second])
        };
        match self.random.u32(..26) {
            0..5 => self.of(&common, ty, &[ty, ty], depth),
            5..9 => {
                let bits = number(self.random);
                let constant = self.constant(ty, bits);
                with(self, &[Op::Add, Op::Mul, Op::And, Op::And, Op::Or, Op::Xor], constant)
            }
            9..13 => {
                let count = self.random.i64(..i64::from(ty.bits())).rem_euclid(ty.bits().into());
                let count = self.constant(Ty::I64, count);
                with(self, &shifts, count)
            }
            13 => {
                let (count, mask) = (self.value(Ty::I64, depth), self.pick(&[7, 31, 63, 127]));
                let mask = self.constant(Ty::I64, mask);
                let count = self.add(Op::And, Ty::I64, &[count, mask]);
                with(self, &shifts, count)
            }
            14 => self.of(&shifts[..4], ty, &[ty, Ty::I64], depth),
            15..19 if other.bits() < ty.bits() => self.of(&[Op::ZExt, Op::SExt], ty, &[other], depth),
            15..19 if other.bits() > ty.bits() => self.of(&[Op::Trunc], ty, &[other], depth),
            19 => self.of(&[Op::Select], ty, &[Ty::Bool, ty, ty], depth),
            20 => self.of(&[Op::ZExt], ty, &[Ty::Bool], depth),
            21 => {
                let (divisor, one) = (self.value(ty, depth), self.constant(ty, 1));
                let divisor = self.add(Op::Or, ty, &[divisor, one]);
                with(self, &[Op::SDiv, Op::UDiv, Op::SRem, Op::URem, Op::UMulHigh, Op::SMulHigh, Op::UAverage], divisor)
            }
            22 if ty == Ty::I64 && self.random.u32(..4) == 0 => {
                // For zero the count may differ from run to run.
                let args = [self.value(other, depth), self.constant(other, 1 << (other.bits() - 1))];
                let not_zero = self.add(Op::Or, other, &args);
                self.add(Op::TrailingZerosNonZero, ty, &[not_zero])
            }
            22 if ty == Ty::I64 => self.of(&[Op::TrailingZeros, Op::BitLen, Op::PopCount], ty, &[other], depth),
            23 if ty == Ty::I64 => self.carry_chain(depth),
            24 if ty.bits() >= 32 => match self.pick(&FLOATS) {
                float if float.size() == ty.size() => self.of(&[Op::Bitcast], ty, &[float], depth),
                float => self.of(&[Op::FloatToSInt, Op::FloatToUInt], ty, &[float], depth),
            },
            25 => self.of(&[Op::ByteSwap, Op::BitReverse], ty, &[ty], depth),
            _ => self.of(&[Op::Neg, Op::Not], ty, &[ty], depth),
        }
    }

    fn carry_chain(&mut self, depth: u32) -> ValueId {
        let mut carry = self.constant(Ty::I64, 0);
        let mut mixed = carry;
        for _ in 0..self.random.u32(1..4) {
            let (sum, out) = self.pick(&[(Op::AddCarry, Op::CarryOut), (Op::SubBorrow, Op::BorrowOut)]);
            let args = [self.value(Ty::I64, depth), self.value(Ty::I64, depth), carry];
            let sum = self.add(sum, Ty::I64, &args);
            (carry, mixed) = (self.add(out, Ty::I64, &args), self.add(Op::Xor, Ty::I64, &[mixed, sum]));
        }
        let op = self.pick(&[Op::Add, Op::Sub, Op::Xor]);
        self.add(op, Ty::I64, &[mixed, carry])
    }

    fn condition(&mut self, depth: u32) -> ValueId {
        let (int, float) = (self.pick(&INTS), self.pick(&FLOATS));
        let orders = [Op::Eq, Op::Ne, Op::SLt, Op::SLe, Op::ULt, Op::ULe];
        match self.random.u32(..12) {
            0 => self.of(&[Op::FEq, Op::FNe, Op::FLt, Op::FLe], Ty::Bool, &[float, float], depth),
            1 => self.of(&[Op::And, Op::Or, Op::Xor, Op::Eq, Op::Ne], Ty::Bool, &[Ty::Bool; 2], depth),
            2 => self.of(&[Op::Not], Ty::Bool, &[Ty::Bool], depth),
            3 => self.of(&[Op::UMulOverflows], Ty::Bool, &[int, int], depth),
            4..8 => {
                let mut args = [self.integer(int, depth), self.constant(int, 0)];
                self.random.shuffle(&mut args);
                let op = self.pick(&orders);
                self.add(op, Ty::Bool, &args)
            }
            _ => self.of(&orders, Ty::Bool, &[int, int], depth),
        }
    }

    fn float(&mut self, ty: Ty, depth: u32) -> ValueId {
        let (other, int) = if ty == Ty::F32 { (Ty::F64, Ty::I32) } else { (Ty::F32, Ty::I64) };
        let roundings = [Op::FSqrt, Op::FFloor, Op::FCeil, Op::FTrunc, Op::FRound, Op::FRoundEven];
        let (choice, depth) = (self.random.u32(..if depth == 0 { 4 } else { 12 }), depth.saturating_sub(1));
        match choice {
            0 => {
                let value: f64 = self.pick(&[0.0, -0.0, 1.0, -2.5, 0.1, 31.0, 32.0, f64::INFINITY]);
                self.constant(ty, if ty == Ty::F32 { (value as f32).to_bits().into() } else { value.to_bits() as i64 })
            }
            1 => self.of(&[Op::SIntToFloat, Op::UIntToFloat], ty, &[Ty::I64], depth),
            2 => self.of(&[Op::SIntToFloat], ty, &[Ty::I32], depth),
            3 => self.of(&[Op::Bitcast], ty, &[int], depth),
            4 | 5 => self.of(&[Op::FAdd, Op::FSub, Op::FDiv, Op::FMin, Op::FMax, Op::FCopySign], ty, &[ty, ty], depth),
            6 => {
                let product = self.of(&[Op::FMul], ty, &[ty, ty], depth);
                self.add(Op::FRounded, ty, &[product])
            }
            7 => self.of(&roundings, ty, &[ty], depth),
            8 => self.of(&[Op::FloatToFloat], ty, &[other], depth),
            9 => self.of(&[Op::FMulAdd], ty, &[ty; 3], depth),
            10 => self.of(&[Op::Select], ty, &[Ty::Bool, ty, ty], depth),
            _ => self.of(&[Op::FNeg, Op::FNeg, Op::FAbs], ty, &[ty], depth),
        }
    }

    fn at(&mut self, offset: i64) -> ValueId {
        self.add_imm(Op::OffPtr, Ty::Ptr, offset, &[BUFFER])
    }

    /// The address of `size` bytes in the buffer, at a multiple of their size.
    fn address(&mut self, size: i64) -> ValueId {
        if self.random.u32(..3) > 0 {
            let limit = self.pick(&[3, 3, 1024 / size, BUFFER_SIZE / size]);
            let offset = self.random.i64(0..limit) * size;
            return self.at(offset);
        }
        let (mask, scale) = (self.constant(Ty::I64, 15), self.constant(Ty::I64, size.ilog2().into()));
        let index = self.add(Op::And, Ty::I64, &[ValueId(1), mask]);
        let offset = self.add(Op::ShlBounded, Ty::I64, &[index, scale]);
        self.add(Op::AddPtr, Ty::Ptr, &[BUFFER, offset])
    }

    fn effect(&mut self, op: Op, args: &[ValueId]) -> ValueId {
        self.memory = self.add(op, Ty::Mem, &[args, &[self.memory]].concat());
        self.memory
    }

    fn statement(&mut self) {
        let ty = self.pick(&[Ty::I8, Ty::I16, Ty::I32, Ty::I64, Ty::I64]);
        let size = i64::from(ty.size());
        match self.random.u32(..4) {
            0 => {
                let (limit, unit) = (self.pick(&[20, 70, 300]), self.pick(&[1, 2, 4, 8, 8]));
                let size = self.random.i64(1..limit) / unit * unit + unit;
                let [low, high] = [0, 512].map(|half| half + self.random.i64(0..24) * unit);
                let mut blocks = [self.at(low), self.at(high)];
                self.random.shuffle(&mut blocks);
                let effect = if self.random.bool() {
                    self.effect(Op::Zero, &blocks[..1])
                } else {
                    self.effect(Op::Move, &blocks)
                };
                self.function[effect].aux = Aux::Layout(Intern::new(Layout::scalar(size as u64, unit as u8)));
            }
            1 if size >= 4 => {
                let updates = [Op::AtomicSwap, Op::AtomicAdd, Op::AtomicAnd, Op::AtomicOr];
                let address = self.address(size);
                let old = if self.random.bool() {
                    self.add(Op::Load, ty, &[address, self.memory])
                } else {
                    self.value(ty, 1)
                };
                let args = [address, old, self.value(ty, 1)];
                let (op, count, result) = match self.random.u32(..7) {
                    0 => (Op::AtomicLoad, 1, ty),
                    1 => (Op::AtomicStore, 2, Ty::Void),
                    2 => (Op::AtomicCas, 3, Ty::Bool),
                    _ => (self.pick(&updates), 2, ty),
                };
                let effect = self.effect(op, &args[..count]);
                self.function[effect].imm = size;
                if result != Ty::Void {
                    let (value, address) = (self.add(Op::Pick, result, &[effect]), self.address(8));
                    self.effect(Op::Store, &[address, value]);
                }
            }
            _ => {
                let ty = if size >= 4 && self.random.u32(..4) == 0 { FLOATS[size as usize / 8] } else { ty };
                let args = [(); 2].map(|()| [self.address(size), self.value(ty, 1)]);
                args.iter().for_each(|args| _ = self.effect(Op::Store, args));
            }
        }
    }

    /// Ends the block with a branch, returns `result` on one side, and goes on in the other.
    fn return_if(&mut self, condition: ValueId, result: ValueId) {
        self.add(Op::If, Ty::Void, &[condition]);
        let sides = [self.function.add_block(), self.function.add_block()];
        sides.iter().for_each(|&side| self.function.add_edge(self.block, side));
        self.function.append(sides[0], Pos::default(), Op::Return, Ty::Void, &[result, self.memory]);
        self.block = sides[1];
    }

    fn finish(mut self, result: ValueId) -> Case {
        self.add(Op::Return, Ty::Void, &[result, self.memory]);
        remove_dead_code(&mut self.function, OpTable::GENERIC);
        Case { function: self.function }
    }
}

impl Case {
    pub(crate) fn random(number: u32, random: &mut Rng) -> Self {
        let mut builder = Builder::new(&format!("main.f{number}"), random);
        while builder.random.u32(..4) == 0 {
            builder.statement();
        }
        if builder.random.bool() {
            let (condition, result) = (builder.condition(1), builder.constant(Ty::I64, 12345));
            builder.return_if(condition, result);
        }
        let (ty, depth) = (builder.pick(&INTS), builder.random.u32(1..4));
        let mut result = builder.integer(ty, depth);
        if ty != Ty::I64 {
            let extension = builder.pick(&[Op::ZExt, Op::SExt]);
            result = builder.add(extension, Ty::I64, &[result]);
        }
        builder.finish(result)
    }

    /// A test of one bit and a comparison, each of which skips a chain of `length` steps.
    pub(crate) fn with_long_branches(length: u32) -> Self {
        let random = &mut Rng::with_seed(0);
        let mut builder = Builder::new(&format!("main.long{length}"), random);
        let (one, zero) = (builder.constant(Ty::I64, 1), builder.constant(Ty::I64, 0));
        let bit = builder.add(Op::And, Ty::I64, &[ValueId(1), one]);
        for (op, args) in [(Op::Ne, [bit, zero]), (Op::ULt, [ValueId(1), ValueId(2)])] {
            let (condition, block) = (builder.add(op, Ty::Bool, &args), builder.block);
            builder.return_if(condition, one);
            builder.function[block].likely = ingot_ssa::Likely::Second;
        }
        let step = |value, _| {
            let product = builder.add(Op::Mul, Ty::I64, &[value, ValueId(3)]);
            builder.add(Op::Xor, Ty::I64, &[product, one])
        };
        let result = (0..length).fold(ValueId(3), step);
        builder.finish(result)
    }
}
