//! Appends scalar code and branches to new blocks. The passes that would fold constants have run, so this does.

use ingot_ssa::{Args, Aux, BlockId, Function, Likely, Op, Pos, Ty, Value, ValueId, evaluate};

pub(super) struct Scalars<'a> {
    pub func: &'a mut Function,
    pub block: BlockId,
    pub pos: Pos,
    /// How many operations have been made.
    pub cost: u32,
}

impl Scalars<'_> {
    pub(super) fn constant(&mut self, ty: Ty, bits: i64) -> ValueId {
        let value = self.func.append(self.block, self.pos, Op::Const, ty, &[]);
        self.func[value].imm = ty.normalize(bits);
        value
    }

    pub(super) fn known(&self, value: ValueId) -> Option<i64> {
        self.func[value].constant()
    }

    pub(super) fn op(&mut self, op: Op, ty: Ty, args: &[ValueId]) -> ValueId {
        let (block, pos, args) = (self.block, self.pos, Args::from_slice(args));
        let (value, is_new) = self.folded(Value { op, ty, block, pos, args, imm: 0, aux: Aux::None });
        self.cost += u32::from(is_new);
        value
    }

    /// One of the loop's values, on other operands.
    pub(super) fn copy(&mut self, original: ValueId, args: Args) -> ValueId {
        // A check reports its own line. All else stays off the body's lines, whose assertions are about scalar code.
        let pos = if self.func[original].ty == Ty::Void { self.func[original].pos } else { self.pos };
        self.folded(Value { block: self.block, pos, args, ..self.func[original] }).0
    }

    /// Also says whether it took an operation.
    fn folded(&mut self, value: Value) -> (ValueId, bool) {
        let known: Vec<Option<i64>> = value.args.iter().map(|&arg| self.known(arg)).collect();
        let from = value.args.first().map(|&arg| self.func[arg].ty).filter(|ty| !ty.is_float());
        let constants: Option<Vec<i64>> = known.iter().copied().collect();
        let is_number = value.ty.is_int() || value.ty == Ty::Bool;
        if let Some(bits) =
            constants.zip(from).filter(|_| is_number).and_then(|(args, from)| evaluate(value.op, value.ty, from, &args))
        {
            return (self.constant(value.ty, bits), false);
        }
        let same = match (value.op, &known[..]) {
            (Op::Add | Op::Sub | Op::AddPtr | Op::ShlBounded | Op::UShrBounded, [_, Some(0)]) => Some(0),
            (Op::Mul, [_, Some(1)]) => Some(0),
            (Op::Add, [Some(0), _]) => Some(1),
            (Op::Select, [Some(holds), ..]) => Some(2 - *holds as usize),
            _ => None,
        };
        if let Some(index) = same.filter(|&index| self.func[value.args[index]].ty == value.ty) {
            return (value.args[index], false);
        }
        self.func.values.push(value);
        let id = ValueId(self.func.values.len() as u32 - 1);
        self.func[self.block].values.push(id);
        (id, true)
    }

    /// An operation whose operands have its own type.
    pub(super) fn binary(&mut self, op: Op, x: ValueId, y: ValueId) -> ValueId {
        self.op(op, self.func[x].ty, &[x, y])
    }

    pub(super) fn with_constant(&mut self, op: Op, x: ValueId, bits: i64) -> ValueId {
        let is_shift = matches!(op, Op::ShlBounded | Op::UShrBounded);
        if let (Op::Add, Op::Add, &[rest, last]) = (op, self.func[x].op, &self.func[x].args[..])
            && let Some(earlier) = self.known(last)
        {
            return self.with_constant(op, rest, bits.wrapping_add(earlier));
        }
        let y = self.constant(if is_shift { Ty::I64 } else { self.func[x].ty }, bits);
        self.binary(op, x, y)
    }

    pub(super) fn compare(&mut self, op: Op, x: ValueId, y: ValueId) -> ValueId {
        self.op(op, Ty::Bool, &[x, y])
    }

    /// Whether an `I64` without a sign is at least `least`.
    pub(super) fn is_at_least(&mut self, x: ValueId, least: i64) -> ValueId {
        let least = self.constant(Ty::I64, least);
        self.compare(Op::ULe, least, x)
    }

    pub(super) fn select(&mut self, condition: ValueId, x: ValueId, y: ValueId) -> ValueId {
        self.op(Op::Select, self.func[x].ty, &[condition, x, y])
    }

    /// Without a sign.
    pub(super) fn min(&mut self, x: ValueId, y: ValueId) -> ValueId {
        let is_less = self.compare(Op::ULt, x, y);
        self.select(is_less, x, y)
    }

    pub(super) fn times(&mut self, x: ValueId, factor: i64) -> ValueId {
        let size = self.func[x].ty.normalize(factor).unsigned_abs();
        if !size.is_power_of_two() {
            return self.with_constant(Op::Mul, x, factor);
        }
        let ty = self.func[x].ty;
        let x = if ty.normalize(factor) < 0 { self.op(Op::Neg, ty, &[x]) } else { x };
        self.with_constant(Op::ShlBounded, x, size.ilog2().into())
    }

    /// Without a sign.
    pub(super) fn divided(&mut self, x: ValueId, divisor: i64) -> ValueId {
        match (divisor as u64).is_power_of_two() {
            true => self.with_constant(Op::UShrBounded, x, divisor.ilog2().into()),
            false => self.with_constant(Op::UDiv, x, divisor),
        }
    }

    pub(super) fn resize(&mut self, x: ValueId, is_signed: bool, ty: Ty) -> ValueId {
        match self.func[x].ty {
            from if from == ty => x,
            from if from.size() > ty.size() => self.op(Op::Trunc, ty, &[x]),
            _ => self.op(if is_signed { Op::SExt } else { Op::ZExt }, ty, &[x]),
        }
    }

    /// A number or a pointer, after so many steps.
    pub(super) fn stepped(&mut self, start: ValueId, step: i64, trips: ValueId) -> ValueId {
        let ty = self.func[start].ty;
        if step == 0 {
            return start;
        }
        let distance = self.times(trips, step);
        if ty == Ty::Ptr {
            return self.op(Op::AddPtr, ty, &[start, distance]);
        }
        let distance = self.resize(distance, false, ty);
        self.binary(Op::Add, start, distance)
    }

    pub(super) fn jump(&mut self, to: BlockId) {
        self.func.append(self.block, self.pos, Op::Jump, Ty::Void, &[]);
        self.func.add_edge(self.block, to);
    }

    /// Ends the block.
    pub(super) fn branch(&mut self, condition: ValueId, succs: [BlockId; 2], likely: Likely) {
        self.func.append(self.block, self.pos, Op::If, Ty::Void, &[condition]);
        succs.into_iter().for_each(|succ| self.func.add_edge(self.block, succ));
        self.func[self.block].likely = likely;
    }

    /// Goes on in a new block if `condition` is `holds`, and else leaves for `other`.
    pub(super) fn go_on_if(&mut self, condition: ValueId, holds: bool, other: BlockId, likely: Likely) {
        if self.known(condition) == Some(holds.into()) {
            return;
        }
        let (block, next) = (self.block, self.func.add_block());
        self.branch(condition, [next, other], likely);
        if !holds {
            self.func.swap_successors(block);
        }
        (self.block, self.cost) = (next, self.cost + 1);
    }

    /// Takes one value for each predecessor of the block, which may have other values already.
    pub(super) fn phi(&mut self, block: BlockId, args: &[ValueId]) -> ValueId {
        let phi = self.func.create(block, self.pos, Op::Phi, self.func[args[0]].ty, args);
        self.func[block].values.insert(0, phi);
        phi
    }
}
