//! The code after a function's body: slow paths of write barriers, failed checks, and growing the stack.

use std::sync::LazyLock;

use ingot_abi::layout::tables::BOUNDS_KINDS;
use ingot_abi::{WORD, names, runtime};
use ingot_ssa::{Abi, Aux, FuncFlags, Op, Symbol, SymbolKind, Ty};
use rustc_hash::FxHashSet;
use smallvec::SmallVec;

use super::allocate::Loc;
use super::emit::{Emitter, location};
use super::program::{Home, Node, Use};
use crate::abi::Assignment;
use crate::select::Record;
use crate::{Label, Reg};

static PANIC_BOUNDS: LazyLock<Symbol> = LazyLock::new(|| Symbol::func(names::PANIC_BOUNDS));
/// By the number of entries wanted, less one.
static WRITE_BARRIERS: LazyLock<[Symbol; 8]> =
    LazyLock::new(|| std::array::from_fn(|index| Symbol::func(&names::write_barrier(index + 1))));
/// Without and with a closure.
static MORE_STACK: LazyLock<[Symbol; 2]> = LazyLock::new(|| {
    [names::MORE_STACK_NO_CONTEXT, names::MORE_STACK].map(|name| Symbol::external(name, SymbolKind::Func(Abi::Stack)))
});

pub(super) struct Stub<'a> {
    pub node: &'a Node,
    pub entry: Label,
    /// Where a barrier's slow path returns to.
    pub back: Option<Label>,
}

/// An operand of a failed bounds check, as `runtime.panicBounds` can find it.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Reported {
    Reg(Reg),
    Small(i32),
}

impl Emitter<'_> {
    pub(super) fn out_of_line(&mut self) {
        self.asm.flags_live = false;
        let mut stubs = std::mem::take(&mut self.stubs);
        stubs.sort_by_key(|stub| stub.back.is_none());
        for stub in &stubs {
            self.asm.notes.pos = stub.node.pos;
            self.asm.bind(stub.entry);
            match stub.back {
                Some(back) => self.barrier(stub.node, back),
                None => self.panic(stub.node),
            }
        }
        if stubs.last().is_some_and(|stub| stub.back.is_none()) {
            // The return address must lie in this function, where its frame is whole.
            self.target.filler(&mut self.asm);
        }
        self.asm.notes.bounds = -1;
    }

    fn barrier(&mut self, node: &Node, back: Label) {
        let (machine, target) = (self.machine, self.target);
        let records = &self.function.selected.barriers[node.imm as usize];
        let uses = self.function.program.uses_of(node);
        self.asm.notes.unsafe_depth += 1;
        target.call(&mut self.asm, WRITE_BARRIERS[records.len() - 1].into());
        // With a second register, the loads and the stores of two entries stand together, and may pair up.
        let spare = (machine.barrier_clobbers & machine.int_regs) - machine.scratch - machine.barrier_buffer;
        let temps: SmallVec<[Reg; 2]> = std::iter::once(machine.scratch).chain(spare.iter()).take(2).collect();
        let mut records = records.clone();
        records.sort_by_key(|record| record.offset.is_none());
        let mut entries = (0..).map(|entry| machine.at(machine.barrier_buffer, WORD as i64 * entry));
        for group in records.chunks(temps.len()) {
            let fetch = |(record, &temp): (&Record, &Reg)| {
                let operand = &uses[usize::from(record.operand)];
                let reg = if operand.reg.is_some() { operand.reg } else { temp };
                self.copy(Loc::Reg(reg), location(operand));
                let Some(offset) = record.offset else { return reg };
                target.load(&mut self.asm, Ty::Ptr, temp, machine.at(reg, offset));
                temp
            };
            let regs: SmallVec<[Reg; 2]> = group.iter().zip(&temps).map(fetch).collect();
            regs.into_iter()
                .zip(&mut entries)
                .for_each(|(reg, entry)| target.store(&mut self.asm, Ty::Ptr, reg, entry));
        }
        target.jump(&mut self.asm, back);
        self.asm.notes.unsafe_depth -= 1;
    }

    fn panic(&mut self, node: &Node) {
        self.asm.notes.stack_map = self.function.maps.at_panic;
        let callee = match (node.op, self.function.selected.func[node.value].aux, self.function.program.uses_of(node)) {
            (Op::Check, Aux::Symbol(symbol), _) => symbol,
            (_, _, [.., x, y]) => {
                self.asm.notes.bounds = self.report_bounds(node.imm, x, y);
                *PANIC_BOUNDS
            }
            _ => unreachable!("a check has a symbol or two operands"),
        };
        self.target.call(&mut self.asm, callee.into());
    }

    /// Gets both operands to where the runtime can find them, and says where that is.
    fn report_bounds(&mut self, kind: i64, x: &Use, y: &Use) -> i32 {
        let (saved, free) = (self.machine.bounds_regs, self.machine.int_regs - x.reg - y.reg);
        let mut spare = saved.iter().copied().filter(|&reg| free.contains(reg));
        let [x, y] = [x, y].map(|used| match self.function.program.var(used.var).home {
            Home::Const(small @ 0..32) => Reported::Small(small as i32),
            _ if saved.contains(&used.reg) => Reported::Reg(used.reg),
            _ => {
                let reg = spare.next().expect("three of them are allocatable");
                self.copy(Loc::Reg(reg), location(used));
                Reported::Reg(reg)
            }
        });
        let number = |reg: Reg| saved.iter().position(|&other| other == reg).expect("it is saved") as i32;
        let x = match x {
            Reported::Reg(reg) => 1 | (kind as i32 & 1) << 2 | number(reg) << 3,
            Reported::Small(small) => small << 2,
        };
        let y = match y {
            Reported::Reg(reg) => 2 | number(reg) << 7,
            Reported::Small(small) => small << 7,
        };
        (x | y) * BOUNDS_KINDS + (kind >> 1) as i32
    }

    /// Saves the register parameters where the entry's stack map has them, grows the stack, and starts again.
    pub(super) fn grow_stack(&mut self, abi: &Assignment, grow: Label, start: Label) {
        let (func, machine, target) = (&self.function.selected.func, self.machine, self.target);
        let args = i64::from(machine.frame.return_address + machine.frame.reserved);
        let saved = || {
            let in_regs = abi.params.scalars.iter().filter(|scalar| scalar.reg.is_some());
            in_regs.map(|scalar| (scalar, machine.at(machine.stack_pointer, args + scalar.offset as i64)))
        };
        (self.asm.notes.pos, self.asm.notes.stack_map) = (func.pos, -1);
        self.asm.set_frame_depth(0);
        self.asm.bind(grow);
        let callee = match func.flags.contains(FuncFlags::SYSTEM_STACK) {
            true => Symbol::func(runtime::WRONG_STACK),
            false => MORE_STACK[usize::from(func.flags.contains(FuncFlags::NEEDS_CONTEXT))],
        };
        self.asm.uninterruptible(|asm| {
            saved().for_each(|(scalar, address)| target.store(asm, scalar.ty, scalar.reg, address));
            target.call_morestack(asm, callee);
        });
        saved().for_each(|(scalar, address)| target.load(&mut self.asm, scalar.ty, scalar.reg, address));
        target.jump(&mut self.asm, start);
    }

    /// The runtime finds the line of an inlined call through an instruction that has the call's position.
    pub(super) fn mark_inlined_calls(&mut self) {
        let frames = &self.function.selected.func.inlined;
        if frames.is_empty() {
            return;
        }
        let mut present: FxHashSet<_> = self.asm.positions().collect();
        let mut is_used = vec![false; frames.len() + 1];
        self.asm.positions().for_each(|pos| is_used[pos.frame as usize] = true);
        for (index, frame) in frames.iter().enumerate().rev() {
            if is_used[index + 1] {
                is_used[frame.call.frame as usize] = true;
                if present.insert(frame.call) {
                    self.asm.notes.pos = frame.call;
                    self.target.filler(&mut self.asm);
                }
            }
        }
        // `runtime.Callers` reports such an instruction's address plus one, which must still lie in this function.
        if self.asm.positions().last().is_some_and(|last| frames.iter().any(|frame| frame.call == last)) {
            self.asm.notes.pos = self.function.selected.func.pos;
            self.target.filler(&mut self.asm);
        }
    }
}
