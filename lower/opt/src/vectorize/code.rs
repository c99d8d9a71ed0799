//! Appends vector operations. What the machine lacks is made of simpler ones, so that counting them gives the cost.
//!
//! An operation whose operands are all from before the loop goes before the loop.

use std::fmt::Write;

use ingot_ssa::{Aux, BlockId, Op, OpFlags, OpTable, Symbol, Ty, ValueId, VectorUnit};
use rustc_hash::FxHashMap;

use super::cost_of;
use super::expressions::int_of;
use super::scalars::Scalars;

pub(super) struct Code<'a, 'f> {
    pub scalars: &'a mut Scalars<'f>,
    unit: &'a dyn VectorUnit,
    pub width: Ty,
    /// The block before the loop, and the state of memory there. The loop's blocks have higher numbers.
    ahead: (BlockId, ValueId),
    made: FxHashMap<(Op, Ty, u32, [ValueId; 3]), ValueId>,
    constants: FxHashMap<Vec<u8>, ValueId>,
    /// That of the operations in the loop. The others count as the scalar code's.
    pub cost: u32,
    /// An operation that was needed, and that the machine lacks.
    pub missing: Option<Op>,
}

impl<'a, 'f> Code<'a, 'f> {
    /// Starts with the present block as the one before the loop.
    pub(super) fn new(scalars: &'a mut Scalars<'f>, unit: &'a dyn VectorUnit, width: Ty, memory: ValueId) -> Self {
        let (ahead, (made, constants)) = ((scalars.block, memory), Default::default());
        Self { scalars, unit, width, ahead, made, constants, cost: 0, missing: None }
    }

    /// For `V128`s in the present block.
    pub(super) fn outside_loops(scalars: &'a mut Scalars<'f>, unit: &'a dyn VectorUnit, memory: ValueId) -> Self {
        Self::new(scalars, unit, Ty::V128, memory)
    }

    /// Makes scalar code before the loop.
    pub(super) fn ahead<T>(&mut self, make: impl FnOnce(&mut Scalars) -> T) -> T {
        let block = std::mem::replace(&mut self.scalars.block, self.ahead.0);
        let made = make(self.scalars);
        self.scalars.block = block;
        made
    }

    pub(super) fn has(&self, op: Op, lane: u32) -> bool {
        self.unit.has(op, lane_of(op, lane))
    }

    /// The machine's own operation.
    pub(super) fn typed(&mut self, op: Op, ty: Ty, lane: u32, args: &[ValueId]) -> ValueId {
        if !self.has(op, lane) {
            self.missing.get_or_insert(op);
        }
        let lane = lane_of(op, lane);
        let key = (op, ty, lane, [0, 1, 2].map(|index| args[index.min(args.len() - 1)]));
        if let Some(&value) = self.made.get(&key) {
            return value;
        }
        let Scalars { func, block, pos, cost } = &mut *self.scalars;
        let is_in_loop = *block != self.ahead.0 && args.iter().any(|&arg| func[arg].block > self.ahead.0);
        *if is_in_loop { &mut self.cost } else { cost } += cost_of(op);
        let value = func.append(if is_in_loop { *block } else { self.ahead.0 }, *pos, op, ty, args);
        func[value].imm = lane.into();
        self.made.insert(key, value);
        value
    }

    fn own(&mut self, op: Op, lane: u32, args: &[ValueId]) -> ValueId {
        self.typed(op, self.width, lane, args)
    }

    pub(super) fn splat(&mut self, scalar: ValueId) -> ValueId {
        let lane = self.scalars.func[scalar].ty.size();
        match self.scalars.known(scalar) {
            Some(bits) => self.constant(lane, bits),
            None => self.own(Op::VSplat, lane, &[scalar]),
        }
    }

    pub(super) fn constant(&mut self, lane: u32, bits: i64) -> ValueId {
        self.constants(lane, |_| bits)
    }

    /// `bits` is given each lane's number.
    pub(super) fn constants(&mut self, lane: u32, bits: impl Fn(u32) -> i64) -> ValueId {
        let lanes = (0..self.width.size() / lane).map(bits);
        let bytes: Vec<u8> = lanes.flat_map(|bits| bits.to_le_bytes().into_iter().take(lane as usize)).collect();
        if let Some(&value) = self.constants.get(&bytes) {
            return value;
        }
        let (width, memory) = (self.width, self.ahead.1);
        let value = if bytes.iter().all(|&byte| byte == 0) {
            let zero = self.ahead(|code| code.constant(Ty::I64, 0));
            self.own(Op::VSplat, 8, &[zero])
        } else {
            let mut name = format!("$v{}.", width.bits());
            bytes.iter().for_each(|byte| _ = write!(name, "{byte:02x}"));
            self.ahead(|code| {
                let address = code.func.append(code.block, code.pos, Op::Addr, Ty::Ptr, &[]);
                code.func[address].aux = Aux::Symbol(Symbol::constant(&name, &bytes));
                code.op(Op::Load, width, &[address, memory])
            })
        };
        self.constants.insert(bytes, value);
        value
    }

    fn bytes_of(&self, vector: ValueId) -> Option<Vec<u8>> {
        self.constants.iter().find(|constant| *constant.1 == vector).map(|constant| constant.0.clone())
    }

    pub(super) fn with_constant(&mut self, op: Op, lane: u32, x: ValueId, bits: i64) -> ValueId {
        let y = self.constant(lane, bits);
        self.op(op, lane, &[x, y])
    }

    pub(super) fn not(&mut self, x: ValueId) -> ValueId {
        self.with_constant(Op::VXor, 1, x, -1)
    }

    pub(super) fn flip_sign(&mut self, lane: u32, x: ValueId) -> ValueId {
        self.with_constant(Op::VXor, lane, x, sign_of(lane))
    }

    /// Any operation whose operands and result are whole vectors.
    pub(super) fn op(&mut self, op: Op, lane: u32, args: &[ValueId]) -> ValueId {
        if let (Op::VXor, &[x, y]) = (op, args)
            && let (Some(x), Some(y)) = (self.bytes_of(x), self.bytes_of(y))
        {
            return self.constants(1, |at| (x[at as usize] ^ y[at as usize]).into());
        }
        if self.has(op, lane) {
            return self.own(op, lane, args);
        }
        match (op, args) {
            (Op::VSelect, &[mask, x, y]) => {
                let parts = [self.own(Op::VAnd, lane, &[x, mask]), self.own(Op::VAndNot, lane, &[y, mask])];
                self.own(Op::VOr, lane, &parts)
            }
            (Op::VUGt, &[x, y]) => {
                let args = [self.flip_sign(lane, x), self.flip_sign(lane, y)];
                self.own(Op::VSGt, lane, &args)
            }
            (Op::VSMin | Op::VSMax | Op::VUMin | Op::VUMax, &[x, y]) => {
                let greater = if matches!(op, Op::VSMin | Op::VSMax) { Op::VSGt } else { Op::VUGt };
                let takes_x =
                    self.op(greater, lane, &if matches!(op, Op::VSMin | Op::VUMin) { [y, x] } else { [x, y] });
                self.op(Op::VSelect, lane, &[takes_x, x, y])
            }
            (Op::VMul, &[x, y]) => self.multiply(lane, x, y),
            (Op::VPopCount, &[x]) => self.count_bits(x),
            // Taken both ways round, the two differ only for zeros and NaNs, and then the OR is -0 or a NaN.
            (Op::VFMin, &[x, y]) => {
                let both = [self.own(Op::VFLesser, lane, &[x, y]), self.own(Op::VFLesser, lane, &[y, x])];
                self.own(Op::VOr, lane, &both)
            }
            (Op::VFMax, &[x, y]) => {
                let negated = [self.flip_sign(lane, x), self.flip_sign(lane, y)];
                let least = self.op(Op::VFMin, lane, &negated);
                self.flip_sign(lane, least)
            }
            _ => self.own(op, lane, args),
        }
    }

    fn multiply(&mut self, lane: u32, x: ValueId, y: ValueId) -> ValueId {
        if lane == 8 {
            let [x_high, y_high] = [x, y].map(|it| self.shift_by(Op::VUShr, 8, it, 32));
            let crossed = [self.own(Op::VMulHalves, 8, &[x_high, y]), self.own(Op::VMulHalves, 8, &[x, y_high])];
            let crossed = self.own(Op::VAdd, 8, &crossed);
            let parts = [self.shift_by(Op::VShl, 8, crossed, 32), self.own(Op::VMulHalves, 8, &[x, y])];
            return self.own(Op::VAdd, 8, &parts);
        }
        // The even lanes and the odd ones, each in lanes of twice the size.
        let (op, pair) = (if lane == 4 { Op::VMulHalves } else { Op::VMul }, 2 * lane);
        let even = self.own(op, pair, &[x, y]);
        let odd = [x, y].map(|it| self.shift_by(Op::VUShr, pair, it, 8 * lane));
        let odd = self.own(op, pair, &odd);
        let even = self.with_constant(Op::VAnd, pair, even, int_of(lane).mask() as i64);
        let odd = self.shift_by(Op::VShl, pair, odd, 8 * lane);
        self.own(Op::VOr, lane, &[even, odd])
    }

    fn count_bits(&mut self, x: ValueId) -> ValueId {
        // Each mask also drops what a shift of two bytes brings in from the next.
        let fields = |this: &mut Self, x, shift, mask| {
            let shifted = this.shift_by(Op::VUShr, 2, x, shift);
            this.with_constant(Op::VAnd, 1, shifted, mask)
        };
        if self.has(Op::VShuffle, 1) {
            let table = self.constants(1, |lane| (lane % 16).count_ones().into());
            let nibbles = [fields(self, x, 0, 15), fields(self, x, 4, 15)];
            let counts = nibbles.map(|nibble| self.own(Op::VShuffle, 1, &[table, nibble]));
            return self.own(Op::VAdd, 1, &counts);
        }
        let odd = fields(self, x, 1, 0x55);
        let twos = self.own(Op::VSub, 1, &[x, odd]);
        let halves = [fields(self, twos, 0, 0x33), fields(self, twos, 2, 0x33)];
        let fours = self.own(Op::VAdd, 1, &halves);
        let upper = self.shift_by(Op::VUShr, 2, fours, 4);
        let eights = self.own(Op::VAdd, 1, &[fours, upper]);
        fields(self, eights, 0, 15)
    }

    pub(super) fn shift_by(&mut self, op: Op, lane: u32, x: ValueId, count: u32) -> ValueId {
        if count == 0 {
            return x;
        }
        let count = self.ahead(|code| code.constant(Ty::I64, count.into()));
        self.shift(op, lane, x, count)
    }

    /// `count` is from before the loop.
    pub(super) fn shift(&mut self, op: Op, lane: u32, x: ValueId, count: ValueId) -> ValueId {
        let shifted_constant = |this: &mut Self, op, bits| {
            let scalar = this.ahead(|code| {
                let constant = code.constant(int_of(lane), bits);
                code.binary(op, constant, count)
            });
            this.splat(scalar)
        };
        match op {
            _ if self.has(op, lane) => self.own(op, lane, &[x, count]),
            Op::VSShr => {
                let (unsigned, sign) =
                    (self.shift(Op::VUShr, lane, x, count), shifted_constant(self, Op::UShrBounded, sign_of(lane)));
                let flipped = self.own(Op::VXor, lane, &[unsigned, sign]);
                self.own(Op::VSub, lane, &[flipped, sign])
            }
            _ if lane == 1 => {
                let kept = shifted_constant(self, if op == Op::VShl { Op::ShlBounded } else { Op::UShrBounded }, -1);
                let shifted = self.own(op, 2, &[x, count]);
                self.own(Op::VAnd, 1, &[shifted, kept])
            }
            _ => self.own(op, lane, &[x, count]),
        }
    }

    /// A vector that starts with this half of `x`.
    pub(super) fn half(&mut self, x: ValueId, is_upper: bool) -> ValueId {
        if is_upper { self.typed(Op::VUpper, Ty::V128, 0, &[x]) } else { x }
    }

    /// Doubles the lanes of one half.
    pub(super) fn widen(&mut self, lane: u32, x: ValueId, is_upper: bool, is_signed: bool) -> ValueId {
        let op = if is_signed { Op::VSExt } else { Op::VZExt };
        if self.has(op, lane) {
            let half = self.half(x, is_upper);
            return self.own(op, lane, &[half]);
        }
        let zero = self.constant(lane, 0);
        let above = if is_signed { self.own(Op::VSGt, lane, &[zero, x]) } else { zero };
        self.own(if is_upper { Op::VZipHigh } else { Op::VZipLow }, lane, &[x, above])
    }

    /// Halves the lanes of two vectors. `fits` says whether each fits already: without a sign, and with one.
    pub(super) fn narrow(&mut self, lane: u32, pair: [ValueId; 2], fits: [bool; 2]) -> ValueId {
        let exact = [(Op::VTrunc, true), (Op::VPackUnsigned, fits[0]), (Op::VPackSigned, fits[1])];
        if let Some((op, _)) = exact.into_iter().find(|&(op, is_exact)| is_exact && self.has(op, lane)) {
            return self.own(op, lane, &pair);
        }
        if self.has(Op::VPackUnsigned, lane) {
            let low = pair.map(|x| self.with_constant(Op::VAnd, lane, x, int_of(lane / 2).mask() as i64));
            return self.own(Op::VPackUnsigned, lane, &low);
        }
        let low = pair.map(|x| {
            let raised = self.shift_by(Op::VShl, lane, x, 4 * lane);
            self.shift_by(Op::VSShr, lane, raised, 4 * lane)
        });
        self.own(Op::VPackSigned, lane, &low)
    }

    /// The sum of each two lanes, without a sign, in their place.
    pub(super) fn add_pairs(&mut self, lane: u32, x: ValueId) -> ValueId {
        let even = self.with_constant(Op::VAnd, 2 * lane, x, int_of(lane).mask() as i64);
        let odd = self.shift_by(Op::VUShr, 2 * lane, x, 8 * lane);
        self.own(Op::VAdd, 2 * lane, &[even, odd])
    }

    /// Moves each byte to the place that is `flip` away by exclusive or, within its group of 16.
    pub(super) fn permute(&mut self, mut x: ValueId, flip: u32) -> ValueId {
        if self.has(Op::VShuffle, 1) {
            let indices = self.constants(1, |byte| ((byte % 16) ^ flip).into());
            return self.own(Op::VShuffle, 1, &[x, indices]);
        }
        // Such a machine has only `V128`s.
        for bytes in [1, 2, 4].into_iter().filter(|bytes| flip & bytes != 0) {
            let halves = [Op::VShl, Op::VUShr].map(|op| self.shift_by(op, 2 * bytes, x, 8 * bytes));
            x = self.own(Op::VOr, 1, &halves);
        }
        self.half(x, flip & 8 != 0)
    }

    pub(super) fn reverse(&mut self, lane: u32, x: ValueId) -> ValueId {
        if lane == 8 && self.width == Ty::V128 {
            return self.half(x, true);
        }
        let within = self.permute(x, 16 - lane);
        if self.width == Ty::V128 {
            return within;
        }
        let halves = [Op::VUpper, Op::VLower].map(|op| self.typed(op, Ty::V128, 0, &[within]));
        self.own(Op::VJoin, 0, &halves)
    }
}

pub(super) fn sign_of(lane: u32) -> i64 {
    1 << (8 * lane - 1)
}

/// Operations that ignore lanes have no `imm`.
fn lane_of(op: Op, lane: u32) -> u32 {
    if OpTable::GENERIC.info(op).flags.contains(OpFlags::IMM) { lane } else { 0 }
}
