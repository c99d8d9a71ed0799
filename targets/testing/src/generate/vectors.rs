//! A few functions around each vector operation that a machine has, at each width and size of lane.

use fastrand::Rng;
use ingot_ssa::{Op, OpFlags, OpTable, Ty, ValueId, VectorUnit};

use super::{BUFFER, Builder, Case};

/// How many functions each gets.
const VARIANTS: u32 = 6;

/// Each operation that the machine has, with each of its sizes of lane, or with 0 if it takes none.
pub(crate) fn vector_operations(unit: &dyn VectorUnit) -> Vec<(Op, u32)> {
    let with_lanes = |op: Op| {
        let has_lanes = OpTable::GENERIC.info(op).flags.contains(OpFlags::IMM);
        (if has_lanes { &[1, 2, 4, 8][..] } else { &[0] }).iter().map(move |&lane| (op, lane))
    };
    let all = OpTable::GENERIC.ops().filter(|op| op.is_vector()).flat_map(with_lanes);
    all.filter(|&(op, lane)| unit.has(op, lane)).collect()
}

struct Vectors<'a> {
    builder: Builder<'a>,
    width: Ty,
    lane: u32,
    variant: u32,
}

impl Case {
    pub(crate) fn of_vectors(unit: &dyn VectorUnit, random: &mut Rng) -> Vec<Self> {
        let mut cases = Vec::new();
        for (op, lane) in vector_operations(unit) {
            for variant in 0..VARIANTS {
                let width = if variant % 2 == 0 || op == Op::VLower { unit.widest() } else { Ty::V128 };
                let builder = Builder::new(&format!("main.v{}", cases.len()), random);
                cases.push(Vectors { builder, width, lane, variant: variant / 2 }.around(op));
            }
        }
        cases
    }
}

impl Vectors<'_> {
    fn op(&mut self, op: Op, lane: u32, args: &[ValueId]) -> ValueId {
        self.builder.add_imm(op, self.width, lane.into(), args)
    }

    fn argument(&mut self) -> ValueId {
        ValueId(self.builder.random.u32(1..4))
    }

    /// Somewhere in the buffer, at any alignment.
    fn address(&mut self) -> ValueId {
        let (argument, mask, offset) =
            (self.argument(), self.builder.constant(Ty::I64, 1023), self.builder.random.i64(0..2000));
        let index = self.builder.add(Op::And, Ty::I64, &[argument, mask]);
        let base = self.builder.add(Op::AddPtr, Ty::Ptr, &[BUFFER, index]);
        self.builder.add_imm(Op::OffPtr, Ty::Ptr, offset, &[base])
    }

    fn load(&mut self, ty: Ty) -> ValueId {
        let args = [self.address(), self.builder.memory];
        self.builder.add(Op::Load, ty, &args)
    }

    fn splat(&mut self, bits: i64) -> ValueId {
        let constant = self.builder.constant(Ty::I64, bits);
        self.op(Op::VSplat, 8, &[constant])
    }

    /// Random bits, or an argument, which is often at the edge of a range.
    fn vector(&mut self) -> ValueId {
        if self.variant == 2 {
            let argument = self.argument();
            return self.op(Op::VSplat, 8, &[argument]);
        }
        self.load(self.width)
    }

    /// One that equals `x` in some lanes.
    fn near(&mut self, x: ValueId) -> ValueId {
        let (noise, mask) = (self.load(self.width), self.mask(4));
        let difference = self.op(Op::VAnd, 0, &[noise, mask]);
        self.op(Op::VXor, 0, &[x, difference])
    }

    fn mask(&mut self, lane: u32) -> ValueId {
        let args = [self.load(self.width), self.load(self.width)];
        self.op(Op::VSGt, lane, &args)
    }

    /// Floats between 1 and 2^16, with either sign.
    fn floats(&mut self, lane: u32) -> ValueId {
        let (kept, set) = match lane {
            4 => (0x83ff_ffff_83ff_ffff_u64, 0x4000_0000_4000_0000),
            _ => (0x807f_ffff_ffff_ffff, 0x4000_0000_0000_0000),
        };
        let (bits, kept, set) = (self.load(self.width), self.splat(kept as i64), self.splat(set));
        let small = self.op(Op::VAnd, 0, &[bits, kept]);
        self.op(Op::VOr, 0, &[small, set])
    }

    fn scalar(&mut self) -> ValueId {
        let (argument, ty) = (self.argument(), Ty::int_of_size(self.lane.into()).expect("a lane has such a size"));
        let int = if ty == Ty::I64 { argument } else { self.builder.add(Op::Trunc, ty, &[argument]) };
        match (self.variant, self.lane) {
            (0, _) => self.builder.constant(ty, 0),
            (1, 4 | 8) => self.builder.add(Op::Bitcast, if self.lane == 4 { Ty::F32 } else { Ty::F64 }, &[int]),
            _ => int,
        }
    }

    fn count(&mut self) -> ValueId {
        let bits = 8 * i64::from(self.lane);
        if self.variant == 0 {
            let (argument, mask) = (self.argument(), self.builder.constant(Ty::I64, bits - 1));
            return self.builder.add(Op::And, Ty::I64, &[argument, mask]);
        }
        let counts = [0, 1, bits - 1, self.builder.random.i64(0..bits)];
        let count = self.builder.pick(&counts);
        self.builder.constant(Ty::I64, count)
    }

    fn result(&mut self, op: Op) -> ValueId {
        let (lane, arity) = (self.lane, OpTable::GENERIC.info(op).arity.unwrap_or(0));
        let mut ty = self.width;
        let args = match op {
            Op::VSplat => vec![self.scalar()],
            Op::VFirst => return self.of_one(op, Ty::I64, Ty::V128),
            Op::VLower | Op::VUpper => return self.of_one(op, Ty::V128, self.width),
            Op::VAny => {
                let (first, argument) = (self.mask(1), self.argument());
                let args = [self.op(Op::VSplat, 8, &[argument]), self.splat(0)];
                let second = self.op(Op::VEq, 4, &args);
                ty = Ty::Bool;
                vec![self.op(Op::VAnd, 0, &[first, second])]
            }
            Op::VJoin => vec![self.load(Ty::V128), self.load(Ty::V128)],
            Op::VShuffle => {
                let (bytes, indices) = (self.vector(), [self.load(self.width), self.splat(0x0f0f_0f0f_0f0f_0f0f)]);
                vec![bytes, self.op(Op::VAnd, 0, &indices)]
            }
            Op::VSelect => vec![self.mask(1), self.vector(), self.vector()],
            Op::VShl | Op::VUShr | Op::VSShr => vec![self.vector(), self.count()],
            Op::VZExt | Op::VSExt if self.variant == 0 => vec![self.of_one(Op::VUpper, Ty::V128, self.width)],
            Op::VFloatToSInt => vec![self.floats(lane)],
            Op::VFloatToDouble => vec![self.floats(4)],
            Op::VDoubleToFloat | Op::VDoubleToSInt => {
                ty = Ty::V128;
                vec![self.floats(8)]
            }
            Op::VEq | Op::VSGt | Op::VUGt | Op::VFEq | Op::VFLt | Op::VFLe => {
                let x = self.vector();
                vec![x, self.near(x)]
            }
            _ if (Op::VFAdd..=Op::VFRoundEven).contains(&op) => {
                let mut operand = || if self.variant == 0 { self.floats(lane) } else { self.vector() };
                let args: Vec<_> = (0..arity).map(|_| operand()).collect();
                // Which NaN it gives is up to the processor.
                let result = self.op(op, lane, &args);
                let is_number = self.op(Op::VFEq, lane, &[result, result]);
                return self.op(Op::VAnd, 0, &[result, is_number]);
            }
            _ => (0..arity).map(|_| self.vector()).collect(),
        };
        self.builder.add_imm(op, ty, lane.into(), &args)
    }

    fn of_one(&mut self, op: Op, ty: Ty, operand: Ty) -> ValueId {
        let operand = self.load(operand);
        self.builder.add(op, ty, &[operand])
    }

    fn around(mut self, op: Op) -> Case {
        let (address, memory) = (self.address(), self.builder.memory);
        self.builder.memory = if op == Op::VStoreIf {
            let args = [address, self.vector(), self.mask(self.lane), memory];
            self.builder.add_imm(op, Ty::Mem, self.lane.into(), &args)
        } else {
            let result = self.result(op);
            self.builder.add(Op::Store, Ty::Mem, &[address, result, memory])
        };
        let mut result = self.argument();
        if self.width == Ty::V256 {
            // The runtime may ask at any time, so either answer gives the same.
            let must_yield = self.builder.add(Op::MustYield, Ty::Bool, &[]);
            result = self.builder.add(Op::Select, Ty::I64, &[must_yield, result, result]);
            self.builder.add(Op::VEnd, Ty::Void, &[]);
        }
        self.builder.finish(result)
    }
}
