//! Walks the allocated function in its final order, and has the target emit each step.

use ingot_abi::layout::Goroutine;
use ingot_ssa::{Abi, Aux, FuncFlags, Op, Pos, Symbol, SymbolKind, Ty};
use smallvec::SmallVec;

use super::allocate::{Allocation, Loc, Step};
use super::frame::FrameLayout;
use super::layout::Layout;
use super::maps::StackMaps;
use super::program::{Base, Home, Node, Program, Shape, Use, span};
use super::stubs::Stub;
use super::vectors::LiveVectors;
use crate::abi::{Assignment, abi_of};
use crate::asm::Assembled;
use crate::table::{BARRIER, BARRIER_END, BULK_BARRIER};
use crate::{Asm, Folded, Inst, JumpTable, Label, Machine, Operand, Reg, Selected, Target, Traits};

#[derive(Clone, Copy)]
pub(super) struct Allocated<'a> {
    pub selected: &'a Selected,
    pub program: &'a Program,
    pub allocation: &'a Allocation,
    pub frame: &'a FrameLayout,
    pub maps: &'a StackMaps,
    pub vectors: &'a LiveVectors,
}

pub(super) struct Emitter<'a> {
    pub function: Allocated<'a>,
    pub target: &'a dyn Target,
    pub machine: &'static Machine,
    pub asm: Asm,
    pub stubs: Vec<Stub<'a>>,
    /// How much of a float register a move takes.
    float_width: Ty,
    /// By block.
    labels: Vec<Label>,
    jump_tables: Vec<(Symbol, Vec<Label>)>,
}

pub(super) struct Emitted {
    pub assembled: Assembled,
    pub jump_tables: Vec<JumpTable>,
    /// Where the code that grows the stack starts, and then the instructions that only hold positions.
    pub tail: [u32; 2],
}

pub(super) fn emit(function: Allocated, abi: &Assignment, target: &dyn Target) -> Emitted {
    let layout = Layout::new(function.program, function.allocation);
    let mut asm = Asm::with_room(function.allocation.steps.len() * 5 / 4 + 16, layout.destination.len());
    let own_labels: Vec<_> = layout.destination.iter().map(|_| asm.new_label()).collect();
    let labels = layout.destination.iter().map(|&block| own_labels[block as usize]).collect();
    let (start, grow) = (asm.new_label(), asm.new_label());
    let machine = target.machine();
    let (stubs, jump_tables) = (Vec::new(), Vec::new());
    let mut emitter = Emitter { function, target, machine, asm, stubs, float_width: Ty::F64, labels, jump_tables };

    emitter.prologue(start, grow);
    let mut following = layout.blocks.iter().skip(1);
    let tight_loop = |block: u32| layout.tight_loop[block as usize];
    for run in layout.blocks.chunk_by(|&a, &b| tight_loop(a) == tight_loop(b)) {
        let end = tight_loop(run[0]).map(|tight| emitter.asm.start_loop(tight.most_blocks));
        for &block in run {
            emitter.block(block as usize, following.next().map(|&next| own_labels[next as usize]));
        }
        end.into_iter().for_each(|end| emitter.asm.bind(end));
    }
    emitter.out_of_line();
    let tail = [(); 2].map(|()| emitter.asm.new_label());
    emitter.asm.bind(tail[0]);
    if function.frame.frame.checks_stack {
        emitter.grow_stack(abi, grow, start);
    }
    emitter.asm.bind(tail[1]);
    emitter.mark_inlined_calls();

    let assembled = emitter.asm.assemble(target);
    let offsets = |labels: Vec<Label>| labels.iter().map(|label| assembled.label_offsets[label.0 as usize]).collect();
    let tables = emitter.jump_tables.into_iter().map(|(symbol, labels)| JumpTable { symbol, targets: offsets(labels) });
    let (jump_tables, tail) = (tables.collect(), tail.map(|label| assembled.label_offsets[label.0 as usize]));
    Emitted { assembled, jump_tables, tail }
}

pub(super) fn location(used: &Use) -> Loc {
    if used.reg.is_some() { Loc::Reg(used.reg) } else { Loc::Home(used.var) }
}

impl<'a> Emitter<'a> {
    fn prologue(&mut self, start: Label, grow: Label) {
        let (func, frame, target) = (&self.function.selected.func, self.function.frame, self.target);
        self.asm.notes.pos = func.pos;
        // Such code hides pointers in numbers, and counts on staying with its thread.
        self.asm.notes.unsafe_depth = func.flags.intersects(FuncFlags::RUNTIME | FuncFlags::NO_SPLIT).into();
        if func.flags.contains(FuncFlags::SYSTEM_STACK) {
            self.asm.stack_guard = Goroutine::SYSTEM_STACK_GUARD.offset as i64;
        }
        self.asm.bind(start);
        if abi_of(func.symbol) == Abi::Stack {
            self.asm.uninterruptible(|asm| target.restore_fixed_registers(asm));
        }
        if frame.frame.checks_stack {
            self.asm.uninterruptible(|asm| target.stack_check(asm, frame.stack_check(), grow));
        }
        target.prologue(&mut self.asm, &frame.frame);
        for &(offset, size) in &self.function.maps.cleared_on_entry {
            target.clear_frame(&mut self.asm, offset, size);
        }
    }

    fn block(&mut self, block: usize, next: Option<Label>) {
        let Allocated { program, allocation, .. } = self.function;
        self.asm.bind(self.labels[block]);
        let mut steps = &allocation.steps[span(&allocation.block_steps[block])];
        let mut previous = program.head(block);
        while let Some(upcoming) = steps.iter().position(|step| matches!(step, Step::Node(_))) {
            let Step::Node(place) = steps[upcoming] else { break };
            let node = &program.nodes[place as usize];
            self.asm.flags_live = node.flags_live;
            self.float_width = self.function.vectors.width_at(place);
            let is_uninterruptible = u16::from(self.float_width == Ty::V256);
            self.asm.notes.unsafe_depth += is_uninterruptible;
            let first = allocation.block_steps[block].end - steps.len() as u32;
            for (step, number) in steps[..upcoming].iter().zip(first..) {
                if let Step::Move { to, from } = *step {
                    self.asm.step = Some(number);
                    // A store belongs with what made the value, any other move with what needs it.
                    self.set_pos(if matches!(to, Loc::Home(_)) { previous.pos } else { node.pos }, false);
                    self.copy(to, from);
                }
            }
            self.set_pos(node.pos, node.has(Traits::MEMORY));
            self.asm.step = Some(first + upcoming as u32);
            self.node(node, place, block, next);
            self.asm.step = None;
            self.asm.notes.unsafe_depth -= is_uninterruptible;
            self.float_width = Ty::F64;
            (previous, steps) = (node, &steps[upcoming + 1..]);
        }
    }

    /// The runtime names a function by its first instruction, so that one must not belong to an inlined call.
    fn set_pos(&mut self, mut pos: Pos, may_fault: bool) {
        let func = &self.function.selected.func;
        if pos.frame != 0 && self.asm.instructions().next().is_none() {
            if may_fault {
                self.asm.notes.pos = func.pos;
                self.target.filler(&mut self.asm);
            }
            while pos.frame != 0 && !may_fault {
                pos = func.inlined[pos.frame as usize - 1].call;
            }
        }
        self.asm.notes.pos = pos;
    }

    pub(super) fn in_frame(&self, offset: i64) -> Folded {
        self.machine.at(self.machine.stack_pointer, offset)
    }

    pub(super) fn copy(&mut self, to: Loc, from: Loc) {
        let (Allocated { program, frame, .. }, target) = (self.function, self.target);
        let float_width = self.float_width;
        let stored_ty = |loc: Loc, reg: Reg| match loc {
            Loc::Home(var) => program.var(var).stored_ty(),
            _ if self.machine.float_regs.contains(reg) => float_width,
            _ => Ty::I64,
        };
        match (to, from) {
            _ if to == from => {}
            (Loc::Reg(to), Loc::Reg(reg)) => target.copy(&mut self.asm, stored_ty(from, reg), to, reg),
            (Loc::Reg(to), Loc::Home(var)) if program.var(var).is_remade() => {
                let address = match program.var(var).home {
                    Home::Const(bits) => return target.constant(&mut self.asm, program.var(var).ty, to, bits),
                    Home::Symbol(symbol, offset) => self.machine.at_symbol(symbol, offset),
                    Home::Slot(slot, offset) => self.in_frame(frame.slot(slot).wrapping_add(offset)),
                    Home::Spill | Home::Argument(_) => unreachable!("it is remade"),
                };
                target.address(&mut self.asm, to, address);
            }
            (Loc::Reg(to), _) => {
                let address = self.in_frame(frame.offset_of(from));
                target.load(&mut self.asm, stored_ty(from, to), to, address);
            }
            (_, Loc::Reg(from)) => {
                let address = self.in_frame(frame.offset_of(to));
                target.store(&mut self.asm, stored_ty(to, from), from, address);
            }
            _ => unreachable!("a move has a register at one end"),
        }
    }

    fn inst(&self, node: &Node, op: Op, imm: i64) -> Inst {
        let Allocated { program, frame, .. } = self.function;
        let mut uses = program.uses_of(node).iter();
        let mut next = || uses.next().expect("a use for each input");
        let mut operands = SmallVec::new();
        for shape in program.shapes_of(node) {
            operands.push(match *shape {
                Shape::Imm(imm) => Operand::Imm(imm),
                Shape::Use => match location(next()) {
                    Loc::Reg(reg) => reg.into(),
                    home => self.in_frame(frame.offset_of(home)).into(),
                },
                Shape::Folded { op, imm, base, uses, .. } => {
                    let mut folded = Folded { op, regs: [Reg::NONE; 2], imm, symbol: None };
                    match base {
                        Base::Use => {}
                        Base::Slot(slot) => {
                            (folded.regs[0], folded.imm) = (self.machine.stack_pointer, imm + frame.slot(slot))
                        }
                        Base::Symbol(symbol) => folded.symbol = Some(symbol),
                    }
                    let regs = folded.regs.iter_mut().skip(usize::from(base != Base::Use));
                    regs.take(uses.into()).for_each(|reg| *reg = next().reg);
                    folded.into()
                }
            });
        }
        let mut results = [Reg::NONE; 4];
        results.iter_mut().zip(program.defs_of(node)).for_each(|(reg, def)| *reg = def.reg);
        Inst { op, ty: node.ty, from: node.from, imm, results, operands }
    }

    fn branch(&mut self, node: &Node, when: bool, to: Label) {
        let func = &self.function.selected.func;
        let condition = &func[func[node.value].args[0]];
        let inst = self.inst(node, condition.op, condition.imm);
        self.target.branch(&mut self.asm, &inst, when, to);
    }

    fn jump(&mut self, to: Label, next: Option<Label>) {
        if next != Some(to) {
            self.target.jump(&mut self.asm, to);
        }
    }

    fn node(&mut self, node: &'a Node, place: u32, block: usize, next: Option<Label>) {
        let (Allocated { program, frame, .. }, target) = (self.function, self.target);
        let succs = &program.blocks[block].succs;
        let succ = |index: usize| self.labels[succs[index] as usize];
        match node.op {
            Op::Phi | Op::SlotDef | Op::KeepAlive => {}
            Op::Copy => self.copy(Loc::Reg(program.defs_of(node)[0].reg), location(&program.uses_of(node)[0])),
            Op::Goroutine => {
                let g = target.goroutine().expect("a target that compiles the runtime has a register for `g`");
                target.copy(&mut self.asm, Ty::I64, program.defs_of(node)[0].reg, g);
            }
            Op::Prefetch => {
                let is_read_once = self.function.selected.func[node.value].imm != 0;
                target.prefetch(&mut self.asm, program.uses_of(node)[0].reg, is_read_once);
            }
            Op::HashWord => {
                let (uses, defs) = (program.uses_of(node), program.defs_of(node));
                target.hash_word(&mut self.asm, [0, 1, 2].map(|index| uses[index].reg), defs[1].reg, defs[0].reg);
            }
            Op::Publish => target.publish(&mut self.asm),
            Op::Jump | Op::Recoverable => self.jump(succ(0), next),
            Op::If => {
                let frequency = |index: usize| program.blocks[succs[index] as usize].frequency;
                let when = next == Some(succ(1)) || next != Some(succ(0)) && frequency(0) >= frequency(1);
                let (taken, other) = if when { (succ(0), succ(1)) } else { (succ(1), succ(0)) };
                self.branch(node, when, taken);
                self.jump(other, next);
            }
            Op::JumpTable => self.jump_table(node, (0..succs.len()).map(succ).collect()),
            Op::Return => {
                target.epilogue(&mut self.asm, &frame.frame);
                self.asm.set_frame_depth(frame.frame.size);
            }
            Op::Exit | Op::Waypoint => target.filler(&mut self.asm),
            // With one, delve could take a stop at the next statement for a breakpoint at this one.
            Op::Statement => (0..2).for_each(|_| target.filler(&mut self.asm)),
            Op::Check | Op::CheckBounds => {
                let entry = self.asm.new_label();
                self.branch(node, false, entry);
                self.stubs.push(Stub { node, entry, back: None });
            }
            BARRIER => {
                let (entry, back) = (self.asm.new_label(), self.asm.new_label());
                self.asm.notes.unsafe_depth += 1;
                target.branch_on_barrier(&mut self.asm, true, entry);
                self.asm.bind(back);
                self.stubs.push(Stub { node, entry, back: Some(back) });
            }
            BULK_BARRIER => {
                let skip = self.asm.new_label();
                self.asm.notes.unsafe_depth += 1;
                target.branch_on_barrier(&mut self.asm, false, skip);
                self.call(node, place);
                self.asm.bind(skip);
            }
            BARRIER_END => self.asm.notes.unsafe_depth -= 1,
            _ if node.is_call => self.call(node, place),
            op => {
                let inst = self.inst(node, op, node.imm);
                target.expand(&mut self.asm, inst);
            }
        }
    }

    fn jump_table(&mut self, node: &Node, labels: Vec<Label>) {
        let Allocated { program, selected, .. } = self.function;
        let name = format!("{}.jump{}", selected.func.symbol, self.jump_tables.len());
        let symbol = Symbol::external(&name, SymbolKind::ReadOnly);
        let table = program.defs_of(node)[0].reg;
        self.target.address(&mut self.asm, table, self.machine.at_symbol(symbol, 0));
        self.target.jump_table(&mut self.asm, table, program.uses_of(node)[0].reg);
        self.jump_tables.push((symbol, labels));
    }

    fn call(&mut self, node: &Node, place: u32) {
        let (machine, target) = (self.machine, self.target);
        let symbol = match (node.op, self.function.selected.func[node.value].aux) {
            (Op::Call | BULK_BARRIER, Aux::Call(info)) => info.callee,
            _ => None,
        };
        if node.op == Op::CallClosure {
            target.load(&mut self.asm, Ty::I64, machine.scratch, machine.at(machine.context, 0));
        }
        self.asm.notes.stack_map = self.function.maps.at_call[place as usize];
        target.call(&mut self.asm, symbol.map_or(machine.scratch.into(), Operand::Symbol));
        if symbol.map(abi_of) == Some(Abi::Stack) {
            self.asm.uninterruptible(|asm| target.restore_fixed_registers(asm));
        }
    }
}
