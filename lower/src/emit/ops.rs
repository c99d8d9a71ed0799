//! Shorthands for single operations and small diamonds.

use ingot_abi::Runtime;
use ingot_ssa::{
    Aux, BoundsKind, CallFlags, CallInfo, Intern, Layout, Likely, Marker, Op, Slot, SlotId, SlotKind, Symbol, Ty,
    ValueId,
};
use smallvec::SmallVec;

use super::Builder;

/// The scalars of a Go value, or of several.
pub(crate) type Scalars = SmallVec<[ValueId; 4]>;

impl Builder {
    pub(crate) fn constant(&mut self, ty: Ty, bits: i64) -> ValueId {
        self.value_with(Op::Const, ty, &[], ty.normalize(bits), Aux::None)
    }

    pub(crate) fn int(&mut self, value: i64) -> ValueId {
        self.constant(Ty::I64, value)
    }

    pub(crate) fn boolean(&mut self, value: bool) -> ValueId {
        self.constant(Ty::Bool, i64::from(value))
    }

    pub(crate) fn nil(&mut self) -> ValueId {
        self.constant(Ty::Ptr, 0)
    }

    pub(crate) fn float(&mut self, ty: Ty, value: f64) -> ValueId {
        let bits = if ty == Ty::F32 { u64::from((value as f32).to_bits()) } else { value.to_bits() };
        self.constant(ty, bits as i64)
    }

    /// The value's number, if it is a constant.
    pub(crate) fn known(&self, value: ValueId) -> Option<i64> {
        let value = &self.func[value];
        (value.op == Op::Const).then_some(value.imm)
    }

    pub(crate) fn unary(&mut self, op: Op, x: ValueId) -> ValueId {
        self.value(op, self.ty(x), &[x])
    }

    pub(crate) fn binary(&mut self, op: Op, x: ValueId, y: ValueId) -> ValueId {
        self.value(op, self.ty(x), &[x, y])
    }

    pub(crate) fn binary_imm(&mut self, op: Op, x: ValueId, y: i64) -> ValueId {
        let y = self.constant(self.ty(x), y);
        self.binary(op, x, y)
    }

    /// A shift by a constant below the width.
    pub(crate) fn shift(&mut self, op: Op, x: ValueId, count: u32) -> ValueId {
        let count = self.int(i64::from(count));
        self.binary(op, x, count)
    }

    pub(crate) fn compare(&mut self, op: Op, x: ValueId, y: ValueId) -> ValueId {
        self.value(op, Ty::Bool, &[x, y])
    }

    pub(crate) fn compare_imm(&mut self, op: Op, x: ValueId, y: i64) -> ValueId {
        let y = self.constant(self.ty(x), y);
        self.compare(op, x, y)
    }

    /// Converts an integer to another width.
    pub(crate) fn resize(&mut self, x: ValueId, signed: bool, to: Ty) -> ValueId {
        let from = self.ty(x);
        if from == to {
            return x;
        }
        if let Some(bits) = self.known(x).filter(|&bits| signed || bits >= 0) {
            return self.constant(to, bits);
        }
        let op = match (to.size() < from.size(), signed) {
            (true, _) => Op::Trunc,
            (false, true) => Op::SExt,
            (false, false) => Op::ZExt,
        };
        self.value(op, to, &[x])
    }

    pub(crate) fn address(&mut self, symbol: Symbol) -> ValueId {
        self.value_with(Op::Addr, Ty::Ptr, &[], 0, Aux::Symbol(symbol))
    }

    /// The address of code, a descriptor or an itab, which the collector need not see.
    pub(crate) fn word(&mut self, symbol: Symbol) -> ValueId {
        self.value_with(Op::Addr, Ty::I64, &[], 0, Aux::Symbol(symbol))
    }

    pub(crate) fn slot(&mut self, layout: Intern<Layout>, kind: SlotKind, name: &'static str) -> SlotId {
        self.func.add_slot(Slot { layout, kind, name })
    }

    pub(crate) fn slot_address(&mut self, slot: SlotId) -> ValueId {
        self.value_with(Op::SlotAddr, Ty::Ptr, &[], 0, Aux::Slot(slot))
    }

    /// Starts a lifetime of the slot, all of which the caller then writes, and gives its address.
    pub(crate) fn define_slot(&mut self, slot: SlotId) -> ValueId {
        self.with_memory(Op::SlotDef, Ty::Mem, &[], 0, Aux::Slot(slot));
        self.slot_address(slot)
    }

    pub(crate) fn offset(&mut self, address: ValueId, offset: u64) -> ValueId {
        if offset == 0 {
            return address;
        }
        self.value_with(Op::OffPtr, self.ty(address), &[address], offset as i64, Aux::None)
    }

    pub(crate) fn scale(&mut self, count: ValueId, size: u64) -> ValueId {
        match self.known(count) {
            Some(count) => self.int(count.wrapping_mul(size as i64)),
            None if size == 1 => count,
            None => self.binary_imm(Op::Mul, count, size as i64),
        }
    }

    /// The address of an element.
    pub(crate) fn element(&mut self, base: ValueId, index: ValueId, size: u64) -> ValueId {
        if let Some(offset) = self.known(index).and_then(|index| index.checked_mul(size as i64))
            && (0..1 << 30).contains(&offset)
        {
            return self.offset(base, offset as u64);
        }
        let offset = self.scale(index, size);
        self.binary(Op::AddPtr, base, offset)
    }

    pub(crate) fn load(&mut self, ty: Ty, address: ValueId, offset: u64) -> ValueId {
        let address = self.offset(address, offset);
        self.with_memory(Op::Load, ty, &[address], 0, Aux::None)
    }

    pub(crate) fn store(&mut self, address: ValueId, offset: u64, value: ValueId) {
        let address = self.offset(address, offset);
        self.effect(Op::Store, &[address, value]);
    }

    pub(crate) fn effect(&mut self, op: Op, args: &[ValueId]) -> ValueId {
        self.with_memory(op, Ty::Mem, args, 0, Aux::None)
    }

    pub(crate) fn zero(&mut self, address: ValueId, layout: Intern<Layout>) {
        if layout.size > 0 {
            self.with_memory(Op::Zero, Ty::Mem, &[address], 0, Aux::Layout(layout));
        }
    }

    pub(crate) fn copy(&mut self, to: ValueId, from: ValueId, layout: Intern<Layout>) {
        if layout.size > 0 {
            self.with_memory(Op::Move, Ty::Mem, &[to, from], 0, Aux::Layout(layout));
        }
    }

    pub(crate) fn pointer_to_int(&mut self, pointer: ValueId) -> ValueId {
        self.with_memory(Op::PtrToInt, Ty::I64, &[pointer], 0, Aux::None)
    }

    /// The closure that the function was called through.
    pub(crate) fn context(&mut self) -> ValueId {
        self.func.flags |= ingot_ssa::FuncFlags::NEEDS_CONTEXT;
        self.at_entry(|b| b.value(Op::Context, Ty::Ptr, &[]))
    }

    pub(crate) fn pick(&mut self, from: ValueId, index: usize, ty: Ty) -> ValueId {
        self.value_with(Op::Pick, ty, &[from], index as i64, Aux::None)
    }

    /// Tells range analysis that a string's or slice's length is not negative, nor above its capacity.
    pub(crate) fn note_length(&mut self, scalars: &[ValueId]) {
        if self.known(scalars[1]).is_none() {
            self.value(Op::Length, Ty::Void, &[scalars[1], scalars[scalars.len() - 1]]);
        }
    }

    pub(crate) fn nil_check(&mut self, pointer: ValueId) {
        if !matches!(self.func[pointer].op, Op::Addr | Op::SlotAddr) {
            self.with_memory(Op::NilCheck, Ty::Void, &[pointer], 0, Aux::None);
        }
    }

    /// Checks `x < y` for an index and `x <= y` for the other kinds.
    pub(crate) fn check_bounds(&mut self, kind: BoundsKind, signed: bool, x: ValueId, y: ValueId) {
        let strict = kind == BoundsKind::Index;
        match (self.known(x).map(|x| x as u64), self.known(y).map(|y| y as u64)) {
            (Some(0), _) if !strict => return,
            (Some(x), Some(y)) if x < y || (x == y && !strict) => return,
            _ => {}
        }
        let ok = self.compare(if strict { Op::ULt } else { Op::ULe }, x, y);
        self.with_memory(Op::CheckBounds, Ty::Void, &[ok, x, y], kind.imm(signed), Aux::None);
    }

    pub(crate) fn check(&mut self, ok: ValueId, panic: Runtime) {
        let callee = CallInfo::of_runtime(panic).callee.expect("a call of the runtime is direct");
        self.with_memory(Op::Check, Ty::Void, &[ok], 0, Aux::Symbol(callee));
    }

    pub(crate) fn mark(&mut self, marker: Marker) {
        if self.func.markers.last() != Some(&marker) {
            self.func.markers.push(marker);
        }
    }

    /// Makes a call and gives the scalars of its results.
    pub(crate) fn call(&mut self, op: Op, info: Intern<CallInfo>, args: &[ValueId]) -> Scalars {
        let call = self.with_memory(op, Ty::Mem, args, 0, Aux::Call(info));
        if info.flags.contains(CallFlags::NO_RETURN) {
            self.exit();
            self.resume();
        }
        let parts = info.as_ref().signature.results.iter().flat_map(|result| result.parts.iter().flatten());
        parts.enumerate().map(|(index, part)| self.pick(call, index, part.ty)).collect()
    }

    pub(crate) fn runtime(&mut self, function: Runtime, args: &[ValueId]) -> Scalars {
        self.call(Op::Call, CallInfo::of_runtime(function), args)
    }
}

/// Anything that holds a builder, so that the arms of a diamond can use all of it.
pub(crate) trait Emit: Sized {
    fn builder(&mut self) -> &mut Builder;

    fn when(&mut self, condition: ValueId, likely: Likely, then: impl FnOnce(&mut Self)) {
        let done = self.builder().block();
        self.builder().unless_jump(condition, done, likely);
        then(self);
        self.builder().join(done);
    }

    /// The scalars of whichever arm runs.
    fn choose(
        &mut self,
        condition: ValueId,
        likely: Likely,
        yes: impl FnOnce(&mut Self) -> Scalars,
        no: impl FnOnce(&mut Self) -> Scalars,
    ) -> Scalars {
        let (otherwise, done) = (self.builder().block(), self.builder().block());
        self.builder().unless_jump(condition, otherwise, likely);
        let values = yes(self);
        let b = self.builder();
        let vars: SmallVec<[_; 4]> = values.iter().map(|&value| b.var_holding(value)).collect();
        b.jump(done);
        b.enter(otherwise);
        let values = no(self);
        let b = self.builder();
        for (&var, value) in vars.iter().zip(values) {
            b.write(var, value);
        }
        b.join(done);
        vars.into_iter().map(|var| b.read(var)).collect()
    }

    fn choose_one(
        &mut self,
        condition: ValueId,
        likely: Likely,
        yes: impl FnOnce(&mut Self) -> ValueId,
        no: impl FnOnce(&mut Self) -> ValueId,
    ) -> ValueId {
        self.choose(condition, likely, |this| Scalars::from_elem(yes(this), 1), |this| Scalars::from_elem(no(this), 1))
            [0]
    }

    /// Runs `body` with each index below `count`.
    fn repeat(&mut self, count: ValueId, body: impl FnOnce(&mut Self, ValueId)) {
        let b = self.builder();
        let zero = b.int(0);
        let counter = b.var_holding(zero);
        let (head, done) = (b.block(), b.block());
        b.enter_open(head);
        let index = b.read(counter);
        let more = b.compare(Op::SLt, index, count);
        b.unless_jump(more, done, Likely::First);
        body(self, index);
        let b = self.builder();
        let next = b.binary_imm(Op::Add, index, 1);
        b.write(counter, next);
        b.jump(head);
        b.enter(done);
    }
}

impl Emit for Builder {
    fn builder(&mut self) -> &mut Builder {
        self
    }
}
